"""The forms that callers' data may take, as a table or as rows of pixels."""

import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from farpoint._errors import InvalidRequestError
from farpoint.v1.schema_pb2 import Schema


@functools.lru_cache(maxsize=1 << 14)
def loosely(name: str) -> str:
    """What the spellings of a column's name share."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def as_table(data: Any, schema: Schema, columns: Sequence[str]) -> pd.DataFrame:
    """`columns` name the values of an array. Whatever has names of its own keeps them."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        # A row of a table, unless the model has just the one feature and this is its column.
        is_column = len(columns) == 1 and columns[0] not in data.index
        return data.to_frame(columns[0]) if is_column else data.to_frame().T
    if isinstance(data, Mapping) and not all(map(pd.api.types.is_scalar, data.values())):
        return pd.DataFrame(data)
    if _is_record(data):
        return _from_records([data], schema)
    if isinstance(data, list | tuple) and data and all(map(_is_record, data)):
        return _from_records(data, schema)
    return _from_array(data, columns)


def as_pixels(data: Any, schema: Schema) -> np.ndarray:
    """One row for each image of [images, height, width(, channels)] or [images, pixels]."""
    image = schema.image
    shape = (image.height, image.width, image.channels)
    pixels = image.height * image.width * image.channels
    values = np.asarray(data)
    allowed = [shape, (pixels,), shape[:2] if image.channels == 1 else shape]
    if values.shape[1:] not in allowed and values.shape in allowed:
        values = values[np.newaxis]
    if values.shape[1:] not in allowed or values.dtype.kind not in "buif":
        raise InvalidRequestError(
            f"the array is {values.dtype} of shape {values.shape}, but the model takes numbers of "
            f"shape (images, {image.height}, {image.width}, {image.channels})"
        )
    return values.reshape(len(values), pixels)


def _is_record(row: Any) -> bool:
    return isinstance(row, Mapping | pd.Series) or hasattr(row, "_asdict")


def _from_records(records: Sequence[Any], schema: Schema) -> pd.DataFrame:
    """Each record may spell a name in its own way, and leave out a feature that may be missing."""
    spellings: dict[str, Any] = {}
    rows = []
    for record in records:
        row = record._asdict() if hasattr(record, "_asdict") else dict(record)
        alike = {spellings.setdefault(loosely(str(key)), key): row[key] for key in row}
        rows.append(alike if len(alike) == len(row) else row)
    absent = [
        f.name for f in schema.features if f.may_be_missing and loosely(f.name) not in spellings
    ]
    return pd.DataFrame(rows).assign(**dict.fromkeys(absent, np.nan))


def _from_array(array: Any, names: Sequence[str]) -> pd.DataFrame:
    """Names the columns of an array. One dimension is one row, unless there is one feature."""
    values = array if isinstance(array, np.ndarray) else np.array(array, dtype=object)
    if values.dtype.names:
        return pd.DataFrame(values)
    if values.ndim == 1 and (len(names) == 1 or values.size in (0, len(names))):
        values = values.reshape(-1, len(names))
    if values.ndim != 2 or values.shape[1] != len(names):
        raise InvalidRequestError(
            f"the array has shape {values.shape}, but rows of {len(names)} values are needed: "
            f"{list(names)}"
        )
    return pd.DataFrame(values, columns=list(names)).infer_objects()
