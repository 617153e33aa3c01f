"""Callers and files that would wedge the server, or swell it past its budget."""

import contextlib
import json
import resource
import shutil
import urllib.error
import zlib

import grpc
import pandas as pd
import pytest
import server_callers as callers
from harness import fetch, wait_for
from server_callers import PREDICT, REFLECT, STREAM, RawCall, field

from farpoint import Client, UnavailableError
from farpoint.v1 import prediction_pb2 as pb

VALUES = [2729, 100.0, 5.47, 21.8, 56.6, 2.5]
TOKEN = {"authorization": "Bearer a-token-for-tests"}
PATH = "/v1/models/pump:predict"


@pytest.fixture
def start(serve, pump_model, tmp_path):
    """start(*flags) serves the pump with a token, over both transports."""
    (tmp_path / "token").write_text("a-token-for-tests")
    (tmp_path / "models").mkdir()
    shutil.copy(pump_model, tmp_path / "models")

    def start(*flags, **options):
        flags += ("--token-file", tmp_path / "token", "--drain-timeout", 0)
        server = serve(tmp_path / "models", *flags, http=True, **options)
        assert_answers(server)
        server.at_rest = server.megabytes()
        return server

    return start


@pytest.fixture(autouse=True)
def many_files():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def assert_answers(server):
    with Client(server.address, token="a-token-for-tests", retries=0) as client:
        assert client.predict("pump", VALUES).error[0] == ""
    assert server.http(PATH, {"rows": [VALUES]}, TOKEN)[0] == 200
    assert is_ready(server)


def is_ready(server):
    with contextlib.suppress(urllib.error.HTTPError):
        return fetch(f"http://{server.metrics_address}/readyz") == "ready\n"
    return False


def refusal(server, request, headers, **options):
    with grpc.insecure_channel(server.address) as channel, pytest.raises(grpc.RpcError) as error:
        channel.unary_unary(PREDICT)(request, metadata=list(headers.items()), **options)
    return f"{error.value.code().name}: {error.value.details()}"


@pytest.mark.parametrize("port", ["address", "http_address", "metrics_address"])
def test_silent_connections_keep_no_caller_out(start, port):
    server = start(under=["prlimit", "--nofile=1024"])
    with Client(server.address, token="a-token-for-tests", retries=0) as old:
        old.list_models()
        with callers.silent_connections(getattr(server, port), 1044) as silent:
            assert_answers(server)
            assert old.list_models()
            assert silent[0].makefile("rb").read() is not None  # The oldest has been closed.
            assert server.megabytes() < server.at_rest + 60
    assert_answers(server)


def test_a_server_that_cannot_accept_is_not_ready_until_it_can(start):
    server = start(under=["prlimit", "--nofile=160"])
    with contextlib.ExitStack() as stack:
        clients = (
            stack.enter_context(Client(server.address, token="a-token-for-tests", retries=0))
            for _ in range(160)
        )
        with pytest.raises(UnavailableError):
            list(map(Client.list_models, clients))
        assert not is_ready(server)
    wait_for(lambda: is_ready(server), "room")
    assert_answers(server)
    assert server.log.count("cannot accept connections") == 1


def test_accepting_goes_on_after_the_descriptors_have_run_out(start):
    server = start()
    with grpc.insecure_channel(server.address) as channel:
        ready = channel.unary_unary("/inference.GRPCInferenceService/ServerReady")
        assert ready(b"")
        usual = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
        with callers.connect(server.address):
            wait_for(lambda: not ready(b""), "the failure to show")
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, usual)
        wait_for(lambda: ready(b""), "the recovery")
    assert_answers(server)


def test_a_caller_without_the_token_makes_it_hold_next_to_nothing(start):
    server = start()
    assert "UNAUTHENTICATED" in refusal(server, callers.empty_rows("pump", 8_000_000), {})
    assert server.http(PATH, bytes(16_000_000))[0] == 401
    for path in (PREDICT, STREAM, "/grpc.health.v1.Health/Check", REFLECT):
        with contextlib.closing(RawCall(server.address, path, {"grpc-encoding": "gzip"})) as call:
            call.send_message(callers.gzip_bomb(900), compressed=True)
            call.wait()
    assert server.megabytes() < server.at_rest + 10

    with contextlib.closing(RawCall(server.address, REFLECT, {})) as call:
        call.begin_message(2_000_000_000)
        for _ in range(150):
            call.send(bytes(1 << 20))
        assert call.ending is not None
    assert_answers(server)


