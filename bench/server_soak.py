#!/usr/bin/python3
"""Measures a server's memory and failures under version swaps, and under ten times its load.

Usage: server_soak.py FARPOINT

The server gets one core and the callers the others, so that they can outrun it.
"""

import contextlib
import io
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "client/python"))
from farpoint import Client
from farpoint.v1 import prediction_pb2 as pb

CALLERS, SWAPS, OVERLOAD, OVERLOAD_SECONDS = 16, 200, 10, 10
SENSORS = Path(__file__).resolve().parents[1] / "scripts/lib/sensors.py"
SERVER_CORE, *CALLER_CORES = os.sched_getaffinity(0)
# One row of this takes milliseconds, so that Python can send ten times too many of them.
SLOW_MODEL = ["--family=dgp", "--layers=4", "--inducing=512", "--samples=64", "--holdout=0"]


class Server:
    def __init__(self, process: subprocess.Popen[bytes], log: Path, table: pd.DataFrame) -> None:
        self.pid = process.pid
        while not (found := re.search(r"gRPC on (\S+)", log.read_text())):
            if process.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.05)
        self.address = found[1]
        with Client(self.address) as client:
            self.table = table[client.get_model("m").features]

    def megabytes(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return round(int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024, 1)

    def request(self, rows: int) -> bytes:
        values = self.table.sample(rows, replace=True, random_state=0).to_numpy().ravel()
        return pb.PredictRequest(model="m", packed={"values": values}).SerializeToString()

    def connect(self) -> Any:
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.max_receive_message_length", -1)]
        channel = grpc.insecure_channel(self.address, options)
        return channel.unary_unary("/farpoint.v1.PredictionService/Predict")


@contextlib.contextmanager
def serving(program: str, model: bytes, table: pd.DataFrame) -> Iterator[tuple[Server, Path]]:
    with tempfile.TemporaryDirectory() as name:
        folder, log = Path(name) / "m", Path(name) / "log"
        publish(folder, 1, model)
        ports = ["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]
        pinned = ["taskset", "--cpu-list", str(SERVER_CORE)]
        command = [*pinned, program, "serve", name, "--poll-interval", "0.01", *ports]
        with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
            try:
                yield Server(process, log, table), folder
            finally:
                process.terminate()


def publish(folder: Path, version: int, content: bytes) -> None:
    (folder / str(version)).mkdir(parents=True, exist_ok=True)
    (folder / str(version) / "model.farpoint").write_bytes(content)


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def swaps(server: Server, folder: Path, model: bytes) -> dict[str, Any]:
    """Each version arrives truncated or with a flipped bit, and then whole."""
    request, seen, running = server.request(16), {1}, True

    def call() -> Counter[str]:
        predict, codes = server.connect(), Counter[str]()
        while running:
            try:
                seen.add(pb.PredictResponse.FromString(predict(request)).version)
                codes["OK"] += 1
            except grpc.RpcError as error:
                codes[error.code().name] += 1
        return codes

    with ThreadPoolExecutor(CALLERS) as pool:
        callers = [pool.submit(call) for _ in range(CALLERS)]
        try:
            time.sleep(5)
            before = server.megabytes()
            for version in range(2, SWAPS + 2):
                cut = version * 997 % len(model)
                rest = bytes([model[cut] ^ 1]) + model[cut + 1 :] if version % 2 else b""
                publish(folder, version, model[:cut] + rest)
                shutil.rmtree(folder / str(version - 1))
                time.sleep(0.03)
                publish(folder, version, model)
                give_up = time.monotonic() + 30
                while version not in seen and time.monotonic() < give_up:
                    time.sleep(0.005)
            time.sleep(1)  # Until the next poll, the last two versions are both in memory.
            after = server.megabytes()
        finally:
            running = False
    codes = sum((caller.result() for caller in callers), Counter[str]())
    return {"versions_seen": len(seen), "requests": codes, "mb_before": before, "mb_after": after}


def overload(server: Server, rows: int) -> dict[str, Any]:
    """Sends requests of `rows` at ten times the rate of one caller, answered or not."""
    request, small = server.request(rows), server.request(1)
    predict, *senders = (server.connect() for _ in range(1 + CALLERS))

    def usual() -> float:
        return statistics.median(seconds(lambda: predict(request)) for _ in range(9))

    before, mb_before = usual(), server.megabytes()
    codes, small_times = list[str](), []

    def send() -> float:
        """Returns the load that it offered, as a multiple of the capacity."""
        start, count = time.monotonic(), int(OVERLOAD * OVERLOAD_SECONDS / before)
        for i in range(count):
            time.sleep(max(0, start + i * before / OVERLOAD - time.monotonic()))
            call = senders[i % CALLERS].future(request, timeout=30)
            call.add_done_callback(lambda done: codes.append(done.code().name))
        load = count * before / (time.monotonic() - start)
        while len(codes) < count:
            time.sleep(0.05)
        return load

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        while not sending.done():
            with contextlib.suppress(grpc.RpcError):
                small_times.append(seconds(lambda: predict(small)))
            time.sleep(0.02)
    return {
        "offered_times_capacity": round(sending.result(), 1),
        "requests": Counter(codes),
        "one_row_ms_meanwhile": round(1e3 * statistics.median(small_times), 1),
        "request_ms_before": round(1e3 * before, 1),
        "request_ms_after": round(1e3 * usual(), 1),
        "mb_before": mb_before,
        "mb_peak": server.megabytes("VmHWM"),
        "mb_after": server.megabytes(),
    }


def train(program: str, table: bytes, *flags: str) -> bytes:
    with tempfile.NamedTemporaryFile() as out:
        command = [program, "train", "-", "--target", "power_kw", "--out", out.name, *flags]
        subprocess.run(command, input=table, capture_output=True, check=True)
        return Path(out.name).read_bytes()


def main(program: str) -> None:
    text = subprocess.check_output([SENSORS, "--rows", "4000"])
    table = pd.read_csv(io.BytesIO(text))
    model = train(program, text, "--steps=200")
    slow = train(program, text, "--steps=1", *SLOW_MODEL)
    os.sched_setaffinity(0, CALLER_CORES)
    with serving(program, model, table) as (server, folder):
        results = {"swaps": swaps(server, folder, model)}
    for served, rows in ((model, 20_000), (model, 1000), (slow, 1)):
        with serving(program, served, table) as (server, _):
            results[f"overload by requests of {rows} rows"] = overload(server, rows)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
