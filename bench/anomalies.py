"""Scores a guard beside the usual detectors, on real anomalies and on everyday faults.

Every detector learns from the same ordinary rows, without a target.
  anomalies:  ADBench's tables. AUROC.
  embeddings: ADBench's image and text embeddings. AUROC.
  faults:     the real tables, with one number in a row times 100, negated, zeroed or swapped.
  plant:      Tennessee Eastman, without its three undetectable faults.
  window:     the same plant, with each score taken over the last ten rows of its run.
The last three give the share caught: above the score that 1% of the ordinary test rows exceed, so
that every detector has the same false alarms.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from common import DATA, THREAD_FLAGS, Model, as_file, farpoint, markdown, scratch_file
from sklearn.covariance import EmpiricalCovariance, LedoitWolf
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

Rows: TypeAlias = pd.DataFrame | np.ndarray
Case: TypeAlias = tuple[Rows, Rows, Rows]  # Training, ordinary and anomalous rows.
Detectors: TypeAlias = dict[str, Callable[[Any], np.ndarray]]

PARTS = ("train", "ordinary", "anomalous")
FAULT_BEGINS, UNDETECTABLE, WINDOW = 160, (3, 9, 15), 10


def auroc(ordinary: np.ndarray, anomalous: np.ndarray) -> float:
    truth = np.r_[np.zeros(len(ordinary)), np.ones(len(anomalous))]
    return float(roc_auc_score(truth, np.r_[ordinary, anomalous]))


def caught(ordinary: np.ndarray, anomalous: np.ndarray) -> float:
    return float(np.mean(anomalous > np.quantile(ordinary, 0.99)))


def published(kind: str, read: Callable[[Path], Rows], suffix: str) -> Iterator[Case]:
    for folder in sorted((DATA / kind).iterdir()):
        train, ordinary, anomalous = (read(folder / f"{part}{suffix}") for part in PARTS)
        yield train, ordinary, anomalous


def faults() -> Iterator[Case]:
    for folder in sorted((DATA / "real").iterdir()):
        task, random = json.loads((folder / "task.json").read_text()), np.random.default_rng(0)
        train, test = (
            pd.read_csv(
                folder / f"{part}.csv.gz", sep=None, engine="python", skipinitialspace=True
            ).drop(columns=[task["target"], *task["ignore"]])[:most]
            for part, most in (("train", 10_000), ("test", 2000))
        )
        numbers = [name for name in train.select_dtypes("number") if train[name].nunique() > 10]
        before = test[numbers].to_numpy(float)
        after = before.copy()
        for row in after:
            i, j = random.choice(len(numbers), 2, replace=False)
            spoilt = [(row[i] * 100, row[j]), (-row[i], row[j]), (0, row[j]), (row[j], row[i])]
            row[i], row[j] = spoilt[random.integers(4)]
        changed = (np.abs(after - before) > 0).any(axis=1)
        yield train, test, test.assign(**dict(zip(numbers, after.T, strict=True)))[changed]


def table_peers(train: pd.DataFrame) -> Detectors:
    numbers = train.select_dtypes("number").dropna(axis=1, how="all")
    texts = train.select_dtypes(exclude="number")
    levels = [
        (name, value)
        for name, column in texts.items()
        if column.nunique() <= 50
        for value in column.dropna().unique()
    ]

    def scaled(rows: pd.DataFrame) -> np.ndarray:
        z = (rows[numbers.columns] - numbers.mean()) / numbers.std().replace(0, 1)
        return np.asarray(z.fillna(0))

    def encoded(rows: pd.DataFrame) -> np.ndarray:
        return np.column_stack([scaled(rows), *(rows[name] == value for name, value in levels)])

    z = scaled(train)
    neighbours, gaussian = NearestNeighbors().fit(encoded(train)), EmpiricalCovariance().fit(z)
    forest, low, high = IsolationForest(random_state=0).fit(z), z.min(0), z.max(0)
    return {
        "kNN": lambda rows: neighbours.kneighbors(encoded(rows))[0].mean(1),
        "Mahalanobis": lambda rows: gaussian.mahalanobis(scaled(rows)),
        "isolation forest": lambda rows: -forest.score_samples(scaled(rows)),
        "range check": lambda rows: (
            np.maximum(low - scaled(rows), scaled(rows) - high).max(1).clip(0)
        ),
    }


def embedding_peers(train: np.ndarray) -> Detectors:
    neighbours = NearestNeighbors().fit(normalize(train))
    return {
        "kNN": lambda rows: neighbours.kneighbors(normalize(rows))[0].mean(1),
        "Mahalanobis": LedoitWolf().fit(train).mahalanobis,
    }


def saved(rows: Rows) -> Path:
    if isinstance(rows, pd.DataFrame):
        return as_file(rows)
    np.save(path := scratch_file(".npy"), rows)
    return path


def guard(rows: Rows, *flags: object) -> Model:
    farpoint("train", saved(rows), "--out", out := scratch_file(".farpoint"), *flags, *THREAD_FLAGS)
    return Model(out, 0)


def detectors(train: Rows) -> Detectors:
    """A row that gets an error counts as flagged."""
    if isinstance(train, np.ndarray):
        model, peers = guard(train, "--embedding"), embedding_peers(train)
    else:
        model, peers = guard(train), table_peers(train)
    return {"guard": lambda rows: model.predict(saved(rows)).ood_score.fillna(1e300)} | peers


def means(cases: Iterator[Case], measure: Callable[[Any, Any], float]) -> dict[str, float]:
    results = [
        {name: measure(score(ordinary), score(odd)) for name, score in detectors(train).items()}
        for train, ordinary, odd in cases
    ]
    return dict(pd.DataFrame(results).mean())


def plant(window: int) -> dict[str, float]:
    """With a window, the peers take the mean of their last scores."""
    train, ordinary = (pd.read_csv(DATA / f"plant/{part}.csv.gz") for part in PARTS[:2])
    runs = {n: pd.read_csv(DATA / f"plant/fault_{n:02}.csv.gz") for n in range(1, 22)}
    scorers = detectors(train)
    if window > 1:
        scorers = {
            name: lambda rows, score=score: pd.Series(score(rows)).rolling(window).mean()  # type: ignore[misc]
            for name, score in scorers.items()
        }
        model = guard(train, "--split", "last")
        scorers["guard"] = lambda rows: model.predict(rows, "--window", window).window_score

    def share(score: Callable[[Any], np.ndarray]) -> float:
        scores = {number: score(rows) for number, rows in runs.items()}
        sound = [score(ordinary), *(run[:FAULT_BEGINS] for run in scores.values())]
        faulty = [run[FAULT_BEGINS:] for n, run in scores.items() if n not in UNDETECTABLE]
        return caught(np.concatenate([run[window - 1 :] for run in sound]), np.concatenate(faulty))

    return {name: share(score) for name, score in scorers.items()}


def anomalies() -> str:
    results = {
        "21 tables with real anomalies, AUROC": means(
            published("anomalies", pd.read_csv, ".csv.gz"), auroc
        ),
        "3 sets of embeddings, AUROC": means(published("embeddings", np.load, ".npy"), auroc),
        "Everyday faults in 8 tables, caught": means(faults(), caught),
        "Plant, caught": plant(1),
        "Plant, caught over ten rows": plant(WINDOW),
    }
    return markdown([{"case": case} | row for case, row in results.items()])


if __name__ == "__main__":
    print(anomalies())
