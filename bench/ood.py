"""Scores the OOD flag beside the usual detectors, which see all of the same training rows.

A case pits ordinary test rows against
  spike:   the same rows, one random column moved by three standard deviations;
  shuffle: the same rows, each column permuted on its own (marginals kept, relations broken);
  novel:   real rows of another kind (white wines, unseen letters).
Then, for each table: the share of ordinary rows flagged and covered, each with its 99%
beta-binomial band, and how often a flagged spike's column is blamed first.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from common import Model, folder, markdown, train
from scipy.stats import betabinom
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import StandardScaler

MAX_TRAIN, MAX_TEST = 10_000, 1_500
Scorer = Callable[[pd.DataFrame], dict[str, np.ndarray]]


@dataclass
class Table:
    name: str
    train: pd.DataFrame
    test: pd.DataFrame
    shifted: dict[str, pd.DataFrame] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.inputs = self.train.columns[:-1]
        seen = set(map(tuple, self.train[self.inputs].to_numpy()))
        fresh = [tuple(row) not in seen for row in self.test[self.inputs].to_numpy()]
        self.train, self.test = self.train[:MAX_TRAIN], self.test[fresh][:MAX_TEST]
        random = np.random.default_rng(0)
        spread = self.train[self.inputs].std(ddof=0).to_numpy()
        spike = self.test[self.inputs].to_numpy(float, copy=True)
        moved = random.choice(np.flatnonzero(spread > 1e-9), size=len(spike))
        spike[np.arange(len(spike)), moved] += random.choice([-3, 3], len(spike)) * spread[moved]
        self.spiked = self.inputs[moved]
        self.shifted["spike"] = pd.DataFrame(spike, columns=self.inputs)
        self.shifted["shuffle"] = self.test[self.inputs].apply(random.permutation)


def read(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    return pd.read_csv(folder(name) / "train.csv"), pd.read_csv(folder(name) / "test.csv")


def tables() -> Iterator[Table]:
    yield Table("wine_red", *read("wine_red"), {"novel": read("wine_white")[1]})
    for name in ("concrete", "power", "energy", "boston", "protein", "wisconsin", "avila"):
        yield Table(name, *read(name))
    seen, test = read("letters")
    novel = test[test.label >= "U"]
    yield Table("letters", seen[seen.label < "U"], test[test.label < "U"], {"novel": novel})


def scorer(table: Table, model: Model) -> Scorer:
    scaler = StandardScaler().fit(table.train[table.inputs])
    x = scaler.transform(table.train[table.inputs])
    neighbours = NearestNeighbors(n_neighbors=5).fit(x)
    local, forest = LocalOutlierFactor(novelty=True).fit(x), IsolationForest(random_state=0).fit(x)

    def score(rows: pd.DataFrame) -> dict[str, np.ndarray]:
        z, answers = scaler.transform(rows[table.inputs]), model.predict(rows)
        return {
            "ood_score": answers.ood_score,
            "entropy": answers.distributional_entropy,
            "kNN": neighbours.kneighbors(z)[0].mean(1),
            "LOF": -local.score_samples(z),
            "isolation forest": -forest.score_samples(z),
        }

    return score


def aurocs(table: Table, score: Scorer) -> Iterator[dict[str, Any]]:
    ordinary = score(table.test)
    for case, rows in table.shifted.items():
        truth = np.r_[np.zeros(len(table.test)), np.ones(len(rows))]
        yield {"case": f"{table.name}, {case}"} | {
            name: roc_auc_score(truth, np.r_[ordinary[name], values])
            for name, values in score(rows).items()
        }


def with_band(beyond: pd.Series, rate: float, held_out: int) -> str:
    rank = math.floor(rate * (held_out + 1))
    if rank == 0:
        return "too few rows"
    low, high = betabinom(len(beyond), rank, held_out + 1 - rank).ppf([0.005, 0.995]) / len(beyond)
    outside = "" if low <= beyond.mean() <= high else " **outside**"
    return f"{beyond.mean():.1%} ({low:.1%} to {high:.1%}){outside}"


def promises(table: Table, model: Model) -> dict[str, Any]:
    held_out, answers = int(model.inspect()["calibration_rows"]), model.predict(table.test)
    row: dict[str, Any] = {"table": table.name, "calibration rows": held_out}
    for rate in (0.01, 0.05):
        row[f"flagged at {rate:.0%}"] = with_band(answers.ood_p_value <= rate, rate, held_out)
    if "lower" in answers:
        y = table.test.iloc[:, -1].to_numpy()
        missed = (y < answers.lower) | (y > answers.upper)
        row["outside the 95% interval"] = with_band(missed, 0.05, held_out)
    spikes = model.predict(table.shifted["spike"], "--explain", 1)
    row["spike blamed first"] = (spikes.ood_features == table.spiked)[spikes.is_ood].mean()
    return row


def measure(*flags: object) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    cases: list[dict[str, Any]] = []
    kept = []
    for table in tables():
        model = train(table.train, *flags)
        cases += aurocs(table, scorer(table, model))
        kept.append(promises(table, model))
    mean = pd.DataFrame(cases).mean(numeric_only=True).to_dict()
    return [*cases, {"case": "**mean**"} | mean], kept


def flag() -> str:
    return "\n".join(map(markdown, measure()))


def flag_dvmgp() -> str:
    return markdown(measure("--family", "dvmgp")[0][-1:])
