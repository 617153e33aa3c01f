"""Times prediction from Python beside the C++ library's own, on diamonds and kin8nm."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from common import BUILD, DATA, folder, markdown, publish, run, train
from speed import SHAPE

sys.path.insert(0, str(BUILD / "python"))
import farpoint

KIN8NM, DIAMONDS = folder("kin8nm") / "train.csv", DATA / "real/diamonds/train.csv.gz"
MODELS: dict[str, tuple[Path, str, list[str]]] = {
    "Benchmark shape": (KIN8NM, "y", SHAPE),
    "Default, kin8nm": (KIN8NM, "y", []),
    "Default, diamonds": (DIAMONDS, "price", []),
}


def median_seconds(call: Callable[[], object]) -> float:
    laps: list[float] = []
    end = time.perf_counter() + 0.5
    while len(laps) < 5 or time.perf_counter() < end:
        began = time.perf_counter()
        call()
        laps.append(time.perf_counter() - began)
    return statistics.median(laps)


def one_round(path: Path, table: Path) -> dict[str, float]:
    """The bulk is ten times the rows that bench/speed takes, so that both meet the same ones."""
    model, frame = farpoint.load(path), pd.read_csv(table, nrows=2048)
    bulk, row = pd.concat([frame] * 10), frame.iloc[0].to_dict()
    figures = json.loads(run(BUILD / "bench/speed", path, table))
    return {
        "C++ bulk": figures["bulk_row"],
        "Python bulk": median_seconds(partial(model.predict, bulk, threads=1)) / len(bulk),
        "C++ one": figures["one_row"],
        "Python one": median_seconds(partial(model.predict, row)),
    }


def in_python() -> str:
    lines = []
    for name, (table, target, flags) in MODELS.items():
        rows = pd.read_csv(table)
        model = train(rows.assign(**{target: rows.pop(target)}), "--steps", 300, *flags)
        best = 1e6 * pd.DataFrame([one_round(model.path, table) for _ in range(5)]).min()
        lines.append(
            {
                "model": name,
                "a row in bulk, C++": f"{best['C++ bulk']:.1f} µs",
                "from a DataFrame": f"{best['Python bulk']:.1f} µs",
                "share of the C++ rate": f"{best['C++ bulk'] / best['Python bulk']:.0%}",
                "one row, C++": f"{best['C++ one']:.0f} µs",
                "from a dictionary": f"{best['Python one']:.0f} µs",
            }
        )
    return f"With pandas {pd.__version__}:\n\n{markdown(lines)}"


if __name__ == "__main__":
    publish([in_python])
