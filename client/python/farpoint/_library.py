"""The C++ library is loaded on first use, so that the client works without it."""

import importlib
from typing import Any


def library() -> Any:
    try:
        return importlib.import_module("farpoint._native")
    except ModuleNotFoundError:
        raise ImportError(
            "this farpoint package is the client alone; to train and predict in process, install "
            "the whole package, from the root of its repository (see docs/python.md)"
        ) from None
