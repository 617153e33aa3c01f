"""Drift on ordinary and broken days of real series, and the flag and the alarm on a real pump rig.

The measuring is done by the daily_drift.py and pump_rig.py that lie beside the public data.
"""

import json

import numpy as np
import pandas as pd
from common import (
    BUILD,
    DATA,
    THREAD_FLAGS,
    as_file,
    farpoint,
    markdown,
    peer,
    publish,
    scratch_file,
)

SERIES = DATA / "series"


def later_days(name: str) -> float:
    """The share called drift, of the 15 days after the first 60% of a table."""
    script = peer("daily_drift")
    rows, known = script.load(SERIES / name)
    rows = rows.drop(columns=script.task_of(SERIES / name)["target"])
    model = scratch_file(".farpoint")
    farpoint("train", as_file(rows[:known]), "--out", model, *THREAD_FLAGS)
    later = rows[known : known + 15 * script.DAY]
    days = as_file(later.assign(batch=np.arange(len(later)) // script.DAY))
    verdicts = json.loads(farpoint("drift", model, days, "--by", "batch", "--json", *THREAD_FLAGS))
    return float(np.mean([verdict["drift"] for verdict in verdicts]))


def daily_drift() -> str:
    table = peer("daily_drift").compare(sorted(SERIES.iterdir()), BUILD / "farpoint")
    ours = table.xs("farpoint", level=1)
    ours = ours.assign(later=[later_days(name) for name in ours.index])
    means = table.groupby(level=1).mean()
    peers = {"test": "All: a test of each column", "history": "All: the range of the days"}
    rows = pd.concat([ours, ours.mean().to_frame("All").T, means.loc[list(peers)].rename(peers)])
    return markdown(rows.astype(object).fillna("").reset_index(names="table").to_dict("records"))


def pump_rig() -> str:
    table = peer("pump_rig").compare(sorted((DATA / "pump_rig").iterdir()), BUILD / "farpoint")
    table.index = ["`is_ood`", "`alarm`", "Mahalanobis, a row", "Mahalanobis, a window"]
    table.columns = ["F1", "False alarms", "Missed"]
    return markdown(table.reset_index(names="detector").to_dict("records"))


if __name__ == "__main__":
    publish([daily_drift, pump_rig])
