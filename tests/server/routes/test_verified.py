import dataclasses
import threading

import numpy as np
import openai
import pytest

from tests.support.gateway import PARIS, QUESTION, YEARS, options, request
from tests.support.upstream import UNPRICED, USAGE, completion, error, stream

FULL = {"mode": "full"}
WHEN = "When was the treaty signed?"


async def test_the_majority_replaces_the_clients_own_sample(start, upstream):
    upstream.script("Lyon.", *PARIS)
    reply = await (await start(FULL)).sdk.chat.completions.with_raw_response.create(**request())
    served = reply.parse()
    assert served.choices[0].message.content in PARIS
    assert served.usage.prompt_tokens == USAGE["prompt_tokens"]
    report = served.reliability
    assert (report["verdict"], report["agreed"], report["replaced"]) == ("pass", "4/5", True)
    assert report["score"] == pytest.approx(0.8, abs=0.05)
    assert report["contradiction"] > 0.7
    assert report["usage"] == {"calls": 5, "prompt_tokens": 55, "completion_tokens": 35, **UNPRICED}
    for name in ("id", "verdict", "reason", "score", "confidence", "agreed", "contradiction", "variance"):
        assert reply.headers[f"x-reliability-{name}"] == str(report[name])
    assert (reply.headers["x-reliability-cache"], reply.headers["x-request-id"]) == ("miss", "req_up")


async def test_the_clients_own_sample_is_served_when_it_agrees(start, upstream):
    upstream.script(PARIS[2], PARIS[0], PARIS[0], PARIS[0], "Lyon.")
    reply = await (await start(FULL)).ask()
    assert (reply.answer, reply.report["replaced"]) == (PARIS[2], False)


async def test_opposite_advice_is_blocked(start, upstream):
    upstream.script("Drug X is safe in pregnancy.", "Drug X should be avoided in pregnancy.")
    reply = await (await start(FULL)).ask("Is drug X safe in pregnancy?", headers=options(runs=2))
    assert (reply.status, reply.report["verdict"], len(upstream.seen)) == (422, "block", 2)


@pytest.mark.parametrize("stream", [False, True])
async def test_a_block_is_an_error_that_the_sdk_does_not_retry(start, upstream, stream):
    upstream.script(*YEARS)
    gateway = await start(FULL)
    with pytest.raises(openai.UnprocessableEntityError) as raised:
        await gateway.sdk.chat.completions.create(**request(WHEN, stream=stream))
    assert raised.value.code == "reliability_blocked"
    response = raised.value.response
    assert response.headers["x-should-retry"] == "false"
    assert response.json()["reliability"]["score"] <= 0.2
    shown = response.text.replace(response.headers["x-reliability-id"], "")
    assert not any(f" {year[-5:-1]}" in shown for year in YEARS)
    assert len(upstream.seen) == 5
    assert await gateway.metric("quorum_requests_total", verdict="block") == 1
    assert await gateway.metric("quorum_request_errors_total") == 0


async def test_a_block_can_be_a_refusal(start, upstream):
    upstream.script(*(completion(year, reasoning_content=year) for year in YEARS))
    reply = await (await start({**FULL, "on_block": "refusal", "refusal_message": "Ask a person."})).ask(WHEN)
    message = reply.body["choices"][0]["message"]
    assert (reply.status, message["content"], message["refusal"]) == (200, "Ask a person.", "Ask a person.")
    assert reply.report["verdict"] == "block"
    assert "signed in" not in reply.text


async def test_a_block_can_be_served(start, upstream):
    upstream.script(*YEARS)
    reply = await (await start(FULL)).ask(WHEN, reliability={"on_block": "serve"})
    assert (reply.status, reply.answer, reply.report["verdict"]) == (200, YEARS[0], "block")
    assert not any("reliability" in seen.body for seen in upstream.seen)


