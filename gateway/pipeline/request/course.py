"""Says what a record holds of how a request went. All of it runs on the audit store's thread."""

import re
from collections.abc import Sequence

from gateway.pipeline.choosing import Findings
from gateway.pipeline.deliberation import Attempt, Deliberation, Sample
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished
from gateway.pipeline.request.history import history_of
from gateway.recording.records import Course, History, describe_answer, shortened
from gateway.settings.policy import Policy
from gateway.text.written_calls import with_written_calls
from gateway.wire.codec import as_text
from gateway.wire.failures import Failure
from gateway.wire.types import Json

_PLAIN_CODE = re.compile(r"[A-Za-z][\w.-]{0,63}", re.ASCII)


def of_verdict(exchange: Exchange, finished: Finished, *, is_served: bool) -> Course:
    report, deliberation, completion = finished.report.as_json(), finished.deliberation, finished.completion
    samples: list[Json] = []
    if deliberation:  # A record has the quotes that a blocked client did not get.
        samples = _judged(deliberation, is_served=is_served)
        report["checks"] = report["checks"] | _reports(deliberation.findings, exchange.policy)
        if report["evidence"] and (found := deliberation.chosen.scored):
            report["evidence"] = [item.as_json() for item in found.evidence_behind(finished.report.reason)]
        completion = deliberation.choice.served.body if deliberation.choice else None
    else:  # It came from the cache, and the other samples are in its source's record.
        report["checks"] = _with_terms(report["checks"], exchange.policy)
        for at, answer in enumerate(exchange.api.answers(completion) if completion and is_served else ()):
            said = describe_answer(with_written_calls(answer, lambda: exchange.question.tools), completion or {})
            samples.append({"number": at, "chosen": True, "served": True, **said})
    return Course(exchange.question.text, samples, history_of(exchange, completion if is_served else None), report)


def of_failure(exchange: Exchange | None, attempts: Sequence[Attempt], failure: Failure) -> Course:
    """There is no exchange if the request could not be read."""
    given = failure.as_json()["error"]
    # The code outlives the record's text, so an upstream's is taken only if it is a plain name.
    codes = (failure.kind, given.get("code"), None if "code" in given else given.get("type"))
    code = next((it for it in codes if _PLAIN_CODE.fullmatch(as_text(it))), "upstream_error")
    error = {"status": failure.status, "code": code, "message": shortened(as_text(given.get("message")))}
    if not exchange:
        return Course("", [], History({}, ""), error=error)
    if deliberation := exchange.trail.deliberation:
        samples = _judged(deliberation, is_served=False)
    else:
        samples = [_described(number, attempt) for number, attempt in _numbered(attempts)]
    return Course(exchange.question.text, samples, history_of(exchange, None), error=error)


def _numbered(attempts: Sequence[Attempt]) -> "enumerate[Attempt]":
    """In stored records number 0 is the client's own sample, so it stays free if that one was cancelled."""
    return enumerate(attempts, start=0 if attempts and attempts[0].origin == "own" else 1)


def _described(number: int, attempt: Attempt) -> Json:
    entry = {"number": number, "origin": attempt.origin, "asked_model": attempt.model[:200]}
    entry |= {"chosen": False, "served": False}
    if isinstance(attempt, Sample):
        return entry | describe_answer(attempt.answer, attempt.body)
    failure = attempt.failure
    return entry | {"status": (failure.kind or str(failure.status)) if failure else "no answer"}


def _judged(deliberation: Deliberation, *, is_served: bool) -> list[Json]:
    if not (choice := deliberation.choice):
        return []
    # In mode `shadow` the client has had its own sample, whichever the probing chooses.
    served = deliberation.attempts[0] if deliberation.policy.sampling == "shadow" else choice.served
    found, samples = choice.scored, list[Json]()
    for number, attempt in _numbered([*deliberation.attempts, *([served] if served is choice.correction else [])]):
        samples.append(entry := _described(number, attempt))
        if not isinstance(attempt, Sample):
            continue
        entry |= {"chosen": attempt is choice.sample, "served": is_served and attempt is served}
        if not entry["chosen"] and (faults := deliberation.passed_over.get(attempt)):
            entry["faults"] = _reports(faults, deliberation.policy)
        if found and attempt in choice.voters:
            at = choice.voters.index(attempt)
            entry |= {"support": found.supports[at], "group": found.groups[at] if found.groups else 0}
            entry["disputes"] = [dispute._asdict() for dispute in found.disputes] if entry["chosen"] else []
        elif not found:  # With `n` above 1, the one sample has further choices.
            samples += [
                entry | {"chosen": False} | describe_answer(it, attempt.body) for it in attempt.everything_said[1:]
            ]
    return samples


def _reports(findings: Findings, policy: Policy) -> Json:
    reports = {
        name: {"status": found.status, "action": getattr(policy.checks, name).action, **found.facts, **found.quotes}
        for name, found in findings.items()
    }
    return _with_terms(reports, policy)


def _with_terms(checks: Json, policy: Policy) -> Json:
    """The settings may have changed by the time that someone reads the record."""
    if not (policy.checks.contract and (results := checks.get("contract", {}).get("results"))):
        return checks
    terms = {commitment.name: commitment.terms for commitment in policy.checks.contract.commitments}
    results = [result | {"terms": terms.get(result["commitment"])} for result in results]
    return checks | {"contract": checks["contract"] | {"results": results}}
