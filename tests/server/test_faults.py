import asyncio
import dataclasses
import email.utils
import signal
import threading
import time

import openai
import pytest
from aiohttp import web

from tests.support.gateway import eventually, free_port, next_log, request, serve
from tests.support.upstream import after, error, hang

FULL = {"mode": "full"}


@pytest.mark.parametrize(
    "refusal", [error(429, headers={"retry-after": "60"}), error(529, headers={"retry-after-ms": "60000"})]
)
async def test_after_a_429_the_gateway_stops_multiplying_the_load(start, upstream, refusal):
    upstream.script("Paris", refusal)
    gateway = await start()
    first = await gateway.ask()
    assert (first.answer, first.report["verdict"], len(upstream.seen)) == ("Paris", "unverified", 2)
    second = await gateway.ask()
    assert (second.answer, second.report["reason"], len(upstream.seen)) == ("Paris", "overloaded", 3)
    for other in ({"model": "other"}, {"headers": {"Authorization": "Bearer other"}}):
        assert (await gateway.ask(**other)).report["usage"]["calls"] == 2


async def test_sampling_resumes_when_the_wait_is_over(start, upstream):
    upstream.script(error(429, headers={"retry-after-ms": "50"}))
    gateway = await start()
    assert (await gateway.ask()).status == 429
    upstream.script("Paris")
    await asyncio.sleep(0.1)
    assert (await gateway.ask()).report["verdict"] == "pass"


@pytest.mark.parametrize(("status", "raised"), [(400, openai.BadRequestError), (401, openai.AuthenticationError)])
async def test_a_final_error_is_not_retried_or_escalated(start, upstream, status, raised):
    upstream.script(error(status))
    with pytest.raises(raised):
        await (await start()).sdk.chat.completions.create(**request())
    assert len(upstream.seen) == 2


async def reset(incoming):
    incoming.transport.abort()
    return web.Response()


async def cut_off(incoming):
    sent = web.StreamResponse(headers={"content-length": "999"})
    await sent.prepare(incoming)
    await sent.write(b'{"choices": [')
    incoming.transport.close()
    return sent


async def html(incoming):
    return web.Response(text="<html>Welcome</html>")


def endless(piece, content_type, pause_s=0):
    async def reply(incoming):
        sent = web.StreamResponse(headers={"content-type": content_type})
        await sent.prepare(incoming)
        while True:
            await sent.write(piece)
            await asyncio.sleep(pause_s)

    return reply


BROKEN = {
    "hung": (hang(), 504, "upstream_timeout"),
    "reset": (reset, 502, "upstream_disconnected"),
    "cut off": (cut_off, 502, "upstream_disconnected"),
    "html": (html, 502, "upstream_invalid_reply"),
    "no choices": ({"choices": []}, 502, "upstream_invalid_reply"),
    "an error with a 200": ({"error": {"code": "theirs"}}, 502, "theirs"),
    "endless": (endless(b" " * 2**14, "application/json"), 502, "upstream_invalid_reply"),
    "endless event": (endless(b"x" * 2**14, "text/event-stream"), 502, "upstream_invalid_reply"),
    "trickle": (endless(b" ", "application/json", 0.02), 504, "upstream_timeout"),
}


@pytest.mark.parametrize("name", BROKEN)
async def test_a_broken_reply_is_a_bounded_error_and_spoils_no_good_answer(start, upstream, name):
    broken, status, code = BROKEN[name]
    gateway = await start({**FULL, "runs": 3, "deadline_s": 0.8}, limits={"max_reply_bytes": 2**16})
    upstream.script(broken)
    reply = await gateway.ask()
    assert (reply.status, reply.body["error"]["code"]) == (status, code)
    upstream.script(broken, "Paris")
    assert (await gateway.ask()).report["agreed"] == "2/2"
    await eventually(lambda: all(seen.finished or seen.cancelled for seen in upstream.seen))


@pytest.mark.parametrize("name", ["endless event", "trickle"])
async def test_an_endless_relayed_stream_ends_in_an_error_event(start, upstream, name):
    upstream.script(BROKEN[name][0] if name != "trickle" else endless(b": ping\n\n", "text/event-stream", 0.02))
    reply = await (await start({"mode": "off", "deadline_s": 0.8}, limits={"max_reply_bytes": 2**16})).ask(stream=True)
    assert reply.events[-1]["error"]["code"] == BROKEN[name][2]


async def test_a_silent_upstream_meets_its_own_timeout(start, upstream):
    upstream.script(hang())
    assert (await (await start(upstreams=[{"url": upstream.url, "timeout_s": 0.05}])).ask()).status == 504


async def test_an_unreachable_upstream_is_named(start):
    port = free_port()
    reply = await (await start(upstreams=[{"url": f"http://127.0.0.1:{port}/v1?key=sk-in-url"}])).ask()
    assert (reply.status, reply.body["error"]["code"]) == (502, "upstream_unreachable")
    assert f"127.0.0.1:{port}" in reply.text
    assert "sk-in-url" not in reply.text


@pytest.mark.parametrize("fields", [{}, {"stream": True}, {"path": "/v1/embeddings"}], ids=str)
async def test_a_client_that_leaves_takes_its_calls_with_it(start, upstream, fields):
    upstream.script(hang())
    asking = asyncio.create_task((await start(FULL)).ask(**fields))
    await eventually(lambda: len(upstream.seen) == (1 if "path" in fields else 5))
    asking.cancel()
    await eventually(lambda: all(seen.cancelled for seen in upstream.seen))
    assert not any(seen.finished for seen in upstream.seen)


class Stalled:
    def __init__(self, embedder):
        self.release = threading.Event()
        self._embedder = embedder

    def embed(self, texts):
        self.release.wait(30)
        return self._embedder.embed(texts)


