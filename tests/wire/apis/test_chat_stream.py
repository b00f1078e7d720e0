import json

import pytest

from gateway.wire.apis.chat_stream import DONE, Reader
from gateway.wire.failures import Failure
from gateway.wire.sse import Event
from tests.support.upstream import chunk


def read(*chunks):
    reader = Reader()
    for part in chunks:
        reader.feed(part if isinstance(part, Event) else Event(json.dumps(part).encode()))
    return reader


def call(arguments, **fields):
    return {"tool_calls": [{**fields, "function": {"name": "f" if "id" in fields else None, "arguments": arguments}}]}


def test_a_repeated_role_is_not_joined():
    reader = read(*(chunk({"role": "assistant", "content": piece}) for piece in ("Par", "is")), chunk({}, "stop"))
    assert reader.completion()["choices"][0]["message"] == {"role": "assistant", "content": "Paris"}


@pytest.mark.parametrize(("first", "second"), [({"index": 0}, {"index": 1}), ({"index": 0}, {"index": 0}), ({}, {})])
def test_parallel_calls_are_told_apart_by_index_or_id(first, second):
    deltas = [call('{"a"', id="1", **first), call(":1}", **first), call("{}", id="2", **second)]
    message = read(*map(chunk, deltas), chunk({}, "tool_calls")).completion()["choices"][0]["message"]
    assert message["tool_calls"] == [
        {"id": "1", "function": {"name": "f", "arguments": '{"a":1}'}},
        {"id": "2", "function": {"name": "f", "arguments": "{}"}},
    ]


def test_a_stream_that_ends_with_done_alone_was_cut():
    with pytest.raises(Failure):
        read(chunk({"content": "The steps are: first, unplug the"}), DONE).completion()


def test_an_error_event_keeps_the_upstreams_words():
    with pytest.raises(Failure) as raised:
        read({"error": {"message": "overloaded"}})
    assert raised.value.as_json() == {"error": {"message": "overloaded"}}
