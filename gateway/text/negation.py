"""Which words of a sentence stand under a negation."""

import re

from gateway.text.cues import cue
from gateway.text.language import NEGATIONS, UNSPACED, Language
from gateway.text.terms import read_terms

_CLAUSE_END = cue(
    r"""[;:()\uff0c\uff1b]|\b(?:but|however|although|though|while|whereas|yet|except|unless|because|despite|which|instead
    |aber|sondern|pero|sino|mais)\b|(?:,|\band|\bso)(?= (?:it|they|he|she|we|you|the|there|its|has|have|is|are|was|were
    |does|do|did|can|will|with)\b)"""
)
_NOT_A_DENIAL = cue(r"\bnot (?:only|just)\b|\bno (?:more|less|fewer|later|longer) than\b|\bor not\b|\bno\. ?(?=\d)")
_DENIALS = {
    language: re.compile(
        "|".join(word if language in UNSPACED else rf"\b{word}\b" for word in sorted(words)) or "(?!)", re.I
    )
    for language, words in NEGATIONS.items()
}
_DENIALS["en"] = re.compile(
    rf"{_DENIALS['en'].pattern}|n['\u2019]t\b|\brather than\b|\black(?:s|ing|ed)?\b|\bun(?=available)|\bnon-", re.I
)
_COPULA = re.compile(r"\b(?:is|are|was|were) ?$", re.I)
_MAX_PREDICATE_TERMS = 2


def denied_keys(text: str, language: Language) -> frozenset[str]:
    """A negation covers the rest of its clause, and in "parking is not available" the subject too."""
    denied: set[str] = set()
    for clause in _CLAUSE_END.split(_NOT_A_DENIAL.sub("", text)):
        if denial := _DENIALS[language].search(clause):
            before, after = clause[: denial.start()], read_terms(clause[denial.end() :], language).keys
            denied |= after
            if not after or (_COPULA.search(before) and len(after) <= _MAX_PREDICATE_TERMS):
                denied |= read_terms(before, language).keys
    return frozenset(denied)
