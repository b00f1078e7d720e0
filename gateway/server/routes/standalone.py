"""`POST /score` and `POST /check`, which work on text that the caller already has."""

import asyncio
from functools import partial

from aiohttp import web

from gateway import tracing
from gateway.errors import RequestError, TooLongError
from gateway.pipeline.exchange import Account
from gateway.pipeline.request.policies import choose_policy, read_options
from gateway.pipeline.resources.scoring_pool import NotScored
from gateway.pipeline.standalone.check import check_text, read_check_request
from gateway.pipeline.standalone.score import read_score_request, score_runs
from gateway.server.access import admit
from gateway.server.replies import json_reply, read_json
from gateway.server.state import FACTS, STATE


async def score(request: web.Request) -> web.Response:
    state, caller = request.app[STATE], await admit(request, spends_tokens=False)
    asked = read_score_request(await read_json(request), state.settings.limits.max_score_chars)
    options = read_options(request.headers, None)
    _, policy = choose_policy(state.settings.policies, options, model="", in_path=None, bound=caller.policy)
    scoring = state.shared.scoring
    try:
        with tracing.step("check agreement") as span:
            result = await scoring.run(lambda: score_runs(asked, policy, scoring.models))
            span.note({"quorum.samples": len(asked.runs), "quorum.score": result.score})
    except NotScored as error:
        if isinstance(error.__cause__, TooLongError):
            raise RequestError(413, "text_too_long", str(error), param="runs") from error
        raise RequestError(503, error.reason, str(error), retry_after_s=1) from error
    return json_reply(result.model_dump())


async def check(request: web.Request) -> web.Response:
    state, caller = request.app[STATE], await admit(request)
    asked = read_check_request(await read_json(request), state.settings)
    options = read_options(request.headers, None)
    name, policy = choose_policy(state.settings.policies, options, model="", in_path=None, bound=caller.policy)
    deadline = asyncio.get_running_loop().time() + policy.checks.timeout_s
    scoring, account = state.shared.scoring, Account(name, caller.client, options.agent or "")
    judge = state.shared.side_calls.named_judge(asked.model, caller.headers, account, deadline) if asked.model else None
    local = scoring.models, partial(scoring.run_for_check, deadline=deadline)
    result = await check_text(asked, local, judge, account.spent)
    request[FACTS].update(verdict=result.verdict, calls=account.spent.calls)
    return json_reply(result.model_dump())
