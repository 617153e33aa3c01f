"""`scripts/demo --watch`: drift, late labels, `learn`, a staged version and its release."""

import contextlib
import itertools
import random
import shutil
import time
from pathlib import Path

import sensors
from demo_shell import (
    Row,
    ask,
    dashboard,
    farpoint,
    heading,
    say,
    serving,
    show_command,
    write_rows,
)

LEAST_ROWS = 600  # Of a step, however short it is.


class Plant:
    """Sends the pump's readings with an ID each, and keeps their true power for later."""

    def __init__(self, address: str, pace: float) -> None:
        self.address, self.pace = address, pace
        self.rng = random.Random(1)
        self.ids = itertools.count(1)
        self.summer = False

    def run(self, labels: str) -> None:
        """One step's traffic. Its labels are then in that file, with only their IDs."""
        truth: list[Row] = []
        end = time.monotonic() + self.pace
        while time.monotonic() < end or len(truth) < LEAST_ROWS:
            rows: list[dict[str, object]] = [
                {"id": f"R{next(self.ids)}", **self.reading()} for _ in range(50)
            ]
            truth += [{"id": row["id"], sensors.TARGET: row.pop(sensors.TARGET)} for row in rows]
            ask("pump", self.address, rows)
            time.sleep(min(0.5, self.pace / 20))
        write_rows(Path(labels), truth)
        time.sleep(1)  # The log holds a row within a second.

    def reading(self) -> sensors.Reading:
        row = sensors.reading(self.rng)
        return row | sensors.in_summer(row) if self.summer else row


def show(*arguments: object) -> None:
    show_command(*arguments)
    for line in farpoint(*arguments).splitlines():
        say(f"   {line}")


def labelled(labels: str) -> list[str]:
    return ["log", "--labels", labels, "--on", "id"]


def tell(model: Path, folder: Path, pace: float) -> None:
    """Goes on until interrupted."""
    with contextlib.chdir(folder):
        first, second = (Path(f"models/pump/{version}/model.farpoint") for version in (1, 2))
        first.parent.mkdir(parents=True)
        shutil.copy(model, first)
        default = Path("models/pump/default_version")
        default.write_text("1")

        heading("Watch it, with a log of its rows")
        with (
            serving("models", "--log-rows", "log", folder=folder) as (address, metrics),
            dashboard(metrics, folder),
        ):
            plant = Plant(address, pace)

            def step(labels: str) -> None:
                plant.run(labels)
                show("feedback", "pump", *labelled(labels), "--server", address)

            heading("1. Spring. The power meter's readings come late, and bear the model out")
            step("spring.csv")

            heading("2. Summer. The inputs drift, which the dashboard shows at once")
            plant.summer = True
            plant.run("june.csv")

            heading("3. The labels come, and show that the model has decayed")
            show("feedback", "pump", *labelled("june.csv"), "--server", address)

            heading("4. Learn from them, and check the result on later rows")
            show("learn", first, *labelled("june.csv"), "--out", "next.farpoint")
            plant.run("july.csv")
            gate = ["--against", first, "--fail-if-worse"]
            show("evaluate", "next.farpoint", *labelled("july.csv"), *gate)

            heading("5. Stage it as version 2. Feedback scores both versions on the same rows")
            second.parent.mkdir()
            shutil.copy("next.farpoint", second)
            step("august.csv")

            heading("6. Release it. The dashboard follows")
            say(f"   $ echo 2 > {default}")
            default.write_text("2")
            while True:
                step("later.csv")
