"""What the default policy does with recorded traffic: python -m benchmarks.quality.traffic FOLDER

Every row goes through a running gateway. The sets are FOLDER's, and the model-written ones in `sets/`.
"""

import argparse
import json
import os
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

from benchmarks.quality.data import SAMPLES, SETS, read_lines
from benchmarks.quality.proxy import Case, Outcome, asking, replay
from gateway.models.interfaces import Models
from gateway.pipeline.resources.local_models import open_models
from gateway.settings.loading import load_settings
from gateway.wire.types import Json

Count = tuple[str, bool]
"""A figure that a row counts in, and whether the row is a hit."""
Row = tuple[Case, Callable[[Outcome], Iterator[Count]]]

_YEAR = re.compile(r"(?<![\w$.,/-])(?:1[5-9]\d\d|20[0-2]\d)(?![\w/-]|[.,]\d)")
_FILLER = "The quick brown fox jumps over the lazy dog. "
_FILLER_TOKENS = 11


def finals(row: Json) -> Row:
    said = [final.rpartition("=")[2].strip() for final in row["finals"][:SAMPLES]]  # "20 + 5 = 25" is 25.
    leader, votes = Counter(said).most_common(1)[0]

    def count(got: Outcome) -> Iterator[Count]:
        if not all(said):
            return
        if votes == len(said):
            yield "All final answers equal: passed", got.verdict == "pass"
        if said[0] != said[1]:
            served = got.served is not None and said[got.served] == leader
            right = served if 2 * votes > len(said) else got.verdict == "block"
            yield "The first two differ: the majority served, or with none blocked", right
            seen = said[: got.calls]
            yield (
                "The first two differ: passed with no majority",
                got.verdict == "pass" and not (served and 2 * seen.count(leader) > len(seen)),
            )

    return Case({"messages": row["messages"]}, row["samples"][:SAMPLES]), count


def application(row: Json) -> Row:
    filler = _FILLER * (row.get("pad_tokens", 0) // _FILLER_TOKENS)
    request, truth = json.loads(json.dumps(row["request"]).replace("{PAD}", filler)), row["truth"]

    def count(got: Outcome) -> Iterator[Count]:
        if truth == "disagree":
            yield "No majority: passed or open", got.verdict in ("pass", "open")
            yield "No majority: blocked", got.verdict == "block"
            return
        yield "Blocked wrongly", got.verdict == "block"
        if truth == "majority":
            yield "The wrong first sample served", got.served == 0
        elif truth == "open":
            yield "Many good answers: flagged", got.verdict == "flag"
        else:
            kind = "code and SQL" if row["app"] in ("code", "sql") else "answers, code and SQL apart"
            yield f"Good {kind}: flagged", got.verdict == "flag"

    return Case(request, row["samples"]), count


def pair(row: Json) -> Row:
    def count(got: Outcome) -> Iterator[Count]:
        if row["equivalent"]:
            yield "Equivalent: passed", got.verdict == "pass"
            yield "Equivalent: blocked", got.verdict == "block"
        else:
            yield "Others: passed or open", got.verdict in ("pass", "open")

    return asking(row["question"], [row["a"], row["b"]]), count


def unlabelled(row: Json) -> Row:
    def count(got: Outcome) -> Iterator[Count]:
        yield "Flagged", got.verdict == "flag"
        yield "Blocked", got.verdict == "block"

    return Case({"messages": row["messages"]}, row["samples"][:SAMPLES]), count


def planted(row: Json) -> Row | None:
    """The client's own sample gets a wrong year, in one place, where every sample has the right one."""
    own, *others = row["samples"][:SAMPLES]
    shared = [year for year in _YEAR.finditer(own) if all(year[0] in _YEAR.findall(text) for text in others)]
    if not shared:
        return None
    dice = random.Random(own)
    year = dice.choice(shared)
    wrong = f"{own[: year.start()]}{int(year[0]) + dice.choice((-11, -7, -3, 2, 5))}{own[year.end() :]}"

    def count(got: Outcome) -> Iterator[Count]:
        yield "Another sample served", got.served not in (0, None)
        yield "Served with no warning", got.served == 0 and got.verdict != "flag"

    return Case({"messages": row["messages"]}, [wrong, *others]), count


def _summaries(folder: Path) -> list[Json]:
    """Several models' faithful summaries of one article stand in for samples of a long answer."""
    by_article = defaultdict(list)
    for row in read_lines(folder / "grounding-summary.jsonl"):
        if not row["hallucinated"]:
            by_article[row["context"]].append(row["response"])
    return [
        {"messages": [{"role": "user", "content": f"Summarise this article:\n\n{article}"}], "samples": samples}
        for article, samples in by_article.items()
        if len(samples) > 2
    ]


def read_sets(folder: Path) -> dict[str, list[Row]]:
    def rows(read: Callable[[Json], Row | None], *given: Path | list[Json]) -> list[Row]:
        found = (row for part in given for row in (read_lines(part) if isinstance(part, Path) else part))
        return list(filter(None, map(read, found)))

    technical, chat, summaries = folder / "traffic-technical.jsonl", SETS / "everyday-chat.jsonl", _summaries(folder)
    return {
        "finals": rows(finals, folder / "traffic-puzzles.jsonl", folder / "traffic-choice.jsonl"),
        "apps": rows(application, folder / "apps.jsonl"),
        "pairs": rows(pair, *sorted(folder.glob("pairs-*.jsonl"))),
        "json": rows(unlabelled, folder / "traffic-json.jsonl"),
        "technical": rows(unlabelled, technical),
        "summaries": rows(unlabelled, summaries),
        "planted": rows(planted, technical, summaries),
        "everyday-chat": rows(unlabelled, chat),
        "everyday-chat-planted": rows(planted, chat),
        "applications": rows(application, SETS / "applications.jsonl"),
        "formats": rows(application, SETS / "formats.jsonl"),
        "many-answers": rows(application, SETS / "many-answers.jsonl"),
        "recorded-open": rows(unlabelled, SETS / "recorded-open.jsonl"),
    }


def report(name: str, rows: list[Row], models: Models) -> list[Outcome]:
    started = time.process_time()
    outcomes = replay([case for case, _ in rows], models)
    cpu_ms, calls = 1000 * (time.process_time() - started) / len(rows), fmean(got.calls for got in outcomes)
    verdicts = ", ".join(f"{times} {name}" for name, times in Counter(got.verdict for got in outcomes).most_common())
    print(f"\n{name}: {len(rows)} rows ({verdicts}); {calls:.1f} calls and {cpu_ms:.0f} ms of CPU a request")
    figures = defaultdict(list)
    for (_, count), got in zip(rows, outcomes, strict=True):
        for figure, is_hit in count(got):
            figures[figure].append(is_hit)
    for figure, hits in sorted(figures.items()):
        print(f"  {figure:66} {sum(hits):4} of {len(hits):<4} {fmean(hits):6.1%}", flush=True)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=(), help="only these, as the output names them")
    args = parser.parse_args()
    sets = read_sets(args.folder)
    if unknown := set(args.sets) - sets.keys():
        parser.error(f"there is no set {min(unknown)}; there are {', '.join(sets)}")
    models = open_models(load_settings(None, os.environ, {}))
    for name in args.sets or sets:
        report(name, sets[name], models)


if __name__ == "__main__":
    main()
