"""Trains a model, serves it on loopback, and asks it about ordinary and faulty rows."""

import argparse
import dataclasses
import heapq
import json
import random
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import demo_release
import sensors
from demo_shell import (
    DIM,
    GREEN,
    PROGRAM,
    RED,
    Row,
    ask,
    dashboard,
    farpoint,
    heading,
    say,
    serving,
    show_command,
    show_table,
    write_rows,
)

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


def watch_faults(source: Source, model: str, address: str, calm_seconds: float) -> None:
    """Sends traffic until interrupted."""
    say(f"   Traffic is ordinary for {calm_seconds:g} s; then faults creep in.")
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
        usage="%(prog)s [DATA --target COLUMN] [--watch [--pace SECONDS]] [TRAIN FLAGS]",
        allow_abbrev=False,
    )
    parser.add_argument("--target", metavar="COLUMN", help="the column of DATA to predict")
    parser.add_argument("--watch", action="store_true", help="go on, with a live dashboard")
    parser.add_argument(
        "--pace", type=float, default=45, metavar="SECONDS", help="of each step of --watch"
    )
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
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with serving(model, folder=folder) as (address, metrics):
            show_answers(source, model.stem, address, target.split(",")[0])
            show_metrics(metrics)
            if args.watch and not pump:
                heading("Watch it")
                with dashboard(metrics, folder):
                    watch_faults(source, model.stem, address, 2 * args.pace)
        if args.watch:
            demo_release.tell(model.absolute(), folder, args.pace)

    heading("Next")
    program = kept.parent / PROGRAM.name
    say("   scripts/demo --watch                    a live dashboard: drift, labels and a release")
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
