"""Every setting, with its default and meaning. `docs/settings.md` is generated from these types."""

import re
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_cache_path
from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, SecretStr, field_validator, model_validator
from yarl import URL

from gateway.errors import ConfigError
from gateway.redaction import secrets_among
from gateway.settings.audit import AuditSettings
from gateway.settings.checks import EntryPoint, OtherModel
from gateway.settings.policy import Policy
from gateway.settings.prices import Dollars, Price
from gateway.settings.section import Keyword, Name, Names, NotBoolean, Seconds, Section, UserFile, listed

MIB = 2**20
ANTHROPIC_URL = "https://api.anthropic.com/v1"
_KEY_NAME = re.compile("key|auth|token|secret|sig", re.I)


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


Secret = Annotated[SecretStr, AfterValidator(_header_safe)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Positive = Annotated[int, Field(ge=1)]


class UpstreamSettings(Section):
    models: Names = ("*",)
    """Model patterns that go here. The first upstream that matches wins."""
    name: Name | None = None
    """For `judge.upstream` and a second model's. With `models: []`, only they use it."""
    url: Annotated[str, _url_of("http", "https")] = "https://api.openai.com/v1"
    """The base URL of a server with OpenAI's or Anthropic's API. With `provider`, it replaces the usual address."""
    provider: Name | None = None
    """A litellm provider, such as `anthropic`, `gemini` or `bedrock`, for an API that is not OpenAI's."""
    provider_options: dict[Name, Secret] = Field(default_factory=dict)
    """Further arguments for litellm, such as `aws_region_name`."""
    api_key: Secret | None = None
    """Unset, the client's own key is forwarded."""
    headers: dict[Name, Secret] = Field(default_factory=dict)
    """Headers added to every call."""
    timeout_s: Seconds = 570
    """The longest silence allowed from this upstream."""
    ca_file: UserFile | None = None
    """A PEM file of certificate authorities to trust beside the system's."""
    max_concurrency: Positive | None = None
    """The most calls in flight from each worker; others wait their turn."""
    honours_n: bool = False
    """Draw each round of probes in one call, with `n`."""

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        # Left to the default, another provider's key and prompts would go to OpenAI.
        if not (self.has_own_url or self.provider or self.models == ("*",)):
            raise ValueError("it needs a `url` or a `provider`")
        if URL(self.url).user or URL(self.url).password:
            raise ValueError("a user and password go in `headers: {Authorization: Basic ...}`, not in `url`")
        return self

    @property
    def has_own_url(self) -> bool:
        return "url" in self.model_fields_set

    def changed(self, **changes: Any) -> "UpstreamSettings":
        return self.model_construct(**{name: getattr(self, name) for name in self.model_fields_set} | changes)

    @property
    def names_no_provider(self) -> bool:
        """Each client then reaches the provider whose API it speaks, with its own key."""
        return not (self.has_own_url or self.provider or self.api_key or self.headers)

    @cached_property
    def azure_root(self) -> str | None:
        """Return the URL's path before `/openai`, or None if the upstream cannot take Azure's paths."""
        found = re.fullmatch(r"(.*)/openai(?:/.*)?|()", URL(self.url).raw_path.rstrip("/"))
        return (found[1] or "") if found and not self.provider else None

    @cached_property
    def holds_key(self) -> bool:
        """Whether the gateway's key replaces the client's. A provider may find one in the environment."""
        return bool(self.api_key or self.provider or any(_KEY_NAME.search(name) for name, _ in self._named_values))

    @property
    def holds_secret(self) -> bool:
        """Whether a call carries anything that strangers must not use, such as a key or a session's cookie."""
        return self.holds_key or bool(self.secrets)

    @cached_property
    def secrets(self) -> list[str]:
        """Every credential that the gateway holds for this upstream."""
        keys = (value.rpartition(" ")[2] for name, value in self._named_values if _KEY_NAME.search(name))
        return [*keys, *secrets_among(self._named_values), *([self.api_key.get_secret_value()] if self.api_key else [])]

    @property
    def _named_values(self) -> list[tuple[str, str]]:
        configured = {**self.headers, **self.provider_options}
        return [*URL(self.url).query.items(), *((name, value.get_secret_value()) for name, value in configured.items())]


class CacheSettings(Section):
    url: Annotated[str, _url_of("redis", "rediss", "unix")] | None = Field(default=None, repr=False)
    """A Redis URL. Unset, the cache is in memory."""
    cluster: bool = False
    """Whether `url` is a node of a Redis Cluster."""
    sentinels: Names = ()
    """Sentinels as `host:port`. The host in `url` is then the name of the master."""
    sentinel_password: Secret | None = None
    """For Sentinels that need one. The master's goes in `url`."""
    pass_ttl_s: Annotated[float, Field(ge=0, le=31_536_000)] = 300
    """How long a `pass` is kept; 0 keeps none."""
    block_ttl_s: Annotated[float, Field(ge=0, le=31_536_000)] = 10
    """How long a `block` is kept; 0 keeps none."""
    max_bytes: Positive = 64 * MIB
    """The size of the in-memory cache. Each worker has a cache of its own, and an equal part of this."""

    @model_validator(mode="after")
    def _is_one_topology(self) -> Self:
        if (self.cluster or self.sentinels) and (not self.url or (self.cluster and self.sentinels)):
            raise ValueError("`cluster` and `sentinels` each need `url`, and exclude each other")
        if not all(re.fullmatch(r"\S+:\d{1,5}", address) for address in self.sentinels):
            raise ValueError("each of `sentinels` is host:port")
        return self


class ClientKey(Section):
    name: Name
    """Stands for the key in logs and in Redis."""
    key: Secret
    """What the client sends."""
    policy: Name | None = None
    """Binds the key: its requests cannot leave or weaken this policy."""
    requests_per_minute: Positive | None = None
    """Counted by the minute of the clock."""
    tokens_per_day: Positive | None = None
    """Counts every sample's tokens, by the UTC day."""
    usd_per_day: Annotated[Dollars, Field(gt=0)] | None = None
    """Counts every call's [cost](escalation.md#money), by the UTC day. A model with no price is refused."""

    @property
    def has_limit(self) -> bool:
        return bool(self.requests_per_minute or self.tokens_per_day or self.usd_per_day)


_MULTILINGUAL_EMBEDDING = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MULTILINGUAL_NLI = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
_PRESETS: dict[str, dict[str, object]] = {
    "quality": {"nli": "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"},
    "multilingual": {"embedding": _MULTILINGUAL_EMBEDDING, "nli": _MULTILINGUAL_NLI, "multilingual": True},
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
    multilingual_embedding: str | None = _MULTILINGUAL_EMBEDDING
    """Embeds other languages, unless `multilingual` is true. Null or empty leaves them to words and values."""
    grounding: str | None = None
    """A Hugging Face name or a folder: a classifier that checks answers against sources in place of `nli`."""
    dir: UserPath = Field(default_factory=lambda: user_cache_path("quorum") / "models")
    """Where exported models are kept; by default `quorum/models` in the platform's cache folder."""
    precision: Annotated[Literal["auto", "fp32"], Keyword] = "auto"
    """`auto` uses int8 where the start-up test allows it."""
    threads: Positive | None = None
    """Threads for inference, in each worker. Unset, the CPUs that the process may use, divided among the workers."""
    device: Annotated[Literal["cpu", "cuda"], Keyword] = "cpu"
    """`cuda` runs the models in fp32 on a GPU, and needs the package `onnxruntime-gpu`."""

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        return _PRESETS.get(str(given.get("preset")).strip().lower(), {}) | given if isinstance(given, dict) else given

    @property
    def names(self) -> dict[str, Any]:
        """Return the names of the models to export and load, keyed by their settings."""
        other = None if self.multilingual else self.multilingual_embedding
        return self.model_dump(include={"embedding", "nli", "grounding"}) | {"multilingual_embedding": other}


class Limits(Section):
    max_body_bytes: Positive = 64 * MIB
    """The largest request body, after decompression."""
    max_reply_bytes: Positive = 64 * MIB
    """The largest upstream completion."""
    max_score_chars: Positive = 1_000_000
    """The most text in the samples of one scoring."""
    scoring_queue: Positive = 256
    """Scorings that may run or wait in each worker. Past it, a large waiting one or the new one is `overloaded`."""
    scoring_timeout_s: Seconds = 60
    """The longest that a request waits for its score."""


def _names_a_callable(name: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", name):
        raise ValueError("it should be `module:name`, such as `app.support:answer`")
    return name


class ToolTarget(Section):
    callable: Annotated[str, AfterValidator(_names_a_callable)] | None = None
    """`module:name`, importable from the current folder. Only `quorum eval` imports it."""
    url: Annotated[str, _url_of("http", "https")] | None = Field(default=None, repr=False)
    """An endpoint that takes each case as a JSON POST."""
    headers: dict[Name, Secret] = Field(default_factory=dict)
    """Headers for `url`."""
    ca_file: UserFile | None = None
    """For `url`, a PEM file of certificate authorities to trust beside the system's."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        kinds = [kind for kind in ("model", "url", "callable") if kind in type(self).model_fields]
        chosen = [kind for kind in kinds if getattr(self, kind)]
        if len(chosen) != 1:
            raise ValueError(f"it needs exactly one of `{'`, `'.join(kinds)}`")
        for key in sorted(self.model_fields_set - set(kinds)):
            if (owner := "url" if key in ToolTarget.model_fields else "model") not in chosen:
                raise ValueError(f"`{key}` goes with `{owner}`, not with `{chosen[0]}`")
        if self.url and (URL(self.url).user or URL(self.url).password):
            raise ValueError("a user and password go in `headers: {Authorization: Basic ...}`, not in `url`")
        return self


class AgentTarget(ToolTarget):
    model: str | None = None
    """A model that one of `upstreams` serves."""
    system: str | None = None
    """The model's system prompt."""
    temperature: Annotated[float, Field(ge=0), NotBoolean] | None = None
    """Unset, the provider's default."""
    max_tokens: Positive | None = None
    """Unset, the provider's default."""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """Further fields of the chat request, such as `seed` or `tools`, as written: variables are not filled in."""

    @field_validator("parameters")
    @classmethod
    def _leaves_the_request_whole(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := sorted(parameters.keys() & {"model", "messages", "stream", "n"}):
            raise ValueError(f"`{taken[0]}` is set by the eval")
        return parameters


class Targets(Section):
    agents: dict[Name, AgentTarget] = Field(default_factory=dict)
    tools: dict[Name, ToolTarget] = Field(default_factory=dict)


class Settings(Section):
    host: str = "127.0.0.1"
    """The address to listen on; `*` is every address, IPv4 and IPv6."""
    port: Annotated[int, Field(ge=0, le=65_535)] = 8400
    """The port to listen on; 0 picks a free one."""
    workers: Annotated[int, Field(ge=1, le=128), NotBoolean] = 1
    """Processes that serve, each with its own copy of the models; see [Workers](operations.md#workers)."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], Keyword] = "info"
    """`info` writes one JSON line per request."""
    keepalive_s: Seconds = 15
    """How long a streamed reply may stay silent before a keep-alive is sent."""
    drain_delay_s: Annotated[float, Field(ge=0, le=3600)] = 0
    """After SIGTERM, the least time to go on listening while `/ready` fails, so that a load balancer can notice."""
    drain_s: Seconds = 600
    """After that, the longest wait for requests in flight."""
    forward_routes: Names = ("models", "embeddings", "messages/count_tokens")
    """Routes below `/v1`, beside the verified ones, that may use a key that the gateway holds."""
    admin_token: Secret | None = None
    """For the dashboard and the [record routes](audit.md#access). Needed with `keys`, and off loopback."""
    keys: tuple[ClientKey, ...] = ()
    upstreams: Annotated[tuple[UpstreamSettings, ...], Field(min_length=1)] = (UpstreamSettings(),)
    policies: dict[Name, Policy] = Field(default_factory=dict, validate_default=True)
    observers: Annotated[tuple[EntryPoint, ...], BeforeValidator(listed)] = ()
    """Further [observers](contracts.md#observers) of contracts' results, each as `module:Class`."""
    judge: OtherModel = OtherModel()
    prices: dict[str, Price] = Field(default_factory=dict)
    cache: CacheSettings = CacheSettings()
    audit: AuditSettings = AuditSettings()
    models: ModelSettings = Field(default_factory=ModelSettings)
    limits: Limits = Limits()
    targets: Targets = Targets()

    @field_validator("policies")
    @classmethod
    def _with_default(cls, policies: dict[str, Policy]) -> dict[str, Policy]:
        for name in policies:
            if name != "default" and name.lower() == "default":
                raise ValueError(f"write `{name}` as `default`, or give it another name")
        return policies if "default" in policies else {**policies, "default": Policy()}

    @model_validator(mode="after")
    def _guards_its_keys(self) -> Self:
        for client in self.keys:
            if client.policy and client.policy not in self.policies:
                raise ValueError(f"the key `{client.name}` names the policy `{client.policy}`, which does not exist")
        if min(len({client.name for client in self.keys}), len({client.key for client in self.keys})) < len(self.keys):
            raise ValueError("each of `keys` needs a name and a key of its own")
        if not (self.keys or is_loopback(self.host)) and any(upstream.holds_secret for upstream in self.upstreams):
            raise ValueError(f"anyone who reaches `{self.host}` could spend the provider's key: add client `keys`")
        if fault := self._unshared_limit() or self._unknown_upstream():
            raise ValueError(fault)
        return self

    def reloaded(self, fresh: "Settings") -> Self:
        """These settings, with the policies and client keys of `fresh`. The others need a restart."""
        if self.keys and not fresh.keys:
            raise ConfigError("removing the last client key would open the gateway to all; restart it to do that")
        merged = self.model_copy(update={"policies": fresh.policies, "keys": fresh.keys})
        if fault := merged._unshared_limit() or merged._unknown_upstream():
            raise ConfigError(f"{fault}, and restart")
        return merged

    def _unknown_upstream(self) -> str | None:
        seconds = (policy.checks.second_model for policy in self.policies.values())
        strong = (policy.escalate_to for policy in self.policies.values() if policy.escalate_to)
        for other in (self.judge, *strong, *(model for second in seconds if second for model in second.models)):
            if other.upstream and not other.has_url and other.upstream not in {each.name for each in self.upstreams}:
                return f"no upstream has the name `{other.upstream}`: give one of `upstreams` that `name`"
        return None

    def _unshared_limit(self) -> str | None:
        limited = [f"key `{client.name}`" for client in self.keys if client.has_limit]
        limited += [f"policy `{name}`" for name, it in self.policies.items() if it.escalate_usd_per_day is not None]
        if not limited or self.workers == 1 or self.cache.url:
            return None
        return (
            f"each of {self.workers} workers would grant the {limited[0]} its whole limit: "
            "set `cache.url` (`--redis`) so that they share the count, or set `workers` to 1"
        )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
