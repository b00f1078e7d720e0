import json
import re

import pytest
import yaml

from gateway import __version__
from gateway.settings.loading import load_settings
from gateway.settings.schema import Settings
from tests.deploy.files import CHART, DEPLOY, RULES, SETUPS, render
from tests.support.programs import run

POSTGRES = {"settings": {"audit": {"url": "postgresql://db/quorum"}}}
CLAIM = "PersistentVolumeClaim", "quorum-records"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def template_of(objects):
    return objects["Deployment", "quorum"]["spec"]["template"]


@pytest.mark.parametrize("setup", SETUPS)
def test_each_setup_lints_and_its_settings_load(setup, tmp_path):
    run("helm", "lint", "--strict", CHART, *SETUPS[setup])
    objects = render(*SETUPS[setup])
    (tmp_path / "quorum.yaml").write_text(objects["ConfigMap", "quorum"]["data"]["quorum.yaml"])
    environ = {"OPENAI_API_KEY": "sk-held", "APP_KEY": "app-key", "REDIS_URL": "redis://elsewhere"}
    arguments = template_of(objects)["spec"]["containers"][0]["args"]
    flags = {"host": arguments[arguments.index("--host") + 1]}
    settings = load_settings(tmp_path / "quorum.yaml", environ | {"DATABASE_URL": "postgresql://db/quorum"}, flags)
    assert settings.host == "*"
    grace_s = template_of(objects)["spec"]["terminationGracePeriodSeconds"]
    assert grace_s > settings.drain_delay_s + settings.drain_s > settings.policies["default"].deadline_s
    assert (("Deployment", "quorum-redis") in objects) == (setup not in ("no-redis", "external-redis"))


def test_the_versions_agree():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    image = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["gateway"]["image"]
    assert chart["appVersion"] == image.partition(":")[2] == __version__


def test_the_schema_takes_every_setting_that_the_chart_does_not_set():
    schema = json.loads((CHART / "values.schema.json").read_text())
    assert set(schema["properties"]["settings"]["properties"]) == set(Settings.model_fields) - {"host", "port"}


def test_a_changed_setting_rolls_the_gateway_and_not_redis():
    before, after = render(), render(values={"settings": {"policies": {"default": {"runs": 4}}}})
    assert template_of(before) != template_of(after)
    assert template_of(render(values=POSTGRES)) == template_of(render(values=POSTGRES | {"replicaCount": 3}))
    assert before["Deployment", "quorum-redis"] == after["Deployment", "quorum-redis"]


def test_a_service_selects_only_its_own_pods():
    objects = render()
    pods = {name: item["spec"]["template"] for (kind, name), item in objects.items() if kind == "Deployment"}
    pods["test"] = objects["Pod", "quorum-test"]
    for name in ("quorum", "quorum-redis"):
        selector = objects["Service", name]["spec"]["selector"].items()
        assert [found for found, pod in pods.items() if selector <= pod["metadata"]["labels"].items()] == [name]


def test_the_rules_are_the_shared_ones_for_this_release_only(tmp_path):
    chosen = {"enabled": True, "disabled": ["QuorumTokenSpendUp"], "runbookUrl": "https://wiki.example.com/quorum"}
    spec = render(values={"prometheusRule": chosen})["PrometheusRule", "quorum"]["spec"]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(spec))
    run("promtool", "check", "rules", tmp_path / "rules.yaml")
    rules = {rule["alert"]: rule for rule in spec["groups"][0]["rules"]}
    assert set(rules) == set(RULES) - {"QuorumTokenSpendUp"}
    for name, rule in rules.items():
        assert rule["expr"].replace(',namespace="llm"', "") == RULES[name]["expr"]
        assert rule["expr"].count('namespace="llm"') == len(re.findall(r"quorum_\w+", rule["expr"]))
        assert rule["annotations"]["runbook_url"] == f"https://wiki.example.com/quorum#{name.lower()}"


def data_volume(objects):
    (volume,) = (volume for volume in template_of(objects)["spec"]["volumes"] if volume["name"] == "data")
    return volume


