"""Checks a text that the caller already has: `POST /check`, `check()` and `quorum check`."""

import asyncio
from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from gateway.checks.base import NotRun, OffLoop
from gateway.checks.claims import Claims, Review
from gateway.checks.claims.judging import ChainStep
from gateway.checks.llm_judge import LlmJudge
from gateway.checks.sources import GivenContext, Sources, as_texts
from gateway.checks.statements import Claim
from gateway.errors import RequestError, TooLongError
from gateway.models.interfaces import Models
from gateway.settings.checks import ClaimOptions
from gateway.settings.loading import read_fields
from gateway.settings.schema import Settings
from gateway.text.reasoning import without_marked_reasoning
from gateway.wire.report import Spend
from gateway.wire.types import Json


class CheckRequest(ClaimOptions, extra="ignore", coerce_numbers_to_str=False):
    text: str
    context: GivenContext | None = None
    """A text, data, or a list of either. The local models check each sentence against it."""
    prompt: str = ""
    """The question that the text answers."""
    model: Annotated[str, Field(min_length=1, max_length=2048)] | None = None
    """An LLM judge. With no `context` either, the one in the settings."""


class TokenUsage(BaseModel):
    calls: int
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    cost_usd: float | None


class CheckResult(BaseModel, use_attribute_docstrings=True):
    verdict: Literal["pass", "flag", "unverified"]
    error: str | None
    """Why the check could not run."""
    overall_confidence: float | None
    vss_score: float | None
    """The mean over the judged claims."""
    original_response: str
    corrected_response: str | None
    claims: list[Claim]
    flagged_claims: list[Claim]
    claims_left_out: int
    """At least so many lay beyond `max_claims`, and were not checked."""
    verification_chain: list[ChainStep]
    duration_ms: float
    token_usage: TokenUsage


def read_check_request(body: Json, settings: Settings) -> CheckRequest:
    given: dict[str, Any] = {name: value for name, value in body.items() if value is not None}
    if "context" not in given and settings.judge.model:
        given.setdefault("model", settings.judge.model)
    request = read_fields(CheckRequest, given)
    if not request.text.strip():
        raise RequestError(400, "invalid_request", "`text` is empty.", param="text")
    if request.context is None and request.model is None:
        message = "Give a `context` to check the text against, or a `model` to judge it."
        raise RequestError(400, "invalid_request", message, param="context")
    if (size := len(request.text) + len(request.prompt)) > (limit := settings.limits.max_score_chars):
        message = f"`text` and `prompt` hold {size:,} characters; limits.max_score_chars is {limit:,}."
        raise RequestError(413, "text_too_long", message, param="text")
    return request


async def check_text(
    request: CheckRequest, local: tuple[Models, OffLoop] | None, judge: LlmJudge | None, spent: Spend
) -> CheckResult:
    """`local` is needed for a context, and `judge` for a model; the judge's calls add to `spent`."""
    clock = asyncio.get_running_loop().time
    started, text = clock(), without_marked_reasoning(request.text)
    context = () if request.context is None else as_texts(request.context)
    sentences: list[Claim] = []
    review, grounded, error = Review([], [], 0, None), None, None
    try:
        if not text.strip():
            raise NotRun("The text holds reasoning and no answer.")
        if local and request.context is not None:
            sources = Sources(context, request.prompt, request.confidence_threshold, *local)
            sentences, grounded = await sources.examine(text)
        if judge:
            review = await Claims(judge, request, request.prompt, context).review(text)
    except NotRun as raised:
        if isinstance(raised.__cause__, TooLongError):
            raise RequestError(413, "text_too_long", f"It is too long to check: {raised}.") from raised
        error = str(raised)
    claims = [*review.claims, *sentences]
    flagged = [claim for claim in claims if claim.flagged]
    confidence = min((each for each in (grounded, review.confidence) if each is not None), default=1.0)
    return CheckResult(
        verdict="unverified" if error else "flag" if flagged or review.left_out else "pass",
        error=error,
        overall_confidence=None if error else confidence,
        vss_score=review.vss_score,
        original_response=request.text,
        corrected_response=review.corrected,
        claims=claims,
        flagged_claims=flagged,
        claims_left_out=review.left_out,
        verification_chain=review.chain,
        duration_ms=round(1000 * (clock() - started), 1),
        token_usage=TokenUsage(**asdict(spent), total_tokens=spent.prompt_tokens + spent.completion_tokens),
    )
