import asyncio
import contextlib
import json
import uuid

import pytest

from tests.deploy.cluster import Namespace, control_plane, get, wait_for
from tests.deploy.files import CHART, SETUPS
from tests.support.gateway import connect, free_port
from tests.support.postgres import run_postgres
from tests.support.programs import running

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("cluster")) as file:
        yield file


@pytest.fixture(scope="module")
def postgres():
    with run_postgres() as server:
        yield server


@pytest.fixture
def namespace(kubeconfig):
    namespace = Namespace(kubeconfig, f"llm-{uuid.uuid4().hex[:8]}")
    namespace.kubectl("create", "namespace", namespace.name)
    namespace.kubectl("label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce=restricted")
    wait_for(lambda: namespace.get("serviceaccount", "default"))
    return namespace


def test_the_namespace_refuses_what_is_not_restricted(namespace):
    namespace.helm("install", "quorum", CHART, "--set", "securityContext.allowPrivilegeEscalation=true")
    wait_for(lambda: "violates PodSecurity" in json.dumps(namespace.get("replicasets")))
    assert namespace.pods("gateway") == []


def test_an_upgrade_rolls_the_pods_after_the_secret_has_changed(namespace):
    def upgrade():
        namespace.helm("upgrade", "--install", "quorum", CHART, *SETUPS["held-key"])
        return namespace.get("deployment", "quorum")["spec"]["template"]

    namespace.kubectl("create", "secret", "generic", "quorum-keys", "--from-literal=APP_KEY=old")
    first = upgrade()
    assert upgrade() == first
    namespace.kubectl("patch", "secret", "quorum-keys", "-p", json.dumps({"stringData": {"APP_KEY": "new"}}))
    assert upgrade() != first


def test_a_store_url_is_read_from_the_secret(namespace):
    namespace.kubectl("create", "secret", "generic", "file", "--from-literal=DB=sqlite:////data/audit.db")
    namespace.kubectl("create", "secret", "generic", "shared", "--from-literal=QUORUM_AUDIT__URL=postgresql://db/q")
    with pytest.raises(AssertionError, match="need one store"):
        namespace.helm(
            "install", "quorum", CHART, "--set", "replicaCount=2,existingSecret=file,settings.audit.url=${DB}"
        )
    namespace.helm("install", "quorum", CHART, "--set", "replicaCount=2,existingSecret=shared")
    assert namespace.get("pvc")["items"] == []


async def test_records_outlast_a_rollout_and_an_uninstall(namespace, upstream, models, tmp_path):
    namespace.kubectl("create", "secret", "generic", "admin", "--from-literal=QUORUM_ADMIN_TOKEN=open-sesame")
    values = (
        f"existingSecret=admin,redis.enabled=false,settings.drain_delay_s=0,settings.upstreams[0].url={upstream.url}"
    )
    seen = set()

    @contextlib.asynccontextmanager
    async def roll_out(runs):
        namespace.helm(
            "upgrade", "--install", "quorum", CHART, "--set", f"{values},settings.policies.default.runs={runs}"
        )
        (pod,) = wait_for(lambda: [pod for pod in namespace.pods("gateway") if pod["metadata"]["name"] not in seen])
        seen.add(pod["metadata"]["name"])
        port = free_port()
        with namespace.run_pod(pod, tmp_path / str(runs), {"8400": port}):
            wait_for(lambda: get(f"http://127.0.0.1:{port}/ready"))
            async with connect(f"http://127.0.0.1:{port}") as gateway:
                yield gateway

    async with roll_out(3) as old, roll_out(4) as new:
        replies = await asyncio.gather(*(pod.ask(f"Question {at}?") for at in range(20) for pod in (old, new)))
    namespace.helm("uninstall", "quorum")
    async with roll_out(5) as again:
        for reply in replies:
            path = f"/audit/{reply.report['id']}"
            assert (await again.send("GET", path, headers={"Authorization": "Bearer open-sesame"})).status == 200


