"""What deploy/chart renders. heavy/test_chart.py installs it on an API server."""

import json
import os

import pytest
import yaml
from harness import ROOT, fetch, run

DEPLOY = ROOT / "deploy"


@pytest.fixture
def render(tool, tmp_path):
    """render(**values) gives the objects by their kinds, or with status=1 Helm's complaint."""

    def render(chart=DEPLOY / "chart", status=0, **values):
        (tmp_path / "values.json").write_text(json.dumps(values))
        command = tool("helm"), "template", "shop", chart, "--values", tmp_path / "values.json"
        result = run(*command, status=status)
        objects = yaml.safe_load_all(result.stdout)
        return result.stderr if status else {item["kind"]: item for item in objects}

    return render


def pod_of(objects):
    return objects["Deployment"]["spec"]["template"]["spec"]


def test_the_objects_select_the_pods(render):
    objects = render(monitoring={"enabled": True}, autoscaling={"enabled": True})
    deployment = objects["Deployment"]["spec"]
    labels = deployment["template"]["metadata"]["labels"]
    for kind in ("Deployment", "Service", "PodDisruptionBudget", "PodMonitor"):
        selector = objects[kind]["spec"]["selector"]
        assert selector.get("matchLabels", selector).items() <= labels.items()
    assert labels[objects["PodMonitor"]["spec"]["jobLabel"]] == "farpoint"
    assert objects["HorizontalPodAutoscaler"]["spec"]["scaleTargetRef"]["name"] == "shop"
    assert "replicas" not in deployment
    assert deployment["minReadySeconds"] > 30  # What DNS may cache.


def test_a_packed_chart_has_the_rules_and_the_dashboard_of_deploy(render, tool, tmp_path):
    run(tool("helm"), "package", DEPLOY / "chart", cwd=tmp_path)
    objects = render(*tmp_path.glob("farpoint-*.tgz"), monitoring={"enabled": True})
    names = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["rule_files"]
    files = [yaml.safe_load((DEPLOY / "prometheus" / name).read_text()) for name in names]
    rules = objects["PrometheusRule"]["spec"]
    assert rules == {"groups": [group for file in files for group in file["groups"]]}
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(rules))
    run("promtool", "check", "rules", tmp_path / "rules.yml")
    for kind in ("PodMonitor", "PrometheusRule"):
        assert objects[kind]["metadata"]["labels"] == {"release": "kube-prometheus-stack"}

    dashboard = (DEPLOY / "grafana/dashboards/farpoint.json").read_text()
    assert objects["ConfigMap"]["data"] == {"farpoint.json": dashboard}
    assert objects["ConfigMap"]["metadata"]["labels"] == {"grafana_dashboard": "1"}


def test_the_pods_flags_and_probes_suit_the_server(render, serve, pump_model, tmp_path):
    [container] = pod_of(render())["containers"]
    (tmp_path / "token").write_text("0123456789abcdef")
    flags = [flag.replace("=/token/", f"={tmp_path}/") for flag in container["args"][2:]]
    variables = os.environ | {x["name"]: x["value"] for x in container["env"]}
    server = serve(pump_model.parent, *flags, http=True, env=variables)
    assert server.metric("farpoint_metrics_withheld") == 1
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert fetch(f"http://{server.metrics_address}{container[probe]['httpGet']['path']}")
    server.process.kill()


def test_values_stay_text(render):
    text = 'a: "b"\n- {{ c }} #'
    pod = pod_of(render(image=text, modelClaim=text, logClaim="007", extraArgs=[text, "$(HOME)"]))
    assert pod["containers"][0]["image"] == text
    assert pod["containers"][0]["args"][-2:] == [text, "$$(HOME)"]
    claims = [x.get("persistentVolumeClaim", {}).get("claimName") for x in pod["volumes"]]
    assert claims == [text, None, "007"]


def test_another_volume_takes_the_place_of_the_claim(render):
    share = {"nfs": {"server": "files", "path": "/models"}}
    assert pod_of(render(modelVolume=share, tokenSecret=""))["volumes"] == [
        {"name": "models"} | share
    ]


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"replica": 2}, "replica"),
        ({"replicas": "two"}, "replicas"),
        ({"tls": {"mutual": True}}, "needs tls.secret"),
        ({"tls": {"mutual": True, "secret": "a"}, "monitoring": {"enabled": True}}, "clientSecret"),
    ],
)
def test_wrong_values_are_refused(render, values, complaint):
    assert complaint in render(status=1, **values)
