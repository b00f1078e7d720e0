"""Writes the advice for a terminal."""

from collections.abc import Iterator

from gateway.advice.proposal import percent
from gateway.wire.types import Json

_OUTCOMES = {"sent_on": "sent on", "more_samples": "needs more samples", "not_scored": "not scored"}
_COSTS = {"alone": "one call each", "now": "as recorded", "enforced": "enforcing", "rescored": "with the file"}
_MAX_VALUES_CHARS = 70


def as_text(advice: Json) -> str:
    lines = [line for application in advice["applications"] for line in (*_application(application), "")]
    if advice["left_out"]:
        lines.append(f"{advice['left_out']:,} requests of further applications or models are left out; use --agent.")
    # Names and values come from clients and models, and must not steer the terminal.
    return "\n".join("".join(it if it.isprintable() else ascii(it)[1:-1] for it in line) for line in lines).rstrip()


def _application(found: Json) -> Iterator[str]:
    cost, disputes = found["cost"], found["disputes"]
    yield f"{found['agent'] or '(no agent)'}: {_requests(found['requests'])}, {found['since']} to {found['until']}"
    sent_on = f", {percent(found['sent_on'])} sent on" if found["sent_on"] else ""
    yield f"  Enforcing: {_shares(found['verdicts'])} ({found['calls_per_request']:.1f} calls a request{sent_on})"
    yield f"  {'Cost':<16}{'1,000 requests':>16}{'a month':>14}"
    for name, usd in cost["per_1000_usd"].items():
        yield f"    {_COSTS[name]:<14}{_dollars(usd):>16}{_dollars(cost['month_usd'][name]):>14}"
    yield f"    {cost['basis']}"
    for kind in ("fields", "tools"):
        if disputes[kind]:
            yield f"  {kind.title()} in dispute, of {_requests(disputes['compared'])} compared"
        for item in disputes[kind]:
            yield f"    {item['name']}: {item['requests']:,}"
            for example in item["examples"]:
                values = " | ".join(f"{it['value']} ({it['count']})" for it in example["values"])
                yield f"      {example['id']}  {values[:_MAX_VALUES_CHARS]}".rstrip()
    if "rescored" in found:
        yield from _rescored(found["rescored"])
    yield from (f"  Note: {note}" for note in found["notes"])
    if found["policy"]:
        yield "  Set these lines in the policy, and keep its others. They hold for every application that uses it."
        yield from ("", *found["policy"].splitlines())
    else:
        yield "  The records speak for no change to the policy."


def _rescored(found: Json) -> Iterator[str]:
    yield f"  With the file: {_shares(found['verdicts'])}"
    yield f"    unchanged: {found['unchanged']:,}"
    if found["sent_on"]:
        yield f"    sent on in all: {found['sent_on']:,}"
    for it in found["changes"]:
        yield f"    {it['from']} -> {_OUTCOMES.get(it['to'], it['to'])}: {it['requests']:,}  {' '.join(it['examples'])}"
    for it in found["not_scored"]:
        yield f"    not scored, as {it['why']}: {it['requests']:,}  {' '.join(it['examples'])}"


def _shares(shares: dict[str, float]) -> str:
    return ", ".join(f"{percent(share)} {_OUTCOMES.get(name, name)}" for name, share in shares.items() if share)


def _requests(count: int) -> str:
    return f"{count:,} request{'' if count == 1 else 's'}"


def _dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"
