"""Puts each field on which the samples' documents differ to the vote."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain, combinations, islice
from typing import Any

from gateway.errors import TooLongError
from gateway.scoring.ballots import AGAINST, CONFLICT, DIFFER, SAME, Ballot, Relation, Said, ballot_of
from gateway.scoring.context import Context, limit_parts
from gateway.scoring.intent import Form
from gateway.scoring.kinds import prose
from gateway.scoring.kinds.code import read_code
from gateway.scoring.kinds.prose.wording import Pair, compare_specifics, compare_wording, examples_for, swaps_a_word
from gateway.scoring.kinds.structured import roles, values
from gateway.scoring.kinds.structured.fields import ABSENT, Field, walk
from gateway.scoring.kinds.structured.parts import FieldRole, in_material, is_extracted, role_of
from gateway.text.documents import frozen
from gateway.wire.codec import as_number
from gateway.wire.types import Json

_MIN_SCORE_NEARNESS = 0.4
_MAX_FIELDS = 50_000
"""Fields that are equal in all samples cost little, so there may be more of them than of those that are compared."""
_DECIDING = ("code", "value", "grade", "copy")


def field_ballots(
    documents: Mapping[int, Any], schema: Json, context: Context, root: str = "", *, acts: bool
) -> list[Ballot]:
    """Make a ballot for each field on which the samples differ. With `acts`, the documents are a tool's arguments."""
    fields = list(islice(walk(Field(root, "", documents, schema), schema, context), _MAX_FIELDS + 1))
    if len(fields) > _MAX_FIELDS:
        raise TooLongError(f"The samples hold more than {_MAX_FIELDS:,} fields.")
    equal: list[Field] = []
    unequal: list[Field] = []
    for field in fields:
        if field.given:
            (unequal if _varies(field) else equal).append(field)
    if not unequal:
        return []
    limit_parts(len(unequal))
    varied = [(field, role_of(field, context, acts=acts)) for field in unequal]
    found: set[FieldRole] = set()
    for role in chain((role for _, role in varied), (role_of(field, context, acts=acts) for field in equal)):
        found.add(role)
        if role in _DECIDING:
            break
    # Commentary is compared only where it is all that the answer has, and confidence only where nothing else decides.
    decides = not found.isdisjoint(_DECIDING)
    if found != {"commentary"} or acts:
        varied = [(field, role) for field, role in varied if role != "commentary"]
    if decides:
        varied = [(field, role) for field, role in varied if role != "estimate" or _are_poles_apart(field)]
    # Invented records differ in their names and figures too. Where labels alone do, the model was deciding something.
    only_labels = all(_is_label(field) for field, role in varied if role not in ("wording", "estimate"))
    mostly_agree = 2 * len(varied) <= len(equal) + len(unequal)

    def form(field: Field, role: FieldRole) -> Form:
        """Invented data may differ. A label, what the material states, or one figure of a record is seldom invented."""
        if role == "estimate" or (role == "value" and only_labels):
            return "exact"
        is_figure = mostly_agree and all(as_number(value) is not None for value in field.given)
        is_firm = role in ("grade", "copy") or is_figure or _is_label(field) or is_extracted(field, context)
        return "firm" if is_firm else "plain"

    pairs = (pair for field, role in varied if role == "wording" for pair in _pairs_of_texts(field))
    examples = examples_for(pairs, context) if decides and not acts else {}
    return [_ballot(*it, partial(form, *it), examples, context, acts=acts, is_alone=not decides) for it in varied]


def _pairs_of_texts(field: Field) -> Iterator[Pair]:
    return combinations(sorted({value for value in field.given if isinstance(value, str)}), 2)


def _varies(field: Field) -> bool:
    return len({_value_key(value) for value in field.values.values()}) > 1