def test_a_small_request_that_would_swell_is_refused(start, train, sensors, tmp_path):
    table = pd.read_csv(sensors("--rows", 600))
    table["power_kw"] = [f"class {i % 50}" for i in range(600)]
    table.to_csv(tmp_path / "classes.csv", index=False)
    model = train(tmp_path / "classes.csv", "power_kw", "--steps", 2, name="classes")
    shutil.copy(model, tmp_path / "models")
    server = start()

    row = field(3, pb.Row(values=VALUES).SerializeToString())
    detailed = pb.PredictRequest(model="classes", detail=True).SerializeToString() + row * 100_000
    names = b"".join(field(5, b"%d" % i) for i in range(100_000))
    for request, options, cause in [
        (detailed, {}, "--max-memory"),
        (callers.empty_rows("pump", 8_000_000), {}, "--max-memory"),
        (callers.empty_rows("pump", 1) + names, {}, "columns are too many"),
        (bytes(100_000_000), {"compression": grpc.Compression.Gzip}, "16777216 bytes"),
    ]:
        message = refusal(server, request, TOKEN, **options)
        assert message.startswith("RESOURCE_EXHAUSTED")
        assert cause in message
    for path, body, headers in [
        (PATH, b'{"rows": [' + b"{}," * 3_000_000 + b"{}]}", {}),
        (PATH, callers.gzip_bomb(900), {"Content-Encoding": "gzip"}),
    ]:
        assert server.http(path, body, TOKEN | headers)[0] == 413
    assert server.megabytes() < server.at_rest + 150
    assert_answers(server)


def test_a_message_without_end_stays_within_the_budget(start):
    server = start("--max-memory", "128MiB")
    with contextlib.closing(RawCall(server.address, PREDICT, TOKEN)) as call:
        call.begin_message(2_000_000_000)
        for _ in range(300):
            call.send(bytes(1 << 20))
        assert call.ending is not None
    assert server.megabytes() < server.at_rest + 128
    assert_answers(server)


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_unread_replies_stay_within_the_budget_and_then_make_way(start, transport):
    patience = 0.2 if transport == "grpc" else 100
    flags = ["--max-memory", "128MiB", "--max-message-bytes", "8MiB"]
    server = start(*flags, "--transfer-timeout", patience)
    # Each reply echoes the id, which costs no work.
    request = pb.PredictRequest(model="pump", rows=[{"id": "x" * 8_000_000, "values": VALUES}])
    tensor = {"name": "input", "datatype": "FP64", "shape": [1, 6], "data": VALUES}
    body = json.dumps({"id": "x" * 6_000_000, "inputs": [tensor]}).encode()

    def is_answered(stack):
        if transport == "http":
            path = "/v2/models/pump/infer"
            connection = stack.enter_context(callers.post(server.http_address, path, body, TOKEN))
            return {b"HTTP/1.1 200": True, b"HTTP/1.1 429": False}[connection.recv(12)]
        call = stack.enter_context(contextlib.closing(RawCall(server.address, STREAM, TOKEN)))
        call.send_message(field(1, request.SerializeToString()))
        assert (call.wait() or b"try again").count(b"try again") == 1
        return call.answered

    with contextlib.ExitStack() as stack:
        assert {is_answered(stack) for _ in range(24)} == {True, False}
        assert_answers(server)
        assert server.megabytes() < server.at_rest + 128
        if transport == "grpc":
            wait_for(lambda: is_answered(stack), "a stalled stream to be cancelled")
    with contextlib.ExitStack() as stack:
        wait_for(lambda: is_answered(stack), "the memory to be free")


def test_a_model_file_of_empty_messages_is_refused(start, tmp_path):
    server = start("--poll-interval", 0.02)
    content = field(2, field(2, b"") * 5_000_000)
    crc = zlib.crc32(content).to_bytes(4, "little")
    envelope = field(1, b"farpoint-model") + b"\x10\x01\x1d" + crc + field(4, content)
    (tmp_path / "next").write_bytes(envelope)
    (tmp_path / "next").rename(tmp_path / "models/empty.farpoint")
    server.wait_for_log("far more parts")
    assert server.megabytes() < server.at_rest + 50
    assert_answers(server)
