"""Takes labels from audit records."""

from collections.abc import Iterable

from gateway.calibration.labels import LabelSet, ScoredAnswer
from gateway.store.audit.content import answer_digest
from gateway.wire.types import Json

_REPEATED = "repeated from the cache"
_MODEL_LABELS = {"confirmed": True, "overruled": False}


def add_records(found: LabelSet, records: Iterable[Json]) -> None:
    """`records` must be whole and newest first, so that an earlier release's cache hit precedes its original."""
    hits: dict[str, ScoredAnswer] = {}
    seen: set[str] = set()
    sources: set[str] = set()
    for record in records:
        if record["id"] in seen:  # Two reports overlap, or an earlier release's has the request after its probing.
            continue
        seen.add(record["id"])
        if record["verdict"] == "failed":
            found.left_out["that failed"] += 1
            continue
        scored = _scored_answer(record)
        if found.with_spot_checks and scored.correct is None:
            scored = scored._replace(correct=_MODEL_LABELS.get(record["spot_result"]), is_model_label=True)
        if scored.correct is None:
            found.add(scored)
            continue
        # An earlier release's hit names no source, so it is known by its answer.
        is_hit, digest = record["cache"] == "hit", answer_digest(record)
        answer = record["source"] or digest
        for name in (answer,) if is_hit else (record["id"], digest):
            if name and (hit := hits.pop(name, None)):
                found.left_out[_REPEATED] += 1
                if scored.is_model_label:  # A person has labelled the same answer, where the cache repeated it.
                    scored = hit
        if not is_hit:
            found.add(scored)
            sources.add(record["id"])  # Of two requests that came at once, the hit may have the lower id.
        elif answer and answer not in sources:  # A cache hit counts only if its original does not.
            hits[answer] = scored
        else:
            found.left_out[_REPEATED] += 1
    for scored in hits.values():
        found.add(scored)


def _scored_answer(record: Json) -> ScoredAnswer:
    score, verdict, is_chosen = record["score"], record["verdict"], True
    if record["probed"]:
        # In shadow mode the client got its own sample, whichever sample the consensus chose later.
        own: Json = next((sample for sample in record["samples"] if sample["number"] == 0), {})
        score, is_chosen = own.get("support"), bool(own.get("chosen"))
        verdict = verdict if is_chosen or verdict in ("block", "open") else "flag"
    sampling, version = f"policy {record['policy']} in mode {record['mode']}", record["scorer_version"]
    return ScoredAnswer(score, record["correct"], verdict, record["reason"], version, sampling, is_chosen)
