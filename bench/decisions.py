"""Quantiles, the gate and the expected error, on the real tables and series.

The models train on a bounded number of rows, so that each part takes minutes.
"""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import DATA, THREAD_FLAGS, Model, as_file, farpoint, markdown, publish, scratch_file
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from real_tables import read
from sklearn.metrics import log_loss, mean_pinball_loss, mean_squared_error

LEVELS = (0.1, 0.5, 0.9)


def tables(folder: Path) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    """The task, and its training and test rows that have a target."""
    task = json.loads((folder / "task.json").read_text())
    train, test = (
        read(folder / f"{part}.csv.gz").drop(columns=task["ignore"]).dropna(subset=task["target"])
        for part in ("train", "test")
    )
    return task, train, test


def fit(rows: pd.DataFrame, task: Any, *flags: object) -> Model:
    out = scratch_file(".farpoint")
    flags += ("--task", task["task"])
    farpoint(
        "train", as_file(rows), "--target", task["target"], "--out", out, *flags, *THREAD_FLAGS
    )
    return Model(out, 0)


def for_boosting(
    task: Any, train: pd.DataFrame, test: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = pd.concat([train, test], ignore_index=True).drop(columns=task["target"])
    texts = list(rows.select_dtypes(exclude="number"))
    rows[texts] = rows[texts].fillna("").astype("category")
    return rows[: len(train)], rows[len(train) :]


def boosted(kind: Any, x: pd.DataFrame, y: Any, **options: Any) -> Any:
    """It stops early on the last tenth of the rows."""
    cut = len(x) - len(x) // 10
    model = kind(n_estimators=2000, n_jobs=1, verbose=-1, **options)
    stopping = [early_stopping(50, verbose=False)]
    return model.fit(x[:cut], y[:cut], eval_set=[(x[cut:], y[cut:])], callbacks=stopping)


def quantiles() -> str:
    """Beside one LightGBM model for each level, both trained on up to 10,000 rows."""
    results: list[dict[str, Any]] = []
    for folder in sorted((DATA / "real").iterdir()):
        task, train, test = tables(folder)
        if task["task"] != "regression":
            continue
        train, y = train[:10_000], test[task["target"]].to_numpy()
        answers = fit(train, task).predict(
            test, "--allow-missing", "--quantiles", ",".join(map(str, LEVELS))
        )
        x, later = for_boosting(task, train, test)
        result: dict[str, Any] = {"table": folder.name}
        results.append(result)
        ours = theirs = 0.0
        for level in LEVELS:
            bound = answers[f"quantile_{level}"]
            result[f"below {level}"] = np.mean(y <= bound)
            peer = boosted(
                LGBMRegressor,
                x,
                train[task["target"]].to_numpy(),
                learning_rate=0.05,
                objective="quantile",
                alpha=level,
            )
            ours += mean_pinball_loss(y, bound, alpha=level)
            theirs += mean_pinball_loss(y, peer.predict(later), alpha=level)
        result["pinball loss over LightGBM's"] = ours / theirs
    ratios = [result["pinball loss over LightGBM's"] for result in results]
    results.append(
        {"table": "geometric mean", "pinball loss over LightGBM's": np.exp(np.log(ratios).mean())}
    )
    return markdown(results)


def most_useful(task: Any, train: pd.DataFrame, test: pd.DataFrame) -> str:
    """Of LightGBM's five most important inputs, the one without which it does worst."""
    x, later = for_boosting(task, train, test)
    y, truth = (rows[task["target"]].to_numpy() for rows in (train, test))
    regression = task["task"] == "regression"
    kind = LGBMRegressor if regression else LGBMClassifier

    def loss_without(name: str) -> float:
        model, rows = boosted(kind, x.drop(columns=name), y), later.drop(columns=name)
        if regression:
            return float(mean_squared_error(truth, model.predict(rows)))
        return float(log_loss(truth, model.predict_proba(rows)))

    gains = boosted(kind, x, y, importance_type="gain").feature_importances_
    return str(max(x.columns[np.argsort(gains)[-5:]], key=loss_without))


def tally(comparisons: list[Any]) -> str:
    """The verdicts, and the least and the most that the RMSE or the log loss rose."""
    counts = pd.Series([against["verdict"] for against in comparisons]).value_counts()
    errors = [
        against["scores"].get("rmse") or against["scores"]["log_likelihood"]
        for against in comparisons
    ]
    rises = [error["newer"] / error["older"] - 1 for error in errors]
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    return f"{verdicts} ({min(rises):+.0%} to {max(rises):+.0%})"


def gate() -> str:
    """Three seeds against each other, and against them a model whose best input was shuffled.

    The models train on up to 2,000 rows, and are compared on up to 2,000.
    """
    results = []
    for folder in sorted((DATA / "real").iterdir()):
        task, train, test = tables(folder)
        train, test = train[:2000], test[:2000]
        name = most_useful(task, train, test)
        models = [fit(train, task, "--seed", seed) for seed in range(3)]
        spoilt = fit(
            train.assign(**{name: np.random.default_rng(0).permutation(train[name])}), task
        )
        pairs: dict[str, list[Any]] = {
            "another seed": list(itertools.permutations(models, 2)),
            "that input shuffled": [(spoilt, model) for model in models],
        }
        results.append({"table": folder.name, "best input": name})
        for kind, some in pairs.items():
            found = [
                a.evaluate(test, "--allow-missing", "--against", b.path)["against"] for a, b in some
            ]
            results[-1][kind] = tally(found)
    return markdown(results)


def expected_error() -> str:
    """How far two guesses at each later batch's RMSE or accuracy are off, on average.

    A model trains on the last 5,000 training rows but for their newest fifth, whose score is the
    first guess. The second is what the model expects of the batch, without its labels.
    """
    results: list[dict[str, Any]] = []
    for folder in sorted((DATA / "series").iterdir()):
        task, train, test = tables(folder)
        train = train[-5000:]
        cut, score = len(train) * 4 // 5, "rmse" if task["task"] == "regression" else "accuracy"
        model = fit(train[:cut], task)
        flags = ("--allow-missing", "--trust-labels")
        assumed = model.evaluate(train[cut:], *flags)[score]
        later = test.assign(batch=np.arange(len(test)) * 8 // len(test))
        batches = pd.DataFrame(model.evaluate(later, *flags, "--by", "batch"))
        off = [
            (batches[score] - guess).abs().mean()
            for guess in (assumed, batches[f"expected_{score}"])
        ]
        results.append(
            {
                "table": folder.name,
                "score": score,
                "validation score": off[0],
                "expected": off[1],
                "ratio": off[1] / off[0],
            }
        )
    ratios = [result["ratio"] for result in results]
    return markdown([*results, {"table": "geometric mean", "ratio": np.exp(np.log(ratios).mean())}])


PARTS = [quantiles, gate, expected_error]

if __name__ == "__main__":
    publish(PARTS)
