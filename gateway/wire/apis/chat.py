"""The chat-completions format."""

import time
from dataclasses import replace

from gateway.errors import RequestError
from gateway.wire import codec, content
from gateway.wire.apis import chat_stream
from gateway.wire.codec import as_object, as_objects, as_text, as_written
from gateway.wire.failures import invalid_reply
from gateway.wire.side_effects import side_effect_of
from gateway.wire.sse import KEEP_ALIVE, Event
from gateway.wire.types import Answer, Json, Question, ToolCall, Usage
from gateway.wire.usage import usage_of

# Servers have finish reasons of their own. One that is in neither list is taken for a fault.
_WHOLE_ENDINGS = frozenset(
    {"", "stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed", "normal"}
    | {"tool_calls", "tool_call", "tool_use", "function_call"}
)
_CUT_ENDINGS = frozenset({"length", "max_tokens", "model_length", "content_filter"})
_MEDIA_FIELDS = ("images", "audio", "videos")


class Chat:
    route = "chat/completions"
    max_temperature = 2.0
    keep_alive = KEEP_ALIVE
    stream_reader = chat_stream.Reader

    def accept(self, request: Json) -> Json:
        if not isinstance(request.get("messages"), list):
            raise RequestError(400, "invalid_request", "`messages` must be a list of messages.", param="messages")
        return request

    def question(self, request: Json) -> Question:
        return content.question_of(request, as_objects(request["messages"]), request.get("response_format"))

    def with_question(self, request: Json, text: str) -> Json:
        return {**request, "messages": content.with_last_user_text(request["messages"], text, "text")}

    def side_request(self, request: Json, text: str) -> Json:
        kept: Json = {key: request[key] for key in ("model", "max_tokens", "max_completion_tokens") if key in request}
        return {**kept, "messages": [{"role": "user", "content": text}]}

    def judge_request(self, model: str, instructions: str, text: str, schema: Json | None) -> Json:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        asked = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        return {"model": model, "messages": messages, **({"response_format": asked} if schema else {})}

    def messages(self, request: Json) -> list[Json]:
        return as_objects(request["messages"])

    def with_history(self, request: Json, history: list[int | Json]) -> Json:
        messages = self.messages(request)
        return {**request, "messages": [messages[part] if isinstance(part, int) else part for part in history]}

    def holds_history(self, request: Json) -> bool:
        return True

    def why_once(self, request: Json) -> str | None:
        modalities = request.get("modalities")
        wants_media = isinstance(modalities, list) and any(it != "text" for it in modalities)
        if request.get("n") not in (None, 1):
            return "`n` asks for several answers"
        if request.get("audio") is not None or wants_media:
            return "it asks for audio or images"
        return side_effect_of(request, request["messages"])

    def leaves_provider_tools(self, request: Json) -> bool:
        return False

    def hides_tools(self, request: Json) -> bool:
        return bool(side_effect_of(request, request["messages"]))

    def continues(self, request: Json) -> str:
        return ""

    def is_stored(self, request: Json) -> bool:
        return bool(request.get("store"))

    def answer(self, completion: Json) -> Answer:
        choice = next(iter(as_objects(completion.get("choices"))), None)
        if choice is None:
            raise invalid_reply("it has no choices")
        message = as_object(choice.get("message"))
        refusal, ending = as_text(message.get("refusal")), as_text(choice.get("finish_reason")).lower()
        # OpenRouter may say `stop`, and keep the provider's own word beside it.
        is_faulty = "malformed" in as_text(choice.get("native_finish_reason")).lower()
        is_whole = ending in _WHOLE_ENDINGS and not is_faulty
        return Answer(
            text=codec.text_of(message.get("content")) or refusal,
            tool_calls=tool_calls_of(message),
            refused=bool(refusal),
            complete=is_whole,
            broken=not is_whole and (is_faulty or ending not in _CUT_ENDINGS),
            is_one_off=any(map(message.get, _MEDIA_FIELDS)) or content.has_media(message.get("content")),
            citations=content.cited_urls(message.get("annotations")),
        )

    def answers(self, completion: Json) -> list[Answer]:
        return list(map(self._whole_answer, as_objects(completion.get("choices"))))

    def _whole_answer(self, choice: Json) -> Answer:
        answer, message = self.answer({"choices": [choice]}), as_object(choice.get("message"))
        texts = answer.text, as_text(as_object(message.get("audio")).get("transcript"))
        thoughts = (as_text(message.get(key)) for key in ("reasoning_content", "reasoning"))
        return replace(answer, text="\n".join(filter(None, texts)), reasoning="\n".join(filter(None, thoughts)))

    def with_text(self, completion: Json, text: str) -> Json:
        choice = {**completion["choices"][0], "message": {"role": "assistant", "content": text}, "logprobs": None}
        return {**completion, "choices": [choice]}

    def usage(self, completion: Json) -> Usage:
        return usage_of(completion, "prompt_tokens", "completion_tokens")

    def refusal(self, request: Json, completion: Json, message: str, report_id: str) -> Json:
        said = {"role": "assistant", "content": message, "refusal": message}
        return {
            "id": f"chatcmpl-{report_id}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": completion.get("model"),
            "choices": [{"index": 0, "message": said, "logprobs": None, "finish_reason": "stop"}],
            "usage": completion.get("usage"),
        }

    def events(self, request: Json, completion: Json, report: Json) -> list[Event]:
        with_usage = bool(as_object(request.get("stream_options")).get("include_usage"))
        return chat_stream.replay(completion, report, with_usage=with_usage)

    def error_event(self, error: Json) -> Event:
        return Event(codec.dumps(error))


def split_choices(completion: Json) -> list[Json]:
    """One completion per choice. The provider gives a single count of output tokens, so each gets an equal share."""
    choices = as_objects(completion.get("choices"))
    usage = CHAT.usage(completion)
    share = usage.completion_tokens // max(len(choices), 1)
    counts = {"prompt_tokens": usage.prompt_tokens, "completion_tokens": share}
    counts["total_tokens"] = usage.prompt_tokens + share
    return [{**completion, "choices": [{**choice, "index": 0}], "usage": counts} for choice in choices]


def tool_calls_of(message: Json) -> tuple[ToolCall, ...]:
    calls = [as_object(call.get("function") or call.get("custom")) for call in as_objects(message.get("tool_calls"))]
    if legacy := as_object(message.get("function_call")):
        calls.append(legacy)
    return tuple(map(_tool_call, calls))


def _tool_call(call: Json) -> ToolCall:
    return ToolCall(as_text(call.get("name")), as_written(call.get("arguments", call.get("input", ""))))


CHAT = Chat()
