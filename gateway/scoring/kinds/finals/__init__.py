"""Compares final answers: what a reply ends in, picks or labels. The reasoning before it is not compared."""

import re
from typing import get_args

from gateway.scoring.ballots import AGAINST, DIFFER, SAME, Ballot, Relation, Said, ballot_of
from gateway.scoring.context import Context, plain_words
from gateway.scoring.intent import Form
from gateway.scoring.kinds import code, prose
from gateway.scoring.kinds.finals.choices import options_of
from gateway.scoring.kinds.finals.comparing import compare_finals
from gateway.scoring.kinds.finals.labels import classifies
from gateway.scoring.kinds.finals.locating import MAX_FINAL_WORDS, Final, final_beside_others, final_of, unwrapped
from gateway.scoring.kinds.finals.markers import Slot
from gateway.scoring.kinds.finals.results import is_worked
from gateway.scoring.kinds.finals.route import with_route
from gateway.scoring.kinds.finals.slots import Slots, is_aside, is_short, shared_slots
from gateway.scoring.kinds.sorting import ballots_for
from gateway.scoring.kinds.structured import documents
from gateway.scoring.kinds.structured.roles import is_decision, is_wording
from gateway.scoring.reading import Reading, Readings
from gateway.text.code.formulas import is_formula

_ROUTE_WORDS = 4


def compare(readings: Readings, context: Context) -> list[Ballot]:
    primary, *more = shared_slots(readings, context) or [{}]
    further = [ballot for slots in more if (ballot := _further_ballot(slots, primary, readings, context))]
    if primary and _holds_whole_answer(primary, readings):
        inner = {at: readings[at].narrowed(slot.start, slot.end) for at, slot in primary.items()}
        whole = ballot_of(None, {at: reading.said for at, reading in inner.items()}, lambda *_: SAME)
        return [whole, *ballots_for(inner, context, (documents.compare, code.compare, prose.compare)), *further]
    finals = {at: final for at, it in readings.items() if (final := final_of(it, primary.get(at), context))}
    is_boxed = any("\\boxed" in readings[at].text for at in finals)
    if 2 * len(finals) < len(readings) and not is_boxed:
        return []
    for at in readings.keys() - finals.keys():
        if final := final_beside_others(readings[at], context):
            finals[at] = final

    def relate(i: int, j: int) -> Relation:
        if i in finals and j in finals:
            found = compare_finals(finals[i], finals[j], context)
            if found.stance in AGAINST:
                forms = [_form(finals[at], readings[at], primary.get(at), context) for at in (i, j)]
                found = context.intent.excuse(found, min(forms, key=get_args(Form).index))
            return with_route(found, readings[i], readings[j], context)
        # A reply with no final answer backs one only if it was not asked for a format, and says those very words.
        found = prose.relate(readings[i].prose, readings[j].prose, context)
        said = [(finals[at].said.value, readings[other].text) for at, other in ((i, j), (j, i)) if at in finals]
        is_held = not primary and all(
            len(value) > 1 and plain_words(value) in plain_words(text) for value, text in said
        )
        if found.stance == "same" and (is_held or not said):
            return found
        return found if found.stance == "free" and context.intent.closed < 0.5 else DIFFER

    said = {at: finals[at].said if at in finals else reading.said for at, reading in readings.items()}
    return [ballot_of(None, said, relate), *further]


def _form(final: Final, reading: Reading, slot: Slot | None, context: Context) -> Form:
    """A reply that picks from what is offered, or reasons its way to a marked answer, seldom had a free choice."""
    if final.chosen:
        # A user's "cats or dogs?" may be a matter of taste. An application's own labels are not.
        is_set = final.chosen <= context.lasting(options_of).keys() or classifies(context)
        return "exact" if is_set or all(label in context.instructed_words for label in final.chosen) else "firm"
    if final.is_marked and ("\\boxed" in reading.text or is_formula(final.said.value) or is_worked(reading)):
        return "exact"
    if not slot:
        return "plain"
    has_route = len(reading.text[: slot.start].split()) > _ROUTE_WORDS
    is_figure = final.said.value[:1].isdigit() and len(final.said.value.split()) <= 2
    is_argued = is_figure and "\n" in reading.text[: slot.start].strip()
    if is_decision(slot.name) or is_argued or (has_route and (slot.is_outcome or is_figure or not slot.name)):
        return "exact"
    return "firm" if (has_route or slot.is_outcome) and slot.is_asked and not is_wording(slot.name) else "plain"


def _holds_whole_answer(slots: Slots, readings: Readings) -> bool:
    """Whether the slot holds a whole answer of another kind, such as JSON, a query or a paragraph."""
    texts = [readings[at].text[slot.start : slot.end].strip() for at, slot in slots.items()]
    is_prose = all(len(text.split()) > MAX_FINAL_WORDS and re.search(r"\w[.!?](?:\s|$)", text) for text in texts)
    return is_prose or all(re.match(r'\[?\s*\{\s*"|```\w', text) or code.is_code(text) for text in texts)


def _further_ballot(slots: Slots, primary: Slots, readings: Readings, context: Context) -> Ballot | None:
    """A format may ask for several values. But what stands before a final answer is the route to it."""
    if slots.keys() != primary.keys():
        return None
    for at, slot in slots.items():
        is_working = re.search(r"=|\w\. \w", readings[at].text[slot.start : slot.end]) or primary[at].is_outcome
        is_apart = slot.start >= primary[at].end or (slot.end <= primary[at].start and not is_working)
        if not (is_apart and slot.is_asked and is_short(slot, readings[at])) or is_aside(slot):
            return None
    said = {at: Said(unwrapped(readings[at].text[it.start : it.end]), it.start, it.end) for at, it in slots.items()}
    name = next(iter(slots.values())).name
    form: Form = "exact" if is_decision(name) else "plain" if is_wording(name) else "firm"

    def relate(i: int, j: int) -> Relation:
        found = compare_finals(Final(said[i]), Final(said[j]), context)
        return context.intent.excuse(found, form) if found.stance in AGAINST else found

    return ballot_of(name, said, relate)
