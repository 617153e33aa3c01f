"""`serve --log-rows`, and the IDs that replies echo."""

import contextlib
import fcntl
import json
import os
import resource
import signal
import threading

import grpc
import pandas as pd
import pytest
from google.protobuf.struct_pb2 import Struct
from harness import run, wait_for

from farpoint import Client, UnavailableError
from farpoint.v1 import prediction_pb2 as pb

PREDICT = "/v1/models/model:predict"
ROW = {"size": 1.5, "colour": "green", "depth": 2}


@pytest.fixture(scope="module")
def orders(paints):
    """The paints, with an identifier."""
    table = pd.read_csv(paints)
    return table.assign(order=[f"A-{number}" for number in table.index])


@pytest.fixture(scope="module")
def model(train, orders, tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "orders.csv"
    orders[:1000].to_csv(path, index=False)
    return train(path, "cost")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def lines(log):
    files = sorted(log.glob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def logged(server, log, rows):
    wait_for(lambda: server.metric("farpoint_logged_rows_total") == rows, f"{rows} rows")
    return lines(log)


def call(server, **fields):
    with grpc.insecure_channel(server.address) as channel:
        request = pb.PredictRequest(model="model", **fields).SerializeToString()
        reply = channel.unary_unary("/farpoint.v1.PredictionService/Predict")(request)
    return pb.PredictResponse.FromString(reply)


def test_every_form_of_request_is_logged_as_sent_and_has_its_id_echoed(serve, model, log):
    server = serve(model, "--log-rows", log, http=True)
    rows = [ROW | {"id": 4242}, ROW | {"order": "A-1", "colour": 'mau"vé'}, ROW | {"size": "big"}]
    answers = server.http(PREDICT, {"rows": rows})[1]["predictions"]
    assert [answer["id"] for answer in answers] == [4242, "A-1", None]
    body = {"rows": [ROW | {"loan": 7, "id": "other"}], "id_column": "loan"}
    assert server.http(PREDICT, body)[1]["predictions"][0]["id"] == 7
    assert server.http(PREDICT, {"rows": [ROW], "ids": ["j"]})[1]["predictions"][0]["id"] == "j"

    (struct := Struct()).update(ROW)
    features = dict(struct.fields)
    assert call(server, rows=[{"id": "g", "features": features}]).predictions[0].id == "g"
    columns = [{"name": k, "texts": [str(v)]} for k, v in ROW.items()]
    assert call(server, packed={"columns": columns, "ids": ["p"]}).ids == ["p"]
    tensors = [{"name": k, "datatype": "BYTES", "shape": [1], "data": [v]} for k, v in ROW.items()]
    tensors += [{"name": "id", "datatype": "INT64", "shape": [1], "data": [2**62 + 1]}]
    outputs = server.http("/v2/models/model/infer", {"id": "q", "inputs": tensors})[1]["outputs"]
    assert (outputs[-1]["name"], outputs[-1]["data"]) == ("id", [str(2**62 + 1)])

    found = logged(server, log, 8)
    assert [line["id"] for line in found] == [4242, "A-1", None, 7, "j", "g", "p", 2**62 + 1]
    for line, row, answer in zip(found, rows, answers, strict=False):
        assert line == {"time": line["time"], "model": "model", "version": 1} | row | answer
        assert pd.Timestamp(line["time"]).year > 2020
    assert (found[3]["input_id"], found[7]["request_id"]) == ("other", "q")
    assert {line["mean"] for line in found[3:]} == {answers[0]["mean"]}
    assert [path.stat().st_mode & 0o777 for path in (log, *log.iterdir())] == [0o700, 0o600]


def test_ids_that_do_not_fit_the_rows_are_refused(serve, model):
    server = serve(model, http=True)
    for fields, cause in [({"ids": []}, "one ID for each row"), ({"id_column": "x"}, "no such")]:
        status, reply = server.http(PREDICT, {"rows": [ROW], **fields})
        assert (status, cause in reply["error"]) == (400, True)
    with pytest.raises(grpc.RpcError, match="2 IDs for 1 row"):
        call(server, packed={"values": [1, 2, 3], "ids": ["a", "b"]})


def test_the_clients_send_ids_and_new_categories_and_commands_read_the_log(
    serve, model, orders, log, farpoint, tmp_path
):
    server = serve(model, "--log-rows", log)
    rows = orders[1000:1300].drop(columns="cost").assign(secret="x").reset_index(drop=True)
    rows.loc[::50, "colour"] = "mauve"
    farpoint("predict", "model", "-", "--server", server.address, input=rows[:200].to_csv())
    with Client(server.address, batch_rows=30) as client:
        assert "id" not in client.predict("model", rows[200:250])
        assert list(client.predict("model", rows[250:], ids="order").id) == list(rows.order[250:])
    found = pd.DataFrame(logged(server, log, 300))
    pd.testing.assert_frame_equal(found[list(rows.columns[:-1])], rows.drop(columns="secret"))
    assert ("secret" in found, list(found.id)) == (False, list(rows.order))
    again = farpoint("predict", model, log, "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["mean"] for line in again] == list(found["mean"])
    farpoint("drift", model, *log.iterdir())
    farpoint("train", log, "--features", "size,depth", "--out", tmp_path / "guard.farpoint")

    flags = ["--server", server.address, "--id"]
    farpoint("predict", "model", "-", *flags, "secret", input=rows[:1].to_csv())
    assert logged(server, log, 301)[-1]["id"] == "x"
    assert (
        '"typo"'
        in farpoint("predict", "model", "-", *flags, "typo", input=rows.to_csv(), status=1).stderr
    )


def test_features_keep_their_names_beside_the_logs_own(serve, train, paints, log, tmp_path):
    table = pd.read_csv(paints)[:600].set_axis(["Time", "model", "mean", "version"], axis=1)
    table.to_csv(tmp_path / "table.csv", index=False)
    server = serve(train(tmp_path / "table.csv", "version"), "--log-rows", log, http=True)
    row = {"Time": 1.5, "model": "green", "mean": 2, "upper": "mine"}
    [answer] = server.http(PREDICT, {"rows": [row]})[1]["predictions"]
    [line] = logged(server, log, 1)
    assert [line[name] for name in ("Time", "model", "mean", "input_upper")] == list(row.values())
    assert [line[name] for name in ("served_mean", "upper")] == [answer["mean"], answer["upper"]]
    assert (line["served_version"], "version" in line, "time" in line) == (1, False, False)


def test_the_oldest_files_make_room_and_other_files_stay(serve, model, orders, log):
    log.mkdir()
    (log / "notes.txt").write_text("x" * 100_000)
    server = serve(model, "--log-rows", log, "--max-log-rows-bytes", "128KiB")
    with Client(server.address) as client:
        client.predict("model", orders[:1000])
    ids = [line["id"] for line in logged(server, log, 1000)]
    assert 100_000 < sum(file.stat().st_size for file in log.glob("*.jsonl")) <= 128 << 10
    assert sorted(ids) == sorted(orders.order[1000 - len(ids) : 1000])
    assert (log / "notes.txt").exists()


def test_a_full_disk_loses_counted_rows_and_no_answer(serve, model, orders, log):
    server = serve(model, "--log-rows", log)
    with Client(server.address) as client:
        client.predict("model", orders[:3])
        logged(server, log, 3)
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10_000, limits[1]))
        assert set(client.predict("model", orders[:100]).error) == {""}
        wait_for(lambda: server.metric("farpoint_unlogged_rows_total") == 100, "the count")
        assert len(lines(log)) == 3
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        client.predict("model", orders[:4])
        assert len(logged(server, log, 7)) == 7
        run("rm", "-r", log)
        client.predict("model", orders[:2])
        assert len(logged(server, log, 9)) == 2
    assert server.log.count("rows are not logged until") == 1


def test_a_disk_that_hangs_holds_up_no_answer(serve, model, log):
    server = serve(model, "--log-rows", log, http=True)
    server.http(PREDICT, {"rows": [ROW]})
    logged(server, log, 1)
    [path] = log.iterdir()
    # While this lease lasts, the server's attempt to open its file does not return.
    handler = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with path.open() as file:
        wait_for(lambda: take_lease(file), "the lease")
        # Each line repeats the long name, so they come to 80 MB: more than the queue holds.
        columns = [
            {"name": k, "texts": [str(v)] * 800} for k, v in (ROW | {"x" * 10**5: 0}).items()
        ]
        assert len(call(server, packed={"columns": columns}).columns[0].numbers) == 800
        lost = server.metric("farpoint_unlogged_rows_total")
        assert (100 < lost < 200, server.metric("farpoint_logged_rows_total")) == (True, 1)
    signal.signal(signal.SIGIO, handler)
    assert len(logged(server, log, 801 - lost)) == 801 - lost


def take_lease(file):
    """It is refused while the server has the file open."""
    with contextlib.suppress(BlockingIOError):
        return fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK) == 0


def test_a_stop_keeps_every_row_and_a_kill_leaves_whole_lines(serve, model, orders, log, farpoint):
    server = serve(model, "--log-rows", log)
    with Client(server.address) as client:
        client.predict("model", orders[:100])
    assert (server.stop(), len(lines(log))) == (0, 100)

    server = serve(model, "--log-rows", log)

    def send():
        with Client(server.address, retries=0) as client, pytest.raises(UnavailableError):  # noqa: PT012
            for _ in range(10_000):
                client.predict("model", orders[:500])

    (sender := threading.Thread(target=send)).start()
    wait_for(lambda: server.metric("farpoint_logged_rows_total") > 2000, "rows")
    server.process.kill()
    sender.join()
    server.process.wait()
    assert farpoint("predict", model, log).stderr == ""
    # A write can be cut short only where a page ends.
    for data in (file.read_bytes() for file in log.iterdir()):
        assert set(data[4095::4096]) == {ord("\n")}


def test_a_directory_that_cannot_be_written_stops_the_start(farpoint, model):
    refusal = farpoint("serve", model, "--log-rows", os.devnull, status=1).stderr
    assert f"cannot write to the directory {os.devnull}" in refusal
