import json
from pathlib import Path

import yaml

from gateway.settings.loading import load_settings
from tests.deploy.files import ALERTS, DASHBOARD, DEPLOY, RULES
from tests.support.programs import run


def test_the_compose_file_is_valid_and_its_parts_fit(tmp_path):
    services = json.loads(run("docker-compose", "-f", DEPLOY / "compose.yaml", "config", "--format", "json"))[
        "services"
    ]
    assert set(services) == {"gateway", "redis", "prometheus", "grafana"}
    mounted = {
        volume["target"]: Path(volume["source"])
        for service in services.values()
        for volume in service.get("volumes", ())
        if volume["type"] == "bind"
    }
    assert all(file.is_file() for file in mounted.values())
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}

    settings = load_settings(mounted[services["gateway"]["command"][-1]], {}, {"host": "*"})
    assert settings.cache.url == "redis://redis:6379"

    for target, file in mounted.items():
        if target.startswith("/etc/prometheus/"):
            (tmp_path / Path(target).name).write_bytes(file.read_bytes())
    assert f"{len(RULES)} rules found" in run("promtool", "check", "config", tmp_path / "prometheus.yml")
    assert mounted["/etc/prometheus/alerts.yaml"] == ALERTS
    (job,) = yaml.safe_load((tmp_path / "prometheus.yml").read_text())["scrape_configs"]
    assert (job["job_name"], job["static_configs"]) == ("quorum", [{"targets": [f"gateway:{settings.port}"]}])

    (provider,) = yaml.safe_load((DEPLOY / "grafana/dashboards.yaml").read_text())["providers"]
    assert mounted[provider["options"]["path"] + "/quorum.json"] == DASHBOARD
