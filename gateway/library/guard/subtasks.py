"""Tracks a task's weighted subtasks, and scores each by how few resets it took."""

import math
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from gateway.errors import ConfigError, QuorumError
from gateway.settings.loading import suggest

Plan = Sequence[str] | Mapping[str, float | Mapping[str, Any]]
"""A list of names that weigh the same, or a mapping from each name to a weight or to `{weight, depends_on}`."""

_COST_OF_A_RESET = 0.2


class Subtasks:
    def __init__(self, plan: Plan) -> None:
        self._weights: dict[str, float] = {}
        self._needs: dict[str, list[str]] = {}
        self._earned: dict[str, float] = {}
        names = [plan] if isinstance(plan, str) else plan
        for name in names:
            if not isinstance(name, str):
                raise ConfigError("subtasks are a list of names, or a mapping from each name to its weight")
            given = plan[name] if isinstance(plan, Mapping) else {}
            entry: dict[str, Any] = dict(given) if isinstance(given, Mapping) else {"weight": given}
            weight, needs = entry.pop("weight", 1 / len(names)), entry.pop("depends_on", [])
            if entry or not (isinstance(weight, int | float) and 0 <= weight < math.inf):
                raise ConfigError(f"the subtask {name!r} takes a `weight` of 0 or more, and `depends_on`")
            self._weights[name], self._needs[name] = weight, [needs] if isinstance(needs, str) else list(needs)
        for needed in {needed for needs in self._needs.values() for needed in needs} - self._weights.keys():
            raise ConfigError(self._unknown(needed))
        try:
            TopologicalSorter(self._needs).prepare()
        except CycleError as error:
            raise ConfigError(f"subtasks depend on each other: {' -> '.join(error.args[1])}") from error

    @property
    def finished(self) -> list[str]:
        return list(self._earned)

    @property
    def score(self) -> float:
        return round(math.fsum(self._earned.values()), 10)

    def require_ready(self, name: str) -> None:
        if name not in self._weights:
            raise QuorumError(self._unknown(name))
        if missing := [needed for needed in self._needs[name] if needed not in self._earned]:
            raise QuorumError(f"the subtask {name!r} depends on {', '.join(map(repr, missing))}, which is not finished")

    def finish(self, name: str, resets: int) -> None:
        self._earned[name] = self._weights[name] * max(0, 1 - _COST_OF_A_RESET * resets)

    def _unknown(self, name: str) -> str:
        return f"there is no subtask {name!r}{suggest(name, self._weights)}"
