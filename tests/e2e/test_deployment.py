"""The files of deploy/. HAProxy runs for real; the others can only be validated."""

import itertools
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import kubernetes.client
import pandas as pd
import pytest
import yaml
from harness import ROOT, fetch, free_address, run, wait_for

from farpoint import Client
from farpoint.v1.prediction_pb2 import GetModelResponse

DEPLOY = ROOT / "deploy"


def test_haproxy_loses_no_row_when_replicas_die_and_restart(serve, spawn, pump_model, sensors):
    hosts = ["127.0.0.11", "127.0.0.12", "127.0.0.13"]
    grpc_port, metrics_port = (free_address().split(":")[1] for _ in range(2))

    def start(host):
        addresses = [
            "--listen",
            f"{host}:{grpc_port}",
            "--metrics-listen",
            f"{host}:{metrics_port}",
        ]
        return serve(pump_model, *addresses)

    replicas = [start(host) for host in hosts]
    settings = {f"REPLICA_{i + 1}": host for i, host in enumerate(hosts)}
    settings |= {"LISTEN": free_address(), "GRPC_PORT": grpc_port, "METRICS_PORT": metrics_port}
    settings["PATH"] = "/usr/sbin:/usr/bin"
    spawn("haproxy", "-f", DEPLOY / "haproxy/haproxy.cfg", env=settings)

    rows = pd.read_csv(sensors("--rows", 500, "--seed", 1))
    expected, *others = (Client(replica.address).predict("pump", rows) for replica in replicas)
    for answers in others:
        pd.testing.assert_frame_equal(answers, expected, check_exact=True)

    done = threading.Event()

    def call():
        with Client(settings["LISTEN"], retries=20) as client:
            while not done.is_set():
                answers = client.predict("pump", rows)
                pd.testing.assert_frame_equal(answers, expected, check_exact=True)

    def wait_for_traffic(replica):
        goal = replica.metric("farpoint_rows_total") + 20 * len(rows)
        wait_for(
            lambda: replica.metric("farpoint_rows_total") >= goal or any(c.done() for c in callers),
            f"calls to reach {replica.address}",
        )

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call) for _ in range(4)]
        try:
            for replica in replicas:
                wait_for_traffic(replica)
            replicas[0].process.kill()
            wait_for_traffic(replicas[1])
            assert replicas[1].stop() == 0
            wait_for_traffic(replicas[2])
            wait_for_traffic(start(hosts[1]))
        finally:
            done.set()
    for caller in callers:
        caller.result()


@pytest.mark.parametrize("code", ["UNKNOWN", "INTERNAL", "CANCELLED"])
def test_both_clients_retry_a_reply_that_a_proxy_cut_off(farpoint, code):
    fails = itertools.cycle([True, False])

    def get_model(_, context):
        if next(fails):
            context.abort(grpc.StatusCode[code], "Stream removed")
        return GetModelResponse(model="pump", version=7).SerializeToString()

    methods = {"GetModel": grpc.unary_unary_rpc_method_handler(get_model)}
    service = grpc.method_handlers_generic_handler("farpoint.v1.PredictionService", methods)
    proxy = grpc.server(ThreadPoolExecutor(1), [service])
    address = f"127.0.0.1:{proxy.add_insecure_port('127.0.0.1:0')}"
    proxy.start()
    try:
        assert Client(address).get_model("pump").version == 7
        assert "pump@7" in farpoint("inspect", "pump", "--server", address).stdout
    finally:
        proxy.stop(0).wait()


def test_compose_is_valid_and_publishes_on_loopback_only(tool):
    config = run(tool("docker-compose"), "config", "--format", "json", cwd=ROOT).stdout
    services = json.loads(config)["services"]
    assert set(services) == {"trainer", "server", "traffic", "prometheus", "grafana"}
    stages = re.findall(r"^FROM .* AS (\w+)", (DEPLOY / "Dockerfile").read_text(), re.M)
    assert {s["build"]["target"] for s in services.values() if "build" in s} <= set(stages)
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    volumes = [volume for service in services.values() for volume in service.get("volumes", [])]
    assert all(os.path.isdir(v["source"]) for v in volumes if v["type"] == "bind")


def test_the_image_builds_from_the_scripts_list_and_drops_root():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    assert re.search(r"scripts/packages\.txt \| xargs apt-get install", dockerfile)
    assert all((ROOT / path).exists() for path in re.findall(r"^COPY (\S+)", dockerfile, re.M))
    assert "ca-certificates" in dockerfile.split(" AS runtime")[1].split("\nFROM ")[0]
    assert re.search(r"^USER [1-9]", dockerfile.split("\nFROM ")[-1], re.M)


def check_fields(value, kind):
    """Checks a manifest against the API's types, as the official client knows them."""
    if match := re.fullmatch(r"list\[(.*)\]|dict\(str, (.*)\)", kind):
        for item in value if match[1] else value.values():
            check_fields(item, match[1] or match[2])
    elif model := getattr(kubernetes.client, kind, None):
        fields = {wire: name for name, wire in model.attribute_map.items()}
        model(**{fields[key]: item for key, item in value.items()})  # Checks for required ones.
        for key, item in value.items():
            check_fields(item, model.openapi_types[fields[key]])
    else:
        assert kind in ("object", type(value).__name__), value


@pytest.fixture(scope="module")
def manifests():
    texts = [path.read_text() for path in (DEPLOY / "kubernetes").glob("*.yml")]
    return {item["kind"]: item for text in texts for item in yaml.safe_load_all(text)}


def test_manifests_fit_the_kubernetes_api_and_each_other(manifests):
    for kind in ("Deployment", "Service", "PodDisruptionBudget"):
        check_fields(manifests[kind], f"V1{kind}")
    labels = manifests["Deployment"]["spec"]["template"]["metadata"]["labels"]
    assert manifests["Deployment"]["spec"]["minReadySeconds"] > 30  # What DNS may cache.
    for manifest in manifests.values():
        selector = manifest["spec"]["selector"]
        assert selector.get("matchLabels", selector) == labels
    assert labels[manifests["PodMonitor"]["spec"]["jobLabel"]] == "farpoint"


def test_the_pods_flags_and_probes_suit_the_server(manifests, serve, pump_model, tmp_path):
    pod = manifests["Deployment"]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    [scrape] = manifests["PodMonitor"]["spec"]["podMetricsEndpoints"]
    secret = scrape["authorization"]["credentials"]
    [volume] = [
        v["name"] for v in pod["volumes"] if v.get("secret") == {"secretName": secret["name"]}
    ]
    [mount] = [m["mountPath"] for m in container["volumeMounts"] if m["name"] == volume]
    (tmp_path / secret["key"]).write_text("0123456789abcdef")
    flags = [flag.replace(mount, str(tmp_path)) for flag in container["args"][2:]]
    server = serve(pump_model.parent, *flags)
    assert server.metric("farpoint_metrics_withheld") == 1
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert fetch(f"http://{server.metrics_address}{container[probe]['httpGet']['path']}")
    server.process.kill()
