"""`ReliabilityLayer` wraps any agent, so that each query is run several times and scored.

Dependencies are imported on first use, so that importing the class is as quick as importing the package.
"""

from typing import TYPE_CHECKING, Any, Literal

from gateway.errors import ConfigError

if TYPE_CHECKING:
    from gateway.library.runtime import ConfigFile
    from gateway.library.wrapping.agent import ReliableAgent


class ReliabilityLayer:
    """The mode `standard` makes 3 runs and `full` 5. `adaptive` makes 2, and up to `escalate_runs`, `runs` or 5."""

    def __init__(
        self,
        runs: int | None = None,
        mode: Literal["standard", "adaptive", "full"] = "standard",
        *,
        escalate_threshold: float = 0.75,
        escalate_runs: int | None = None,
        timeout_s: float = 120,
        ignore_fields: tuple[str, ...] | list[str] = (),
        config: "ConfigFile" = None,
    ) -> None:
        from pydantic import ValidationError

        from gateway.settings.policy import Policy

        given: dict[str, object] = {"runs": runs, "mode": mode, "ignore_fields": ignore_fields, "deadline_s": timeout_s}
        given |= {"escalate_threshold": escalate_threshold, "escalate_runs": escalate_runs}
        if timeout_s is None:
            raise ConfigError("`timeout_s` should be a number of seconds, up to 86400; got None")
        try:
            policy = Policy.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            cause = f"{error.errors()[0]['msg']}; got {given[name]!r}"
            raise ConfigError(f"`{name.replace('deadline', 'timeout')}`: {cause}") from None
        if policy.sampling in ("shadow", "off"):
            raise ConfigError(f"`mode` should be standard, adaptive or full; got {mode!r}")
        self._policy = policy
        self._config = config

    def wrap(self, agent: Any, *, escalate_to: Any = None) -> "ReliableAgent":
        """Every run calls the agent, so any side effects that it has are repeated in each run.

        `escalate_to` is a stronger agent. It is run once, and its answer is served, when the runs differ or decline.
        """
        from gateway.library.wrapping.agent import ReliableAgent
        from gateway.library.wrapping.frameworks import as_callable

        strong = None if escalate_to is None else as_callable(escalate_to)
        return ReliableAgent(as_callable(agent), strong, self._policy, self._config)
