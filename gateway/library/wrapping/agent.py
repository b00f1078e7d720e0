"""A wrapped agent: each query is run several times and scored."""

import asyncio
from collections.abc import Callable
from typing import Any

from gateway.library.runtime import ConfigFile, read_settings, run_sync
from gateway.library.wrapping.inputs import fresh_call, read_question
from gateway.library.wrapping.results import ReliabilityResult, RunsFailed, VarianceReport
from gateway.library.wrapping.runs import sample
from gateway.pipeline.stages.decide import choose
from gateway.scoring import SCORER_VERSION
from gateway.scoring.assessment import CRITICAL_CONTRADICTION
from gateway.scoring.remediation import RemediationReport, remediate
from gateway.scoring.verdict import confidence_of
from gateway.settings.policy import Policy
from gateway.wire.types import Json


class ReliableAgent:
    def __init__(self, agent: Callable[..., Any], policy: Policy, config: ConfigFile) -> None:
        self._agent = agent
        self._policy = policy
        self._config = config

    def query(self, text: Any, /, **more: Any) -> ReliabilityResult:
        """Further keywords go to the agent."""
        return run_sync(self.aquery(text, **more))

    async def aquery(self, text: Any, /, **more: Any) -> ReliabilityResult:
        clock, policy = asyncio.get_running_loop().time, self._policy
        started = clock()
        settings = await asyncio.to_thread(read_settings, self._config, None)
        question, call = read_question(text), fresh_call(self._agent, text, more)
        runs, drawn = await sample(call, question, policy, policy.deadline_s, settings)
        if not drawn.samples:
            raise RunsFailed(runs) from next(filter(None, (run.exception for run in runs)), None)
        choice = choose(drawn, policy)
        scored: Json = {"remediation_report": RemediationReport()}
        if found := choice.found:
            variances = (found.variance, found.findings_variance, found.citations_variance)
            scored = {
                "reliability": found.score,
                "confidence": confidence_of(found.score),
                "runs_agreed": f"{found.agreeing}/{found.count}",
                "variance_report": VarianceReport(*variances, found.overall_reliability),
                "contradiction_score": found.contradiction,
                "has_critical_contradiction": found.contradiction > CRITICAL_CONTRADICTION,
                "evidence": [item.as_json() for item in found.evidence_behind(choice.reason)],
                "remediation_report": remediate(found, choice.answers, question, quote=True),
            }
        metadata = {
            "mode": policy.sampling,
            "runs": len(runs),
            "failed_runs": len(runs) - len(drawn.voters),
            "escalated": policy.sampling == "adaptive" and len(runs) > 2,
            "answer_index": choice.number,
            "duration_ms": round(1000 * (clock() - started), 1),
            "scorer_version": SCORER_VERSION,
        }
        return ReliabilityResult(
            answer=choice.sample.answer.text,
            output=runs[choice.number].output,
            verdict=choice.verdict,
            reason=choice.reason,
            audit_trail=runs,
            metadata=metadata,
            **scored,
        )
