"""Picks the upstream for a model."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from gateway.errors import RequestError
from gateway.settings.schema import ANTHROPIC_URL, UpstreamSettings
from gateway.upstream.anthropic import AnthropicUpstream
from gateway.upstream.base import Upstream
from gateway.upstream.capped import Capped
from gateway.upstream.http import HttpUpstream
from gateway.upstream.providers.upstream import LitellmUpstream


def matches(model: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(model.lower(), pattern.lower()) for pattern in patterns)


def _open(settings: UpstreamSettings) -> Upstream:
    by_provider: dict[str | None, Callable[[UpstreamSettings], Upstream]] = {
        None: HttpUpstream,
        "anthropic": AnthropicUpstream,
    }
    upstream = by_provider.get(settings.provider, LitellmUpstream)(settings)
    return Capped(upstream, settings.max_concurrency) if settings.max_concurrency else upstream


class Upstreams:
    def __init__(self, settings: Sequence[UpstreamSettings]) -> None:
        self._upstreams: list[Upstream] = [_open(entry) for entry in settings]
        self._by_url: dict[str, Upstream] = {}
        self._at_anthropic = {
            it: _open(it.settings.changed(url=ANTHROPIC_URL)) for it in self._upstreams if it.settings.names_no_provider
        }

    def route(self, deployment: str | None, named: str, *, is_anthropics: bool = False) -> tuple[str, Upstream]:
        """Return the model that will answer, and its upstream. On Azure's paths the deployment is the model."""
        upstream = self._for_model(deployment or named)
        if deployment and named and named != deployment and upstream.settings.azure_root is None:
            # This upstream would go by the body, while the policy went by the path.
            message = f"The path names the deployment {deployment[:100]!r}, but `model` names another."
            raise RequestError(400, "invalid_request", message, param="model")
        return deployment or named, self._at_anthropic.get(upstream, upstream) if is_anthropics else upstream

    def named(self, name_or_url: str) -> Upstream:
        """Find an upstream by a name or URL from the settings. An unknown URL gets a new upstream that holds no key."""
        url = name_or_url.rstrip("/")
        for upstream in self._upstreams:
            settings = upstream.settings
            if name_or_url == settings.name or (url == settings.url.rstrip("/") and not settings.provider):
                return upstream
        if url not in self._by_url:
            self._by_url[url] = _open(UpstreamSettings(url=url))
        return self._by_url[url]

    def _for_model(self, model: str) -> Upstream:
        if not model:
            return next((it for it in reversed(self._upstreams) if it.settings.models), self._upstreams[-1])
        for upstream in self._upstreams:
            if matches(model, upstream.settings.models):
                return upstream
        message = f"No upstream of this gateway serves the model {model!r}."
        raise RequestError(404, "model_not_found", message, param="model")

    async def aclose(self) -> None:
        for upstream in (*self._upstreams, *self._by_url.values(), *self._at_anthropic.values()):
            await upstream.aclose()
