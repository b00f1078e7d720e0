"""Embeds texts for semantic similarity, with the local model or a provider's."""

import contextlib
from collections.abc import Sequence

import numpy as np

from gateway.errors import ModelError
from gateway.evals.calls import describe, post
from gateway.library.runtime import client_credentials, run_sync, shared_models
from gateway.models.interfaces import Matrix
from gateway.settings.schema import Settings, UpstreamSettings
from gateway.upstream.routing import Upstreams, matches
from gateway.wire import codec
from gateway.wire.failures import Failure

_BATCH = 64


class Embeddings:
    """Nothing is loaded or called until a text needs it, and no text is embedded twice."""

    def __init__(self, model: str | None, settings: Settings, timeout_s: float) -> None:
        self._model = model
        self._settings = settings
        self._timeout_s = timeout_s
        self._vectors: dict[str, Matrix] = {}

    def embed(self, texts: Sequence[str]) -> Matrix:
        new = sorted(set(texts) - self._vectors.keys())
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            if self._model:
                vectors = run_sync(self._fetch(self._model, batch))
            else:
                vectors = shared_models(self._settings).embedder.embed(batch)
            self._vectors.update(zip(batch, vectors, strict=True))
        return np.stack([self._vectors[text] for text in texts])

    async def _fetch(self, model: str, texts: list[str]) -> Matrix:
        try:
            async with contextlib.aclosing(Upstreams([self._upstream_for(model)])) as upstreams:
                body, limit = {"model": model, "input": texts}, self._settings.limits.max_reply_bytes
                reply = await post(upstreams.route(None, model)[1], "/embeddings", body, limit, client_credentials())
            rows = sorted(codec.load_object(reply)["data"], key=lambda row: row.get("index") or 0)
            vectors = np.array([row["embedding"] for row in rows], np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            if len(vectors) != len(texts) or not (np.isfinite(lengths).all() and lengths.all()):
                raise ValueError("a vector is missing, zero or not a number")
        except Failure as failure:
            raise ModelError(f"The embedding model `{model}` could not be asked. {describe(failure)}") from failure
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"The embedding model `{model}` did not give one vector for each text.") from error
        units: Matrix = vectors / lengths
        return units

    def _upstream_for(self, model: str) -> UpstreamSettings:
        """The catch-all upstream is passed over, since it would not know litellm's `provider/model` names."""
        for upstream in self._settings.upstreams:
            if matches(model, [pattern for pattern in upstream.models if pattern != "*"]):
                return upstream
        provider = model.partition("/")[0] if "/" in model else "openai"
        return UpstreamSettings.model_construct(provider=provider, timeout_s=self._timeout_s)
