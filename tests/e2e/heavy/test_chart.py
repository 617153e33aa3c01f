"""The manual's commands for Kubernetes, on a real control plane. The test stands in for a node."""

import base64
import json
import os
import shutil

import pytest
from cluster import Cluster
from deployed import USER, manual, stop
from harness import ROOT, Server, csv_rows, fetch, run, wait_for

INSTALL, UPGRADE = manual("Kubernetes")
[TAKE_OVER] = manual("From the files of release 0.2")


@pytest.fixture
def cluster(spawn, shell):
    cluster = Cluster(spawn, shell)
    for kind in ("PodMonitor", "PrometheusRule"):
        cluster.define("monitoring.coreos.com", kind)
    cluster.run("""
        new="openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        $new -subj /CN=authority -keyout ca.key -out ca.crt
        new+=" -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
        $new -subj /CN=server -keyout tls.key -out tls.crt \
            -addext subjectAltName=DNS:farpoint.default.svc
        $new -subj /CN=client -keyout client.key -out client.crt""")
    yield cluster
    for process in cluster.processes:
        process.process.kill()  # The API server would wait a minute for its watchers.


def admitted_pod(cluster, argument):
    """The policy refuses pods and not Deployments, so only a pod shows that it is met."""

    def find():
        pods = [pod["spec"] for pod in cluster.get("pods")["items"]]
        return next((pod for pod in pods if argument in pod["containers"][0]["args"]), None)

    return wait_for(find, f"a pod with {argument}")


def secret_file(cluster, name, key):
    path = cluster.folder / "secrets" / name / key
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(base64.b64decode(cluster.get(f"secret {name}")["data"][key]))
    return path


def test_the_policy_refuses_a_pod_that_may_be_root(cluster):
    cluster.run(INSTALL.strip() + " --set podSecurityContext.runAsNonRoot=false")
    wait_for(lambda: "violates PodSecurity" in json.dumps(cluster.get("events")), "a refusal")
    assert not cluster.get("pods")["items"]


def test_an_upgrade_adds_autoscaling_and_monitoring_and_keeps_the_replicas(cluster):
    cluster.run(INSTALL)
    wait_for(lambda: len(cluster.get("pods")["items"]) == 3, "three pods")
    wait_for(lambda: cluster.get("pdb farpoint")["status"]["expectedPods"] == 3, "the budget")
    cluster.run(UPGRADE)
    admitted_pod(cluster, "--tls-cert=/tls/tls.crt")
    assert cluster.get("deployment farpoint")["spec"]["replicas"] == 3
    assert cluster.get("hpa farpoint")["spec"]["maxReplicas"] == 10
    for kind in ("podmonitors", "prometheusrules"):
        assert cluster.get(f"{kind} --selector release=kube-prometheus-stack")["items"]
    assert cluster.get("configmaps --selector grafana_dashboard=1")["items"]

    cluster.run("kubectl scale deployment farpoint --replicas 7")  # As the autoscaler would.
    cluster.run("helm upgrade farpoint deploy/chart --reuse-values --set threads=4")
    assert cluster.get("deployment farpoint")["spec"]["replicas"] == 7
    cluster.run(
        "helm get manifest farpoint | kubectl apply --dry-run=server --validate=strict -f -"
    )


def test_the_chart_takes_over_the_objects_of_0_2(cluster):
    shutil.copytree(ROOT / "tests/released/0.2", cluster.folder / "old")
    cluster.run("kubectl apply -f old")

    def identities():
        found = cluster.get("deployments,services,pdb,podmonitors")["items"]
        return {item["metadata"]["uid"] for item in found}

    before = identities()
    cluster.run(TAKE_OVER)
    assert identities() == before
    assert cluster.get("podmonitor farpoint")["spec"]["jobLabel"] == "app.kubernetes.io/part-of"
    selected = "pods --selector app.kubernetes.io/part-of=farpoint"
    [pod] = wait_for(lambda: cluster.get(selected)["items"], "the rollout to begin")
    assert not any("token" in word for word in pod["spec"]["containers"][0]["args"])
    cluster.run("helm upgrade farpoint deploy/chart --reuse-values --set replicas=2,threads=1")


def test_the_pod_runs_in_the_image_and_is_scraped_as_its_monitor_says(
    cluster, container, farpoint, pump_model, sensors, spawn
):
    folder = cluster.folder
    cluster.run(f"""{INSTALL}{UPGRADE}
        kubectl create secret tls prometheus --cert client.crt --key client.key
        helm upgrade farpoint deploy/chart --reuse-values \
            --set tls.mutual=true,monitoring.clientSecret=prometheus,logClaim=log""")
    pod = admitted_pod(cluster, "--tls-client-ca=/tls/ca.crt")
    [spec] = pod["containers"]

    claims = {"farpoint-models": shutil.copytree(pump_model.parent, folder / "models")}
    claims["farpoint-models"].chmod(0o755)
    (log := claims.setdefault("log", folder / "log")).mkdir()
    os.chown(log, USER, USER)

    def source(volume):
        if "secret" not in volume:
            return claims[volume["persistentVolumeClaim"]["claimName"]]
        name = volume["secret"]["secretName"]
        files = [secret_file(cluster, name, key) for key in cluster.get(f"secret {name}")["data"]]
        return files[0].parent

    sources = {volume["name"]: source(volume) for volume in pod["volumes"]}
    volumes = [
        f"{sources[x['name']]}:{x['mountPath']}" + ":ro" * x.get("readOnly", False)
        for x in spec["volumeMounts"]
    ]
    options = [f"--env={x['name']}={x['value']}" for x in spec["env"]]
    options += [f"--user={pod['securityContext']['runAsUser']}", "--cap-drop=ALL"]
    command = container("farpoint:server", *volumes).command(*spec["args"], options=options)
    server = spawn(*command, kind=Server)
    server.wait_until_ready()
    ports = {port["name"]: port["containerPort"] for port in spec["ports"]}
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        request = spec[probe]["httpGet"]
        assert fetch(f"http://127.0.0.1:{ports[request['port']]}{request['path']}")

    ask = "predict", "pump", sensors("--rows", 50), f"--server=127.0.0.1:{ports['grpc']}"
    ask += "--tls-ca=ca.crt", "--tls-server-name=farpoint.default.svc"
    certificate = "--tls-cert=client.crt", "--tls-key=client.key"
    token = f"--token-file={sources['token']}/token"
    assert len(csv_rows(farpoint(*ask, *certificate, token, cwd=folder).stdout)) == 50
    assert "token" in farpoint(*ask, *certificate, status=1, cwd=folder).stderr
    wait_for(lambda: any(path.stat().st_size for path in log.rglob("*.jsonl")), "the log of rows")

    [scrape] = cluster.get("podmonitor farpoint")["spec"]["podMetricsEndpoints"]
    tls = scrape["tlsConfig"]
    ca, cert, key, token = (
        secret_file(cluster, **x)
        for x in (
            tls["ca"]["secret"],
            tls["cert"]["secret"],
            tls["keySecret"],
            scrape["authorization"]["credentials"],
        )
    )
    address = f"{tls['serverName']}:{ports[scrape['port']]}"
    curl = "curl", "--fail", "--resolve", f"{address}:127.0.0.1", "--noproxy", "*", "--cacert", ca
    curl += "--cert", cert, "--key", key, "--oauth2-bearer", token.read_text()
    assert (
        "farpoint_feature_rows_total"
        in run(*curl, f"{scrape['scheme']}://{address}/metrics").stdout
    )
    assert stop(server) == 0
