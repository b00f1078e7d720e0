"""Reads the calls in one text. No stretch of it is searched twice for a call's end, so the time is linear."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gateway.wire import codec
from gateway.wire.codec import as_object, as_text, as_written
from gateway.wire.types import Json, ToolCall
from gateway.wire.written.tools import NAME, names_a_target, names_an_action

Tools = Mapping[str, Json]
"""The schema of each tool's arguments, by its name."""

_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "tool_input", "action_input")
_ENVELOPE_KEYS = frozenset({*_NAME_KEYS, *_ARGUMENT_KEYS, "type", "id", "thought", "tool_calls"})
_SPEECH = frozenset({"final answer", "final_answer", "attempt_completion", "ask_followup_question", "none", "n/a"})
"""With these an agent speaks to its user. What it says is an answer, and what comes back is a person's."""

_OPENING = re.compile(
    r"(?:^|(?=[<\[]))"  # This lets the search pass quickly over plain words.
    r"(?:(?P<fence>^[ \t]{0,8}```)"
    r"|<(?P<wrapper>tool_calls?|function_call|tool_use|TOOLCALL)>(?!\s*+<(?:function=|invoke |tool_call>))"
    rf"|<(?:function=|(?:\w{{1,12}}:)?invoke name=\")(?P<function>{NAME})\"?>"
    rf"|(?P<token>\[TOOL_CALLS\]|<\|python_tag\|>|<\|tool_call\|>)\s*+(?:(?P<named>{NAME})(?:\[ARGS\])?)?(?=[\[{{])"
    rf"|^Action ?\d{{0,3}}:[ \t]*+(?P<action>{NAME}(?: {NAME}){{0,3}})\s*+Action ?(?:\d{{1,3}} )?Input ?\d{{0,3}}:"
    rf"|^[ \t]{{0,8}}(?P<json>)(?=(?:\[\s*+)?\{{\s*+\"(?:{'|'.join(sorted(_ENVELOPE_KEYS))})\")"
    rf"|<(?P<tag>{NAME})>)",
    re.M,
)
_MARKUP = re.compile(r"(?:\s|```|[;,]|</?(?:\w{1,12}:)?(?:tool_calls?|function_calls)>|<\|\w{1,20}\|>)*+")
_LEAD_IN = re.compile(r"(?:(?:Action:\s*)?```\w*\s*|<(?:\w+:)?(?:tool_calls?|function_calls)>\s*)+$")
_AS_EXAMPLE = re.compile(r"\b(?:example|e\.g\.|for instance|like (?:this|so)|looks? like)[^.\n]{0,20}:\s*$", re.I)
_AFTER_INPUT = re.compile(r"^(?:Observation|Thought|Action|Final Answer) ?\d{0,3}:", re.M)
_PARAMETER = re.compile(
    rf"\s*+<(?:parameter=(?P<key>{NAME})|(?P<prefix>\w{{1,12}}:)?parameter name=\"(?P<name>{NAME})\"|(?P<tag>{NAME}))>"
)
_SAYS_NAME = re.compile(rf"""["']name["']\s*+:\s*+["']({NAME})|\A\s*+({NAME})(?=\(|\s*+<arg_key>)""")
_NAME_TAG = re.compile(rf"<(?:tool_)?name>\s*+({NAME})")
_NEXT_CALL = re.compile(r"""(?=\{\s*+["']name["']\s*+:\s*+["'][\w.-]++["']\s*+,\s*+["'](?:arguments|parameters))""")
_MAX_BROKEN_JSON = 32
"""Python counts a text's lines for each decoding error, so errors without end would take quadratic time."""
_NEARBY_CHARS = 100
_decode = json.JSONDecoder().raw_decode


class Written(NamedTuple):
    start: int
    end: int
    calls: list[ToolCall]


class _Candidate(NamedTuple):
    written: Written
    is_fenced: bool
    is_marked: bool
    """It has markup that only a call has, or is the tag of a known tool."""


def may_hold_calls(text: str) -> bool:
    return "<" in text or "{" in text or "Action" in text


def written_calls(text: str, tools: Tools) -> list[Written]:
    """The calls that the text makes, without those that it only shows."""
    made: list[Written] = []
    closing_from = len(text)  # From here on, the text holds nothing but calls.
    answer_at = text.rfind("\nFinal Answer:") + 1
    for (start, end, calls), is_fenced, is_marked in reversed(list(_candidates(text, tools))):
        before = text[max(0, start - _NEARBY_CHARS) : start]
        lead_in = _LEAD_IN.search(before)
        before = before[: lead_in.start()] if lead_in else before
        start -= len(lead_in[0]) if lead_in else 0
        markup = _MARKUP.match(text, end, closing_from)
        after = max(end, markup.end()) if markup else end
        is_last, is_known = after >= closing_from, all(call.name in tools for call in calls)
        in_sentence = bool(before.rpartition("\n")[2].strip()) and "\n" not in text[end:after] and not is_last
        is_shown = (is_fenced or not (is_marked and is_known)) and _AS_EXAMPLE.search(before)
        is_illustration = is_fenced and before.strip() and "Action:" not in text[start:end]
        if not is_known and (is_illustration or end <= answer_at):
            continue  # With no such tool in sight, it is part of an answer, which must itself be compared.
        if (is_last or (is_marked and not is_fenced)) and not (in_sentence or is_shown or before.endswith("`")):
            made.append(Written(start, after, calls))
            closing_from = start if is_last else closing_from
    return made[::-1]


