"""Times the default model and a guard beside what a user would assemble for the same answers.

The stack is a CatBoost model of the mean, another of the spread, and scikit-learn's five nearest of
8,192 rows. It is timed in process, on rows in memory, and farpoint as whole commands, from CSV to
CSV. All are CPU seconds on one thread.
"""

import time
from collections.abc import Callable
from functools import partial

import guard_cost
import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from common import DATA, as_file, cost, farpoint, markdown, scratch_file
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

TARGETS = {"california": "median_house_value", "diamonds": "price"}
ASKED, STORED = 100_000, 8192


def cpu_seconds(call: Callable[[], object]) -> float:
    with threadpool_limits(1):
        began = time.process_time()
        call()
        return time.process_time() - began


def tables(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    seen, test = (pd.read_csv(DATA / f"real/{name}/{part}.csv.gz") for part in ("train", "test"))
    return seen, test.sample(ASKED, replace=True, random_state=0).drop(columns=TARGETS[name])


def knn_seconds(stored: pd.DataFrame, asked: pd.DataFrame) -> float:
    x = pd.get_dummies(pd.concat([stored, asked]), dtype=float)
    z = ((x - x.mean()) / x.std()).fillna(0).to_numpy(np.float32)
    neighbours = NearestNeighbors().fit(z[: len(stored)])
    return cpu_seconds(partial(neighbours.kneighbors, z[len(stored) :]))


def boosting_seconds(x: pd.DataFrame, y: pd.Series, asked: pd.DataFrame) -> tuple[float, float]:
    """To train, with early stopping on the last tenth, and to answer."""
    cut, training, answering = len(x) * 9 // 10, 0.0, 0.0
    for loss in ("RMSE", "RMSEWithUncertainty"):
        model = CatBoostRegressor(
            loss_function=loss,
            cat_features=list(x.select_dtypes(exclude="number")),
            early_stopping_rounds=50,
            thread_count=1,
            verbose=False,
            allow_writing_files=False,
        )
        training += cpu_seconds(partial(model.fit, x[:cut], y[:cut], eval_set=(x[cut:], y[cut:])))
        answering += cpu_seconds(partial(model.predict, asked, thread_count=1))
    return training, answering


def line(what: str, ours: float, theirs: float, unit: str = "µs") -> dict[str, str]:
    scale = 1 if unit == "s" else 1e6 / ASKED
    return {
        "": what,
        "farpoint": f"{scale * ours:.1f} {unit}",
        "peer": f"{scale * theirs:.1f} {unit}",
        "ratio": f"{theirs / ours:.2f}",
    }


def guard_line(name: str, seen: pd.DataFrame, asked: pd.DataFrame) -> dict[str, str]:
    """With nothing held out, the guard stores the very rows that kNN does."""
    guard, stored = scratch_file(".farpoint"), seen[:STORED]
    farpoint("train", as_file(stored), "--calibration", as_file(seen[-1000:]), "--out", guard)
    ours, _ = cost("predict", guard, as_file(asked))
    return line(f"A guard's row, against kNN, {name}", ours, knn_seconds(stored, asked))


def stack() -> str:
    lines, guards = [], []
    for name, target in TARGETS.items():
        (seen, asked), model = tables(name), scratch_file(".farpoint")
        x = seen.drop(columns=target)
        training, answering = boosting_seconds(x, seen[target], asked)
        answering += knn_seconds(x[:STORED], asked)
        ours, _ = cost("train", as_file(seen), "--target", target, "--out", model)
        lines.append(line(f"Training, {name}", ours, training, "s"))
        lines.append(line(f"A row, {name}", cost("predict", model, as_file(asked))[0], answering))
        guards.append(guard_line(name, x, asked))
    seen, asked = (pd.read_csv(guard_cost.table(rows, rows)) for rows in (2 * STORED, ASKED))
    return markdown([*lines, *guards, guard_line("20 Gaussian columns", seen, asked)])


def two_threads() -> str:
    """Default training, by the clock: the best of three rounds."""

    def seconds(name: str, threads: int) -> float:
        flags = ["--target", TARGETS[name], "--out", scratch_file(".farpoint")]
        began = time.perf_counter()
        farpoint("train", DATA / f"real/{name}/train.csv.gz", *flags, "--threads", threads)
        return time.perf_counter() - began

    lines = []
    for name in TARGETS:
        rounds = [[seconds(name, threads) for threads in (1, 2)] for _ in range(3)]
        one, two = np.min(rounds, axis=0)
        times = {"one thread": f"{one:.1f} s", "two": f"{two:.1f} s", "ratio": f"{one / two:.2f}"}
        lines.append({"training": name} | times)
    return markdown(lines)
