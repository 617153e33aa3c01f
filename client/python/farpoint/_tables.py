"""The forms that callers' data may take, as a table or as rows of pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from farpoint._errors import InvalidRequestError
from farpoint._inputs import Inputs
from farpoint._names import locate
from farpoint.v1.schema_pb2 import Schema

Column: TypeAlias = pd.Series | np.ndarray | list[Any]

_VECTOR = (list, tuple, np.ndarray)


@dataclass(frozen=True)
class Table:
    """A column for each input that the model uses. Nothing else leaves the process."""

    columns: list[Column]
    rows: int
    index: pd.Index | None = None


def as_table(data: Any, inputs: Inputs, columns: Sequence[str], allow_missing: bool) -> Table:
    """`columns` name the values of an array. Whatever has names of its own keeps them."""
    if isinstance(data, pd.DataFrame):
        return _from_frame(data, inputs)
    if isinstance(data, pd.Series):
        # A row of a table, unless the model has just the one feature and this is its column.
        if len(columns) == 1 and columns[0] not in data.index:
            return _from_frame(data.to_frame(columns[0]), inputs)
        values = _select(data.index, data.tolist(), inputs)
        index = None if data.name is None else pd.Index([data.name])
        return Table([[value] for value in values], 1, index)
    if hasattr(data, "to_pandas") and hasattr(data, "schema"):  # Arrow or Polars.
        return _from_frame(data.to_pandas(integer_object_nulls=True), inputs)
    if isinstance(data, Mapping) and not all(map(pd.api.types.is_scalar, data.values())):
        return _from_frame(pd.DataFrame(data), inputs)
    if _is_record(data):
        return _from_records([data], inputs, allow_missing)
    if isinstance(data, list | tuple) and data and all(map(_is_record, data)):
        return _from_records(data, inputs, allow_missing)
    return _from_array(data, columns, inputs)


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


def spread(frame: pd.DataFrame) -> list[tuple[str, Column]]:
    """The frame's columns, with each vector's items as columns of their own."""
    return [part for name, column in frame.items() for part in _items(str(name), column)]


def _items(name: str, column: pd.Series) -> list[tuple[str, Column]]:
    """A column of lists of one length is a vector: name_0, name_1 and so on. Others stay whole."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype):
        return [(name, column)]
    first = next((cell for cell in column if cell is not None and cell is not pd.NA), None)
    if not isinstance(first, _VECTOR):
        return [(name, column)]
    gap = [None] * len(first)
    lists = [gap if cell is None or cell is pd.NA else cell for cell in column]
    if not all(isinstance(x, _VECTOR) and len(x) == len(gap) for x in lists):
        return [(name, column)]
    return [(f"{name}_{i}", items) for i, items in pd.DataFrame(lists).items()]


def _is_record(row: Any) -> bool:
    return isinstance(row, Mapping | pd.Series) or hasattr(row, "_asdict")


def _lacking(missing: list[str], names: Sequence[str]) -> InvalidRequestError:
    return InvalidRequestError(
        f"the data lacks the columns {sorted(missing)}; it has {list(names)}"
    )


def _select(labels: Any, values: Sequence[Any], inputs: Inputs) -> list[Any]:
    """The value of each input, from one for each label."""
    names = tuple(map(str, labels))
    positions = locate(inputs.names, names)
    if None in positions:
        raise _lacking(
            [n for n, at in zip(inputs.names, positions, strict=True) if at is None], names
        )
    return [values[position] for position in positions if position is not None]


def _from_frame(frame: pd.DataFrame, inputs: Inputs) -> Table:
    labels = frame.columns.tolist()
    if None in locate(inputs.names, tuple(map(str, labels))):  # They may be inside vectors.
        parts = spread(frame)
        columns = _select([name for name, _ in parts], [column for _, column in parts], inputs)
        return Table(columns, len(frame), frame.index)
    positions = _select(labels, range(len(labels)), inputs)
    if len(frame) == 1:  # Taking columns one by one would cost more than the whole call.
        [row] = frame.to_numpy(dtype=object).tolist()
        return Table([[row[position]] for position in positions], 1, frame.index)
    return Table([frame.iloc[:, position] for position in positions], len(frame), frame.index)


def _from_records(records: Sequence[Any], inputs: Inputs, allow_missing: bool) -> Table:
    """Each record may spell a name in its own way, and leave out a feature that may be missing."""
    columns: list[list[Any]] = [[] for _ in inputs.used]
    named = set[int]()
    for record in records:
        row = record._asdict() if hasattr(record, "_asdict") else dict(record)
        if None in (positions := locate(inputs.names, tuple(map(str, row)))):
            for name in [name for name, cell in row.items() if isinstance(cell, _VECTOR)]:
                row |= {f"{name}_{i}": item for i, item in enumerate(row.pop(name))}
            positions = locate(inputs.names, tuple(map(str, row)))
        names, values = tuple(map(str, row)), list(row.values())
        for i, position in enumerate(positions):
            columns[i].append(None if position is None else values[position])
            if position is not None:
                named.add(i)
    missing = [f.name for i, f in enumerate(inputs.used) if not (i in named or f.may_be_missing)]
    if missing and not allow_missing:
        raise _lacking(missing, names)
    return Table([*columns], len(records))


def _from_array(array: Any, names: Sequence[str], inputs: Inputs) -> Table:
    """Names the columns of an array. One dimension is one row, unless there is one feature."""
    values = np.asarray(array) if isinstance(array, np.ndarray) else np.array(array, dtype=object)
    if values.dtype.names:
        return _from_frame(pd.DataFrame(values), inputs)
    if values.ndim == 1 and (len(names) == 1 or values.size in (0, len(names))):
        values = values.reshape(-1, len(names))
    if values.ndim != 2 or values.shape[1] != len(names):
        raise InvalidRequestError(
            f"the array has shape {values.shape}, but rows of {len(names)} values are needed: "
            f"{list(names)}"
        )
    if isinstance(array, np.ma.MaskedArray):
        values = np.array(array.tolist(), dtype=object).reshape(
            values.shape
        )  # With None for a gap.
    columns = values.T.tolist() if values.dtype == object else list(values.T)
    return Table(_select(names, columns, inputs), len(values))
