"""Tables and arrays to packed rows, and packed replies to a DataFrame."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from farpoint import _columns
from farpoint._inputs import Inputs
from farpoint._tables import Column, Table
from farpoint.v1 import prediction_pb2 as pb

_BATCH_BYTES = 2 << 20
_LONGEST_TEXT = 1 << 16  # In bytes. The server reads no longer one.

# A column as it travels: an array of doubles, or a list of texts in UTF-8.
Wire = np.ndarray | list[bytes]
# Some rows of the data, and those rows packed.
Batch = tuple[slice, pb.PackedRows]


def pack_pixels(pixels: np.ndarray, inputs: Inputs, batch_rows: int) -> Iterator[Batch]:
    row_bytes = np.full(len(pixels), max(8 * pixels.shape[1], inputs.answer_bytes))
    for batch in _batches(row_bytes, batch_rows):
        yield batch, pb.PackedRows(values=pixels[batch].astype(float).ravel().tolist())


def pack_table(table: Table, inputs: Inputs, batch_rows: int) -> Iterator[Batch]:
    errors: dict[int, str] = {}
    columns = [_wire_values(name, column, errors) for name, column in table.columns]
    row_bytes = np.full(table.rows, max(8 * len(columns), inputs.answer_bytes))
    for values in columns:
        if isinstance(values, list) and table.rows > 1:
            row_bytes += np.fromiter(map(len, values), int, table.rows)
    for batch in _batches(row_bytes, batch_rows):
        packed = pb.PackedRows()
        for (name, _), values in zip(table.columns, columns, strict=True):
            if isinstance(values, list):
                packed.columns.add(name=name, texts=values[batch])
            else:
                packed.columns.add(name=name, numbers=values[batch].tolist())
        for row in range(batch.start, batch.stop) if errors else ():
            if row in errors:
                packed.errors[row - batch.start] = errors[row]
        yield batch, packed


def pack_column(name: str, column: Column, errors: dict[int, str]) -> pb.Column:
    """All of its rows. Those that cannot travel are added to `errors`."""
    values = _wire_values(name, column, errors)
    if isinstance(values, list):
        return pb.Column(name=name, texts=[text.decode() for text in values])
    return pb.Column(name=name, numbers=values.tolist())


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


def _wire_values(name: str, column: Column, errors: dict[int, str]) -> Wire:
    """Doubles if every cell is a number, and otherwise text, which the server reads as a file's."""
    if not isinstance(column, list):
        _, _, kind, values, *_ = _columns.native(name, column)
        if kind == "numbers":
            return np.asarray(values)
        if kind == "times":  # As text a time keeps its offset, and a date loses 00:00:00.
            times = pd.Series(column)
            column = times.astype(str).where(times.notna())
    cells = list(map(_columns.cell, column))
    if all(isinstance(cell, float) for cell in cells):
        return np.array(cells, dtype=float)
    return [_text(name, row, cell, errors) for row, cell in enumerate(cells)]


def _text(name: str, row: int, cell: float | bytes, errors: dict[int, str]) -> bytes:
    """A cell that cannot travel becomes its row's error."""
    if not isinstance(cell, bytes):
        return b"" if math.isnan(cell) else repr(float(cell)).removesuffix(".0").encode()
    if len(cell) > _LONGEST_TEXT:
        errors.setdefault(row, f'column "{name}" holds more than {_LONGEST_TEXT} bytes')
    elif not cell.isascii() and cell.decode(errors="ignore").encode() != cell:
        errors.setdefault(row, f'column "{name}" holds text that is not UTF-8')
    else:
        return cell
    return b""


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
