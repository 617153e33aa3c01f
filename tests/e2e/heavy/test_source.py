"""The package that pip has compiled from a git URL."""

import numpy as np
import pandas as pd
from deployed import HEAVY, MAIN_JOB
from harness import run


def test_it_trains_saves_and_predicts(sensors, tmp_path):
    table = sensors("--rows", 500)
    printed = run(HEAVY / "venv/bin/python", "-c", MAIN_JOB, table, "pump", cwd=tmp_path).stdout
    means = [float(x) for x in printed.split()]
    assert np.corrcoef(means, pd.read_csv(table)["power_kw"])[0, 1] > 0.95
