"""What `escalate_to` gains and costs on recorded traffic: python -m benchmarks.quality.escalation FOLDER

Every row goes through a running gateway. The recordings have no usage, so tokens are estimated from the text.
"""

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean

from benchmarks.quality import plot
from benchmarks.quality.data import read_lines, with_interval
from benchmarks.quality.proxy import STRONG, Case, Outcome, replay
from gateway.pipeline.resources.local_models import open_models
from gateway.settings.loading import load_settings
from gateway.settings.policy import Policy
from gateway.settings.schema import UpstreamSettings
from gateway.upstream.prices import Prices
from gateway.wire.content import estimate_tokens
from gateway.wire.types import Json, Usage

SETS = {"puzzles": "Puzzles", "choice": "Exams"}
_REASONING_MODELS = ("o3-mini",)
"""They are paid for tokens that the recordings do not show."""
_LISTED_AS = {"cohere-command-r-plus": "command-r-plus"}
_AT_LIST_PRICE = UpstreamSettings(url="http://127.0.0.1/v1")
"""Behind an address that the table does not know, the price is that of the model's maker."""


@dataclass(frozen=True)
class Costs:
    """What each of a row's recorded calls costs, in dollars for 1,000 such calls."""

    samples: list[float]
    strong: float


def costs_of(row: Json, prices: Prices, reasoning_tokens: int) -> Costs:
    def cost(model: str, answer: str) -> float:
        written = estimate_tokens(answer) + reasoning_tokens * (model in _REASONING_MODELS)
        usage = Usage(prompt_tokens=estimate_tokens(row["messages"]), completion_tokens=written)
        if (usd := prices.cost_usd(_AT_LIST_PRICE, _LISTED_AS.get(model, model), usage)) is None:
            raise SystemExit(f"The price table has no model {model}.")
        return 1000 * usd

    strong = row["strong"]
    return Costs([cost(row["model"], sample) for sample in row["samples"]], cost(strong["model"], strong["answer"]))


def report(rows: Sequence[Json], costs: Sequence[Costs], outcomes: Sequence[Outcome], runs: int) -> plot.Point:
    right = [
        got.served is not None and [*row["correct"], row["strong"]["correct"]][got.served]
        for row, got in zip(rows, outcomes, strict=True)
    ]
    sent = ["escalation" in got.report for got in outcomes]
    # The gateway counts a call when it starts, so one that it cancelled is paid here in full.
    cheap_calls = [got.calls - is_sent for got, is_sent in zip(outcomes, sent, strict=True)]
    cheap = fmean(sum(cost.samples[at] for at in range(calls)) for cost, calls in zip(costs, cheap_calls, strict=True))
    strong = fmean(cost.strong * is_sent for cost, is_sent in zip(costs, sent, strict=True))
    (one_cost, one_right), (all_cost, all_right) = alone(rows, costs)
    share = (cheap + strong - one_cost) / (all_cost - one_cost)

    print(f"  {runs} runs")
    _line("Accuracy", f"{with_interval(fmean, right)}, {sum(right)} of {len(right)}")
    _share("Sent on", sent)
    _share("Blocked", [got.served is None for got in outcomes])
    _line("Cheap calls a request", f"{fmean(cheap_calls):.2f}")
    _line("Dollars for 1,000 requests", f"{cheap + strong:.2f}, of which {cheap:.2f} for the cheap model")
    if share <= 1:
        _line("Accuracy of random routing at that cost", f"{one_right + share * (all_right - one_right):.3f}")
    # With the strong model's price scaled by k, the two cost the same where cheap + k * strong = k * all_cost.
    _line("Price ratio at which nothing is saved", f"{cheap / (all_cost - strong) * all_cost / one_cost:.1f}")
    for was_sent, verdict in sorted({(is_sent, got.verdict) for is_sent, got in zip(sent, outcomes, strict=True)}):
        among = [at for at, got in enumerate(outcomes) if (sent[at], got.verdict) == (was_sent, verdict)]
        _share(f"Right, of those {'sent on' if was_sent else 'kept'} with {verdict}", [right[at] for at in among])
    wrong = [at for at, row in enumerate(rows) if not row["correct"][0]]
    _share("Wrong first samples that all runs share", [len(set(rows[at]["finals"][:runs])) == 1 for at in wrong])
    _share("Wrong first samples that are not sent on", [not sent[at] for at in wrong])
    first = fmean(by_exact_match(row, range(runs)) for row in rows)
    any_of = fmean(by_exact_match(row, at) for row in rows for at in combinations(range(len(row["samples"])), runs))
    _line("Accuracy by matching the source's finals", f"{first:.3f}; {any_of:.3f} over every choice of samples")
    return cheap + strong, fmean(right)


def by_exact_match(row: Json, drawn: Sequence[int]) -> bool:
    """Whether the answer is right if the row is sent on exactly when these samples' recorded final answers differ."""
    return row["strong"]["correct"] if len({row["finals"][at] for at in drawn}) > 1 else row["correct"][drawn[0]]


def alone(rows: Sequence[Json], costs: Sequence[Costs]) -> tuple[plot.Point, plot.Point]:
    """One call to the cheap model, and one to the strong model."""
    return (
        (fmean(cost.samples[0] for cost in costs), fmean(row["correct"][0] for row in rows)),
        (fmean(cost.strong for cost in costs), fmean(row["strong"]["correct"] for row in rows)),
    )


def _line(title: str, figure: str) -> None:
    print(f"    {title:42} {figure}", flush=True)


def _share(title: str, hits: Sequence[bool]) -> None:
    _line(title, f"{fmean(hits):.1%}, {sum(hits)} of {len(hits)}" if hits else "none to count")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", nargs="+", type=int, default=(2, 3, 5))
    parser.add_argument("--reasoning-tokens", type=int, default=1000, help="assumed for a call to a reasoning model")
    parser.add_argument("--plot", type=Path, help="write the accuracy-against-cost plot here")
    args = parser.parse_args()
    models, prices, results = open_models(load_settings(None, os.environ, {})), Prices({}), {}
    for name, title in SETS.items():
        rows = read_lines(args.folder / f"traffic-{name}.jsonl")
        cases = [Case({"messages": row["messages"]}, row["samples"], row["strong"]["answer"]) for row in rows]
        costs = [costs_of(row, prices, args.reasoning_tokens) for row in rows]
        (cheap, strong), ours = alone(rows, costs), {}
        print(f"\n{name}: {len(rows)} rows; a strong call costs {strong[0] / cheap[0]:.1f} cheap ones")
        for model, (usd, accuracy) in (("Cheap", cheap), ("Strong", strong)):
            print(f"  {model} model alone: accuracy {accuracy:.3f}, {usd:.2f} dollars for 1,000 requests")
        for runs in args.runs:
            if any(len(case.samples) < runs for case in cases):
                print(f"  {runs} runs: too few samples were recorded")
                continue
            policy = {"escalate_to": STRONG} | ({} if runs == Policy().unanimous_runs else {"runs": runs})
            ours[runs] = report(rows, costs, replay(cases, models, policy), runs)
        if any(row["strong"]["model"] in _REASONING_MODELS for row in rows):
            title += f" ({args.reasoning_tokens:,} reasoning tokens assumed)"
        results[title] = cheap, strong, ours
    if args.plot:
        plot.draw_costs(results, args.plot)


if __name__ == "__main__":
    main()
