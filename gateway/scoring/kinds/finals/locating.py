"""Reads one reply's final answer, by the surest sign that it gives."""

import re
from typing import NamedTuple

from gateway.scoring.ballots import Said
from gateway.scoring.context import Context, plain_words
from gateway.scoring.kinds.code import is_code
from gateway.scoring.kinds.finals.choices import Pick, options_of, pick_at, pick_of
from gateway.scoring.kinds.finals.labels import labels_of
from gateway.scoring.kinds.finals.markers import Slot, boxed_in
from gateway.scoring.kinds.finals.results import Span, after_working, announced, is_worked, last_formula, results_of
from gateway.scoring.kinds.finals.slots import usual_slot
from gateway.scoring.reading import Reading
from gateway.text.code.formulas import is_formula
from gateway.text.cues import cue
from gateway.text.markdown import stressed

_BARE_WORDS = 4
MAX_FINAL_WORDS = 25
_MAX_BARE_CHARS = 400
_WRAPPER = cue(
    r"""\*\*([^*]+)\*\*|\\(?:boxed|text(?:bf)?|math(?:bf|rm))\{([^{}]*+(?:\{[^{}]*+\}[^{}]*+)*+)\}|\$\$?([^$]+)\$\$?
    |\\[(\[](.+)\\[)\]]|```\w*\n(.+?)```|`([^`]+)`|"([^"]+)"|'([^']+)'|“([^”]+)”|「([^」]+)」|\(([^(),]+)\)
    |\[([^\[\],]+)\]|[A-Za-z_]{3,20}\((["'].+["'])\)""",
    re.S,
)
_AFTERTHOUGHT = cue(
    r"""(?<=[\w*)]\w[.!]|.[*)\d][.!])\s+(?=[A-Z(])|,? (?:because|since|as it|which)\b
    |(?<=\S) \((?=[^()]*[a-z]{2})""",
    re.NOFLAG,
)
_CONFIDENCE = cue(
    r"(?:[(\[|,;/\u2013\u2014]| -| with) ?\**(?:(?:[\d.]+%?|high|medium|low) )?(?:confiden(?:ce|t)|certainty)\b"
)
_SUM = re.compile(r"[\s\d()]*\d\)? ?[-+*/\u00d7÷][^a-zA-Z]*=[^a-zA-Z=]+")
_TICKED = re.compile(r"\[[xX✓✔]\]|[☑☒✅✓✔]")
_UNTICKED = re.compile(r"\[ \]|[☐❌✗]")
_SEVERAL_FIGURES = re.compile(r"\d\]?(?:[,;] |\s*\n| > )\W*\d")


class Final(NamedTuple):
    said: Said
    chosen: frozenset[str] = frozenset()
    """The request's options or labels that the reply picks."""
    is_marked: bool = True
    """It is false for an answer that is inferred, such as the end of some working, and so may be misread."""
    others: tuple[str, ...] = ()
    """Further results that the reply boxes or stresses."""


def final_of(reading: Reading, slot: Slot | None, context: Context) -> Final | None:
    slot = slot or usual_slot(reading, context)
    if span := (slot.start, slot.end) if slot else announced(reading):
        final = _marked(reading, span, context, is_whole=bool(slot and slot.is_asked))
        boxed = dict.fromkeys(map(unwrapped, boxed_in(reading.text))) if slot and slot.name == "boxed" else {}
        return final and final._replace(others=tuple(value for value in boxed if value != final.said.value))
    if pick := _ticked(reading, context) or pick_of(reading, context) or labels_of(reading, context):
        return _picked(reading, pick)
    bare = unwrapped(reading.text) if len(reading.said.value) <= _MAX_BARE_CHARS else ""
    is_notation = bare and is_formula(bare) and not (is_code(bare) or _SUM.fullmatch(bare))
    if is_notation or (_SEVERAL_FIGURES.search(bare) and not any(map(str.isalpha, bare))):
        return Final(reading.said._replace(value=bare))
    return _result(reading) if is_worked(reading) and context.intent.value > 0.5 else None


