"""Shows how time and memory grow at ten times the rows, features, inducing points and classes."""

import json
from typing import Any

import numpy as np
import pandas as pd
from common import BUILD, as_file, markdown, run, scratch_file

BASE = {"rows": 100_000, "features": 20, "inducing": 32, "classes": 5}


def measure(rows: int, features: int, inducing: int, classes: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, features)).round(3)
    labels = (x @ random.normal(size=(features, classes))).argmax(1)
    data = as_file(pd.DataFrame(x).add_prefix("x").assign(label=labels))
    model, usage = scratch_file(".farpoint"), scratch_file(".txt")
    flags = ["--task", "classification", "--inducing", inducing, "--steps", 100, "--out", model]
    timed = ["/usr/bin/time", "--format", "%e %M", "--output", usage, BUILD / "farpoint"]
    run(*timed, "train", data, "--target", "label", *flags)
    seconds, kilobytes = usage.read_text().split()
    speed = json.loads(run(BUILD / "bench/speed", model, data))
    return {
        "train, 100 steps": f"{float(seconds):.1f} s",
        "peak memory": f"{int(kilobytes) / 1000:.0f} MB",
        "a step": f"{1e3 * speed['train_step']:.1f} ms",
        "a row, in bulk": f"{1e6 * speed['bulk_row']:.0f} µs",
        "file": f"{model.stat().st_size / 1e6:.1f} MB",
    }


if __name__ == "__main__":
    cases = {", ".join(f"{size:,} {name}" for name, size in BASE.items()): BASE}
    cases |= {f"{10 * size:,} {name}": BASE | {name: 10 * size} for name, size in BASE.items()}
    print(markdown([{"": label} | measure(**sizes) for label, sizes in cases.items()]))
