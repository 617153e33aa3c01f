"""Runs the program for the benchmarks, as a user would."""

import atexit
import importlib
import io
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import pandas as pd
from matplotlib.figure import Figure

BENCH = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("FARPOINT_BUILD", BENCH.parent / "build"))
DATA = Path(os.environ.get("FARPOINT_SHARED", BENCH.parent.parent / "shared")) / "data"
PEERS = DATA.parent / "peers"
THREADS = os.environ.get("FARPOINT_BENCH_THREADS")
THREAD_FLAGS = ("--threads", THREADS) if THREADS else ()
SCRATCH = Path(tempfile.mkdtemp(prefix="farpoint-bench-"))
atexit.register(shutil.rmtree, SCRATCH)

Rows: TypeAlias = Path | pd.DataFrame
_numbers = itertools.count()


def run(*command: object) -> str:
    """Returns the command's standard output. Its messages are shown only if it fails."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def farpoint(*arguments: object) -> str:
    return run(BUILD / "farpoint", *arguments)


def cost(*arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes on one thread. A direct child would count our memory too."""
    report = scratch_file(".txt")
    command = ["/usr/bin/time", "-f", "%U %S %M", "-o", report, BUILD / "farpoint", *arguments]
    subprocess.run([*map(str, command), "--threads=1"], check=True, stdout=subprocess.DEVNULL)
    user, system, kilobytes = map(float, report.read_text().split())
    return user + system, kilobytes / 1000


def scratch_file(suffix: str) -> Path:
    return SCRATCH / f"{next(_numbers)}{suffix}"


def as_file(rows: Rows) -> Path:
    if isinstance(rows, Path):
        return rows
    rows.to_csv(path := scratch_file(".csv"), index=False)
    return path


def folder(name: str) -> Path:
    """The folder with a public table's train.csv and test.csv."""
    return next(DATA.glob(f"**/{name}/train.csv")).parent


def target_of(rows: Rows) -> str:
    return str(pd.read_csv(as_file(rows), nrows=0).columns[-1])


@dataclass
class Model:
    path: Path
    seconds: float

    def predict(self, rows: Rows, *flags: object) -> pd.DataFrame:
        return pd.read_csv(io.StringIO(farpoint("predict", self.path, as_file(rows), *flags)))

    def evaluate(self, rows: Rows, *flags: object) -> Any:
        return json.loads(farpoint("evaluate", self.path, as_file(rows), "--json", *flags))

    def learn(self, *arguments: object) -> "Model":
        out, began = scratch_file(".farpoint"), time.perf_counter()
        farpoint("learn", self.path, *arguments, "--out", out, *THREAD_FLAGS)
        return Model(out, time.perf_counter() - began)

    def inspect(self) -> Any:
        return json.loads(farpoint("inspect", self.path, "--json"))


def train(rows: Rows, *flags: object) -> Model:
    """A table's last column is its target."""
    data, out = as_file(rows), scratch_file(".farpoint")
    target = [] if "--labels" in flags else ["--target", target_of(data)]
    if "--threads" not in flags:
        flags += THREAD_FLAGS
    began = time.perf_counter()
    farpoint("train", data, *target, "--out", out, *flags)
    return Model(out, time.perf_counter() - began)


def peer(name: str) -> ModuleType:
    """One of the measuring scripts that lie beside the public data."""
    sys.path.insert(0, str(PEERS))
    sys.modules.pop("series", None)  # Theirs, and not ours.
    return importlib.import_module(name)


def markdown(rows: list[dict[str, Any]]) -> str:
    """A table with a column for each key. Floats get three decimals."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name, "") for name in names] for row in rows]
    lines = [names, ["---"] * len(names)]
    lines += [[f"{x:.3f}" if isinstance(x, float) else str(x) for x in row] for row in cells]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def publish(parts: list[Callable[[], str]]) -> None:
    """Measures the parts that the command line names, or all, and writes each at its marker."""
    pages, named = list(BENCH.parent.glob("docs/*.md")), {part.__name__: part for part in parts}
    for name in sys.argv[1:] or named:
        [path] = [page for page in pages if f"<!-- {name} -->" in page.read_text()]
        print(text := named[name](), flush=True)
        before, _, after = re.split(rf"(?s)(<!-- {name} -->.*?<!-- end -->)", path.read_text())
        path.write_text(f"{before}<!-- {name} -->\n{text}<!-- end -->{after}")


def picture(figure: Figure, name: str, about: str) -> str:
    """Saves the figure among the docs' images, and returns its Markdown."""
    figure.savefig(BENCH.parent / f"docs/images/{name}.png", dpi=70)
    return f"![{about}](images/{name}.png)\n"
