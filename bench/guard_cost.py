"""Measures the CPU time and the memory that a guard takes, on one thread.

The table has 20 correlated numbers of six digits, of which five are long-tailed. The times include
reading the CSV file, and for prediction loading the model and writing the answers.
"""

from pathlib import Path

import numpy as np
from common import cost, markdown, scratch_file

COLUMNS, PREDICTED = 20, 100_000


def table(rows: int, seed: int) -> Path:
    mixing = np.random.default_rng(0).normal(size=(COLUMNS, COLUMNS)) / np.sqrt(COLUMNS)
    x = np.random.default_rng(seed).normal(size=(rows, COLUMNS)) @ mixing
    x[:, :5] = np.exp(x[:, :5])
    header = ",".join(f"x{j}" for j in range(COLUMNS))
    np.savetxt(path := scratch_file(".csv"), x, "%.6g", ",", header=header, comments="")
    return path


def guard_cost() -> str:
    results, later = [], table(PREDICTED, 2)
    for rows in (20_000, 1_000_000):
        model = scratch_file(".farpoint")
        seconds, megabytes = cost("train", table(rows, 1), "--out", model)
        answering, _ = cost("predict", model, later)
        results.append(
            {
                "rows": f"{rows:,}",
                "training, CPU seconds": f"{seconds:.1f}",
                "peak MB": f"{megabytes:.0f}",
                "file MB": f"{model.stat().st_size / 1e6:.1f}",
                "rows answered a CPU second": f"{PREDICTED / answering:,.0f}",
            }
        )
    return markdown(results)


if __name__ == "__main__":
    print(guard_cost())
