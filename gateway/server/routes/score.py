"""`POST /score`."""

from aiohttp import web

from gateway import tracing
from gateway.errors import RequestError, TooLongError
from gateway.pipeline.request.policies import choose_policy, read_options
from gateway.pipeline.resources.scoring_pool import NotScored
from gateway.pipeline.standalone.score import read_score_request, score_runs
from gateway.server.access import admit
from gateway.server.replies import json_reply, read_body
from gateway.server.state import STATE
from gateway.tasks import off_loop_if_large
from gateway.wire import codec


async def score(request: web.Request) -> web.Response:
    state = request.app[STATE]
    caller = await admit(request, spends_tokens=False)
    raw = await read_body(request)
    body = await off_loop_if_large(len(raw), codec.load_request, raw)
    asked = read_score_request(body, state.settings.limits.max_score_chars)
    _, policy = choose_policy(
        state.settings.policies, read_options(request.headers, None), model="", in_path=None, bound=caller.policy
    )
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
