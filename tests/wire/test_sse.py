from hypothesis import given
from hypothesis import strategies as st

from gateway.wire.sse import Event, Parser

lines = st.text(st.characters(exclude_characters="\r\n", codec="utf-8"), min_size=1, max_size=8).map(str.encode)
events = st.builds(Event, st.lists(lines, min_size=1, max_size=3).map(b"\n".join), st.sampled_from([b"", b"a.b"]))


@given(st.lists(events, max_size=4), st.sampled_from([b"\n", b"\r\n", b"\r"]), st.data())
def test_a_stream_parses_the_same_wherever_it_is_cut(sent, line_end, data):
    raw = b": note\n\nid: 1\n".join(event.encode() for event in sent).replace(b"\n", line_end)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(raw)))))
    parser = Parser()
    received = [
        event for start, end in zip([0, *cuts], [*cuts, None], strict=True) for event in parser.feed(raw[start:end])
    ]
    assert received + parser.close() == sent


def test_a_last_event_needs_no_blank_line():
    parser = Parser()
    assert parser.feed(b"event: empty\n\ndata:[DONE]") + parser.close() == [Event(b"[DONE]")]
