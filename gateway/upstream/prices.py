"""What a call costs in dollars: by the operator's prices, or else by the table that comes with genai-prices."""

import time
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

from gateway.settings.prices import Price
from gateway.settings.schema import UpstreamSettings
from gateway.wire.types import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_REMEMBERED = 4096


class Prices:
    def __init__(self, overrides: Mapping[str, Price]) -> None:
        """This loads the table, which takes a third of a second, so a server makes it in a thread."""
        from genai_prices import data_snapshot

        self._overrides = overrides
        self._table = data_snapshot.get_snapshot()
        self._listed = lru_cache(_REMEMBERED)(self._find)
        self._by_table = lru_cache(_REMEMBERED)(self._calculate)
        self._calculate("openai", "", "gpt-4o", Usage(1, 1), 0)  # The first calculation imports further modules.

    def cost_usd(self, upstream: UpstreamSettings, model: str, usage: Usage, answered_as: str = "") -> float | None:
        """None if the model has no price. `answered_as` is the name in the reply, which may be more exact."""
        names = [name.lower()[:200] for name in (model, answered_as) if name]
        for name, (pattern, price) in product(names, self._overrides.items()):
            if fnmatchcase(name, pattern.lower()):
                return price.of(usage)
        minute = int(time.time() // 60)  # Some prices go by the date, or by the time of day.
        for name in reversed(names):
            if (cost := self._by_table(upstream.provider, upstream.url, name, usage, minute)) is not None:
                return cost
        return None

    def _calculate(self, provider: str | None, url: str, model: str, usage: Usage, _minute: int) -> float | None:
        import genai_prices

        if not (found := self._listed(provider, url, model)):
            return None
        counts = genai_prices.Usage(
            input_tokens=usage.prompt_tokens,
            output_tokens=usage.completion_tokens,
            cache_read_tokens=usage.cache_read_tokens or None,
            cache_write_tokens=usage.cache_write_tokens or None,
            cache_write_1h_tokens=usage.cache_write_1h_tokens or None,
            output_reasoning_tokens=usage.reasoning_tokens or None,
            input_audio_tokens=usage.input_audio_tokens or None,
            output_audio_tokens=usage.output_audio_tokens or None,
        )
        try:
            priced = found[1].calc_price(counts, found[0], price_context={"service_tier": usage.service_tier})
        except ValueError:  # The counts contradict each other.
            return None
        rates = vars(priced.model_price)
        # A model that is billed by the second or the page would come out as free.
        return None if rates and not any(name.endswith("_mtok") for name in rates) else float(priced.total_price)

    def _find(self, provider: str | None, url: str, model: str) -> "tuple[Provider, ModelInfo] | None":
        """A provider that the table knows has its own prices. Behind any other address, the model's maker's apply."""
        everyone = self._table.providers
        try:
            names, sellers = [model], [self._table.find_provider(None, provider, None if provider else url)]
        except LookupError:
            names = [model.rpartition("/")[2]]
            sellers = [it for it in everyone if it.model_match and it.model_match.is_match(names[0])]
        for seller in sellers:
            for name in (*names, model.removeprefix(f"{provider}/")):
                if listed := seller.find_model(name, all_providers=everyone):
                    return seller, listed
        return None
