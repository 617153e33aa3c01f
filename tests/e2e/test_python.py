"""The Python package in process, against the command and the server."""

import json
import logging
import os
import pickle
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from harness import ROOT, csv_rows, run
from orders import TINY, TINY_FLAGS, assert_same_answers, orders

import farpoint as package
from farpoint import Client, InvalidRequestError


@pytest.fixture(scope="module")
def model():
    return package.train(orders(1500, 0), "cost", **TINY)


@pytest.fixture(scope="module")
def path(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("model") / "orders.farpoint")
    return path


@pytest.fixture
def rows():
    return orders(300, 1).set_axis([f"order {i // 2}" for i in range(300)])


def csv(table):
    return table.to_csv(index=False)


def test_a_frame_trains_the_model_that_its_file_does(farpoint, path, tmp_path):
    flags = ["--target", "cost", "--categorical", "depot", *TINY_FLAGS]
    farpoint("train", "-", *flags, "--out", tmp_path / "m", input=csv(orders(1500, 0)))
    assert (tmp_path / "m").read_bytes() == path.read_bytes()


def test_every_flag_of_a_command_is_a_keyword(farpoint):
    about_files = {
        "help",
        "help_all",
        "out",
        "json",
        "fail_on_drift",
        "fail_if_worse",
        "summarise",
        "merge",
    }
    methods = ("evaluate", "drift", "learn", "select", "report")
    calls = {"train": package.train} | {name: getattr(package.Predictor, name) for name in methods}
    for command, call in calls.items():
        flags = re.findall(r"^  (?:-.,)?--([a-z-]+)", farpoint(command, "--help-all").stdout, re.M)
        names = {flag.replace("-", "_") for flag in flags}
        assert names - about_files - set(call.__annotations__) == set(), command


def test_the_answers_are_those_of_the_command_and_the_server(farpoint, serve, model, path, rows):
    options = {"explain": 2, "why": 2, "interval_level": 0.5, "false_alarm_rate": 0.2}
    answers = model.predict(rows, detail=True, **options)
    assert answers.index.equals(rows.index)
    with Client(serve(path, "--drain-timeout", 0).address) as client:
        served = client.predict("orders", rows, detail=True, **options)
    pd.testing.assert_frame_equal(answers, served, check_exact=True)

    printed = farpoint("predict", path, "-", "--similar=2", "--window=5", input=csv(rows)).stdout
    assert_same_answers(model.predict(rows, similar=2, window=5), printed)


def test_every_form_of_data_gets_the_same_answers(model, rows, tmp_path):
    rows = rows.drop(columns="cost").reset_index(drop=True)
    expected = model.predict(rows)
    (tmp_path / "rows.csv").write_text(csv(rows))
    for data in (
        rows.iloc[:, ::-1].assign(unused=[{"a": 1}] * len(rows)),
        rows.astype(object),
        rows.astype({"town": "category", "express": "boolean", "weight": "Float64"}),
        rows.assign(placed=rows.placed.dt.tz_convert(None)),
        rows.to_numpy(),
        rows.to_dict("records"),
        rows.to_dict("list"),
        tmp_path / "rows.csv",
    ):
        pd.testing.assert_frame_equal(model.predict(data), expected, check_exact=True)
    pd.testing.assert_frame_equal(model.predict(rows.iloc[0].to_dict()), expected[:1])
    pd.testing.assert_frame_equal(model.predict(rows[:0]), expected[:0])


def test_answers_are_an_ordinary_frame_of_their_own(model, rows):
    first, second = model.predict(rows), model.predict(rows)
    first.iloc[0, 0], first.columns.name, first.index.name = -1, "output", "order"
    first["extra"] = 1
    assert first["mean"].iloc[0] == -1
    pd.testing.assert_frame_equal(model.predict(rows), second)
    assert rows.index.name is None


def test_a_bad_row_has_an_error_in_the_words_of_python(model, rows):
    rows = rows[:5].assign(weight=[5, None, "--heavy", np.inf, 5], town=[*"aaaa", b"\xff"])
    answers = model.predict(rows)
    assert list(answers.error) == [
        "",
        'column "weight" has no value; give one, or use allow_missing= to have it imputed',
        'column "weight" holds "--heavy", which is not a number',
        'column "weight" is infinite',
        'column "town" holds text that is not UTF-8',
    ]
    assert answers.is_ood[1:].all()
    assert model.predict(rows, allow_missing=True).error.iloc[1] == ""


