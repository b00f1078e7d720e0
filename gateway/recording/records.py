"""Builds the audit record of a request, leaving out what may not be kept."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from gateway._version import __version__
from gateway.recording.metrics import Labels
from gateway.recording.runs import Position
from gateway.redaction import Redactor, of_request
from gateway.scoring import SCORER_VERSION
from gateway.settings.audit import AuditSettings
from gateway.settings.policy import Policy
from gateway.settings.schema import ClientKey
from gateway.store.audit.content import VERSION, without_text
from gateway.store.audit.tables import COSTS, SPENT, Delivered, for_column
from gateway.store.audit.writing import Entry, SpotEntry
from gateway.wire import codec
from gateway.wire.report import Spend, moment_of
from gateway.wire.types import Answer, Json

_PREVIEW_CHARS = 200
_MAX_NAME_CHARS = 200
_MAX_QUOTE_CHARS = 2000
_LEFT_OUT = "[left out]"
_DATA_URL = re.compile(r"data:[\w.+/-]{1,100}(?:;[\w=.+-]{1,100}){0,4};base64,[\w+/=%-]*", re.ASCII)
_BASE64 = re.compile(r"[\w+/=\r\n-]{64,}", re.ASCII)
_MEDIA = frozenset({"image_url", "input_audio", "audio_url", "video_url", "file_data", "inline_data", "images"})
_KEY_NAME = re.compile(
    r"authorization|authentication|(extra_)?headers|(.*[_-])?token"
    r"|.*(secret|password|credential|connection.?string|(api|access|private).?key|(access|auth|session).?token).*",
    re.I,
)


class History(NamedTuple):
    texts: Json
    """Those of `conversation`, `turns_left_out`, `tool_results` and `task` that the request has."""
    instructions: str
    position: Position | None = None
    """It is set for the turns of an agent's run."""


class Course(NamedTuple):
    """It has a report, or else an error."""

    question: str
    samples: list[Json]
    history: History
    report: Json | None = None
    error: Json | None = None


@dataclass(frozen=True, kw_only=True)
class Record:
    """All that is known of a request. `entry_of` leaves out what may not be kept."""

    id: str
    labels: Labels
    client: ClientKey | None
    policy: Policy
    route: str
    """It names the API in which `request` is written."""
    no_store: bool
    delivered: Delivered
    status: int
    duration_s: float
    course: Callable[[], Course]
    """It takes time that grows with the text, so it is called on the writer's thread."""

    # A request that could not be read has none of these.
    spent: Spend = field(default_factory=lambda: Spend(added_cost_usd=0.0))
    cache: str = "bypass"
    source: str | None = None
    request: Json = field(default_factory=dict)
    context: tuple[str, ...] | None = None
    size: int = 0
    """The record holds roughly this many bytes of text in memory."""

    redact: Redactor = field(default_factory=of_request.get)


class Prepared(NamedTuple):
    entry: Entry
    position: Position | None
    """The entry's run depends on what is in the store, so it is found from this at each write."""


@dataclass(frozen=True)
class SpotCheck:
    """The strong model's word on an answer that passed. It is a model's label, and is kept apart from people's."""

    record_id: str
    model: str
    agrees: bool | None
    """None where its answer says nothing of the served one."""
    answer: Json
    spent: Spend
    redact: Redactor = field(default_factory=of_request.get)

    @property
    def size(self) -> int:
        return len(self.answer["text"] or "") + sum(len(call["arguments"]) for call in self.answer["tool_calls"])


def entry_of(record: Record, settings: AuditSettings, models: Json) -> Prepared:
    course, redact, with_text = record.course(), record.redact, _keeps_text(record, settings)
    history = course.history
    detail: Json = {"version": __version__, "models": models, "settings": _changed(record.policy)}
    detail |= {"question": course.question, "samples": course.samples, "reliability": course.report, **history.texts}
    if course.error:
        detail["error"] = course.error
    if not with_text:
        detail = without_text(detail)
    elif settings.content == "full":
        detail |= {"request": _without_media_or_keys(record.request), "context": record.context}
        detail["route"] = record.route
        if history.instructions:
            instructions = {"role": "system", "text": shortened(history.instructions)}
            detail["conversation"] = [instructions, *detail.get("conversation", ())]
    if history.position:
        detail["position"] = history.position.mark()
    row = {
        "id": record.id,
        "time": moment_of(record.id),
        "agent": _column(record.labels.agent, redact),
        "model": _column(record.labels.model, redact),
        "policy": record.labels.policy,
        "mode": record.policy.sampling,
        "cache": record.cache,
        "source": record.source,
        "client": record.client and record.client.name,
        "delivered": record.delivered,
        "status": record.status,
        "run": None,
        **_verdict_columns(course, redact),
        **{name: getattr(record.spent, name) for name in (*SPENT, *COSTS)},
        "duration_ms": round(1000 * record.duration_s, 1),
    }
    preview = _column(course.question, redact, _PREVIEW_CHARS) if with_text else None
    written = codec.dumps(detail)
    if b";base64," in written or redact.finds(written.decode()):
        written = codec.dumps({name: _texts_scrubbed(it, redact, name == "request") for name, it in detail.items()})
    return Prepared(Entry(row, preview, written), history.position)


