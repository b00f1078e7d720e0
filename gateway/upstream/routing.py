"""Picks the upstream for a model."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from gateway.errors import RequestError
from gateway.settings.schema import UpstreamSettings
from gateway.upstream.base import Upstream
from gateway.upstream.http import HttpUpstream


def matches(model: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(model.lower(), pattern.lower()) for pattern in patterns)


class Upstreams:
    def __init__(self, settings: Sequence[UpstreamSettings]) -> None:
        self._upstreams: list[Upstream] = [HttpUpstream(entry) for entry in settings]

    def for_model(self, model: str | None) -> Upstream:
        if not model:
            return self._upstreams[-1]
        for upstream in self._upstreams:
            if matches(model, upstream.settings.models):
                return upstream
        message = f"No upstream of this gateway serves the model {model!r}."
        raise RequestError(404, "model_not_found", message, param="model")

    async def aclose(self) -> None:
        for upstream in self._upstreams:
            await upstream.aclose()
