"""CPU time and peak memory of each command, on one thread, as one size grows tenfold."""

from typing import Any

import numpy as np
import pandas as pd
from common import as_file, cost, markdown, scratch_file

BASE = {"rows": 20_000, "columns": 10, "categories": 100, "stored rows": 2000}


def table(rows: int, columns: int, categories: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    x, shop = random.normal(size=(rows, columns)).round(3), random.integers(categories, size=rows)
    y = np.sin(6 * x[:, 0] * x[:, 1]) + x[:, 2] + np.cos(shop) + 0.1 * random.normal(size=rows)
    return pd.DataFrame(x).add_prefix("x").assign(shop=[f"s{i}" for i in shop], y=y.round(3))


def measure(rows: int, columns: int, categories: int, stored: int) -> dict[str, Any]:
    """`learn` takes a tenth as many rows as the others."""
    both = table(2 * rows, columns, categories)
    seen, later, lesson = map(as_file, (both[:rows], both[rows:], both[-rows // 10 :]))
    model, taught = scratch_file(".farpoint"), scratch_file(".farpoint")
    commands: dict[str, list[object]] = {
        "train": [seen, "--target=y", "--steps=200", f"--memory={stored}", "--out", model],
        "predict": [model, later],
        "filter": [model, later],
        "drift": [model, later],
        "select": [model, later, "--rows=50"],
        "learn": [model, lesson, "--out", taught],
    }
    spent = {f"`{name}`": cost(name, *words) for name, words in commands.items()}
    keyed = both[rows:].assign(id=range(rows))
    unlabelled, labels = as_file(keyed.drop(columns="y")), as_file(keyed[["id", "y"]][::-1])
    spent["`evaluate --labels`"] = cost(
        "evaluate", model, unlabelled, "--labels", labels, "--on=id"
    )
    return {name: "{:.1f} s, {:.0f} MB".format(*pair) for name, pair in spent.items()}


def growth() -> str:
    cases = {", ".join(f"{size:,} {name}" for name, size in BASE.items()): BASE}
    cases |= {f"{10 * size:,} {name}": BASE | {name: 10 * size} for name, size in BASE.items()}
    return markdown([{"": label} | measure(*sizes.values()) for label, sizes in cases.items()])