def _candidates(text: str, tools: Tools) -> Iterator[_Candidate]:
    at, is_fenced, broken = 0, False, 0
    while found := _OPENING.search(text, at):
        at, is_marked = found.end(), True
        calls: list[ToolCall] = []
        if found["fence"]:
            is_fenced = not is_fenced
        elif found.start() and text[found.start() - 1] == "`":
            continue  # It is quoted in a sentence, and may have no end.
        elif wrapper := found["wrapper"]:
            body, at = _until(f"</{wrapper}>", text, at)
            calls = _wrapped(body, tools)
        elif name := found["function"]:
            closing = "</function>" if '="' not in found[0] else f"</{found[0][1:].partition(' ')[0]}>"
            body, at = _until(closing, text, at)
            calls = [_call(name, _parameters(body, tools.get(name, {})) or body.strip())]
        elif name := found["action"]:
            following = _AFTER_INPUT.search(text, at)
            end = following.start() if following else len(text)
            body, at = (text[at:end].partition("```")[0], at) if is_fenced else (text[at:end], end)
            at += len(body) if is_fenced else 0
            calls = [_call(name, body.strip().removeprefix("```json").strip("`").strip())]
        elif name := found["tag"]:
            if name in tools or names_an_action(name):
                body, at = _until(f"</{name}>", text, at)
                given, is_marked = _parameters(body, tools.get(name, {})), name in tools
                calls = [_call(name, given or body.strip())] if is_marked or names_a_target(given) else []
        elif broken >= _MAX_BROKEN_JSON:
            at += 1
        else:
            try:
                body = text[at : (at := _decode(text, at)[1])]
            except (ValueError, RecursionError) as error:
                at, broken = max(at + 1, getattr(error, "pos", 0)), broken + 1
                continue
            is_marked = bool(found["token"])
            calls = [_call(found["named"], body)] if found["named"] else _in_json(body, None if is_marked else tools)
        if any(call.name.lower() not in _SPEECH for call in calls):
            yield _Candidate(Written(found.start(), at, calls), is_fenced, is_marked)


def _until(closing: str, text: str, start: int) -> tuple[str, int]:
    """The closing tag is often the request's stop sequence, so the text may end without it."""
    end = text.find(closing, start)
    return (text[start:], len(text)) if end < 0 else (text[start:end], end + len(closing))


def _wrapped(body: str, tools: Tools) -> list[ToolCall]:
    if calls := _in_json(body, None):
        return calls
    parts = _parameters(body, {})
    if name := as_text(parts.get("name") or parts.get("tool_name")):
        given = next((parts[key] for key in _ARGUMENT_KEYS if key in parts), "")
        return [_call(name, _parameters(as_text(given), tools.get(name, {})) or given)]
    # A client may repair what is broken and run it, so a contract must still see it.
    pieces = ((it, _SAYS_NAME.search(it) or _NAME_TAG.search(it)) for it in _NEXT_CALL.split(body))
    return [_call(named[1] or named[2], piece.strip()) for piece, named in pieces if named]


def _in_json(source: str, tools: Tools | None) -> list[ToolCall]:
    """With `tools`, nothing marks the JSON as a call, so it must look like nothing else."""
    document = _value(source)
    listed = as_object(document).get("tool_calls", document)
    calls = []
    for item in map(as_object, listed if isinstance(listed, list) else [listed]):
        fields = as_object(item.get("function")) or item
        name = next((as_text(fields[key]) for key in _NAME_KEYS if key in fields), "")
        given = [fields[key] for key in _ARGUMENT_KEYS if key in fields]
        others = {key: value for key, value in fields.items() if key not in _ENVELOPE_KEYS}
        # Any two of these signs tell a call from data.
        is_call = tools is None or ("action_input" in fields) + (name in tools) + (not others) >= 2
        if not (name and is_call and (given or tools is None)):
            return []
        calls.append(_call(name, given[0] if given else others))
    return calls


def _parameters(body: str, schema: Json) -> Json:
    """Markup has only text, so a value that reads as JSON is taken as such, unless the schema asks for text.

    If anything else stands among the parameters, none is returned, so that the caller keeps the whole body.
    """
    given: Json = {}
    at = 0
    while found := _PARAMETER.match(body, at):
        name = found["key"] or found["name"] or found["tag"]
        written, at = _until(f"</{found['prefix'] or ''}{found['tag'] or 'parameter'}>", body, found.end())
        is_text = as_object(as_object(schema.get("properties")).get(name)).get("type") == "string"
        value = written.strip("\n") if is_text else _value(written.strip("\n"))
        # A repeated name keeps every value, so that none escapes a contract.
        given[f"{name}.{len(given)}" if name in given else name] = value
    return given if _MARKUP.fullmatch(body, at) else {}


def _value(source: str) -> object:
    try:
        return codec.loads(source)
    except ValueError:
        return source


def _call(name: str, arguments: object) -> ToolCall:
    return ToolCall(name, as_written(arguments or {}))
