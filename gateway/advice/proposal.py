"""Writes the lines of a policy that an application's records speak for, each with its reason."""

import glob
import re
from collections.abc import Iterator, Mapping

import yaml

from gateway.advice.disputes import Disputes
from gateway.settings.policy import Policy

_MIN_REQUESTS = 5
_NEARLY_ALL = 0.9


def propose(name: str, policy: Policy, shares: Mapping[str, float], disputes: Disputes) -> str | None:
    """Return YAML, or None if nothing speaks for a change. The policy's other lines are to stay as they are."""
    lines = [*_mode(policy, shares), *_fields(policy, disputes), *_tools(policy, disputes)]
    if shares["block"] and policy.on_block == "error" and disputes.compared and not disputes.structured:
        reason = f"The answers are prose, so the {percent(shares['block'])} that are blocked get a sentence, not a 422."
        lines += [f"# {reason}", "on_block: refusal"]
    if not lines:
        return None
    doubted = shares["flag"] + shares["block"] + shares["abstain"]
    if doubted and not (policy.escalate_to or policy.stream == "live" or policy.serve == "original"):
        lines += [f"# A stronger model could answer the {percent(doubted)} that are in doubt.", "# escalate_to: MODEL"]
    return "\n".join(["policies:", f"  {_quoted(name)}:", *(f"    {line}" for line in lines), ""])


def percent(share: float) -> str:
    """A rare case never reads as 0%, nor a common one as 100%."""
    if 0 < share < 0.001 or 0.999 < share < 1 - 1e-9:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{round(100 * share, 1):g}%"


def _mode(policy: Policy, shares: Mapping[str, float]) -> Iterator[str]:
    if policy.sampling == "shadow" and shares["unknown"] < 1:
        outcome = f"{percent(shares['pass'])} pass and {percent(shares['block'])} are blocked"
        yield f"# This enforces what shadow mode measured, in which {outcome}."
        yield f"mode: {'adaptive' if policy.is_adaptive else 'standard'}"
        if policy.runs:
            yield f"runs: {policy.runs}  # As many samples as shadow mode drew."


def _fields(policy: Policy, disputes: Disputes) -> Iterator[str]:
    least = max(_MIN_REQUESTS, _NEARLY_ALL * disputes.documents)
    reasons = {
        # A pattern's special characters are escaped, and so is `$`, which a settings file reads as a variable.
        glob.escape(name).replace("$", "[$]"): (
            f"Each sample had another value in {it.telling} of {disputes.documents} answers. Drop it if you act on it."
        )
        for name, it in disputes.fields.items()
        if it.telling >= least
    }
    return _list("ignore_fields", policy.ignore_fields, reasons)


def _tools(policy: Policy, disputes: Disputes) -> Iterator[str]:
    reasons = {
        name: f"Its calls differed in {it.requests} of {disputes.compared} requests. One with no majority is blocked."
        for name, it in disputes.tools.items()
        if it.telling and re.fullmatch(r"[\w.-]+", name) and not policy.needs_agreement([name])
    }
    return _list("require_agreement", policy.require_agreement, reasons)


def _list(key: str, present: tuple[str, ...], reasons: dict[str, str]) -> Iterator[str]:
    if reasons.keys() - set(present):
        yield f"{key}:"
        for name, reason in (reasons | dict.fromkeys(present, "The policy has this already.")).items():
            yield from (f"  # {reason}", f"  - {_quoted(name)}")


def _quoted(name: str) -> str:
    """Unquoted, a name such as `no` or `a: b` would not be read as text."""
    return yaml.safe_dump(name, default_style='"', width=2**20).strip()
