"""From the log through late labels, `learn` and the gate to a release, under load."""

import itertools
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from harness import wait_for

from farpoint import Client


def orders(first, count, later):
    """Later orders are larger, and cost more than the earlier ones would suggest."""
    random = np.random.default_rng(first)
    a, b = random.normal(3 * later, 1, count), random.normal(0, 1, count)
    y = np.sin(a) + b + 3 * later + random.normal(0, 0.2, count)
    names = [f"A-{number}" for number in range(first, first + count)]
    return pd.DataFrame({"order": names, "a": a, "b": b, "y": y})


def test_a_decayed_model_is_replaced_without_a_failed_call(train, serve, farpoint, tmp_path):
    orders(0, 800, later=False).to_csv(tmp_path / "train.csv", index=False)
    models, log = tmp_path / "models/m", tmp_path / "log"
    old, new = (models / f"{version}/model.farpoint" for version in (1, 2))
    old.parent.mkdir(parents=True)
    shutil.copy(train(tmp_path / "train.csv", "y", "--steps", 300), old)
    (models / "default_version").write_text("1")
    server = serve(models.parent, "--log-rows", log, "--poll-interval", 0.02, http=True)
    sent, versions, firsts, done = [], set(), itertools.count(1000, 20), threading.Event()

    def call(over_http):
        with Client(server.address, retries=0) as client:
            for _ in range(20_000):
                rows = orders(next(firsts), 20, later=True)
                if over_http:
                    body = {"rows": rows.drop(columns="y").to_dict("records")}
                    reply = server.http("/v1/models/m:predict", body)[1]
                    answers, version = pd.DataFrame(reply["predictions"]), reply["version"]
                    assert list(answers.id) == list(rows.order)
                else:
                    answers = client.predict("m", rows)
                    version = answers.attrs["version"]
                assert not answers.error.any()
                sent.append(rows)
                versions.add(version)
                if done.wait(0.05):
                    return

    def labels(name, begin):
        """The arguments for 400 logged rows, whose labels come shuffled and with only an ID."""
        wait_for(lambda: len(sent) >= begin + 20 or any(c.done() for c in callers), "traffic")
        rows = pd.concat(sent[begin : begin + 20]).sample(frac=1, random_state=0)
        answered = server.metric("farpoint_rows_total")
        wait_for(lambda: server.metric("farpoint_logged_rows_total") >= answered, "the log")
        rows[["y", "order"]].to_csv(tmp_path / name, index=False)
        return [log, "--labels", tmp_path / name, "--on", "order"]

    def feedback(arguments):
        flags = ["--server", server.address, "--json"]
        return json.loads(farpoint("feedback", "m", *arguments, *flags).stdout)

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call, over_http) for over_http in (False, True)]
        try:
            first = labels("first.csv", 0)
            [decayed] = feedback(first)
            assert decayed["labelled_rows"] == 400
            assert decayed["rmse"] > 2 * decayed["expected_rmse"]
            assert decayed["coverage"] < 0.8

            taught = tmp_path / "taught.farpoint"
            farpoint("learn", old, *first, "--out", taught)
            second = labels("second.csv", 20)
            gate = ["--against", old, "--fail-if-worse", "--json"]
            judged = json.loads(farpoint("evaluate", taught, *second, *gate).stdout)

            new.parent.mkdir()
            shutil.copy(taught, new)
            wait_for(lambda: server.metric("farpoint_model_info") == 2, "the staged version")
            default, staged = feedback(second)
            assert staged["rmse"] == pytest.approx(judged["rmse"])
            assert staged["rmse"] < default["rmse"] / 3
            assert versions == {1}

            (models / "default_version").write_text("2")
            wait_for(lambda: 2 in versions or any(c.done() for c in callers), "the release")
        finally:
            done.set()
    for caller in callers:
        caller.result()
    assert server.metric("farpoint_requests_total") == server.metric(
        "farpoint_requests_total", code="OK"
    )
    assert server.stop() == 0
    lines = [line for file in log.iterdir() for line in file.read_text().splitlines()]
    assert sorted(json.loads(line)["id"] for line in lines) == sorted(pd.concat(sent).order)
