"""The C++ library's errors, notes and progress, as a Python caller should see them."""

import contextlib
import errno
import logging
import os
import sys
from collections.abc import Callable, Iterator
from typing import NoReturn, TypeAlias

from farpoint._errors import InvalidRequestError

Progress: TypeAlias = Callable[[int, int], object]


def fail(raw: bytes) -> NoReturn:
    message = raw.decode(errors="backslashreplace")
    for code in errno.errorcode:
        if message.endswith(f": {os.strerror(code)}"):
            raise OSError(code, message)
    raise InvalidRequestError(message)


def tell(raw: bytes) -> None:
    logging.getLogger("farpoint").warning(raw.decode(errors="backslashreplace"))


@contextlib.contextmanager
def following(progress: Progress | bool | None, title: str) -> Iterator[Progress]:
    """What to call with (step, steps). By default a terminal or a notebook shows a bar."""
    if progress is None:
        progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if callable(progress):
        yield progress
        return
    line = ""

    def show(step: int, steps: int) -> None:
        nonlocal line
        if progress:
            bar = "#" * (30 * step // max(1, step, steps))
            line = f"{title} [{bar:30}] step {step} of {steps}".ljust(len(line))
            print(line, end="\r", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if line:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)