@pytest.mark.parametrize(("on_unverified", "status"), [("serve", 200), ("error", 503)])
async def test_past_the_scoring_queue_the_policy_decides(start, upstream, models, on_unverified, status):
    stalled = Stalled(models.embedder)
    upstream.script("Paris", "It is Paris.")
    slow_models = dataclasses.replace(models, embedder=stalled)
    gateway = await start({"on_unverified": on_unverified}, scoring_models=slow_models, limits={"scoring_queue": 1})
    first = asyncio.create_task(gateway.ask())
    await eventually(lambda: gateway.metric("quorum_scoring_jobs"))
    second = await gateway.ask("Which city?")
    scored = await gateway.send("POST", "/score", json={"runs": ["a", "b"]})
    stalled.release.set()
    assert (second.status, second.report["reason"], scored.status) == (status, "overloaded", 503)
    assert (await first).report["verdict"] == "pass"


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/embeddings"])
async def test_a_gateway_pointed_at_itself_says_so(start, path):
    port = free_port()
    reply = await (await start(port=port, upstreams=[{"url": f"http://localhost:{port}/v1"}])).ask(path=path)
    assert (reply.status, reply.headers["x-should-retry"]) == (508, "false")
    assert "the gateway itself" in reply.body["error"]["message"]


async def test_a_provider_entry_pointed_at_the_gateway_says_so(models):
    port = free_port()
    entry = {"QUORUM_UPSTREAMS__0__PROVIDER": "hosted_vllm", "QUORUM_UPSTREAM": f"http://127.0.0.1:{port}/v1"}
    async with serve("--port", port, QUORUM_POLICIES__DEFAULT__MODE="off", **entry) as (_, gateway):
        assert "the gateway itself" in (await gateway.ask()).text


async def test_two_gateways_pointed_at_each_other_say_so(start):
    port = free_port()
    second = await start(upstreams=[{"url": f"http://127.0.0.1:{port}/v1"}])
    first = await start(port=port, upstreams=[{"url": f"{second.url}/v1"}])
    assert (await first.ask()).body["error"]["code"] == "gateway_loop"


async def test_sigterm_drops_readiness_and_lets_requests_finish(upstream, models):
    release = asyncio.Event()
    upstream.script(after(release, "Paris"))
    async with serve("--upstream", upstream.url) as (process, gateway):
        asking = [asyncio.create_task(gateway.ask(str(stream), stream=stream)) for stream in (False, True)]
        await eventually(lambda: len(upstream.seen) == 4)
        process.send_signal(signal.SIGTERM)
        await next_log(process, "Draining")
        assert (await gateway.send("GET", "/ready")).status == 503
        release.set()
        assert [reply.report["verdict"] for reply in await asyncio.gather(*asking)] == ["pass", "pass"]
        assert await process.wait() == 0


async def test_sighup_reloads_policies_and_keeps_the_old_ones_if_the_file_is_bad(upstream, models, tmp_path):
    file = tmp_path / "quorum.yaml"
    file.write_text("policies: {default: {runs: 2}}")
    async with serve("--upstream", upstream.url, "--config", file) as (process, gateway):
        for text, logged in (
            ("policies: {default: {runs: 4}}", "Reloaded"),
            ("policies: {default: {rnus: 3}}", "Not reloaded"),
        ):
            file.write_text(text)
            process.send_signal(signal.SIGHUP)
            line = await next_log(process, logged)
            assert (await gateway.ask(text)).report["agreed"] == "4/4"
    assert "line 1: `policies.default.rnus`" in line["message"]


async def test_sighup_rotates_a_key_in_the_env_file(upstream, models, tmp_path):
    (tmp_path / "quorum.yaml").write_text("keys: [{name: app, key: '${APP_KEY}'}]")
    (tmp_path / "env").write_text("APP_KEY=sk-old")
    files = ("--config", tmp_path / "quorum.yaml", "--env-file", tmp_path / "env")
    async with serve("--upstream", upstream.url, *files) as (process, gateway):
        (tmp_path / "env").write_text("APP_KEY=sk-new")
        process.send_signal(signal.SIGHUP)
        await next_log(process, "Reloaded")
        replies = [await gateway.ask(headers={"Authorization": f"Bearer {key}"}) for key in ("sk-old", "sk-new")]
    assert [reply.status for reply in replies] == [401, 200]


async def test_an_upload_that_starts_during_a_drain_is_finished(upstream, models):
    release, rest = asyncio.Event(), asyncio.Event()
    upstream.script(after(release, "Paris"))

    async def slowly():
        yield b'{"messages": '
        await rest.wait()
        yield b"[]}"

    async with serve("--upstream", upstream.url) as (process, gateway):
        first = asyncio.create_task(gateway.ask())
        await eventually(lambda: upstream.seen)
        process.send_signal(signal.SIGTERM)
        await next_log(process, "Draining")
        late = asyncio.create_task(gateway.send("POST", "/v1/chat/completions", data=slowly()))

        async def both_in_flight():
            return await gateway.metric("quorum_requests_in_flight") == 2

        await eventually(both_in_flight)
        release.set()
        await first
        await asyncio.sleep(0.2)
        rest.set()
        assert ((await late).answer, await process.wait()) == ("Paris", 0)


async def test_a_policy_that_fails_closed_passes_the_wait_on(start, upstream):
    when = email.utils.formatdate(time.time() + 90, usegmt=True)
    upstream.script(error(429, headers={"retry-after": when}))
    gateway = await start({"on_unverified": "error"})
    first, second = await gateway.ask(), await gateway.ask()
    assert (first.headers["retry-after"], second.status, len(upstream.seen)) == (when, 503, 2)
    assert 0 < int(second.headers["retry-after"]) <= 5
