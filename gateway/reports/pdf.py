"""Renders a summary as a PDF. Typst gets every text as data, never as markup."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import get_args

import typst

from gateway.checks.contracts.commitments import Outcome
from gateway.reports.fonts import Typefaces
from gateway.reports.summary import Summary, Tally
from gateway.store.audit import money
from gateway.store.audit.tables import SPENT, VERDICTS
from gateway.wire.types import Json

_STATUSES = ("pass", "warn", "fail", "unverified", "skipped")
_LANGUAGES = {"ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]", "zh": "[\u4e00-\u9fff]"}
"""These languages draw some of the same characters differently, so Typst is told which one a text is in."""


def render(summary: Summary, scope: Mapping[str, str]) -> tuple[bytes, list[str]]:
    """Return the PDF, and the fonts that the system lacks for it. `scope` says which records were asked for."""
    page = _Page()
    about = {**scope, "Records": f"{summary.count:,}"}
    if summary.count:
        about["Records"] += f", from {summary.oldest} to {summary.newest} UTC"
        about["Spend"] = ", ".join(f"{summary.sums[name]:,} {name.replace('_', ' ')}" for name in SPENT)
        about.update(_about_money(money.figures(summary.sums, summary.count), summary.count))
    if summary.scored:
        about["Mean score"] = f"{summary.score_sum / summary.scored:.3f}, of {summary.scored:,} records with a score"
        about["Mean score"] += ", open ones apart" if summary.verdicts["open"] else ""
        about["Mean score"] += ", without cache hits"
    document = {
        "about": page.pairs(about),
        "tables": [
            page.table("Totals by verdict", [""], summary.totals, VERDICTS),
            page.table("By what the client got", ["Client got"], summary.deliveries, VERDICTS),
            page.table("By reason", ["Reason"], summary.reasons, VERDICTS),
            page.table("By agent", ["Agent"], summary.agents, VERDICTS),
            page.table("By model", ["Model"], summary.models, VERDICTS),
            page.table("Versions", ["Quorum", "Scorer", "Scoring models"], summary.versions),
            page.table("Policies", ["Policy", "Mode", "Settings that differ from the defaults"], summary.policies),
            page.table("Checks", ["Check"], summary.checks, _STATUSES),
            page.table("Contract results", ["Policy", "Commitment"], summary.commitments, get_args(Outcome)),
            page.table("Labels", ["Verdict"], summary.labels, ("right", "wrong", "no label")),
        ],
        "lists": [page.listing("Blocked", summary, "block"), page.listing("Flagged", summary, "flag")],
    }
    faces = page.faces
    document |= {"fonts": faces.families, "has_code_points": faces.has_code_points}
    layout = files(__package__).joinpath("report.typ").read_bytes()
    pdf = typst.compile(layout, font_paths=faces.fonts, format="pdf", sys_inputs={"report": json.dumps(document)})
    return pdf, sorted(faces.to_install)


def _about_money(found: Json, requests: int) -> Iterator[tuple[str, str]]:
    cost = "Not known."
    if found["cost_usd"] is not None:
        cost = f"{_usd(found['cost_usd'])}, of which verifying added {_usd(found['added_cost_usd'])}."
    if found["unpriced"]:
        cost += f" {found['unpriced']:,} of {requests:,} requests have no price, and are left out."
    if found["unpriced_afterwards"]:
        cost += f" {found['unpriced_afterwards']:,} spot checks have no price, and are left out."
    yield "Cost", cost
    if could := found["could_be_sent_on"]:
        yield "Sent on", f"{found['sent_on']:,} of {could:,} requests that could be ({found['sent_on'] / could:.1%})"
    if found["compared"]:
        paid = f"{found['compared']:,} requests that cost {_usd(found['compared_cost_usd'])}"
        yield "Strong alone", f"An estimated {_usd(found['strong_alone_usd'])}, for {paid}"
    checks = found["spot_checks"]
    if checks["interval"] or checks["undecided"]:
        said = f"The strong model overruled {checks['overruled']:,} of {checks['overruled'] + checks['confirmed']:,}"
        said += " passes"
        if checks["interval"]:
            low, high = checks["interval"]
            said += f": {checks['overruled_share']:.1%} (95% interval {low:.1%} to {high:.1%})"
        yield "Spot checks", f"{said}. Undecided: {checks['undecided']:,}. These are a model's labels, not people's."


def _usd(amount: float) -> str:
    """A small amount keeps three digits, so that it never reads as nothing."""
    decimals = 2 if abs(amount) >= 1 or not amount else 2 - math.floor(math.log10(abs(amount)))
    return f"{'-' * (amount < 0)}${abs(amount):,.{decimals}f}"


class _Page:
    """Builds the data that `report.typ` lays out."""

    def __init__(self) -> None:
        self.faces = Typefaces()

    def text(self, text: str) -> Json:
        shown = self.faces.showable(text)
        # The first letter sets the direction of the whole text, as in Unicode's bidirectional algorithm.
        strong = (kind for kind in map(unicodedata.bidirectional, shown) if kind in ("L", "R", "AL"))
        language = next((name for name, script in _LANGUAGES.items() if re.search(script, shown)), "en")
        return {"text": shown, "rtl": next(strong, "L") != "L", "lang": language}

    def pairs(self, named: Mapping[str, str]) -> list[tuple[str, Json]]:
        return [(name, self.text(text)) for name, text in named.items()]

    def table(self, title: str, names: Sequence[str], tally: Tally, outcomes: Sequence[str] = ()) -> Json:
        counted = tally.rows()
        if outcomes:
            outcomes = [*outcomes, *sorted({it for _, counts in counted for it in counts}.difference(outcomes))]
        rows = [
            {
                "names": [self.text(part) for part in (*name, *[""] * (len(names) - len(name)))],
                "counts": [f"{count:,}" for count in (*(counts[it] for it in outcomes), counts.total())],
            }
            for name, counts in counted
        ]
        headings = [*(it.replace("_", "\n") for it in outcomes), "total"]
        return {"title": title, "names": names, "counts": headings, "rows": rows}

    def listing(self, title: str, summary: Summary, verdict: str) -> Json:
        listed, count = summary.listed[verdict], summary.verdicts[verdict]
        note = f"{count:,} in all, the newest first." if count else "None."
        if more := count - len(listed):
            note = f"The newest {len(listed):,} of {count:,}. The other {more:,} are in the CSV and JSON Lines reports."
        records = [{**record, "parts": self.pairs(record["parts"])} for record in listed]
        return {"title": f"{title} records", "note": note, "records": records}
