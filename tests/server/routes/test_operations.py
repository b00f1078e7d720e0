from gateway import __version__
from gateway.recording.metrics import MAX_LABEL_VALUES
from tests.support.gateway import HAIKU, HAIKU_REQUEST, eventually, options
from tests.support.upstream import error


async def test_health_and_readiness(start, models):
    gateway = await start()
    health = (await gateway.send("GET", "/health")).body
    assert (health["status"], health["version"]) == ("ok", __version__)
    assert health["timestamp"].endswith("+00:00")
    assert health["models"]["nli"]["precision"] == models.info["nli"].precision
    assert (await gateway.send("GET", "/ready")).status == 200


async def test_metrics_count_what_happened(start, upstream):
    upstream.script("Paris", "Paris", error(500))
    gateway = await start({"runs": 3, "straggler_grace_s": 60})
    for _ in range(2):
        await gateway.ask(headers=options(agent="support"))
    assert await gateway.metric("quorum_requests_total", verdict="pass", model="m", agent="support") == 2
    assert await gateway.metric("quorum_samples_total") == 3
    assert await gateway.metric("quorum_tokens_total", kind="prompt") == 22
    assert await gateway.metric("quorum_upstream_errors_total", kind="500") == 1
    assert await gateway.metric("quorum_cache_requests_total", result="hit") == 1
    assert await gateway.metric("quorum_score_sum") == await gateway.metric("quorum_contradiction_count") == 1
    assert await gateway.metric("quorum_stage_seconds_count", stage="total") == 2
    assert await gateway.metric("quorum_requests_in_flight") == 0


async def test_an_open_answer_is_counted_but_is_in_no_histogram(start, upstream):
    upstream.script(*HAIKU)
    gateway = await start({"shadow_rate": 1})
    await gateway.ask(HAIKU_REQUEST)
    assert await gateway.metric("quorum_requests_total", verdict="open", reason="many_answers") == 1
    await gateway.ask(HAIKU_REQUEST, headers=options(mode="shadow"))
    await eventually(lambda: gateway.metric("quorum_shadow_verdicts_total", verdict="open"))
    assert await gateway.metric("quorum_score_count") == await gateway.metric("quorum_contradiction_count") == 0


async def test_clients_cannot_grow_the_labels_without_bound(start):
    gateway = await start({"mode": "off"})
    for number in range(MAX_LABEL_VALUES + 5):
        await gateway.ask(model=f"m{number}", headers=options(agent=f"a{number}"))
    assert await gateway.metric("quorum_requests_total", model="other", agent="other") == 5


async def test_every_api_route_counts_as_traffic_and_a_clients_wrong_key_is_told_from_the_gateways(start, upstream):
    upstream.script(error(401))
    for held, kind in (({}, "client_key"), ({"api_key": "sk-held"}, "401")):
        gateway = await start(upstreams=[{"url": upstream.url, **held}])
        await gateway.send("POST", "/score", json={"runs": ["a", "a"]})
        await gateway.send("GET", "/v1/models")
        assert await gateway.metric("quorum_api_requests_total") == 2
        assert await gateway.metric("quorum_upstream_errors_total", kind=kind) == 1
