"""Runs a wrapped agent several times for each query, and scores its answers."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from gateway.errors import TooLongError
from gateway.library.runtime import ConfigFile, read_settings, run_sync, shared_models
from gateway.library.wrapping.inputs import fresh_call, read_question
from gateway.library.wrapping.results import ReliabilityResult, RunsFailed
from gateway.library.wrapping.runs import AgentSampleSource
from gateway.pipeline.choosing import by_escalation, preference
from gateway.pipeline.deliberation import Deliberation, Sample
from gateway.pipeline.resources.scoring_pool import NotScored, size_of
from gateway.pipeline.sampling.rounds import Assess, Rounds
from gateway.pipeline.stages.decide import cause_to_escalate, decide
from gateway.scoring.assessment import Assessment, VarianceReport
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.scorer import assess
from gateway.settings.policy import Policy
from gateway.settings.schema import Settings
from gateway.wire.report import Escalation, Reason


class ReliableAgent:
    def __init__(
        self, agent: Callable[..., Any], strong: Callable[..., Any] | None, policy: Policy, config: ConfigFile
    ) -> None:
        self._agent = agent
        self._strong = strong
        self._policy = policy
        self._config = config

    def query(self, text: Any, /, **more: Any) -> ReliabilityResult:
        """Any further keyword arguments are passed on to the agent."""
        return run_sync(self.aquery(text, **more))

    async def aquery(self, text: Any, /, **more: Any) -> ReliabilityResult:
        clock, policy = asyncio.get_running_loop().time, self._policy
        started = clock()
        settings = await asyncio.to_thread(read_settings, self._config, None)
        question = read_question(text)
        source = AgentSampleSource(fresh_call(self._agent, text, more), policy.deadline_s, question.tools)
        deliberation = Deliberation(question=question, policy=policy, can_withhold=False, escalates=bool(self._strong))
        # There is no shared deadline, because a run that is cut short may be in the middle of an action.
        score = _scorer(deliberation, settings)
        deliberation = await Rounds(deliberation, source, score, deadline=None).run()
        if self._strong and deliberation.choice and (cause := cause_to_escalate(deliberation)):
            escalation = Escalation(cause, getattr(self._strong, "__name__", "escalate_to"))
            deliberation = await _sent_on(deliberation, escalation, fresh_call(self._strong, text, more), source, score)
        runs, choice = source.runs, deliberation.choice
        if not choice:
            raise RunsFailed(runs) from next(filter(None, (run.exception for run in runs)), None)
        decision, served = decide(deliberation), source.run_of[choice.sample]
        report, found = decision.report, choice.scored if decision.report.score is not None else None
        for voter, support in zip(choice.voters, found.supports if found else (), strict=False):
            source.run_of[voter].support = support
        return ReliabilityResult(
            answer=choice.sample.answer.text,
            output=served.output,
            verdict=report.verdict,
            reason=report.reason,
            reliability=report.score,
            confidence=report.confidence,
            runs_agreed=report.agreed,
            variance_report=VarianceReport.of(found) if found else None,
            contradiction_score=report.contradiction,
            has_critical_contradiction=bool(found and found.has_critical_contradiction),
            evidence=report.evidence,
            escalation=report.escalation,
            remediation_report=decision.advice,
            audit_trail=runs,
            metadata={
                "mode": policy.sampling,
                "runs": len(runs),
                "failed_runs": len(runs) - sum(sample.has_vote for sample in deliberation.samples),
                "escalated": bool(report.escalation) if self._strong else policy.is_adaptive and len(runs) > 2,
                "answer_index": served.index,
                "duration_ms": round(1000 * (clock() - started), 1),
                "scorer_version": report.scorer_version,
            },
        )


async def _sent_on(
    deliberation: Deliberation,
    escalation: Escalation,
    call: Callable[[], Any],
    source: AgentSampleSource,
    score: Assess,
) -> Deliberation:
    strong = await source.run("escalation", call)
    if not (isinstance(strong, Sample) and strong.has_vote):
        failed = replace(escalation, error=source.runs[-1].error or "The answer cannot be compared.")
        return await Rounds(replace(deliberation, escalation=failed), source, score, deadline=None).run()
    voters = [strong, *deliberation.chosen.voters]
    result: Assessment | Reason
    try:
        result = await score(voters)
    except NotScored as error:
        result = error.reason
    return by_escalation(deliberation, escalation, voters, result)


def _scorer(deliberation: Deliberation, settings: Settings) -> Assess:
    models = cache(lambda: ModelCache(shared_models(settings)))

    async def score(voters: Sequence[Sample]) -> Assessment:
        answers, serve = [voter.answer for voter in voters], preference(deliberation, voters)
        if size_of(answers) > settings.limits.max_score_chars:
            raise NotScored("overloaded", "The runs are longer than limits.max_score_chars.")
        try:
            return await asyncio.to_thread(
                lambda: assess(answers, deliberation.question, deliberation.policy, models(), serve)
            )
        except TooLongError as error:
            raise NotScored("overloaded", str(error)) from error

    return score
