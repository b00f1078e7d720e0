"""What a classifier's outputs mean, read from its configuration."""

import re
from pathlib import Path

from gateway.errors import ModelError
from gateway.models.export.source import read_json
from gateway.models.manifest import Role

_SUPPORTED = "entailment|entailed|supported|consistent|faithful|factual|grounded|attributable"
_MEANINGS = {
    "entailment": re.compile(rf"{_SUPPORTED}|supports|(?:label_)?1"),
    "neutral": re.compile(
        rf"(?:not|non|un|in)[ _-]?(?:{_SUPPORTED})|hallucinat(?:ed|ion)|neutral|not[ _]enough[ _]info|(?:label_)?0"
    ),
    "contradiction": re.compile("contradiction|contradicted|refutes"),
}


def output_labels(source: Path, role: Role) -> tuple[str, ...]:
    """Return each output's meaning: entailment, neutral or contradiction. An embedding model has no labels."""
    if role == "embedding":
        return ()
    config = read_json(source / "config.json")
    by_id = config.get("id2label", {})
    labels = tuple(str(by_id[key]).lower() for key in sorted(by_id, key=int))
    if role == "grounding":
        return _grounding_labels(labels, config.get("architectures") or [])
    if set(labels) - {"neutral"} != {"entailment", "contradiction"}:
        raise ModelError(
            "an NLI model needs the labels entailment and contradiction, and may have neutral; "
            f"id2label in its config.json has {', '.join(labels) or 'none'}"
        )
    return labels


def _grounding_labels(labels: tuple[str, ...], architectures: list[str]) -> tuple[str, ...]:
    if architectures and not any(name.endswith("ForSequenceClassification") for name in architectures):
        raise ModelError(
            "a grounding model must be a sequence classifier of (premise, hypothesis) pairs; "
            f"its config.json has the architecture {', '.join(architectures)}"
        )
    # transformers leaves id2label out when it is the default: two labels with no names.
    named = labels or (("0", "1") if architectures else ())
    meanings = tuple(meaning for label in named for meaning, names in _MEANINGS.items() if names.fullmatch(label))
    if "entailment" not in meanings or not len(named) == len(set(meanings)) > 1:
        raise ModelError(
            "a grounding model needs two labels such as supported and unsupported, or an NLI model's three; "
            f"id2label in its config.json has {', '.join(labels) or 'none'}"
        )
    return meanings
