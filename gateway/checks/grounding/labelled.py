"""Compares a statement with the fields and cells that it names."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from gateway.checks.grounding.conflicts import Conflict
from gateway.checks.grounding.context import FieldLabel, Passage
from gateway.checks.grounding.retrieval import Retrieval
from gateway.checks.grounding.statements import Statement
from gateway.text.terms import Terms, read_terms

LIKELY = 0.7
_SEEN_IN_PROSE = 0.3
_MAX_SCANNED = 50
_MAX_VALUE_TERMS = 3
_RANGE = re.compile(r"\b(\w++)(?: to | through | ?[-\u2013] ?)(?=(\w+))")


def wrong_flags(retrieval: Retrieval) -> Iterator[Conflict]:
    """The statement affirms a field that is false, denies a true one, or does either for a null."""
    statement, context = retrieval.statement, retrieval.context
    spellings = _spellings(statement) if context.flags else {}
    for head, word in spellings.items():
        for label in islice(context.flags.get(head, ()), _MAX_SCANNED):
            strength = 1.0 if head == label.whole else sum(key in spellings for key in label.keys) / len(label.keys)
            if len(label.keys) == 1 and label.group and not label.group & statement.keys:
                # Without its group ("street", under "parking"), one word may mean something else.
                in_prose = any(not context.passages[at].piece.flag for at in context.holding(head)[:_MAX_SCANNED])
                strength *= _SEEN_IN_PROSE if in_prose else LIKELY
            said = "no" if word in statement.denied else "yes"
            meant = fields_meant(label, statement.keys, retrieval)
            if all(field.piece.flag not in (said, None) for field in meant):
                yield Conflict(strength, meant[0])


def other_records(retrieval: Retrieval) -> Iterator[Conflict]:
    """The statement names one record, and gives it the value that another has in the same field."""
    statement = retrieval.statement
    for holder in retrieval.candidates:
        if holder.label and is_short(holder) and holder.value.share_in(statement.terms) == 1:
            meant, *others = fields_meant(holder.label, statement.keys - holder.terms.keys, retrieval)
            is_named = (meant.about - holder.about) & statement.keys
            if is_named and not others and leaves_out(statement.terms, meant):
                yield Conflict(LIKELY, meant)


def wrong_ranges(retrieval: Retrieval) -> Iterator[Conflict]:
    """The statement spans a range of keys, such as "Monday to Friday", and leaves out the values of one of them."""
    statement, context = retrieval.statement, retrieval.context
    for ends in _RANGE.findall(statement.text) if statement.terms.values else ():
        first, last = (context.by_key.get(end.lower(), []) for end in ends)
        if len(first) == len(last) == 1 and first[0].piece.group == last[0].piece.group:
            for field in context.passages[first[0].at : last[0].at + 1][:_MAX_SCANNED]:
                values = field.value.values
                rivals = [ours for ours in statement.terms.values if any(map(ours.rivals, values))]
                if len(rivals) >= len(values) and not all(map(statement.terms.has_value, values)):
                    yield Conflict(LIKELY, field)


def denied_values(retrieval: Retrieval) -> Iterator[Conflict]:
    """The statement denies the very value that the nearest field has: "not shipped yet" against `status: shipped`."""
    statement, field = retrieval.statement, retrieval.nearest[0]
    if field.label and is_short(field) and field.value.keys <= statement.denied and not field.denied:
        yield Conflict(retrieval.covered, field)


def is_disputed(field: Passage, statement: Statement) -> bool:
    """Whether the statement names the field and leaves out its value."""
    is_named = field.label is not None and statement.keys.issuperset(field.label.keys)
    return is_named and leaves_out(statement.terms, field)


def _spellings(statement: Statement) -> dict[str, str]:
    """Map each word, and each two run together, to the word whose negation counts for it."""
    words = [term for term in statement.terms.all if not term.value]
    spellings = {term.key: term.key for term in words}
    for one, other in pairwise(words):
        spellings |= dict.fromkeys(read_terms(one.written + other.written, statement.language).keys, other.key)
    return spellings


def fields_meant(label: FieldLabel, keys: frozenset[str], retrieval: Retrieval) -> list[Passage]:
    """Of the fields with this label, return those whose records fit the keys best."""
    column = retrieval.context.columns[label]
    fits = retrieval.context.coverage(keys, about=1)[column]
    return [retrieval.context.passages[at] for at in column[fits > fits.max() - 1e-9][:_MAX_SCANNED]]


def leaves_out(terms: Terms, field: Passage) -> bool:
    """Whether the field has a short value that the terms do not hold in full."""
    return is_short(field) and field.value.share_in(terms) < 1


def is_short(field: Passage) -> bool:
    """Whether a field's whole value is a few words, and not one sentence out of a longer value."""
    return 0 < len(field.value.all) <= _MAX_VALUE_TERMS and field.piece.shown != field.piece.text
