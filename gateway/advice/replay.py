"""Takes a record's samples through the pipeline's own sampling and verdict again, with no upstream."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, fields, replace

from gateway.checks.base import Finding
from gateway.checks.loops.acting import Watched
from gateway.checks.loops.detector import Loop
from gateway.errors import QuorumError
from gateway.pipeline.choosing import by_escalation, preference
from gateway.pipeline.deliberation import Attempt, Deliberation, FailedSample, Origin, Sample
from gateway.pipeline.sampling.rounds import Rounds
from gateway.pipeline.sampling.stabilisers import rewords_probes
from gateway.pipeline.stages.decide import cause_to_escalate, decide
from gateway.scoring.assessment import Assessment, Serve
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.scorer import assess
from gateway.scoring.unanimous import assess_unanimous
from gateway.settings.checks import OtherModel
from gateway.settings.policy import Policy
from gateway.wire.apis import BY_ROUTE
from gateway.wire.report import Escalation
from gateway.wire.types import Answer, Json, Question, ToolCall

CHECKS = "a check would have to run again, on what the record does not hold"


class NotReplayed(QuorumError):
    """The message says why a record cannot be scored again."""


@dataclass(frozen=True)
class Replayed:
    outcome: str
    """A verdict, or else `sent_on` or `more_samples`, where the verdict rests on an answer that was never asked for."""
    samples: int
    """How many the asked model would have given. With `more_samples` it is the least."""
    is_sent_on: bool = False
    score: float | None = None


class Replay:
    def __init__(self, record: Json, recorded: Policy, models: ModelCache) -> None:
        entries = sorted(record["samples"], key=lambda entry: entry["number"])
        self._record = record
        self._recorded = recorded
        self._models = models
        self._attempts = [_attempt(entry) for entry in entries]
        self._chosen = next((it for it, at in zip(self._attempts, entries, strict=True) if at["chosen"]), None)
        self.drawn = [it for it in self._attempts if it.origin in ("own", "probe")]
        self.cancelled = self._count_cancelled()
        request = record.get("request")
        # The release stored no route, and had only these two.
        api = BY_ROUTE[record.get("route") or ("chat/completions" if "messages" in (request or ()) else "responses")]
        self._question = api.question(request) if request else Question(record["question"])

    async def under(self, policy: Policy) -> Replayed:
        """The steps follow `STAGES`. A check's stored finding holds only for the sample that it was made on."""
        source, found = _Stored(self.drawn, self.cancelled), self._findings(policy)
        start = Deliberation(
            question=self._question,
            policy=policy,
            serves_own=self._serves_own(policy),
            escalates=policy.escalate_to not in (None, OtherModel(model=self._record["model"])),
            loop=self._loop(policy),
        )

        async def assess_voters(voters: Sequence[Sample]) -> Assessment:
            return self._assess(voters, policy, preference(start, voters))

        deliberation = await Rounds(start, source, assess_voters, deadline=None).run()
        cause = cause_to_escalate(deliberation) if start.escalates and deliberation.choice else None
        # One difference sends a request on, whatever the missing samples would have said.
        if source.needed and cause != "differ":
            return Replayed("more_samples", source.needed)
        count = source.needed or source.asked
        if start.escalates and not cause:
            cause = cause_to_escalate(self._checked(deliberation, found))
        if cause:
            strong = next((it for it in self._attempts if it.origin == "escalation"), None)
            if not isinstance(strong, Sample) or policy.escalate_to != self._recorded.escalate_to:
                return Replayed("sent_on", count, is_sent_on=True)
            voters = [strong, *(it for it in deliberation.samples if it.has_vote)]
            scored = self._assess(voters, policy, "first")
            deliberation = by_escalation(deliberation, Escalation(cause, strong.model), voters, scored)
        report = decide(self._checked(deliberation, found)).report
        return Replayed(report.verdict, count, bool(cause), report.score)

    def _assess(self, voters: Sequence[Sample], policy: Policy, serve: Serve) -> Assessment:
        answers = [voter.answer for voter in voters]
        return assess_unanimous(answers, serve) or assess(answers, self._question, policy, self._models, serve)

    def _count_cancelled(self) -> int:
        """A sample that came too late was asked for, but is not stored. Only the count of calls shows it."""
        record, recorded = self._record, self._recorded
        if record["reliability"].get("escalation") or record["settings"].get("checks") or recorded.paraphrase_probes:
            return 0
        calls = record["calls"] + (record["mode"] == "shadow")
        return max(0, min(int(calls), recorded.max_samples) - len(self.drawn))

    def _serves_own(self, policy: Policy) -> bool:
        calls_tools = any(entry.get("tool_calls") for entry in self._record["samples"])
        request = self._record.get("request") or {"stream": True, "tools": calls_tools}
        is_live = policy.stream == "live" and policy.is_enforced and request.get("stream") is True
        return policy.serve == "original" or is_live or rewords_probes(policy, request, self._question)

    def _findings(self, policy: Policy) -> dict[str, Finding]:
        stored = self._record["reliability"]["checks"]
        if not stored.keys() >= set(policy.checks.names):
            raise NotReplayed(CHECKS)
        return {name: Finding(stored[name]["status"]) for name in policy.checks.names}

    def _checked(self, deliberation: Deliberation, findings: dict[str, Finding]) -> Deliberation:
        chosen = deliberation.choice and deliberation.choice.sample
        if findings and not (chosen and isinstance(self._chosen, Sample) and chosen.answer == self._chosen.answer):
            raise NotReplayed(CHECKS)
        return replace(deliberation, findings=findings)

    def _loop(self, policy: Policy) -> Watched | None:
        facts = self._record["reliability"]["checks"].get("loop", {})
        if facts.get("status") != "fail" or policy.loop.action == "off":
            return None
        return Watched(facts, Loop(**{it.name: facts.get(it.name) for it in fields(Loop)}), policy.loop.action)


class _Stored:
    """Stands in for the upstream, and notes when more samples are asked of it than were ever drawn."""

    def __init__(self, drawn: list[Attempt], cancelled: int) -> None:
        has_own = bool(drawn) and drawn[0].origin == "own"
        self._attempts = drawn if has_own else [FailedSample("own"), *drawn]
        self._most = max(len(self._attempts), len(drawn) + cancelled)
        self.asked = 0
        self.needed = 0

    def own(self) -> Awaitable[Attempt]:
        return self.probes(1)[0]

    def probes(self, count: int) -> list[Awaitable[Attempt]]:
        given = [*self._attempts[self.asked :], *[FailedSample("probe")] * count][:count]
        self.asked += count
        if self.asked > self._most and not self.needed:
            self.needed = self.asked
        return [asyncio.sleep(0, attempt) for attempt in given]


def _attempt(entry: Json) -> Attempt:
    """The release stored no origins, but number 0 has always been the client's own sample."""
    origin: Origin = entry.get("origin") or ("probe" if entry["number"] else "own")
    if "text" not in entry:
        return FailedSample(origin)
    calls = tuple(ToolCall(call["name"], call["arguments"]) for call in entry["tool_calls"])
    return Sample(Answer(entry["text"], calls, complete=entry["complete"]), origin, entry.get("asked_model", ""))
