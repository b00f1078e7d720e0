"""The step that counts a request's verdict, and says what its audit record holds."""

import asyncio
import hashlib
from functools import partial

from gateway.pipeline.deliberation import Deliberation, Sample
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import CacheResult, Finished, Handler, Outcome, Relay, when_finished
from gateway.pipeline.shared import Shared
from gateway.recording.records import Course, Record, describe_answer
from gateway.text.written_calls import with_written_calls
from gateway.wire import codec
from gateway.wire.codec import text_of
from gateway.wire.types import Json


async def record(exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
    clock, auditor = asyncio.get_running_loop().time, shared.auditor
    exchange.cleanup.callback(lambda: shared.metrics.stages("total").observe(clock() - exchange.started))
    outcome = await proceed(exchange)
    is_required = bool(auditor and auditor.settings.required)
    if is_required and isinstance(outcome, Relay):  # No answer may leave before its record is safe.
        outcome = await outcome.held()

    async def write(finished: Finished) -> None:
        shared.metrics.request(exchange.labels, exchange.policy.sampling, finished.report, outcome.cache)
        if auditor:
            made = record_of(exchange, finished, outcome.cache, was_relayed=isinstance(outcome, Relay))
            if is_required:
                await auditor.commit(made)
            else:
                auditor.record(made)

    return await when_finished(outcome, write)


def record_of(exchange: Exchange, finished: Finished, cache: CacheResult, *, was_relayed: bool = False) -> Record:
    samples = finished.deliberation.samples if finished.deliberation else ()
    return Record(
        id=exchange.id,
        labels=exchange.labels,
        client=exchange.account.client,
        policy=exchange.policy,
        cache=cache,
        duration_s=asyncio.get_running_loop().time() - exchange.started,
        request=exchange.asked,
        route=exchange.api.route,
        context=exchange.context,
        no_store="no-store" in exchange.cache_control,
        size=len(exchange.request.raw) + sum(map(len, exchange.context or ())) + sum(len(it.raw) for it in samples),
        course=partial(_course, exchange, finished, was_relayed or finished.events is not None),
    )


def _course(exchange: Exchange, finished: Finished, was_relayed: bool) -> Course:
    report, deliberation, completion = finished.report.as_json(), finished.deliberation, finished.completion
    samples: list[Json] = []
    if deliberation:  # A record has the quotes that a blocked client did not get.
        samples = _samples(deliberation)
        quoted = {name: report["checks"][name] | it.quotes for name, it in deliberation.findings.items()}
        report["checks"] = report["checks"] | quoted
        if report["evidence"] and (found := deliberation.chosen.scored):
            report["evidence"] = [item.as_json() for item in found.evidence_behind(finished.report.reason)]
    elif completion and finished.report.verdict != "block":  # It came from the cache.
        answers = enumerate(
            with_written_calls(it, lambda: exchange.question.tools) for it in exchange.api.answers(completion)
        )
        samples = [{"number": at, "chosen": True, **describe_answer(it, completion)} for at, it in answers]
    run = _run_of(exchange) if report["checks"].get("loop", {}).get("steps") else None
    return Course(exchange.question.text, samples, report, run, is_error=completion is None and not was_relayed)


def _samples(deliberation: Deliberation) -> list[Json]:
    attempts, choice = deliberation.attempts, deliberation.choice
    if not choice:
        return []
    found, samples = choice.scored, list[Json]()
    # In stored records number 0 is the client's own sample, so it stays free if that one was cancelled.
    for number, attempt in enumerate(attempts, start=0 if attempts[0].origin == "own" else 1):
        entry: Json = {
            "number": number,
            "origin": attempt.origin,
            "asked_model": attempt.model[:200],
            "chosen": attempt is choice.sample,
        }
        if not isinstance(attempt, Sample):
            failure = attempt.failure
            samples.append(entry | {"status": (failure.kind or str(failure.status)) if failure else "no answer"})
            continue
        samples.append(entry | describe_answer(attempt.answer, attempt.body))
        if found and attempt in choice.voters:
            at = choice.voters.index(attempt)
            disputes = [dispute._asdict() for dispute in found.disputes] if entry["chosen"] else []
            samples[-1] |= {"support": found.supports[at], "group": found.groups[at] if found.groups else 0}
            samples[-1]["disputes"] = disputes
        elif not found:  # With `n` above 1, the one sample has further choices.
            samples += [
                entry | {"chosen": False} | describe_answer(it, attempt.body) for it in attempt.everything_said[1:]
            ]
    return samples


def _run_of(exchange: Exchange) -> str:
    """An agent's requests begin alike: with its task, and the id of its first call."""
    messages = exchange.api.messages(exchange.asked)
    task = next((text_of(message.get("content")) for message in messages if message.get("role") == "user"), "")
    first = next((message.get("tool_call_id") for message in messages if message.get("role") == "tool"), None)
    if first is None:  # A call that is written in text has no id, so its words stand in.
        first = next((text_of(it.get("content")) for it in messages if it.get("role") == "assistant"), None) or None
    return hashlib.sha256(codec.dumps([exchange.account.agent, task, first])).hexdigest()[:16]
