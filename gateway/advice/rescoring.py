"""Scores a request again under other settings, or says why that cannot be done."""

import asyncio
from dataclasses import dataclass

from gateway.advice.costs import Costs
from gateway.advice.replay import CHECKS, NotReplayed, Replay, Replayed
from gateway.advice.traffic import Request
from gateway.errors import TooLongError
from gateway.models.interfaces import Models
from gateway.scoring import SCORER_VERSION
from gateway.scoring.model_cache import ModelCache
from gateway.settings.checks import Checks, SourcesCheck
from gateway.settings.policy import Policy
from gateway.settings.schema import Settings
from gateway.upstream.routing import matches
from gateway.wire.types import Json

_SCORE_TOLERANCE = 0.02
_PROBE_SETTINGS = ("probe_temperature", "paraphrase_probes", "structured_runs")


@dataclass(frozen=True)
class Rescored:
    outcome: str
    """What `Replayed` says, or `not_scored`."""
    why_not: str = ""
    is_sent_on: bool = False
    change_usd: float | None = 0


@dataclass(frozen=True)
class Rescorer:
    costs: Costs
    """Its settings are the ones to try."""
    models: Models
    runner: asyncio.Runner

    def __call__(self, request: Request) -> Rescored:
        record = request.judged
        assert record
        policy = _policy_for(record, self.costs.settings)
        try:
            _require_replayable(record, request.policy, policy)
            replay = Replay(record, request.policy, ModelCache(self.models))
            self._require_same_verdict(request, record, replay)
            replayed = self.runner.run(replay.under(policy))
        except (NotReplayed, TooLongError) as error:
            return Rescored("not_scored", str(error) if isinstance(error, NotReplayed) else "the samples are too long")
        change = self._change_usd(record, request.policy, policy, replay, replayed)
        return Rescored(replayed.outcome, is_sent_on=replayed.is_sent_on, change_usd=change)

    def _require_same_verdict(self, request: Request, record: Json, replay: Replay) -> None:
        """A record may lack what the scorer read, such as the system prompt. That must not pass for a change."""
        now = {role: info.name for role, info in self.models.info.items()}
        is_same_models = all(name.startswith(f"{now.get(role)} ") for role, name in record["models"].items())
        if record["scorer_version"] != SCORER_VERSION or not is_same_models or record["mode"] == "off":
            return
        # Only the checks' names and actions count here, since their findings are stored. So one type stands for all.
        found = record["reliability"]["checks"]
        actions = {name: SourcesCheck(action=found[name]["action"]) for name in found.keys() - {"loop"}}
        update: Json = {"checks": Checks().model_copy(update=actions)}
        if record["reliability"].get("escalation", {}).get("error"):
            update["escalate_to"] = None
        again = self.runner.run(replay.under(request.policy.model_copy(update=update)))
        if again.outcome != request.verdict or abs((again.score or 0) - (record["score"] or 0)) > _SCORE_TOLERANCE:
            hint = "" if "request" in record else "; `audit.content: full` keeps the system prompt, schema and tools"
            raise NotReplayed(CHECKS if actions else f"its verdict rests on more than the record holds{hint}")

    def _change_usd(self, record: Json, before: Policy, after: Policy, replay: Replay, found: Replayed) -> float | None:
        costs, change = self.costs, 0.0
        if added := found.samples - len(replay.drawn) - replay.cancelled:
            if (each := costs.of_a_sample(record)) is None:
                return None
            change += added * each
        paid = costs.of_escalation(record)
        if paid is not None and found.is_sent_on and before.escalate_to == after.escalate_to:
            return change
        strong = costs.if_sent_on(record, after.escalate_to) if found.is_sent_on and after.escalate_to else 0
        return change + strong - (paid or 0)


def _policy_for(record: Json, settings: Settings) -> Policy:
    """A key's policy comes first, as in the gateway. A record's own may be one that the request asked for by name."""
    policies = settings.policies
    names = [
        *(key.policy for key in settings.keys if key.name == record["client"] and key.policy),
        *({record["policy"]} & policies.keys() - {"default"}),
        *(name for name, policy in policies.items() if matches(record["model"], policy.models)),
        "default",
    ]
    return policies[names[0]]


def _require_replayable(record: Json, before: Policy, after: Policy) -> None:
    if record["cache"] == "hit":
        raise NotReplayed("it came from the cache, and has no samples of its own")
    if record["question"] is None:
        raise NotReplayed("its text was not kept (`audit.content: none`, `no-store`, or past its retention)")
    if record["reason"] == "read_only":
        raise NotReplayed("it only read, and so got no probe")
    has_several_choices = sum(entry["number"] == 0 for entry in record["samples"]) > 1
    was_sent_once = before.is_enforced and record["reason"] in ("not_sampled", "overloaded")
    if not record["samples"] or has_several_choices or was_sent_once:
        raise NotReplayed("it could not be sampled, or the gateway was too busy")
    if any(getattr(before, name) != getattr(after, name) for name in _PROBE_SETTINGS):
        raise NotReplayed("the probes would have been asked differently")
    found, was = record["reliability"]["checks"], record["settings"].get("checks", {})
    now = after.checks.model_dump(mode="json", exclude_defaults=True)
    is_changed = any({**was.get(it, {}), "action": ""} != {**now[it], "action": ""} for it in after.checks.names)
    # A request that gives a `context` switches this check on by itself, whatever the settings say.
    may_stay_on = was.get("sources") == {} and "sources" not in now and found.get("sources", {}).get("status") == "fail"
    # The release did not mark which samples were a second model's.
    is_mixed = "second_model" in found and "origin" not in record["samples"][0]
    if is_changed or may_stay_on or is_mixed or _watches_differently(found, before, after):
        raise NotReplayed(CHECKS)


def _watches_differently(found: Json, before: Policy, after: Policy) -> bool:
    """The watch reads an agent's history, which is not stored. Only whether a loop warns or blocks may change."""
    old, new = before.loop, after.loop
    if old == new or new.action == "off" or (old.action != "off" and "loop" not in found):
        return False
    return new.model_copy(update={"action": old.action}) != old or {old.action, new.action} != {"warn", "block"}
