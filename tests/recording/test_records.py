import asyncio
import base64
import json

import pytest

from tests.support.gateway import HAIKU, HAIKU_REQUEST, QUESTION, YEARS, options, serve
from tests.support.upstream import completion, error, response

PARIS, LYON = "The capital of France is Paris.", "The capital of France is Lyon."
IMAGE = base64.b64encode(bytes(range(200))).decode()


async def record_of(gateway, reply):
    found = await gateway.send("GET", f"/audit/{reply.headers['X-Reliability-Id']}")
    assert found.status == 200, found.text
    return found.body


async def listed(gateway, query=""):
    return (await gateway.send("GET", f"/audit{query}")).body["records"]


async def test_a_record_has_the_question_every_sample_and_how_they_were_judged(start, upstream, url, models):
    upstream.script(LYON, PARIS, error(500), "Paris.")
    gateway = await start({"mode": "full", "runs": 4}, audit={"url": url})
    question = f"{QUESTION} \0 \ud83d"
    reply = await gateway.ask(question, headers=options(agent="clerk"))
    record = await record_of(gateway, reply)
    assert (record["question"], record["agent"], record["reliability"], record["calls"]) == (
        question,
        "clerk",
        reply.report,
        4,
    )
    by_text = {sample.get("text"): sample for sample in record["samples"]}
    assert by_text[PARIS]["group"] == by_text["Paris."]["group"] != by_text[LYON]["group"]
    assert (by_text[reply.answer]["chosen"], by_text[reply.answer]["support"], by_text[None]["status"]) == (
        True,
        record["score"],
        "500",
    )
    assert (record["settings"], models.info["nli"].name in record["models"]["nli"]) == (
        {"mode": "full", "runs": 4},
        True,
    )
    assert "request" not in record


async def test_what_a_blocked_client_does_not_get_is_on_record(start, upstream):
    upstream.script(LYON)
    gateway = await start({"checks": {"sources": {"action": "block"}}})
    record = await record_of(gateway, await gateway.ask(reliability={"context": PARIS}))
    assert (record["verdict"], record["samples"][0]["text"]) == ("block", LYON)
    assert record["reliability"]["checks"]["sources"]["sentences"][0]["passage"] == PARIS


async def test_an_open_answer_is_on_record_with_its_score(start, upstream, url):
    upstream.script(*HAIKU)
    gateway = await start(audit={"url": url})
    report = (await gateway.ask(HAIKU_REQUEST)).report
    assert report["score"] is not None
    found = await listed(gateway, "?verdict=open&reason=many_answers")
    assert [(it["id"], it["score"]) for it in found] == [(report["id"], report["score"])]


def rivals(report):
    return sorted(((it["value"], it["count"]) for item in report["evidence"] for it in item["values"]), key=str)


async def test_the_record_has_the_rival_values_that_a_blocked_client_does_not_get(start, upstream):
    upstream.script("Paris", "Lyon", "Nice")
    gateway = await start({"mode": "full", "runs": 3})
    reply = await gateway.ask()
    assert (reply.status, rivals(reply.report)) == (422, [(None, 1)] * 3)
    assert rivals((await record_of(gateway, reply))["reliability"]) == [("Lyon", 1), ("Nice", 1), ("Paris", 1)]


@pytest.mark.parametrize(("content", "headers"), [("none", {}), ("full", {"Cache-Control": "no-store"})])
async def test_evidence_without_text_keeps_only_its_counts(start, upstream, content, headers):
    upstream.script("Paris", "Lyon", "Paris", "Paris", "Paris")
    gateway = await start({"mode": "full"}, audit={"content": content})
    reply = await gateway.ask(headers=headers)
    kept = (await record_of(gateway, reply))["reliability"]
    assert rivals(reply.report) == [("Lyon", 1), ("Paris", 4)]
    assert (rivals(kept), [item["field"] for item in kept["evidence"]]) == ([(None, 1), (None, 4)], [None])


