"""Advice on what to change, each piece with the evidence that called for it."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from gateway.scoring.assessment import Assessment
from gateway.scoring.evidence import shortened
from gateway.text.reasoning import without_reasoning
from gateway.wire.types import Answer, Question

Severity = Literal["CRITICAL", "HIGH", "MEDIUM"]

_ANSWER_LIMIT, _FINDINGS_LIMIT, _CITATIONS_LIMIT = 0.3, 0.5, 0.5
_LOW_TEMPERATURE = 0.2
_MAX_READ_CHARS = 4000
_ASKS_FOR_STRUCTURE = re.compile(
    r"step.by.step|numbered (?:steps|list)|(?:this|following) (?:format|structure|template)", re.I
)
_PINS_SOURCES = re.compile(
    r"https?://|\b(?:only|solely)\b[^.\n]{0,60}\b(?:sources?|documents?|context|passages?)\b", re.I
)


class Offsets(BaseModel):
    start: int
    end: int


class Recommendation(BaseModel):
    severity: Severity
    fix: str
    evidence: str
    sentences: list[Offsets] = []
    """The served answer's sentences that another sample contradicts."""


class RemediationReport(BaseModel):
    recommendations: list[Recommendation] = []
    priority_fix: str | None = None
    needs_human_review: bool = False
    estimated_improvement: str | None = None


def remediate(found: Assessment, answers: Sequence[Answer], question: Question, *, quote: bool) -> RemediationReport:
    """Without `quote`, as for a blocked client, the evidence holds figures only."""
    advice = recommend(found, answers, question, quote=quote)
    if not advice:
        return RemediationReport()
    return RemediationReport(
        recommendations=advice,
        priority_fix=advice[0].fix,
        needs_human_review=advice[0].severity == "CRITICAL",
        estimated_improvement="Not measured for this request. Apply the fix, then score it again and compare.",
    )


def recommend(found: Assessment, answers: Sequence[Answer], question: Question, *, quote: bool) -> list[Recommendation]:
    """List the advice, the most severe first."""
    advice: list[Recommendation] = []

    def add(severity: Severity, fix: str, evidence: str, quoted: Sequence[str] = ()) -> None:
        shown = " against ".join(f'"{shortened(text)}"' for text in quoted if quote)
        advice.append(
            Recommendation(severity=severity, fix=fix, evidence=f"{evidence}: {shown}" if shown else f"{evidence}.")
        )

    def above(name: str, variance: float | None, limit: float) -> str | None:
        return f"{name} variance is {variance:.2f}, above {limit}" if variance and variance > limit else None

    in_answers = above("Answer", found.variance, _ANSWER_LIMIT)
    in_findings = above("Findings", found.findings_variance, _FINDINGS_LIMIT)
    in_citations = above("Citations", found.citations_variance, _CITATIONS_LIMIT)
    if found.has_critical_contradiction and found.contradicting:
        pair = [_said(answers[index]) for index in found.contradicting]
        if found.disputes:
            start, end, theirs = found.disputes[0]
            pair = [answers[found.served].text[start:end], theirs]
        evidence = f"Two samples contradict each other ({found.contradiction:.2f})"
        add("CRITICAL", "Have a person review this answer.", evidence, pair)
        advice[-1].sentences = [Offsets(start=start, end=end) for start, end, _ in found.disputes]
    if found.refused or found.open_ended:
        return advice  # Refusals need no steadying, and poems are meant to vary.
    outlier = min((index for index in range(found.count) if index != found.served), key=found.supports.__getitem__)
    extremes = [_said(answers[index]) for index in (found.served, outlier)]
    if in_answers and in_findings and in_citations:
        add("CRITICAL", "Review the whole prompt.", f"{in_answers}. {in_findings}. {in_citations}", extremes)
    if in_answers and not (question.temperature is not None and question.temperature <= _LOW_TEMPERATURE):
        add("HIGH", "Lower the temperature.", in_answers, extremes)
    if in_findings and not (question.structured or _request_has(_ASKS_FOR_STRUCTURE, question)):
        fix = "Give the reasoning a structure: ask for fixed steps or fields."
        add("HIGH", fix, in_findings, _quote_furthest(found.findings, found.served))
    if in_citations and not _request_has(_PINS_SOURCES, question):
        fix = "Pin the sources: name those that the answer may use."
        add("MEDIUM", fix, in_citations, _quote_furthest(found.citations, found.served))
    return advice


def _quote_furthest(lists: Sequence[Sequence[str]], served: int) -> list[str]:
    """Quote the served sample's items, and those of the sample that shares the fewest with it."""
    furthest = max(lists, key=lambda items: len(set(items) ^ set(lists[served])))
    return ["; ".join(items) or "(none)" for items in (lists[served], furthest)]


def _request_has(cue: re.Pattern[str], question: Question) -> bool:
    texts = (question.instructions, question.text)
    return any(cue.search(part) for text in texts for part in (text[:_MAX_READ_CHARS], text[-_MAX_READ_CHARS:]))


def _said(answer: Answer) -> str:
    calls = " ".join(f"{call.name} {call.arguments}" for call in answer.tool_calls)
    return calls or without_reasoning(answer.text).strip()
