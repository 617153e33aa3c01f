"""A Kubernetes control plane: etcd, the API server and the controllers. It has no node."""

import json
import secrets

from deployed import HEAVY, bash
from harness import run, wait_for

BIN = HEAVY / "kubernetes/bin"


class Cluster:
    """Its default namespace enforces the `restricted` policy."""

    def __init__(self, spawn, shell):
        self.folder = folder = shell["cwd"]
        self.shell = shell
        shell["env"] |= {"KUBECONFIG": f"{folder}/config", "HOME": str(folder), "IMAGE": "farpoint"}
        shell["env"]["PATH"] = f"{BIN}:{shell['env']['PATH']}"
        token = secrets.token_hex(16)
        (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        self.run(f"""
            openssl genrsa -out accounts.key 2048
            kubectl config set-cluster test --server=https://127.0.0.1:6443 \
                --certificate-authority=certificates/apiserver.crt
            kubectl config set-credentials admin --token={token}
            kubectl config set-context test --cluster=test --user=admin
            kubectl config use-context test""")
        spawn("etcd", "--data-dir=etcd", **shell)
        api = """kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=certificates
            --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
            --token-auth-file=tokens --service-cluster-ip-range=127.1.0.0/24
            --service-account-issuer=test --service-account-key-file=accounts.key
            --service-account-signing-key-file=accounts.key"""
        self.processes = [spawn(*api.split(), **shell)]
        ready = "kubectl get --raw /readyz && kubectl get namespace default"
        wait_for(lambda: self.run(ready, status=None).returncode == 0, "the API server")
        controllers = "--kubeconfig=config", "--leader-elect=false", "--secure-port=0"
        self.processes.append(spawn("kube-controller-manager", *controllers, **shell))
        self.run("kubectl label namespace default pod-security.kubernetes.io/enforce=restricted")

    def run(self, commands, **options):
        return run(*bash(commands), **self.shell, **options)

    def get(self, what):
        return json.loads(self.run(f"kubectl get {what} --output json").stdout)

    def define(self, group, kind):
        """Adds a custom kind, whose fields the API server does not check."""
        plural = f"{kind.lower()}s"
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        version = {"name": "v1", "served": True, "storage": True}
        definition = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
            },
        }
        self.run("kubectl create -f -", input=json.dumps(definition))
        self.run(f"kubectl wait --for condition=established crd/{plural}.{group}")
