"""The checks that a policy can switch on."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from yarl import URL

from gateway.settings import expressions
from gateway.settings.section import Keyword, Name, Names, NotBoolean, Seconds, Section, Share, listed

Action = Annotated[Literal["warn", "block"], Keyword]
Severity = Annotated[Literal["warning", "violation", "critical"], Keyword]
Role = Annotated[Literal["system", "user", "tool"], Keyword]


def _compiles(compile_: Any) -> AfterValidator:
    def check(source: str) -> str:
        compile_(source)
        return source

    return AfterValidator(check)


def _as_json(schema: Any) -> Any:
    return schema if isinstance(schema, str) else json.dumps(schema, default=str)


def _each_can_match(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        if not pattern.isprintable() or re.search(r"[ ,|\\^$()]|(?:^|_)\.\*|^$", pattern):
            raise ValueError(f"{pattern!r} would match no tool; list each by itself, as in [refund, 'delete_*']")
    return patterns


ToolPatterns = Annotated[Names, AfterValidator(_each_can_match)]
Regex = Annotated[str, _compiles(expressions.rule_pattern)]
EntryPoint = Annotated[str, _compiles(expressions.entry_point)]


class OtherModel(Section):
    model: str | None = None
    """Unset, the model that was asked."""
    upstream: str | None = None
    """An upstream's `name`, or a base URL. Unset, the one that serves the model."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, given: Any) -> Any:
        return {"model": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _has_a_plain_url(self) -> Self:
        if self.has_url:
            url = URL(self.upstream or "")
            if url.scheme not in ("http", "https") or not url.host or url.user or url.password or url.query:
                raise ValueError("`upstream` is a plain http(s) URL; for one with a key, name an entry of `upstreams`")
        return self

    @property
    def has_url(self) -> bool:
        return "://" in (self.upstream or "")


class SourcesCheck(Section):
    action: Action = "warn"
    """What a failure does."""
    messages: Annotated[tuple[Role, ...], BeforeValidator(listed)] = ("system", "user", "tool")
    """Whose messages are the source when a request gives no `context`."""
    confidence_threshold: Share = 0.5
    """A sentence with less confidence fails."""
    ask_judge: bool = False
    """Send the sentences that the local models are unsure of to the judge, in one call."""


class ClaimOptions(Section):
    depth: Annotated[int, Field(ge=0, le=10), NotBoolean] = 1
    """How often each verdict is challenged."""
    confidence_threshold: Share = 0.5
    """A claim with less confidence is flagged."""
    vss_threshold: Share = 0.5
    """A claim with a less stable verdict is flagged."""
    strategy: Annotated[Literal["quick", "standard", "thorough"], Keyword] = "standard"
    """`quick`: one pass. `standard`: with challenges and a cross-check. `thorough`: each claim in calls of its own."""
    max_claims: Annotated[int, Field(ge=1, le=100), NotBoolean] = 20
    """Further claims are counted, but not checked."""
    enable_correction: bool = True
    """Have the judge rewrite a text that has flagged claims."""


class ClaimsCheck(ClaimOptions):
    action: Action = "warn"
    """What a failure does."""
    serve_correction: bool = False
    """Serve the correction in place of the answer, as a `flag`."""

    @model_validator(mode="after")
    def _has_a_correction_to_serve(self) -> Self:
        if self.serve_correction and (self.action == "block" or not self.enable_correction):
            raise ValueError("`serve_correction` needs `action: warn` and `enable_correction`")
        return self


class SecondModelCheck(Section):
    action: Action = "warn"
    """What a failure does."""
    models: Annotated[tuple[OtherModel, ...], BeforeValidator(listed), Field(min_length=1, max_length=10)]
    """Each gives one sample. An entry is a model's name, or `{model, upstream}` as for [`judge`](#judge)."""
    when: Annotated[Literal["always", "escalation"], Keyword] = "always"
    """`escalation` asks them only when the asked model's own samples leave doubt."""
    serve: Annotated[Literal["asked", "any"], Keyword] = "asked"
    """With `any`, all samples vote together, and another model's may be served."""

    @model_validator(mode="after")
    def _names_others(self) -> Self:
        if OtherModel() in self.models:
            raise ValueError("each of `models` needs a `model` or an `upstream`")
        return self


class VerifierSettings(Section):
    regex: Regex | None = None
    """An RE2 pattern that must be found."""
    not_regex: Regex | None = None
    """One that must not be."""
    json_schema: Annotated[str, BeforeValidator(_as_json), _compiles(expressions.json_schema)] | None = None
    """A JSON Schema to be met."""
    cel: Annotated[str, _compiles(expressions.cel)] | None = None
    """A CEL expression over `request`, `tool_calls` and `output` that must be true."""
    python: EntryPoint | None = None
    """`module:function`, which takes a record."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(source is not None for _, source in self) != 1:
            raise ValueError(f"it needs exactly one of {', '.join(type(self).model_fields)}")
        return self


class CommitmentSettings(Section):
    name: Name
    """Stands for it in reports and metrics."""
    terms: Annotated[str, Field(min_length=1)]
    """What is promised, in words."""
    tools: ToolPatterns = ()
    """Tool patterns. With any, it is about those calls only, and is skipped without one."""
    semantic_sampling_rate: Share | None = None
    """The share of requests in which the judge reads the terms. Unset, 0 with a verifier and 1 without."""
    severity: Severity = "violation"
    """What breaking it counts as. A `warning` never blocks."""
    verifier: VerifierSettings | None = None

    @model_validator(mode="after")
    def _is_checked(self) -> Self:
        if self.verifier is None and self.semantic_sampling_rate == 0:
            raise ValueError("nothing would check it: give it a `verifier`, or a `semantic_sampling_rate` above 0")
        return self


class ContractCheck(Section):
    action: Action = "block"
    """What a failure does."""
    commitments: Annotated[tuple[CommitmentSettings, ...], Field(min_length=1, max_length=100)]

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        if len({commitment.name for commitment in self.commitments}) < len(self.commitments):
            raise ValueError("each of `commitments` needs a name of its own")
        return self


class Checks(Section):
    timeout_s: Seconds = 120
    """The longest that one check may take; after that it is `unverified`."""
    sources: SourcesCheck | None = None
    claims: ClaimsCheck | None = None
    second_model: SecondModelCheck | None = None
    contract: ContractCheck | None = None

    def __bool__(self) -> bool:
        return bool(self.names)

    @property
    def names(self) -> list[str]:
        return [name for name, check in self if isinstance(check, Section)]

    @property
    def blocking(self) -> list[str]:
        return [name for name, check in self if getattr(check, "action", None) == "block"]

    @property
    def guards_text(self) -> bool:
        """Under a blocking contract, the report quotes no text that the contract did not pass."""
        return bool(self.contract and self.contract.action == "block")


class LoopWatch(Section):
    action: Annotated[Literal["warn", "nudge", "reset", "block", "off"], Keyword] = "warn"
    """What is done about a [loop](loops.md). `loop: reset` is short for `loop: {action: reset}`."""
    window: Annotated[int, Field(ge=2, le=100), NotBoolean] = 5
    """The steps over which the entropy of tool names is taken."""
    entropy_threshold: Annotated[float, Field(ge=0), NotBoolean] = 1.5
    """In bits. Passing it counts only together with a lack of progress."""

    @model_validator(mode="before")
    @classmethod
    def _from_an_action(cls, given: Any) -> Any:
        return {"action": given} if isinstance(given, str | bool) else given
