"""Finds the pairs of outputs that fail a case however similar they are: a contradiction, or a changed number."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import combinations, product
from typing import Any

from gateway.evals.comparing.similarity import fields_of, group
from gateway.evals.outputs import encodable
from gateway.evals.schema import Case
from gateway.models.interfaces import Models
from gateway.scoring.assessment import CRITICAL_CONTRADICTION
from gateway.scoring.ballots import Relation
from gateway.scoring.context import Context
from gateway.scoring.kinds.prose.claims import SHORT_SENTENCES
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.scorer import cast_ballots
from gateway.settings.policy import Policy
from gateway.text import clashes
from gateway.text.documents import frozen
from gateway.text.prose import Prose, read_prose
from gateway.text.reasoning import without_reasoning
from gateway.text.terms import Terms
from gateway.text.values import Value
from gateway.wire.codec import as_number
from gateway.wire.types import Answer, Question

_SAME_SUBJECT = 0.4
"""In long outputs, two numbers are compared only if their sentences share this much of their words."""


def find_conflicts(outputs: Sequence[str], case: Case, models: Callable[[], Models]) -> dict[tuple[int, int], str]:
    """Return the cause for each pair `(i, j)` in conflict, with `i < j`."""
    distinct, places = group(outputs, case.ignore_fields)
    if len(distinct) < 2:
        return {}
    answers, policy = [Answer(text) for text in distinct], Policy(ignore_fields=case.ignore_fields)
    context = Context(answers, Question(case.prompt or ""), policy, ModelCache(models()))
    if not context.intent.is_open:  # An eval cannot flag a doubtful case, so doubt counts as not open.
        context.intent = context.intent._replace(open=0)
    ballots = cast_ballots(context)
    read = cache(lambda text: read_prose(text, context.ask.language))
    documents = [fields_of(text, case.ignore_fields) or {"": without_reasoning(text)} for text in distinct]

    @cache
    def cause(i: int, j: int) -> str | None:
        for path in sorted(documents[i].keys() & documents[j].keys()):
            if _changes_a_number(documents[i][path], documents[j][path], read):
                return _named("a changed number", path)
        for ballot in ballots:
            if any(_contradicts(ballot.rows.get(one, {}).get(other)) for one, other in ((i, j), (j, i))):
                return _named("a contradiction", ballot.field)
        return None

    pairs = [(i, j) for i, j in combinations(range(len(outputs)), 2) if places[i] != places[j]]
    return {(i, j): found for i, j in pairs if (found := cause(*sorted((places[i], places[j]))))}


def _named(cause: str, path: str | None) -> str:
    return f"{cause} in `{encodable(path)}`" if path and path != "$" else cause


def _contradicts(relation: Relation | None) -> bool:
    return bool(relation and relation.contradiction > CRITICAL_CONTRADICTION)


def _changes_a_number(one: Any, other: Any, read: Callable[[str], Prose]) -> bool:
    """This is stricter than the scorer, which allows rounding, nested ranges, and any number in an open request."""
    if frozen(one) == frozen(other):
        return False
    sides = [value if isinstance(value, tuple) else (value,) for value in (one, other)]
    ours, theirs = (Counter(item for item in side if as_number(item) is not None) for side in sides)
    if ours - theirs and theirs - ours:
        return True
    mine, yours = (read("\n".join(item for item in side if isinstance(item, str))) for side in sides)
    our_statements, their_statements = _statements(mine), _statements(yours)
    changed = {words for words, _ in our_statements - their_statements}
    if any(words in changed for words, _ in their_statements - our_statements):
        return True
    is_short = max(len(mine.sentences), len(yours.sentences)) <= SHORT_SENTENCES
    return any(
        (clashes.rival_values(our_values, their_values) or (our_codes and their_codes))
        and (is_short or clashes.frame_overlap(our_terms, their_terms) >= _SAME_SUBJECT)
        for (our_terms, our_values, our_codes), (their_terms, their_values, their_codes) in product(
            _own_numbers(mine, yours), _own_numbers(yours, mine)
        )
    )


def _statements(prose: Prose) -> set[tuple[Hashable, Hashable]]:
    """Pair each sentence's words and units with its numbers, to catch a change to a number that is used elsewhere."""
    return {
        (
            (terms.words, terms.negations, tuple(value.unit for value in terms.values)),
            tuple(sorted(f"{value.low:.15g} {value.high:.15g}" for value in terms.values)),
        )
        for sentence in prose.sentences
        if (terms := sentence.terms).values and terms.words and not any(value.or_else for value in terms.values)
    }


def _own_numbers(one: Prose, other: Prose) -> list[tuple[Terms, list[Value], set[str]]]:
    """Find the sentences with numbers that the other text lacks: values, or words with digits such as `v1.2.3`."""
    found = []
    for sentence in one.sentences:
        values = [it for it in sentence.terms.values if not any(map(it.equals_exactly, other.terms.values))]
        codes = {word for word in sentence.terms.words - other.terms.words if any(map(str.isdigit, word))}
        if values or codes:
            found.append((sentence.terms, values, codes))
    return found
