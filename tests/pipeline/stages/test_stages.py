"""Each stage by itself: a deliberation goes in, and a new one comes out."""

import asyncio
import contextlib
import json
from dataclasses import replace

import pytest
from multidict import CIMultiDict, CIMultiDictProxy

from gateway.pipeline import steps
from gateway.pipeline.deliberation import Choice, FailedSample, Sample
from gateway.pipeline.request.parsing import Incoming, parse
from gateway.pipeline.shared import open_shared
from gateway.pipeline.stages import checks, other_models, sample
from gateway.pipeline.stages.together import together
from gateway.recording.metrics import Metrics
from gateway.settings.schema import Settings
from gateway.wire.apis.chat import CHAT
from gateway.wire.failures import Failure
from gateway.wire.paths import parse_target
from gateway.wire.types import Answer
from tests.support.gateway import request
from tests.support.upstream import error

NO_LYON = {"commitments": [{"name": "no_lyon", "terms": "Never Lyon.", "verifier": {"not_regex": "Lyon"}}]}


@pytest.fixture
async def prepare(models, upstream):
    """Returns a stage's three arguments for a request under this policy."""
    async with contextlib.AsyncExitStack() as stack:

        async def arguments(**policy):
            settings = Settings(
                upstreams=[{"url": upstream.url}], policies={"default": policy}, audit={"enabled": False}
            )
            shared = await stack.enter_async_context(open_shared(settings, models, Metrics()))
            incoming = Incoming(
                id="rel_1",
                api=CHAT,
                target=parse_target("/v1/chat/completions", ""),
                headers=CIMultiDictProxy(CIMultiDict()),
                upstream_headers=[],
                body=json.dumps(request()).encode(),
                client=None,
                policies=settings.policies,
                error_status=None,
            )
            exchange = await parse(incoming, shared.upstreams)
            return exchange.deliberation(), exchange, shared

        yield arguments


def holding(deliberation, *said):
    samples = tuple(Sample(Answer(text), origin, "m") for origin, text in said)
    choice = Choice(samples[0], "too_few_samples", tuple(it for it in samples if it.origin != "second_model"))
    return replace(deliberation, attempts=samples, choice=choice, first_choice=choice)


async def test_sampling_keeps_each_attempt_with_its_origin_and_chooses_the_majority(prepare, upstream):
    upstream.script("Lyon", "Paris", "Paris", error(500))
    before, *rest = await prepare(mode="full", runs=4)
    after = await sample.draw_samples(before, *rest)
    assert [(it.origin, it.model) for it in after.attempts] == [("own", "m"), *[("probe", "m")] * 3]
    assert sum(isinstance(it, FailedSample) for it in after.attempts) == 1
    assert (after.chosen.sample.answer.text, after.promised, before.attempts) == ("Paris", 4, ())


async def test_sampling_with_nothing_to_serve_raises_the_upstreams_error(prepare, upstream):
    upstream.script(error(401))
    with pytest.raises(Failure, match="401"):
        await sample.draw_samples(*await prepare())


async def test_the_checks_choose_a_sample_that_keeps_the_contract(prepare):
    before, *rest = await prepare(checks={"contract": NO_LYON})
    after = await checks.check_samples(holding(before, ("own", "Lyon"), ("probe", "Lyon"), ("probe", "Paris")), *rest)
    assert (after.chosen.sample.answer.text, after.findings["contract"].status) == ("Paris", "pass")
    assert after.chosen.rivals_failed_checks


@pytest.mark.parametrize(("serve", "served", "status"), [("asked", "Lyon", "fail"), ("any", "Paris", "warn")])
async def test_other_models_vote_only_where_the_policy_lets_them(prepare, serve, served, status):
    before, *rest = await prepare(checks={"second_model": {"models": ["a", "b"], "serve": serve}})
    before = holding(before, ("own", "Lyon"), ("second_model", "Paris"), ("second_model", "Paris"))
    after = await other_models.compare(await other_models.let_them_vote(before, *rest), *rest)
    assert (after.chosen.sample.answer.text, after.findings["second_model"].status) == (served, status)


async def test_a_stage_that_fails_cancels_the_one_beside_it(prepare):
    began, ended = asyncio.Event(), asyncio.Event()

    async def failing(*_):
        await began.wait()
        raise LookupError

    async def waiting(*_):
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    with pytest.raises(LookupError):
        await together(failing, waiting)(*await prepare())
    assert ended.is_set()


async def test_a_new_stage_is_one_line_in_the_list(start, upstream, monkeypatch):
    async def prefer_the_last(deliberation, exchange, shared):
        return replace(deliberation, choice=replace(deliberation.chosen, sample=deliberation.samples[-1]))

    monkeypatch.setattr(steps, "STAGES", [*steps.STAGES, prefer_the_last])
    upstream.script("Paris", "Paris.")
    reply = await (await start()).ask()
    assert (reply.answer, reply.report["replaced"]) == ("Paris.", True)
