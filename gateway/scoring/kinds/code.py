"""Commands, queries and programs. Two that differ may both be right, so code never blocks."""

import re
import textwrap
from difflib import Match, SequenceMatcher
from itertools import pairwise, permutations
from typing import Literal, NamedTuple

from gateway.models.turns import checkpoint
from gateway.scoring.ballots import DIFFER, FREE, SAME, Ballot, Relation, Said, ballot_of
from gateway.scoring.context import Context
from gateway.scoring.intent import Form
from gateway.scoring.kinds import prose
from gateway.scoring.kinds.prose.claims import SHORT_SENTENCES, claim_of
from gateway.scoring.kinds.prose.details import detail_ballots
from gateway.scoring.reading import Reading, Readings
from gateway.text.code.programs import guess_language, read_program
from gateway.text.code.shell import is_command, read_command
from gateway.text.code.sql import read_sql
from gateway.text.markdown import INLINE_CODE
from gateway.text.terms import overlap

_SHELLS = frozenset({"bash", "sh", "shell", "zsh", "console", "terminal", "cmd", "powershell"})
_NOT_CODE = frozenset({"text", "txt", "plaintext", "markdown", "md", "math", "latex"})
_SNIPPET_LINES, _SNIPPET_WORDS = 15, 80
"""A reply with no more code and prose than this is given for its code, to be run as it is."""
_NEARLY_EQUAL = 0.8
_FEW_EDITS = 2
_MAX_DIFFED_TOKENS = 3000


class Code(NamedTuple):
    language: Literal["shell", "sql", "program"]
    tokens: tuple[str, ...]
    """The tokens are equal for code that does the same, as far as can be told without running it."""
    said: Said


def is_code(text: str) -> bool:
    checkpoint()
    return bool(guess_language(text) or ("\n" not in text and is_command(text)) or read_sql(text))


def read_code(source: str, label: str = "", start: int | None = None) -> Code:
    checkpoint()
    said = Said(source.strip(), start, None if start is None else start + len(source.rstrip()))
    if (not label or "sql" in label) and (clauses := read_sql(source)):
        return Code("sql", tuple(f"{name}: {clause}" for name, clause in sorted(clauses.items())), said)
    language = label or guess_language(source) or ("sh" if is_command(source.strip().partition("\n")[0]) else "")
    if language in _SHELLS:
        return Code("shell", read_command(source), said)
    return Code("program", read_program(textwrap.dedent(source), language), said)


def compare(readings: Readings, context: Context) -> list[Ballot]:
    blocks = {at: context.lasting(_code_of, reading) for at, reading in readings.items()}
    holders = [at for at in readings if blocks[at]]
    if not holders:
        return []

    def relate(i: int, j: int) -> Relation:
        is_snippet = all(_is_snippet(blocks[at], readings[at]) for at in (i, j))
        found = _relate(blocks[i], blocks[j], is_snippet=is_snippet)
        is_run = any(block.language != "program" for block in (*blocks[i], *blocks[j]))
        form: Form = "firm" if is_run or found.confirmed > 0.5 else "plain"
        form = "exact" if found.confirmed >= _NEARLY_EQUAL else form
        return context.intent.excuse(found, form) if found.stance == "differ" else found

    said = {at: _said(blocks[at]) if blocks[at] else reading.said for at, reading in readings.items()}
    ballot = ballot_of(None, said, relate)
    if 2 * len(holders) < len(readings) or all(_answers_in_words(it, context) for it in readings.values()):
        return [ballot, *prose.compare(readings, context)]
    # Words about different programs have different subjects.
    alike = [(i, j) for i, j in permutations(readings, 2) if ballot.rows[i][j].stance == "same"]
    return [ballot, *detail_ballots({at: it.prose for at, it in readings.items()}, alike, context)]


def _code_of(reading: Reading, context: Context) -> tuple[Code, ...]:
    text, fenced = reading.text, reading.prose.code
    if fenced:
        blocks = [block for block in fenced if text[block.start : block.end].strip()]
        programs = [block for block in blocks if block.label not in _NOT_CODE]
        return tuple(read_code(text[block.start : block.end], block.label, block.start) for block in programs or blocks)
    if is_code(reading.said.value):
        return (read_code(reading.said.value, start=reading.said.start),)
    inline = INLINE_CODE.finditer(text) if reading.prose.length <= _SNIPPET_WORDS else ()
    first = next((found for found in inline if " " in found[1] and is_code(found[1])), None)
    return (read_code(first[1], start=first.start(1)),) if first else ()


def _is_snippet(blocks: tuple[Code, ...], reading: Reading) -> bool:
    """A lone command or query is what the reader will run, however much is said about it."""
    if sum(block.said.value.count("\n") + 1 for block in blocks) > _SNIPPET_LINES:
        return False
    is_lone = len(blocks) == 1 and blocks[0].language != "program"
    return is_lone or reading.prose.length <= _SNIPPET_WORDS


def _relate(ours: tuple[Code, ...], theirs: tuple[Code, ...], *, is_snippet: bool) -> Relation:
    checkpoint()
    one, other = ([token for block in blocks for token in block.tokens] for blocks in (ours, theirs))
    if one == other:
        return SAME
    if not (ours and theirs):
        return DIFFER if is_snippet else FREE
    shared = overlap(frozenset(pairwise(["", *one])), frozenset(pairwise(["", *other])))
    starts_alike = ours[0].language == "program" and ours[0].tokens == theirs[0].tokens
    only_adds_examples = starts_alike and len(ours) != len(theirs)
    is_edited = shared >= _NEARLY_EQUAL and _edits(*sorted((one, other))) <= _FEW_EDITS
    return Relation("differ" if (is_snippet or is_edited) and not only_adds_examples else "free", shared, shared)


class _Matcher(SequenceMatcher[str]):
    """Repetitive code can take seconds to match, so this matcher lets the job be paused or stopped."""

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        checkpoint()
        return super().find_longest_match(alo, ahi, blo, bhi)


def _edits(one: list[str], other: list[str]) -> int:
    """Count the places where two programs differ. Matching can take quadratic time, so long ones go by sets."""
    if len(one) + len(other) > _MAX_DIFFED_TOKENS:
        return len(set(pairwise(one)) ^ set(pairwise(other))) // 4
    return sum(kind != "equal" for kind, *_ in _Matcher(None, one, other, autojunk=False).get_opcodes())


def _said(blocks: tuple[Code, ...]) -> Said:
    return Said("\n".join(block.said.value for block in blocks), blocks[0].said.start, blocks[-1].said.end)


def _answers_in_words(reading: Reading, context: Context) -> bool:
    """Whether the reply gives an answer in words beside its code, as in "It prints **512**"."""
    if not re.search(r"\*\*|^\W*\w{2,3}\b[,.!]", reading.text) or not reading.prose.sentences:
        return False
    # Finding the claim of a long reply is slow, and takes the request's intent anyway.
    if len(reading.prose.sentences) > SHORT_SENTENCES and context.intent.closed <= 0.5:
        return False
    claim = context.once(claim_of, reading.prose)
    return (claim.polarity is not None or bool(claim.bold.all)) and context.intent.closed > 0.5