def final_beside_others(reading: Reading, context: Context) -> Final | None:
    """Where the other samples have a final answer, this one's is what it stresses, works out, or barely says."""
    text = reading.prose.text
    if len(bold := stressed(text)) == 1:
        start, end = after_working(text, *bold[0].span(1))
        return Final(Said(unwrapped(text[start:end]), start, end), is_marked=False)
    if len(text.split()) <= _BARE_WORDS and reading.prose.length <= 2 * _BARE_WORDS:
        return Final(reading.said._replace(value=unwrapped(text)))
    if is_worked(reading) and (result := _result(reading)):
        return result
    span = last_formula(reading)
    return Final(Said(unwrapped(text[slice(*span)]), *span), is_marked=False) if span else None


def unwrapped(text: str) -> str:
    """Strip the quotes, the emphasis and the full stop around an answer."""
    text = text.strip().removesuffix(".").removesuffix("。").strip()
    while len(text) <= _MAX_BARE_CHARS and (found := _WRAPPER.fullmatch(text)):
        text = found[found.lastindex or 0].strip().removesuffix(".")
    # The end of a calculation keeps the end of its markup.
    for mark, partner in (("**", "**"), ("$$", "$$"), ("$", "$"), ("\\)", "\\("), ("\\]", "\\[")):
        if text.endswith(mark) and partner not in text.removesuffix(mark):
            text = text.removesuffix(mark).strip()
    return text.removeprefix("**").strip() if text.count("**") == 1 else text


def _marked(reading: Reading, span: Span, context: Context, *, is_whole: bool) -> Final | None:
    """Read a marked answer. With `is_whole`, the request gave the format, so only a plain remark is cut off."""
    text, (start, end) = reading.text, span
    if (aside := _CONFIDENCE.search(text, start, end)) and text[start : aside.start()].strip():
        end = aside.start()
    if pick := pick_at(text, start, end, context):
        return _picked(reading, pick)
    inner = usual_slot(reading.narrowed(start, end), context) if "\\boxed" in text[start:end] else None
    bold = stressed(text[start:end])
    if inner:
        start, end = inner.start, inner.end
    elif len(bold) == 1 and not (is_whole and text[start : start + bold[0].start()].strip()):
        start, end = start + bold[0].start(1), start + bold[0].end(1)
    elif cut := _AFTERTHOUGHT.search(text, start, end):
        is_remark = len(text[start : cut.start()].split()) <= _BARE_WORDS and len(text[cut.end() : end].split()) > 2
        end = cut.start() if is_remark or not is_whole else end
    if _SUM.fullmatch(text, start, end):
        start, end = after_working(text, start, end)
    value = unwrapped(reading.narrowed(start, end).prose.text if "[" in text[start:end] else text[start:end])
    if pick := pick_at(value, 0, len(value), context):
        return Final(Said(value, start, end), pick.chosen)
    is_short = len(value.split()) <= MAX_FINAL_WORDS
    return Final(Said(value, start, end)) if value and (is_whole or is_short) else None


def _picked(reading: Reading, pick: Pick) -> Final:
    return Final(Said(reading.text[pick.start : pick.end].strip(), pick.start, pick.end), pick.chosen, pick.is_sure)


def _ticked(reading: Reading, context: Context) -> Pick | None:
    """Read a checklist, in which the ticked lines are the answer."""
    if not _UNTICKED.search(reading.text):
        return None
    lines = [line for line in re.finditer(r"[^\n]+", reading.text) if _TICKED.search(line[0])]
    if not lines or any(_UNTICKED.search(line[0]) for line in lines):
        return None
    said = [plain_words(_TICKED.sub("", line[0])) for line in lines]
    options = context.lasting(options_of)
    keys = [next((key for key, words in options.items() if words in it), it) for it in said]
    is_offered = all(key in options or context.mentions(key) for key in keys)
    return Pick(frozenset(keys), lines[0].start(), lines[-1].end()) if is_offered else None


def _result(reading: Reading) -> Final | None:
    spans = results_of(reading)
    values = [unwrapped(reading.prose.text[start:end]) for start, end in spans]
    return Final(Said(values[0], *spans[0]), is_marked=False, others=tuple(values[1:])) if spans else None
