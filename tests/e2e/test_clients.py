"""The Python package and the examples, against a real server."""

import datetime
import io
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from harness import PATIENCE, ROOT, csv_rows, free_address, run, wait_for

import farpoint as package
from farpoint import Client

SOURCE = ROOT / "client/python"
WITH_PACKAGE = os.environ | {"PYTHONPATH": str(SOURCE)}


@pytest.fixture(scope="module")
def table(sensors):
    table = pd.read_csv(sensors("--rows", 600))
    table.loc[::9, "bearing_c"] = None
    return table.assign(
        site=np.where(table.ambient_c > 21, "south", "north"),
        valve_open=table.flow_m3h > 90,
        stage=table.speed_rpm // 1000,
        day=np.where(table.pressure_bar > 4, "2024-01-01", "2024-01-02"),
    )


@pytest.fixture(scope="module")
def mixed_model(train, table, tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "mixed.csv"
    table.to_csv(path, index=False)
    return train(path, "power_kw", "--categorical", "stage", name="mixed")


@pytest.fixture
def server(serve, pump_model, mixed_model, tmp_path):
    shutil.copy(pump_model, tmp_path)
    shutil.copy(mixed_model, tmp_path)
    return serve(tmp_path, "--max-rows", 1000, "--drain-timeout", 0)


@pytest.fixture
def client(server):
    with Client(server.address, batch_rows=64) as client:
        yield client


def test_a_frame_gets_the_programs_answers_and_keeps_its_index(
    client, table, mixed_model, farpoint
):
    rows = table.head(150).iloc[:, ::-1].set_axis([f"row {i // 2}" for i in range(150)]).copy()
    rows.iloc[0, rows.columns.get_loc("site")] = "moon"
    rows.iloc[1, rows.columns.get_loc("flow_m3h")] = None
    options = {"false_alarm_rate": 0.2, "interval_level": 0.5, "explain": 2}
    answers = client.predict("mixed", rows, detail=True, **options)

    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    printed = farpoint("predict", mixed_model, "-", "--detail", *flags, input=rows.to_csv()).stdout
    expected = pd.read_csv(io.StringIO(printed))
    expected = expected.fillna(dict.fromkeys(expected.select_dtypes(object), ""))
    expected = expected.astype(answers.dtypes).set_axis(rows.index)
    pd.testing.assert_frame_equal(answers.drop(columns="error"), expected.drop(columns="error"))
    assert list(answers.is_ood[:2]) == [True, True]
    assert answers.ood_features.iloc[0].startswith("site")
    assert list(answers.error != "") == [i == 1 for i in range(150)]
    assert answers.attrs["checksum"] == client.get_model("mixed@1").summary.checksum


def test_every_form_of_the_data_gives_the_same_answers(client, table):
    rows = table.head(5)[client.get_model("mixed").features]
    expected = client.predict("mixed", rows)
    assert list(expected.error) == [""] * 5
    for data in (
        rows.convert_dtypes(),
        rows.astype("category"),
        rows.astype(str),
        rows.rename(columns=str.upper).assign(when=pd.Timestamp(0)),
        rows.assign(day=pd.to_datetime(rows.day), site=rows.site.str.encode("utf-8")),
        rows.assign(valve_open=rows.valve_open.astype(int)),
        list(rows.iloc[:, ::-1].itertuples(index=False)),
        [row for _, row in rows.iloc[:, ::-1].iterrows()],
        [rows.iloc[0].dropna(), rows.iloc[1].rename(str.upper), *rows[2:].to_dict("records")],
        rows.to_dict("list"),
        rows.to_dict("records"),
        rows.to_numpy(),
        rows.to_numpy().tolist(),
    ):
        pd.testing.assert_frame_equal(client.predict("mixed", data), expected, check_exact=True)
    first = rows.iloc[0]
    for row in (first, first.to_dict(), first.dropna().to_dict(), list(first)):
        pd.testing.assert_frame_equal(client.predict("mixed", row), expected[:1])
    backwards = client.predict("mixed", rows.to_numpy()[:, ::-1], columns=rows.columns[::-1])
    pd.testing.assert_frame_equal(backwards, expected)
    pd.testing.assert_frame_equal(client.predict("mixed", rows[:0]), expected[:0])


def test_an_arrow_table_goes_by_its_names(server, table, tool, tmp_path):
    table.head(9).to_csv(tmp_path / "rows.csv", index=False)
    script = f"""if True:
        import farpoint, pandas, pyarrow
        rows = pandas.read_csv("rows.csv")
        client = farpoint.Client("{server.address}")
        backwards = pyarrow.Table.from_pandas(rows.iloc[:, ::-1])
        assert client.predict("mixed", backwards).equals(client.predict("mixed", rows))"""
    run(tool("python"), "-c", script, cwd=tmp_path, env=WITH_PACKAGE)


def test_a_cell_that_cannot_travel_fails_only_its_row(client, table):
    rows = table.head(4).assign(site=[b"\xff", "\udcff", "x" * 20_000_000, "north"])
    errors = list(client.predict("mixed", rows).error)
    assert [error.partition(" holds ")[0] for error in errors] == ['column "site"'] * 3 + [""]


def test_long_texts_go_in_smaller_batches(serve, mixed_model, table):
    rows = table.sample(8200, replace=True, random_state=0).assign(site="é" * 1024)
    with Client(serve(mixed_model).address) as client:
        assert list(client.predict("mixed", rows).error) == [""] * 8200


def test_any_column_may_have_a_gap_if_that_is_allowed(client, table):
    row = table.iloc[1].to_dict()
    assert "flow_m3h" in client.predict("mixed", row | {"flow_m3h": None}).error[0]
    answer = client.predict("mixed", row | {"flow_m3h": None}, allow_missing=True)
    assert (answer.error[0], answer.imputed[0]) == ("", 1)
    del row["flow_m3h"]
    pd.testing.assert_frame_equal(client.predict("mixed", row, allow_missing=True), answer)


def test_times_go_in_any_form_and_identifiers_need_not_go(serve, train, farpoint, tmp_path):
    times = pd.date_range("2024-03-01", periods=600, freq="37min")
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"ticket": [f"T-{i:04}-{i * 7919 % 997}x" for i in range(600)]})
    table = table.assign(at=times, load=rng.normal(size=600).round(3), y=np.sin(times.hour / 4))
    table.to_csv(tmp_path / "times.csv", index=False)
    model = train(tmp_path / "times.csv", "y")
    server = serve(model, http=True)
    printed = csv_rows(farpoint("predict", model, tmp_path / "times.csv").stdout)
    expected = [float(row["mean"]) for row in printed[:3]]
    assert len(set(expected)) == 3

    rows, at = table.head(3).drop(columns="ticket"), table["at"][:3]
    zoned = at.dt.tz_localize("UTC").dt.tz_convert(datetime.timezone(datetime.timedelta(hours=-7)))
    seconds = [time.timestamp() for time in zoned]
    with Client(server.address) as client:
        for data in (
            table.head(3),
            *(rows.assign(at=form) for form in (at, zoned, zoned.astype(str), seconds)),
            rows.assign(at=zoned).to_dict("records"),
            rows.assign(at=[at[0].to_pydatetime(), zoned[1], at[2].to_datetime64()]),
        ):
            assert list(client.predict("model", data)["mean"]) == expected
        assert client.predict("model", rows[:1])["mean"][0] == expected[0]
        assert '"at"' in client.predict("model", rows.assign(at=pd.NaT)).error[0]
    for form in (seconds, [time.isoformat() for time in zoned]):
        body = {"rows": rows.assign(at=form).to_dict("records")}
        reply = server.http("/v1/models/model:predict", body)[1]
        assert [answer["mean"] for answer in reply["predictions"]] == expected


