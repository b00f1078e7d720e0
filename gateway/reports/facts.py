"""Reads the values that several report formats show from a full audit record."""

from collections.abc import Iterator

from gateway.wire import codec
from gateway.wire.types import Json


def time_of(record: Json) -> str:
    """Return the UTC time in a form that spreadsheets parse."""
    return str(record["time"][:19].replace("T", " "))


def label_of(record: Json) -> str:
    return {True: "right", False: "wrong", None: ""}[record["correct"]]


def report_of(record: Json) -> Json:
    return codec.as_object(record.get("reliability"))


def spot_check_of(record: Json) -> Json:
    return codec.as_object(record.get("spot_check"))


def answer_of(record: Json) -> str:
    """The sample that was served, or would have been."""
    samples = codec.as_objects(record.get("samples"))
    sample: Json = next((it for mark in ("served", "chosen") for it in samples if it.get(mark)), {})
    calls = (f"{it['name']}({it['arguments']})" for it in codec.as_objects(sample.get("tool_calls")) if "name" in it)
    return "\n".join(filter(None, [sample.get("text"), *calls]))


def evidence_of(record: Json) -> str:
    """Each field or span in dispute, with the rival values and their counts."""
    chosen = next((it.get("text") for it in codec.as_objects(record.get("samples")) if it["chosen"]), None)
    return "; ".join(_dispute(item, chosen or "") for item in report_of(record).get("evidence", ()))


def _dispute(item: Json, chosen: str) -> str:
    span = "" if item["start"] is None else chosen[item["start"] : item["end"]]
    subject = item["field"] or (span and f'"{span}"')
    rivals = (
        f"{'(not recorded)' if it['value'] is None else it['value']} \u00d7{it['count']}" for it in item["values"]
    )
    return ": ".join(filter(None, [subject, ", ".join(rivals)]))


def checks_of(record: Json) -> Iterator[tuple[str, str]]:
    """Each check's name and status."""
    for name, found in report_of(record).get("checks", {}).items():
        yield name, found["status"]


def commitments_of(record: Json) -> Iterator[tuple[str, str]]:
    """Each of the contract's commitments, and its status."""
    for result in report_of(record).get("checks", {}).get("contract", {}).get("results", ()):
        yield result["commitment"], result["status"]


def joined(statuses: Iterator[tuple[str, str]]) -> str:
    return ", ".join(f"{name}: {status}" for name, status in statuses)
