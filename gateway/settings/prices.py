"""The operator's own price for a model."""

from typing import Annotated

from pydantic import Field

from gateway.settings.section import NotBoolean, Section
from gateway.wire.types import Usage

Dollars = Annotated[float, Field(ge=0, le=1e9), NotBoolean]


class Price(Section):
    input: Dollars
    """Dollars for a million tokens of the prompt."""
    output: Dollars
    """Dollars for a million tokens of the answer, reasoning included."""
    cache_read: Dollars | None = None
    """For those of the prompt that the provider had cached. Unset, the price of `input`."""
    cache_write: Dollars | None = None
    """For those that it writes to its cache. Unset, the price of `input`."""

    def of(self, usage: Usage) -> float:
        cached = ((usage.cache_read_tokens, self.cache_read), (usage.cache_write_tokens, self.cache_write))
        surcharge = sum(tokens * (price - self.input) for tokens, price in cached if price is not None)
        return (usage.prompt_tokens * self.input + surcharge + usage.completion_tokens * self.output) / 1e6
