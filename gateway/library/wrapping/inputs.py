"""Reads the question from a wrapped agent's input, and gives each run its own copy of that input."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from gateway.wire.content import question_of
from gateway.wire.types import Json, Question

_QUESTION_KEYS = ("messages", "question", "input", "query", "prompt")
_ROLES = {"human": "user", "ai": "assistant"}


def read_question(given: object) -> Question:
    """The scorer needs the question to tell one with a single right answer from an open request, such as a poem."""
    if isinstance(given, Mapping):
        asked = next((given[key] for key in _QUESTION_KEYS if key in given), "")
        if isinstance(asked, list | tuple):  # It may be a whole chat request, with its tools and format.
            return question_of(dict(given), list(map(_as_message, asked)), given.get("response_format"))
        return read_question(asked)
    if isinstance(given, list | tuple):
        return question_of({}, list(map(_as_message, given)), None)
    return Question(given if isinstance(given, str) else "")


def fresh_call(agent: Callable[..., Any], given: object, keywords: Json) -> Callable[[], Any]:
    """Agents add to the messages that they are given, so runs must not share them."""

    def call() -> Any:
        try:
            own = copy.deepcopy(given)
        except TypeError:  # The input holds something that cannot be copied, such as a client or a lock.
            own = _copy_containers(given)
        return agent(own, **_copy_containers(keywords))

    async def call_on_the_loop() -> Any:
        return await call()

    return call_on_the_loop if inspect.iscoroutinefunction(agent) else call


def _as_message(item: object) -> Json:
    """Make a chat message from OpenAI's mapping, a `(role, text)` pair, LangChain's object or a bare text."""
    match item:
        case {"role": role, "content": content} | (role, content):
            pass
        case str():
            role, content = "user", item
        case _:
            role, content = getattr(item, "type", None), getattr(item, "content", None)
    return {"role": _ROLES.get(role, role) if isinstance(role, str) else None, "content": content}


def _copy_containers(value: Any) -> Any:
    """Copy only dicts, lists, tuples and sets. Any other object may be a client, so the runs share it."""
    if type(value) is dict:
        return {key: _copy_containers(item) for key, item in value.items()}
    return type(value)(map(_copy_containers, value)) if type(value) in (list, tuple, set) else value