@pytest.mark.parametrize("setup", SETUPS)
async def test_a_release_installs_upgrades_and_serves(setup, namespace, upstream, redis, postgres, models, tmp_path):
    keys = {"OPENAI_API_KEY": "sk-held", "APP_KEY": "sk-client", "REDIS_URL": redis.url}
    keys["DATABASE_URL"] = postgres.new_database()
    namespace.kubectl(
        "create", "secret", "generic", "quorum-keys", *(f"--from-literal={k}={v}" for k, v in keys.items())
    )
    notes = namespace.helm("install", "quorum", CHART, *SETUPS[setup])
    address = f"quorum.{namespace.name}.svc:8400"
    assert f"OPENAI_BASE_URL=http://{address}/v1" in notes
    bundled = setup not in ("no-redis", "external-redis")
    password = bundled and namespace.secret("quorum-redis")
    old = wait_for(lambda: namespace.pods("gateway"))[0]
    port, redis_port = free_port(), free_port()
    url = f"http://[::1]:{port}"  # The probes come over IPv6, and `helm test` over IPv4.
    moved = {address: f"127.0.0.1:{port}", "quorum-redis:6379": f"127.0.0.1:{redis_port}", "8400": port}

    def pass_probes(pod):
        (container,) = pod["spec"]["containers"]
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            asked = container[probe]["httpGet"]
            assert [entry["containerPort"] for entry in container["ports"] if entry["name"] == asked["port"]] == [8400]
            wait_for(lambda: get(url + asked["path"]), 120 if probe == "startupProbe" else 0)  # noqa: B023

    with contextlib.ExitStack() as stack:
        if bundled:
            (pod,) = wait_for(lambda: namespace.pods("redis"))
            stack.enter_context(namespace.run_pod(pod, tmp_path / "redis", {"6379": redis_port}))
        if setup == "defaults":
            with namespace.run_pod(old, tmp_path / "installed", moved) as process:
                pass_probes(old)
            assert process.returncode == 0

        held = ["--set", "settings.upstreams[0].api_key=${OPENAI_API_KEY}"] if setup == "held-key" else []
        changes = f"settings.upstreams[0].url={upstream.url},settings.policies.default.runs=4,settings.drain_delay_s=0"
        namespace.helm("upgrade", "quorum", CHART, *SETUPS[setup], "--set", changes, *held)
        assert not bundled or namespace.secret("quorum-redis") == password
        was = old["metadata"]["annotations"]
        new, *_ = wait_for(lambda: [pod for pod in namespace.pods("gateway") if pod["metadata"]["annotations"] != was])
        stack.enter_context(namespace.run_pod(new, tmp_path / "upgraded", moved))
        pass_probes(new)
        assert get(f"{url}/health")["cache"] == {"backend": "memory" if setup == "no-redis" else "redis", "up": True}
        async with connect(url) as gateway:
            reply = await gateway.ask()
        assert (reply.answer, reply.report["verdict"]) == ("Paris", "pass")
        assert {seen.headers["authorization"] for seen in upstream.seen} == {
            f"Bearer sk-{'held' if held else 'client'}"
        }
        assert reply.report["usage"]["calls"] == (2 if held else 4)  # That set-up names the mode `adaptive`.

        helm_test = stack.enter_context(running("helm", *namespace.flags, "test", "quorum", log=tmp_path / "test.log"))
        (pod,) = wait_for(lambda: namespace.pods("test"))
        with namespace.run_pod(pod, tmp_path / "test", {address: moved[address]}) as process:
            assert await asyncio.to_thread(process.wait, 120) == 0, (tmp_path / "test/log").read_text()
        done = json.dumps({"status": {"phase": "Succeeded"}})
        namespace.kubectl("patch", "pod", "quorum-test", "--subresource=status", "--type=merge", "-p", done)
        assert helm_test.wait(60) == 0

    with namespace.run_pod(pod, tmp_path / "test-without-gateway", {address: moved[address]}) as process:
        assert process.wait(60) == 1
    namespace.helm("uninstall", "quorum")
    assert namespace.get("deployments,services,configmaps")["items"] == []
