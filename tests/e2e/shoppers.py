"""A made-up table for the tests of drift. `paid` is about `months` times `fee`."""

import numpy as np
import pandas as pd

PLANS = ["monthly", "yearly", "biennial"]


def shoppers(rows, seed, plans=(0.5, 0.3, 0.2)):
    """`plans` are the shares of PLANS. No other column depends on the plan."""
    random = np.random.default_rng(seed)
    months, fee = random.integers(1, 73, rows), random.normal(70, 12, rows).round(2)
    return pd.DataFrame(
        {
            "plan": random.choice(PLANS, rows, p=plans),
            "months": months,
            "fee": fee,
            "paid": (months * fee * random.normal(1, 0.02, rows)).round(2),
            "since": np.where(random.random(rows) < 0.1, np.nan, random.integers(1980, 2020, rows)),
            "worth": (fee + months + random.normal(0, 3, rows)).round(2),
        }
    )


def kolmogorov(a, b):
    """The two-sample distance, with a gap as a number above all others."""
    a, b = (np.sort(np.nan_to_num(np.asarray(x, float), nan=np.inf)) for x in (a, b))
    cuts = np.concatenate([a, b])
    below = [np.searchsorted(x, cuts, side="right") / len(x) for x in (a, b)]
    return np.abs(below[0] - below[1]).max()


def total_variation(a, b):
    shares = [x.value_counts(normalize=True, dropna=False) for x in (a, b)]
    return shares[0].sub(shares[1], fill_value=0).abs().sum() / 2


def fit(farpoint, folder, table, *flags, name="shop"):
    """A tiny model whose training rows are exactly `table`. It is a guard unless given a target."""
    held_out = shoppers(1000, 99).set_axis(table.columns, axis=1)
    for part, rows in {"train": table, "held_out": held_out}.items():
        rows.to_csv(folder / f"{part}.csv", index=False)
    flags += ("--steps", 100, "--inducing", 16) if "--target" in flags else ()
    flags += ("--holdout", 0, "--calibration", folder / "held_out.csv")
    farpoint("train", folder / "train.csv", *flags, "--out", folder / f"{name}.farpoint")
    return folder / f"{name}.farpoint"