def _verdict_columns(course: Course, redact: Redactor) -> Json:
    if not (report := course.report):
        assert course.error
        reason = _column(course.error["code"], redact)
        return {"verdict": "failed", "reason": reason, "score": None, "scorer_version": SCORER_VERSION}
    answered_by, escalation = report.get("answered_by"), report.get("escalation")
    return {
        **{name: report[name] for name in ("verdict", "reason", "score", "scorer_version")},
        "loop": report["checks"].get("loop", {}).get("kind"),
        "answered_by": answered_by and _column(answered_by, redact),
        "escalation_cause": escalation["cause"] if escalation and not escalation["error"] else None,
    }


def spot_entry_of(check: SpotCheck) -> SpotEntry:
    """The store keeps the answer's text only if the record has its own, so one rule decides for both."""
    said = {"model": check.model[:_MAX_NAME_CHARS], "answer": check.answer}
    found = {name: _texts_scrubbed(it, check.redact, names_too=False) for name, it in said.items()}
    found["result"] = {True: "confirmed", False: "overruled", None: "undecided"}[check.agrees]
    found["usage"] = {name: getattr(check.spent, name) for name in (*SPENT, "cost_usd")}
    return SpotEntry(check.record_id, found)


def describe_answer(answer: Answer, reply: Json) -> Json:
    calls = [{"name": call.name, "arguments": call.arguments} for call in answer.tool_calls]
    version = {name: reply[name][:_MAX_NAME_CHARS] for name in VERSION if isinstance(reply.get(name), str)}
    return {"text": answer.text, "tool_calls": calls, "complete": answer.complete, **version}


def shortened(text: str, max_chars: int = _MAX_QUOTE_CHARS) -> str:
    """The ellipsis also lets the redactor find a secret that was cut in two."""
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"


def _keeps_text(record: Record, settings: AuditSettings) -> bool:
    """A request's `no-store` cannot undo `required`, nor `content: full` if the request may not weaken its policy."""
    is_bound = record.policy.locked or bool(record.client and record.client.policy)
    insists = settings.required or (settings.content == "full" and is_bound)
    return settings.content != "none" and (insists or not record.no_store)


@lru_cache(maxsize=256)
def _changed(policy: Policy) -> Json:
    return policy.model_dump(mode="json", exclude_defaults=True)


def _without_media_or_keys(value: object, key: str = "") -> object:
    is_encoded = key in ("data", "result") and isinstance(value, str) and _BASE64.fullmatch(value)
    if key in _MEDIA or is_encoded or _KEY_NAME.fullmatch(key[:100]):
        return _LEFT_OUT
    if isinstance(value, dict):
        return {name: _without_media_or_keys(item, name) for name, item in value.items()}
    return [_without_media_or_keys(item) for item in value] if isinstance(value, list) else value


def _texts_scrubbed(value: object, redact: Redactor, names_too: bool) -> object:
    """Scrub every text. The record's own field names are left alone, since a secret could equal one of them."""
    if isinstance(value, dict):
        return {
            _scrubbed(name, redact) if names_too else name: _texts_scrubbed(item, redact, names_too)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_texts_scrubbed(item, redact, names_too) for item in value]
    return _scrubbed(value, redact) if isinstance(value, str) else value


def _scrubbed(text: str, redact: Redactor) -> str:
    """A key or an image may also have been pasted into a text."""
    return _DATA_URL.sub(_LEFT_OUT, redact(text, _LEFT_OUT))


def _column(text: str, redact: Redactor, max_chars: int = _MAX_NAME_CHARS) -> str:
    return for_column(_scrubbed(text[: 20 * max_chars], redact), max_chars)
