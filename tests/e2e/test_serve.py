"""`farpoint serve` as its operators and other people's clients meet it."""

import json
import os
import shutil
import signal
import socket
import urllib.error

import grpc
import pytest
from harness import fetch, run, wait_for

from farpoint.v1 import prediction_pb2 as pb

SERVICE = "farpoint.v1.PredictionService"
ORDINARY = [2729, 100.0, 5.47, 21.8, 56.6, 2.5]
SHAKING = [*ORDINARY[:5], 987.654]
SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"  # grpc.health.v1.HealthCheckResponse


def call(server, method, request=b"", **options):
    with grpc.insecure_channel(server.address) as channel:
        return channel.unary_unary(method)(request, **options)


def predict(server, *rows, model="pump", timeout=None, **fields):
    request = pb.PredictRequest(model=model, rows=[{"values": row} for row in rows], **fields)
    reply = call(server, f"/{SERVICE}/Predict", request.SerializeToString(), timeout=timeout)
    return pb.PredictResponse.FromString(reply)


def readiness(server):
    """What gRPC's health check, the Open Inference Protocol and the HTTP probe say."""
    try:
        probe = fetch(f"http://{server.metrics_address}/readyz") == "ready\n"
    except urllib.error.HTTPError:
        probe = False
    health = {SERVING: True, NOT_SERVING: False}[call(server, "/grpc.health.v1.Health/Check")]
    return [health, call(server, "/inference.GRPCInferenceService/ServerReady") != b"", probe]


def test_grpcurl_finds_the_service_and_gets_answers(serve, pump_model, tool):
    server = serve(pump_model)

    def grpcurl(*arguments, data=(), status=0):
        flags = ["-d", json.dumps(data)] if data else []
        return run(tool("grpcurl"), "-plaintext", *flags, server.address, *arguments, status=status)

    assert {SERVICE, "inference.GRPCInferenceService"} <= set(grpcurl("list").stdout.split())
    assert json.loads(grpcurl("grpc.health.v1.Health/Check").stdout) == {"status": "SERVING"}
    model = json.loads(grpcurl(f"{SERVICE}/GetModel", data={"model": "pump"}).stdout)
    names = [feature["name"] for feature in model["summary"]["schema"]["features"]]
    rows = [{"values": ORDINARY}, {"id": "b", "features": dict(zip(names, ORDINARY, strict=True))}]
    reply = json.loads(grpcurl(f"{SERVICE}/Predict", data={"model": "pump", "rows": rows}).stdout)
    first, second = reply["predictions"]
    assert second == first | {"id": "b"}
    assert first["mean"] == list(predict(server, ORDINARY).predictions[0].mean)
    refusal = grpcurl(f"{SERVICE}/Predict", data={"model": "pimp"}, status=None).stderr
    assert 'there is no model "pimp"; the server has "pump"' in refusal


def test_the_metrics_count_what_was_sent(serve, pump_model):
    server = serve(pump_model)
    labels = {"model": "pump", "version": 1}
    assert 'farpoint_ood_rows_total{model="pump",version="1"} 0\n' in server.metrics()
    predict(server, ORDINARY, SHAKING, [1, 2])
    predict(server, ORDINARY, false_alarm_rate=0.99)
    for fields in ({"model": "made-up"}, {"interval_level": 7}):
        with pytest.raises(grpc.RpcError):
            predict(server, ORDINARY, **fields)

    expected = {
        "rows_total": 3,
        "ood_rows_total": 1,
        "row_errors_total": 1,
        "ood_p_value_count": 3,
        "distributional_entropy_count": 3,
        "variance_ratio_count": 3 * 4,
        "variance_ratio_sum": pytest.approx(3),
        "request_rows_sum": 4,
        "request_duration_seconds_count": 3,
        "requests_in_flight": 0,
        "model_info": 1,
        "model_loads_total": 1,
        "false_alarm_rate": 0.01,
    }
    assert {name: server.metric(f"farpoint_{name}", **labels) for name in expected} == expected
    for code, count, model in [
        ("OK", 2, "pump"),
        ("INVALID_ARGUMENT", 1, "pump"),
        ("NOT_FOUND", 1, ""),
    ]:
        assert server.metric("farpoint_requests_total", code=code, model=model) == count
    wait_for(lambda: server.metric("farpoint_ood_features_total"), "the blame")
    assert server.metric("farpoint_ood_features_total", feature="vibration_mms") == 1
    assert "made-up" not in server.metrics()
    assert "987.654" not in server.log


