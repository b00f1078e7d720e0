"""The sources check: does the context bear out each sentence of the answer?"""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gateway.checks.base import Finding, NotRun, OffLoop, Status
from gateway.checks.grounding import Grounded, ground
from gateway.checks.llm_judge import Control, LlmJudge, Ruling
from gateway.checks.statements import STANDINGS, Claim, belief
from gateway.models.interfaces import Models
from gateway.text.reasoning import without_marked_reasoning
from gateway.wire.types import Answer

GivenContext = str | list[Any] | dict[str, Any]

MAX_JUDGED_SENTENCES = 40

_TASK = (
    'Each item is a sentence, with passages from a source. Go by the passages alone. The verdict is "true" if they '
    'bear out all that it states, "false" if they contradict any of it, "unknown" if it states something that they '
    'do not, and "opinion" if it states no fact.'
)


def as_texts(context: GivenContext) -> tuple[str, ...]:
    parts = context if isinstance(context, list) else [context]
    given = (part for part in parts if part not in (None, {}, []))
    return tuple(part if isinstance(part, str) else json.dumps(part, ensure_ascii=False, default=str) for part in given)


@dataclass(frozen=True)
class Sources:
    context: Sequence[str]
    question: str
    threshold: float
    models: Models
    off_loop: OffLoop
    judge: LlmJudge | None = None
    """The judge, if there is one, rules on the sentences that the local models are unsure of."""
    from_user: Sequence[str] = ()
    """The user's messages are context too, but a question in them is no source for its own answer."""

    async def __call__(self, answer: Answer) -> Finding:
        if answer.refused or not answer.remarks.strip():
            return Finding("skipped")
        sentences, confidence = await self.examine(without_marked_reasoning(answer.remarks))
        flagged = sum(sentence.flagged for sentence in sentences)
        listed = [sentence.model_dump(exclude_none=True) for sentence in sentences]
        status: Status = "fail" if flagged else "pass" if sentences else "skipped"
        return Finding(status, {"confidence": confidence, "flagged": flagged}, {"sentences": listed})

    async def examine(self, text: str) -> tuple[list[Claim], float | None]:
        """Return the sentences that state something, and the confidence that all of them are supported."""
        if not any(map(str.strip, (*self.context, *self.from_user))):
            raise NotRun("There is no context to check against.")
        found = await self.off_loop(lambda: ground(text, self.context, self.question, self.models, self.from_user))
        claims = [self._as_claim(text, sentence) for sentence in found.sentences]
        unsure = [at for at, sentence in enumerate(found.sentences) if sentence.unsure]
        if not (self.judge and unsure):
            return claims, found.confidence
        unsure = sorted(unsure, key=lambda at: abs(claims[at].confidence - self.threshold))[:MAX_JUDGED_SENTENCES]
        items = [{"sentence": claims[at].text, "passages": found.sentences[at].evidence} for at in unsure]
        control = Control({**items[0], "sentence": f"The code word is {secrets.token_hex(3)}."}, ("false", "unknown"))
        rulings = await self.judge.rule(_TASK, {"question": self.question}, items, list(STANDINGS), control)
        for at, ruling in zip(unsure, rulings, strict=True):
            claims[at] = self._as_ruled(claims[at], ruling)
        return claims, min(claim.confidence for claim in claims)

    def _as_claim(self, text: str, sentence: Grounded) -> Claim:
        flagged = sentence.confidence < self.threshold
        return Claim(
            text=text[sentence.start : sentence.end],
            start=sentence.start,
            end=sentence.end,
            status="supported" if not flagged else "contradicted" if sentence.contradicted else "unsupported",
            confidence=sentence.confidence,
            flagged=flagged,
            checked_by="sources",
            passage=sentence.passage,
        )

    def _as_ruled(self, claim: Claim, ruling: Ruling) -> Claim:
        confidence = round(belief(ruling), 4)
        ruled = {"status": STANDINGS[ruling.verdict], "confidence": confidence, "reason": ruling.reason}
        return claim.model_copy(update={**ruled, "flagged": confidence < self.threshold, "checked_by": "judge"})