@pytest.mark.parametrize("required", [False, True])
@pytest.mark.parametrize("policy", [{}, {"stream": "live"}, {"mode": "off"}])
async def test_streams_and_cache_hits_are_recorded_once(start, policy, required):
    gateway = await start(policy, audit={"required": required})
    for stream in (True, False, True):
        assert (await record_of(gateway, await gateway.ask(stream=stream)))["samples"][0]["text"] == "Paris"
    assert len(await listed(gateway)) == 3


@pytest.mark.parametrize(("content", "headers"), [("none", {}), ("full", {"Cache-Control": "no-store"})])
async def test_scores_without_text(start, upstream, content, headers):
    upstream.script(*(json.dumps({"treaty": year}) for year in YEARS[:3]))
    gateway = await start({"on_block": "serve"}, audit={"content": content})
    for _ in range(2):
        reply = await gateway.ask("When was the treaty?", headers=headers, reliability={"context": YEARS[0]})
        record = await record_of(gateway, reply)
        assert ("treaty" in reply.text, "treaty" in json.dumps(record), record["score"]) == (
            True,
            False,
            reply.report["score"],
        )


@pytest.mark.parametrize(
    "settings",
    [
        {"audit": {"required": True}},
        {"audit": {"content": "full"}, "policies": {"default": {"locked": True}}},
        {"audit": {"content": "full"}, "keys": [{"name": "app", "key": "sk-client", "policy": "default"}]},
    ],
)
async def test_no_store_does_not_blank_a_record_that_the_operator_asked_for(start, settings):
    gateway = await start(admin_token="the-admin-token", **settings)
    reply = await gateway.ask(headers={"Cache-Control": "no-store"})
    path = f"/audit/{reply.report['id']}"
    record = (await gateway.send("GET", path, headers={"Authorization": "Bearer the-admin-token"})).body
    assert (record["question"], record["cache"]) == (QUESTION, "bypass")


async def test_the_whole_request_is_kept_without_media_or_keys(start, upstream, data_folder):
    upstream.script(completion(f"Here: data:image/png;base64,{IMAGE}", audio={"data": IMAGE}))
    gateway = await start(audit={"content": "full"}, upstreams=[{"url": upstream.url, "api_key": "sk-held-by-us"}])
    parts = [
        {"type": "text", "text": "Are sk-client and sk-held-by-us valid?"},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}},
        {"type": "input_audio", "input_audio": {"data": IMAGE}},
        {"type": "image", "source": {"type": "base64", "data": IMAGE}},
    ]
    record = await record_of(gateway, await gateway.ask(parts, api_key="sk-in-the-body", temperature=0.3, max_tokens=9))
    assert {"temperature": 0.3, "max_tokens": 9}.items() <= record["request"].items()
    upstream.script(response("Done."))
    tool = {"type": "mcp", "authorization": "sk-for-a-tool", "headers": {"X-Key": "sk-too"}}
    await record_of(gateway, await gateway.send("POST", "/v1/responses", json={"input": "x", "tools": [tool]}))
    stored = await asyncio.to_thread(lambda: b"".join(file.read_bytes() for file in data_folder.glob("quorum/audit.*")))
    assert (b"valid?" in stored, b"sk-" in stored, IMAGE[:40].encode() in stored) == (True, False, False)


@pytest.mark.parametrize("name", ["authentication", "db_password", "connection_string", "token", "vertex_credentials"])
async def test_a_key_for_another_service_is_not_kept(start, name):
    gateway = await start(audit={"content": "full"})
    reply = await gateway.ask(data_sources=[{"index": "manuals", name: {"key": "theirs"}}], max_tokens=9)
    kept = (await record_of(gateway, reply))["request"]
    assert (kept["data_sources"], kept["max_tokens"]) == ([{"index": "manuals", name: "[left out]"}], 9)


