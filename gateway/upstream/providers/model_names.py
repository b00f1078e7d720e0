"""Refuses model names from which litellm would read another provider, a region or part of a URL."""

import re
from typing import Any

from gateway.upstream.providers.fields import refusal

_PLAIN = re.compile(r"(?!arn:)(?!.*\.\.)[A-Za-z0-9][\w.:@-]{0,255}", re.ASCII)

# Whatever provider it is given, litellm sends a name with one of these in it, and the key, to the provider beside it.
_MARKS = {
    "replicate": "replicate",
    "clarifai": "clarifai",
    "ft:babbage-002": "text-completion-openai",
    "ft:davinci-002": "text-completion-openai",
}
# It does the same for the models that it lists for these providers.
_CLAIMING = ("replicate", "clarifai", "petals", "snowflake", "ovhcloud")


def qualified(litellm: Any, provider: str, asked: object) -> str:
    """Return the name to give litellm. A client may write the upstream's own provider as a prefix, and no other."""
    model = asked.removeprefix(f"{provider}/") if isinstance(asked, str) else ""
    if not _PLAIN.fullmatch(model):
        raise refusal("model", "must be a model's plain name, with no path, ARN or other provider's prefix")
    claimants = {owner for mark, owner in _MARKS.items() if mark in model}
    claimants |= {owner for owner in _CLAIMING if model in getattr(litellm, f"{owner}_models", ())}
    if claimants - {provider}:
        raise refusal("model", f"does not name a model of {provider}")
    return f"{provider}/{model}"
