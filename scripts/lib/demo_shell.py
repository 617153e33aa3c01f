"""How the demo prints, and how it runs the program."""

import contextlib
import csv
import io
import itertools
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import monitoring

PROGRAM = Path(os.environ["FARPOINT"]).absolute()
BOLD, DIM, RED, GREEN, PLAIN = 1, 2, 31, 32, 0

Row = Mapping[str, Any]


def say(text: str = "", style: int = PLAIN) -> None:
    text = "".join(c if c.isprintable() else " " for c in text)
    styled = sys.stdout.isatty() and "NO_COLOR" not in os.environ
    print(f"\033[{style}m{text}\033[0m" if styled else text, flush=True)


def heading(text: str) -> None:
    say()
    say(text, BOLD)


def show_table(rows: Sequence[Sequence[str]], styles: Sequence[int] = ()) -> None:
    """The first row is the header; `styles` are those of the others."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, style in zip(rows, itertools.chain([DIM], styles, itertools.repeat(PLAIN))):  # noqa: B905
        say("   " + "   ".join(map(str.ljust, row, widths)).rstrip(), style)


def show_command(*arguments: object) -> None:
    say("   $ " + shlex.join(["farpoint", *map(str, arguments)]), DIM)


def farpoint(*arguments: object, stdin: str | None = None) -> str:
    command = [str(word) for word in (PROGRAM, *arguments)]
    return subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


@contextlib.contextmanager
def background(command: Sequence[object], log: Path, ready: str) -> Iterator[str]:
    """Runs a server. Yields its output once that holds `ready`."""
    with log.open("w") as out:
        process = subprocess.Popen([str(word) for word in command], stdout=out, stderr=out)
    try:
        while not re.search(ready, log.read_text()):
            if process.poll() is not None:
                sys.exit(f"{command[0]} stopped:\n{log.read_text()}")
            time.sleep(0.05)
        yield log.read_text()
    finally:
        process.terminate()
        process.wait()


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def ask(model: str, address: str, rows: Sequence[Row], *flags: str) -> list[dict[str, str]]:
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    answers = farpoint(
        "predict", "--server", address, "--format", "csv", *flags, model, "-", stdin=lines
    )
    return list(csv.DictReader(io.StringIO(answers)))


@contextlib.contextmanager
def serving(*arguments: object, folder: Path) -> Iterator[tuple[str, str]]:
    """Runs `farpoint serve` on free ports. Yields the addresses of gRPC and of the metrics."""
    serve = ["serve", *arguments, "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]
    show_command(*serve)
    addresses = r"(?s)http://(\S+)/metrics.*serving gRPC on (\S+)\s"
    with background([PROGRAM, *serve], folder / "serve.log", addresses) as log:
        metrics, address = re.findall(addresses, log)[0]
        say(f"   gRPC is on {address}, and the metrics on {metrics}.")
        yield address, metrics


@contextlib.contextmanager
def dashboard(metrics: str, folder: Path) -> Iterator[None]:
    """Runs a real Prometheus that scrapes `metrics`."""
    speedup = 15
    with socket.create_server(("127.0.0.1", 0)) as probe:
        listen = f"127.0.0.1:{probe.getsockname()[1]}"
    command = monitoring.prometheus_command(folder, listen, metrics, speedup)
    with background(command, folder / "prometheus.log", "ready to receive web requests"):
        say(f"   http://{listen}/consoles/farpoint.html?minutes=5", BOLD)
        say(f"   The rules of deploy/prometheus run {speedup} times faster. Ctrl-C stops.")
        yield
