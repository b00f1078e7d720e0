import genai_prices
import pytest

from gateway.settings.prices import Price
from gateway.settings.schema import UpstreamSettings
from gateway.upstream.prices import Prices
from gateway.wire.apis.chat import CHAT
from gateway.wire.apis.responses import RESPONSES
from gateway.wire.types import Usage
from tests.support.gateway import options
from tests.support.upstream import completion

LOCAL, PLAIN = UpstreamSettings(url="http://localhost:1/v1"), Usage(1000, 100)
KEY = "a-long-enough-client-key"


def listed(model, provider, **counts):
    return float(genai_prices.calc_price(genai_prices.Usage(**counts), model, provider_id=provider).total_price)


@pytest.mark.parametrize(
    ("upstream", "model", "provider", "name"),
    [
        (UpstreamSettings(), "gpt-4o-mini", "openai", "gpt-4o-mini"),
        (LOCAL, "openai/GPT-4o", "openai", "gpt-4o"),
        (UpstreamSettings(provider="anthropic"), "anthropic/claude-sonnet-4-5", "anthropic", "claude-sonnet-4-5"),
        (UpstreamSettings(url="https://openrouter.ai/api/v1"), "openai/gpt-4o", "openrouter", "openai/gpt-4o"),
    ],
)
def test_a_model_has_its_providers_price(upstream, model, provider, name):
    assert Prices({}).cost_usd(upstream, model, PLAIN) == listed(name, provider, input_tokens=1000, output_tokens=100)


def test_an_unknown_model_has_no_cost_unless_its_reply_or_the_settings_name_one():
    assert Prices({}).cost_usd(LOCAL, "my-model", PLAIN) is None
    assert Prices({}).cost_usd(LOCAL, "my-model", PLAIN, "gpt-4o") == Prices({}).cost_usd(LOCAL, "gpt-4o", PLAIN)
    own = Prices({"MY-*": Price(input=1, output=10, cache_read=0.1, cache_write=2)})
    assert own.cost_usd(LOCAL, "my-model", Usage(1000, 100, 500, 100)) == pytest.approx((400 + 50 + 200 + 1000) / 1e6)


@pytest.mark.parametrize(("model", "cost"), [("whisper-1", None), ("tts-1", None), ("omni-moderation-latest", 0)])
def test_a_model_that_is_not_billed_by_the_token_is_not_taken_for_a_free_one(model, cost):
    assert Prices({}).cost_usd(UpstreamSettings(), model, PLAIN) == cost


def test_cached_tokens_and_the_tier_change_the_price():
    prices = Prices({})
    plain = prices.cost_usd(LOCAL, "claude-sonnet-4-5", PLAIN)
    assert prices.cost_usd(LOCAL, "claude-sonnet-4-5", PLAIN._replace(cache_read_tokens=900)) < plain
    assert prices.cost_usd(LOCAL, "claude-sonnet-4-5", PLAIN._replace(cache_write_tokens=900)) > plain
    assert prices.cost_usd(LOCAL, "gpt-5", PLAIN._replace(service_tier="flex")) < prices.cost_usd(LOCAL, "gpt-5", PLAIN)


@pytest.mark.parametrize(
    ("api", "usage", "expected"),
    [
        (
            CHAT,
            {
                "prompt_tokens": 9,
                "completion_tokens": 5,
                "completion_tokens_details": {"reasoning_tokens": 4},
                "total_tokens": 14,
            },
            Usage(9, 5, reasoning_tokens=4),
        ),
        (CHAT, {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 14}, Usage(9, 5, reasoning_tokens=4)),
        (CHAT, {"prompt_tokens": 9, "prompt_cache_hit_tokens": 2, "cache_creation_input_tokens": 3}, Usage(9, 0, 2, 3)),
        (
            RESPONSES,
            {"input_tokens": 9, "input_tokens_details": {"cached_tokens": 2, "cache_write_tokens": 3}},
            Usage(9, 0, 2, 3),
        ),
    ],
)
def test_each_providers_counts_are_read(api, usage, expected):
    assert api.usage({"usage": usage}) == expected


async def test_a_cost_that_is_not_known_is_null(start, upstream):
    gateway = await start()
    assert (await gateway.ask()).report["usage"]["cost_usd"] is None
    assert (await gateway.ask(model="gpt-4o")).report["usage"]["cost_usd"] == pytest.approx(
        2 * listed("gpt-4o", "openai", input_tokens=11, output_tokens=7)
    )
    upstream.script({**completion("Paris"), "usage": None})
    assert (await gateway.ask("Again?", model="gpt-4o")).report["usage"]["cost_usd"] is None
    assert (await gateway.metric("quorum_unpriced_calls_total"), await gateway.metric("quorum_cost_usd_total") > 0) == (
        4,
        True,
    )


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/embeddings"])
async def test_a_key_is_held_to_its_dollars(start, path):
    keys = [{"name": "app", "key": KEY, "usd_per_day": 30}]
    gateway = await start({"mode": "off"}, keys=keys, prices={"m": {"input": 1e6, "output": 1e6}})
    unpriced = await gateway.ask(path=path, headers=options(key=KEY), model="unknown")
    assert (unpriced.status, unpriced.body["error"]["code"]) == (403, "model_not_priced")
    replies = [await gateway.ask(path=path, headers=options(key=KEY)) for _ in range(3)]
    assert ([it.status for it in replies], "$30" in replies[2].text) == ([200, 200, 429], True)
