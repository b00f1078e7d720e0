"""Holds what scoring knows of the request. Each part is worked out only when a kind of answer needs it."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from propcache import cached_property

from gateway.errors import TooLongError
from gateway.models.interfaces import Matrix
from gateway.models.turns import checkpoint
from gateway.scoring.intent import Cues, Intent, read_intent
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.reading import Reading, read_answer
from gateway.settings.policy import Policy
from gateway.text.cues import cue
from gateway.text.language import HAN, SPACED, Language, language_of
from gateway.text.prose import count_words
from gateway.text.questions import Ask, read_ask
from gateway.text.refusals import declines
from gateway.text.sentences import both_ends
from gateway.wire.types import Answer, Question, ToolCall

T = TypeVar("T")

MAX_PARTS = 5000
"""The most sentences or fields in one scoring. Time grows with their number, which characters bound poorly."""
_ends = partial(both_ends, chars=20_000)
"""Bounds how much is searched of the instructions, of the last message and of the other turns."""
_DIRECTIONS_CHARS = 2000
_BRIEF_CHARS = 300
_FOLLOW_UP_WORDS = 6
_OPENING_CHARS = 300
_LIKELY_SEQUENCE = 0.4
_NAME = re.compile(r"(?:(?<=[\w,] )|(?<=: \"))[A-ZÀ-Þ][a-zß-ÿ]{2,}")
# A false match only makes the comparison stricter, so this may be wide.
_ORDER = cue(
    r"""\b(?:sort|rank|sequence|chronolog|alphabetical|ascending|descending|revers|arrange|in (?:\w+ )?order(?! to)
    |order(?:ed)? (?:by|of|them|these|the|from)|top \d|reihenfolge|orden|ordre|ordem|trie[rz]|class(?:ez|ement))
    |排序|顺序|排列|排名|順|並べ"""
)
_ANY_ORDER = cue(r"\b(?:any|no particular) order\b|\border (?:does ?n.t|does not) matter|\bunordered\b")


class Context:
    def __init__(self, answers: Sequence[Answer], question: Question, policy: Policy, models: ModelCache) -> None:
        self.question, self.policy, self.models = question, policy, models
        # A brief request may show no language, and then it is likeliest that of the turn before, or of the replies.
        replied = language_of(" ".join(sorted(answer.text[:_OPENING_CHARS] for answer in answers)))
        self._usual = language_of(self._before, replied if replied in SPACED else "en")
        self._lasting = models.lasting(question)
        self.readings = {
            at: _kept(self._lasting, (answer, self.ask.language), read_answer, answer, self.ask.language)
            for at, answer in enumerate(answers)
        }
        self._kept: dict[Hashable, Any] = {}

    def once(self, work: Callable[..., T], *arguments: Hashable) -> T:
        """Return `work(*arguments, self)`, which is worked out the first time only."""
        return _kept(self._kept, (work, *arguments), work, *arguments, self)

    def lasting(self, work: Callable[..., T], *arguments: Hashable) -> T:
        """Like `once`, but also for later rounds. So `work` may not use `intent` or `readings`."""
        return _kept(self._lasting, (work, self.language, self.ask.language, *arguments), work, *arguments, self)

    def vectors(self, texts: Sequence[str], wholes: Iterable[str]) -> Matrix:
        """Embed parts of the `wholes`. Brief texts are worth the whole model, and longer ones are skimmed."""
        is_brief = all(len(whole.strip()) <= _BRIEF_CHARS for whole in wholes)
        return (self.models.embed if is_brief else self.models.skim)(texts, self.language)

    @cached_property
    def ask(self) -> Ask:
        """A follow-up such as "and for annual plans?" is read together with the question before it."""
        ask = read_ask(self.question.text, self._usual)
        return replace(ask, text=f"{read_ask(self._before).text} {ask.text}") if self._follows_up(ask) else ask

    @cached_property
    def _before(self) -> str:
        return next((turn.text for turn in reversed(self.question.earlier) if turn.role == "user"), "")

    def _follows_up(self, ask: Ask) -> bool:
        return bool(self._before) and count_words(self.question.text[:_OPENING_CHARS], ask.language) <= _FOLLOW_UP_WORDS

    @cached_property
    def language(self) -> Language:
        """The samples' language picks the embedding model. It is English only if every sample is."""
        languages = sorted(
            it.prose.language if it.is_prose else language_of(it.said.value, self.ask.language)
            for it in self.readings.values()
        )
        return max(languages, key=lambda language: language != "en")

    @property
    def cues(self) -> Cues:
        openings = sorted(map(_opening, self.readings.values()))
        language = self.language if self.language != "en" else self.ask.language
        before = self._before if self._follows_up(self.ask) else ""
        return Cues(self.question.instructions, self.question.text, openings, language, before)

    @cached_property
    def intent(self) -> Intent:
        return read_intent(self.cues, self.models)

    @cached_property
    def stated_order(self) -> bool | None:
        """Whether the request says that order counts, or that it does not."""
        if _ANY_ORDER.search(self.directions):
            return False
        openings = self.question.instructions[:_DIRECTIONS_CHARS], self.question.text[:_OPENING_CHARS]
        return True if _ORDER.search("\n".join((*openings, self.ask.text))) else None

    @property
    def asks_for_order(self) -> bool:
        return self.intent.sequence > _LIKELY_SEQUENCE if self.stated_order is None else self.stated_order

    @cached_property
    def directions(self) -> str:
        """Joins the instructions and the last message, since either may say how to answer."""
        return f"{_ends(self.question.instructions)}\n{_ends(self.question.text)}"

    @cached_property
    def _material(self) -> str:
        """Joins the conversation's turns and the tools' results, from which an answer may take its facts."""
        turns = "\n".join(_ends(turn.text) for turn in (*self.question.earlier, *self.question.later))
        return f"{_ends(self.question.text)}\n{_ends(turns)}"

    @cached_property
    def _material_words(self) -> str:
        return plain_words(self._material)

    @cached_property
    def instructed_words(self) -> str:
        return plain_words(_ends(self.question.instructions))

    @cached_property
    def names(self) -> frozenset[str]:
        """The words that the conversation writes with a capital in mid-sentence."""
        return frozenset(name.casefold() for name in _NAME.findall(self._material))

    def must_agree(self, calls: Sequence[ToolCall]) -> bool:
        return self.policy.needs_agreement(call.name for call in calls)

    def mentions(self, phrase: str, *, in_material: bool = False) -> bool:
        """Whether the request holds the phrase. With `in_material`, the instructions do not count."""
        checkpoint()
        words = plain_words(phrase)
        is_found = words in self._material_words or (not in_material and words in self.instructed_words)
        return bool(words.strip()) and is_found


def _kept(store: dict[Hashable, Any], key: Hashable, work: Callable[..., T], *arguments: object) -> T:
    if key not in store:
        checkpoint()
        store[key] = work(*arguments)
    kept: T = store[key]
    return kept


def limit_parts(count: int) -> None:
    if count > MAX_PARTS:
        raise TooLongError(f"The samples hold more than {MAX_PARTS:,} sentences or fields.")


def plain_words(text: str) -> str:
    """Return the words in lower case and with a space around each, so that `in` finds whole words only."""
    words = re.findall(rf"[{HAN}\u3040-\u30ff]|[^\W{HAN}\u3040-\u30ff]+", text.casefold())
    return f" {' '.join(words)} "


def _opening(reading: Reading) -> str:
    """Return the sample's first sentence, or its second if the first is a disclaimer."""
    sentences = reading.prose.sentences[:2] if reading.is_prose else []
    if len(sentences) > 1 and declines(sentences[0].text, echoes_request=False):
        return sentences[1].text
    return sentences[0].text if sentences else reading.said.value[:_OPENING_CHARS]
