"""The claims check: an LLM judge rules on each claim, and then has its own ruling challenged."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from gateway.checks.base import Finding, NotRun, Status
from gateway.checks.claims.judging import ChainStep, judge_claims
from gateway.checks.claims.splitting import split_claims
from gateway.checks.llm_judge import TEXT, LlmJudge, object_of
from gateway.checks.statements import Claim
from gateway.settings.checks import ClaimOptions
from gateway.text.reasoning import without_marked_reasoning
from gateway.wire import codec
from gateway.wire.types import Answer, Json

_CORRECT = (
    'Rewrite "text" so that it no longer makes the claims under "flagged". Put the right fact in place of a '
    "contradicted claim if you are sure of it; otherwise say that the point is uncertain. Change nothing else, and "
    'keep the text\'s language and format. Reply {"corrected": "the whole new text"}.'
)


@dataclass(frozen=True)
class Review:
    claims: list[Claim]
    chain: list[ChainStep]
    left_out: int
    corrected: str | None

    @property
    def status(self) -> Status:
        if any(claim.flagged for claim in self.claims):
            return "fail"
        return "warn" if self.left_out else "pass" if self.claims else "skipped"

    @property
    def confidence(self) -> float | None:
        """A text is as trustworthy as its weakest claim."""
        return min((claim.confidence for claim in self.claims), default=None)

    @property
    def vss_score(self) -> float | None:
        return round(fmean(claim.vss_score or 0 for claim in self.claims), 4) if self.claims else None


@dataclass(frozen=True)
class Claims:
    judge: LlmJudge
    options: ClaimOptions
    question: str = ""
    context: Sequence[str] = ()

    async def __call__(self, answer: Answer) -> Finding:
        if answer.refused:
            return Finding("skipped")
        review = await self.review(without_marked_reasoning(answer.remarks))
        flagged = sum(claim.flagged for claim in review.claims)
        facts = {"confidence": review.confidence, "vss_score": review.vss_score, "flagged": flagged}
        listed = [claim.model_dump(exclude_none=True) for claim in review.claims]
        quotes = {"claims": listed, "corrected_response": review.corrected}
        return Finding(review.status, {**facts, "claims_left_out": review.left_out}, quotes)

    async def review(self, text: str) -> Review:
        drafts, left_out = await split_claims(self.judge, text, self.question, self.options.max_claims)
        given: Json = {"question": self.question, "context": list(self.context)}
        material = {name: value for name, value in given.items() if value}
        claims, chain = await judge_claims(self.judge, drafts, text, material, self.options)
        flagged = [claim for claim in claims if claim.flagged]
        corrected = await self._correct(text, flagged, material) if flagged and self.options.enable_correction else None
        return Review(claims, chain, left_out, corrected)

    async def _correct(self, text: str, flagged: list[Claim], material: Json) -> str | None:
        listed = [claim.model_dump(include={"text", "status", "reason"}) for claim in flagged]
        try:
            asked = {**material, "text": text.strip(), "flagged": listed}
            reply = await self.judge.ask(_CORRECT, asked, object_of(corrected=TEXT))
        except NotRun:
            return None  # The flags stand without it.
        corrected = codec.as_text(reply.get("corrected")).strip()
        return corrected if corrected and corrected != text.strip() else None
