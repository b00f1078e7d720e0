"""The model's side of a conversation with two parallel tool calls."""

import itertools
import json

from aiohttp import web

from tests.support.upstream import completion, response, tool_turn

QUESTION = "What is the weather in Oslo and in Lima?"
CITIES = ("Oslo", "Lima")
ANSWER = "Sunny in Oslo. Sunny in Lima."
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses"}
_ids = itertools.count()


def weather(city: str) -> str:
    """Say what the weather is in a city."""
    return f"Sunny in {city}"


def said(api, text):
    return completion(text) if api == "chat" else _response(text)


class Forecaster:
    """Calls the tool for both cities, then repeats the results. Each sample has call ids of its own."""

    def __init__(self, api):
        self.issued = []
        self.answered = []
        self._api = api

    async def __call__(self, request):
        results = self._results(await request.json())
        if not results:
            return web.json_response(self._calls())
        self.answered.append(list(results))
        return web.json_response(said(self._api, " ".join(f"{result}." for result in results.values())))

    def _results(self, body):
        if self._api == "chat":
            return {item["tool_call_id"]: item["content"] for item in body["messages"] if item["role"] == "tool"}
        return {item["call_id"]: item["output"] for item in body["input"] if item.get("type") == "function_call_output"}

    def _calls(self):
        turn = tool_turn(*(("weather", {"city": city}) for city in CITIES))
        ids = [call["id"] for call in turn["choices"][0]["message"]["tool_calls"]]
        self.issued.append(ids)
        if self._api == "chat":
            return turn
        call = {"type": "function_call", "name": "weather", "status": "completed"}
        return _response(
            items=[
                {**call, "id": f"fc_{next(_ids)}", "call_id": call_id, "arguments": json.dumps({"city": city})}
                for call_id, city in zip(ids, CITIES, strict=True)
            ]
        )


def _response(text=None, items=()):
    """With every field that OpenAI always sends, since frameworks rely on them."""
    reply = response(text, items=items, parallel_tool_calls=True, tool_choice="auto", tools=[])
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    return {**reply, "usage": reply["usage"] | details}
