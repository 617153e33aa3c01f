"""HAProxy before three replicas, and docker-compose.yml. heavy/ runs the images."""

import itertools
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pandas as pd
import pytest
from harness import ROOT, free_address, run, wait_for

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
