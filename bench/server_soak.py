#!/usr/bin/python3
"""Measures a server's memory and failures under stress, on both transports.

Usage: server_soak.py FARPOINT [swaps] [storm] [overload]

  swaps     2,000 versions arrive, each damaged at first, while callers never pause
  storm     callers that misbehave in every known way at once, under a cap of 1 GB
  overload  ten times the load that it can answer

The server gets one core and the callers the others, so that they can outrun it.
"""

import contextlib
import functools
import http.client
import io
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "client/python"))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts/lib"))
import server_callers as callers

from farpoint import Client
from farpoint.v1 import prediction_pb2 as pb

CALLERS, SWAPS, OVERLOAD, OVERLOAD_SECONDS, STORM_SECONDS = 16, 2000, 10, 10, 60
TOKEN: dict[str, Any] = {"authorization": "Bearer a-token-for-the-soak"}
HTTP_PREDICT = "/v1/models/m:predict"
METADATA = list(TOKEN.items())
# The cap counts threads' stacks at their full size, so those are made smaller.
CAPPED = ["prlimit", "--data=1000000000", "--stack=1048576", "--nofile=1024"]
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
        self.http_address, self.metrics_address = (
            re.findall(pattern, log.read_text())[0]
            for pattern in (r"HTTP on (\S+)", r"http://(\S+)/metrics")
        )
        with Client(self.address, token="a-token-for-the-soak") as client:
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
        return channel.unary_unary(callers.PREDICT)

    def healthy_caller(self, transport: str, rows: int) -> Callable[[], int | str]:
        """Each call gives the version that answered, or else the failure. It never retries."""
        predict, request = self.connect(), self.request(rows)
        connection = http.client.HTTPConnection(self.http_address, timeout=callers.PATIENCE)
        body = json.dumps(
            {"rows": self.table.sample(rows, replace=True, random_state=0).to_dict("records")}
        ).encode()

        def over_grpc() -> int | str:
            try:
                return pb.PredictResponse.FromString(predict(request, metadata=METADATA)).version
            except grpc.RpcError as error:
                return error.code().name

        def over_http() -> int | str:
            try:
                connection.request("POST", HTTP_PREDICT, body, TOKEN)
                reply = connection.getresponse()
                return json.loads(reply.read()).get("version", reply.reason)
            except (OSError, http.client.HTTPException) as error:
                connection.close()
                return type(error).__name__

        return over_grpc if transport == "grpc" else over_http


@contextlib.contextmanager
def serving(
    program: str, model: bytes, table: pd.DataFrame, *under: str
) -> Iterator[tuple[Server, Path]]:
    with tempfile.TemporaryDirectory() as name:
        folder, log = Path(name) / "m", Path(name) / "log"
        publish(folder, 1, model)
        (token := Path(name) / "token").write_text("a-token-for-the-soak")
        flags = [f"--{port}listen=127.0.0.1:0" for port in ("", "metrics-", "http-")]
        flags += ["--poll-interval=0.01", f"--token-file={token}"]
        pinned = ["taskset", "--cpu-list", str(SERVER_CORE)]
        command = [*under, *pinned, program, "serve", name, *flags]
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
    seen, running = {1}, True

    def call(transport: str) -> Counter[str]:
        predict, codes = server.healthy_caller(transport, 16), Counter[str]()
        while running:
            if isinstance(outcome := predict(), int):
                seen.add(outcome)
            codes[f"{transport} {'OK' if isinstance(outcome, int) else outcome}"] += 1
        return codes

    with ThreadPoolExecutor(CALLERS) as pool:
        calling = [pool.submit(call, ("grpc", "http")[i % 2]) for i in range(CALLERS)]
        try:
            time.sleep(5)
            before = server.megabytes()
            for version in range(2, SWAPS + 2):
                cut = version * 997 % len(model)
                rest = bytes([model[cut] ^ 1]) + model[cut + 1 :] if version % 2 else b""
                publish(folder, version, model[:cut] + rest)
                shutil.rmtree(folder / str(version - 1))
                time.sleep(0.015)
                publish(folder, version, model)
                give_up = time.monotonic() + 30
                while version not in seen and time.monotonic() < give_up:
                    time.sleep(0.005)
            time.sleep(1)  # Until the next poll, the last two versions are both in memory.
            after = server.megabytes()
        finally:
            running = False
    codes = sum((caller.result() for caller in calling), Counter[str]())
    return {"versions_seen": len(seen), "requests": codes, "mb_before": before, "mb_after": after}


