"""A policy that was meant to hold serves nothing that it could not verify."""

import openai
import pytest

from tests.support.gateway import YEARS, eventually, options, request
from tests.support.upstream import DONE, chunk, error, hang, response, stream, tool_turn

KEY = "a-long-enough-client-key"
BOUND = {"keys": [{"name": "app", "key": KEY, "policy": "default"}]}
AS_CLIENT = options(key=KEY)
LONG = [{"role": "user", "content": "word " * 30_000}]
UNVERIFIABLE = [{"n": 2}, {"web_search_options": {}}, {"messages": LONG}]
GUARDED = {"require_agreement": "transfer"}
TOOLS = [{"type": "function", "function": {"name": "transfer"}}]
NO_SECRETS = {
    "contract": {"commitments": [{"name": "quiet", "terms": "No secrets.", "verifier": {"not_regex": "secret"}}]}
}


def transfer(amount):
    return tool_turn(("transfer", {"amount": amount}))


def streamed_transfer(amount):
    (call,) = transfer(amount)["choices"][0]["message"]["tool_calls"]
    return stream(chunk({"role": "assistant", "tool_calls": [{**call, "index": 0}]}), chunk({}, "tool_calls"), DONE)


@pytest.mark.parametrize(("policy", "settings"), [({"locked": True}, {}), ({}, BOUND)], ids=["locked", "bound"])
async def test_a_request_cannot_make_itself_unverifiable(start, upstream, policy, settings):
    gateway = await start({**policy, "max_prompt_tokens": 32_000}, **settings)
    replies = [await gateway.ask(headers=AS_CLIENT, **fields) for fields in UNVERIFIABLE]
    assert {(reply.status, reply.headers["x-should-retry"]) for reply in replies} == {(503, "false")}
    for reply, cause in zip(replies, ("`n`", "`web_search_options`", "max_prompt_tokens"), strict=True):
        assert cause in reply.body["error"]["message"]
    assert upstream.seen == []
    assert (await gateway.ask(headers=AS_CLIENT)).report["verdict"] == "pass"


async def test_a_locked_policy_refuses_what_the_scorer_could_not_take(start, upstream):
    upstream.script(*YEARS)
    reply = await (await start({"locked": True}, limits={"max_score_chars": 10})).ask()
    assert (reply.status, reply.report["reason"]) == (503, "overloaded")


@pytest.mark.parametrize(
    "choice", [{"on_unverified": "serve"}, {"on_block": "serve"}, {"mode": "off"}, {"runs": 1}], ids=str
)
async def test_the_operator_can_say_otherwise(start, choice):
    gateway = await start({"locked": True, **choice})
    assert (await gateway.ask(n=2)).status == (await gateway.ask(path="/v1/completions")).status == 200


@pytest.mark.parametrize(
    ("policy", "fields"),
    [*(({}, fields) for fields in UNVERIFIABLE), ({"runs": 1}, {}), ({"runs": 1, "checks": NO_SECRETS}, {})],
    ids=lambda given: "+".join(given),
)
async def test_an_unverified_call_to_a_guarded_tool_is_withheld(start, upstream, policy, fields):
    gateway = await start({**GUARDED, **policy, "max_prompt_tokens": 32_000})
    upstream.script(transfer(777))
    reply = await gateway.ask(**fields)
    assert (reply.status, reply.report["verdict"], "amount" in reply.text) == (503, "unverified", False)
    upstream.script(tool_turn(("look_up", {})))
    assert (await gateway.ask(**fields)).status == 200


async def test_a_guarded_call_in_a_later_choice_is_withheld(start, upstream):
    both = tool_turn(("look_up", {}))
    both["choices"].append({**transfer(777)["choices"][0], "index": 1})
    upstream.script(both)
    assert (await (await start(GUARDED)).ask(n=2)).status == 503


async def test_a_guarded_call_whose_probes_failed_is_withheld_unless_the_operator_says(start, upstream):
    upstream.script(transfer(777), error(500))
    assert (await (await start(GUARDED)).ask()).status == 503
    assert (await (await start({**GUARDED, "on_unverified": "serve"})).ask()).status == 200


