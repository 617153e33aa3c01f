"""`farpoint filter`, for a table in memory."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from farpoint import _data, _tables
from farpoint._errors import InvalidRequestError

INPUTS_BLAMED = 3
NO_FLAG = "filter needs the flag, and this model has no calibration; give it one with calibrate"
REASONS = ["ood_score", "ood_p_value", "ood_features", "error"]


def split(
    data: Any, features: Sequence[str], predict: Callable[[Any], pd.DataFrame]
) -> tuple[Any, pd.DataFrame]:
    """The ordinary rows, and the others with their reasons. `predict` must explain its answers."""
    data = _tables.rereadable(data)
    if not _data.is_arrow(data):
        data = _data.as_frame(data, features)
    answers = predict(data)
    if answers["is_ood"].isna().any():
        raise InvalidRequestError(NO_FLAG)
    aside = answers["is_ood"].to_numpy(dtype=bool)
    if isinstance(data, pd.DataFrame):
        passed, rejected = data[~aside], data[aside]
    else:
        passed, rejected = data.filter(~aside), data.filter(aside).to_pandas()
        rejected.index = answers.index[aside]
    rejected = rejected.rename(columns={name: f"input_{name}" for name in REASONS})
    return passed, rejected.assign(**{name: answers[name].array[aside] for name in REASONS})
