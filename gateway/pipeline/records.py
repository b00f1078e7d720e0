"""What the audit trail keeps of a request."""

import hashlib
import re
from functools import lru_cache

from gateway._version import __version__
from gateway.pipeline.exchange import Decision, Exchange, Trail
from gateway.settings.policy import Policy
from gateway.store.audit.writing import Entry
from gateway.wire import codec
from gateway.wire.content import text_of
from gateway.wire.failures import SHORTEST_SECRET
from gateway.wire.headers import CREDENTIALS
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
_VERSION = ("model", "system_fingerprint")
_NAMES_WITHOUT_TEXT = frozenset({"status", "action", "kind", "commitment", "decided_by", "agreed", "stance", *_VERSION})


def entry_of(
    exchange: Exchange, decision: Decision | None, *, content: str, ended: float, duration_s: float, about: Json
) -> Entry:
    """`about` holds the gateway's `models` and its `secrets`. Time grows with the text, so run it in a thread."""
    assert exchange.report
    report, trail = exchange.report.as_json(), exchange.trail
    with_text = content != "none" and "no-store" not in exchange.cache_control
    if trail:  # A blocked client got less than this.
        report["checks"] = {name: facts | trail.quotes.get(name, {}) for name, facts in report["checks"].items()}
        report["evidence"] = trail.evidence or report["evidence"]
    samples = _samples(exchange, trail, decision)
    detail: Json = {"version": __version__, "models": about["models"], "settings": _changed(exchange.policy)}
    if with_text:
        detail |= {"question": exchange.question.text, "samples": samples, "reliability": report}
        if content == "full":
            detail |= {"request": _without_media_or_keys(exchange.asked), "context": exchange.context}
    else:
        bare = {**report, "fields": [], "remediation": [], "checks": _figures(report["checks"])}
        bare["evidence"] = [_counts_only(item) for item in report["evidence"]]
        detail |= {"question": None, "samples": _figures(samples), "reliability": bare}
    sent = (value.rpartition(" ")[2] for name, value in exchange.call.headers if name in CREDENTIALS)
    secrets = [secret for secret in (*about["secrets"], *sent) if len(secret) >= SHORTEST_SECRET]
    row = {
        "id": exchange.id,
        "time": ended - duration_s,
        "agent": _column(exchange.agent, secrets),
        "model": _column(exchange.model, secrets),
        **{name: report[name] for name in ("verdict", "reason", "score", "scorer_version")},
        "policy": exchange.policy_name,
        "mode": exchange.policy.sampling,
        "cache": exchange.cache,
        "client": exchange.client and exchange.client.name,
        "run": _run_of(exchange),
        **report["usage"],
        "duration_ms": round(1000 * duration_s, 1),
    }
    preview = _column(exchange.question.text, secrets, _PREVIEW_CHARS) if with_text else None
    written = codec.dumps(detail)
    if b";base64," in written or any(codec.dumps(secret)[1:-1] in written for secret in secrets):
        written = codec.dumps({name: _texts_scrubbed(it, secrets, name == "request") for name, it in detail.items()})
    return Entry(row, preview, written)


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
    version = {name: reply[name][:_MAX_NAME_CHARS] for name in _VERSION if isinstance(reply.get(name), str)}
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


def _figures(value: object) -> object:
    """Numbers, and the names that the gateway itself chose."""
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if not isinstance(item, str) or key in _NAMES_WITHOUT_TEXT}
        return {key: item if isinstance(item, str) else _figures(item) for key, item in kept.items()}
    return [_figures(item) for item in value if not isinstance(item, str)] if isinstance(value, list | tuple) else value


def _counts_only(evidence: Json) -> Json:
    """A field's name is the model's text too."""
    values = [{"value": None, "count": rival["count"]} for rival in evidence["values"]]
    return {"field": None, "start": evidence["start"], "end": evidence["end"], "values": values}


def _without_media_or_keys(value: object, key: str = "") -> object:
    is_encoded = key in ("data", "result") and isinstance(value, str) and _BASE64.fullmatch(value)
    if key in _MEDIA or is_encoded or _KEY_NAME.fullmatch(key[:100]):
        return _LEFT_OUT
    if isinstance(value, dict):
        return {name: _without_media_or_keys(item, name) for name, item in value.items()}
    return [_without_media_or_keys(item) for item in value] if isinstance(value, list) else value


def _texts_scrubbed(value: object, secrets: list[str], names_too: bool) -> object:
    """The record's own names and numbers stay, since a key can be any word."""
    if isinstance(value, dict):
        return {
            _scrubbed(name, secrets) if names_too else name: _texts_scrubbed(item, secrets, names_too)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_texts_scrubbed(item, secrets, names_too) for item in value]
    return _scrubbed(value, secrets) if isinstance(value, str) else value


def _scrubbed(text: str, secrets: list[str]) -> str:
    """A key or an image may also have been pasted into a text."""
    for secret in secrets:
        text = text.replace(secret, _LEFT_OUT)
    return _DATA_URL.sub(_LEFT_OUT, text)


def _column(text: str, secrets: list[str], max_chars: int = _MAX_NAME_CHARS) -> str:
    """PostgreSQL's text takes no NUL, and neither database half a surrogate pair."""
    return _scrubbed(text[: 20 * max_chars], secrets)[:max_chars].replace("\0", " ").encode(errors="replace").decode()
