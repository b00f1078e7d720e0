"""Makes an agent of another framework into a callable whose every call starts from fresh state.

A framework is recognised by its classes' names, so that none has to be installed.
"""

import copy
import uuid
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

from gateway.errors import ConfigError

# Copies of an AutoGen agent share its connections and tools, which hold no conversation and cannot be copied.
_SHARED = {
    ("autogen_core", name) for name in ("ChatCompletionClient", "BaseTool", "Workbench", "CodeExecutor", "Memory")
}


def as_callable(agent: Any) -> Callable[..., Any]:
    kinds = _kinds(agent)
    if ("langchain_core", "Runnable") in kinds:
        return _langchain(agent, takes_messages=("langgraph", "Pregel") in kinds and "messages" in agent.channels)
    if ("crewai", "Crew") in kinds:
        return _crewai(agent)
    if kinds & {("autogen_agentchat", "BaseChatAgent"), ("autogen_agentchat", "Team")}:
        return _autogen(agent)
    if not callable(agent):
        known = "a callable, a LangChain runnable, a CrewAI crew, or an AutoGen agent or team"
        raise ConfigError(f"an agent is {known}; got {type(agent).__name__}")
    plain: Callable[..., Any] = agent
    return plain


def placeholders_of(agent: Any) -> set[str]:
    """Return the keywords that a CrewAI crew takes, which its signature does not show."""
    return set(agent.fetch_inputs()) if ("crewai", "Crew") in _kinds(agent) else set()


def _kinds(value: object) -> set[tuple[str, str]]:
    return {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(value).__mro__}


def _langchain(runnable: Any, *, takes_messages: bool) -> Callable[..., Any]:
    async def run(given: Any, config: Mapping[str, Any] | None = None, **more: Any) -> Any:
        # Checkpointers and message histories are keyed by these ids, so new ids give the run a fresh state.
        fresh = dict.fromkeys(("thread_id", "session_id"), str(uuid.uuid4()))
        config = {**(config or {}), "configurable": {**(config or {}).get("configurable", {}), **fresh}}
        if takes_messages and isinstance(given, str):
            given = {"messages": [("user", given)]}
        output = await runnable.ainvoke(given, config, **more)
        if not isinstance(output, Mapping) or "answer" in output:
            return output
        # Only the final answer is compared, since the steps that led to it differ from run to run.
        chosen = (output.get("structured_response"), output.get("output"), *(output.get("messages") or ())[-1:])
        return next((part for part in chosen if part is not None), output)

    return run


def _crewai(crew: Any) -> Callable[..., Any]:
    def run(given: Any = MappingProxyType({}), /, **inputs: Any) -> Any:
        if not isinstance(given, Mapping):
            if len(free := sorted(crew.fetch_inputs() - inputs.keys())) != 1:
                found = ", ".join(free) or "none"
                raise ConfigError(f"a text needs exactly one free {{placeholder}} in the crew, which has {found}")
            given = {free[0]: given}
        output = crew.copy().kickoff(inputs={**given, **inputs})
        return output.pydantic or output.json_dict or output.raw

    return run


def _autogen(agent: Any) -> Callable[..., Any]:
    if getattr(agent, "_initialized", False):
        raise ConfigError("wrap an AutoGen team before its first run, which binds it to its agents for good")
    as_wrapped = _copy_of(agent)

    async def run(task: Any, **more: Any) -> Any:
        messages = (await _copy_of(as_wrapped).run(task=task, output_task_messages=False, **more)).messages
        return messages[-1].content if messages else None

    return run


def _copy_of(agent: Any) -> Any:
    return copy.deepcopy(agent, {id(part): part for part in _shared_parts(agent, set())})


def _shared_parts(value: Any, seen: set[int]) -> Iterator[object]:
    if id(value) in seen:
        return
    seen.add(id(value))
    kinds = _kinds(value)
    if kinds & _SHARED:
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _shared_parts(part, seen)
    elif any(package.startswith("autogen") for package, _ in kinds) and hasattr(value, "__dict__"):
        yield from _shared_parts(vars(value), seen)
