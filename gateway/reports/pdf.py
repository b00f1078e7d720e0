"""Renders a summary as a PDF. Typst gets every text as data, never as markup."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import get_args

import typst

from gateway.checks.contracts.commitments import Outcome
from gateway.reports.fonts import Typefaces
from gateway.reports.summary import Summary, Tally
from gateway.store.audit.tables import VERDICTS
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
        about["Spend"] = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in summary.spent.items())
    if summary.scored:
        about["Mean score"] = f"{summary.score_sum / summary.scored:.3f}, of {summary.scored:,} records with a score"
        about["Mean score"] += ", open ones apart" if summary.verdicts["open"] else ""
    document = {
        "about": page.pairs(about),
        "tables": [
            page.table("Totals by verdict", [""], summary.totals, VERDICTS),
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
