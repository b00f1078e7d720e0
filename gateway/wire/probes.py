"""Makes a probe from the client's request, by removing whatever would make every sample a copy of one answer."""

import contextlib
import re

from gateway.wire.failures import Failure
from gateway.wire.types import Headers, Json

_NARROWING = frozenset(
    {"top_p", "top_k", "top_a", "min_p", "typical_p", "top_n_sigma", "topP", "topK", "caching"}
    | {"use_beam_search", "num_beams", "greedy", "greed_sampling", "decoding_method"}
)
_TUNING = _NARROWING | {"temperature", "seed", "frequency_penalty", "presence_penalty", "logit_bias", "prediction"}
_TUNING |= {
    "reasoning_effort",
    "reasoning",
    "thinking",
    "verbosity",
    "service_tier",
    "max_tokens",
    "repetition_penalty",
}
"""Fields that steer how a model answers, and not what the client gets back. Another model can do without them."""
_OPTION_GROUPS = frozenset(
    {"options", "parameters", "sampling_params", "generation_config", "generationConfig", "nvext"}
    | {"extra_body", "google"}
)
"""Some servers take their sampling options inside these objects."""
_REPLAYING_HEADER = re.compile("idempotency|helicone-cache-|cf-aig-cache-|x-openrouter-cache")
"""With one of these, an upstream or a gateway before it would answer every probe with one stored reply."""


def probe_body(request: Json, min_temperature: float) -> Json:
    body: Json = {}
    for name, value in request.items():
        if name in _NARROWING or name.lower().endswith("seed"):
            continue
        body[name] = value
        if name == "do_sample":
            body[name] = True  # Left out, it is false on some servers.
        elif name == "cache" and isinstance(value, dict):
            body[name] = {"no-cache": True}  # This is how a LiteLLM proxy is told not to answer from its cache.
        elif name == "temperature" and isinstance(value, int | float | str):
            with contextlib.suppress(ValueError, OverflowError):
                body[name] = min_temperature if float(value) < min_temperature else value
        elif name in _OPTION_GROUPS and isinstance(value, dict):
            body[name] = probe_body(value, min_temperature)
    return body


def probe_headers(headers: Headers) -> Headers:
    return [(name, value) for name, value in headers if not _REPLAYING_HEADER.search(name)]


def without_refused_tuning(request: Json, failure: Failure) -> Json | None:
    """The request without the tuning that the error names, or None if it names none."""
    named = (
        set(re.findall(r"\w+", failure.body[:4096].decode(errors="replace"))) if failure.status in (400, 422) else ()
    )
    if not (refused := _TUNING.intersection(request, named)):
        return None
    body = {name: value for name, value in request.items() if name not in refused}
    # OpenAI's reasoning models take the same limit under a newer name.
    return {"max_completion_tokens": request["max_tokens"], **body} if "max_tokens" in refused else body