def misdeeds(server: Server, folder: Path) -> dict[str, Callable[[contextlib.ExitStack], object]]:
    """Each puts what it leaves open on the stack."""
    field, bomb = callers.field, callers.gzip_bomb(900)
    row = field(3, pb.Row(values=server.table.dropna().iloc[0]).SerializeToString())
    detailed = pb.PredictRequest(model="classes", detail=True).SerializeToString() + row * 100_000
    bulk, empty = field(1, server.request(100_000)), callers.empty_rows("m", 8_000_000)
    rows = json.dumps({"rows": server.table.head(2000).to_numpy().tolist() * 25}).encode()
    braces = b'{"rows": [' + b"{}," * 5_000_000 + b"{}]}"
    content = field(2, field(2, b"") * 5_000_000)
    checksum = zlib.crc32(content).to_bytes(4, "little")
    bloated = field(1, b"farpoint-model") + b"\x10\x01\x1d" + checksum + field(4, content)

    def silent(address: str, stack: contextlib.ExitStack) -> None:
        stack.enter_context(callers.silent_connections(address, 1044))

    def call(
        path: str,
        headers: dict[str, str],
        message: bytes,
        stack: contextlib.ExitStack,
        *,
        times: int = 1,
        size: int = 0,
    ) -> None:
        for _ in range(times):
            raw = callers.RawCall(server.address, path, headers | {"grpc-encoding": "gzip"})
            stack.callback(raw.close)
            raw.begin_message(size or len(message), compressed=message is bomb)
            raw.send(message)

    def post(
        headers: dict[str, Any], body: bytes, stack: contextlib.ExitStack, times: int = 1
    ) -> None:
        for _ in range(times):
            stack.enter_context(callers.post(server.http_address, HTTP_PREDICT, body, headers))

    part, gzipped, endless = functools.partial, {"Content-Encoding": "gzip"}, bytes(300_000_000)
    deeds: dict[str, Callable[[contextlib.ExitStack], object]] = {
        "silent on gRPC": part(silent, server.address),
        "silent on HTTP": part(silent, server.http_address),
        "silent on metrics": part(silent, server.metrics_address),
        "detail for 50 classes": part(call, callers.PREDICT, TOKEN, detailed),
        "unread streams": part(call, callers.STREAM, TOKEN, bulk, times=24),
        "unread HTTP replies": part(post, TOKEN, rows, times=24),
        "half a message": part(
            call, callers.PREDICT, TOKEN, empty[:4_000_000], times=8, size=8_000_000
        ),
        "half a body": part(
            post, TOKEN | {"Content-Length": len(braces)}, braces[:4_000_000], times=8
        ),
        "endless reflection": part(call, callers.REFLECT, {}, endless, size=2_000_000_000),
        "a bloated model": lambda _: (folder.parent / "bloated.farpoint").write_bytes(bloated),
    }
    for who in ("with", "without"):
        headers = TOKEN if who == "with" else {}
        deeds[f"empty rows {who} the token"] = part(call, callers.PREDICT, headers, empty)
        deeds[f"gRPC bomb {who} the token"] = part(call, callers.PREDICT, headers, bomb)
        deeds[f"empty objects {who} the token"] = part(post, headers, braces)
        deeds[f"HTTP bomb {who} the token"] = part(post, headers | gzipped, bomb)
    return deeds


