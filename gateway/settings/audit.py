"""The settings of the audit trail."""

import re
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Final, Literal, Self

from platformdirs import user_data_path
from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError

from gateway.settings.section import Keyword, NotBoolean, Section

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_StoreUrl = Annotated[str, Field(pattern=r"^(sqlite:///.|postgres(ql)?(\+\w+)?://)")]


class AuditSettings(Section):
    enabled: bool = True
    """Whether requests are recorded."""
    url: _StoreUrl | None = Field(default=None, repr=False)
    """`postgresql://...`, or `sqlite:///FILE`. Unset, `quorum/audit.db` in the platform's data folder."""
    content: Annotated[Literal["answers", "full", "none"], Keyword] = "answers"
    """`answers`: the last user message and the samples. `full`: the whole request too. `none`: no text."""
    required: bool = False
    """Serve no answer before its record is committed."""
    retention_days: Annotated[float, Field(gt=0, le=36_500), NotBoolean] = 30
    """Older records are removed. A labelled one loses only its text."""
    max_bytes: Annotated[int, Field(ge=1), NotBoolean] = 2**30
    """Past this size, the oldest records are removed, [labelled ones last](audit.md#how-long-records-stay)."""
    webhook: Annotated[str, Field(pattern=r"^https?://[^/\s]\S*$")] | None = Field(default=None, repr=False)
    """A URL that is told when an agent's reliability [regresses or recovers](audit.md#webhook)."""

    @model_validator(mode="after")
    def _has_records_to_go_by(self) -> Self:
        if not self.enabled and (self.required or self.webhook):
            raise ValueError("`required` and `webhook` need `enabled`")
        return self

    @property
    def file(self) -> Path | None:
        """Return the SQLite file, or None for PostgreSQL."""
        if self.url is None:
            return user_data_path("quorum") / "audit.db"
        return Path(self.url.removeprefix("sqlite:///")).expanduser() if self.url.startswith("sqlite") else None


def read_time(text: str) -> float:
    """An age such as `30d`, or an ISO date or time, which is in UTC unless it says otherwise. Raises `ValueError`."""
    if age := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", text.strip().lower()):
        return max(0, time.time() - float(age[1]) * _UNITS_S[age[2]])
    try:
        # In a query, an offset's `+` arrives as a space.
        moment = datetime.fromisoformat(re.sub(r"(?<=:\d\d)(\.\d+)? (?=\d\d:\d\d$)", r"\1+", text.strip().upper()))
    except ValueError:
        message: Final = "it should be an age such as 30d or 12h, or a time such as 2026-01-31T12:00:00Z"
        raise PydanticCustomError("time", message) from None  # Pydantic shows this `ValueError` without a prefix.
    return max(0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
