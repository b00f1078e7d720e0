"""Has the judge rule on claims, challenge its rulings, and rule again without seeing the text."""

import asyncio
import random
from collections.abc import Coroutine, Iterable, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from gateway.checks.claims.splitting import Draft
from gateway.checks.llm_judge import Control, LlmJudge, Ruling
from gateway.checks.statements import STANDINGS, Claim, Standing, belief
from gateway.settings.checks import ClaimOptions
from gateway.wire.types import Json

T = TypeVar("T")

_VERDICTS = (
    'The verdict is "true", "false", "unknown" if you cannot tell, or "opinion" if it states no fact, as with a '
    'greeting, a question or advice. Where there is a "context", go by that first, and by your own knowledge second.'
)
_FIRST_RULING = f'Each item is a claim taken from "text". Decide whether it is so in fact. {_VERDICTS}'
_CHALLENGE = (
    'Each item is a claim taken from "text", with an earlier verdict on it. Look for the strongest reason why that '
    f"verdict could be wrong. Then give your own: the same, unless that reason really holds. {_VERDICTS}"
)
_CROSS_CHECK = f"You are a fact checker. Each item is a statement. Recall what you know, and rule on it. {_VERDICTS}"


class ChainStep(BaseModel):
    claim: int
    """The claim's position in `claims`."""
    step: Literal["verify", "challenge", "cross_check"]
    status: Standing
    confidence: float
    reason: str


async def judge_claims(
    judge: LlmJudge, drafts: Sequence[Draft], text: str, material: Json, options: ClaimOptions
) -> tuple[list[Claim], list[ChainStep]]:
    texts = [draft.text for draft in drafts]
    batches = [[one] for one in texts] if options.strategy == "thorough" else [texts] if texts else []
    ruled = await _gather_or_cancel(_rule_on(judge, batch, text, material, options) for batch in batches)
    claims, steps = [], []
    for number, (chain, cross) in enumerate(each for batch in ruled for each in batch):
        claims.append(_conclude(drafts[number], chain, cross, options))
        named: list[tuple[Any, Ruling]] = [("verify", chain[0]), *(("challenge", ruling) for ruling in chain[1:])]
        steps += [
            ChainStep(claim=number, step=name, status=STANDINGS[it.verdict], confidence=belief(it), reason=it.reason)
            for name, it in (*named, *(("cross_check", ruling) for ruling in cross))
        ]
    return claims, steps


async def _rule_on(
    judge: LlmJudge, claims: list[str], text: str, material: Json, options: ClaimOptions
) -> list[tuple[list[Ruling], list[Ruling]]]:
    """Return each claim's chain of rulings, and its cross-check if there is one."""
    verdicts, in_place = list(STANDINGS), {**material, "text": text}
    is_quick = options.strategy == "quick"

    async def chain() -> list[list[Ruling]]:
        passes = [await judge.rule(_FIRST_RULING, in_place, claims, verdicts, _control())]
        for _ in range(0 if is_quick else options.depth):
            # No control: a challenge that passes everything only lowers the stability of what was false.
            earlier = [
                {"claim": claim, "earlier_verdict": it.verdict} for claim, it in zip(claims, passes[-1], strict=True)
            ]
            passes.append(await judge.rule(_CHALLENGE, in_place, earlier, verdicts, None))
        return passes

    async def cross_check() -> list[list[Ruling]]:
        return [] if is_quick else [await judge.rule(_CROSS_CHECK, material, claims, verdicts, _control())]

    passes, crossed = await _gather_or_cancel([chain(), cross_check()])
    return [([each[at] for each in passes], [each[at] for each in crossed]) for at in range(len(claims))]


def _conclude(draft: Draft, chain: list[Ruling], cross: list[Ruling], options: ClaimOptions) -> Claim:
    flips = sum(before.verdict != after.verdict for before, after in pairwise(chain))
    vss = 1 - flips / (len(chain) - 1) if len(chain) > 1 else 1.0
    confidence = round(min(fmean(map(belief, chain)), *map(belief, cross), 1), 4)
    flagged = confidence < options.confidence_threshold or vss < options.vss_threshold
    deciding = min((*chain, *cross), key=belief) if flagged else max(reversed(chain), key=belief)
    return Claim(
        **draft._asdict(),
        status=STANDINGS[deciding.verdict],
        confidence=confidence,
        flagged=flagged,
        checked_by="judge",
        vss_score=round(vss, 4),
        reason=deciding.reason,
    )


def _control() -> Control:
    return Control(f"A week has {random.randint(20, 99)} days.", ("false", "unknown"))


async def _gather_or_cancel(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Run the work side by side. The first failure cancels the rest, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as failed:
        raise failed.exceptions[0] from None
    return [task.result() for task in tasks]
