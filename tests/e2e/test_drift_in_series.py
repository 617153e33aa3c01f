"""Drift on a real series, by the command, the report, Python, a server and a real Prometheus."""

import json
import re
import shutil
import time

import numpy as np
import pandas as pd
import pytest
from harness import wait_for
from watching import WINDOW, Prometheus

import farpoint as package

DAY = 150
SPRING = range(2400, 2400 + 7 * DAY)
COLUMN = "Humidity(%)"
FAULTS = {
    "ordinary": lambda column: column,
    "stuck": lambda column: 0 * column + 55,
    "unit": lambda column: 3 * column,
    "empty": lambda column: np.nan * column,
}


def broken(rows, fault):
    return rows.assign(**{COLUMN: FAULTS[fault](rows[COLUMN])})


@pytest.fixture(scope="module")
def weather(shared):
    """Seoul's, by the hour: December to early July, and the rest of the year."""
    folder = shared / "data/series/seoul_bike"
    return [
        pd.read_csv(folder / f"{part}.csv.gz").drop(columns="Rented Bike Count")
        for part in ("train", "test")
    ]


@pytest.fixture(scope="module")
def guard(farpoint, weather, tmp_path_factory):
    """Of the year without six weeks of spring, which are ordinary by construction."""
    path = tmp_path_factory.mktemp("guard") / "guard.farpoint"
    year = pd.concat(weather, ignore_index=True)
    farpoint("train", "-", "--out", path, input=year.drop(SPRING).to_csv(index=False))
    return path


@pytest.fixture(scope="module")
def unseen(weather):
    return pd.concat(weather, ignore_index=True).loc[SPRING].reset_index(drop=True)


def changed(verdict):
    return [column["name"] for column in verdict["columns"] if column["drift"]]


def test_a_brief_fault_in_a_long_batch_is_no_all_clear(farpoint, guard, unseen):
    week = unseen.head(DAY).copy()
    assert "episode" not in farpoint("drift", guard, "-", input=week.to_csv(index=False)).stdout
    week.loc[: DAY // 8, COLUMN] *= 30
    said = farpoint("drift", guard, "-", input=week.to_csv(index=False)).stdout
    assert said.startswith("No lasting drift")
    assert "may be a brief episode" in said


def serve_copies(serve, guard, names, folder):
    folder.mkdir()
    for name in names:
        shutil.copy(guard, folder / f"{name}.farpoint")
    return serve(folder)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_command_the_report_and_python_agree(farpoint, guard, unseen, tmp_path, fault):
    rows = broken(unseen, fault).assign(day=unseen.index // DAY)
    rows.to_csv(table := tmp_path / "rows.csv", index=False)
    verdicts = json.loads(farpoint("drift", guard, table, "--by", "day", "--json").stdout)
    assert [changed(day) for day in verdicts] == [[] if fault == "ordinary" else [COLUMN]] * 7
    assert [day["drift"] for day in verdicts] == [fault != "ordinary"] * 7
    assert not {"Hour", "Seasons"} & {column["name"] for column in verdicts[0]["columns"]}
    assert package.load(guard).drift(table, by="day") == verdicts
    farpoint("report", guard, table, "--by", "day", "--out", page := tmp_path / "report.html")
    shown = re.findall(r'"group":"\d","rows":150,"drift":(\w+)', page.read_text())
    assert shown == [json.dumps(day["drift"]) for day in verdicts]


def test_a_batch_longer_than_the_history_knows_says_so(farpoint, weather, tmp_path):
    rows = weather[0]
    farpoint("train", "-", "--out", tmp_path / "short", input=rows[:600].to_csv(index=False))
    for count, enough in ((100, True), (101, False)):
        table = rows[600 : 600 + count].to_csv(index=False)
        result = farpoint("drift", tmp_path / "short", "-", "--json", input=table)
        assert json.loads(result.stdout)["enough_history"] == enough
        assert ("too little history" in result.stderr) != enough


def test_the_rules_give_each_column_the_commands_severity(guard, unseen, serve, spawn, tmp_path):
    days = {
        f"{fault}{day}": broken(unseen[day * DAY : (day + 1) * DAY], fault)
        for fault in FAULTS
        for day in (0, 4)
    }
    server = serve_copies(serve, guard, days, tmp_path / "models")
    prometheus = Prometheus(spawn, tmp_path, server.metrics_address)
    with package.Client(server.address) as client:
        # A row before each day gives the server the value that a stuck column then keeps.
        for name, rows in days.items():
            client.predict(name, rows[:1])
        wait_for(lambda: prometheus.query("model_column:farpoint_history_rows:max"), "a scrape")
        time.sleep(WINDOW)
        amid_window = {}
        for name, rows in days.items():
            client.predict(name, rows)
            amid_window[name] = time.time() + WINDOW / 2
    time.sleep(WINDOW)
    names = "model_column:farpoint_drift:(ratio|distance|limit)|model:farpoint_ood_rows:limit"
    for name, rows in days.items():
        series = prometheus.query(f"{{__name__=~'{names}', model='{name}'}} @ {amid_window[name]}")
        found = {
            (labels.get("feature"), labels["__name__"].split(":")[-1]): float(value)
            for labels, (_, value) in map(dict.values, series)
        }
        verdict = package.load(guard).drift(rows)
        # Prometheus takes the window to hold a few rows more than it does.
        for column in verdict["columns"]:
            ratio, distance, limit = (
                found[column["name"], figure] for figure in ("ratio", "distance", "limit")
            )
            assert (ratio > 1) == column["drift"]
            assert max(1, ratio) == pytest.approx(max(1, column["severity"]), rel=0.15)
            assert distance == pytest.approx(column["distance"], abs=0.02)
            assert limit == pytest.approx(min(1, column["limit"]), rel=0.1)
        if not verdict["bad_rows"]:
            limit = min(1, verdict["p_values"]["flagged_limit"])
            assert found[None, "limit"] == pytest.approx(limit, rel=0.15)


def test_a_replay_is_quiet_until_a_column_breaks(guard, unseen, serve, spawn, tmp_path):
    """A window holds a day. The copies of the guard get the same rows, broken from day three."""
    server = serve_copies(serve, guard, FAULTS, tmp_path / "models")
    prometheus = Prometheus(spawn, tmp_path, server.metrics_address)
    wait_for(lambda: prometheus.query("up == 1"), "a scrape")
    ever = 'count_over_time(ALERTS{alertname!="FarpointDown", %s}[1h])'
    step, began = 5, time.monotonic()
    with package.Client(server.address) as client:
        for first in range(0, len(unseen), step):
            time.sleep(max(0, began + WINDOW * first / DAY - time.monotonic()))
            if first == 2 * DAY:
                assert prometheus.query("model_column:farpoint_drift:ratio")
                assert prometheus.query(ever % 'alertstate="firing"') == []
            for fault in FAULTS:
                rows = unseen[first : first + step]
                client.predict(fault, broken(rows, fault) if first >= 2 * DAY else rows)
    fired = [one["metric"] for one in prometheus.query(ever % 'alertstate="firing"')]
    assert [alert for alert in fired if alert["model"] == "ordinary"] == []
    named = {(one["model"], one["alertname"], one["feature"]) for one in fired if "feature" in one}
    assert {feature for _, _, feature in named} == {COLUMN}
    assert named >= {
        ("stuck", "FarpointFeatureStuck", COLUMN),
        ("unit", "FarpointFeatureDrift", COLUMN),
        ("empty", "FarpointNewValues", COLUMN),
    }