@pytest.mark.parametrize("key", ["reliability", "question", "12345678"])
async def test_a_key_that_is_a_plain_word_or_number_leaves_the_record_whole(start, key):
    gateway = await start(audit={"content": "full"})
    reply = await gateway.ask(f"Is {key} it?", headers={"Authorization": f"Bearer {key}"}, seed=12345678, tags={key: 1})
    record = await record_of(gateway, reply)
    assert (record["question"], record["reliability"]) == ("Is [left out] it?", reply.report)
    assert (record["request"]["seed"], record["request"]["tags"]) == (12345678, {"[left out]": 1})


@pytest.mark.parametrize("content", ["answers", "none"])
@pytest.mark.parametrize("policy", [{}, {"mode": "off"}])
async def test_the_version_that_answered_is_kept(start, upstream, policy, content):
    upstream.script({**completion("Paris"), "model": "m-2026", "system_fingerprint": "fp_7"})
    gateway = await start(policy, audit={"content": content})
    samples = (await record_of(gateway, await gateway.ask()))["samples"]
    assert {(sample["model"], sample["system_fingerprint"]) for sample in samples} == {("m-2026", "fp_7")}


async def test_filters_pages_labels_and_deletion(start, url):
    gateway = await start(audit={"url": url})
    ids = [(await gateway.ask(f"Q{n}", headers=options(agent="ab"[n % 2]))).report["id"] for n in range(5)]
    page = (await gateway.send("GET", "/audit?agent=a&verdict=PASS,flag&since=1h&limit=2")).body
    rest = (await gateway.send("GET", f"/audit?agent=a&cursor={page['next']}")).body
    assert ([it["preview"] for it in page["records"] + rest["records"]], rest["next"]) == (["Q4", "Q2", "Q0"], None)
    for correct in (True, False):
        assert (await gateway.send("POST", "/feedback", json={"id": ids[1], "correct": correct})).status == 200
    assert [(it["id"], it["correct"]) for it in await listed(gateway, "?labelled=true")] == [(ids[1], False)]
    deleted = [
        (await gateway.send("DELETE", f"/audit{what}")).body["deleted"]
        for what in (f"/{ids[0]}", "?agent=b", "?before=1h", "?before=0s")
    ]
    assert (deleted, await listed(gateway)) == ([1, 2, 0, 2], [])


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/audit?agnet=a", None, 400, "`agent`"),
        ("GET", "/audit?since=soon", None, 400, "30d"),
        ("GET", "/audit?verdict=fine", None, 400, "verdict"),
        ("GET", "/audit?agent=%00", None, 400, "agent"),
        ("GET", "/audit/rel_0", None, 404, "rel_0"),
        ("DELETE", "/audit", None, 400, "before"),
        ("DELETE", "/audit?agnet=a", None, 400, "`agent`"),
        ("POST", "/feedback", {"id": "rel_0", "correct": True}, 404, "rel_0"),
        ("POST", "/feedback", {"id": "rel_0", "correct": "no"}, 400, "correct"),
        ("POST", "/feedback", {"id": "\ud83d", "correct": True}, 400, "id"),
    ],
)
async def test_a_bad_request_names_its_cause(start, method, path, body, status, cause):
    reply = await (await start()).send(method, path, json=body)
    assert (reply.status, cause in reply.body["error"]["message"]) == (status, True)


@pytest.mark.parametrize(("required", "ending"), [("true", "kill"), ("false", "terminate")])
async def test_no_served_answer_loses_its_record(start, upstream, url, required, ending):
    environ = {"QUORUM_AUDIT__URL": url, "QUORUM_AUDIT__REQUIRED": required}
    async with serve("--upstream", upstream.url, **environ) as (process, gateway):
        replies = await asyncio.gather(*(gateway.ask(f"Q{number}") for number in range(30)))
        getattr(process, ending)()
        await process.wait()
    assert {it["id"] for it in await listed(await start(audit={"url": url}))} == {
        reply.report["id"] for reply in replies
    }


async def test_switched_off_it_makes_no_file(start, data_folder):
    gateway = await start(audit={"enabled": False})
    assert ((await gateway.ask()).status, (await gateway.send("GET", "/audit")).status) == (200, 404)
    assert await asyncio.to_thread(lambda: list(data_folder.iterdir())) == []
