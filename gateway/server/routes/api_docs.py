"""`/openapi.json`, generated from the types, and `/docs`, which shows it with no outside request."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from aiohttp import web
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from gateway._version import __version__
from gateway.pipeline.request.policies import Options
from gateway.pipeline.standalone.check import CheckRequest, CheckResult
from gateway.pipeline.standalone.score import ScoreRequest, ScoreResponse
from gateway.server.replies import json_reply
from gateway.server.routes.audit import AuditQuery, Deletion, Feedback
from gateway.server.routes.operations import Health, Readiness
from gateway.wire.apis import BY_ROUTE
from gateway.wire.report import Report
from gateway.wire.sse import CONTENT_TYPE as STREAM
from gateway.wire.types import Json

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Quorum API</title>
<link rel="icon" href="data:,"><link rel="stylesheet" href="docs/swagger-ui.css">
<div id="api"></div><script src="docs/swagger-ui-bundle.js"></script>
<script>SwaggerUIBundle({url: "openapi.json", dom_id: "#api", validatorUrl: null})</script></html>
"""


class _Request(BaseModel, extra="allow"):
    model: str | None = None
    stream: bool | None = None
    reliability: Options | None = None


class ChatRequest(_Request):
    """OpenAI's chat request. Fields that are not listed go to the upstream as they are."""

    messages: list[Json]


class ResponsesRequest(_Request):
    """OpenAI's Responses request. Fields that are not listed go to the upstream as they are."""

    input: str | list[Json] | None = None


class MessagesRequest(_Request):
    """Anthropic's Messages request. Fields that are not listed go to the upstream as they are."""

    messages: list[Json]
    max_tokens: int


class Completion(BaseModel, extra="allow"):
    """One of the upstream's replies, whole, with the report added."""

    reliability: Report


class ErrorDetail(BaseModel, extra="allow"):
    message: str
    type: str | None = None
    param: str | None = None
    code: str | None = None


class Error(BaseModel, extra="allow"):
    error: ErrorDetail
    reliability: Report | None = None


_SECURITY: Json = {"security": [{}, {"key": []}]}
_REQUESTS: dict[str, type[BaseModel]] = {
    "chat/completions": ChatRequest,
    "responses": ResponsesRequest,
    "messages": MessagesRequest,
}
_QUESTION = "What is the capital of Australia?"
_CONVERSATION = [{"role": "user", "content": _QUESTION}]
_EXAMPLES: dict[type[BaseModel], Json] = {
    ChatRequest: {"model": "gpt-4o-mini", "messages": _CONVERSATION},
    ResponsesRequest: {"model": "gpt-4o-mini", "input": _QUESTION},
    MessagesRequest: {"model": "claude-haiku-4-5", "max_tokens": 256, "messages": _CONVERSATION},
    ScoreRequest: {"prompt": _QUESTION, "runs": ["Canberra.", "It is Canberra.", "Sydney."]},
    CheckRequest: {"text": "The warranty lasts five years.", "context": "The warranty lasts two years."},
}
"""Without one, the page makes up a body from the schema, with a null or an empty value in each field."""
_FOR_ANTHROPIC: Json = {
    "parameters": [
        {"name": "anthropic-version", "in": "header", "schema": {"type": "string", "default": "2023-06-01"}}
    ],
    "security": [{}, {"key": []}, {"anthropic_key": []}],
}
_KEYS = {
    "key": {"type": "http", "scheme": "bearer"},
    "anthropic_key": {"type": "apiKey", "in": "header", "name": "x-api-key"},
}
_Operation = tuple[str, str, type[BaseModel] | None, type[BaseModel] | None]
_OPERATIONS: list[_Operation] = [
    *((f"/v1/{route}", "A verified answer", _REQUESTS.get(route, _Request), Completion) for route in BY_ROUTE),
    ("/score", "Score runs that you already have", ScoreRequest, ScoreResponse),
    ("/check", "Check a text against a context, or have a model judge its claims", CheckRequest, CheckResult),
    ("/feedback", "Label an answer; for admins", Feedback, Feedback),
    ("/health", "Liveness, versions and models", None, Health),
    ("/ready", "Whether it takes requests", None, Readiness),
    ("/metrics", "Prometheus metrics", None, None),
]


def routes() -> list[web.RouteDef]:
    package = find_spec("swagger_ui")
    assert package, "swagger-ui-py is a dependency"
    assets = Path(str(package.origin)).with_name("static")

    async def specification(request: web.Request) -> web.Response:
        return json_reply(_describe())

    async def page(request: web.Request) -> web.Response:
        return web.Response(text=_PAGE, content_type="text/html")

    async def asset(request: web.Request) -> web.StreamResponse:
        return web.FileResponse(assets / request.match_info["name"])

    return [
        web.get("/openapi.json", specification),
        web.get("/docs", page),
        web.get(r"/docs/{name:swagger-ui\.css|swagger-ui-bundle\.js}", asset),
    ]


@cache
def _describe() -> Json:
    types: list[type[BaseModel]] = [Error, *(kind for _, _, *kinds in _OPERATIONS for kind in kinds if kind)]
    template = "#/components/schemas/{model}"
    _, schemas = models_json_schema([(kind, "validation") for kind in types], ref_template=template)
    paths = {}
    for path, summary, asked, answered in _OPERATIONS:
        content = _content(answered) if answered else {"text/plain": {}}
        replies = {
            "200": {"description": summary, "content": content | ({STREAM: {}} if answered is Completion else {})},
            "default": {"description": "An error, or with 422 a block", "content": _content(Error)},
        }
        if answered is Readiness:
            replies["503"] = {"description": "Draining", "content": content}
        body = {"requestBody": {"required": True, "content": _content(asked)}, **_SECURITY} if asked else {}
        body |= _FOR_ANTHROPIC if asked is MessagesRequest else {}
        paths[path] = {"post" if asked else "get": {"summary": summary, "responses": replies, **body}}
    by_id = [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}]
    paths["/audit"] = {
        "get": _on_records("A page of records, newest first", _parameters(AuditQuery)),
        "delete": _on_records("Delete records by agent or age", _parameters(Deletion)),
    }
    paths["/audit/{id}"] = {"get": _on_records("A record", by_id), "delete": _on_records("Delete a record", by_id)}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Quorum", "version": __version__, "description": "Other `/v1/*` routes are forwarded once."},
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": _KEYS},
    }


def _content(kind: type[BaseModel]) -> Json:
    example = {"example": _EXAMPLES[kind]} if kind in _EXAMPLES else {}
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{kind.__name__}"}, **example}}


def _parameters(query: type[BaseModel]) -> list[Json]:
    fields = query.model_json_schema()["properties"]
    return [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]


def _on_records(summary: str, parameters: list[Json]) -> Json:
    replies = {
        "200": {"description": summary, "content": {"application/json": {"schema": {"type": "object"}}}},
        "default": {"description": "An error", "content": _content(Error)},
    }
    return {"summary": f"{summary}; for admins", "parameters": parameters, "responses": replies, **_SECURITY}