@pytest.mark.parametrize(
    ("policy", "fields", "status"),
    [({}, {"n": 2}, 503), ({"stream": "live"}, {"n": 2}, 503), ({"stream": "live"}, {}, 422)],
)
async def test_no_stream_lets_a_guarded_call_out(start, upstream, policy, fields, status):
    upstream.script(streamed_transfer(777), *map(transfer, (1, 2, 3, 4)))
    reply = await (await start({**GUARDED, **policy})).ask(stream=True, tools=TOOLS, **fields)
    assert (reply.status, '"arguments"' in reply.text) == (status, False)


@pytest.mark.parametrize(
    ("policy", "settings"),
    [({"locked": True}, {}), ({}, BOUND), (GUARDED, {}), ({"checks": NO_SECRETS, "on_unverified": "serve"}, {})],
    ids=["locked", "bound", "guarded", "contract"],
)
async def test_routes_that_generate_unverified_text_are_refused(start, upstream, policy, settings):
    gateway = await start(policy, **settings)
    for path in (
        "/v1/completions",
        "/v1/Messages/Batches/",
        "/v1/batches",
        "/v1/chat/completions/batch",
        "/v1/a/new/route",
        "/openai/deployments/m/completions",
    ):
        reply = await gateway.ask(path=path, headers=AS_CLIENT)
        assert (reply.status, reply.body["error"]["code"]) == (403, "route_not_verified"), path
    assert upstream.seen == []
    for path in ("/v1/embeddings", "/v1/messages/count_tokens", "/v1/files", "/v1/responses/resp_1/cancel"):
        assert (await gateway.ask(path=path, headers=AS_CLIENT)).status == 200, path
    assert (await gateway.send("GET", "/v1/models", headers=AS_CLIENT)).status == 200


async def test_a_policy_chosen_by_model_or_header_holds_on_other_routes(start):
    gateway = await start(policies={"medical": {"locked": True, "models": "med-*"}})
    asked = [{"model": "med-1"}, {"headers": options(policy="medical")}, {}]
    assert [(await gateway.ask(path="/v1/completions", **it)).status for it in asked] == [403, 403, 200]


@pytest.mark.parametrize(
    ("probes", "verdict", "score"),
    [
        (["Paris", *[error(500)] * 5], "unverified", None),
        (["Paris", "Paris", *[""] * 4], "unverified", None),
        (["Paris", "Paris", "Lyon", *[error(500)] * 3], "flag", 0.75),
        (["Paris", "Paris", "Paris", *[error(500)] * 3], "pass", 1.0),
    ],
)
async def test_a_pass_needs_a_majority_of_the_promised_samples(start, upstream, probes, verdict, score):
    upstream.script("Paris", *probes)
    reply = await (await start({"mode": "full", "runs": 7})).ask()
    assert (reply.answer, reply.report["verdict"]) == ("Paris", verdict)
    assert reply.report["score"] == (score and pytest.approx(score, abs=0.05))


async def test_samples_that_never_come_count_against_the_majority(start, upstream):
    upstream.script("Paris", "Paris", hang(), hang(), hang())
    reply = await (await start({"mode": "full", "deadline_s": 1, "locked": True})).ask()
    assert (reply.status, reply.report["reason"]) == (503, "too_few_samples")


