"""Gives each field of the samples' documents its part in the vote."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from gateway.errors import TooLongError
from gateway.scoring.ballots import AGAINST, CONFLICT, DIFFER, SAME, Ballot, Relation, Said, ballot_of
from gateway.scoring.context import MAX_PARTS, Context, plain_words
from gateway.scoring.intent import Form
from gateway.scoring.kinds import prose
from gateway.scoring.kinds.code import is_code, read_code
from gateway.scoring.kinds.prose.wording import compare_wording, swaps_a_word
from gateway.scoring.kinds.structured import roles
from gateway.scoring.kinds.structured.fields import ABSENT, Field, walk
from gateway.scoring.kinds.structured.values import (
    SCALES,
    compare_estimates,
    compare_items,
    compare_scalars,
    identity,
    is_empty,
)
from gateway.text.documents import frozen, is_free_text
from gateway.wire.codec import as_number
from gateway.wire.types import Json

Role = Literal["commentary", "estimate", "grade", "copy", "wording", "code", "value"]
"""A `copy` has the name of an estimate or of free wording, but a sample takes its value from the material."""

_SYNTAX = re.compile(r"[{}=<>|\\^]|\w\(|\w:\w|\n[ \t]+\S")
_FILE_KEYS = re.compile(r"(?i)path|file")
_SENTENCE_WORDS = 6
_POLES = 0.4
_EXTRACTS = re.compile(r"(?i)extra[ck]t|extra[ií]|pars[ei]|提取|抽出")


def field_ballots(
    documents: Mapping[int, Any], schema: Json, context: Context, root: str = "", *, acts: bool
) -> list[Ballot]:
    """One for each field on which the samples differ. With `acts`, the documents are a tool's arguments."""
    fields = []
    for field in walk(Field(root, "", documents, schema), schema, context):
        fields.append(field)
        if len(fields) > MAX_PARTS:
            raise TooLongError(f"The samples hold more than {MAX_PARTS:,} sentences or fields.")
    parts = [(field, _role(field, context, acts=acts)) for field in fields if field.given]
    found = {role for _, role in parts}
    # Commentary is compared only where it is all that the answer has, and confidence only where nothing else decides.
    decides = found & {"code", "value", "grade", "copy"}
    idle = {"commentary"} if found - {"commentary"} or acts else set()
    varied = [(field, role) for field, role in parts if role not in idle and _varies(field)]
    if decides:
        varied = [(field, role) for field, role in varied if role != "estimate" or _are_poles_apart(field)]
    # Invented records differ in their names and figures too. Where labels alone do, the model was deciding something.
    only_labels = all(_is_label(field) for field, role in varied if role not in ("wording", "estimate"))
    return [
        _ballot(field, role, context, acts=acts, is_alone=not decides, only_labels=only_labels)
        for field, role in varied
    ]


def _varies(field: Field) -> bool:
    return len({_spelt(value) for value in field.values.values()}) > 1


def _are_poles_apart(field: Field) -> bool:
    """A score of 15 and one of 90 are two judgements, whatever else agrees."""
    numbers = [number for value in field.given if (number := as_number(value)) is not None]
    is_own = roles.is_commentary(field.name) or not roles.is_estimate(field.name)
    return bool(numbers) and not is_own and compare_estimates(min(numbers), max(numbers), field).confirmed < _POLES


def _is_label(field: Field) -> bool:
    is_reason = roles.is_commentary(field.name) and all(isinstance(it, str) and " " not in it for it in field.given)
    return (
        field.is_enum or roles.is_decision(field.name) or is_reason or all(isinstance(it, bool) for it in field.given)
    )


def _role(field: Field, context: Context, *, acts: bool) -> Role:
    given, name = field.given, field.name
    if all(isinstance(value, bool) for value in given) and not field.in_commentary:
        return "value"
    if roles.is_estimate(name) and not (acts or field.in_commentary) and not _is_extracted(field, context):
        return "copy" if not roles.is_commentary(name) and _is_copied(field, context) else "estimate"
    if not (acts or field.in_commentary) and _are_shares(field, context):
        return "estimate"
    if field.in_commentary or (roles.is_commentary(name) and not _is_coded(field, context, acts=acts)):
        return "wording" if acts and re.search("(?i)summary|comment|note|feedback", name) else "commentary"
    if not (acts or field.is_enum) and _is_on_a_scale(field, context):
        return "grade"
    texts = [
        item for value in given for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)
    ]
    if field.is_enum or not texts:
        return "value"
    is_file_content = acts and name in ("content", "text", "body") and any(map(_FILE_KEYS.search, field.siblings))
    if roles.is_command(name) or is_file_content or any(" " in text and _is_source(text, name) for text in texts):
        return "code"
    if roles.is_verbatim(name) or any(isinstance(value, list) for value in given):
        return "value"
    is_sentence = any(len(text.split()) >= _SENTENCE_WORDS if acts else is_free_text(text) for text in texts)
    is_unspaced = any(len(text) > 2 * _SENTENCE_WORDS and not text.isascii() and " " not in text for text in texts)
    if roles.is_heading(name) and not (is_sentence or acts) and _is_copied(field, context):
        return "copy"
    return "wording" if roles.is_wording(name) or is_sentence or is_unspaced else "value"


def _is_source(text: str, name: str) -> bool:
    return is_code(text) or (
        bool(_SYNTAX.search(text)) and (roles.is_verbatim(name) or name in ("q", "query", "input"))
    )