def test_both_clients_match_names_alike(serve, train, farpoint, tmp_path):
    features = ["t", "T", "Flow Rate", "max_load"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=features).round(3)
    table.assign(y=table @ [1, 2, 3, 4]).to_csv(tmp_path / "names.csv", index=False)
    server = serve(train(tmp_path / "names.csv", "y"))
    client, rows = Client(server.address), table.head(2)
    expected = list(client.predict("model", rows)["mean"])
    for names, found in [
        (["t", "T", "flowrate", "MAX-LOAD"], True),
        (["# t", "T", "flow_rate", "max load"], True),
        (["t", "T", "\uff26low Rate", "max_load"], True),
        (["t", "T", "Flow Rate", "maxload"], False),
        (["t", "other", "Flow Rate", "max_load"], False),
        (["t", "T", "flow rate", "max_load", "FLOW RATE"], False),
    ]:
        frame = rows.assign(spare=0.5).iloc[:, : len(names)].set_axis(names, axis=1)
        command = ["predict", "model", "-", "--server", server.address]
        printed = farpoint(*command, input=frame.to_csv(index=False), status=0 if found else 1)
        for data in (frame, frame.to_dict("records")):
            if found:
                assert [float(row["mean"]) for row in csv_rows(printed.stdout)] == expected
                assert list(client.predict("model", data)["mean"]) == expected
            else:
                with pytest.raises(package.InvalidRequestError):
                    client.predict("model", data)


