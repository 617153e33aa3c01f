"""A column of any type, in one of the few forms that python/data.cc reads."""

import datetime
import decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

# Its name, whether it is categorical, its kind, and what that kind holds.
Native: TypeAlias = tuple[Any, ...]

_LONG_CODE = 10**15  # From here on an integer travels as text, and keeps its digits.
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_NESTED = (list, tuple, dict, set, np.ndarray)


def native(name: str, column: Any) -> Native:
    """`column` is a Series, a vector or a list."""
    if isinstance(column, list):
        if any(isinstance(value, _NESTED) for value in column):
            return _refused(name)
        return name, False, "cells", [cell(value) for value in column]
    dtype = column.dtype
    plain = isinstance(dtype, np.dtype)
    if dtype.kind in "iuf":
        numbers = np.asarray(column if plain else column.to_numpy(float, na_value=np.nan), float)
        if dtype.kind == "f" or not (np.abs(numbers) >= _LONG_CODE).any():
            return name, False, "numbers", numbers
    if isinstance(dtype, pd.CategoricalDtype):
        values = pd.Categorical(column)
        return _coded(name, True, values.codes, values.categories)
    if dtype.kind == "M" and isinstance(dtype, np.dtype | pd.DatetimeTZDtype):
        return _times(name, pd.DatetimeIndex(column))
    try:
        codes, distinct = pd.factorize(np.asarray(column) if plain else column.array)
    except (TypeError, NotImplementedError):  # Its cells have no hash.
        return _refused(name)
    return _coded(name, str(dtype).startswith("dictionary"), codes, distinct)


def _refused(name: str) -> Native:
    return name, False, "refused", "holds records, lists of lists or lists of several lengths"


def _coded(name: str, categorical: bool, codes: np.ndarray, distinct: Any) -> Native:
    return name, categorical, "codes", codes.astype(np.int64), [cell(x) for x in distinct]


def _times(name: str, times: pd.DatetimeIndex) -> Native:
    utc = times.values
    local = None if times.tz is None else times.tz_localize(None).values.view(np.int64)
    unit, _ = np.datetime_data(utc.dtype)
    return name, False, "times", utc.view(np.int64), _TICKS_PER_SECOND[unit], local


def cell(value: Any) -> float | bytes:
    """A number, or text that means what it would in a CSV file."""
    if isinstance(value, float):
        return value
    if isinstance(value, str):
        return value.encode(errors="surrogatepass")
    if isinstance(value, bytes):
        return value
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return float(pd.Timedelta(value) / pd.Timedelta(seconds=1))
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return str(value).encode() if abs(int(value)) >= _LONG_CODE else float(value)
    if isinstance(value, decimal.Decimal) and not abs(float(value)) >= _LONG_CODE:
        return float(value)
    if isinstance(value, np.floating):
        return float(value)
    return np.nan if pd.isna(value) is True else str(value).encode()
