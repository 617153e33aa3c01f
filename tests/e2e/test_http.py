"""Predictions over HTTP, with curl and Triton's client, against those over gRPC and in files."""

import contextlib
import email.utils
import gzip
import http.client
import json
import os
import shutil
import signal
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import run, wait_for
from server_callers import connect, post

from farpoint import Client

PREDICT, INFER = "/v1/models/pump:predict", "/v2/models/pump/infer"
VALUES = [2729, 100.0, 5.47, 21.8, 56.6, 2.5]
TENSOR = {"name": "input", "datatype": "FP64", "shape": [1, 6], "data": VALUES}
DIRECT = {"PATH": os.environ["PATH"]}  # Without a proxy.


@pytest.fixture
def server(serve, pump_model):
    return serve(pump_model, "--max-message-bytes", "2MiB", "--max-rows", 1000, http=True)


@pytest.fixture(scope="module", params=["regression", "classification", "guard"])
def task(request, train, sensors, tmp_path_factory):
    """A model named "model", and a file of rows with a gap in a number and in any category."""
    folder = tmp_path_factory.mktemp("table")
    table = pd.read_csv(sensors("--rows", 600))
    if request.param != "regression":
        table["power_kw"] = table.power_kw.gt(15).map({True: "high", False: "low"})
        table["ambient_c"] = table.ambient_c.gt(21).map({True: "warm", False: "kühl"})
        table.loc[::5, "ambient_c"] = None
    rows = table.drop(columns="power_kw")
    (rows if request.param == "guard" else table).to_csv(folder / "train.csv", index=False)
    rows.loc[3, "flow_m3h"] = None
    rows.head(20).to_csv(folder / "rows.csv", index=False)
    target = None if request.param == "guard" else "power_kw"
    return train(folder / "train.csv", target), folder / "rows.csv"


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_tritonclient_gets_the_native_answers(task, transport, serve, tool):
    model, rows = task
    server = serve(model, http=True)
    address = server.address if transport == "grpc" else server.http_address
    caller = Path(__file__).with_name("triton_caller.py")
    report = json.loads(run(tool("python"), caller, transport, address, "model", rows).stdout)
    with Client(server.address) as client:
        native = client.predict("model", pd.read_csv(rows), explain=2, false_alarm_rate=0.25)
    outputs = pd.DataFrame(report.pop("outputs")).astype(native.dtypes)
    pd.testing.assert_frame_equal(outputs, native, check_exact=True)
    assert "flow_m3h" in outputs.error[3]
    assert report == {
        "ready": [True, True, True, False],
        "server": "farpoint",
        "versions": ["1"],
        "advertised": list(native.columns.drop("ood_features")),
        "id": "q1",
        "chosen": ["is_ood"],
    }


def test_curl_gets_the_objects_that_predict_prints(task, serve, farpoint):
    model, rows = task
    server = serve(model, http=True)
    options = {"explain": 2, "detail": True, "false_alarm_rate": 0.25, "allow_missing": True}
    body = json.dumps({"rows": pd.read_csv(rows).to_dict("records"), **options})
    assert "NaN" in body
    url = f"http://{server.http_address}/v1/models/model:predict"
    reply = json.loads(run("curl", url, "-d", "@-", input=body, env=DIRECT).stdout)
    assert (reply["model"], reply["version"]) == ("model", 1)
    assert reply["predictions"][3]["imputed"] == 1

    flags = ["--explain=2", "--detail", "--false-alarm-rate=0.25", "--allow-missing"]
    for source in ([model], ["model", "--server", server.address]):
        lines = farpoint("predict", *source, rows, *flags, "--format=jsonl").stdout.splitlines()
        assert reply["predictions"] == [json.loads(line) for line in lines]


def test_the_printed_command_works_whatever_the_names(serve, train, paints, bar_model, tmp_path):
    hostile = 'it\'s $(touch x) `touch x` "é"'
    table = pd.read_csv(paints).rename(columns={"size": hostile}).replace("blue", f"#{hostile}")
    table.head(600).to_csv(tmp_path / "paints.csv", index=False)
    for model in (train(tmp_path / "paints.csv", "cost", name=f"{hostile} 100%?"), bar_model):
        command = serve(model, http=True).wait_for_log(r"try: (curl .*)\n")[1]
        reply = json.loads(run("sh", "-c", command, cwd=tmp_path, env=DIRECT).stdout)
        assert (reply["model"], reply["predictions"][0]["error"]) == (model.stem, None)
    assert not (tmp_path / "x").exists()


def test_http_is_off_unless_asked_for(serve, pump_model):
    assert "HTTP" not in serve(pump_model).log