def _is_on_a_scale(field: Field, context: Context) -> bool:
    """Whether the request gives a range for the number, as in `"clarity": 1-10`."""
    if any(as_number(value) is None for value in field.given) or len(set(field.given)) == 1:
        return False
    stated = f"{field.name} {field.schema.get('description', '')}\n{context.directions}"
    is_bounded = {"minimum", "maximum"} <= field.schema.keys() and field.schema["maximum"] in SCALES
    return is_bounded or bool(
        re.search(rf"(?i){re.escape(field.name)}[^,\n]{{0,40}}?\b[01] ?(?:-|\u2013|to) ?(?:1|5|10|100)\b", stated)
    )


def _are_shares(field: Field, context: Context) -> bool:
    """Whatever its name, a fraction that nobody gave or asked for, beside other fields, is the model's estimate."""
    are_fractions = all(isinstance(value, float) and 0 < value <= 1 for value in field.given)
    is_beside = len(field.siblings) > 1 and context.intent.amount < 0.5 if are_fractions else False
    return is_beside and not any(_in_material(field, context))


def _is_coded(field: Field, context: Context, *, acts: bool) -> bool:
    """A reason from a fixed list is a label. So is a tool's reason of one word, which its code will switch on."""
    are_words = all(isinstance(value, str) and re.fullmatch(r"[a-z_]+|[A-Z_]+", value) for value in field.given)
    is_listed = are_words and (acts or all(plain_words(value) in context.instructed_words for value in field.given))
    return (field.is_enum or is_listed) and not roles.is_estimate(field.name)


def _is_extracted(field: Field, context: Context) -> bool:
    """Whether every sample takes its value from the material. A scale's ends, such as 1 and 5, are in any request."""
    return all(_in_material(field, context))


def _is_copied(field: Field, context: Context) -> bool:
    """Whether one does, where that is no chance."""
    return bool(_EXTRACTS.search(context.directions)) and any(_in_material(field, context))


def _in_material(field: Field, context: Context) -> Iterator[bool]:
    for item in (item for value in field.given for item in (value if isinstance(value, list) else [value])):
        yield context.mentions(f"{item:g}" if as_number(item) is not None else str(item), in_material=True)


def _ballot(field: Field, role: Role, context: Context, *, acts: bool, is_alone: bool, only_labels: bool) -> Ballot:
    spelt = {at: _spelt(value) for at, value in field.values.items()}
    found: dict[frozenset[Any], Relation] = {}

    def relate(i: int, j: int) -> Relation:
        pair = frozenset((spelt[i], spelt[j]))
        if pair not in found:
            one, other = sorted((field.values[i], field.values[j]), key=_shown)
            relation = (
                SAME if len(pair) == 1 else _relate(one, other, field, role, context, acts=acts, is_alone=is_alone)
            )
            if not acts and relation.stance in AGAINST:
                relation = context.intent.excuse(relation, _form(field, role, context, only_labels=only_labels))
            found[pair] = relation
        return found[pair]

    return ballot_of(field.path or "$", {at: Said(_shown(value)) for at, value in field.values.items()}, relate)


def _relate(
    one: Any, other: Any, field: Field, role: Role, context: Context, *, acts: bool, is_alone: bool
) -> Relation:
    if is_empty(one) or is_empty(other):
        is_optional = role in ("wording", "commentary") and not is_alone
        return SAME if is_optional else DIFFER if ABSENT in (one, other) else CONFLICT
    if role in ("estimate", "grade"):
        return compare_estimates(one, other, field)
    if role == "code":
        label = "sh" if roles.is_command(field.name) else ""
        ours, theirs = (read_code(as_line(value), label).tokens for value in (one, other))
        return SAME if ours == theirs else DIFFER
    if isinstance(one, list) and isinstance(other, list):
        return compare_items(one, other, field, context, acts=acts)
    if roles.is_verbatim(field.name) and isinstance(one, str) and isinstance(other, str) and role == "value":
        return SAME if identity(one) == identity(other) else CONFLICT
    if role in ("value", "copy") or not (isinstance(one, str) and isinstance(other, str)):
        found = compare_scalars(one, other, may_respell=not (acts or field.is_enum))
        return found.at_worst("differ") if role in ("commentary", "copy") else found
    if is_alone and not acts and not roles.is_wording(field.name) and role == "wording":
        return prose.relate_texts(one, other, context)
    found = context.once(compare_wording, one, other)
    if role == "commentary":
        return found.at_worst("differ")
    is_named = acts and roles.is_heading(field.name) and any(_in_material(field, context))
    if found.stance == "same" and (is_named or not roles.is_wording(field.name)) and swaps_a_word(one, other, context):
        return DIFFER
    return found._replace(stance="same") if found.stance == "free" and not is_alone and not acts else found


def _form(field: Field, role: Role, context: Context, *, only_labels: bool) -> Form:
    """Invented data may differ. A label, or what the material states, is seldom invented."""
    if role == "estimate" or (role == "value" and only_labels):
        return "exact"
    return "firm" if role in ("grade", "copy") or _is_label(field) or _is_extracted(field, context) else "plain"


def _spelt(value: Any) -> Any:
    return None if is_empty(value) else frozen(value)


def _shown(value: Any) -> str:
    return "(absent)" if value is ABSENT else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_line(value: Any) -> str:
    """A command may come as its words, or as a shell's `-c` argument."""
    words = list(map(str, value)) if isinstance(value, list) else [str(value)]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
