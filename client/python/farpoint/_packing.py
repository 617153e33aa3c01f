"""Tables and arrays to packed rows, and packed replies to a DataFrame."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from farpoint._errors import InvalidRequestError
from farpoint._tables import loosely
from farpoint.v1 import prediction_pb2 as pb
from farpoint.v1.schema_pb2 import Feature, Schema

_BATCH_BYTES = 2 << 20
_COLUMNS_OF_A_TARGET = 8
_LARGEST_EXACT_INTEGER = 2**53


def pack_pixels(pixels: np.ndarray, schema: Schema, batch_rows: int) -> Iterator[pb.PackedRows]:
    for batch in _batches(len(pixels), 8 * pixels.shape[1], schema, batch_rows):
        yield pb.PackedRows(values=pixels[batch].astype(float).ravel().tolist())


def pack_table(table: pd.DataFrame, schema: Schema, batch_rows: int) -> Iterator[pb.PackedRows]:
    """Only columns that could be features leave the process; the server settles which are."""
    features = {loosely(feature.name): feature for feature in schema.features}
    names = [str(name) for name in table.columns]
    keys = [loosely(name) for name in names]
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


def _wire_values(column: pd.Series, feature: Feature) -> np.ndarray:
    """Doubles where they lose nothing, and otherwise text, which the server reads as a file's."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype == object:
        column = column.astype(object).infer_objects()
    if column.dtype.kind in "iuf" or (column.dtype.kind == "b" and not feature.categories):
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        if column.dtype.kind == "f" or not (np.abs(numbers) >= _LARGEST_EXACT_INTEGER).any():
            return numbers
    values = column.astype(str) if column.dtype.kind == "M" else column  # Dates lose 00:00:00.
    texts = [value.decode() if isinstance(value, bytes) else str(value) for value in values]
    return np.where(column.isna(), "", np.array(texts, dtype=object))


def _batches(rows: int, row_bytes: int, schema: Schema, batch_rows: int) -> Iterator[slice]:
    """There is always one, so that no rows still give the output columns."""
    answer_bytes = 8 * (len(schema.classes) + _COLUMNS_OF_A_TARGET * len(schema.targets))
    size = max(1, min(batch_rows, _BATCH_BYTES // max(row_bytes, answer_bytes)))
    return (slice(begin, begin + size) for begin in range(0, max(rows, 1), size))
