"""The library's columns of answers, as the DataFrame that Client.predict gives."""

import functools
from typing import Any

import numpy as np
import pandas as pd

# What pandas makes of text: objects, or from version 3 on its own type.
_TEXT = pd.Series(np.array([""], dtype=object)).dtype


def to_frame(
    names: tuple[str, ...], kinds: str, values: bytearray, texts: list[str], index: pd.Index | None
) -> pd.DataFrame:
    """`values` has the columns end to end, of [n]umbers, [c]ounts, [f]lags or places of [t]exts."""
    table = np.frombuffer(values).reshape(len(names), -1)
    columns, numbers, others = _layout(names, kinds)
    blocks = [(table[numbers], numbers)]
    for column, place in others:
        row, kind = table[column], kinds[column]
        if kind == "t":
            block = _texts(texts, row.astype(np.intp))
        elif kind == "f":
            block = pd.arrays.BooleanArray(row == 1, np.isnan(row))
        else:
            absent = np.isnan(row)
            block = pd.arrays.IntegerArray(np.where(absent, 0, row).astype(np.int64), absent)
        blocks.append((block, place))
    rows = pd.RangeIndex(table.shape[1]) if index is None else index.view()
    return _from_blocks(blocks, rows, columns.view())


@functools.lru_cache(maxsize=64)
def _layout(
    names: tuple[str, ...], kinds: str
) -> tuple[pd.Index, np.ndarray, list[tuple[int, np.ndarray]]]:
    numbers = np.array([i for i, kind in enumerate(kinds) if kind == "n"])
    others = [(i, np.array([i])) for i, kind in enumerate(kinds) if kind != "n"]
    return pd.Index(names), numbers, others


def _texts(texts: list[str], places: np.ndarray) -> Any:
    cells = np.array(texts, dtype=object)[places]
    return cells[np.newaxis] if isinstance(_TEXT, np.dtype) else pd.array(cells, dtype=_TEXT)


def _from_blocks_before_pandas_3(
    blocks: list[Any], index: pd.Index, columns: pd.Index
) -> pd.DataFrame:
    internals = pd.core.internals
    made = [internals.make_block(values, places, ndim=2) for values, places in blocks]
    manager = internals.BlockManager(made, [columns, index], verify_integrity=False)
    if hasattr(pd.DataFrame, "_from_mgr"):
        return pd.DataFrame._from_mgr(manager, manager.axes)
    return pd.DataFrame(manager)


# The ordinary constructor takes several times as long as the answer to one row.
try:
    from pandas.api.internals import create_dataframe_from_blocks as _from_blocks
except ImportError:
    _from_blocks = _from_blocks_before_pandas_3
