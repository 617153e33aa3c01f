"""Trains a model, serves it on loopback, and asks it about ordinary and faulty rows."""

import argparse
import contextlib
import csv
import dataclasses
import heapq
import io
import itertools
import json
import os
import random
import re
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import monitoring
import sensors

PROGRAM = Path(os.environ["FARPOINT"]).absolute()
BOLD, DIM, RED, GREEN, PLAIN = 1, 2, 31, 32, 0

Row = Mapping[str, Any]
Fault = Callable[[Any], Row]  # Gives the values that it changes in a row.

rng = random.Random(0)


@dataclasses.dataclass
class Source:
    """Where the rows to ask about come from."""

    description: str
    ordinary: Callable[[], Row]
    faults: Mapping[str, Fault]

    def faulty(self, fault: str) -> Row:
        row = self.ordinary()
        return {**row, **self.faults[fault](row)}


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


def write_pump_table(path: Path) -> Source:
    heading("A pump with six sensors")
    rows = [sensors.reading(rng) for _ in range(4000)]
    write_rows(path, rows)
    say(f"   {len(rows):,} simulated readings, all from a healthy pump. They begin:")
    say()
    show_table([list(rows[0]), *([str(value) for value in row.values()] for row in rows[:3])])
    return Source("new readings", lambda: sensors.reading(rng), sensors.FAULTS)


def sample_table(data: Path, model: Path) -> Source:
    """Takes rows from the user's table, read by the program itself, and makes up faults."""
    features = json.loads(farpoint("inspect", model, "--json"))["features"]
    command = [PROGRAM, "predict", model, data, "--keep", "all", "--format", "jsonl"]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        lines = heapq.nsmallest(5000, process.stdout or [], key=lambda _: rng.random())
    rows = [input_cells(json.loads(line)) for line in lines]

    names = [feature["name"] for feature in features]
    numeric = [feature["name"] for feature in features if not feature.get("categories")]
    faults: dict[str, Fault] = {}
    if numeric:
        first, last = numeric[0], numeric[-1]
        faults[f"{first} reads -9999"] = lambda _: {first: -9999}
    if len(numeric) > 1:
        faults[f"{first} and {last} swapped"] = lambda row: {first: row[last], last: row[first]}
    faults["cells from different rows"] = lambda _: {name: rng.choice(rows)[name] for name in names}
    description = "rows of your table (it has seen most of them)"
    return Source(description, lambda: rng.choice(rows), faults)


def input_cells(answer: Row) -> Row:
    """The kept columns come first, with a prefix where an output has the same name."""
    return {
        **answer,
        **{
            name.removeprefix("input_"): answer[name]
            for name in answer
            if name.startswith("input_")
        },
    }


def ask(model: str, address: str, rows: Sequence[Row], *flags: str) -> list[dict[str, str]]:
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    answers = farpoint(
        "predict", "--server", address, "--format", "csv", *flags, model, "-", stdin=lines
    )
    return list(csv.DictReader(io.StringIO(answers)))


def describe(answer: dict[str, str], target: str) -> list[str]:
    """The prediction, the p-value and the verdict."""
    if answer["error"]:
        return ["", "", answer["error"]]
    if label := answer.get("predicted_label"):
        sure = max(float(answer[name]) for name in answer if name.startswith("prob_"))
        prediction = f"{label} ({sure:.0%} sure)"
    else:
        mean, lower, upper = (
            float(answer.get(name) or answer[f"{name}_{target}"])
            for name in ("mean", "lower", "upper")
        )
        prediction = f"{mean:.4g} ({lower:.4g} to {upper:.4g})"
    verdict = {"true": f"UNFAMILIAR: see {answer['ood_features']}", "false": "familiar"}
    p_value = answer["ood_p_value"] and f"{float(answer['ood_p_value']):.3f}"
    return [prediction, p_value, verdict.get(answer["is_ood"], "not calibrated")]


def show_answers(source: Source, model: str, address: str, target: str) -> None:
    heading(f"Ask about {source.description}, some of them spoilt")
    show_command("predict", model, "-", "--server", address, "--explain", 1)
    say()
    cases = [("ordinary", source.ordinary()) for _ in range(4)]
    cases += [(fault, source.faulty(fault)) for fault in source.faults]
    answers = ask(model, address, [row for _, row in cases], "--explain", "1")
    show_table(
        [["row", f"true {target}", "predicted", "p-value", "verdict"]]
        + [
            [name, str(row.get(target, "")), *describe(answer, target)]
            for (name, row), answer in zip(cases, answers, strict=True)
        ],
        [RED if answer["is_ood"] == "true" else GREEN for answer in answers],
    )
    say()
    say("   The p-value is the share of ordinary rows that look at least this strange.")

    heading("Ask about 1,000 more of each kind")
    kinds = {"ordinary": [source.ordinary() for _ in range(1000)]}
    kinds |= {fault: [source.faulty(fault) for _ in range(1000)] for fault in source.faults}
    table = [["rows", "flagged", ""]]
    for name, rows in kinds.items():
        share = sum(answer["is_ood"] == "true" for answer in ask(model, address, rows)) / len(rows)
        table.append([name, f"{share:7.1%}", "█" * round(30 * share)])
    show_table(table)
    say()
    say("   A few ordinary rows are always flagged. You choose how many, with --false-alarm-rate.")


