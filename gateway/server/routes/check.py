"""`POST /check`."""

import asyncio
from functools import partial

from aiohttp import web

from gateway.pipeline.exchange import Account
from gateway.pipeline.request.policies import choose_policy, read_options
from gateway.pipeline.standalone.check import check_text, read_check_request
from gateway.server.access import admit
from gateway.server.replies import json_reply, read_body
from gateway.server.state import FACTS, STATE
from gateway.tasks import off_loop_if_large
from gateway.wire import codec


async def check(request: web.Request) -> web.Response:
    state = request.app[STATE]
    caller = await admit(request)
    raw = await read_body(request)
    asked = read_check_request(await off_loop_if_large(len(raw), codec.load_request, raw), state.settings)
    options = read_options(request.headers, None)
    name, policy = choose_policy(state.settings.policies, options, model="", in_path=None, bound=caller.policy)
    deadline = asyncio.get_running_loop().time() + policy.checks.timeout_s
    scoring, account = state.shared.scoring, Account(name, caller.client, options.agent or "")
    judge = state.shared.side_calls.named_judge(asked.model, caller.headers, account, deadline) if asked.model else None
    local = scoring.models, partial(scoring.run_for_check, deadline=deadline)
    result = await check_text(asked, local, judge, account.spent)
    request[FACTS].update(verdict=result.verdict, calls=account.spent.calls)
    return json_reply(result.model_dump())