def test_a_stream_message_that_does_not_parse_is_an_error(serve, pump_model):
    request = {"model": "pump", "rows": [{"values": ORDINARY}]}
    good = pb.PredictStreamRequest(request=request).SerializeToString()
    with grpc.insecure_channel(serve(pump_model).address) as channel:
        stream = channel.stream_stream(f"/{SERVICE}/PredictStream")
        assert len(list(stream(iter([good, good])))) == 2
        for bad in (good[:-3], b"\xff"):
            with pytest.raises(grpc.RpcError, match="not a valid PredictStreamRequest"):
                list(stream(iter([good, bad, good])))


def test_sighup_does_not_end_the_server(serve, pump_model):
    server = serve(pump_model)
    server.process.send_signal(signal.SIGHUP)
    assert readiness(server) == [True] * 3
    assert server.stop() == 0


def test_a_deadline_stops_the_work(serve, pump_model):
    # A call may come while earlier ones are still being stopped.
    limits = ["--max-rows", 300_000, "--max-rows-in-flight", 30_000_000, "--max-memory", "64GiB"]
    server = serve(pump_model, "--threads", 1, *limits)
    request = pb.PredictRequest(model="pump", packed={"values": SHAKING * 300_000}, explain=6)
    with grpc.insecure_channel(server.address) as channel:
        send = channel.unary_unary(f"/{SERVICE}/Predict")
        payload, timeout = request.SerializeToString(), 0.02

        def stopped():
            # A call whose deadline passes during its upload never reaches the work.
            nonlocal timeout
            timeout *= 1.3
            assert send.future(payload, timeout=timeout).code().name == "DEADLINE_EXCEEDED"
            return server.metric("farpoint_request_duration_seconds_count")

        wait_for(stopped, "a request to be stopped")
    wait_for(lambda: server.metric("farpoint_requests_in_flight") == 0, "the rest to stop")
    assert server.metric("farpoint_rows_total") == 0


def test_readiness_follows_the_models_and_then_sigterm(serve, pump_model, tmp_path):
    server = serve(tmp_path, "--poll-interval", 0.02, "--drain-delay", 3)
    assert readiness(server) == [False] * 3
    assert fetch(f"http://{server.metrics_address}/healthz") == "alive\n"
    shutil.copy(pump_model, tmp_path)
    wait_for(lambda: all(readiness(server)), "the model to load")

    (tmp_path / "pump/2").mkdir(parents=True)
    (tmp_path / "pump/2/model.farpoint").write_bytes(pump_model.read_bytes()[:-9])
    server.wait_for_log('model "pump" version 2 did not load')
    wait_for(lambda: server.metric("farpoint_model_loads_total", result="failure"), "the count")
    assert all(readiness(server))

    server.process.terminate()
    server.wait_for_log("draining")
    assert readiness(server) == [False] * 3
    assert predict(server, ORDINARY).version == 1
    assert server.stop() == 0


def test_flagged_rows_go_to_a_private_file_of_bounded_size(serve, pump_model, tmp_path):
    path = tmp_path / "flagged.jsonl"
    environment = {"FARPOINT_FLAGGED_ROWS": str(path), "FARPOINT_MAX_FLAGGED_ROWS_BYTES": "2KiB"}
    server = serve(pump_model, env=os.environ | environment)
    predict(server, *[ORDINARY, SHAKING] * 100)
    wait_for(lambda: server.metric("farpoint_ood_features_total"), "the sample")
    server.stop()

    files = sorted(tmp_path.iterdir())
    assert [file.name for file in files] == ["flagged.1.jsonl", "flagged.jsonl"]
    assert sum(file.stat().st_size for file in files) <= 2048
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    described = {(r["version"], r["features"]["vibration_mms"], r["ood_features"][0]) for r in rows}
    assert described == {(1, 987.654, "vibration_mms")}


def test_flagged_rows_are_written_as_sent(serve, train, paints, tmp_path):
    server = serve(train(paints, "cost"), "--flagged-rows", tmp_path / "f.jsonl", http=True)
    row = {"loan_id": 4242, "big": 2**63 - 1, "size": "1e3", "colour": 'mau"ve', "depth": 2}
    server.http("/v1/models/model:predict", {"rows": [row]})
    line = wait_for((tmp_path / "f.jsonl").read_text, "the row")
    assert '"loan_id":4242' in line
    features = json.loads(line)["features"]
    assert features | {"big": int(features["big"])} == row


def test_the_blame_is_fair_to_sources_that_take_turns(serve, pump_model):
    server = serve(pump_model)
    hot = [*ORDINARY[:4], 987.0, ORDINARY[5]]
    predict(server, *[hot, SHAKING, SHAKING] * 320)
    wait_for(lambda: server.metric("farpoint_ood_features_total") > 959.9, "the blame")
    share = server.metric("farpoint_ood_features_total", feature="vibration_mms") / 960
    assert share == pytest.approx(2 / 3, abs=0.08)


