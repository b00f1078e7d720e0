"""Estimates the chance that an answer with a given score is wrong."""

from collections.abc import Iterable
from typing import NamedTuple

from gateway.calibration.threshold import Cut, LabelledScore, cuts_of
from gateway.settings.calibration import RiskStep

_LEAST_RISK = 0.0001


class _Pool(NamedTuple):
    score: float
    labels: int
    wrong: int

    @property
    def risk(self) -> float:
        """Half a wrong and half a right answer are added, so that no finite record claims certainty."""
        return (self.wrong + 0.5) / (self.labels + 1)


def risk_table(labels: Iterable[LabelledScore]) -> tuple[RiskStep, ...]:
    """This is isotonic regression: neighbours are pooled until risk falls as the score rises. Low scores come first."""
    pools: list[_Pool] = []
    above = Cut(1, 0, 0)
    for cut in cuts_of(label._replace(blocked=False) for label in labels):  # Blocked answers need a risk too.
        if cut.served > above.served:
            pool = _Pool(cut.threshold, cut.served - above.served, cut.wrong - above.wrong)
            while pools and _are_out_of_order(pool, pools[-1]):
                higher = pools.pop()
                pool = _Pool(pool.score, pool.labels + higher.labels, pool.wrong + higher.wrong)
            pools.append(pool)
        above = cut
    return tuple(RiskStep(score=pool.score, risk=max(_LEAST_RISK, round(pool.risk, 4))) for pool in reversed(pools))


def _are_out_of_order(lower: _Pool, higher: _Pool) -> bool:
    """The raw error rates are compared too, since smoothing alone would make a few right answers look risky."""
    return lower.risk <= higher.risk or lower.wrong * higher.labels <= higher.wrong * lower.labels