def storm(server: Server, folder: Path) -> dict[str, Any]:
    """A healthy caller on each transport sends a row every 20 ms, on a connection that it keeps."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    deeds, before = misdeeds(server, folder), server.megabytes()
    end = time.monotonic() + STORM_SECONDS

    def behave(transport: str) -> dict[str, Any]:
        predict, outcomes, times = server.healthy_caller(transport, 1), Counter[str](), []
        while time.monotonic() < end:
            start, outcome = time.perf_counter(), predict()
            times.append(1e3 * (time.perf_counter() - start))
            outcomes["OK" if isinstance(outcome, int) else outcome] += 1
            time.sleep(0.02)
        return {
            **outcomes,
            "median_ms": round(statistics.median(times), 1),
            "most_ms": round(max(times)),
        }

    def misbehave(deed: Callable[[contextlib.ExitStack], object]) -> int:
        rounds = 0
        while time.monotonic() < end:
            with contextlib.ExitStack() as stack:
                deed(stack)
                rounds += 1
                time.sleep(5)
        return rounds

    with ThreadPoolExecutor(len(deeds) + 2) as pool:
        healthy = {transport: pool.submit(behave, transport) for transport in ("grpc", "http")}
        time.sleep(1)
        rounds = dict(zip(deeds, pool.map(misbehave, deeds.values()), strict=True))
    time.sleep(5)
    return {
        "rounds": rounds,
        "healthy": {transport: caller.result() for transport, caller in healthy.items()},
        "large_requests_after": [server.healthy_caller(name, 50_000)() == 1 for name in healthy],
        "mb_before": before,
        "mb_peak": server.megabytes("VmHWM"),
        "mb_after": server.megabytes(),
    }


def overload(server: Server, rows: int) -> dict[str, Any]:
    """Sends requests of `rows` at ten times the rate of one caller, answered or not."""
    request, small = server.request(rows), server.request(1)
    predict, *senders = (server.connect() for _ in range(1 + CALLERS))

    def usual() -> float:
        return statistics.median(
            seconds(lambda: predict(request, metadata=METADATA)) for _ in range(9)
        )

    before, mb_before = usual(), server.megabytes()
    codes, small_times = list[str](), []

    def send() -> float:
        """Returns the load that it offered, as a multiple of the capacity."""
        start, count = time.monotonic(), int(OVERLOAD * OVERLOAD_SECONDS / before)
        for i in range(count):
            time.sleep(max(0, start + i * before / OVERLOAD - time.monotonic()))
            call = senders[i % CALLERS].future(request, timeout=30, metadata=METADATA)
            call.add_done_callback(lambda done: codes.append(done.code().name))
        load = count * before / (time.monotonic() - start)
        while len(codes) < count:
            time.sleep(0.05)
        return load

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        while not sending.done():
            with contextlib.suppress(grpc.RpcError):
                small_times.append(seconds(lambda: predict(small, metadata=METADATA)))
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
        command = [program, "train", "-", "--plain", "--target=power_kw", "--out", out.name, *flags]
        subprocess.run(command, input=table, capture_output=True, check=True)
        return Path(out.name).read_bytes()


def main(program: str, parts: list[str]) -> None:
    text = subprocess.check_output([SENSORS, "--rows", "4000"])
    table = pd.read_csv(io.BytesIO(text))
    model = train(program, text, "--steps=200")
    os.sched_setaffinity(0, CALLER_CORES)
    results = {}
    if "swaps" in parts:
        with serving(program, model, table) as (server, folder):
            results["swaps"] = swaps(server, folder, model)
    if "storm" in parts:
        labelled = table.head(600).assign(power_kw=[f"class {i % 50}" for i in range(600)])
        classes = train(program, labelled.to_csv(index=False).encode(), "--steps=2")
        with serving(program, model, table, *CAPPED) as (server, folder):
            (folder.parent / "classes.farpoint").write_bytes(classes)
            results["storm"] = storm(server, folder)
    if "overload" in parts:
        slow = train(program, text, "--steps=1", *SLOW_MODEL)
        for served, rows in ((model, 20_000), (model, 1000), (slow, 1)):
            with serving(program, served, table) as (server, _):
                results[f"overload by requests of {rows} rows"] = overload(server, rows)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    PARTS = ["swaps", "storm", "overload"]
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:] or PARTS)
