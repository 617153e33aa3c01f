"""A made-up table with a column of each type, for the tests of typed data."""

import io

import numpy as np
import pandas as pd

TINY = {"steps": 60, "inducing": 16, "threads": 1}
TINY_FLAGS = [f"--{name}={value}" for name, value in TINY.items()]


def orders(rows, seed):
    random = np.random.default_rng(seed)
    weight, items = random.normal(5, 1, rows).round(3), random.integers(1, 9, rows)
    depot, express = random.choice([10, 20, 30], rows), random.random(rows) < 0.3
    placed = pd.to_datetime(1.7e9 + random.integers(0, 3e7, rows), unit="s", utc=True)
    cost = 2 * weight + items + depot / 10 + 3 * express + random.normal(0, 0.3, rows)
    return pd.DataFrame(
        {
            "weight": weight,
            "items": pd.Series(items, dtype="Int64").mask(random.random(rows) < 0.1),
            "depot": pd.Categorical(depot),
            "town": random.choice(["Århus", "Bonn", "Cork"], rows),
            "express": express,
            "placed": placed.tz_convert("Asia/Kolkata"),
            "cost": cost.round(2),
        }
    )


def assert_same_answers(answers, printed):
    """`printed` is the CSV of `farpoint predict`, which has fewer digits."""
    expected = pd.read_csv(io.StringIO(printed))
    texts = {name: "" for name in answers if answers[name].dtype.kind == "O"}
    expected = expected.astype(dict.fromkeys(texts, object)).fillna(texts).astype(answers.dtypes)
    pd.testing.assert_frame_equal(answers, expected.set_axis(answers.index), rtol=1e-6)
