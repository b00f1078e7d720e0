"""`POST /check`."""

import asyncio
from functools import partial

from aiohttp import web

from gateway.pipeline.request.policies import choose_policy, read_options
from gateway.pipeline.stages.running import with_models
from gateway.pipeline.standalone.check import check_text, read_check_request
from gateway.server.access import admit
from gateway.server.replies import json_reply, read_body
from gateway.server.state import FACTS, STATE
from gateway.tasks import off_loop_if_large
from gateway.wire import codec
from gateway.wire.types import Usage


async def check(request: web.Request) -> web.Response:
    state = request.app[STATE]
    caller = await admit(request)
    raw = await read_body(request)
    asked = read_check_request(await off_loop_if_large(len(raw), codec.load_request, raw), state.settings)
    options = read_options(request.headers, None)
    name, policy = choose_policy(state.settings.policies, options, model="", in_path=None, bound=caller.policy)
    deadline = asyncio.get_running_loop().time() + policy.checks.timeout_s
    scoring, spent, judge = state.pipeline.scoring, Usage(), None
    if asked.model:
        account = {"policy_name": name, "client": caller.client, "agent": options.agent or ""}
        judge = state.pipeline.side_calls.lone_judge(asked.model, caller.headers, spent, deadline, account)
    result = await check_text(asked, (scoring.models, partial(with_models, scoring, deadline)), judge, spent)
    request[FACTS].update(verdict=result.verdict, calls=spent.calls)
    return json_reply(result.model_dump())
