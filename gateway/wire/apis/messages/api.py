"""Reads and writes the requests and the replies of the Messages API."""

from dataclasses import replace

from gateway.errors import RequestError
from gateway.wire import codec, content
from gateway.wire.apis.messages import conversation, stream, tools
from gateway.wire.apis.messages.errors import in_anthropics_envelope
from gateway.wire.codec import as_count, as_object, as_objects, as_text
from gateway.wire.failures import invalid_reply
from gateway.wire.sse import Event
from gateway.wire.types import Answer, Json, Question, Usage

# Any other stop reason is taken for a fault, as `schema_enforcement_failed` is.
_WHOLE_ENDINGS = frozenset({"", "end_turn", "stop_sequence", "tool_use", "refusal"})
_CUT_ENDINGS = frozenset({"max_tokens", "model_context_window_exceeded", "server_timeout", "pause_turn", "compaction"})
_PROVIDER_WORK = ("mcp_servers", "container", "thread", "compaction", "fallback_credit_token")
_OWN_MAX_TOKENS = 4096
"""The API has no default for `max_tokens`, and every Claude model allows this many."""


class Messages:
    route = "messages"
    max_temperature = 1.0
    """It is also the only temperature allowed while thinking is on, so a probe never changes that of such a request."""
    stream_reader = stream.Reader
    keep_alive = stream.PING.encode()

    def accept(self, request: Json) -> Json:
        if not isinstance(request.get("messages"), list):
            raise RequestError(400, "invalid_request", "`messages` must be a list of messages.", param="messages")
        return request

    def question(self, request: Json) -> Question:
        offered = [{**tool, "parameters": tool.get("input_schema")} for tool in tools.offered(request)]
        wanted = as_object(request.get("output_config")).get("format") or request.get("output_format")
        return content.question_of({**request, "tools": offered}, self.messages(request), wanted)

    def with_question(self, request: Json, text: str) -> Json:
        return conversation.with_last_user_text(request, text)

    def side_request(self, request: Json, text: str) -> Json:
        asked = [{"role": "user", "content": text}]
        return {"model": request.get("model"), "max_tokens": _OWN_MAX_TOKENS, "messages": asked}

    def judge_request(self, model: str, instructions: str, text: str, schema: Json | None) -> Json:
        request = {**self.side_request({"model": model}, text), "system": instructions}
        return request | ({"output_config": {"format": {"type": "json_schema", "schema": schema}}} if schema else {})

    def messages(self, request: Json) -> list[Json]:
        return conversation.as_chat(request)

    def with_history(self, request: Json, history: list[int | Json]) -> Json:
        return conversation.rearranged(request, history)

    def holds_history(self, request: Json) -> bool:
        return not as_object(request.get("thread")).get("previous_message_id")

    def why_once(self, request: Json) -> str | None:
        if name := next(filter(request.get, _PROVIDER_WORK), None):
            return f"the provider acts on `{name}`"
        if request.get("max_tokens") == 0:
            return "`max_tokens: 0` only warms the prompt cache"
        return (
            None if all(map(tools.is_harmless, tools.offered(request))) else "it offers a tool that the provider runs"
        )

    def leaves_provider_tools(self, request: Json) -> bool:
        return False

    def hides_tools(self, request: Json) -> bool:
        """A toolset has no name, and brings tools whose names only the provider knows."""
        return bool(self.why_once(request)) or not all("name" in tool for tool in tools.offered(request))

    def continues(self, request: Json) -> str:
        return ""

    def is_stored(self, request: Json) -> bool:
        return False

    def answer(self, completion: Json) -> Answer:
        if not isinstance(completion.get("content"), list):
            raise invalid_reply("it has no content")
        blocks, ending = as_objects(completion["content"]), as_text(completion.get("stop_reason"))
        # A text is split into blocks wherever a citation begins or ends, so they join with nothing between them.
        text = "".join(as_text(block.get("text")) for block in blocks)
        why_refused = as_text(as_object(completion.get("stop_details")).get("explanation"))
        return Answer(
            text=text or why_refused,
            tool_calls=tuple(tools.call_in(block) for block in blocks if block.get("type") == "tool_use"),
            refused=ending == "refusal",
            complete=ending in _WHOLE_ENDINGS,
            broken=ending not in _WHOLE_ENDINGS | _CUT_ENDINGS,
            is_one_off=ending == "pause_turn" or any(map(tools.shows_provider_acted, blocks)),
            citations=content.cited_urls([note for block in blocks for note in as_objects(block.get("citations"))]),
        )

    def answers(self, completion: Json) -> list[Answer]:
        answer = self.answer(completion)
        thoughts = (as_text(block.get("thinking")) for block in as_objects(completion["content"]))
        return [replace(answer, reasoning="\n".join(filter(None, thoughts)))]

    def with_text(self, completion: Json, text: str) -> Json:
        return {**completion, "content": [{"type": "text", "text": text}]}

    def usage(self, completion: Json) -> Usage:
        """`input_tokens` leaves out what was read from the prompt cache, and what was written to it."""
        usage = as_object(completion.get("usage"))
        fresh, read, written = (
            as_count(usage.get(f"{kind}input_tokens")) for kind in ("", "cache_read_", "cache_creation_")
        )
        return Usage(
            prompt_tokens=fresh + read + written,
            completion_tokens=as_count(usage.get("output_tokens")),
            cache_read_tokens=read,
            cache_write_tokens=written,
            cache_write_1h_tokens=as_count(as_object(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")),
            reasoning_tokens=as_count(as_object(usage.get("output_tokens_details")).get("thinking_tokens")),
            service_tier=as_text(usage.get("service_tier"))[:20],
        )

    def refusal(self, request: Json, completion: Json, message: str, report_id: str) -> Json:
        return {
            "id": f"msg_{report_id}",
            "type": "message",
            "role": "assistant",
            "model": completion.get("model"),
            # The SDK parses every text block of a structured reply as JSON.
            "content": [] if self.question(request).structured else [{"type": "text", "text": message}],
            "stop_reason": "refusal",
            "stop_sequence": None,
            "stop_details": {"type": "refusal", "category": None, "explanation": message},
            "usage": completion.get("usage") or {"input_tokens": 0, "output_tokens": 0},
        }

    def events(self, request: Json, completion: Json, report: Json) -> list[Event]:
        return stream.replay(completion, report)

    def error_event(self, error: Json) -> Event:
        return Event(codec.dumps(in_anthropics_envelope(error)), b"error")


MESSAGES = Messages()
