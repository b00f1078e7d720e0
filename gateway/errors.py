"""The gateway's own exceptions. Each message names the cause and is safe to show to a user."""

from dataclasses import KW_ONLY, dataclass


class QuorumError(Exception):
    """Base of every error that the gateway raises on purpose."""


class ConfigError(QuorumError):
    """The settings are wrong."""


class ModelError(QuorumError):
    """A scoring model could not be fetched, exported, loaded or run."""


class StoreError(QuorumError):
    """The audit store could not be read or written."""


class TooLongError(QuorumError):
    """More text than the scorer takes."""


@dataclass(eq=False, repr=False)
class RequestError(QuorumError):
    """A request that the gateway answers with an error of its own, in OpenAI's envelope."""

    status: int
    code: str
    message: str
    _: KW_ONLY
    param: str | None = None
    retry_after_s: float | None = None
    final: bool = False
    """Tells SDKs not to retry, whatever the status."""

    def __post_init__(self) -> None:
        super().__init__(self.message)