@pytest.mark.parametrize("values", [{}, {"persistence": None}, {"settings": {"audit": {"required": True}}}])
def test_records_are_on_a_volume_that_the_old_and_the_new_pod_can_both_mount(values):
    objects = render(values=values)
    assert data_volume(objects)["persistentVolumeClaim"] == {"claimName": CLAIM[1]}
    assert objects[CLAIM]["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}
    assert objects["Deployment", "quorum"]["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    pod = template_of(objects)
    (term,) = pod["spec"]["affinity"]["podAffinity"][REQUIRED]
    assert term["topologyKey"] == "kubernetes.io/hostname"
    wanted = term["labelSelector"]["matchLabels"].items()
    assert wanted <= pod["metadata"]["labels"].items()
    assert not wanted <= template_of(render(values=POSTGRES))["metadata"]["labels"].items()


def test_a_claim_and_an_affinity_of_ones_own_are_kept():
    own = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": []}}, "podAffinity": {REQUIRED: [{"topologyKey": "zone"}]}}
    objects = render(values={"affinity": own, "persistence": {"existingClaim": "mine"}})
    assert (CLAIM in objects, data_volume(objects)["persistentVolumeClaim"]) == (False, {"claimName": "mine"})
    affinity = template_of(objects)["spec"]["affinity"]
    assert affinity["nodeAffinity"] == own["nodeAffinity"]
    assert [term["topologyKey"] for term in affinity["podAffinity"][REQUIRED]] == ["zone", "kubernetes.io/hostname"]


FROM_VARIABLE = {"settings": {"audit": {"url": "${DB}"}}, "existingSecret": "s"}


@pytest.mark.parametrize(
    "values",
    [
        POSTGRES,
        FROM_VARIABLE,
        {"extraEnv": [{"name": "QUORUM_AUDIT__URL", "valueFrom": {"secretKeyRef": {"name": "db", "key": "uri"}}}]},
        {"settings": {"audit": {"enabled": False}}},
        {"extraEnv": [{"name": "QUORUM_AUDIT__ENABLED", "value": "false"}]},
    ],
)
def test_replicas_with_a_shared_store_or_none_get_no_volume_and_any_node(values):
    objects = render(values=values | {"replicaCount": 3})
    assert (CLAIM in objects, "affinity" in template_of(objects)["spec"]) == (False, False)
    assert data_volume(objects) == {"name": "data", "emptyDir": {}}


HELD = {"upstreams": [{"api_key": "${KEY}"}]}
CAPPED = {"escalate_to": "strong", "escalate_usd_per_day": 5}
LIMITED = {"keys": [{"name": "a", "key": "${KEY}", "tokens_per_day": 9}]}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"replicaCount": "two"}, "replicaCount"),
        ({"replicas": 2}, "replicas"),
        ({"settings": {"polices": {}}}, "polices"),
        ({"settings": {"port": 80}}, "port"),
        ({"ingress": {"enabled": True}}, "needs ingress.host"),
        ({"httpRoute": {"enabled": True}}, "needs httpRoute.parentRefs"),
        ({"prometheusRule": {"enabled": True, "disabled": ["Nope"]}}, "no such alert: Nope"),
        ({"settings": HELD, "existingSecret": "s"}, "add client keys"),
        ({"settings": LIMITED}, "neither existingSecret nor extraEnv"),
        ({"settings": LIMITED, "replicaCount": 2, "redis": {"enabled": False}}, "its whole limit"),
        ({"settings": {"policies": {"a": CAPPED}, "workers": 2}, "redis": {"enabled": False}}, "a policy its whole"),
        ({"settings": {"keys": [{"name": "a", "key": "hunter2"}]}}, "stored in a ConfigMap"),
        ({"settings": {**LIMITED, "upstreams": [{"api_key": "hunter2"}]}}, "stored in a ConfigMap"),
        ({"settings": {**LIMITED, "upstreams": [{"headers": {"Api-Key": "hunter2"}}]}}, "stored in a ConfigMap"),
        ({"settings": {**LIMITED, "upstreams": [{"api_key": "${KEY:-hunter2}"}]}}, "stored in a ConfigMap"),
        ({"settings": {**LIMITED, "upstreams": [{"url": "http://h/v1?api-key=hunter2"}]}}, "stored in a ConfigMap"),
        ({"settings": {"upstreams": [{"provider_options": {"vertex_credentials": "hunter2"}}]}}, "in a ConfigMap"),
        ({"settings": {"cache": {"url": "redis://host?db=1&password=hunter2"}}}, "stored in a ConfigMap"),
        ({"settings": {"upstreams": [{"headers": {"Authorization": "Bearer ${KEY}"}}]}}, "add client keys"),
        ({"settings": {**LIMITED, "workers": 2}, "redis": {"enabled": False}}, "its whole limit"),
        ({"settings": {"cache": {"url": "redis://:hunter2@host:6379"}}}, "stored in a ConfigMap"),
        ({"settings": {"admin_token": "hunter2"}}, "stored in a ConfigMap"),
        ({"settings": {"audit": {"url": "postgresql://quorum:hunter2@db/quorum"}}}, "stored in a ConfigMap"),
        ({"settings": {"audit": {"required": True}}, "persistence": {"enabled": False}}, "needs persistence.enabled"),
        ({"settings": {"audit": {"max_bytes": 3 * 2**30}}}, "set persistence.size"),
        ({"replicaCount": 2}, "need one store"),
        ({"replicaCount": 2, "persistence": {"enabled": False}}, "need one store"),
        ({"autoscaling": {"enabled": True, "minReplicas": 1}}, "need one store"),
        ({"replicaCount": 2, "settings": {"audit": {"url": "sqlite:////data/a.db"}}}, "need one store"),
        (
            {"replicaCount": 2, **FROM_VARIABLE, "extraEnv": [{"name": "DB", "value": "sqlite:////data/a"}]},
            "need one store",
        ),
        ({"settings": {"audit": {"url": "sqlite:////tmp/a.db"}}}, "name a file under /data"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(values, cause):
    message = render(values=values, fails=True)
    assert cause in message
    assert "hunter2" not in message
