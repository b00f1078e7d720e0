import asyncio
import json

import pytest

from gateway.logs import JsonFormatter
from gateway.redaction import Redactor
from gateway.server.app import run_server
from gateway.settings.schema import Settings
from gateway.settings.secrets import secrets_of
from tests.support.gateway import connect, options

ADMIN = {"Authorization": "Bearer SECRET-admin"}


def test_every_secret_of_the_settings_is_known_and_nothing_else():
    headers = {"X-Api-Key": "SECRET-header", "anthropic-version": "2023-06-01"}
    settings = Settings(
        admin_token="SECRET-admin",
        keys=[{"name": "a-long-name", "key": "SECRET-client"}],
        upstreams=[{"url": "http://127.0.0.1/v1?key=SECRET-query", "api_key": "SECRET-upstream", "headers": headers}],
        cache={
            "url": "redis://:SECRET%2Fredis@main",
            "sentinels": ["127.0.0.1:1"],
            "sentinel_password": "SECRET-watch",
        },
        audit={"url": "postgresql://quorum:SECRET-db@db/q", "webhook": "http://127.0.0.1/hooks/SECRET-of-the-webhook"},
        targets={"tools": {"t": {"url": "http://127.0.0.1/", "headers": {"Authorization": "Bearer SECRET-tool"}}}},
    )
    redact = Redactor(secrets_of(settings))
    names = ("admin", "client", "query", "upstream", "header", "watch", "db", "of-the-webhook", "tool")
    secrets = [*(f"SECRET-{name}" for name in names), "SECRET/redis", "SECRET%2Fredis", settings.audit.webhook]
    assert {redact(secret) for secret in secrets} == {"[redacted]"}
    assert redact("2023-06-01 a-long-name") == "2023-06-01 a-long-name"


def test_a_secret_goes_whole_also_when_it_holds_another_or_is_escaped():
    redact = Redactor(["sk-12345678", 'pass"word']).also(["sk-12345678-more", "short"])
    arguments = json.dumps('pass"word')
    assert redact(f"sk-12345678-more short {arguments}") == '[redacted] short "[redacted]"'
    assert redact.finds(json.dumps(arguments))


async def test_no_key_reaches_a_record_a_log_line_or_a_label(upstream, models, caplog):
    def with_keys(*names):
        keys = [{"name": name, "key": f"SECRET-{name}"} for name in names]
        return Settings(port=0, admin_token="SECRET-admin", keys=keys, upstreams=[{"url": upstream.url}])

    caplog.set_level("INFO", "gateway")
    caplog.handler.setFormatter(JsonFormatter())
    async with run_server(with_keys("own", "former"), models) as server, connect(server.url) as gateway:
        await server.reload(with_keys("own", "added"))
        headers = {"Authorization": "Bearer SECRET-forwarded", **options(key="SECRET-own", agent="SECRET-added")}
        pasted = "Try SECRET-own, SECRET-former, SECRET-added, SECRET-admin or SECRET-forwarded"
        reply = await gateway.ask(pasted, headers=headers, model="SECRET-former")
        await gateway.send("GET", "/SECRET-added")
        record, metrics = await asyncio.gather(
            gateway.send("GET", f"/audit/{reply.report['id']}", headers=ADMIN), gateway.send("GET", "/metrics")
        )
    assert (record.body["question"].count("[left out]"), '"agent": "[redacted]"' in caplog.text) == (5, True)
    assert ["SECRET" in text for text in (record.text, metrics.text, caplog.text)] == [False] * 3


async def test_a_gateway_key_that_no_setting_names_is_left_out_too(start):
    gateway = await start()
    await gateway.ask("Is SECRET-sent valid?", headers=options(key="SECRET-sent"))
    assert (await gateway.send("GET", "/audit")).body["records"][0]["preview"] == "Is [left out] valid?"


def test_a_secret_that_was_cut_short_goes_too():
    redact = Redactor(["a-key-that-opens-the-gateway"])
    assert redact("https://example.com/?key=a-key-that-opens-the-gat…") == "https://example.com/?key=[redacted]…"
    assert redact("a-key-that nobody has…") == "a-key-that nobody has…"


@pytest.mark.parametrize(
    "held",
    [
        {"headers": {"Cookie": "a=1; session=0123456789"}},
        {"headers": {"X-Password": "0123456789"}},
        {"url": "http://h/v1?code=0123456789"},
    ],
)
def test_any_credential_for_an_upstream_is_a_secret_that_needs_client_keys(held):
    assert "0123456789" in set(secrets_of(Settings(upstreams=[held])))
    with pytest.raises(ValueError, match="add client `keys`"):
        Settings(host="0.0.0.0", upstreams=[held])
