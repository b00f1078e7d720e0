"""Scores runs that the caller already has: `POST /score` and `quorum score`."""

from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, field_validator

from gateway.errors import RequestError
from gateway.models.interfaces import Models
from gateway.pipeline.choosing import by_agreement, preference
from gateway.pipeline.deliberation import Deliberation, Sample
from gateway.pipeline.stages.decide import decide
from gateway.scoring import SCORER_VERSION
from gateway.scoring.assessment import VarianceReport
from gateway.scoring.remediation import RemediationReport
from gateway.scoring.scorer import assess
from gateway.settings.loading import read_fields
from gateway.settings.policy import MAX_RUNS, Policy
from gateway.settings.section import Keyword
from gateway.wire.content import question_of
from gateway.wire.report import Confidence, Reason, Verdict
from gateway.wire.types import Answer, Json, Question


class Run(BaseModel):
    answer: str | None
    findings: list[str] | None = None
    citations: list[str] | None = None

    def as_answer(self) -> Answer:
        findings, citations = (None if items is None else tuple(items) for items in (self.findings, self.citations))
        return Answer(text=self.answer or "", findings=findings, citations=citations)


class ScoreRequest(BaseModel, use_attribute_docstrings=True):
    runs: Annotated[list[Run], Field(min_length=1, max_length=MAX_RUNS)]
    """Each run is a string or an object. An empty run is valid, does not vote, and has support 0."""
    prompt: str | None = None
    messages: list[Json] | None = None
    """The whole conversation, as chat messages. A `prompt` beside it is a further message from the user."""
    response_format: Json | None = None
    """As in the chat request that the runs answer."""
    tools: list[Json] | None = None
    """As in that request. A run that is only JSON counts as a call if it names one of them."""
    mode: Annotated[Literal["adaptive", "standard", "full"], Keyword] | None = None
    """`full` adds each run's sentences."""

    @field_validator("runs", mode="before", json_schema_input_type=list[str | Run | None])
    @classmethod
    def _texts_as_runs(cls, runs: Any) -> Any:
        if not isinstance(runs, list) or len(runs) > MAX_RUNS:
            return runs
        return [{"answer": run} if isinstance(run, str | None) else run for run in runs]

    @property
    def question(self) -> Question:
        last = [{"role": "user", "content": self.prompt}] if self.prompt else []
        return question_of({"tools": self.tools}, [*(self.messages or ()), *last], self.response_format)


class SentenceScore(BaseModel):
    start: int
    end: int
    support: float
    contradicted: bool


class RunScore(BaseModel, use_attribute_docstrings=True):
    support: float
    sentences: list[SentenceScore] | None = None
    """In mode `full`. Offsets count code points."""


class ScoreResponse(BaseModel, use_attribute_docstrings=True):
    score: float | None = None
    verdict: Verdict
    reason: Reason
    answer: str | None = None
    answer_index: int | None = None
    runs_agreed: str | None = None
    confidence_label: Confidence | None = None
    answer_variance: float | None = None
    findings_variance: float | None = None
    citations_variance: float | None = None
    overall_reliability: float | None = None
    """One minus the mean of the variances that are present."""
    contradiction_score: float | None = None
    has_critical_contradiction: bool = False
    fields: list[str] = []
    """The JSON fields in dispute."""
    evidence: list[Json] = []
    """What the runs disagree on: each item has `field`, `start`, `end` and `values`."""
    remediation_report: RemediationReport = RemediationReport()
    runs: list[RunScore]
    scorer_version: str = SCORER_VERSION


def _path(*location: str | int) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def read_score_request(body: object, max_chars: int) -> ScoreRequest:
    request = read_fields(ScoreRequest, body, param_of=_path)
    texts = [text for run in request.runs for text in (run.answer or "", *(run.findings or ()), *(run.citations or ()))]
    if (size := sum(map(len, texts))) > max_chars:
        message = f"`runs` holds {size:,} characters; limits.max_score_chars is {max_chars:,}."
        raise RequestError(413, "text_too_long", message, param="runs")
    return request


def score_runs(request: ScoreRequest, policy: Policy, models: Models) -> ScoreResponse:
    question, is_full = request.question, request.mode == "full"
    samples = tuple(Sample(run.as_answer(), "supplied", tools=lambda: question.tools) for run in request.runs)
    deliberation = Deliberation(
        question=question,
        policy=policy,
        can_withhold=False,
        serves_own=policy.serve == "original",
        attempts=samples,
    )
    voters, found = [sample for sample in samples if sample.has_vote], None
    if len(voters) > 1:
        answers, serve = [voter.answer for voter in voters], preference(deliberation, voters)
        found = assess(answers, deliberation.question, policy, models, serve, with_sentences=is_full)
    choice = by_agreement(deliberation, voters, found or "too_few_samples")
    decision = decide(replace(deliberation, choice=choice))
    report = decision.report
    runs = {sample: RunScore(support=0, sentences=[] if is_full else None) for sample in samples}
    if found:
        for at, voter in enumerate(voters):
            sentences = [SentenceScore(**part._asdict()) for part in found.sentences[at]] if found.sentences else None
            runs[voter] = RunScore(support=found.supports[at], sentences=sentences)
    return ScoreResponse(
        score=report.score,
        verdict=report.verdict,
        reason=report.reason,
        answer=choice.sample.answer.text if voters else None,
        answer_index=samples.index(choice.sample) if voters else None,
        runs_agreed=report.agreed,
        confidence_label=report.confidence,
        contradiction_score=report.contradiction,
        has_critical_contradiction=bool(found and found.has_critical_contradiction),
        fields=report.fields,
        evidence=report.evidence,
        remediation_report=decision.advice,
        runs=list(runs.values()),
        **(asdict(VarianceReport.of(found)) if found else {}),
    )