def show_metrics(address: str) -> None:
    heading("The server counted them, for Prometheus")
    url = f"http://{address}/metrics"
    say(f"   $ curl {url}", DIM)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        text = reply.read().decode()
    wanted = r"^farpoint_(?:rows_total|ood_rows_total|false_alarm_rate|ood_features_total)\{.*"
    for line in re.findall(wanted, text, re.MULTILINE)[:10]:
        say(f"   {line}")


def watch(source: Source, model: str, address: str, metrics: str, folder: Path) -> None:
    """Sends traffic under the eye of a real Prometheus, until interrupted."""
    speedup, calm_seconds = 15, 90
    with socket.create_server(("127.0.0.1", 0)) as probe:
        listen = f"127.0.0.1:{probe.getsockname()[1]}"
    command = monitoring.prometheus_command(folder, listen, metrics, speedup)
    with background(command, folder / "prometheus.log", "ready to receive web requests"):
        heading("Watch it")
        say(f"   http://{listen}/consoles/farpoint.html?minutes=5", BOLD)
        say(f"   The rules of deploy/prometheus run {speedup} times faster than in production.")
        say(f"   Traffic is ordinary for {calm_seconds} s; then faults creep in. Ctrl-C stops.")
        faults = list(source.faults)
        weights = [0.4**rank for rank in range(len(faults))]
        start = time.monotonic()
        while True:
            share = sensors.faulty_share(time.monotonic() - start, calm_seconds)
            rows = [
                source.faulty(*rng.choices(faults, weights))
                if rng.random() < share
                else source.ordinary()
                for _ in range(rng.randint(50, 150))
            ]
            ask(model, address, rows)
            time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/demo",
        description=__doc__,
        epilog="Other flags go to `farpoint train`.",
        usage="%(prog)s [DATA --target COLUMN] [--watch] [TRAIN FLAGS]",
        allow_abbrev=False,
    )
    parser.add_argument("--target", metavar="COLUMN", help="the column of DATA to predict")
    parser.add_argument("--watch", action="store_true", help="go on, with a live dashboard")
    args, flags = parser.parse_known_args()
    # Only the table can stand before the first flag that is not ours.
    data = Path(flags.pop(0)) if flags and not flags[0].startswith("-") else None
    if bool(data) != bool(args.target):
        parser.error("your own table needs both DATA and --target COLUMN")
    target = args.target or sensors.TARGET

    kept = PROGRAM.parent / "demo"
    kept.mkdir(exist_ok=True)
    kept = kept.relative_to(Path.cwd()) if kept.is_relative_to(Path.cwd()) else kept
    pump = None
    if not data:
        data = kept / "pump.csv"
        pump = write_pump_table(data)
    model = kept / ("pump.farpoint" if pump else "yours.farpoint")

    heading(f"Train a model of {target}")
    train = ["train", data, "--target", target, "--out", model, *flags]
    show_command(*train)
    print(farpoint(*train), end="")
    source = pump or sample_table(data, model)

    heading("Serve it")
    serve = ["serve", model, "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]
    show_command(*serve)
    addresses = r"(?s)http://(\S+)/metrics.*serving gRPC on (\S+)\s"
    with (
        tempfile.TemporaryDirectory() as folder,
        background([PROGRAM, *serve], Path(folder, "serve.log"), addresses) as log,
    ):
        metrics, address = re.findall(addresses, log)[0]
        say(f"   gRPC is on {address}, and the metrics on {metrics}.")
        show_answers(source, model.stem, address, target.split(",")[0])
        show_metrics(metrics)
        if args.watch:
            watch(source, model.stem, address, metrics, Path(folder))

    heading("Next")
    program = kept.parent / PROGRAM.name
    say("   scripts/demo --watch                    a live dashboard, and an alert")
    say("   scripts/demo DATA.csv --target COLUMN   the same with your own table")
    fresh = Path("NEW.csv")  # Scores on the training rows would flatter the model.
    if pump:
        fresh = kept / "new.csv"
        write_rows(fresh, [pump.ordinary() for _ in range(1000)])
    say("   " + shlex.join(map(str, [program, "drift", model, fresh])))
    say("   " + shlex.join(map(str, [program, "report", model, fresh, "--out", "report.html"])))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except KeyboardInterrupt:
        say()
    except subprocess.CalledProcessError as error:  # The program has said why.
        sys.exit(error.returncode)
