"""How often `farpoint drift` errs on the real tables, and its memory on ten million rows."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import BUILD, DATA, THREAD_FLAGS, as_file, farpoint, markdown, scratch_file

BATCHES = 200
SIZES = (30, 300, 3000)


def guard(rows: Path, *flags: object) -> Path:
    farpoint("train", rows, "--out", model := scratch_file(".farpoint"), *flags, *THREAD_FLAGS)
    return model


def false_alarms() -> str:
    """Each batch is drawn from the test rows without replacement. Cells keep their spelling."""
    random = np.random.default_rng(0)
    results = []
    for table in sorted((DATA / "real").iterdir()):
        task = json.loads((table / "task.json").read_text())
        left_out = ",".join([task["target"], *task["ignore"]])
        model = guard(table / "train.csv.gz", "--ignore", left_out)
        test = pd.read_csv(table / "test.csv.gz", dtype=str, keep_default_na=False)
        result: dict[str, Any] = {"table": table.name}
        for size in (size for size in SIZES if size <= len(test)):
            batches = (
                test.sample(size, random_state=random).assign(batch=b) for b in range(BATCHES)
            )
            rows = as_file(pd.concat(batches))
            verdicts = farpoint("drift", model, rows, "--by", "batch", "--json", *THREAD_FLAGS)
            result[f"{size} rows"] = sum(verdict["drift"] for verdict in json.loads(verdicts))
            rows.unlink()
        results.append(result)
    return f"Of {BATCHES} plain batches, those called drift:\n\n{markdown(results)}"


def memory() -> str:
    """Each row has a category that no other has, which must not pile up."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(10_000, 4)).round(3), columns=list("abcd"))
    model = guard(as_file(rows[:500].assign(kind=["x", "y"] * 250)))
    lines = rows.to_csv(index=False, header=False).splitlines()
    command = [BUILD / "farpoint", "drift", model, "-", "--json", *THREAD_FLAGS]
    with subprocess.Popen(
        list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as run:
        assert run.stdin
        assert run.stdout
        run.stdin.write("kind,a,b,c,d\n")
        for block in range(1000):
            run.stdin.write("".join(f"k{block}n{i},{line}\n" for i, line in enumerate(lines)))
        status = Path(f"/proc/{run.pid}/status").read_text()
        run.stdin.close()
        count = json.load(run.stdout)["rows"]
        seconds = os.wait4(run.pid, 0)[2].ru_utime
    peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
    return f"{count:,} rows took {seconds:.0f} s of CPU, in {peak:.0f} MB.\n"


if __name__ == "__main__":
    for name in sys.argv[1:] or ("false_alarms", "memory"):
        print({"false_alarms": false_alarms, "memory": memory}[name]())
