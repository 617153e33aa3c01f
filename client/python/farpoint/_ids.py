"""The rows' IDs, which the server echoes and keeps in its log."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd


def column(data: Any, name: str) -> Iterable[Any] | None:
    """The cells of that name in a table or in records, if there are any."""
    if isinstance(data, pd.DataFrame) and name == data.index.name:
        return list(data.index)
    if isinstance(data, pd.DataFrame | pd.Series | Mapping):
        if name not in data:
            return None
        return [data[name]] if pd.api.types.is_scalar(data[name]) else list(data[name])
    if hasattr(data, "to_pandas") and hasattr(data, "schema"):  # Arrow or Polars.
        return column(data.to_pandas(integer_object_nulls=True), name)
    if hasattr(data, "_asdict"):
        return column(data._asdict(), name)
    if isinstance(data, list | tuple):
        rows = [row._asdict() if hasattr(row, "_asdict") else row for row in data]
        cells = [row.get(name) if isinstance(row, Mapping | pd.Series) else None for row in rows]
        return cells if any(cell is not None for cell in cells) else None
    return None


def as_texts(ids: Iterable[Any]) -> list[str]:
    """pandas makes floats of whole numbers beside a gap, so 42.0 is "42"."""

    def text(cell: Any) -> str:
        if pd.isna(cell):
            return ""
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    return [text(cell) for cell in ids]
