"""Every setting, with its default and meaning. `docs/settings.md` is generated from these types."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_cache_path
from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator
from yarl import URL

from gateway.settings.policy import Keyword, Names, Policy, Seconds, Section

MIB = 2**20


def _url_of(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        try:
            parts = URL(url)
        except ValueError:
            # The library's message may quote a password.
            raise ValueError("its host or port cannot be read; percent-encode special characters") from None
        if parts.scheme not in schemes or not (parts.host or parts.scheme == "unix"):
            raise ValueError(f"it should be a URL that starts with {' or '.join(f'{name}://' for name in schemes)}")
        return url

    return AfterValidator(check)


def _header_safe(secret: SecretStr) -> SecretStr:
    value = secret.get_secret_value().strip()
    if not (value and value.isascii() and value.isprintable()):
        raise ValueError("it should be one line of ASCII text, and not empty")
    return SecretStr(value)


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
        raise ValueError("a name has 1 to 64 letters, digits, dots, dashes or underscores")
    return name


Secret = Annotated[SecretStr, AfterValidator(_header_safe)]
Name = Annotated[str, AfterValidator(_plain_name)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Positive = Annotated[int, Field(ge=1)]


class UpstreamSettings(Section):
    models: Names = ("*",)
    """Model patterns that go here. The first upstream that matches wins."""
    url: Annotated[str, _url_of("http", "https")] = "https://api.openai.com/v1"
    """The base URL of an OpenAI-compatible API. It may be left out only where `models` is `*`."""
    api_key: Secret | None = None
    """Unset, the client's own key is forwarded."""
    headers: dict[Name, Secret] = Field(default_factory=dict)
    """Headers added to every call."""
    timeout_s: Seconds = 570
    """The longest silence allowed from this upstream."""
    honours_n: bool = False
    """Draw each round of probes in one call, with `n`."""

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        # Left to the default, another provider's key and prompts would go to OpenAI.
        if "url" not in self.model_fields_set and self.models != ("*",):
            raise ValueError("it needs a `url`")
        if URL(self.url).user or URL(self.url).password:
            raise ValueError("a user and password go in `headers: {Authorization: Basic ...}`, not in `url`")
        return self

    @property
    def secrets(self) -> list[str]:
        """Every credential that the gateway holds for this upstream."""
        named = [
            *URL(self.url).query.items(),
            *((name, value.get_secret_value()) for name, value in self.headers.items()),
        ]
        held = [value.rpartition(" ")[2] for name, value in named if re.search("key|auth|token|secret|sig", name, re.I)]
        return [*held, self.api_key.get_secret_value()] if self.api_key else held


class CacheSettings(Section):
    url: Annotated[str, _url_of("redis", "rediss", "unix")] | None = Field(default=None, repr=False)
    """A Redis URL. Unset, the cache is in memory."""
    pass_ttl_s: Annotated[float, Field(ge=0, le=31_536_000)] = 300
    """How long a `pass` is kept; 0 keeps none."""
    block_ttl_s: Annotated[float, Field(ge=0, le=31_536_000)] = 10
    """How long a `block` is kept; 0 keeps none."""
    max_bytes: Positive = 64 * MIB
    """The size of the in-memory cache."""


_PRESETS: dict[str, dict[str, object]] = {
    "quality": {"nli": "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"},
    "multilingual": {
        "embedding": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "nli": "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
        "multilingual": True,
    },
}


class ModelSettings(Section):
    preset: Annotated[Literal["default", "quality", "multilingual"], Keyword] = "default"
    """Other defaults for the next three keys; see [Models](models.md#presets)."""
    embedding: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A Hugging Face name or a folder."""
    nli: str = "cross-encoder/nli-MiniLM2-L6-H768"
    """A Hugging Face name or a folder."""
    multilingual: bool = False
    """Whether both models can read languages other than English."""
    dir: UserPath = Field(default_factory=lambda: user_cache_path("quorum") / "models")
    """Where exported models are kept; by default `quorum/models` in the platform's cache folder."""
    precision: Annotated[Literal["auto", "fp32"], Keyword] = "auto"
    """`auto` uses int8 where the start-up test allows it."""
    threads: Positive | None = None
    """Threads for inference. Unset, one per CPU that the process may use."""

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        return _PRESETS.get(str(given.get("preset")).strip().lower(), {}) | given if isinstance(given, dict) else given


class Limits(Section):
    max_body_bytes: Positive = 64 * MIB
    """The largest request body, after decompression."""
    max_reply_bytes: Positive = 64 * MIB
    """The largest upstream completion."""
    max_score_chars: Positive = 500_000
    """The most text in the samples of one scoring."""
    scoring_queue: Positive = 256
    """Scorings that may run or wait at once; the next is `overloaded`."""
    scoring_timeout_s: Seconds = 60
    """The longest that a request waits for its score."""


class Settings(Section):
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: Annotated[int, Field(ge=0, le=65_535)] = 8400
    """The port to listen on; 0 picks a free one."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], Keyword] = "info"
    """`info` writes one JSON line per request."""
    keepalive_s: Seconds = 15
    """How long a streamed reply may stay silent before a keep-alive is sent."""
    upstreams: Annotated[tuple[UpstreamSettings, ...], Field(min_length=1)] = (UpstreamSettings(),)
    policies: dict[Name, Policy] = Field(default_factory=dict, validate_default=True)
    cache: CacheSettings = CacheSettings()
    models: ModelSettings = Field(default_factory=ModelSettings)
    limits: Limits = Limits()

    @field_validator("policies")
    @classmethod
    def _with_default(cls, policies: dict[str, Policy]) -> dict[str, Policy]:
        for name in policies:
            if name != "default" and name.lower() == "default":
                raise ValueError(f"write `{name}` as `default`, or give it another name")
        return policies if "default" in policies else {**policies, "default": Policy()}
