"""A real control plane with no node, and the little of a kubelet that runs a pod's command as a local process."""

import base64
import contextlib
import json
import os
import re
import secrets
import sys
import time
import urllib.request
from pathlib import Path

import yaml

from tests.support.gateway import free_port
from tests.support.programs import run, running

_CUSTOM_KINDS = {
    "HTTPRoute": "gateway.networking.k8s.io",
    "ServiceMonitor": "monitoring.coreos.com",
    "PrometheusRule": "monitoring.coreos.com",
}


def wait_for(find, seconds=120):
    deadline = time.monotonic() + seconds
    while True:
        try:
            found = find()
            assert found, "nothing was found"
            return found
        except (AssertionError, OSError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def get(url):
    with urllib.request.urlopen(url, timeout=5) as reply:
        return json.load(reply)


class Namespace:
    def __init__(self, kubeconfig, name):
        self.name = name
        self.flags = ["--kubeconfig", kubeconfig, "--namespace", name]

    def kubectl(self, *arguments, **options):
        return run("kubectl", *self.flags, *arguments, **options)

    def helm(self, *arguments):
        return run("helm", *self.flags, *arguments)

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "-o", "json"))

    def secret(self, name):
        return {key: base64.b64decode(value).decode() for key, value in self.get("secret", name)["data"].items()}

    def pods(self, component):
        """Those that the controllers made and admission let in, the newest first."""
        found = self.get("pods", "-l", f"app.kubernetes.io/component={component}")["items"]
        return sorted(found, key=lambda pod: pod["metadata"]["creationTimestamp"], reverse=True)

    @contextlib.contextmanager
    def run_pod(self, pod, folder, moved):
        """`moved` maps the cluster's addresses and ports to local ones; volumes move to `folder`, claims beside it."""
        (container,), moved = pod["spec"]["containers"], dict(moved)
        folder.mkdir()
        volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", ())}
        for mount in container.get("volumeMounts", ()):
            claim = volumes[mount["name"]].get("persistentVolumeClaim")
            place = folder / mount["name"]
            if claim:
                place = folder.parent / self.get("pvc", claim["claimName"])["metadata"]["uid"]
            moved[mount["mountPath"]] = place
            place.mkdir(exist_ok=True)
            if source := volumes[mount["name"]].get("configMap"):
                for name, text in self.get("configmap", source["name"])["data"].items():
                    (place / name).write_text(text)
        environ = {}

        def local(text):
            text = re.sub("|".join(map(re.escape, moved)), lambda found: str(moved[found[0]]), text)
            return re.sub(r"\$\((\w+)\)", lambda found: environ.get(found[1], found[0]), text)

        for source in container.get("envFrom", ()):
            environ |= self.secret(source["secretRef"]["name"])
        for entry in container.get("env", ()):
            named = entry.get("valueFrom", {}).get("secretKeyRef")
            environ[entry["name"]] = self.secret(named["name"])[named["key"]] if named else local(entry["value"])
        program, *arguments = map(local, [*container["command"], *container.get("args", ())])
        ours = Path(sys.executable).with_name(program)
        command = [str(ours) if ours.exists() else program, *arguments]
        with running(*command, env=os.environ | environ, cwd=folder, log=folder / "log") as process:
            yield process


@contextlib.contextmanager
def control_plane(folder):
    """Yields a kubeconfig file."""
    token, (client, peer, api) = secrets.token_hex(16), (free_port() for _ in range(3))
    etcd, key, kubeconfig = f"http://127.0.0.1:{client}", folder / "accounts.key", folder / "kubeconfig"
    run("openssl", "genrsa", "-out", key, 2048)
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    server = {"server": f"https://127.0.0.1:{api}", "certificate-authority": str(folder / "apiserver.crt")}
    config = {
        "clusters": [{"name": "local", "cluster": server}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}],
    }
    kubeconfig.write_text(yaml.safe_dump({"apiVersion": "v1", "kind": "Config", "current-context": "local", **config}))
    kubeconfig.chmod(0o600)
    cluster = Namespace(kubeconfig, "default")
    with contextlib.ExitStack() as stack:

        def start(name, **flags):
            command = [name, *(f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items())]
            stack.enter_context(running(*command, cwd=folder, log=folder / f"{name}.log"))

        start("etcd", listen_client_urls=etcd, advertise_client_urls=etcd, listen_peer_urls=f"http://127.0.0.1:{peer}")
        start(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=api,
            cert_dir=folder,
            token_auth_file=folder / "tokens",
            authorization_mode="RBAC",
            service_cluster_ip_range="10.0.0.0/24",
            service_account_issuer="local",
            service_account_key_file=key,
            service_account_signing_key_file=key,
        )
        wait_for(lambda: cluster.kubectl("get", "--raw", "/readyz"))
        controllers = "deployment,replicaset,serviceaccount,garbagecollector"
        start(
            "kube-controller-manager", kubeconfig=kubeconfig, controllers=controllers, leader_elect=False, secure_port=0
        )
        for kind, group in _CUSTOM_KINDS.items():
            cluster.kubectl("create", "-f", "-", input=json.dumps(_definition(kind, group)))
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        yield kubeconfig


def _definition(kind, group):
    """It takes any content: only built-in kinds are checked against their schemas."""
    plural, schema = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [version],
        },
    }
