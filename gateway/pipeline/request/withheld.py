"""The error that a client gets in place of a withheld answer."""

from gateway.pipeline.outcome import Finished
from gateway.wire.failures import envelope
from gateway.wire.report import Report
from gateway.wire.types import Json


def is_final(finished: Finished) -> bool:
    """Whether sending the request again would only give the same verdict."""
    report, deliberation = finished.report, finished.deliberation
    if report.reason == "too_few_samples" and deliberation:  # Each call was answered, but with nothing to compare.
        return sum(sample.origin in ("own", "probe") for sample in deliberation.samples) == deliberation.promised
    return report.verdict == "block" or report.reason == "not_sampled"


def status(finished: Finished) -> int:
    return 422 if finished.report.verdict == "block" else 503


def error_body(finished: Finished) -> tuple[int, Json]:
    report = finished.report
    if report.verdict == "block":
        code = "reliability_blocked"
        cause = _failed_checks(report) if report.reason.startswith("check") else f"{report.agreed} samples agreed"
        message = f"The answer was withheld as unreliable ({report.reason}: {cause})."
        if report.reason == "loop":
            message = (
                f"The agent was stopped in a loop: {report.checks['loop']['evidence']} A user message starts anew."
            )
    else:
        code = "reliability_unverified"
        sent_once = finished.deliberation and finished.deliberation.sent_once
        cause = ": ".join(filter(None, sent_once or [report.reason]))
        message = f"The answer could not be verified ({cause}), and the policy withholds it; see `on_unverified`."
    reported = {"reliability": report.as_json()}  # An SDK's exception keeps only `error`, so it stands there too.
    return status(finished), {"error": envelope(status(finished), code, message)["error"] | reported, **reported}


def _failed_checks(report: Report) -> str:
    causes = []
    for name, found in report.checks.items():
        if found["action"] == "block" and found["status"] in ("fail", "unverified"):
            unmet = [it["commitment"] for it in found.get("results", ()) if it["status"] not in ("pass", "skipped")]
            causes.append(", ".join([name, *unmet, *([found["error"].rstrip(".")] if "error" in found else [])]))
    return "; ".join(causes)
