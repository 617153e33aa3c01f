#!/usr/bin/env python3
"""Prints simulated readings of a centrifugal pump as CSV. The column to predict is power_kw."""

import argparse
import csv
import itertools
import math
import random
import signal
import sys
import time
from collections.abc import Callable

TARGET = "power_kw"

Reading = dict[str, float]


def reading(rng: random.Random) -> Reading:
    """A healthy pump, by the affinity laws, at a random speed and valve opening."""
    speed = rng.triangular(0.6, 1.0, 0.85)  # Share of the rated speed.
    valve = rng.triangular(0.45, 1.0, 0.8)  # Flow over speed; efficiency peaks at 0.8.
    flow = 140 * speed * valve
    pressure = speed**2 * (8.2 - 3.1 * valve**2)
    efficiency = 0.78 - 1.1 * (valve - 0.8) ** 2
    power = flow * pressure / 36 / efficiency
    ambient = rng.gauss(21, 4)
    return {
        "speed_rpm": round(2950 * speed + rng.gauss(0, 6)),
        "flow_m3h": round(flow + rng.gauss(0, 0.8), 1),
        "pressure_bar": round(pressure + rng.gauss(0, 0.03), 2),
        "ambient_c": round(ambient, 1),
        "bearing_c": round(ambient + 14 + 1.1 * power + rng.gauss(0, 0.9), 1),
        "vibration_mms": round(0.6 + 2 * speed**2 + 9 * (valve - 0.8) ** 2 + rng.gauss(0, 0.07), 2),
        TARGET: round(power * rng.gauss(1, 0.012), 2),
    }


def in_summer(row: Reading) -> Reading:
    """The values that a hot summer changes. The warm motor draws more power for the same work."""
    warmer = {name: round(row[name] + 14, 1) for name in ("ambient_c", "bearing_c")}
    return warmer | {TARGET: round(1.08 * row[TARGET] + 1, 2)}


# Each fault gives the values that it changes.
FAULTS: dict[str, Callable[[Reading], Reading]] = {
    "worn bearing": lambda r: {"vibration_mms": round(r["vibration_mms"] * 1.9, 2)},
    "stuck flow meter": lambda r: {"flow_m3h": 0},
    "pressure in psi": lambda r: {"pressure_bar": round(r["pressure_bar"] * 14.5, 1)},
    "failed cooling": lambda r: {"bearing_c": round(r["bearing_c"] + 12, 1)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help="how many (default: no end)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--per-second", type=int, help="pace the rows, like a live feed")
    parser.add_argument("--drift-after", type=int, metavar="ROWS", help="then faults creep in")
    parser.add_argument("--faulty", action="store_true", help="a fault in every row")
    args = parser.parse_args()

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    rng = random.Random(args.seed)
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(reading(rng))
    for index in itertools.islice(itertools.count(), args.rows):
        row = reading(rng)
        drifts = args.drift_after is not None
        if args.faulty or (drifts and rng.random() < faulty_share(index, args.drift_after)):
            row |= rng.choices(list(FAULTS.values()), weights=(6, 1, 1, 3))[0](row)
        out.writerow(row.values())
        if args.per_second and index % math.ceil(args.per_second / 10) == 0:
            sys.stdout.flush()
            time.sleep(math.ceil(args.per_second / 10) / args.per_second)


def faulty_share(now: float, start: float) -> float:
    """0 until `start`, then rising to 30% over half as long again."""
    return 0.3 * (1 if now >= 1.5 * start else max(0, 2 * (now - start) / start))


if __name__ == "__main__":
    main()
