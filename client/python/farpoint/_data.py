"""The forms that data may take in process, reduced to the three that python/data.h reads."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from farpoint import _columns, _tables
from farpoint._errors import InvalidRequestError
from farpoint._inputs import Inputs

# A DataFrame, an Arrow or Polars table, an array, dictionaries, or the paths of files.
Data: TypeAlias = Any
Native: TypeAlias = tuple[Any, ...]

_NAME = "the data"


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def is_files(data: Data) -> bool:
    many = isinstance(data, list | tuple) and len(data) > 0 and all(map(is_path, data))
    return many or is_path(data)


def is_arrow(data: Data) -> bool:
    return hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.DataFrame | pd.Series)


def whole(
    data: Data,
    features: Sequence[str] | None = None,
    labels: Any = None,
    targets: Sequence[str] = (),
    name: str = _NAME,
) -> Native:
    """All the columns of `data`. An array's are `features`. An array of `labels` adds `targets`."""
    labelled = labels is not None and not is_path(labels)
    if is_files(data) or is_arrow(data):
        if labelled:
            raise InvalidRequestError("labels= as an array goes with an array or a DataFrame")
        if is_arrow(data):
            return "arrow", name, data.__arrow_c_stream__
        return "files", [os.fsencode(path) for path in ([data] if is_path(data) else data)]
    frame = as_frame(data, features)
    columns = _tables.spread(frame)
    if labelled:
        values = pd.DataFrame(labels)
        if values.shape != (len(frame), len(targets)):
            raise InvalidRequestError(
                f"labels= has shape {values.shape}, but the rows and targets are "
                f"{(len(frame), len(targets))}"
            )
        columns += [(target, values.iloc[:, i]) for i, target in enumerate(targets)]
    return "columns", name, len(frame), [_columns.native(*column) for column in columns]


def inputs_only(
    data: Data, inputs: Inputs, names: Sequence[str], allow_missing: bool
) -> tuple[Native, pd.Index | None]:
    """The columns that a model uses, and the index of `data`. An array's columns are `names`."""
    if is_files(data):
        return whole(data), None
    if inputs.schema.HasField("image"):
        index = data.index if isinstance(data, pd.DataFrame) else None
        pixels = _tables.as_pixels(data, inputs.schema).astype(float)
        return ("columns", _NAME, len(pixels), [("", False, "numbers", x) for x in pixels.T]), index
    if is_arrow(data):
        return whole(data), None
    table = _tables.as_table(data, inputs, names, allow_missing)
    return ("columns", _NAME, table.rows, [_columns.native(*x) for x in table.columns]), table.index


def as_frame(data: Data, features: Sequence[str] | None = None) -> pd.DataFrame:
    """Without `features`, an array's columns are x0, x1 and so on."""
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "to_pandas"):  # Arrow from before it could export a stream.
        return data.to_pandas()
    if not isinstance(data, Mapping | Sequence | np.ndarray | pd.Series):
        raise TypeError(f"the data must be a table, an array or a path, not {type(data).__name__}")
    if isinstance(data, np.ndarray) and data.ndim not in (1, 2):
        raise InvalidRequestError(f"the array has shape {data.shape}, and not rows by columns")
    one_row = isinstance(data, Mapping) and all(map(pd.api.types.is_scalar, data.values()))
    frame = pd.DataFrame([data] if one_row else data)
    if not frame.columns.equals(pd.RangeIndex(frame.shape[1])):
        return frame
    if features is not None and len(features) != frame.shape[1]:
        raise InvalidRequestError(
            f"the array has shape {frame.shape}, but rows of {len(features)} values are needed: "
            f"{list(features)}"
        )
    frame.columns = features or [f"x{i}" for i in range(frame.shape[1])]
    return frame


def parquet_stream(path: bytes) -> Any:
    """One file's batches, for python/data.cc. They are read as the command reads them."""
    name = os.fsdecode(path)
    try:
        import pyarrow as pa
        from pyarrow import parquet
    except ImportError:
        raise ImportError(f"{name} is Parquet; install pyarrow to read it") from None
    try:
        # Spark's dates such as 9999-12-31 overflow in nanoseconds.
        file = parquet.ParquetFile(
            name, coerce_int96_timestamp_unit="us", page_checksum_verification=True
        )
    except (pa.ArrowException, OSError) as error:
        raise InvalidRequestError(f"{name} cannot be read: {error}") from None
    batches = pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(4096))
    return batches.__arrow_c_stream__()
