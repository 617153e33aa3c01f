"""Measures the named parts of docs/performance.md again, or all of them, and writes them into it.

Run it on an idle machine.
"""

import json
import sys
from pathlib import Path
from typing import Any

from common import BENCH, BUILD, Model, folder, markdown, publish, run, train
from growth import growth
from images import TESTS, images_file, labels_file
from stack import stack, two_threads

SHAPE = ["--plain", "--width=5", "--inducing=100", "--samples=8", "--ood-score=entropy"]
KIN8NM = folder("kin8nm") / "train.csv"


def microseconds(seconds: float) -> str:
    return f"{1e6 * seconds:,.0f} µs" if seconds >= 1e-4 else f"{1e6 * seconds:.3g} µs"


def in_process(model: Model, *data_and_target: object) -> Any:
    return json.loads(run(BUILD / "bench/speed", model.path, *data_and_target))


def least(rounds: tuple[Any, ...]) -> Any:
    """A virtual machine is slowed by its host's other guests, so the best round counts."""
    return {key: min(figures[key] for figures in rounds) for key in rounds[0]}


def gpytorch() -> str:
    model = train(KIN8NM, "--steps", 1000, *SHAPE)
    peer = [sys.executable, BENCH / "gpytorch_peer.py", "speed", KIN8NM.parent]
    rounds = [
        (in_process(model, KIN8NM), in_process(model, KIN8NM, "avx2"), json.loads(run(*peer)))
        for _ in range(3)
    ]
    best, avx2, theirs = map(least, zip(*rounds, strict=True))
    names = {"bulk_row": "A row, in bulk", "one_row": "One row", "train_step": "A training step"}

    def cell(ours: float, peers: float) -> str:
        return f"{microseconds(ours)}, {peers / ours:.1f} times quicker"

    lines = [
        {"": name, "GPyTorch": microseconds(theirs[key])}
        | {ours["target"]: cell(ours[key], theirs[key]) for ours in (best, avx2)}
        for key, name in names.items()
    ]
    peak = max(ours["fma_peak_flops"] for ours, _, _ in rounds)
    return f"{markdown(lines)}\nThe float32 FMA peak of a core was {peak / 1e9:.0f} GFLOP/s.\n"


def by_model() -> str:
    letters, digits = folder("letters") / "train.csv", images_file(TESTS["MNIST"])
    models: dict[str, tuple[Path, list[object]]] = {
        "Default, kin8nm": (KIN8NM, []),
        "`dvmgp`, kin8nm": (KIN8NM, ["--family", "dvmgp"]),
        "Default, 26 classes": (letters, []),
        "Default, a digit": (digits, ["--labels", labels_file(TESTS["MNIST"]), "--holdout=0.01"]),
    }
    names = {
        "bulk_row": "a row, in bulk",
        "bulk_row_two_threads": "on two threads",
        "one_row": "one row",
        "one_row_with_why": "with `why`",
        "train_step": "a step",
    }
    lines = []
    for label, (data, flags) in models.items():
        model = train(data, "--steps", 10 if data == digits else 100, *flags)
        for target in ((), ("avx2",)):
            figures = in_process(model, data, *target)
            times = {name: microseconds(figures[k]) for k, name in names.items() if k in figures}
            lines.append({"model": label, "target": figures["target"]} | times)
            if figures["target"] == "AVX2":
                break
    search = json.loads(run(BUILD / "bench/speed", "search"))
    return (
        f"{markdown(lines)}\nAmong 4,096 Gaussian points of 512 columns, where nothing can be "
        f"pruned, a search takes {microseconds(search['own'])}, and a plain full one "
        f"{microseconds(search['full'])}.\n"
    )


def serving() -> str:
    """The default model of kin8nm, on loopback."""
    found = json.loads(run(BUILD / "bench/grpc_benchmark", train(KIN8NM).path, KIN8NM))
    one, bulk, log = found["one_row"], found["bulk"], found["log_of_rows"]
    figures = {
        "Packed bulk over gRPC": f"{bulk['share_of_in_process']:.0%} of the in-process rate",
        "Recording the metrics": f"{bulk['metrics_share_of_request']:.1%} of a bulk request",
        "One row over gRPC, median": f"{one['one_row_call_us']:.0f} µs, "
        f"which is {one['times_empty_call']:.2f} times an empty call",
        "One row over HTTP, median": f"{found['one_row_over_http']['times_grpc']:.2f} times gRPC's",
        "`--log-rows`, in bulk": f"{log['throughput_lost_in_bulk']:.0%} of the throughput",
        "`--log-rows`, with one row": f"{log['throughput_lost_with_one_row']:.0%} of it",
    }
    open_loop = found["open_loop_at_half_load"] | {"callers": "Open loop, at half of what 16 reach"}
    loads = [
        {
            "One-row callers": load["callers"],
            "Requests a second": f"{round(load['requests_per_second'], -2):,.0f}",
        }
        | {rank: f"{load[f'{rank}_us'] / 1000:.2g} ms" for rank in ("p50", "p99")}
        for load in [*found["closed_loop"], open_loop]
    ]
    costs = [{"": name, "cost": figure} for name, figure in figures.items()]
    return f"{markdown(costs)}\n{markdown(loads)}"


if __name__ == "__main__":
    publish([stack, two_threads, gpytorch, by_model, serving, growth])
