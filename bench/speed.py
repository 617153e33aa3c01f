"""Times farpoint and GPyTorch in turn, and prints the tables of docs/performance.md.

Run it on an idle machine.
"""

import json
import subprocess
import sys
import time
from typing import Any

import pandas as pd
from common import BENCH, BUILD, Model, as_file, folder, markdown, run, train
from images import TESTS, images_file, labels_file

SHAPE = [
    "--plain",
    "--width",
    5,
    "--inducing",
    100,
    "--samples",
    8,
    "--batch",
    256,
    "--ood-score",
    "entropy",
]


def microseconds(seconds: float) -> str:
    return f"{1e6 * seconds:,.0f} µs" if seconds >= 1e-4 else f"{1e6 * seconds:.3g} µs"


def in_process(model: Model, name: str, *target: str) -> Any:
    return json.loads(run(BUILD / "bench/speed", model.path, folder(name) / "train.csv", *target))


def gpytorch(threads: int) -> Any:
    peer = BENCH / "gpytorch_peer.py"
    return json.loads(run(sys.executable, peer, "speed", folder("kin8nm"), "--threads", threads))


def csv_row_seconds(model: Model) -> float:
    rows = pd.concat([pd.read_csv(folder("kin8nm") / "train.csv")] * 40)
    command = [str(BUILD / "farpoint"), "predict", str(model.path), str(as_file(rows))]
    spent = []
    for _ in range(3):
        began = time.perf_counter()
        subprocess.run([*command, "--threads", "1"], stdout=subprocess.DEVNULL, check=True)
        spent.append(time.perf_counter() - began)
    return min(spent) / len(rows)


def image_seconds() -> float:
    images, labels = images_file(TESTS["MNIST"]), labels_file(TESTS["MNIST"])
    model = train(images, "--labels", labels, "--steps", 10, "--holdout", 0.01)
    return float(json.loads(run(BUILD / "bench/speed", model.path, images))["one_row"])


def least(rounds: tuple[Any, ...]) -> Any:
    """A virtual machine is slowed by its host's other guests, so the best round counts."""
    return {key: min(figures[key] for figures in rounds) for key in rounds[0]}


def against_gpytorch(ours: Any, one: Any, two: Any) -> str:
    pairs = {
        "bulk prediction, a row": (ours["bulk_row"], one["bulk_row"]),
        "bulk prediction, two threads": (ours["bulk_row_two_threads"], two["bulk_row"]),
        "one row": (ours["one_row"], one["one_row"]),
        "training step": (ours["train_step"], one["train_step"]),
        "training step, two threads": (ours["train_step_two_threads"], two["train_step"]),
    }
    return markdown(
        [
            {
                "": name,
                "farpoint": microseconds(a),
                "GPyTorch": microseconds(b),
                "ratio": f"{b / a:.1f}",
            }
            for name, (a, b) in pairs.items()
        ]
    )


def by_model(shape: Model, first: Any) -> str:
    tables = {name: folder(name) / "train.csv" for name in ("kin8nm", "letters")}
    models = {
        "benchmark shape": (shape, "kin8nm"),
        "default": (train(tables["kin8nm"], "--steps", 100), "kin8nm"),
        "dvmgp": (train(tables["kin8nm"], "--steps", 100, "--family", "dvmgp"), "kin8nm"),
        "default, 26 classes": (train(tables["letters"], "--steps", 100), "letters"),
    }
    targets: list[list[str]] = [[]] if first["target"] == "AVX2" else [[], ["avx2"]]
    rows = []
    for label, (model, name) in models.items():
        for target in targets:
            figures = first if model is shape and not target else in_process(model, name, *target)
            rows.append(
                {"model": label, "target": figures["target"]}
                | {
                    key: microseconds(x)
                    for key, x in figures.items()
                    if "row" in key or "step" in key
                }
            )
    return markdown(rows)


def main() -> None:
    shape = train(folder("kin8nm") / "train.csv", "--steps", 1000, *SHAPE)
    rounds = [(in_process(shape, "kin8nm"), gpytorch(1), gpytorch(2)) for _ in range(3)]
    ours, one, two = map(least, zip(*rounds, strict=True))
    print(f"{ours['target']}, FMA peak {ours['fma_peak_flops'] / 1e9:.0f} GFLOP/s a core\n")
    print(against_gpytorch(ours, one, two), by_model(shape, ours), sep="\n")
    print(f"Default distdcgp: {microseconds(image_seconds())} for one image\n")
    print(f"CSV to CSV: {ours['bulk_row'] / csv_row_seconds(shape):.0%} of the in-process rate\n")
    print(run(BUILD / "bench/grpc_benchmark", shape.path, folder("kin8nm") / "train.csv"))


if __name__ == "__main__":
    main()
