"""Whatever is served, the SDK rebuilds from its stream what it gets without one."""

import asyncio

import openai
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.gateway import request
from tests.support.upstream import completion, response

texts = st.text(min_size=1, max_size=12) | st.sampled_from(["a\n\ndata: [DONE]\n\n", "\u2028", "\r"])
vendor = st.dictionaries(st.sampled_from(["x_a", "x_b"]), texts | st.integers() | st.fixed_dictionaries({"k": texts}))
functions = st.fixed_dictionaries(
    {"name": st.sampled_from("fg"), "arguments": st.sampled_from(["{}", '{"a": 1}', "{oops"])}
)
calls = st.fixed_dictionaries(
    {"id": texts, "type": st.just("function"), "function": functions}, optional={"extra_content": vendor}
)
citation = st.fixed_dictionaries({"url": texts, "title": texts, "start_index": st.just(0), "end_index": st.just(1)})
token = st.fixed_dictionaries(
    {"token": texts, "logprob": st.floats(-9, 0), "bytes": st.none(), "top_logprobs": st.just([])}
)

messages = st.fixed_dictionaries(
    {"content": st.none() | texts},
    optional={
        "refusal": texts,
        "reasoning_content": texts,
        "tool_calls": st.lists(calls, min_size=1, max_size=3),
        "annotations": st.lists(
            st.fixed_dictionaries({"type": st.just("url_citation"), "url_citation": citation}), max_size=2
        ),
        "x_vendor": vendor,
    },
)


@st.composite
def completions(draw):
    body = completion(
        finish_reason=draw(st.sampled_from(["stop", "tool_calls", "length", "content_filter"])), **draw(messages)
    )
    if tokens := draw(st.lists(token, max_size=2)):
        body["choices"][0]["logprobs"] = {"content": tokens}
    return body | draw(vendor) | draw(st.fixed_dictionaries({}, optional={"system_fingerprint": texts}))


def typed(kind, **fields):
    return st.fixed_dictionaries({"type": st.just(kind), **fields})


parts = typed(
    "output_text",
    text=texts,
    annotations=st.lists(citation.map(lambda found: {**found, "type": "url_citation"}), max_size=2),
)
items = st.one_of(
    typed(
        "message",
        role=st.just("assistant"),
        status=st.just("completed"),
        content=st.lists(parts | typed("refusal", refusal=texts), max_size=2),
    ),
    typed("function_call", name=texts, arguments=texts),
    typed("custom_tool_call", name=texts, input=texts),
    typed("reasoning", summary=st.lists(typed("summary_text", text=texts), max_size=2), encrypted_content=texts),
)
responses = st.lists(items, max_size=4).map(
    lambda listed: response(
        items=[{**item, "id": f"item_{at}", "call_id": f"call_{at}"} for at, item in enumerate(listed)]
    )
)


def comparable(value):
    """Less what the SDK adds while it reassembles, and the report, whose id differs."""
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    added = ("index", "parsed", "parsed_arguments", "reliability")
    return {key: comparable(item) for key, item in value.items() if item is not None and key not in added}


@pytest.fixture
async def clients(start, upstream):
    gateway = await start({"mode": "standard"})
    with openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="k", default_headers={"Cache-Control": "no-store"}) as sdk:
        yield sdk, upstream


async def test_a_streamed_completion_equals_its_unstreamed_form(clients):
    sdk, upstream = clients

    @settings(max_examples=80, suppress_health_check=list(HealthCheck))
    @given(completions())
    def check(body):
        upstream.script(body)
        whole = sdk.chat.completions.create(**request())
        state = openai.lib.streaming.chat.ChatCompletionStreamState()
        for chunk in sdk.chat.completions.create(**request(stream=True, stream_options={"include_usage": True})):
            state.handle_chunk(chunk)
        rebuilt = state.current_completion_snapshot
        assert (
            comparable(rebuilt.to_dict(warnings=False)) == comparable(whole.to_dict(warnings=False)) == comparable(body)
        )

    await asyncio.to_thread(check)


async def test_a_streamed_response_equals_its_unstreamed_form(clients):
    sdk, upstream = clients

    @settings(max_examples=60, suppress_health_check=list(HealthCheck))
    @given(responses)
    def check(body):
        upstream.script(body)
        whole = sdk.responses.create(model="m", input="x")
        with sdk.responses.stream(model="m", input="x") as events:
            deltas = "".join(event.delta for event in events if event.type == "response.output_text.delta")
            rebuilt = events.get_final_response()
        assert deltas == whole.output_text
        assert (
            comparable(rebuilt.to_dict(warnings=False)) == comparable(whole.to_dict(warnings=False)) == comparable(body)
        )

    await asyncio.to_thread(check)
