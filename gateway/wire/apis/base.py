"""What the pipeline needs from an API's format, so that every API takes the same way."""

from typing import Protocol

from gateway.wire.sse import Event
from gateway.wire.types import Answer, Json, Question, Usage


class StreamReader(Protocol):
    """Rebuilds a completion from an upstream's stream."""

    def feed(self, event: Event) -> bool:
        """Take an event, and say whether it belongs to the stream's closing part. Raises `Failure` on an error."""

    @property
    def ended(self) -> bool:
        """Whether the last event has come."""

    def completion(self) -> Json:
        """Return the unstreamed form. Raises `Failure` if the stream was cut."""

    def close_with(self, closing: list[Event], report: Json) -> list[Event]:
        """Return the closing events with the report on the one that finishes the answer."""


class Api(Protocol):
    route: str
    """The API's path below `/v1`."""
    max_temperature: float
    keep_alive: bytes
    """What a stream sends while it has nothing to say."""

    def accept(self, request: Json) -> Json:
        """Return the request to work with. Raises `RequestError` only for what the gateway itself cannot use."""

    def question(self, request: Json) -> Question: ...

    def with_question(self, request: Json, text: str) -> Json:
        """Return the request with this as the text of its last user message."""

    def side_request(self, request: Json, text: str) -> Json:
        """Return a request of the gateway's own to the same model, with none of the conversation."""

    def judge_request(self, model: str, instructions: str, text: str, schema: Json | None) -> Json:
        """Return a request that takes nothing from a client's. With `schema`, it asks for JSON of that form."""

    def messages(self, request: Json) -> list[Json]:
        """Return the conversation that the request holds, as chat messages."""

    def with_history(self, request: Json, history: list[int | Json]) -> Json:
        """Return the request with other messages. A number stands for the one at that position of `messages`."""

    def holds_history(self, request: Json) -> bool:
        """Return False if the upstream keeps the earlier turns, so that the gateway cannot see them."""

    def why_once(self, request: Json) -> str | None:
        """Say why the request is unsafe or useless to send more than once, or return None if it can be sampled."""

    def leaves_provider_tools(self, request: Json) -> bool:
        """Whether the request adds tools that the provider runs, and that later turns inherit without naming them."""

    def hides_tools(self, request: Json) -> bool:
        """Whether the model may call tools that the request does not name."""

    def continues(self, request: Json) -> str:
        """Return the id of the stored completion that the request goes on from, or an empty string."""

    def is_stored(self, request: Json) -> bool:
        """Whether the provider keeps the completion, so that the client can refer to it by its id."""

    def answer(self, completion: Json) -> Answer:
        """Raises `Failure` if this is no completion."""

    def answers(self, completion: Json) -> list[Answer]:
        """Return all that the client would get, for the checks: one answer a choice, or none while it is unfinished."""

    def with_text(self, completion: Json, text: str) -> Json:
        """Return the completion with this as its answer's text."""

    def usage(self, completion: Json) -> Usage: ...

    def refusal(self, request: Json, completion: Json, message: str, report_id: str) -> Json:
        """Return a completion that holds the message and none of the sample's text."""

    def events(self, request: Json, completion: Json, report: Json) -> list[Event]:
        """Return a finished completion as a whole stream."""

    def error_event(self, error: Json) -> Event: ...

    def stream_reader(self) -> StreamReader: ...