def test_a_bad_call_raises_in_the_words_of_python(model, rows, tmp_path):
    for call, error, words in (
        (lambda: model.predict(rows.drop(columns="town")), InvalidRequestError, "'town'"),
        (lambda: model.predict(np.zeros((2, 3))), InvalidRequestError, r"shape \(2, 3\)"),
        (lambda: model.predict(rows, threads=0), InvalidRequestError, "threads= must be"),
        (lambda: model.predict(rows, explain="x"), TypeError, "explain= cannot be 'x'"),
        (lambda: model.select(rows, 0), InvalidRequestError, "rows= must be"),
        (lambda: model.evaluate(rows, labels=[1]), InvalidRequestError, "labels= has shape"),
        (lambda: model.learn(), InvalidRequestError, "faults="),
        (lambda: model.save(tmp_path / "no/file"), FileNotFoundError, "no/file"),
        (lambda: package.load(tmp_path / "absent"), FileNotFoundError, "absent"),
        (lambda: package.load(__file__), InvalidRequestError, "model"),
        (lambda: package.train(3), TypeError, "not int"),
        (lambda: package.train(rows, "price"), InvalidRequestError, '"price"'),
        (lambda: package.train(rows, "cost", learning_rate=0), ValueError, "learning_rate= must"),
        (lambda: package.train(rows, "town", task="regression"), ValueError, 'task="regression"'),
        (lambda: package.train(rows.assign(a=[{}] * 300)), ValueError, '"a" holds rec.*ignore='),
    ):
        with pytest.raises(error, match=words):
            call()


def test_evaluate_drift_and_report_are_those_of_the_commands(farpoint, model, path, rows, tmp_path):
    def printed(command, table, *flags):
        return json.loads(farpoint(command, path, "-", "--json", *flags, input=csv(table)).stdout)

    assert model.evaluate(rows) == printed("evaluate", rows)
    assert model.evaluate(rows.drop(columns="cost"), labels=rows.cost) == model.evaluate(rows)
    heavy = rows.assign(weight=rows.weight + 10)
    [unfamiliar] = model.evaluate(rows, ood={"heavy": heavy})["ood"]
    assert (unfamiliar["file"], unfamiliar["flagged_rate"]) == ("heavy", 1)

    assert model.drift(heavy) == printed("drift", heavy)
    assert model.drift(heavy)["columns"][0]["name"] == "weight"
    assert model.drift(heavy, ignore="weight") == printed("drift", heavy, "--ignore", "weight")
    assert model.drift(rows, by="town") == printed("drift", rows, "--by", "town")

    page = model.report(rows, tmp_path / "page.html", title="Orders of May")
    assert "Orders of May" in page
    assert (tmp_path / "page.html").read_text() == page


def test_learn_and_select_are_those_of_the_commands(farpoint, model, path, rows, tmp_path):
    new = rows.assign(town="Dover", cost=rows.cost + 8)
    learned = model.learn(new, threads=1)
    farpoint("learn", path, "-", "--threads=1", "--out", tmp_path / "m", input=csv(new))
    assert package.load(tmp_path / "m").summary.checksum == learned.summary.checksum
    rmse = learned.changes.xs("rmse", level="score").iloc[0]
    assert rmse.after < rmse.before / 2
    [reason] = model.evaluate(new, against=learned)["against"]["reasons"]
    assert "look like the training rows of the older model" in reason
    assert not learned.evaluate(new, against=path)["against"]["worse"]

    chosen = model.select(rows, 7)
    printed = csv_rows(farpoint("select", path, "-", "--rows=7", input=csv(rows)).stdout)
    assert list(chosen.weight) == [float(row["weight"]) for row in printed]
    assert chosen.dtypes.equals(rows.dtypes)
    (tmp_path / "pool.csv").write_text(csv(rows))
    assert model.select(tmp_path / "pool.csv", 7).to_dict("records") == printed


