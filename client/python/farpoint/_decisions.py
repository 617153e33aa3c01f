"""The options of decisions, from the forms in which callers give them."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

# One number, or several.
Levels: TypeAlias = float | Iterable[float]
# What it costs to miss a row of each class.
Costs: TypeAlias = Mapping[Any, float]


def levels(given: Levels | None) -> list[float]:
    if given is None:
        return []
    if isinstance(given, str):
        raise TypeError(f"give levels as numbers, as in [0.1, 0.9], not {given!r}")
    return [float(level) for level in (given if isinstance(given, Iterable) else [given])]


def costs_by_name(given: Costs | None) -> dict[str, float]:
    if given is None:
        return {}
    if not hasattr(given, "items"):
        raise TypeError(f'costs= takes costs by their classes, as in {{"bad": 15}}, not {given!r}')
    return {str(label): float(cost) for label, cost in given.items()}
