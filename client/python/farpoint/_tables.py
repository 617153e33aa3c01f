"""The forms that callers' data may take, as a table or as rows of pixels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from farpoint._errors import InvalidRequestError
from farpoint._inputs import Inputs, letters
from farpoint.v1.schema_pb2 import Schema

Column: TypeAlias = pd.Series | np.ndarray | list[Any]

_VECTOR = (list, tuple, np.ndarray)


@dataclass(frozen=True)
class Table:
    """The columns that the model may use, with their names. Nothing else leaves the process."""

    columns: list[tuple[str, Column]]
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
        index = None if data.name is None else pd.Index([data.name])
        return _table(data.index, [[value] for value in data], inputs, 1, index)
    if hasattr(data, "to_pandas") and hasattr(data, "schema"):  # Arrow or Polars.
        return _from_arrow(data, inputs)
    if isinstance(data, Mapping) and not all(map(pd.api.types.is_scalar, data.values())):
        return _from_frame(pd.DataFrame(data), inputs)
    if _is_record(data):
        return _from_records([data], inputs, allow_missing)
    if isinstance(data, list | tuple) and data and all(map(_is_record, data)):
        return _from_records(data, inputs, allow_missing)
    return _from_array(data, columns, inputs)


def rereadable(data: Any) -> Any:
    """An Arrow stream can be read only once, so it becomes a table."""
    if not hasattr(data, "__arrow_c_stream__") or hasattr(data, "filter"):
        return data
    import pyarrow as pa

    return pa.table(data)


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


def _items(name: str, column: Column, length: int | None = None) -> list[tuple[str, Column]]:
    """A column of lists is a vector, name_0, name_1 and so on, if they have the model's `length`
    or nine in ten have the same. Others stay whole."""
    dtype = getattr(column, "dtype", np.dtype(object))
    if dtype.kind != "O" or isinstance(dtype, pd.CategoricalDtype | pd.StringDtype):
        return [(name, column)]
    if not any(isinstance(cell, _VECTOR) for cell in column):
        return [(name, column)]
    lengths = Counter(len(x) if isinstance(x, _VECTOR) else -1 for x in column if not _is_gap(x))
    [(usual, count)] = lengths.most_common(1)
    if length is None and (usual < 1 or 10 * count < 9 * lengths.total()):
        return [(name, column)]
    size = length or usual

    def items(cell: Any) -> Any:
        """A bad cell becomes text that is no number, so that only its row is an error."""
        if isinstance(cell, _VECTOR):
            return cell if len(cell) == size else [f"a list of {len(cell)}, not of {size}"] * size
        return [None if _is_gap(cell) else f"{cell}, not a list of {size}"] * size

    table = pd.DataFrame([list(items(cell)) for cell in column])
    return [(f"{name}_{i}", values) for i, values in table.items()]


def _is_gap(cell: Any) -> bool:
    return pd.isna(cell) is True


def _is_record(row: Any) -> bool:
    return isinstance(row, Mapping | pd.Series) or hasattr(row, "_asdict")


def _wanted(names: Iterable[str], inputs: Inputs) -> list[int]:
    """The positions of the names that could mean a feature or a vector, in the model's order."""
    places = inputs.places
    found = [
        (
            places.get(
                key := letters(name), places.get(key + "0") if key in inputs.vectors else None
            ),
            position,
        )
        for position, name in enumerate(names)
    ]
    return [position for _, position in sorted(pair for pair in found if pair[0] is not None)]


def _given(names: Iterable[str], inputs: Inputs) -> set[str]:
    """The letters of the features that these columns could give, as themselves or as lists."""
    keys = set(map(letters, names))
    vectors = keys & inputs.vectors.keys()
    return keys.union(f"{key}{i}" for key in vectors for i in range(inputs.vectors[key]))


def _table(
    labels: Iterable[Any], columns: Any, inputs: Inputs, rows: int, index: pd.Index | None = None
) -> Table:
    """`columns` is a DataFrame, or has a column for each label."""
    names = list(map(str, labels))
    table = []
    for i in _wanted(names, inputs):
        column = columns.iloc[:, i] if isinstance(columns, pd.DataFrame) else columns[i]
        length = inputs.vectors.get(letters(names[i]))
        table += _items(names[i], column, length) if length else [(names[i], column)]
    if lacking := inputs.places.keys() - _given([name for name, _ in table], inputs):
        missing = sorted(name for name in inputs.features if letters(name) in lacking)
        raise InvalidRequestError(f"the data lacks the columns {missing}; it has {names}")
    return Table(table, rows, index)


def _from_frame(frame: pd.DataFrame, inputs: Inputs) -> Table:
    # For one row, taking columns one by one would cost more than the whole call.
    columns = frame.to_numpy(dtype=object).T.tolist() if len(frame) == 1 else frame
    return _table(frame.columns.tolist(), columns, inputs, len(frame), frame.index)


def _from_arrow(table: Any, inputs: Inputs) -> Table:
    """Only the wanted columns are converted, since pandas lacks some types."""
    names = list(table.column_names if hasattr(table, "column_names") else table.columns)
    wanted = _wanted(names, inputs)
    columns = {
        i: _arrow_column(table[:, i].to_arrow() if hasattr(table, "to_arrow") else table[i])
        for i in wanted
    }
    return _table(names, columns, inputs, len(table))


def _arrow_column(array: Any) -> Column:
    # Numbers go as they are. Python's own values hold all else, such as the year 9999.
    if str(array.type) in ("double", "float") or (
        str(array.type).startswith("int") and not array.null_count
    ):
        return np.asarray(array)
    return list(array.to_pylist())


def _from_records(records: Sequence[Any], inputs: Inputs, allow_missing: bool) -> Table:
    """Each record may spell a name in its own way, and leave out a feature that may be missing."""
    exact = set(inputs.features)
    rows = [record._asdict() if hasattr(record, "_asdict") else dict(record) for record in records]
    labels = sorted({label: 0 for row in rows for label in row}, key=lambda x: x not in exact)
    columns: dict[str, list[Any]] = {}
    usual: dict[str, Any] = {}  # The spelling that names a column, for those with its letters.
    for label in labels:
        name, first = str(label), usual.setdefault(letters(str(label)), label)
        respelt = label != first and name not in exact
        if respelt and not any(label in row and first in row for row in rows):
            cells = zip(rows, columns[str(first)], strict=True)
            columns[str(first)] = [row.get(label, cell) for row, cell in cells]
        else:
            columns[name] = [row.get(label) for row in rows]
    given = _given(columns.keys() - exact, inputs)
    for name in exact - columns.keys():
        if letters(name) not in given and (allow_missing or name in inputs.optional):
            columns[name] = [None] * len(rows)
    return _table(columns, list(columns.values()), inputs, len(rows))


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
    if isinstance(array, np.ma.MaskedArray):  # Its gaps become None.
        values = np.array(array.tolist(), dtype=object).reshape(values.shape)
    columns = values.T.tolist() if values.dtype == object else list(values.T)
    return _table(names, columns, inputs, len(values))