def test_a_model_is_looked_up_only_when_it_has_changed(
    serve, pump_model, mixed_model, table, tmp_path
):
    shutil.copy(pump_model, tmp_path / "m.farpoint")
    server = serve(tmp_path, "--poll-interval", 0.01)
    with Client(server.address) as client:
        for _ in range(3):
            client.predict("m", table[:2])
        assert server.metric("farpoint_requests_total", method="GetModel") == 1
        for model, data in [(mixed_model, table[:2]), (pump_model, table.drop(columns="site")[:2])]:
            shutil.copy(model, tmp_path / "m.farpoint")
            checksum = Client(serve(model).address).get_model(model.stem).summary.checksum
            wait_for(lambda c=checksum: client.get_model("m").summary.checksum == c, "the change")
            assert client.predict("m", data).attrs["checksum"] == checksum


def test_images_go_as_arrays_of_pixels(serve, farpoint, tmp_path):
    def write_idx(name, array):
        sizes = np.array(array.shape, dtype=">u4").tobytes()
        (tmp_path / name).write_bytes(bytes([0, 0, 8, array.ndim]) + sizes + array.tobytes())
        return tmp_path / name

    labels = np.arange(200, dtype=np.uint8) % 2
    images = np.random.default_rng(0).integers(0, 100, (200, 8, 10), dtype=np.uint8)
    images[labels == 1, :4] += 150
    data, model = write_idx("images", images), tmp_path / "shapes.farpoint"
    flags = ["--labels", write_idx("labels", labels), "--steps", 10, "--inducing", 4]
    farpoint("train", data, "--family", "distdcgp", "--out", model, *flags)
    server = serve(model)

    printed = farpoint("predict", model, data).stdout
    assert farpoint("predict", "shapes", data, "--server", server.address).stdout == printed
    expected = pd.read_csv(io.StringIO(printed)).prob_1.to_numpy()
    with Client(server.address, batch_rows=64) as client:
        for array in (images, images[..., np.newaxis], images.reshape(200, -1)):
            assert client.predict("shapes", array).prob_1.to_numpy() == pytest.approx(expected)
        assert client.predict("shapes", images[0]).prob_1[0] == pytest.approx(expected[0])
        with pytest.raises(package.InvalidRequestError, match="8, 10, 1"):
            client.predict("shapes", images.transpose(0, 2, 1))


def test_faults_raise_exceptions_that_name_them(server, client, table):
    with pytest.raises(package.ModelNotFoundError, match="no version 2; it has 1"):
        client.predict("pump@2", table)
    with pytest.raises(package.InvalidRequestError, match=r"lacks the columns \['flow_m3h'\]"):
        client.predict("pump", table.drop(columns="flow_m3h"))
    with pytest.raises(package.InvalidRequestError, match=r"shape \(6, 4\), but rows of 6"):
        client.predict("pump", np.ones((6, 4)))
    with pytest.raises(package.InvalidRequestError, match="level"):
        client.predict("pump", table, interval_level=95)
    with pytest.raises(package.LimitExceededError, match="limit is 1000"):
        Client(server.address).predict("pump", np.ones((1001, 6)))
    # gRPC rounds a deadline up to a millisecond, in which a real server may answer.
    silent = socket.create_server(("127.0.0.1", 0))
    with silent, pytest.raises(package.DeadlineExceededError):
        Client(f"127.0.0.1:{silent.getsockname()[1]}", deadline=0.01).list_models()


