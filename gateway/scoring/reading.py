"""A sample as the scorer reads it: without its reasoning, and parsed no further than is needed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from propcache import cached_property

from gateway.scoring.ballots import Said
from gateway.text.documents import parse_json
from gateway.text.language import Language
from gateway.text.prose import Prose, read_prose
from gateway.text.reasoning import without_reasoning
from gateway.wire.types import Answer


@dataclass(frozen=True, eq=False)
class Reading:
    answer: Answer
    text: str
    """Reasoning is replaced by spaces, so offsets are still those of the sample."""
    usual: Language
    """The request's language, which stands in where the text is too short to show its own."""

    @cached_property
    def prose(self) -> Prose:
        return read_prose(self.text, self.usual)

    @cached_property
    def is_prose(self) -> bool:
        return not self.answer.tool_calls and parse_json(self.text) is None

    @cached_property
    def said(self) -> Said:
        """The whole sample as one value on a ballot."""
        if self.answer.tool_calls:
            return Said("\n".join(sorted(f"{call.name} {call.arguments}" for call in self.answer.tool_calls)))
        end = len(self.text.rstrip())
        return Said(self.text.strip(), end - len(self.text.strip()), end)

    def narrowed(self, start: int, end: int) -> "Reading":
        return replace(self, text=" " * start + self.text[start:end])


Readings = Mapping[int, Reading]
"""Maps each sample's position to its reading."""


def is_empty(answer: Answer) -> bool:
    return not (answer.tool_calls or without_reasoning(answer.text).strip())


def read_answer(answer: Answer, usual: Language) -> Reading:
    text = without_reasoning(answer.remarks)
    run = None if answer.tool_calls or '"answer"' not in text else _structured_run(parse_json(text))
    if run:
        return Reading(replace(run, complete=answer.complete), without_reasoning(run.text), usual)
    return Reading(answer, text, usual)


def _structured_run(document: object) -> Answer | None:
    """Read a JSON object that holds a text `answer` with `findings` or `citations`, and nothing else."""
    if not isinstance(document, dict) or not {"answer"} < document.keys() <= {"answer", "findings", "citations"}:
        return None
    answer, lists = document["answer"], [document.get(name) or [] for name in ("findings", "citations")]
    is_text = isinstance(answer, str) and parse_json(answer) is None
    if not (is_text and all(isinstance(items, list) for items in lists)):
        return None
    findings, citations = (tuple(map(str, items)) for items in lists)
    return Answer(answer, findings=findings, citations=citations)
