"""Turns a target from the settings into a function that makes one run of a case."""

import contextlib
import copy
import inspect
import json
import pkgutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from yarl import URL

from gateway.errors import ConfigError, RequestError
from gateway.evals.calls import post
from gateway.evals.schema import Case
from gateway.library.runtime import client_credentials
from gateway.library.wrapping import frameworks
from gateway.settings.schema import AgentTarget, Settings, ToolTarget, UpstreamSettings
from gateway.upstream.http import HttpUpstream
from gateway.upstream.routing import Upstreams
from gateway.wire import codec
from gateway.wire.apis.chat import CHAT
from gateway.wire.failures import invalid_reply
from gateway.wire.types import Json

RunCase = Callable[[Case], Any]


def import_target(name: str, target: ToolTarget) -> RunCase:
    """Call this outside the event loop: a module may start a loop of its own, or set a signal handler."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    try:
        named = pkgutil.resolve_name(target.callable or "")
        function, placeholders = frameworks.as_callable(named), frameworks.placeholders_of(named)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ConfigError(f"the target `{name}`: `{target.callable}` cannot be used ({cause})") from error
    if isinstance(target, AgentTarget):
        return partial(_call_agent, function, placeholders)
    return partial(_call_tool, function)


def connect_target(name: str, target: ToolTarget, settings: Settings, stack: contextlib.AsyncExitStack) -> RunCase:
    limit = settings.limits.max_reply_bytes
    if isinstance(target, AgentTarget) and target.model:
        upstreams = Upstreams(settings.upstreams)
        stack.push_async_callback(upstreams.aclose)
        try:
            upstream = upstreams.route(None, target.model)[1]
        except RequestError as error:
            raise ConfigError(f"the target `{name}`: none of `upstreams` serves `{target.model}`") from error

        async def ask_model(case: Case) -> Json:
            reply = await post(upstream, "/chat/completions", _chat_request(target, case), limit, client_credentials())
            try:
                completion = codec.load_object(reply)
            except ValueError as error:
                raise invalid_reply("it is not a JSON object") from error
            CHAT.answer(completion)  # Raises if it holds none.
            return completion | {"object": "chat.completion"}

        return ask_model

    url = target.url or ""
    endpoint = HttpUpstream(UpstreamSettings(url=url, headers=target.headers, ca_file=target.ca_file, timeout_s=86_400))
    stack.push_async_callback(endpoint.aclose)

    async def ask_endpoint(case: Case) -> Any:
        body: Json = case.model_dump(include={"prompt", "context"}, exclude_none=True)
        if not isinstance(target, AgentTarget):
            body |= body.pop("context", {})
        route = "/" if URL(url).path.endswith("/") else ""
        reply = await post(endpoint, route, body, limit, credentials=[])
        try:
            return codec.loads(reply)
        except ValueError:
            return reply.decode(errors="backslashreplace")

    return ask_endpoint


def _chat_request(agent: AgentTarget, case: Case) -> Json:
    system = [{"role": "system", "content": agent.system}] if agent.system else []
    chosen = agent.model_dump(include={"model", "temperature", "max_tokens"}, exclude_none=True)
    return agent.parameters | chosen | {"messages": [*system, {"role": "user", "content": _as_message(case)}]}


def _as_message(case: Case) -> str:
    context = case.context and f"Context: {json.dumps(case.context, ensure_ascii=False, default=str)}"
    return "\n\n".join(part for part in (context, case.prompt) if part)


def _call_tool(tool: Callable[..., Any], case: Case) -> Any:
    return tool(*([] if case.prompt is None else [case.prompt]), **copy.deepcopy(case.context or {}))


def _call_agent(agent: Callable[..., Any], placeholders: set[str], case: Case) -> Any:
    try:
        parameters = list(inspect.signature(agent).parameters.values())
    except ValueError:  # Some built-in callables have no signature.
        return agent(_as_message(case))
    context = copy.deepcopy(case.context or {})
    if taker := next((each for each in parameters[1:] if each.name == "context"), None):
        return agent(case.prompt or "", **(context if taker.kind is taker.VAR_KEYWORD else {"context": context}))
    if context and context.keys() <= placeholders | {each.name for each in parameters[case.prompt is not None :]}:
        return _call_tool(agent, case)
    return agent(_as_message(case))