def _are_poles_apart(field: Field) -> bool:
    """Scores as far apart as 15 and 90 are different answers, whatever else agrees."""
    numbers = [number for value in field.given if (number := as_number(value)) is not None]
    is_own = roles.is_commentary(field.name) or not roles.is_estimate(field.name)
    return (
        bool(numbers)
        and not is_own
        and values.compare_estimates(min(numbers), max(numbers), field).confirmed < _MIN_SCORE_NEARNESS
    )


def _is_label(field: Field) -> bool:
    is_reason = roles.is_commentary(field.name) and all(isinstance(it, str) and " " not in it for it in field.given)
    return (
        field.is_enum or roles.is_decision(field.name) or is_reason or all(isinstance(it, bool) for it in field.given)
    )


def _ballot(
    field: Field,
    role: FieldRole,
    form: Callable[[], Form],
    examples: Mapping[Pair, Pair],
    context: Context,
    *,
    acts: bool,
    is_alone: bool,
) -> Ballot:
    spelt = {at: _value_key(value) for at, value in field.values.items()}
    found: dict[frozenset[Any], Relation] = {frozenset([it]): SAME for it in spelt.values()}

    def relate(i: int, j: int) -> Relation:
        pair = frozenset((spelt[i], spelt[j]))
        if pair not in found:
            one, other = sorted((field.values[i], field.values[j]), key=_shown)
            relation = _relate(one, other, field, role, examples, context, acts=acts, is_alone=is_alone)
            may_excuse = not acts and relation.stance in AGAINST
            found[pair] = context.intent.excuse(relation, form()) if may_excuse else relation
        return found[pair]

    return ballot_of(field.path or "$", {at: Said(_shown(value)) for at, value in field.values.items()}, relate)


def _relate(
    one: Any,
    other: Any,
    field: Field,
    role: FieldRole,
    examples: Mapping[Pair, Pair],
    context: Context,
    *,
    acts: bool,
    is_alone: bool,
) -> Relation:
    if values.is_empty(one) or values.is_empty(other):
        is_optional = role in ("wording", "commentary") and not is_alone
        return SAME if is_optional else DIFFER if ABSENT in (one, other) else CONFLICT
    if role in ("estimate", "grade"):
        return values.compare_estimates(one, other, field)
    if role == "code":
        label = "sh" if roles.is_command(field.name) else ""
        ours, theirs = (read_code(as_line(value), label).tokens for value in (one, other))
        return SAME if ours == theirs else DIFFER
    if isinstance(one, list) and isinstance(other, list):
        return values.compare_items(one, other, field, context, acts=acts)
    if roles.is_verbatim(field.name) and isinstance(one, str) and isinstance(other, str) and role == "value":
        return SAME if values.identity(one) == values.identity(other) else CONFLICT
    if role in ("value", "copy") or not (isinstance(one, str) and isinstance(other, str)):
        found = values.compare_scalars(one, other, may_respell=not (acts or field.is_enum))
        return found.at_worst("differ") if role in ("commentary", "copy") else found
    if is_alone and not acts and not roles.is_wording(field.name) and role == "wording":
        return prose.relate_texts(one, other, context)
    if is_alone or acts:
        found = context.once(compare_wording, one, other)
    else:  # Beside a field that decides, two texts need only not clash, whatever each is about.
        found = compare_specifics(one, other, context, is_harmless=(one, other) in examples)
    if role == "commentary":
        return found.at_worst("differ")
    is_named = acts and roles.is_heading(field.name) and any(in_material(field, context))
    if found.stance == "same" and (is_named or not roles.is_wording(field.name)):
        return DIFFER if swaps_a_word(*examples.get((one, other), (one, other)), context) else found
    return found


def _value_key(value: Any) -> Any:
    return None if values.is_empty(value) else frozen(value)


def _shown(value: Any) -> str:
    return "(absent)" if value is ABSENT else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_line(value: Any) -> str:
    """A command may come as its words, or as a shell's `-c` argument."""
    words = list(map(str, value)) if isinstance(value, list) else [str(value)]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
