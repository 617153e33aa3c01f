"""scripts/demo, on the program that is already built."""

import json
import os
import re

import pytest
from harness import ROOT, fetch, run, wait_for

DEMO = ROOT / "scripts/demo"
QUICK = ("--steps", 100, "--inducing", 16)


@pytest.fixture
def environment(program, tmp_path):
    """The demo keeps its files beside the program, so it gets a folder of its own."""
    (tmp_path / "farpoint").symlink_to(program)
    return os.environ | {"FARPOINT": str(tmp_path / "farpoint")}


def flagged(output, kind):
    return float(re.search(rf"^   {kind} +([\d.]+)%", output, re.M)[1])


def test_it_flags_faults_and_not_ordinary_rows(environment):
    output = run(DEMO, *QUICK, env=environment).stdout
    assert flagged(output, "ordinary") < 5
    assert flagged(output, "worn bearing") > 90
    assert re.search(r"pressure in psi .* UNFAMILIAR: see pressure_bar", output)
    assert re.search(r"farpoint_rows_total\{.*\} 5008\n", output)


@pytest.mark.parametrize("target", ["grade", "power"])
def test_it_takes_a_users_table(environment, tmp_path, target):
    lines = [
        f"{i % 17},5;{'ab'[i % 2]};{i % 29},25;{'high' if i % 17 > 8 else 'low'};{i % 17 + i % 29}"
        for i in range(600)
    ]
    (tmp_path / "my table.csv").write_text("\r\n".join(["mean;site;Größe;grade;power", *lines]))
    output = run(DEMO, "my table.csv", "--target", target, *QUICK, env=environment, cwd=tmp_path)
    assert flagged(output.stdout, "ordinary") < 10
    assert flagged(output.stdout, "mean reads -9999") == 100


def test_it_explains_mistakes(environment, sensors):
    table = sensors("--rows", 500)
    assert "--target" in run(DEMO, table, env=environment, status=2).stderr
    message = run(DEMO, table, "--target", "watts", env=environment, status=1).stderr
    assert '"watts"' in message
    assert "Traceback" not in message


def test_watch_tells_of_decay_and_a_release_and_leaves_nothing_running(environment, spawn):
    demo = spawn(DEMO, "--watch", "--pace", 0.1, "--steps", 300, "--inducing", 16, env=environment)
    page, prometheus = demo.wait_for_log(r"(http://\S+)/consoles/\S+\n").group(0, 1)
    assert "<title>farpoint" in fetch(page.strip())
    demo.wait_for_log(r"2 \(default\) ")
    url = f"{prometheus}/api/v1/query?query=model:farpoint_rows:rate%7Bversion=%222%22%7D%3E0"
    wait_for(lambda: json.loads(fetch(url))["data"]["result"], "traffic to version 2")
    assert demo.stop() == 0
    scores = re.findall(r"(?m)^ +(\d)(?: \(default\))? +power_kw +\d+ +0 +(\S+)", demo.log)
    spring, summer, old, staged = (float(rmse) for _, rmse in scores[:4])
    assert [version for version, _ in scores[:4]] == ["1", "1", "1", "2"]
    assert summer > 2 * spring
    assert staged < old / 2
    for address in (prometheus, "http://" + re.findall(r"metrics on (\S+)\.\n", demo.log)[-1]):
        with pytest.raises(OSError, match="refused"):
            fetch(address)


def test_watch_sends_a_users_table(environment, spawn, paints):
    demo = spawn(DEMO, paints, "--target", "cost", "--watch", *QUICK, env=environment)
    prometheus = demo.wait_for_log(r"(http://\S+)/consoles/")[1]
    url = f"{prometheus}/api/v1/query?query=model:farpoint_rows:rate%3E0"
    wait_for(lambda: json.loads(fetch(url))["data"]["result"], "traffic")
    assert demo.stop() == 0
