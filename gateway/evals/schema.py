"""The keys of an eval file: AgentCI's consistency format, plus a case's `name`, `similarity` and `ignore_fields`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from gateway.settings.section import Keyword, Names, NotBoolean, Section, Share

Method = Literal["exact", "semantic", "structural"]


class Case(Section):
    prompt: str | None = None
    context: dict[str, Any] | None = None
    min_similarity: Share = 1.0
    description: str = ""
    name: str | None = None
    similarity: Annotated[Method, Keyword] | None = None
    ignore_fields: Names = ()

    @model_validator(mode="after")
    def _has_an_input(self) -> Self:
        if self.prompt is None and self.context is None:
            raise ValueError("a case needs `prompt`, `context` or both")
        return self


class TargetNames(Section):
    agents: Names = ()
    tools: Names = ()

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if not (self.agents or self.tools):
            raise ValueError("it needs a name in `agents` or `tools`")
        return self


class Consistency(Section):
    model: Annotated[str, Field(min_length=1)] | None = None


class Eval(Section):
    description: str = ""
    type: Annotated[Literal["consistency"], Keyword]
    targets: TargetNames
    iterations: Annotated[int, Field(ge=2, le=1000), NotBoolean]
    consistency: Consistency = Consistency()
    cases: Annotated[tuple[Case, ...], Field(min_length=1)]


class EvalDocument(Section):
    eval: Eval
