"""Walks the samples' documents side by side, and yields each field with every sample's value for it."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

from gateway.models.turns import checkpoint
from gateway.scoring.context import Context
from gateway.scoring.kinds.structured import roles
from gateway.text.documents import frozen, is_free_text, is_ignored
from gateway.wire.codec import as_object, as_objects, as_text
from gateway.wire.types import Json

ABSENT = object()
_MAX_REFERENCES = 8


class Field(NamedTuple):
    path: str
    name: str
    """The field's key. An item of a list has the list's key."""
    values: Mapping[int, Any]
    """Each sample's value, or `ABSENT` where a sample lacks the field."""
    schema: Json
    siblings: frozenset[str] = frozenset()
    in_commentary: bool = False

    @property
    def given(self) -> list[Any]:
        return [value for value in self.values.values() if value is not ABSENT and value is not None]

    @property
    def items(self) -> list[Any]:
        return [item for value in self.given for item in (value if isinstance(value, list) else [value])]

    @property
    def is_enum(self) -> bool:
        return any("enum" in it or "const" in it for it in (self.schema, as_object(self.schema.get("items"))))


def walk(field: Field, root: Json, context: Context) -> Iterator[Field]:
    """Yield the fields to compare under this one. `root` is the whole schema, which references point into."""
    checkpoint()
    if is_ignored(field.path, field.name, context.policy.ignore_fields):
        return
    if field.schema:
        field = field._replace(schema=_resolved(field.schema, root))
    given = field.given
    if given and all(isinstance(value, dict) for value in given) and any(given):
        children = _members(field)
    elif all(isinstance(it, list) for it in given) and any(isinstance(item, dict | list) for item in field.items):
        children = _items(field, context)
    else:
        yield field
        return
    for child in children:
        yield from walk(child, root, context)


def _child(
    field: Field,
    step: str,
    name: str,
    values: Mapping[int, Any],
    schema: object,
    siblings: frozenset[str] = frozenset(),
) -> Field:
    inside = field.in_commentary or (roles.is_commentary(field.name) and field.name != "summary")
    return Field(f"{field.path}.{step}" if field.path else step, name, values, as_object(schema), siblings, inside)


def _members(field: Field) -> Iterator[Field]:
    keys = frozenset(key for value in field.given for key in value)
    objects = {at: as_object(value) for at, value in field.values.items()}
    schemas = as_object(field.schema.get("properties"))
    for key in sorted(keys):
        values = {at: members.get(key, ABSENT) for at, members in objects.items()}
        yield _child(field, key, key, values, schemas.get(key), keys)


def _items(field: Field, context: Context) -> Iterator[Field]:
    lists = {at: value if isinstance(value, list) else [] for at, value in field.values.items()}
    is_grid = any(isinstance(item, list) for items in lists.values() for item in items)
    in_order = is_grid or roles.is_ordered(field.name) or context.stated_order
    slots: dict[Hashable, dict[int, Any]] = {}
    keyed = {at: range(len(items)) for at, items in lists.items()} if in_order else identities(lists)
    for at, keys in keyed.items():
        for key, item in zip(keys, lists[at], strict=True):
            slots.setdefault(key, dict.fromkeys(lists, ABSENT))[at] = item
    for number, values in enumerate(slots.values()):
        yield _child(field, str(number), field.name, values, field.schema.get("items"))


def identities(lists: Mapping[int, list[Any]]) -> dict[int, list[Hashable]]:
    """Give each item a key that the same item has in the other lists.

    An item joins the one before it, in another sample, with which it shares the most values that are not common to
    many. What shares none is paired by position.
    """
    index: dict[Hashable, list[int]] = {}
    keys: dict[int, list[Hashable]] = {}
    size = 0
    for at, items in sorted(lists.items(), key=lambda entry: (-len(entry[1]), repr(entry[1]))):
        marks = [_item_features(item) for item in items]
        placed = _sole_twins(marks, index)
        taken = set(placed.values())
        claims = sorted(
            (-times, abs(slot - number), number, slot)
            for number, own in enumerate(marks)
            if index and number not in placed
            for slot, times in Counter(it for mark in own for it in index.get(mark, [])[:_MAX_REFERENCES]).items()
        )
        for _, _, number, slot in claims:
            checkpoint()
            if number not in placed and slot not in taken:
                placed[number] = slot
                taken.add(slot)
        free = (slot for slot in range(size + len(items)) if slot not in taken)
        slots = [placed[number] if number in placed else next(free) for number in range(len(items))]
        for slot, own in zip(slots, marks, strict=True):
            checkpoint()
            for mark in own:
                if slot not in (known := index.setdefault(mark, []))[:_MAX_REFERENCES]:
                    known.append(slot)
        keys[at], size = list(slots), max([size, *(slot + 1 for slot in slots)])
    return keys


def _sole_twins(marks: list[list[Hashable]], index: Mapping[Hashable, list[int]]) -> dict[int, int]:
    """Find the slot of each item that is, apart from its free text, like no other in its list and like one before."""
    times = Counter(own[1] for own in marks)
    twins = {number: index.get(own[1], []) for number, own in enumerate(marks) if times[own[1]] == 1}
    claimed = Counter(slot for slots in twins.values() if len(slots) == 1 for slot in slots)
    return {number: slots[0] for number, slots in twins.items() if len(slots) == 1 and claimed[slots[0]] == 1}


def _item_features(item: Any) -> list[Hashable]:
    """List what an item can be recognised by: all of it, all but its free text, and each of its short values."""
    checkpoint()
    members = as_object(item).items()
    short = [
        (key, value.casefold() if isinstance(value, str) else frozen(value))
        for key, value in members
        if not is_free_text(value) or len(members) == 1
    ]
    return [frozen(item), frozenset(short), *short]


def _resolved(schema: Json, root: Json) -> Json:
    """Follows a reference, and of a nullable type takes the part that is not null."""
    for _ in range(_MAX_REFERENCES):
        if target := as_text(schema.get("$ref")):
            schema = root
            for step in target.split("/")[1:]:
                schema = as_object(schema.get(step))
        elif options := as_objects(schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")):
            schema = next((option for option in options if option.get("type") != "null"), {})
        else:
            break
    return schema
