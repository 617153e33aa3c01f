"""Finds features among a caller's columns, by the rule of data/table/column_index.cc."""

import functools
import re
import unicodedata
from collections import defaultdict

from farpoint._errors import InvalidRequestError


@functools.lru_cache(maxsize=256)
def locate(features: tuple[str, ...], columns: tuple[str, ...]) -> tuple[int | None, ...]:
    """The position of each feature: by its exact name, or else ignoring letter case and spacing."""
    exact, loose = defaultdict[str, list[int]](list), defaultdict[str, set[int]](set)
    for position, column in enumerate(columns):
        exact[column].append(position)
        for key in _loose_names(column) if column else ():
            loose[key].add(position)
    # A column that one feature means exactly is not there for another to mean loosely.
    taken = {exact[feature][0] for feature in features if exact[feature]}
    positions = []
    for feature in features:
        found = exact[feature] or sorted(
            {position for key in _loose_names(feature) for position in loose[key]} - taken
        )
        if len(found) > 1:
            raise InvalidRequestError(
                f"the data has more than one column that could be {feature!r}: "
                f"{[columns[position] for position in found]}; rename one"
            )
        taken.update(found)
        positions.append(found[0] if found else None)
    return tuple(positions)


def _loose_names(name: str) -> tuple[str, str]:
    """A name such as Flow Rate is both flowrate and flow_rate, though those are not each other."""
    name = name.removeprefix("# ")  # NumPy writes that before the header.
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[ \t\r\n]", "", folded), "_".join(re.findall(r"[^ \t\r\n_-]+", folded))