def test_models_are_listed_described_and_pinned(serve, pump_model, tmp_path):
    for version in (1, 4):
        (tmp_path / f"pump/{version}").mkdir(parents=True)
        shutil.copy(pump_model, tmp_path / f"pump/{version}/model.farpoint")
    server = serve(tmp_path, http=True)
    listed = {"name": "pump", "default_version": 4, "versions": [1, 4]}
    assert server.http("/v1/models") == (200, {"models": [listed]})
    model = server.http("/v1/models/pump/versions/1")[1]
    names = [feature["name"] for feature in model["summary"]["schema"]["features"]]
    assert (model["version"], names) == (1, Client(server.address).get_model("pump").features)
    assert server.http("/v2/models/pump")[1]["inputs"][0]["shape"] == [-1, 6]

    usual = server.http(PREDICT, {"rows": [dict(zip(names, VALUES, strict=True))]})[1]
    assert usual["version"] == 4
    for path, body in [
        ("/v1/models/pump/versions/1:predict", {"rows": [VALUES]}),
        (PREDICT + "?x", {"rows": [VALUES[::-1]], "columns": names[::-1], "version": 1}),
    ]:
        assert server.http(path, body) == (200, usual | {"version": 1})
    assert server.metric("farpoint_requests_total", method="Predict", code="OK", version=1) == 2


def test_the_openapi_document_names_paths_and_options_that_exist(server):
    document = server.http("/openapi.json")[1]
    for path, item in document["paths"].items():
        body = {
            "infer": {"inputs": [TENSOR]},
            "edict": {"rows": [VALUES]},
            "dback": {"rows": [VALUES], "targets": {"power_kw": [19]}},
        }.get(path[-5:])
        assert ("post" if body else "get") in item
        assert server.http(path.format(model="pump"), body)[0] == 200
    schemas = document["components"]["schemas"]
    known = server.http(PREDICT, {"rows": [], "x": 1})[1]["error"].split("there are")[1]
    assert set(known.split('"')[1::2]) == set(schemas["PredictRequest"]["properties"])
    [answer] = server.http(PREDICT, {"rows": [VALUES], "ids": [1], "explain": 1})[1]["predictions"]
    assert set(schemas["Prediction"]["properties"]) - set(answer) == {"predicted_label"}


