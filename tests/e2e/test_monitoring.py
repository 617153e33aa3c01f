"""The series and the rules, with a real server and a real Prometheus."""

import html
import json
import re
import signal
import time

import monitoring
import numpy as np
import pytest
import yaml
from harness import ROOT, run, wait_for
from shoppers import fit, shoppers
from watching import WINDOW, Prometheus, traffic

from farpoint import Client

TRAINING = shoppers(4000, 0)
MODEL = "<img src=x onerror=alert(1)>\"'$&"


@pytest.fixture(scope="module")
def model(farpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return fit(farpoint, folder, TRAINING, "--target", "worth", name=MODEL)


def dashboard_queries():
    """Those of both dashboards, with their variables filled in."""
    page = (monitoring.SOURCE / "consoles/farpoint.html").read_text()
    grafana = json.loads((ROOT / "deploy/grafana/dashboards/farpoint.json").read_text())
    queries = [html.unescape(text) for text in re.findall(r'<data value="(.*?)"', page)]
    queries += [one["expr"] for panel in grafana["panels"] for one in panel.get("targets", [])]
    queries += [one["expr"] for one in grafana["annotations"]["list"]]
    [version] = (one for one in grafana["templating"]["list"] if one["name"] == "version")
    queries.append(version["query"].removeprefix("query_result"))
    terms = {"$chosen": f'model={json.dumps(MODEL)},version="1"', "$worst": 'feature="plan"'}
    terms |= {"${model:doublequote}": json.dumps(MODEL), "${version:doublequote}": '"1"'}
    terms |= {
        "$model": f"model={json.dumps(MODEL)}",
        "${feature:doublequote}": '""',
        "${pinned:doublequote}": '""',
    }
    terms |= {
        "$range": "5m",
        "$since": "5m",
        "$common": "5m",
        "$__range": "5m",
        "$__interval": "2s",
    }
    return [re.sub(r"\$(\w+|\{.*?\})", lambda term: terms[term[0]], text) for text in queries]


def test_the_rules_pass_their_cases():
    run("promtool", "check", "config", monitoring.SOURCE / "prometheus.yml")
    cases = ROOT / "tests/deploy/rules_test.yml"
    run("promtool", "test", "rules", cases)
    [group] = yaml.safe_load((monitoring.SOURCE / "alerting_rules.yml").read_text())["groups"]
    for rule in group["rules"]:
        assert f'alertname="{rule["alert"]}"' in cases.read_text()
        assert rule["alert"] in (ROOT / "docs/monitoring.md").read_text()
        assert rule["annotations"]["action"]


def test_rows_are_counted_by_bin_under_labels_of_the_model_alone(serve, model):
    server = serve(model)
    before = re.findall(r"(?m)^farpoint_(?:feature|prediction|missing)\S*\{.*\}", server.metrics())
    rows = shoppers(500, 1)
    rows.loc[:19, "plan"] = "made-up"
    rows.loc[20:24, "plan"] = "Yearly"
    with Client(server.address) as client:
        client.predict(MODEL, rows)
    after = re.findall(r"(?m)^farpoint_(?:feature|prediction|missing)\S*\{.*\}", server.metrics())
    assert sorted(after) == sorted(before)

    def both(**labels):
        return [
            server.metric(f"farpoint_feature_{x}", **labels)
            for x in ("expected_share", "rows_total")
        ]

    yearly = [(TRAINING.plan == "yearly").mean(), (rows.plan == "yearly").sum()]
    assert both(feature="plan", bin="yearly") == pytest.approx(yearly)
    assert both(feature="plan", bin="(new)") == [0, 25]
    assert both(feature="fee") == pytest.approx([1, 500])
    edge = float(re.search(r'bin="1: ≤ ([\d.]+)",feature="fee"', server.metrics())[1])
    counts = re.findall(r'bin="[01]: [^"]*",feature="fee".*\} (\S+)', server.metrics())
    up_to_edge = np.array(counts, float).reshape(2, 2).sum(axis=1)
    assert up_to_edge == pytest.approx([0.1, (rows.fee <= edge).sum()], abs=0.002)
    gaps = server.metric("farpoint_missing_values_total", feature="since")
    assert gaps == rows.since.isna().sum() == server.metric("farpoint_missing_values_total")
    assert server.metric("farpoint_prediction_rows_total", target="worth") == 500
    assert server.metric("farpoint_ready") == 1


def test_a_wide_guard_has_a_bounded_number_of_series(farpoint, serve, tmp_path):
    np.savetxt(tmp_path / "wide.csv", np.random.default_rng(0).normal(size=(300, 150)), "%.3f", ",",
               header=",".join(f"s{i}" for i in range(150)), comments="")  # fmt: skip
    farpoint("train", tmp_path / "wide.csv", "--out", tmp_path / "wide.farpoint")
    text = serve(tmp_path / "wide.farpoint").metrics()
    assert len(re.findall(r"(?m)^farpoint_feature_rows_total", text)) == 100 * 13
    assert len(re.findall(r"(?m)^farpoint_missing_values_total", text)) == 150
    assert not re.search(r"(?m)^farpoint_(prediction|variance)", text)


def test_a_server_without_a_model_is_not_ready(serve, tmp_path):
    assert "\nfarpoint_ready 0\n" in serve(tmp_path).metrics()


def test_the_blame_is_weighed_by_the_size_of_each_request(serve, model):
    server = serve(model)
    with Client(server.address) as client:
        for _ in range(78):
            client.predict(MODEL, shoppers(1, 1).assign(since=3000))
        client.predict(MODEL, shoppers(2043, 2).assign(plan="made-up"))
    wait_for(lambda: server.metric("farpoint_ood_features_total") > 2120.9, "the blame")
    assert server.metric("farpoint_ood_features_total") == pytest.approx(2121)
    assert server.metric("farpoint_ood_features_total", feature="plan") > 0.9 * 2121


def test_prometheus_sees_drift_once_it_has_the_token(model, serve, spawn, tmp_path):
    (tmp_path / "token").write_text("0123456789abcdef\n")
    server = serve(model, "--token-file", tmp_path / "token")
    prometheus = Prometheus(spawn, tmp_path, server.metrics_address)
    wait_for(lambda: prometheus.query('ALERTS{alertname="FarpointMetricsWithheld"}'), "the alert")
    assert prometheus.query('{feature!=""}') == []
    config = tmp_path / "prometheus.yml"
    config.write_text(config.read_text().replace("# authorization", "authorization"))
    prometheus.running.process.send_signal(signal.SIGHUP)
    wait_for(lambda: prometheus.query('{feature="plan", bin="yearly"}'), "the bins")


def test_a_changed_mix_raises_an_alert_that_names_its_column(
    farpoint, model, serve, spawn, tmp_path
):
    ordinary, changed = shoppers(20_000, 1), shoppers(500, 2, plans=(0.9, 0.1, 0))
    server = serve(model)
    prometheus = Prometheus(spawn, tmp_path, server.metrics_address)
    with traffic(server, {MODEL: lambda: ordinary.sample(200)}) as sources:
        wait_for(lambda: prometheus.query("model_column:farpoint_drift:ratio"), "the first figures")
        time.sleep(2 * WINDOW)
        # Until its first scrape the server counts as down. Nothing else may even be pending.
        assert prometheus.query('count_over_time(ALERTS{alertname!="FarpointDown"}[1h])') == []

        sources[MODEL] = lambda: changed
        firing = 'ALERTS{alertstate="firing", alertname!="FarpointDown"}'
        [alert] = wait_for(lambda: prometheus.query(firing), "the alert")
        labels = [alert["metric"][label] for label in ("alertname", "model", "feature")]
        assert labels == ["FarpointFeatureDrift", MODEL, "plan"]
        assert (
            prometheus.query('count_over_time(ALERTS{alertname="FarpointUnfamiliarRows"}[1h])')
            == []
        )

        # The command, given as many rows as the window holds, finds the same.
        figures = {
            name: prometheus.by("feature", f'model_column:farpoint_drift:{name}{{feature!=""}}')
            for name in ("distance", "limit")
        }
        table = changed.loc[changed.index.repeat(10)].to_csv(index=False)
        for column in json.loads(farpoint("drift", model, "-", "--json", input=table).stdout)[
            "columns"
        ]:
            room = (
                1e-3 if column["name"] == "plan" else 0.03
            )  # The server has fewer bins for numbers.
            assert figures["distance"][column["name"]] == pytest.approx(
                column["distance"], abs=room
            )
            assert figures["limit"][column["name"]] == pytest.approx(column["limit"], abs=0.005)

        sources[MODEL] = lambda: changed.assign(paid=-changed.paid)
        sources["misspelt"] = lambda: changed
        firing = 'ALERTS{alertstate="firing", alertname="FarpointUnfamiliarRows"}'
        wait_for(lambda: prometheus.query(firing), "the alert on unfamiliar rows")
        with Client(server.address) as client:
            client.feedback(MODEL, ordinary[:50])
        wait_for(lambda: prometheus.query("model_target:farpoint_error:limit"), "the labels")
        # These find something only when this model's requests fail, or its replicas are gone.
        quiet = ("> model_target:farpoint_error:limit", "> 0.05", "absent(", 'version="1",code!~')
        quiet += ("window_to_history",)  # Only a series has one.
        for text in dashboard_queries():
            found = {series["value"][1] for series in prometheus.query(text)} - {"NaN"}
            assert found or any(part in text for part in quiet), text
