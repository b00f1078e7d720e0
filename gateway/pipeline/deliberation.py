"""What is known about an answer so far. The proxy, `/score` and the library each fill one in, and `decide` reads it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from propcache import cached_property

from gateway.checks.base import Finding
from gateway.checks.loops.acting import Watched
from gateway.scoring.assessment import Assessment
from gateway.scoring.reading import is_empty
from gateway.settings.policy import Policy
from gateway.text.written_calls import with_written_calls
from gateway.wire.apis.base import Api
from gateway.wire.failures import Failure
from gateway.wire.report import Escalation, Reason
from gateway.wire.types import Answer, Headers, Json, Question
from gateway.wire.written.calls import Tools

Origin = Literal["own", "probe", "second_model", "escalation", "judge", "supplied"]
"""`own` answers the client's request as it was sent, and a `probe` a loosened copy. `/score` has `supplied` ones."""


@dataclass(frozen=True, eq=False)
class Sample:
    """One answer of a model. The fields from `api` on are set where it came from an upstream."""

    answer: Answer
    origin: Origin
    model: str = ""
    api: Api | None = None
    body: Json = field(default_factory=dict)
    headers: Headers = field(default_factory=list)
    raw: bytes = b""
    """The body as the upstream wrote it, if it came in one piece."""
    cost_usd: float | None = None
    tools: Callable[[], Tools] = dict
    """Gives the request's tools. It is called only for a text that may hold a call."""

    def __post_init__(self) -> None:
        # Every sample is made here, so nothing later need know whether a call was native or written in the text.
        if self.origin != "judge":
            object.__setattr__(self, "answer", with_written_calls(self.answer, self.tools))

    @cached_property
    def has_vote(self) -> bool:
        return not (self.answer.broken or self.answer.is_one_off or is_empty(self.answer))

    @cached_property
    def everything_said(self) -> tuple[Answer, ...]:
        """All that the client would get, which is more than votes: every choice, and any preamble or reasoning."""
        if not self.api:
            return (self.answer,)
        return tuple(with_written_calls(answer, self.tools) for answer in self.api.answers(self.body))


@dataclass(frozen=True, eq=False)
class FailedSample:
    origin: Origin
    model: str = ""
    failure: Failure | None = None
    """The upstream's error, if there was an upstream."""
    cause: str = ""
    was_refused: bool = False
    """The upstream never took the call on, so it cost nothing."""


Attempt = Sample | FailedSample


@dataclass(frozen=True)
class Choice:
    """The sample to serve, and how it stands among those that voted."""

    sample: Sample
    assessment: Assessment | Reason
    """A reason stands here when there is no score."""
    voters: tuple[Sample, ...] = ()
    """The assessment's positions refer to this list."""
    rivals_failed_checks: bool = False
    """The samples that outvote this one failed a check that it passed, so they cannot get it blocked."""
    correction: Sample | None = None
    """The judge's rewriting of the sample, which is served in its place."""

    @property
    def scored(self) -> Assessment | None:
        return self.assessment if isinstance(self.assessment, Assessment) else None

    @property
    def served(self) -> Sample:
        return self.correction or self.sample


class SentOnce(NamedTuple):
    """Why a request goes to the upstream with no probes beside it."""

    reason: Reason
    cause: str = ""
    """The same in words, for an error message."""


@dataclass(frozen=True, kw_only=True)
class Deliberation:
    question: Question
    policy: Policy
    can_withhold: bool = True
    """False for `/score` and the library, whose callers hold every sample anyway."""
    serves_own: bool = False
    """No probe may take the place of the client's own sample."""
    escalates: bool = False
    """There is a stronger model to send the request on to, so the sampling stops at the first difference."""
    sent_once: SentOnce | None = None
    loop: Watched | None = None

    attempts: tuple[Attempt, ...] = ()
    """In the order in which they were asked for. Those that were cancelled are missing."""
    promised: int = 0
    """How many samples were to vote, failed and cancelled ones too."""
    choice: Choice | None = None
    """None until there is a sample."""
    first_choice: Choice | None = None
    """The choice by the asked model's samples alone, before other models and checks had a say."""
    escalation: Escalation | None = None
    """It is set once the strong model has been tried."""
    findings: Mapping[str, Finding] = field(default_factory=dict)
    """What each check found in the chosen sample, by the check's name."""
    passed_over: Mapping[Sample, Mapping[str, Finding]] = field(default_factory=dict)
    """The findings for which a sample had to give way to another."""

    @property
    def samples(self) -> list[Sample]:
        return [attempt for attempt in self.attempts if isinstance(attempt, Sample)]

    @property
    def chosen(self) -> Choice:
        assert self.choice, "only the first stage runs without a sample"
        return self.choice