def test_a_bad_request_gets_a_status_and_the_name_of_the_field(server):
    def tensor(**changes):
        return {"inputs": [TENSOR | changes]}

    classified = {"name": "mean", "parameters": {"classification": 2}}
    binary = tensor(parameters={"binary_data_size": 48})
    for path, body, headers, status, cause in [
        (PREDICT, b"", {}, 400, "the body is empty"),
        (PREDICT, b'{"rows": [1,', {}, 400, "line 1, column 13"),
        (PREDICT, b'{"rows": ["\xff"]}', {}, 400, "UTF-8"),
        (PREDICT, b"[" * 100_000, {}, 400, "nests deeper"),
        (PREDICT, [VALUES], {}, 400, "the body is a list"),
        (PREDICT, {"data": [VALUES]}, {}, 400, '"rows" is missing'),
        (PREDICT, gzip.compress(b"{}"), {}, 400, "send the header Content-Encoding: gzip"),
        (INFER, zlib.compress(b"{}"), {}, 400, "send the header Content-Encoding: deflate"),
        (PREDICT, "{}".encode("utf-16"), {}, 400, "send JSON in UTF-8"),
        (INFER, tensor(parameters={"content_type": "base64"}), {}, 400, 'content_type is "base64"'),
        (INFER, tensor() | {"outputs": [classified]}, {}, 400, '"classification"'),
        (PREDICT, {"rows": [VALUES, 7]}, {}, 400, "rows[1] is 7"),
        (PREDICT, {"rows": [[1, "x"]]}, {}, 400, "rows[0][1]"),
        (PREDICT, {"rows": [{"speed_rpm": 1}]}, {}, 400, '"flow_m3h"'),
        (PREDICT, {"rows": [], "explian": 1}, {}, 400, 'no field "explian"'),
        (PREDICT, {"rows": [], "explain": 2**40}, {}, 400, '"explain" is'),
        (PREDICT, {"rows": [], "detail": "yes"}, {}, 400, '"detail" is the text "yes"'),
        (PREDICT, {"rows": [], "interval_level": 95}, {}, 400, "interval"),
        (PREDICT, {"rows": [], "version": 2}, {}, 404, "no version 2"),
        (PREDICT, {"rows": [VALUES] * 1001}, {}, 413, "the limit is 1000"),
        (PREDICT, bytes(3 << 20), {}, 413, "2097152 bytes"),
        (PREDICT, iter([bytes(1 << 20)] * 3), {}, 413, "2097152 bytes"),
        (PREDICT, b"{}", {"Content-Encoding": "br"}, 415, "Content-Encoding"),
        (PREDICT, gzip.compress(b"{}")[:-3], {"Content-Encoding": "gzip"}, 400, "cut short"),
        (PREDICT, b"{}", {"Request-Timeout": "soon"}, 400, "Request-Timeout"),
        (PREDICT, {"rows": [VALUES]}, {"Request-Timeout": "1e-9"}, 504, "deadline"),
        (PREDICT, b"{}", {"Cookie": "x" * 20_000}, 431, "headers"),
        (PREDICT, b"{}", {"Transfer-Encoding": "other"}, 400, "Transfer-Encoding"),
        (PREDICT, None, {}, 405, "takes POST"),
        ("/v1/models/pimp:predict", {"rows": []}, {}, 404, 'the server has "pump"'),
        ("/v1/models/%ff%/versions/x", None, {}, 404, "versions are numbers"),
        ("/predict", {}, {}, 404, "/openapi.json"),
        (INFER, {}, {}, 400, "inputs is missing"),
        (INFER, tensor(shape=[1, -6]), {}, 400, "inputs[0].shape"),
        (INFER, tensor(datatype=None), {}, 400, "inputs[0].datatype"),
        (INFER, tensor(datatype="INT32"), {}, 400, "inputs[0].data is 100.0"),
        (INFER, tensor(shape=[2, 6]), {}, 400, 'tensor "input"'),
        (INFER, binary, {}, 400, "inputs[0].parameters.binary_data_size"),
        (INFER, binary, {"Inference-Header-Content-Length": 999}, 400, "Inference-Header"),
    ]:
        got, reply = server.http(path, body, headers)
        assert (got, cause in reply["error"]) == (status, True), (cause, reply)
    with connect(server.http_address) as connection:
        connection.sendall(b"\x16\x03\x01 no request\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_a_bad_row_fails_closed_beside_the_others(server):
    names = Client(server.address).get_model("pump").features
    row = dict(zip(names, VALUES, strict=True))
    cells = ["stuck", None, [1], np.inf, "x" * 70_000]
    rows = [row | {"flow_m3h": cell} for cell in cells] + [row | {"note": {"any": "NaN"}}]
    *bad, good = server.http(PREDICT, {"rows": rows})[1]["predictions"]
    assert {("flow_m3h" in p["error"], p["is_ood"], p["mean"]) for p in bad} == {(True, True, None)}
    assert good == server.http(PREDICT, {"rows": [VALUES]})[1]["predictions"][0]
    infinite, listed = server.http(PREDICT, {"rows": [[np.inf, *VALUES[1:]], VALUES]})[1][
        "predictions"
    ]
    assert (names[0] in infinite["error"], listed) == (True, good)


def test_advice_names_fields_of_the_request_that_work(server):
    body = {"rows": [[None, *VALUES[1:]]]}
    error = server.http(PREDICT, body)[1]["predictions"][0]["error"]
    assert ("allow_missing" in error, "--" in error) == (True, False)
    assert server.http(PREDICT, body | {"allow_missing": True})[1]["predictions"][0]["imputed"] == 1
    for option in ({"false_alarm_rate": 1e-9}, {"interval_level": 95}, {"similar": 10**6}):
        assert "--" not in server.http(PREDICT, body | option)[1]["error"].split("--allow-s")[0]


def test_advice_names_no_option_that_only_files_have(serve, train, tmp_path):
    lines = [f"2024-{1 + i % 12:02}-{1 + i % 28:02},{i % 7}.5,{i % 7}\n" for i in range(300)]
    (tmp_path / "days.csv").write_text("day,x,y\n" + "".join(lines))
    server = serve(train(tmp_path / "days.csv", "y"), http=True)
    rows = [{"day": "03/04/2024", "x": 1}, {"day": "2024-03-04", "x": "1,234"}]
    answers = server.http("/v1/models/model:predict", {"rows": rows})[1]["predictions"]
    advice = [answer["error"].split("; ")[1] for answer in answers]
    assert advice == ["write it as in 2024-01-31", "give it as a number"]


def test_the_instances_of_kserve_and_tensorflow_serving_are_rows(server):
    body = {"instances": [VALUES], "signature_name": "serving_default"}
    assert server.http(PREDICT, body) == server.http(PREDICT, {"rows": [VALUES]})


def test_a_lone_tensor_may_have_any_name_half_floats_or_a_null(server):
    def outputs(body, headers=None):
        return {one["name"]: one["data"] for one in server.http(INFER, body, headers)[1]["outputs"]}

    halves = np.array([VALUES, [-1e-6, 0, 1, 2, 3, 4], [np.nan, *VALUES[1:]]], np.float16)
    tensor = {"name": "input-0", "datatype": "FP16", "shape": [3, 6]}
    head = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": 36}}]}).encode()
    assert outputs(head + halves.tobytes(), {"Inference-Header-Content-Length": len(head)}) == (
        outputs({"inputs": [tensor | {"datatype": "FP64", "data": halves.tolist()}]})
    )
    whole = [2729, 100, 5, 22, 57, 2]
    for datatype in ("INT32", "INT64", "UINT64", "FP16"):
        tensor |= {"datatype": datatype, "shape": [2, 6], "data": [whole, [None, *whole[1:]]]}
        good, bad = outputs({"inputs": [tensor]})["error"]
        assert (good, "speed_rpm" in bad) == ("", True)


def test_it_follows_the_rfcs_on_targets_empty_lines_dates_and_compression(server):
    def exchange(start, accepted):
        with connect(server.http_address) as connection:
            connection.sendall(f"{start} HTTP/1.1\r\nAccept-Encoding: {accepted}\r\n\r\n".encode())
            reply = http.client.HTTPResponse(connection)
            reply.begin()
            assert reply.status == 200
            assert email.utils.parsedate_to_datetime(reply.headers["Date"]).year > 2020
            return reply.headers["Content-Encoding"], reply.read()

    coding, plain = exchange("\r\n\r\nGET /openapi.json", "gzip; q=0, br")
    assert (coding, "paths" in json.loads(plain)) == (None, True)
    coding, packed = exchange(f"GET http://{server.http_address}/openapi.json", "br, GZIP;q=0.5")
    assert (coding, gzip.decompress(packed)) == ("gzip", plain)


def test_an_idle_connection_is_closed_after_its_timeout(serve, pump_model):
    server = serve(pump_model, "--idle-timeout", 0.1, http=True)
    with connect(server.http_address) as connection:
        connection.settimeout(60)  # The default is longer.
        connection.sendall(b"GET /v2 HTTP/1.1\r\n\r\n")
        assert connection.makefile("rb").read().startswith(b"HTTP/1.1 200")


def test_an_empty_object_is_a_row_of_gaps(server):
    [answer] = server.http(PREDICT, {"rows": [{}], "allow_missing": True})[1]["predictions"]
    assert (answer["imputed"], answer["error"]) == (len(VALUES), None)


def test_similar_rows_are_forbidden_unless_allowed(server):
    assert server.http(PREDICT, {"rows": [VALUES], "similar": 1})[0] == 403


def test_one_connection_serves_many_requests_however_they_are_framed(server):
    body = json.dumps({"rows": [VALUES] * 1000}).encode()
    connection = http.client.HTTPConnection(server.http_address)
    connection.connect()
    first, replies = connection.sock, set()
    for data, headers in [
        (body, {}),
        (iter([body[:7], body[7:]]), {}),
        (gzip.compress(body), {"Content-Encoding": "gzip"}),
        (body, {"Expect": "100-continue"}),
    ]:
        connection.request("HEAD", "/v1/models")
        assert connection.getresponse().read() == b""
        connection.request("POST", PREDICT, data, headers)
        replies.add(connection.getresponse().read())
    assert connection.sock is first
    assert [len(json.loads(reply)["predictions"]) for reply in replies] == [1000]
    first.sendall(b"GET /v2 HTTP/1.1\r\n\r\n" * 2 + b"GET /v2 HTTP/1.0\r\n\r\n")
    assert first.makefile("rb").read().count(b" 200 OK") == 3


def test_a_caller_that_dawdles_is_dropped(serve, pump_model):
    server = serve(pump_model, "--transfer-timeout", 0.2, http=True)
    for start in (
        b"",
        b"POST /v1",
        f"POST {PREDICT} HTTP/1.1\r\nContent-Length: 9\r\n\r\n{{".encode(),
    ):
        with connect(server.http_address) as connection:
            connection.sendall(start)
            assert connection.recv(1) == b""


def test_hanging_up_stops_the_work(serve, pump_model):
    server = serve(pump_model, "--threads", 1, http=True)
    body = json.dumps({"rows": [VALUES] * 20_000, "explain": 6}).encode()
    post(server.http_address, PREDICT, body, {}).close()
    wait_for(lambda: server.metric("farpoint_requests_total", code="CANCELLED"), "the work to stop")
    assert server.metric("farpoint_rows_total") == 0


def test_a_request_under_way_is_answered_during_the_drain(serve, pump_model):
    server = serve(pump_model, "--drain-timeout", 100, http=True)
    body = json.dumps({"rows": [VALUES]}).encode()
    headers = {"Content-Length": len(body), "Expect": "100-continue"}
    with post(server.http_address, PREDICT, b"", headers) as slow, connect(server.http_address):
        assert slow.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        server.process.send_signal(signal.SIGTERM)

        def refuses():
            with contextlib.suppress(ConnectionError):
                return server.http("/v1/models")[0] == 503
            return True

        wait_for(refuses, "the port to close")
        slow.sendall(body)
        reply = slow.makefile("rb").read()
        assert reply.startswith(b"HTTP/1.1 200")
        assert b"Connection: close" in reply
        assert server.process.wait(50) == 0
