"""Tables and arrays to packed rows, and packed replies to a DataFrame."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from farpoint._errors import InvalidRequestError
from farpoint.v1 import prediction_pb2 as pb
from farpoint.v1.schema_pb2 import Feature, Schema

_BATCH_BYTES = 2 << 20
_COLUMNS_OF_A_TARGET = 8
_LARGEST_EXACT_INTEGER = 2**53


def as_table(array: Any, names: Sequence[str]) -> pd.DataFrame:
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


def pack_pixels(pixels: np.ndarray, schema: Schema, batch_rows: int) -> Iterator[pb.PackedRows]:
    for batch in _batches(len(pixels), 8 * pixels.shape[1], schema, batch_rows):
        yield pb.PackedRows(values=pixels[batch].astype(float).ravel().tolist())


def pack_table(table: pd.DataFrame, schema: Schema, batch_rows: int) -> Iterator[pb.PackedRows]:
    """Only columns that could be features leave the process; the server settles which are."""
    features = {_loosely(feature.name): feature for feature in schema.features}
    names = [str(name) for name in table.columns]
    keys = [_loosely(name) for name in names]
    if missing := [features[key].name for key in features.keys() - set(keys)]:
        raise InvalidRequestError(f"the data lacks the columns {sorted(missing)}; it has {names}")
    columns = [
        (name, _wire_values(table.iloc[:, position], features[key]))
        for position, (name, key) in enumerate(zip(names, keys, strict=True))
        if key in features
    ]
    row_bytes = sum(8 + max(map(len, f.categories), default=0) for f in schema.features)
    for batch in _batches(len(table), row_bytes, schema, batch_rows):
        packed = pb.PackedRows()
        for name, values in columns:
            column = packed.columns.add(name=name)
            field = column.texts if values.dtype == object else column.numbers
            field.extend(values[batch].tolist())
        yield packed


def unpack(replies: Sequence[pb.PredictResponse], index: pd.Index | None) -> pd.DataFrame:
    columns = {}
    for parts in zip(*(reply.columns for reply in replies), strict=True):
        name, kind = parts[0].name, parts[0].kind
        if kind == pb.COLUMN_KIND_TEXT:
            columns[name] = np.array([text for part in parts for text in part.texts], dtype=object)
            continue
        numbers = np.concatenate([np.array(part.numbers[:], dtype=float) for part in parts])
        if kind == pb.COLUMN_KIND_FLAG:
            columns[name] = pd.arrays.BooleanArray(numbers == 1, np.isnan(numbers))
        elif kind == pb.COLUMN_KIND_COUNT:
            columns[name] = pd.array(numbers, dtype="Int64")
        else:
            columns[name] = numbers
    return pd.DataFrame(columns, index=index)


def _loosely(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def _wire_values(column: pd.Series, feature: Feature) -> np.ndarray:
    """Doubles where they lose nothing, and otherwise text, which the server reads as a file's."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype == object:
        column = column.astype(object).infer_objects()
    if column.dtype.kind in "iuf" or (column.dtype.kind == "b" and not feature.categories):
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        if column.dtype.kind == "f" or not (np.abs(numbers) >= _LARGEST_EXACT_INTEGER).any():
            return numbers
    texts = ["" if gap else str(value) for value, gap in zip(column, column.isna(), strict=True)]
    return np.array(texts, dtype=object)


def _batches(rows: int, row_bytes: int, schema: Schema, batch_rows: int) -> Iterator[slice]:
    """There is always one, so that no rows still give the output columns."""
    answer_bytes = 8 * (len(schema.classes) + _COLUMNS_OF_A_TARGET * len(schema.targets))
    size = max(1, min(batch_rows, _BATCH_BYTES // max(row_bytes, answer_bytes)))
    return (slice(begin, begin + size) for begin in range(0, max(rows, 1), size))
