"""The rules and the dashboards, with a real server, a real Prometheus and a real browser."""

import html
import json
import re
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import monitoring
import pandas as pd
import yaml
from harness import ROOT, fetch, free_address, render, run, wait_for

from farpoint import Client

SPEEDUP = 40
WINDOW = 300 / SPEEDUP
MODEL = "<img src=x onerror=alert(1)>\"'$&"
FEATURE = "<b>vibration\\&amp;"


def console_queries():
    page = (monitoring.SOURCE / "consoles/farpoint.html").read_text()
    return re.findall(r'<data value="(.*?)"', page)


def grafana_queries():
    dashboard = json.loads((ROOT / "deploy/grafana/dashboards/farpoint.json").read_text())
    return [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]


def test_the_rules_pass_their_cases():
    run("promtool", "check", "config", monitoring.SOURCE / "prometheus.yml")
    cases = ROOT / "tests/deploy/rules_test.yml"
    run("promtool", "test", "rules", cases)
    [group] = yaml.safe_load((monitoring.SOURCE / "alerting_rules.yml").read_text())["groups"]
    for rule in group["rules"]:
        assert f'alertname="{rule["alert"]}"' in cases.read_text()
        assert rule["alert"] in (ROOT / "docs/monitoring.md").read_text()
        assert rule["annotations"]["action"]


def test_drift_raises_the_alert_and_fills_the_dashboards(train, serve, spawn, sensors, tmp_path):
    def table(*flags):
        return pd.read_csv(sensors(*flags)).rename(columns={"vibration_mms": FEATURE})

    table("--rows", 4000).to_csv(tmp_path / "train.csv", index=False)
    ordinary = table("--rows", 20_000, "--seed", 1)
    drifted = table("--rows", 20_000, "--seed", 2, "--drift-after", 0)
    server = serve(train(tmp_path / "train.csv", "power_kw", name=MODEL))
    address = free_address()
    command = monitoring.prometheus_command(tmp_path, address, server.metrics_address, SPEEDUP)
    spawn(*command).wait_for_log("ready to receive web requests")

    def query(text):
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': text})}"
        return json.loads(fetch(url))["data"]["result"]

    traffic = [ordinary]

    def send():
        with Client(server.address) as client:
            while rows := traffic[:1]:
                client.predict(MODEL, rows[0].sample(200))
                time.sleep(0.05)

    with ThreadPoolExecutor() as pool:
        sender = pool.submit(send)
        try:
            wait_for(lambda: query("model:farpoint_drift:distance"), "the first figures")
            time.sleep(2 * WINDOW)
            # Until its first scrape the server counts as down. Nothing else may even be pending.
            assert query('count_over_time(ALERTS{alertname!="FarpointDown"}[1h])') == []
            assert query('ALERTS{alertstate="firing"}') == []

            traffic[0] = drifted
            firing = 'ALERTS{alertname="FarpointUnfamiliarRows", alertstate="firing"}'
            [alert] = wait_for(lambda: query(firing), "the alert")
            assert alert["metric"]["model"] == MODEL

            name, version = json.dumps(MODEL), '"1"'
            for text in console_queries() + grafana_queries():
                text = text.replace("$chosen", f"model={name},version={version}")
                text = text.replace("${model:doublequote}", name)
                text = text.replace("${version:doublequote}", version)
                assert {series["value"][1] for series in query(text)} - {"NaN"}, text

            page, messages = render(
                f"http://{address}/consoles/farpoint.html?minutes=5", tmp_path / "browser"
            )
        finally:
            traffic.clear()
    sender.result()

    assert messages == []
    page = page.split("<script>")[0]
    assert "No data" not in page
    assert "NaN" not in page
    assert page.count("<svg") == 8
    assert f">{html.escape(FEATURE, quote=False)}</span>" in page
    assert f"<td>{html.escape(MODEL, quote=False)}</td>" in page
    assert f"<h3>{html.escape(MODEL, quote=False)}@1 flags " in page
