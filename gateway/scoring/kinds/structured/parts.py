"""The part that a field plays, from its schema, its name, its values and the request."""

import re
from collections.abc import Iterator
from typing import Literal

from gateway.models.turns import checkpoint
from gateway.scoring.context import Context, plain_words
from gateway.scoring.kinds.code import is_code
from gateway.scoring.kinds.structured import roles
from gateway.scoring.kinds.structured.fields import Field
from gateway.scoring.kinds.structured.values import SCALES
from gateway.text.code.sql import read_sql
from gateway.text.documents import is_free_text
from gateway.wire.codec import as_number

FieldRole = Literal["commentary", "estimate", "grade", "copy", "wording", "code", "value"]
"""A `copy` has the name of an estimate or of free wording, but a sample takes its value from the material."""

_SYNTAX = re.compile(r"[{}=<>|\\^]|\w\(|\w:\w|\n[ \t]+\S")
_OPENS_AS_PROSE = re.compile(r"[A-Z][a-z]*[,:]? [^\n{]*")
"""Of all code, only SQL may be one line that starts with a capitalised word."""
_FILE_KEYS = re.compile(r"(?i)path|file")
_SENTENCE_WORDS = 6
_EXTRACTS = re.compile(r"(?i)extra[ck]t|extra[ií]|pars[ei]|提取|抽出")


def role_of(field: Field, context: Context, *, acts: bool) -> FieldRole:
    checkpoint()
    given, name = field.given, field.name
    if all(isinstance(value, bool) for value in given) and not field.in_commentary:
        return "value"
    if roles.is_estimate(name) and not (acts or field.in_commentary) and not is_extracted(field, context):
        return "copy" if not roles.is_commentary(name) and _is_copied(field, context) else "estimate"
    if not (acts or field.in_commentary) and _are_shares(field, context):
        return "estimate"
    if field.in_commentary or (roles.is_commentary(name) and not _is_coded(field, context, acts=acts)):
        return "wording" if acts and re.search("(?i)summary|comment|note|feedback", name) else "commentary"
    if not (acts or field.is_enum) and _is_on_a_scale(field, context):
        return "grade"
    texts = [item for item in field.items if isinstance(item, str)]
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
    may_hold_code = roles.is_verbatim(name) or name in ("q", "query", "input")
    is_source = bool(read_sql(text)) if _OPENS_AS_PROSE.fullmatch(text) else is_code(text)
    return is_source or (may_hold_code and bool(_SYNTAX.search(text)))


def _is_on_a_scale(field: Field, context: Context) -> bool:
    """Whether the request gives a range for the number, as in `"clarity": 1-10`."""
    if any(as_number(value) is None for value in field.given) or len(set(field.given)) == 1:
        return False
    is_bounded = {"minimum", "maximum"} <= field.schema.keys() and field.schema["maximum"] in SCALES
    return is_bounded or context.once(_states_a_range, field.name, str(field.schema.get("description", "")))


def _states_a_range(name: str, description: str, context: Context) -> bool:
    stated = f"{name} {description}\n{context.directions}"
    return bool(re.search(rf"(?i){re.escape(name)}[^,\n]{{0,40}}?\b[01] ?(?:-|\u2013|to) ?(?:1|5|10|100)\b", stated))


def _are_shares(field: Field, context: Context) -> bool:
    """Whatever its name, a fraction that nobody gave or asked for, beside other fields, is the model's estimate."""
    are_fractions = all(isinstance(value, float) and 0 < value <= 1 for value in field.given)
    is_beside = are_fractions and len(field.siblings) > 1 and context.intent.amount < 0.5
    return is_beside and not any(in_material(field, context))


def _is_coded(field: Field, context: Context, *, acts: bool) -> bool:
    """A reason from a fixed list is a label. So is a tool's reason of one word, which its code will switch on."""
    are_words = all(isinstance(value, str) and re.fullmatch(r"[a-z_]+|[A-Z_]+", value) for value in field.given)
    is_listed = are_words and (acts or all(plain_words(value) in context.instructed_words for value in field.given))
    return (field.is_enum or is_listed) and not roles.is_estimate(field.name)


def is_extracted(field: Field, context: Context) -> bool:
    """Whether every sample takes its value from the material. A scale's ends, such as 1 and 5, are in any request."""
    return all(in_material(field, context))


def _is_copied(field: Field, context: Context) -> bool:
    """Whether the request asks for an extraction, and some sample takes its value from the material."""
    return context.once(_asks_to_extract) and any(in_material(field, context))


def _asks_to_extract(context: Context) -> bool:
    return bool(_EXTRACTS.search(context.directions))


def in_material(field: Field, context: Context) -> Iterator[bool]:
    for item in field.items:
        yield context.mentions(f"{item:g}" if as_number(item) is not None else str(item), in_material=True)
