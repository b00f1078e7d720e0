"""Which side of a value a sentence speaks of: "over $50" and "under $50" share every term that a model weighs."""

from gateway.text.cues import cue
from gateway.text.language import Language
from gateway.text.terms import read_terms

_BOUND = cue(
    r"""\b(?P<denied>not? )?(?:(?P<above>over|above|after|beyond|at least|exceeding
    |(?:more|greater|older|later|longer) than)
    |under|below|before|within|up to|at most|(?:less|fewer|younger|earlier|shorter) than)(?= (?P<rest>.{1,30}))"""
)


def sides(text: str, language: Language) -> set[tuple[str, bool]]:
    """The key of each bounded value, and whether what lies above it is meant."""
    found = set()
    for bound in _BOUND.finditer(text):
        first = next(iter(read_terms(bound["rest"], language).all), None)
        if first and first.value:
            found.add((first.key, bool(bound["above"]) != bool(bound["denied"])))
    return found
