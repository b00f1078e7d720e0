"""Takes labels from audit records."""

from collections.abc import Iterable

from gateway.calibration.labels import LabelSet, ScoredAnswer
from gateway.store.audit.content import answer_digest
from gateway.store.audit.tables import SHADOW_SUFFIX
from gateway.wire.types import Json

_REPEATED = "repeated from the cache"
_MODEL_LABELS = {"confirmed": True, "overruled": False}


def add_records(found: LabelSet, records: Iterable[Json]) -> None:
    """`records` must be whole and newest first, so a shadow record precedes its request, and a hit its original."""
    hits: dict[str, ScoredAnswer] = {}
    seen: set[str] = set()
    for record in records:
        if record["id"] in seen:  # Its shadow record was read already, or two reports overlap.
            continue
        seen |= {record["id"], record["id"].removesuffix(SHADOW_SUFFIX)}
        scored = _scored_answer(record)
        if found.with_spot_checks and scored.correct is None:
            scored = scored._replace(correct=_MODEL_LABELS.get(record["spot_result"]), is_model_label=True)
        if scored.correct is None:
            found.add(scored)
            continue
        answer = answer_digest(record)
        if answer and (hit := hits.pop(answer, None)):
            found.left_out[_REPEATED] += 1
            if scored.is_model_label:  # A person has labelled the same answer, where the cache repeated it.
                scored = hit
        if record["cache"] != "hit":
            found.add(scored)
        elif answer:  # A cache hit counts only if its original has no label.
            hits[answer] = scored
        else:
            found.left_out[_REPEATED] += 1
    for scored in hits.values():
        found.add(scored)


def _scored_answer(record: Json) -> ScoredAnswer:
    score, verdict, is_chosen = record["score"], record["verdict"], True
    if record["id"].endswith(SHADOW_SUFFIX):
        # In shadow mode the client got its own sample, whichever sample the consensus chose later.
        own: Json = next((sample for sample in record["samples"] if sample["number"] == 0), {})
        score, is_chosen = own.get("support"), bool(own.get("chosen"))
        verdict = verdict if is_chosen or verdict in ("block", "open") else "flag"
    sampling, version = f"policy {record['policy']} in mode {record['mode']}", record["scorer_version"]
    return ScoredAnswer(score, record["correct"], verdict, record["reason"], version, sampling, is_chosen)