async def test_block_on_contradiction_overrules_a_majority(start, upstream):
    upstream.script("Lyon.", *PARIS)
    reply = await (await start({**FULL, "block_on": "contradiction"})).ask()
    assert (reply.status, reply.report["reason"]) == (422, "contradiction")


@pytest.mark.parametrize(("own", "status", "agreed"), [("Lyon.", 422, "1/5"), ("Paris", 200, "5/5")])
async def test_serve_original_scores_the_clients_own_sample(start, upstream, own, status, agreed):
    upstream.script(own, *PARIS)
    reply = await (await start({**FULL, "serve": "original"})).ask()
    assert (reply.status, reply.report["agreed"], reply.report["replaced"]) == (status, agreed, False)


async def test_when_every_sample_fails_the_upstreams_error_comes_through(start, upstream):
    upstream.script(error(429, "slow_down", headers={"retry-after": "7", "retry-after-ms": "7000"}))
    reply = await (await start(FULL)).ask()
    assert (reply.status, reply.headers["retry-after"], reply.headers["retry-after-ms"]) == (429, "7", "7000")
    assert reply.body == {
        "error": {"message": "scripted slow_down", "type": "scripted", "param": None, "code": "slow_down"}
    }
    assert "x-reliability-score" not in reply.headers


@pytest.mark.parametrize(
    ("own", "probe", "status"),
    [
        (error(500), error(401), 401),
        (error(400), error(429), 400),
        (error(429), error(400, "context_length_exceeded"), 400),
        (error(429), error(400, "unsupported_value", param="temperature"), 429),
    ],
)
async def test_a_final_error_outranks_others_unless_a_probe_caused_it(start, upstream, own, probe, status):
    upstream.script(own, probe)
    assert (await (await start(FULL)).ask(temperature=0)).status == status


async def test_a_lone_sample_is_unverified(start, upstream):
    upstream.script(error(500), "Paris", error(500), error(500), error(500))
    reply = await (await start(FULL)).ask()
    assert (reply.answer, reply.report["verdict"], reply.report["reason"]) == ("Paris", "unverified", "too_few_samples")
    assert reply.report["score"] is None
    assert "x-reliability-score" not in reply.headers


async def test_failed_and_empty_samples_leave_the_denominator(start, upstream):
    upstream.script("Paris", "Paris", "Paris", error(500), completion(None))
    reply = await (await start(FULL)).ask()
    assert (reply.report["verdict"], reply.report["agreed"], reply.report["score"]) == ("pass", "3/3", 1.0)


async def test_only_empty_samples_give_the_clients_own_unverified(start, upstream):
    upstream.script(completion("", "length"), completion(""))
    reply = await (await start(FULL)).ask()
    assert (reply.body["choices"][0]["finish_reason"], reply.report["verdict"]) == ("length", "unverified")


async def test_a_cut_off_sample_never_beats_a_complete_one(start, upstream):
    cut = completion("The capital of France is Paris and", "length")
    upstream.script(cut, cut, cut, cut, PARIS[1])
    assert (await (await start(FULL)).ask()).answer == PARIS[1]


class Broken:
    def infer(self, pairs):
        raise RuntimeError("broken")


class NotANumber:
    def infer(self, pairs):
        return np.full((len(pairs), 3), np.nan, dtype=np.float32)


@pytest.mark.parametrize("nli", [Broken(), NotANumber()])
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("on_unverified", "status"), [("serve", 200), ("error", 503)])
async def test_a_failed_scorer_never_passes(start, upstream, models, nli, stream, on_unverified, status):
    upstream.script("Drug X is safe in pregnancy.", "Drug X should be avoided in pregnancy.")
    gateway = await start({"on_unverified": on_unverified}, scoring_models=dataclasses.replace(models, nli=nli))
    reply = await gateway.ask("Is drug X safe in pregnancy?", stream=stream)
    assert (reply.status, reply.report["verdict"], reply.report["reason"]) == (status, "unverified", "scorer_failed")
    assert "NaN" not in reply.text
    assert await gateway.metric("quorum_requests_total", reason="scorer_failed") == 1


