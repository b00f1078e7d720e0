"""Picks a request's policy, and applies what the request asks to change."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from gateway.checks.sources import GivenContext
from gateway.errors import RequestError
from gateway.settings.checks import SourcesCheck
from gateway.settings.loading import read_fields, suggest
from gateway.settings.policy import Mode, OnBlock, Policy, Runs
from gateway.settings.section import Section
from gateway.upstream.routing import matches

_STRENGTH = ("off", "shadow", "adaptive", "standard", "full")


class Options(Section):
    """What a request may ask for, in `X-Reliability-*` headers or a `reliability` body object. The body wins."""

    mode: Mode | None = None
    runs: Runs | None = None
    policy: str | None = None
    on_block: OnBlock | None = None
    agent: Annotated[str, Field(max_length=128)] | None = None
    """A name for trends in the metrics."""
    context: GivenContext | None = None
    """In the body only: sources for the answer, as a text, data, or a list of either. It switches that check on."""


NO_OPTIONS = Options()
_HEADERS = {
    name: "X-Reliability-" + name.title().replace("_", "-") for name in Options.model_fields if name != "context"
}


def read_options(headers: Mapping[str, str], in_body: object) -> Options:
    """`headers` must look names up without regard to case."""
    given: dict[str, object] = {name: value for name, header in _HEADERS.items() if (value := headers.get(header))}
    if not isinstance(in_body, dict | None):
        raise RequestError(400, "invalid_option", "`reliability` must be an object.", param="reliability")
    from_body = {name: value for name, value in (in_body or {}).items() if value is not None}
    if not (given or from_body):
        return NO_OPTIONS

    def param_of(name: str = "", *_: object) -> str:
        return _HEADERS[name] if name in given and name not in from_body else f"reliability.{str(name)[:100]}"

    return read_fields(Options, given | from_body, "invalid_option", param_of=param_of)


def choose_policy(
    policies: Mapping[str, Policy], options: Options, *, model: str, in_path: str | None, bound: str | None = None
) -> tuple[str, Policy]:
    """Go from the operator's choice (the key's policy, else the model's, else `default`) to the request's."""
    name = bound or next((name for name, policy in policies.items() if matches(model, policy.models)), "default")
    for asked in (in_path, options.policy):
        if asked is None or asked == name:
            continue
        if bound or policies[name].locked:
            raise RequestError(403, "policy_locked", f"This request cannot leave the policy `{name}`.")
        if asked not in policies:
            raise RequestError(
                400, "unknown_policy", f"There is no policy `{asked[:100]}`{suggest(asked[:100], policies)}."
            )
        name = asked
    policy = policies[name]
    changed = _apply(with_its_defaults(policy, is_binding=bool(bound) or policy.locked), options)
    if (bound or policy.locked) and (weakened := _weakened(policy, changed)):
        raise RequestError(403, "policy_locked", f"This request cannot weaken `{weakened}` of the policy `{name}`.")
    return name, changed


def with_its_defaults(policy: Policy, *, is_binding: bool) -> Policy:
    """A request can make itself unverifiable, with `n: 2` or a long prompt, so a policy that must hold refuses it."""
    if policy.on_block == "serve" or policy.max_samples == 1 or not policy.is_enforced:
        return policy  # The operator has chosen to withhold nothing for want of agreement.
    # With a calibration as well, the operator's `serve` would break the calibration's promise.
    refuses = (all if policy.on_unverified == "serve" else any)((is_binding, policy.calibration))
    return policy.model_copy(update={"on_unverified": "error"}) if refuses else policy


def _apply(policy: Policy, options: Options) -> Policy:
    changes = {name: value for name in ("mode", "runs", "on_block") if (value := getattr(options, name)) is not None}
    if options.runs:
        changes["escalate_runs"] = None  # So that the request's number is the cap in `adaptive` too.
    if options.runs and not options.mode and policy.mode != "full":
        changes["mode"] = "standard"
    if options.mode == "shadow" and policy.is_enforced and not options.runs:  # It then draws as the policy does.
        changes |= (
            {"runs": None, "escalate_runs": policy.max_samples} if policy.is_adaptive else {"runs": policy.max_samples}
        )
    if options.mode == "shadow" != policy.sampling and (
        policy.checks.blocking or policy.loop.action in ("reset", "block")
    ):
        changes["mode"] = "off"  # Shadow mode blocks nothing, and a request may not choose that.
    if options.context is not None and not policy.checks.sources:
        changes["checks"] = policy.checks.model_copy(update={"sources": SourcesCheck()})
    return policy.model_copy(update=changes) if changes else policy


def _weakened(policy: Policy, changed: Policy) -> str | None:
    if _STRENGTH.index(changed.sampling) < _STRENGTH.index(policy.sampling):
        return "mode"
    if changed.max_samples < policy.max_samples:
        return "runs"
    return "on_block" if changed.on_block == "serve" != policy.on_block else None
