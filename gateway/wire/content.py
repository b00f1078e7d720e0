"""Reads message content, which has the same shape in the chat and Responses formats."""

from collections.abc import Sequence
from itertools import islice, takewhile

from gateway.wire.codec import as_number, as_object, as_objects, as_text, text_of
from gateway.wire.side_effects import tools_offered
from gateway.wire.types import Json, Question, Turn
from gateway.wire.written.history import ON_THE_LOOP_CHARS, with_native_calls
from gateway.wire.written.tools import tools_described

BYTES_PER_TOKEN = 4
_MEDIA_KEYS = frozenset({"image_url", "input_audio", "file", "file_data", "encrypted_content"})
_TOKENS_PER_MEDIUM = 1000
_MAX_PROMPTS, _MAX_PROMPT_CHARS = 4, 200_000
"""Only so much is searched for tools, since that is done on the event loop."""
_INSTRUCTING = ("system", "developer")


def question_of(request: Json, messages: list[Json], output_format: object) -> Question:
    tools = tools_of(request, messages)
    messages = with_native_calls(messages, tools, ON_THE_LOOP_CHARS)
    turns = [Turn(as_text(message.get("role")), text_of(message.get("content"))) for message in messages]
    if "tool" in (turn.role for turn in turns):  # A tool that was called in text, where calls have no id, may be again.
        called = (
            _function(call)
            for message in messages
            for call in as_objects(message.get("tool_calls"))
            if "id" not in call
        )
        tools = {as_text(call.get("name")): {} for call in called} | tools
    said = [turn for turn in turns if turn.role not in _INSTRUCTING]
    last = max((at for at, turn in enumerate(said) if turn.role == "user"), default=-1)
    wanted = as_object(output_format)
    return Question(
        text=said[last].text if last >= 0 else "",
        instructions="\n".join(turn.text for turn in turns if turn.role in _INSTRUCTING),
        temperature=as_number(request.get("temperature")),
        structured=wanted.get("type") in ("json_object", "json_schema"),
        earlier=tuple(said[: max(last, 0)]),
        later=tuple(said[last + 1 :]),
        schema=as_object((as_object(wanted.get("json_schema")) or wanted).get("schema")),
        tools=tools,
        forced_tool=as_text(_function(request.get("tool_choice") or request.get("function_call")).get("name")),
    )


def tools_of(request: Json, messages: Sequence[Json]) -> dict[str, Json]:
    """The tools that a request offers, or else those that its opening messages describe."""
    if offered := list(map(_function, tools_offered(request, messages))):
        return {as_text(tool.get("name") or tool.get("type")): as_object(tool.get("parameters")) for tool in offered}
    opening = takewhile(lambda message: message.get("role") != "assistant", messages)
    prompts = (text_of(message.get("content"))[:_MAX_PROMPT_CHARS] for message in islice(opening, _MAX_PROMPTS))
    return {name: {} for prompt in prompts for name in tools_described(prompt)}


def _function(tool: object) -> Json:
    """Chat nests a function's fields under `function`, and Responses does not."""
    given = as_object(tool)
    return as_object(given.get("function")) or given


def with_last_user_text(messages: list[object], text: str, part_type: str) -> list[object]:
    """Replace the text of the last user message, and keep its images and files."""
    at = max(index for index, message in enumerate(messages) if as_object(message).get("role") == "user")
    message = as_object(messages[at])
    media = [part for part in as_objects(message.get("content")) if "text" not in part]
    reworded = {**message, "content": [{"type": part_type, "text": text}, *media] if media else text}
    return [*messages[:at], reworded, *messages[at + 1 :]]


def cited_urls(annotations: object) -> tuple[str, ...] | None:
    if not annotations:
        return None
    notes = [as_object(note.get("url_citation")) or note for note in as_objects(annotations)]
    return tuple(source for note in notes if (source := as_text(note.get("url") or note.get("file_id")))) or None


def has_media(content: object) -> bool:
    """Whether a reply's list of parts holds an image, a sound or a file."""
    if not isinstance(content, list):
        return False
    kinds = (as_text(part.get("type")) for part in as_objects(content))
    return any(medium in kind for kind in kinds for medium in ("image", "audio", "video", "file"))


def estimate_tokens(value: object, stop_above: float = float("inf")) -> int:
    """Estimate a request's tokens. Each image or file counts as a flat figure, since base64 says little of its cost."""
    total, unread = 0, [value]
    while unread and total <= stop_above:
        item = unread.pop()
        if isinstance(item, str):
            # Other scripts take more tokens a character, roughly as they take more bytes.
            total += len(item if item.isascii() else item.encode(errors="replace")) // BYTES_PER_TOKEN
        elif isinstance(item, dict) and item.get("type") == "base64":
            total += _TOKENS_PER_MEDIUM
        elif isinstance(item, dict):
            unread += [child for key, child in item.items() if key not in _MEDIA_KEYS]
            total += len(item) + _TOKENS_PER_MEDIUM * len(item.keys() & _MEDIA_KEYS)
        elif isinstance(item, list):
            unread += item
            total += len(item)
    return total