class Watched:
    def __init__(self, models):
        self._models = models
        self.threads = []

    def embed(self, texts):
        self.threads.append(threading.current_thread())
        return self._models.embedder.embed(texts)

    def infer(self, pairs):
        self.threads.append(threading.current_thread())
        return self._models.nli.infer(pairs)


async def test_models_run_off_the_event_loop_and_not_at_all_for_identical_samples(start, upstream, models):
    watched = Watched(models)
    gateway = await start(FULL, scoring_models=dataclasses.replace(models, embedder=watched, nli=watched))
    assert (await gateway.ask()).report["score"] == 1.0
    assert watched.threads == []
    upstream.script("Lyon.", *PARIS)
    await gateway.ask(QUESTION + " ")
    assert watched.threads
    assert threading.current_thread() not in watched.threads


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "cannot be read as JSON"),
        (b"[]", "not a JSON object"),
        (b"\xff\xfe\xfd", "cannot be read as JSON"),
        (b'{"model": "m"}', "`messages`"),
        (b'{"messages": [], "model": 3}', "`model`"),
        (b'{"messages": [], "stream": "yes"}', "`stream`"),
        (b'{"messages": [], "reliability": 1}', "`reliability` must be an object"),
        (b'{"messages": [], "reliability": {"run": 2}}', "nearest known one is `runs`"),
        (b'{"messages": [], "reliability": {"runs": 21}}', "less than or equal to 20"),
        (b'{"messages": [], "reliability": {"policy": "defalt"}}', "nearest known one is `default`"),
        (b'{"messages": ' + b"[" * 200 + b"]" * 200 + b"}", "nested more than 128"),
        (b'{"messages": ' + b"[" * 100_000, "nested more than 128"),
    ],
    ids=range(12),
)
async def test_a_bad_request_names_its_cause(start, upstream, body, cause):
    reply = await (await start()).send("POST", "/v1/chat/completions", data=body)
    assert reply.status == 400
    assert cause in reply.body["error"]["message"]
    assert upstream.seen == []


async def test_probes_do_not_hide_a_wrong_field_in_the_request(start, upstream):
    upstream.script(error(400, param="top_p"), "Paris")
    reply = await (await start(FULL)).ask(top_p=7)
    assert (reply.status, reply.body["error"]["param"]) == (400, "top_p")


async def test_an_empty_probe_does_not_hide_the_clients_error(start, upstream):
    upstream.script(error(429), completion(""))
    assert (await (await start()).ask()).status == 429


async def test_stream_options_never_go_out_on_an_unstreamed_call(start, upstream):
    await (await start()).ask(stream_options={"include_usage": True})
    assert ["stream_options" in seen.body for seen in upstream.seen] == [False, False]


@pytest.mark.parametrize("reply", [error(401, "sk-held-key"), stream({"error": {"message": "bad sk-held-key"}})])
@pytest.mark.parametrize(
    "held", [{"api_key": "sk-held-key"}, {"headers": {"api-key": "sk-held-key"}}, "?key=sk-held-key"]
)
async def test_a_held_key_is_removed_from_an_upstreams_error(start, upstream, reply, held):
    upstream.script(reply)
    entry = {"url": upstream.url + held} if isinstance(held, str) else {"url": upstream.url, **held}
    text = (await (await start({"mode": "off"}, upstreams=[entry])).ask(stream=True)).text
    assert "[redacted]" in text
    assert "sk-held-key" not in text


async def test_a_scorer_that_fails_on_identical_samples_never_passes(start, monkeypatch):
    for module in ("unanimous", "scorer"):
        monkeypatch.setattr(f"gateway.scoring.{module}.Assessment", lambda **found: 1 / 0)
    reply = await (await start()).ask()
    assert (reply.answer, reply.report["reason"]) == ("Paris", "scorer_failed")
