import os
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import numpy as np

from farpoint import _data
from farpoint._data import Data
from farpoint._decisions import Costs, costs_by_name
from farpoint._library import library
from farpoint._messages import Progress, following
from farpoint._predictor import DateOrder, Decimal, File, Predictor, label_file, native_model

# One, or several.
Names: TypeAlias = str | Iterable[str]

_LISTS = ("target", "features", "ignore", "categorical", "allow_missing", "na_values", "not_na")


def train(
    data: Data,
    target: Names = (),
    *,
    labels: Any = None,
    costs: Costs | None = None,
    review_cost: float | None = None,
    task: Literal["regression", "classification"] | None = None,
    features: Names = (),
    ignore: Names = (),
    categorical: Names = (),
    allow_missing: Names = (),
    na_values: Names = (),
    not_na: Names = (),
    weight: str | None = None,
    exposure: str | None = None,
    embedding: bool = False,
    family: str | None = None,
    layers: int | None = None,
    width: int | None = None,
    inducing: int | None = None,
    samples: int | None = None,
    mean_function: Literal["pca", "zero"] | None = None,
    bound: Literal["collapsed", "minibatch"] | None = None,
    transform: Literal["auto", "none", "log"] | None = None,
    memory: int | None = None,
    plain: bool = False,
    patch: int | None = None,
    stride: int | None = None,
    steps: int | None = None,
    max_rows: int | None = None,
    batch: int | None = None,
    learning_rate: float | None = None,
    restarts: int | None = None,
    keep_wild: bool = False,
    trust_labels: bool = False,
    seed: int = 0,
    checkpoint: File | None = None,
    init: Predictor | File | None = None,
    false_alarm_rate: float | None = None,
    holdout: float | None = None,
    split: Literal["auto", "random", "last"] | None = None,
    time: str | None = None,
    group: str | None = None,
    ood_score: Literal["combined", "entropy", "support"] | None = None,
    calibration: Data = None,
    calibration_labels: Any = None,
    decimal: Decimal | None = None,
    date_order: DateOrder | None = None,
    threads: int | None = None,
    progress: Progress | bool | None = None,
) -> Predictor:
    """Trains a model, as `farpoint train` does with the flags of these names.

    Args:
        data: A DataFrame, an Arrow or Polars table, an array, or the paths of files. An array's
            columns are x0, x1 and so on.
        target: The column or columns to predict. Without it or `labels`, the model is a guard.
        labels: The targets, if they are not in `data`: an array, or a file.
        progress: Whether to show a bar, or a function to call with (step, steps).
    """
    options = dict(locals())
    options.update({name: _texts(options[name]) for name in _LISTS})
    if labels is not None and not _data.is_path(labels) and not options["target"]:
        wide = np.ndim(labels) > 1 and np.shape(labels)[1] > 1
        options["target"] = [f"label{i}" for i in range(np.shape(labels)[1])] if wide else ["label"]
    table = _data.whole(data, None, labels, options["target"])
    if calibration is not None:
        options["calibration"] = _data.whole(
            calibration, None, calibration_labels, options["target"], "the calibration data"
        )
    named = costs_by_name(costs)
    options["costs"] = ",".join(f"{label}={cost}" for label, cost in named.items()) or None
    options["init"] = native_model(init)
    options["labels"] = label_file(labels)
    options["calibration_labels"] = label_file(calibration_labels)
    options["checkpoint"] = checkpoint and os.fsencode(checkpoint)
    with following(progress, "training") as options["progress"]:
        return Predictor(library().train(table, options))


def _texts(names: Any) -> list[str]:
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(name) for name in (names if several else [names])]
