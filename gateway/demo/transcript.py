"""Formats a scene and its outcome as lines for the terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from gateway.demo.recording import Scene
from gateway.wire.types import Json

_WIDTH = 100


def request_lines(scene: Scene) -> Iterator[str]:
    yield scene.title
    for message in scene.request["messages"]:
        yield labelled(message["role"], message["content"])


def outcome_lines(samples: Sequence[str], report: Json, served: str) -> Iterator[str]:
    for at, (sample, times) in enumerate(Counter(samples).most_common()):
        yield labelled("" if at else "samples", f"{times}x {sample}")
    verdict = f"{report['verdict'].upper()} ({report['reason']})"
    if report["score"] is not None:
        verdict += f", score {report['score']}, {report['agreed']} agreed"
    yield labelled("verdict", verdict)
    for item in report["evidence"]:
        yield labelled("evidence", _evidence(item))
    yield labelled("served", served)
    if model := report.get("answered_by"):
        yield labelled("by", f"{model} (sent on: {sent['cause']})" if (sent := report.get("escalation")) else model)
        spent = report["usage"]
        ours, alone = _dollars(spent["cost_usd"]), _dollars(spent["strong_alone_usd"])
        yield labelled("cost", f"{ours} for {spent['calls']} calls; the strong model alone: {alone}")


def labelled(label: str, text: str) -> str:
    """A model's text goes to a terminal, so its control characters are blanked."""
    plain = " ".join("".join(character if character.isprintable() else " " for character in text).split())
    return textwrap.fill(plain or "(empty)", _WIDTH, initial_indent=f"  {label:<8} ", subsequent_indent=" " * 11)


def _dollars(usd: float | None) -> str:
    return "an unknown price" if usd is None else f"${usd:.6f}"


def _evidence(item: Json) -> str:
    rivals = item["values"]
    if all(rival["value"] is None for rival in rivals):
        counts = " against ".join(str(rival["count"]) for rival in rivals)
        told = f"{counts} (a blocked client gets the counts, not the values)"
    else:
        told = " against ".join(f'{rival["count"]}x "{rival["value"]}"' for rival in rivals)
    return f"{item['field'] or 'a detail'}: {told}"
