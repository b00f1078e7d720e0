"""Runs any check so that it always gives a finding, and says which checks a request gets."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from gateway import tracing
from gateway.checks.base import Finding, NotRun
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.resources.scoring_pool import NotScored
from gateway.wire.codec import text_of
from gateway.wire.types import Json
from gateway.wire.written.history import ON_THE_LOOP_CHARS, with_native_calls

log = logging.getLogger(__name__)

_WORST_LAST = ("skipped", "pass", "warn", "unverified", "fail")


def checks_to_run(exchange: Exchange) -> list[str]:
    """Opting out of sampling does not opt out of a blocking check. `shadow` checks only the share that it probes."""
    policy = exchange.policy
    if policy.is_enforced or not exchange.sent_once:
        return policy.checks.names
    return policy.checks.blocking if policy.sampling == "off" else []


def check_deadline(exchange: Exchange) -> float:
    return min(exchange.deadline, asyncio.get_running_loop().time() + exchange.policy.checks.timeout_s)


async def run_check(name: str, check: Callable[[], Awaitable[Finding]]) -> Finding:
    with tracing.step(f"check {name}") as span:
        try:
            finding = await check()
        except (NotRun, NotScored) as error:
            finding = Finding("unverified", {"error": str(error)})
        except Exception:
            log.exception("The check %s failed", name)
            finding = Finding("unverified", {"error": "The check failed; the gateway's log has the cause."})
        span.note({"quorum.check.status": finding.status})
        return finding


def worst(findings: Sequence[Finding]) -> Finding:
    """A completion has a finding for each of its `n` answers, and none while the upstream is still writing it."""
    unfinished = Finding("unverified", {"error": "The upstream has not finished the answer."})
    return max(findings, key=lambda finding: _WORST_LAST.index(finding.status), default=unfinished)


def conversation(exchange: Exchange) -> list[Json]:
    """The request's messages, each with plain text for its content."""
    messages = with_native_calls(exchange.api.messages(exchange.asked), exchange.question.tools, ON_THE_LOOP_CHARS)
    return [
        {"role": message["role"], "content": text_of(message.get("content"))}
        | ({"tool_calls": message["tool_calls"]} if message.get("tool_calls") else {})
        for message in messages
        if isinstance(message.get("role"), str)
    ]