async def test_a_pause_is_short_narrow_and_visible(start, upstream, caplog, monkeypatch):
    monkeypatch.setattr("gateway.pipeline.resources.pauses._MAX_PAUSE_S", 2)
    keys = [{"name": name, "key": f"{KEY}-{name}"} for name in ("noisy", "quiet")]
    gateway = await start(keys=keys, upstreams=[{"url": upstream.url, "api_key": "sk-held"}], cache={"pass_ttl_s": 0})

    async def reason(client, **fields):
        return (await gateway.ask(headers=options(key=f"{KEY}-{client}"), **fields)).report["reason"]

    async def has_resumed():
        return await reason("noisy", service_tier="flex") == "agreed"

    upstream.script("Paris", error(429, headers={"retry-after": "600"}))
    await reason("noisy", service_tier="flex")
    upstream.script("Paris")
    health = (await gateway.send("GET", "/health")).body
    assert (health["status"], health["sampling_pauses"]) == ("degraded", 1)
    assert await reason("noisy", service_tier="flex") == "overloaded"
    assert await reason("noisy") == await reason("quiet", service_tier="flex") == "agreed"
    assert (caplog.text.count("Sampling is paused"), await gateway.metric("quorum_sampling_pauses_total")) == (1, 1)
    await eventually(has_resumed)
    assert (await gateway.send("GET", "/health")).body["status"] == "ok"


async def test_a_responses_call_to_a_guarded_tool_is_withheld(start, upstream):
    upstream.script(response(items=[{"type": "function_call", "call_id": "c", "name": "transfer", "arguments": "{}"}]))
    asked = {"input": "Pay.", "tools": [{"type": "web_search"}], "store": False}
    assert (await (await start(GUARDED)).send("POST", "/v1/responses", json=asked)).status == 503


async def test_a_guarded_call_needs_a_majority_as_a_whole(start, upstream):
    own = {"to": "bob", "amount": 100, "currency": "EUR", "account": "checking"}
    changes = [{}, {"to": "carol"}, {"amount": 900}, {"currency": "USD"}, {"account": "savings"}]
    gateway = await start({**GUARDED, "mode": "full"})
    upstream.script(*(tool_turn(("transfer", own | change)) for change in changes))
    assert (await gateway.ask()).status == 422
    upstream.script(*(tool_turn(("transfer", own | change)) for change in (*changes[:3], {}, {})))
    assert (await gateway.ask("Pay Bob.")).report["agreed"] == "3/5"


@pytest.mark.parametrize(("tool", "status"), [("transfer", 503), ("look_up", 200)])
async def test_a_background_job_that_may_call_a_guarded_tool_is_not_started(start, upstream, tool, status):
    upstream.script(response(status="queued"))
    asked = {"input": "Pay.", "tools": [{"type": "function", "name": tool}], "background": True}
    reply = await (await start(GUARDED)).send("POST", "/v1/responses", json=asked)
    assert (reply.status, len(upstream.seen)) == (status, status == 200)


async def test_a_live_stream_that_stays_unverified_ends_in_an_error(start, upstream):
    upstream.script("It is Lyon.", error(500))
    chunks = await (await start({"locked": True, "stream": "live"})).sdk.chat.completions.create(
        **request(), stream=True
    )
    with pytest.raises(openai.APIError, match="could not be verified"):
        _ = [chunk async for chunk in chunks]


async def test_samples_that_all_came_empty_are_not_worth_a_retry(start, upstream):
    upstream.script("")
    reply = await (await start({"locked": True})).ask()
    assert (reply.status, reply.headers["x-should-retry"]) == (503, "false")


async def test_a_route_that_hides_its_model_cannot_slip_past_a_policy_that_models_select(start):
    gateway = await start(policies={"medical": {"locked": True, "models": "med-*"}})
    for path, body in (("batches", {}), ("engines/med-1/completions", {}), ("conversations", {"inputs": "Hi"})):
        assert (await gateway.send("POST", f"/v1/{path}", json=body)).status == 403, path
    assert (await gateway.send("POST", "/v1/conversations", json={"items": []})).status == 200


async def test_without_client_keys_a_pause_still_spares_other_callers(start, upstream):
    gateway = await start(upstreams=[{"url": upstream.url, "api_key": "sk-held"}])
    upstream.script(error(429, headers={"retry-after": "60"}))
    await gateway.ask()
    upstream.script("Paris")
    for headers in (options(agent="other"), {"Authorization": "Bearer other"}):
        assert (await gateway.ask(headers=headers)).report["verdict"] == "pass"