def test_calls_take_turns_and_outlive_a_replica(serve, pump_model, server):
    other = serve(pump_model, "--drain-timeout", 0)
    with Client([server.address, other.address], retries=1) as client:
        assert {len(client.list_models()) for _ in range(2)} == {1, 2}
        server.stop()
        assert {len(client.list_models()) for _ in range(2)} == {1}
        other.stop()
        with pytest.raises(package.UnavailableError):
            client.list_models()


def test_replicas_share_the_predictions_even_if_one_lacks_a_version(
    serve, pump_model, table, tmp_path
):
    (tmp_path / "pump/2").mkdir(parents=True)
    shutil.copy(pump_model, tmp_path / "pump/2/model.farpoint")
    rows = table.dropna().head(3)
    with Client([serve(pump_model).address, serve(tmp_path).address], batch_rows=1) as client:
        assert {client.predict("pump", rows[:1]).attrs["version"] for _ in range(2)} == {1, 2}
        assert len(client.predict("pump", rows)) == 3


def test_a_frozen_replica_is_given_up(serve, spawn, pump_model, tool):
    frozen, sound = serve(pump_model), serve(pump_model)
    script = f"""if True:
        import farpoint, sys
        client = farpoint.Client("{frozen.address},{sound.address}")
        for _ in range(2):
            assert client.list_models() == client.list_models()
            print("answered", flush=True)
            sys.stdin.read()"""
    # Debian's gRPC and the newest, which has a setting of its own for this.
    callers = [
        spawn(python, "-c", script, stdin=subprocess.PIPE, env=WITH_PACKAGE)
        for python in (sys.executable, tool("python"))
    ]
    for caller in callers:
        caller.wait_for_log("answered")
    frozen.process.send_signal(signal.SIGSTOP)
    try:
        for caller in callers:
            caller.process.stdin.close()
        for caller in callers:
            assert caller.process.wait(PATIENCE) == 0, caller.log
    finally:
        frozen.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("language", ["c++", "python"])
def test_retries_find_a_server_that_comes_late(language, program, spawn, serve, pump_model):
    with socket.create_server(("127.0.0.1", 0)) as absent:
        address = f"127.0.0.1:{absent.getsockname()[1]}"
        call = f"import farpoint; farpoint.Client('{address}', retries=30).get_model('pump')"
        commands = {
            "c++": [program, "inspect", "pump", "--server", address, "--retries", 30],
            "python": [sys.executable, "-c", call],
        }
        # Left on, gRPC's own poll reconnects after 5 s, which is too late for the default retries.
        quiet = {"GRPC_CLIENT_CHANNEL_BACKUP_POLL_INTERVAL_MS": "0", "PYTHONPATH": str(SOURCE)}
        caller = spawn(*commands[language], env=os.environ | quiet)
        absent.settimeout(PATIENCE)
        absent.accept()[0].close()
    serve(pump_model, "--listen", address)
    assert caller.process.wait(PATIENCE) == 0, caller.log


def test_loopback_is_reached_without_the_proxy(server, farpoint):
    environment = {k: v for k, v in WITH_PACKAGE.items() if "proxy" not in k.lower()}
    environment["https_proxy"] = f"http://{free_address()}"
    for address in (server.address, server.address.replace("127.0.0.1", "dns:///localhost")):
        farpoint("inspect", "pump", "--server", address, "--retries", 0, env=environment)
        call = f"import farpoint; farpoint.Client('{address}', retries=0).list_models()"
        run(sys.executable, "-c", call, env=environment)


@pytest.fixture
def name_server():
    """A DNS server on loopback, with its address and the list of addresses that every name has."""
    hosts = []

    def answer():
        while query := (received := listener.recvfrom(512))[0]:
            end = query.index(0, 12) + 5
            found = list(hosts) if query[end - 4 : end - 2] == b"\0\1" else []
            head = query[:2] + struct.pack(">5H", 0x8180, 1, len(found), 0, 0) + query[12:end]
            record = struct.pack(">HHHIH", 0xC00C, 1, 1, 0, 4)
            records = b"".join(record + socket.inet_aton(host) for host in found)
            listener.sendto(head + records, received[1])

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=answer)
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}", hosts
        listener.sendto(b"", listener.getsockname())
        thread.join()


