"""Reads what litellm's translation loses from the provider's raw reply.

litellm reports `stop` for an ending that it does not know and for several faults, and `tool_calls` for any reply
with a call in it, however that ended.
"""

import base64
from collections.abc import Iterator

from botocore.eventstream import EventStreamBuffer  # type: ignore[import-untyped]

from gateway.wire import codec, sse
from gateway.wire.codec import as_object, as_objects, as_text
from gateway.wire.failures import invalid_reply
from gateway.wire.types import Json

_WHOLE = {"stop", "end_turn", "stop_sequence", "complete", "finish", "eos", "eos_token"}
_WHOLE |= {"tool_use", "tool_call", "tool_calls", "function_call"}
_CUT = {"length", "max_tokens", "model_length", "model_context_window_exceeded"}
_CUT |= {"pause_turn", "compaction", "continuation"}
_FILTERED = (
    {"content_filter", "content_filtered", "refusal", "guardrail_intervened", "error_toxic", "sensitive", "safety"}
    | {"recitation", "language", "blocklist", "prohibited_content", "spii", "model_armor", "escalation", "other"}
    | {"image_safety", "image_prohibited_content", "image_recitation", "image_other", "no_image"}
)
_REASON_KEYS = ("finishReason", "finish_reason", "stopReason", "stop_reason")
_CHOICE_LISTS = ("candidates", "choices")


class RawReply:
    def __init__(self) -> None:
        self.text = ""
        """The text of an unstreamed reply in one of the two formats that can carry images."""
        self._reasons: dict[int, str] = {}
        self.begin("")

    def begin(self, content_type: str) -> None:
        """Start reading a new reply, since litellm may make several requests for one answer."""
        self._events = sse.Parser() if content_type.startswith(sse.CONTENT_TYPE) else None
        self._frames = EventStreamBuffer() if content_type.startswith("application/vnd.amazon.eventstream") else None
        self._body: list[bytes] = []

    def feed(self, chunk: bytes) -> None:
        if self._events:
            for event in self._events.feed(chunk):
                self._note(_parsed(event.data))
        elif self._frames:
            self._frames.add_data(chunk)
            for frame in self._frames:
                # Bedrock's older route wraps each event of the model's own format.
                payload = _parsed(frame.payload)
                wrapped = as_text(payload.get("bytes"))
                self._note(_parsed(base64.b64decode(wrapped)) if wrapped else payload)
        else:
            self._body.append(chunk)

    def end(self) -> None:
        if self._events:
            for event in self._events.close():
                self._note(_parsed(event.data))
        elif not self._frames:
            reply = _parsed(b"".join(self._body))
            self._body.clear()
            self._note(reply)
            self.text += "".join(_texts(reply))

    def require_usable(self) -> None:
        """Fail the call unless every choice ended in a known way: whole, cut short or filtered."""
        for reason in self._reasons.values():
            if not any(reason.lower() in known for known in (_WHOLE, _CUT, _FILTERED)):
                raise invalid_reply(f"the provider ended it with the reason {reason[:100]}")

    def shortfall(self, index: int) -> str | None:
        """Return OpenAI's `finish_reason` for a choice that was cut short or filtered, else None."""
        reason = self._reasons.get(index, "").lower()
        return "length" if reason in _CUT else "content_filter" if reason in _FILTERED else None

    def _note(self, reply: Json) -> None:
        choices = [choice for key in _CHOICE_LISTS for choice in as_objects(reply.get(key))]
        for position, choice in enumerate(choices or [reply | as_object(reply.get("delta"))]):
            if reason := next(filter(None, (as_text(choice.get(key)) for key in _REASON_KEYS)), None):
                self._reasons[codec.as_count(choice.get("index", position))] = reason


def _parsed(data: bytes) -> Json:
    """Data that is not a JSON object, such as `[DONE]`, is left for litellm to read or refuse."""
    try:
        return codec.load_object(data)
    except ValueError:
        return {}


def _texts(reply: Json) -> Iterator[str]:
    for candidate in as_objects(reply.get("candidates")):
        parts = as_objects(as_object(candidate.get("content")).get("parts"))
        yield from (as_text(part.get("text")) for part in parts if not part.get("thought"))
    for choice in as_objects(reply.get("choices")):
        yield as_text(as_object(choice.get("message")).get("content"))