def test_values_without_names_are_refused_once_a_release_reorders_them(
    serve, train, sensors, pump_model, tmp_path
):
    (tmp_path / "pump/1").mkdir(parents=True)
    shutil.copy(pump_model, tmp_path / "pump/1/model.farpoint")
    lines = [line.split(",") for line in sensors("--rows", 600).read_text().splitlines()]
    (tmp_path / "back.csv").write_text("".join(",".join(line[::-1]) + "\n" for line in lines))
    (tmp_path / "pump/2").mkdir()
    shutil.copy(train(tmp_path / "back.csv", "power_kw"), tmp_path / "pump/2/model.farpoint")
    (tmp_path / "pump/default_version").write_text("1")
    server = serve(tmp_path, "--poll-interval", 0.02)
    assert predict(server, ORDINARY).version == 1
    (tmp_path / "pump/default_version").write_text("2")
    wait_for(lambda: predict(server, ORDINARY, columns=lines[0][:6]).version == 2, "the release")
    with pytest.raises(grpc.RpcError, match="another order"):
        predict(server, ORDINARY)
    assert not predict(server, ORDINARY[::-1], version=2).predictions[0].is_ood


def test_flagged_rows_outlast_their_file_and_a_full_disk(serve, pump_model, tmp_path):
    path = tmp_path / "flagged.jsonl"
    server = serve(pump_model, "--flagged-rows", path)

    def flag_a_row():
        before = server.metric("farpoint_ood_features_total")
        predict(server, SHAKING)
        wait_for(lambda: server.metric("farpoint_ood_features_total") > before, "the sample")

    path.unlink()
    path.symlink_to("/dev/full")
    for _ in range(3):
        flag_a_row()
    assert server.log.count("No space left on device; flagged rows are lost") == 1
    path.unlink()
    flag_a_row()
    server.wait_for_log("is being written again")
    assert json.loads(path.read_text().splitlines()[0])["features"]["vibration_mms"] == 987.654
    assert path.stat().st_mode & 0o777 == 0o600


def test_every_port_listens_on_ipv6(serve, pump_model):
    ports = ["--listen", "[::1]:0", "--metrics-listen", "[::1]:0", "--http-listen", "[::1]:0"]
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    server = serve(pump_model, *ports)
    assert readiness(server) == [True] * 3
    assert server.http("/v2/health/ready") == (200, {"ready": True})


def test_a_watch_hears_of_each_change_of_health(serve, pump_model, tmp_path):
    server = serve(tmp_path, "--poll-interval", 0.02)
    with grpc.insecure_channel(server.address) as channel:
        watch = channel.unary_stream("/grpc.health.v1.Health/Watch")(b"")
        assert next(watch) == NOT_SERVING
        shutil.copy(pump_model, tmp_path)
        assert next(watch) == SERVING
        with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
            call(server, "/grpc.health.v1.Health/Check", b"\x0a\x01x")
        server.process.terminate()
        assert next(watch) == NOT_SERVING
        assert server.stop() == 0


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_a_compressed_request_is_answered(serve, pump_model, compression):
    server = serve(pump_model)
    request = pb.PredictRequest(model="pump", rows=[{"values": ORDINARY}] * 500)
    payload = request.SerializeToString()
    plain = call(server, f"/{SERVICE}/Predict", payload)
    assert call(server, f"/{SERVICE}/Predict", payload, compression=compression) == plain


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--listen", "50051"], 2, "give HOST:PORT"),
        (["--tls-cert", "cert.pem"], 2, "--tls-key"),
        (["--token-file", ""], 2, "--token-file is empty"),
        (["--tls-cert", os.devnull, "--tls-key", os.devnull], 1, "with a CERTIFICATE"),
        (["--flagged-rows", "pump.farpoint"], 2, "names a model file"),
        (["--http-listen", "8000"], 2, "--http-listen is"),
        (["--max-memory", "64MiB"], 2, "eight times --max-message-bytes"),
        (["--max-rows", 0], 2, "--max-rows must be from 1"),
        (["--token-file", os.devnull], 1, "must hold one token"),
        (["--max-model-bytes", "1KiB"], 1, "limit of 1024 bytes"),
    ],
)
def test_a_bad_setting_is_refused(farpoint, pump_model, flags, status, cause):
    assert cause in farpoint("serve", pump_model, *flags, status=status).stderr


def test_variables_concern_only_the_server(farpoint, pump_model):
    environment = os.environ | {"FARPOINT_MODELS": str(pump_model), "FARPOINT_MAX_ROWS": "many"}
    assert "--max-rows" in farpoint("serve", status=2, env=environment).stderr
    farpoint("inspect", pump_model, env=environment)