@pytest.mark.parametrize("language", ["c++", "python"])
def test_calls_follow_a_name_to_new_replicas(
    language, name_server, program, spawn, serve, pump_model, table
):
    resolver, hosts = name_server
    port = free_address().split(":")[1]

    def start(number):
        hosts[:] = [f"127.0.0.{number}"]
        return serve(pump_model, "--listen", f"{hosts[0]}:{port}", "--drain-timeout", 0)

    target, replica = f"dns://{resolver}/replicas.test:{port}", start(21)
    script = f"""if True:
        import farpoint, json, sys
        client = farpoint.Client("{target}")
        for line in sys.stdin:
            print("mean", client.predict("pump", json.loads(line))["mean"][0], flush=True)"""
    commands = {
        "c++": [program, "predict", "pump", "-", "--server", target, "--format=jsonl"],
        "python": [sys.executable, "-c", script],
    }
    environment = {k: v for k, v in WITH_PACKAGE.items() if "proxy" not in k.lower()}
    caller = spawn(*commands[language], stdin=subprocess.PIPE, text=True, env=environment)
    for step in range(1, 4):
        print(table.iloc[1].to_json(), file=caller.process.stdin, flush=True)
        caller.wait_for_log(f"(?s)(mean.*){{{step}}}")
        old, replica = replica, start(21 + step)
        old.stop()


def test_a_users_own_headers_hide_none_of_ours(tmp_path):
    for path in [*ROOT.glob("client/*.h"), *ROOT.glob("model/*/*.h"), ROOT / "client/client.h"]:
        own = tmp_path / path.relative_to(ROOT)
        own.parent.mkdir(parents=True, exist_ok=True)
        own.write_text("#error the user's own\n")
    headers = "".join(f'#include "farpoint/{p.name}"\n' for p in ROOT.glob("include/farpoint/*.h"))
    run(
        "c++",
        "-std=c++20",
        "-MM",
        "-MG",
        "-I",
        tmp_path,
        "-I",
        ROOT / "include",
        "-xc++",
        "-",
        input=headers,
    )


def test_the_examples_run(server, program, sensors):
    rows = sensors("--rows", 500, "--seed", 3)
    command = [sys.executable, ROOT / "examples/predict.py", server.address, "pump", rows]
    printed = run(*command, env=WITH_PACKAGE).stdout
    answers = Client(server.address).predict("pump", pd.read_csv(rows))
    assert f"pump@1 flags {answers.is_ood.sum()} of 500 rows" in printed

    first = rows.read_text().splitlines()[1].split(",")[:-1]
    printed = run(
        program.parent / "examples/predict_example", server.address, "pump", *first
    ).stdout
    fields = dict(line.split(": ") for line in printed.splitlines())
    assert float(fields["mean"]) == pytest.approx(answers["mean"][0], rel=1e-5)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_package_installs(origin, server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    shutil.copytree(SOURCE, folder / "repository/client/python")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    if origin == "wheel":
        run(*pip, "wheel", *offline, "./repository/client/python", cwd=folder)
        (source,) = folder.glob("farpoint-*.whl")
    else:
        identity = "-c user.name=test -c user.email=test@example.com"
        for step in ("init", "add .", f"{identity} commit -m package"):
            run("git", *step.split(), cwd=folder / "repository")
        source = f"git+file://{folder}/repository#subdirectory=client/python"
    run(*pip, "install", *offline, "--target", folder / "site", source)
    script = f"import farpoint; print(farpoint.Client('{server.address}').list_models()[1].name)"
    assert run(sys.executable, "-c", script, cwd=folder / "site").stdout == "pump\n"
    assert (folder / "site/farpoint/py.typed").exists()


def test_the_generated_messages_are_current(tmp_path):
    protos = ["farpoint/v1/schema.proto", "farpoint/v1/prediction.proto"]
    run(
        "protoc", "-I", ROOT / "proto", f"--python_out={tmp_path}", f"--pyi_out={tmp_path}", *protos
    )
    made = {file.name: file.read_text() for file in tmp_path.glob("farpoint/v1/*")}
    kept = {file.name: file.read_text() for file in SOURCE.glob("farpoint/v1/*_pb2.py*")}
    assert made == kept, "run the protoc command of docs/api.md"
