"""Turns records into requests, and tells a request's own call from its probing in mode `shadow`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from gateway.settings.calibration import Calibration, RiskStep
from gateway.settings.checks import LoopWatch, OtherModel
from gateway.settings.policy import Policy
from gateway.store.audit.tables import SPENT
from gateway.wire import codec
from gateway.wire.types import Json


@dataclass(frozen=True)
class Request:
    served: Json
    """The record. If it was probed, it has the spend and the report of the client's own call only."""
    probed: Json | None = None
    """The record with the spend of the probing only."""

    @property
    def is_shadow(self) -> bool:
        return bool(self.served["mode"] == "shadow")

    @property
    def judged(self) -> Json | None:
        """The record that shows what enforcing does, if there is one."""
        return self.probed if self.is_shadow else self.served

    @property
    def time(self) -> float:
        return datetime.fromisoformat(self.served["time"]).timestamp()

    @property
    def policy(self) -> Policy:
        """The policy as it applied, with what the request asked to change."""
        return _policy_of(codec.dumps(self.served["settings"]))

    @property
    def verdict(self) -> str:
        assert self.judged
        # Mode `shadow` only warns of a loop, whatever the policy says.
        is_looping = self.is_shadow and self.judged["reliability"]["checks"].get("loop", {}).get("status") == "fail"
        return "block" if is_looping and self.policy.loop.action == "block" else str(self.judged["verdict"])


def requests_of(records: Iterable[Json]) -> Iterator[Request]:
    """A request that failed is left out, as is an old probing whose request was not kept."""
    for record in records:
        if not record.get("reliability"):
            continue
        if not (shadow := record.get("shadow")):
            yield Request(record)
        elif told := shadow["client_report"]:
            usage = shadow["usage"]
            served = {"reliability": told} | {name: record[name] - usage[name] for name in SPENT}
            probed = {"reliability": record["reliability"] | {"usage": usage}} | {name: usage[name] for name in SPENT}
            yield Request(record | served, record | probed)


@lru_cache(maxsize=256)
def _policy_of(recorded: bytes) -> Policy:
    """Nothing is validated, as an older release or a request may have set what no settings file can today.

    The checks are left out, because loading one may import the operator's code. Of a calibration, a record holds the
    threshold, which is all that a verdict needs.
    """
    given = codec.load_object(recorded)
    known: Json = {name: tuple(it) if isinstance(it, list) else it for name, it in given.items() if name != "checks"}
    known["loop"] = LoopWatch.model_construct(**given.get("loop", {}))
    if strong := given.get("escalate_to"):
        known["escalate_to"] = OtherModel.model_construct(**strong)
    if summary := given.get("calibration"):
        known["calibration"] = Calibration.model_construct(**summary, risk=(RiskStep(score=0, risk=1),))
    return Policy.model_construct(**known)
