"""Tables and arrays to packed rows, and packed replies to a DataFrame."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from farpoint._inputs import Input, Inputs
from farpoint._tables import Column, Table
from farpoint.v1 import prediction_pb2 as pb

_BATCH_BYTES = 2 << 20
_LONGEST_TEXT = 1 << 16  # In bytes. The server reads no longer one.
_LEAST_INEXACT_INTEGER = 2**53

# A column as it travels: an array of doubles, or a list of texts in UTF-8.
Wire = np.ndarray | list[bytes]


def pack_pixels(pixels: np.ndarray, inputs: Inputs, batch_rows: int) -> Iterator[pb.PackedRows]:
    row_bytes = np.full(len(pixels), max(8 * pixels.shape[1], inputs.answer_bytes))
    for batch in _batches(row_bytes, batch_rows):
        yield pb.PackedRows(values=pixels[batch].astype(float).ravel().tolist())


def pack_table(table: Table, inputs: Inputs, batch_rows: int) -> Iterator[pb.PackedRows]:
    errors: dict[int, str] = {}
    columns = [
        _wire_values(column, feature, errors)
        for column, feature in zip(table.columns, inputs.used, strict=True)
    ]
    row_bytes = np.full(table.rows, max(8 * len(columns), inputs.answer_bytes))
    for values in columns:
        if isinstance(values, list) and table.rows > 1:
            row_bytes += np.fromiter(map(len, values), int, table.rows)
    for batch in _batches(row_bytes, batch_rows):
        packed = pb.PackedRows()
        for name, values in zip(inputs.names, columns, strict=True):
            if isinstance(values, list):
                packed.columns.add(name=name, texts=values[batch])
            else:
                packed.columns.add(name=name, numbers=values[batch].tolist())
        for row in range(batch.start, batch.stop) if errors else ():
            if row in errors:
                packed.errors[row - batch.start] = errors[row]
        yield packed


def unpack(replies: Sequence[pb.PredictResponse], index: pd.Index | None) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for parts in zip(*(reply.columns for reply in replies), strict=True):
        name, kind = parts[0].name, parts[0].kind
        if kind == pb.COLUMN_KIND_TEXT:
            columns[name] = np.array([text for part in parts for text in part.texts], dtype=object)
            continue
        arrays = [np.array(part.numbers[:], dtype=float) for part in parts]
        numbers = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        if kind == pb.COLUMN_KIND_FLAG:
            columns[name] = pd.arrays.BooleanArray(numbers == 1, np.isnan(numbers))
        elif kind == pb.COLUMN_KIND_COUNT:
            absent = np.isnan(numbers)
            columns[name] = pd.arrays.IntegerArray(np.where(absent, 0, numbers).astype(int), absent)
        else:
            columns[name] = numbers
    return pd.DataFrame(columns, index=index)


def _is_double(value: Any) -> bool:
    """Whether a double loses nothing of it."""
    if isinstance(value, int | np.integer):
        return not isinstance(value, bool) and abs(int(value)) < _LEAST_INEXACT_INTEGER
    return value is None or isinstance(value, float | np.floating)


def _wire_values(column: Column, feature: Input, errors: dict[int, str]) -> Wire:
    """Doubles where they lose nothing, and otherwise text, which the server reads as a file's."""
    if isinstance(column, list):
        if all(map(_is_double, column)):
            return np.array(column, dtype=float)
        if all(isinstance(value, str | bool) for value in column):
            return _encode(column, feature, errors)
        column = pd.Series(column, dtype=object)
    elif isinstance(column, np.ndarray):
        if column.dtype.kind == "f":
            return column.astype(float)
        column = pd.Series(column)
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype == object:
        column = column.astype(object).infer_objects()
    kind = column.dtype.kind
    if kind in "iuf" or (kind == "b" and not feature.is_category):
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        if kind == "f" or not (np.abs(numbers) >= _LEAST_INEXACT_INTEGER).any():
            return numbers
    if kind == "m":
        return (column / pd.Timedelta(seconds=1)).to_numpy(dtype=float, na_value=np.nan)
    if kind == "M" and feature.is_timestamp:  # A time without a zone is read as UTC.
        since = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        return (since / pd.Timedelta(seconds=1)).to_numpy(dtype=float, na_value=np.nan)
    values = column.astype(str) if kind == "M" else column  # Dates lose 00:00:00.
    cells = ["" if gap else value for value, gap in zip(values, column.isna(), strict=True)]
    return _encode(cells, feature, errors)


def _encode(cells: list[Any], feature: Input, errors: dict[int, str]) -> list[bytes]:
    """A cell that cannot travel becomes its row's error."""
    texts = []
    for row, cell in enumerate(cells):
        if isinstance(cell, float) and not feature.is_category and math.isfinite(cell):
            cell = f"{cell:.16e}"  # To a model trained on decimal commas, 5.234 is 5234.
        try:
            text = (cell.decode() if isinstance(cell, bytes) else str(cell)).encode()
        except UnicodeError:
            text = b""
            errors.setdefault(row, f'column "{feature.name}" holds text that is not UTF-8')
        if len(text) > _LONGEST_TEXT:
            text = b""
            errors.setdefault(row, f'column "{feature.name}" holds more than {_LONGEST_TEXT} bytes')
        texts.append(text)
    return texts


def _batches(row_bytes: np.ndarray, batch_rows: int) -> Iterator[slice]:
    """There is always one, so that no rows still give the output columns."""
    if len(row_bytes) <= 1:
        yield slice(0, len(row_bytes))
        return
    ends, begin = np.cumsum(row_bytes), 0
    while begin < len(ends):
        fitting = int(np.searchsorted(ends, ends[begin] - row_bytes[begin] + _BATCH_BYTES, "right"))
        end = max(begin + 1, min(fitting, begin + batch_rows))
        yield slice(begin, end)
        begin = end