def test_arrays_vectors_classes_and_guards():
    x = np.random.default_rng(0).normal(size=(600, 3))
    labels = np.where(x[:, 0] > 0, "up", "down")
    classifier = package.train(x, labels=labels, **TINY)
    assert classifier.features == ["x0", "x1", "x2"]
    assert (classifier.predict(x).predicted_label == labels).mean() > 0.9

    guard = package.train(pd.DataFrame({"v": list(x)}), false_alarm_rate=0.05)
    assert guard.features == ["v_0", "v_1", "v_2"]
    answers = guard.predict(pd.DataFrame({"v": list(2 * x)}))
    pd.testing.assert_frame_equal(answers, guard.predict(2 * x))
    assert 0.1 < answers.is_ood.mean() < 0.9
    assert list(answers.is_ood) == list(answers.ood_score > guard.ood_threshold)


def test_images_come_from_a_folder_or_an_array(farpoint, bar_model, bars):
    model = package.load(bar_model)
    printed = csv_rows(farpoint("predict", bar_model, bars).stdout)
    assert list(model.predict(bars).predicted_label) == [row["predicted_label"] for row in printed]
    images = np.full((2, 12, 12), 20, dtype=np.uint8)
    images[0, 5, :] = images[1, :, 5] = 220
    assert list(model.predict(images).predicted_label) == ["flat", "upright"]


def test_it_pickles_and_shows_itself(model, rows):
    copy = pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(copy.predict(rows), model.predict(rows), check_exact=True)
    assert "regression of cost" in repr(copy)
    assert re.search(r"(?s)false alarms.*<th>town</th>\s*<td>3 categories", copy._repr_html_())


def test_progress_and_notes_are_shown(rows, capsys, caplog):
    steps = []
    table = rows.assign(constant=1)
    with caplog.at_level(logging.WARNING, "farpoint"):
        package.train(table, "cost", **TINY, progress=lambda *now: steps.append(now))
    assert steps[0] == (1, 60)
    assert "ignore= leaves it out" in caplog.text
    assert capsys.readouterr().err == ""
    package.train(rows, "cost", **TINY, progress=True)
    assert "step 1 of 60" in capsys.readouterr().err


def test_threads_share_a_model(model, rows):
    with ThreadPoolExecutor(4) as pool:
        for answers in pool.map(model.predict, [rows] * 8):
            pd.testing.assert_frame_equal(answers, model.predict(rows), check_exact=True)


@pytest.mark.parametrize("call", ["train", "predict", "drift"])
def test_another_thread_runs_and_ctrl_c_stops_it(call, model, rows, tmp_path):
    (tmp_path / "rows.csv").write_text(csv(rows) + csv(rows).partition("\n")[2] * 100)
    endless = [tmp_path / "rows.csv"] * 2000
    calls = {
        "train": lambda: package.train(rows, "cost", steps=10**7),
        "predict": lambda: model.predict(endless),
        "drift": lambda: model.drift(endless),
    }
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            calls[call]()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


def test_the_client_alone_says_how_to_get_the_rest(path):
    script = f"import farpoint; farpoint.Client; farpoint.load('{path}')"
    result = run(sys.executable, "-c", script, cwd=ROOT / "client/python", status=1)
    assert "ImportError: this farpoint package is the client alone" in result.stderr


def test_durations_and_vectors_are_served_as_they_are_answered_in_process(serve, tmp_path):
    random = np.random.default_rng(0)
    waits = pd.to_timedelta(random.integers(1, 900, 200), "s")
    frame = pd.DataFrame({"wait": waits, "v": list(random.normal(size=(200, 3)))})
    model = package.train(frame)
    model.save(tmp_path / "guard.farpoint")
    scores = model.predict(frame).ood_score.tolist()
    records = frame.to_dict("records")
    assert model.predict(records).ood_score.tolist() == scores
    with Client(serve(tmp_path / "guard.farpoint").address) as client:
        for rows in (frame, frame[:1], records):
            assert client.predict("guard", rows).ood_score.tolist() == scores[: len(rows)]
        spoilt = frame[:4].assign(v=[[0, 0, 0], np.nan, [0, 0], [0, 0, 1]])
        for answers in (model.predict(spoilt), client.predict("guard", spoilt)):
            assert list(answers.error != "") == [False, True, True, False]
