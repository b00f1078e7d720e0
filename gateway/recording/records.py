"""What the audit trail keeps of a request."""

import hashlib
import re
from functools import lru_cache

from gateway._version import __version__
from gateway.pipeline.exchange import Decision, Exchange, Trail
from gateway.redaction import Redactor
from gateway.settings.audit import AuditSettings
from gateway.settings.policy import Policy
from gateway.store.audit.content import VERSION, without_text
from gateway.store.audit.writing import Entry
from gateway.wire import codec
from gateway.wire.content import text_of
from gateway.wire.types import Answer, Json

_PREVIEW_CHARS = 200
_MAX_NAME_CHARS = 200
_LEFT_OUT = "[left out]"
_DATA_URL = re.compile(r"data:[\w.+/-]{1,100}(?:;[\w=.+-]{1,100}){0,4};base64,[\w+/=%-]*", re.ASCII)
_BASE64 = re.compile(r"[\w+/=\r\n-]{64,}", re.ASCII)
_MEDIA = frozenset({"image_url", "input_audio", "audio_url", "video_url", "file_data", "inline_data", "images"})
_KEY_NAME = re.compile(
    r"authorization|authentication|(extra_)?headers|(.*[_-])?token"
    r"|.*(secret|password|credential|connection.?string|(api|access|private).?key|(access|auth|session).?token).*",
    re.I,
)


def entry_of(
    exchange: Exchange,
    decision: Decision | None,
    *,
    settings: AuditSettings,
    ended: float,
    duration_s: float,
    models: Json,
    redact: Redactor,
) -> Entry:
    """Time grows with the text, so run it in a thread."""
    assert exchange.report
    report, trail = exchange.report.as_json(), exchange.trail
    with_text = _keeps_text(exchange, settings)
    if trail:  # A blocked client got less than this.
        report["checks"] = {name: facts | trail.quotes.get(name, {}) for name, facts in report["checks"].items()}
        report["evidence"] = trail.evidence or report["evidence"]
    detail: Json = {"version": __version__, "models": models, "settings": _changed(exchange.policy)}
    detail |= {"question": exchange.question.text, "samples": _samples(exchange, trail, decision)}
    detail["reliability"] = report
    if not with_text:
        detail = without_text(detail)
    elif settings.content == "full":
        detail |= {"request": _without_media_or_keys(exchange.asked), "context": exchange.context}
    row = {
        "id": exchange.id,
        "time": ended - duration_s,
        "agent": _column(exchange.agent, redact),
        "model": _column(exchange.model, redact),
        **{name: report[name] for name in ("verdict", "reason", "score", "scorer_version")},
        "policy": exchange.policy_name,
        "mode": exchange.policy.sampling,
        "cache": exchange.cache,
        "client": exchange.client and exchange.client.name,
        "run": _run_of(exchange),
        **report["usage"],
        "duration_ms": round(1000 * duration_s, 1),
    }
    preview = _column(exchange.question.text, redact, _PREVIEW_CHARS) if with_text else None
    written = codec.dumps(detail)
    if b";base64," in written or redact.finds(written.decode()):
        written = codec.dumps({name: _texts_scrubbed(it, redact, name == "request") for name, it in detail.items()})
    return Entry(row, preview, written)


def _keeps_text(exchange: Exchange, settings: AuditSettings) -> bool:
    """A request's `no-store` cannot undo `required`, nor `content: full` if the request may not weaken its policy."""
    is_bound = exchange.policy.locked or bool(exchange.client and exchange.client.policy)
    insists = settings.required or (settings.content == "full" and is_bound)
    return settings.content != "none" and (insists or "no-store" not in exchange.cache_control)


def _samples(exchange: Exchange, trail: Trail | None, decision: Decision | None) -> list[Json]:
    if trail is None:  # From the cache, or stopped before any call.
        if not (decision and decision.completion and exchange.report and exchange.report.verdict != "block"):
            return []
        return [
            {"number": number, "chosen": True, **_said(answer, decision.completion)}
            for number, answer in enumerate(exchange.api.answers(decision.completion))
        ]
    found = trail.found
    places = {answer: at for at, answer in enumerate(trail.answers)}
    samples = []
    for number, sample in sorted(trail.samples.items()):
        said = {"number": number, "chosen": number == trail.chosen, **_said(sample.answer, sample.body)}
        if found and (at := places.get(sample.answer)) is not None:
            said |= {"support": found.supports[at], "group": found.groups[at] if found.groups else 0}
            said["disputes"] = [dispute._asdict() for dispute in found.disputes] if number == trail.chosen else []
        samples.append(said)
        if not found:
            samples += [
                {"number": number, "chosen": False, **_said(it, sample.body)}
                for it in exchange.api.answers(sample.body)[1:]
            ]
    failed = (
        {"number": number, "chosen": False, "status": it.kind or str(it.status)}
        for number, it in trail.failures.items()
    )
    return [*samples, *failed]


def _said(answer: Answer, reply: Json) -> Json:
    calls = [{"name": call.name, "arguments": call.arguments} for call in answer.tool_calls]
    version = {name: reply[name][:_MAX_NAME_CHARS] for name in VERSION if isinstance(reply.get(name), str)}
    return {"text": answer.text, "tool_calls": calls, "complete": answer.complete, **version}


@lru_cache(maxsize=256)
def _changed(policy: Policy) -> Json:
    return policy.model_dump(mode="json", exclude_defaults=True)


def _run_of(exchange: Exchange) -> str | None:
    """An agent's requests begin alike: with its task, and the id of its first call."""
    if not (exchange.watched and exchange.watched.facts.get("steps")):
        return None
    messages = exchange.api.messages(exchange.asked)
    task = next((text_of(message.get("content")) for message in messages if message.get("role") == "user"), "")
    first = next((message.get("tool_call_id") for message in messages if message.get("role") == "tool"), None)
    return hashlib.sha256(codec.dumps([exchange.agent, task, first])).hexdigest()[:16]


def _without_media_or_keys(value: object, key: str = "") -> object:
    is_encoded = key in ("data", "result") and isinstance(value, str) and _BASE64.fullmatch(value)
    if key in _MEDIA or is_encoded or _KEY_NAME.fullmatch(key[:100]):
        return _LEFT_OUT
    if isinstance(value, dict):
        return {name: _without_media_or_keys(item, name) for name, item in value.items()}
    return [_without_media_or_keys(item) for item in value] if isinstance(value, list) else value


def _texts_scrubbed(value: object, redact: Redactor, names_too: bool) -> object:
    """The record's own names and numbers stay, since a key can be any word."""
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
    """PostgreSQL's text takes no NUL, and neither database half a surrogate pair."""
    return _scrubbed(text[: 20 * max_chars], redact)[:max_chars].replace("\0", " ").encode(errors="replace").decode()
