"""The gateway's own view of requests and samples, whichever API carried them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]
Headers = list[tuple[str, str]]
"""Names are lower case."""


class Turn(NamedTuple):
    role: str
    text: str


@dataclass(frozen=True, slots=True)
class Question:
    """What the scorer may know about a request."""

    text: str = ""
    """The last user message."""
    instructions: str = ""
    temperature: float | None = None
    structured: bool = False
    """Whether the request asks for JSON."""
    earlier: tuple[Turn, ...] = ()
    """The conversation before the last user message, less the instructions."""
    later: tuple[Turn, ...] = ()
    """What follows that message, such as tools' results."""
    schema: Json = field(default_factory=dict)
    """The schema of the JSON that the request asks for."""
    tools: dict[str, Json] = field(default_factory=dict)
    """The schema of each tool's arguments, by its name. Tools that the prompt describes in words are here too."""
    forced_tool: str = ""
    """The function that `tool_choice` names."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: str
    namespace: str = ""


@dataclass(frozen=True, slots=True)
class Answer:
    """The part of a sample that votes. Call ids are left out."""

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    refused: bool = False
    """The provider marked it as a refusal."""
    complete: bool = True
    """False when it was cut off or filtered."""
    broken: bool = False
    """The provider ended it with a fault, such as a malformed tool call."""
    is_one_off: bool = False
    """It holds an image or a sound, or the provider acted for it. No other sample can be compared with it."""
    findings: tuple[str, ...] | None = None
    citations: tuple[str, ...] | None = None
    reasoning: str = ""
    """The text of the reasoning fields, which the client gets too. Only the checks read it."""
    beside_calls: str | None = None
    """Where `tool_calls` were read out of the text, the rest of it, at the same offsets."""

    @property
    def size(self) -> int:
        return len(self.text) + sum(len(call.arguments) for call in self.tool_calls)

    @property
    def remarks(self) -> str:
        """What the text says, apart from any calls that it makes."""
        return self.text if self.beside_calls is None else self.beside_calls


class Usage(NamedTuple):
    """The token counts of one completion. Those after the first two are parts of them."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    reasoning_tokens: int = 0
    input_audio_tokens: int = 0
    output_audio_tokens: int = 0
    service_tier: str = ""
