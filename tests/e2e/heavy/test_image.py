"""The images of deploy/Dockerfile, and the services of docker-compose.yml."""

import json
import os
import urllib.parse

import pandas as pd
import pytest
from deployed import USER, stop, wait_for_page
from harness import ROOT, Server, csv_rows, fetch, run, wait_for


@pytest.fixture
def models(tmp_path):
    (tmp_path / "models").mkdir()
    os.chown(tmp_path / "models", USER, USER)
    return tmp_path / "models"


def test_its_user_trains_on_parquet_and_serves_on_both_stacks(
    container, models, sensors, spawn, tmp_path
):
    table = sensors("--rows", 1000)
    pd.read_csv(table, float_precision="round_trip").to_parquet(tmp_path / "pump.parquet")
    user = container("farpoint:server", f"{models}:/models", f"{tmp_path}/pump.parquet:/pump:ro")
    user.run("train", "/pump", "--target=power_kw", "--steps=100", "--out=/models/pump.farpoint")
    assert (models / "pump.farpoint").stat().st_uid == USER
    expected = user.run("predict", "/models/pump.farpoint", "-", input=table.read_text())
    assert len(csv_rows(expected)) == 1000

    image = container("farpoint:server", f"{models}:/models:ro")
    server = spawn(*image.command(options=["--env=FARPOINT_HTTP_LISTEN=0.0.0.0:8000"]), kind=Server)
    server.wait_until_ready()
    for host in ("127.0.0.1", "[::1]"):
        assert fetch(f"http://{host}:9464/healthz")
        assert fetch(f"http://{host}:9464/readyz")
        assert json.loads(fetch(f"http://{host}:8000/v2/health/ready")) == {"ready": True}
        assert user.run("predict", "pump", "/pump", f"--server={host}:50051") == expected
    assert stop(server) == 0
    assert not run("find", image.root, "-mindepth", 2, "-user", USER).stdout, "it wrote a file"


def test_it_carries_licences_and_no_compiler(container):
    root = container("farpoint:server").root
    assert (root / "opt/farpoint/share/doc/farpoint/copyright").exists()
    assert list(root.glob("opt/farpoint/share/doc/libarrow-*/LICENSE*"))
    assert [path.name for path in (root / "opt/farpoint/bin").iterdir()] == ["farpoint"]
    assert (root / "etc/ssl/certs/ca-certificates.crt").stat().st_size


def prometheus(path):
    return json.loads(wait_for_page(f"http://127.0.0.1:9090/api/v1/{path}"))["data"]


def test_the_services_of_compose_work_together(container, models, spawn, tool):
    config = run(tool("docker-compose"), "config", "--format", "json", cwd=ROOT).stdout
    services = json.loads(config)["services"]

    def command(name):
        service = services[name]
        volumes = [
            f"{x['source'] if x['type'] == 'bind' else models}:{x['target']}"
            + ":ro" * x.get("read_only", False)
            for x in service.get("volumes", [])
        ]
        tag = service.get("image") or f"farpoint:{service['build']['target']}"
        image = container(tag, *volumes, hosts=services)
        arguments = service.get("command") or []
        return image.command(*arguments, entrypoint=service.get("entrypoint"))

    run(*command("trainer"))
    spawn(*command("server"), kind=Server).wait_until_ready()
    traffic = spawn(*command("traffic"))
    spawn(*command("prometheus"))

    query = urllib.parse.quote('model:farpoint_rows:rate{model="pump"} > 50 < 150')
    wait_for(lambda: prometheus(f"query?query={query}")["result"], "100 rows a second")
    assert traffic.process.poll() is None
    rules = [rule for group in prometheus("rules")["groups"] for rule in group["rules"]]
    assert "FarpointDown" in {rule["name"] for rule in rules}
    assert not [rule for rule in rules if rule["health"] == "err"]
    assert "farpoint" in fetch("http://127.0.0.1:9090/consoles/farpoint.html")
