"""farpoint beside gradient boosting with conformal intervals, on tables as they were published.

The peers take text columns as categories, stop early on a tenth of the training rows, and calibrate
their intervals on another tenth. They take minutes, so their scores are kept in the build folder.
"""

import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from common import BUILD, DATA, THREAD_FLAGS, Model, farpoint, markdown, scratch_file
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from sklearn.metrics import log_loss

Scores = dict[str, float]
LOSSES = ("rmse", "interval", "log_loss")


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep=None, engine="python", skipinitialspace=True)


def interval_scores(y: Any, mean: Any, lower: Any, upper: Any) -> Scores:
    """`interval` is the 95% interval's score, and `worst` the lowest coverage of a fifth."""
    missed = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return {
        "rmse": np.sqrt(np.mean((y - mean) ** 2)),
        "interval": np.mean(upper - lower + 40 * missed),
        "coverage": np.mean(missed == 0),
        "worst": min(np.mean(missed[rows] == 0) for rows in np.array_split(np.argsort(mean), 5)),
    }


def conformal(errors: Any) -> Any:
    return np.quantile(errors, 0.95 * (1 + 1 / len(errors)), method="higher")


def peer_scores(folder: Path, task: Any) -> Iterator[tuple[str, Scores]]:
    train, test = read(folder / "train.csv.gz"), read(folder / "test.csv.gz")
    rows = pd.concat([train, test], ignore_index=True).drop(columns=task["ignore"])
    y = rows.pop(task["target"]).to_numpy()
    texts = list(rows.select_dtypes(exclude="number"))
    rows[texts] = rows[texts].fillna("").astype("category")
    regression = task["task"] == "regression"
    n, tenth = len(train), len(train) // 10
    cut = n - 2 * tenth if regression else n - tenth
    fit, stop = slice(cut), slice(cut, cut + tenth)
    calibrate, held = slice(n - tenth, n), slice(n, None)

    def lightgbm(kind: Any, **options: Any) -> Any:
        model = kind(n_estimators=2000, learning_rate=0.05, n_jobs=1, verbose=-1, **options)
        stopping = [early_stopping(50, verbose=False)]
        return model.fit(rows[fit], y[fit], eval_set=[(rows[stop], y[stop])], callbacks=stopping)

    def catboost(kind: Any, **options: Any) -> Any:
        options |= {"thread_count": 1, "verbose": False, "allow_writing_files": False}
        model = kind(cat_features=texts, **options)
        return model.fit(
            rows[fit], y[fit], eval_set=(rows[stop], y[stop]), early_stopping_rounds=50
        )

    if not regression:
        models = {"lightgbm": lightgbm(LGBMClassifier), "catboost": catboost(CatBoostClassifier)}
        for name, model in models.items():
            probabilities = model.predict_proba(rows[held])
            yield name, {"log_loss": log_loss(y[held], probabilities, labels=model.classes_)}
        return

    # Conformalised quantile regression.
    mean = lightgbm(LGBMRegressor).predict(rows)
    lower, upper = (
        lightgbm(LGBMRegressor, objective="quantile", alpha=a).predict(rows) for a in (0.025, 0.975)
    )
    margin = conformal(np.maximum(lower - y, y - upper)[calibrate])
    yield (
        "lightgbm",
        interval_scores(y[held], mean[held], lower[held] - margin, upper[held] + margin),
    )

    mean = catboost(CatBoostRegressor).predict(rows)
    centre, variance = (
        catboost(CatBoostRegressor, loss_function="RMSEWithUncertainty").predict(rows).T
    )
    half = np.sqrt(variance) * conformal((np.abs(y - centre) / np.sqrt(variance))[calibrate])
    yield (
        "catboost",
        interval_scores(y[held], mean[held], (centre - half)[held], (centre + half)[held]),
    )


def farpoint_scores(folder: Path, task: Any, *more: str) -> Scores:
    """Only row numbers, and columns that give the target away, are left out."""
    model = Model(scratch_file(".farpoint"), 0)
    flags = ["--target", task["target"], "--out", model.path, *THREAD_FLAGS, *more]
    if task["ignore"]:
        flags += ["--ignore", ",".join(task["ignore"])]
    farpoint("train", folder / "train.csv.gz", *flags)
    answer = model.predict(folder / "test.csv.gz", "--allow-missing")
    assert answer.error.isna().all(), answer.error.dropna()
    y = read(folder / "test.csv.gz")[task["target"]]
    scores = {"flagged": answer.is_ood.mean()}
    if task["task"] == "regression":
        columns = (y, answer["mean"], answer.lower, answer.upper)
        return scores | interval_scores(*(column.to_numpy() for column in columns))
    chosen = [answer.at[row, f"prob_{label}"] for row, label in y.items()]
    return scores | {"log_loss": -np.mean(np.log(np.maximum(chosen, 1e-15)))}


def tasks() -> Iterator[tuple[Path, Any]]:
    for folder in sorted((DATA / "real").iterdir()):
        yield folder, json.loads((folder / "task.json").read_text())


def best_of_peers(folder: Path, task: Any, loss: str) -> float:
    cache = BUILD / f"bench/peers_{folder.name}.json"
    if not cache.exists():
        cache.write_text(json.dumps(dict(peer_scores(folder, task))))
    return float(min(peer[loss] for peer in json.loads(cache.read_text()).values()))


@functools.cache
def ratios(*flags: str) -> pd.DataFrame:
    """A row for each table, in which each loss is a ratio to the better peer's."""
    rows = {folder.name: farpoint_scores(folder, task, *flags) for folder, task in tasks()}
    for folder, task in tasks():
        for loss in rows[folder.name].keys() & LOSSES:
            rows[folder.name][loss] /= best_of_peers(folder, task, loss)
    return pd.DataFrame(rows).T[[*LOSSES, "coverage", "worst", "flagged"]]


def geometric_means(table: pd.DataFrame) -> dict[str, Any]:
    return dict(np.exp(np.log(table[list(LOSSES)]).mean()))


def real_tables() -> str:
    rows = ratios().fillna("").reset_index(names="table").to_dict("records")
    return markdown([*rows, {"table": "**geometric mean**"} | geometric_means(ratios())])


def additions() -> str:
    """Each row adds to the one above it."""
    steps = {
        "The papers' model": ("--plain",),
        "Encodings, fitted noise and calibration": ("--transform=none", "--memory=0"),
        "The target's transform": ("--memory=0",),
        "The memory": (),
    }
    return markdown(
        [
            {"": name, "flags": f"`{' '.join(flags)}`" if flags else "the default"}
            | geometric_means(ratios(*flags))
            for name, flags in steps.items()
        ]
    )


if __name__ == "__main__":
    print(real_tables())
