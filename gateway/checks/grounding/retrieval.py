"""Finds the passages that bear on a statement: by terms first, and only among those by meaning."""

from dataclasses import dataclass

import numpy as np
from propcache import cached_property

from gateway.checks.grounding.context import ContextIndex, Passage
from gateway.checks.grounding.statements import Statement
from gateway.models.turns import checkpoint
from gateway.scoring.model_cache import ModelCache
from gateway.text.tables.delimited import FIGURE
from gateway.text.terms import Term

_CANDIDATES = 16
_PASSAGES = 5
_RELATED = 0.5
_PREMISE_CHARS = 520


@dataclass(frozen=True, eq=False)
class Retrieval:
    statement: Statement
    context: ContextIndex
    candidates: list[Passage]
    """Every passage that was looked at."""
    nearest: list[Passage]
    """The best match, and then those that add most to it."""
    similarity: float | None
    """The similarity of the passage closest in meaning, or None where the models cannot read the texts."""

    @cached_property
    def missing(self) -> list[Term]:
        """The statement's terms that the context holds nowhere."""
        return [term for term in {term.key: term for term in self.statement.terms.all}.values() if not self._has(term)]

    @cached_property
    def covered(self) -> float:
        """The largest share of the statement that one passage holds."""
        return float(self.context.coverage(self.statement.keys).max(initial=0))

    @cached_property
    def absent_share(self) -> float:
        """The share of the statement's terms that are missing. For a bare answer, the question's terms count too."""
        statement = self.statement
        unknown = sum(key not in self.context for key in statement.topic.keys)
        return max(len(self.missing) / len(statement.terms.keys), (len(self.missing) + unknown) / len(statement.keys))

    @property
    def rests_on_a_field(self) -> bool:
        return bool(self.deciding and self.deciding.label)

    @property
    def is_readable(self) -> bool:
        return self.similarity is not None

    @cached_property
    def is_quoted(self) -> bool:
        """Whether the nearest passage has the statement word for word, and under no further negation."""
        statement = self.statement
        if not self.nearest or statement.kind == "no":
            return False
        best = self.nearest[0]
        if statement.topic.all:
            is_same_cell = best.piece.row is not None and statement.text.rpartition(": ")[2] == best.said
            return is_same_cell and statement.topic.keys <= best.terms.keys | best.about
        return (
            statement.terms.share_in(best.terms) == 1
            and statement.text.lower().rstrip(".!") in best.piece.text.lower()
            and best.denied & statement.terms.keys == statement.denied
        )

    @property
    def deciding(self) -> Passage | None:
        """The nearest passage, unless it is about something else."""
        if not self.nearest:
            return None
        best = self.nearest[0]
        return best if best.terms.keys & self.statement.keys or (self.similarity or 0) >= _RELATED else None

    def quotes(self, first: Passage | None) -> list[str]:
        """The nearest passages as a judge should read them."""
        groups = (self.with_antecedent(passage) for passage in ([first] if first else []) + self.nearest)
        return list(dict.fromkeys(" ".join(one.piece.as_quote() for one in group) for group in groups))

    @cached_property
    def premise(self) -> str:
        """The text that the NLI model reads: as many of the nearest passages as fit, in the context's order."""
        chosen: dict[int, Passage] = {}
        for passage in self.nearest:
            if chosen and self._is_in_other_row(passage):
                continue
            wanted = self.with_antecedent(passage)
            if not chosen or sum(len(one.said) for one in {*chosen.values(), *wanted}) <= _PREMISE_CHARS:
                chosen |= {one.at: one for one in wanted}
        return self.as_text([chosen[at] for at in sorted(chosen)])

    def with_antecedent(self, passage: Passage) -> list[Passage]:
        return self.context.passages[passage.at - passage.points_back : passage.at + 1]

    def as_text(self, passages: list[Passage]) -> str:
        """Join passages into a text. Their subject is added where the statement mentions it and they do not."""
        unnamed = self.statement.keys.difference(*(passage.terms.keys for passage in passages))
        parts, named = [], ""
        for passage in passages:
            if passage.about & unnamed and passage.piece.subject not in ("", named):
                parts.append((named := passage.piece.subject).rstrip(":") + ":")
            parts.append(self._respelt(passage))
        return " ".join(parts)

    def _is_in_other_row(self, passage: Passage) -> bool:
        """The model would take the cell of a row that the statement does not mention for a contradiction."""
        row, best = passage.piece.row, self.nearest[0].piece.row
        is_mentioned = (passage.about | passage.value.keys) & self.statement.keys
        return None not in (row, best) and row != best and not is_mentioned

    def _respelt(self, passage: Passage) -> str:
        """A cell's number is put as the statement writes it: to the model, 12.5 contradicts 12.50."""
        is_number = passage.piece.row is not None and FIGURE.fullmatch(passage.piece.text)
        value = passage.value.all[0].value if is_number and len(passage.value.all) == 1 else None
        for term in self.statement.terms.all:
            if value and term.value and term.key == value.key and term.value.equals_exactly(value):
                return passage.piece._replace(text=term.written).as_sentence()
        return passage.said

    def _has(self, term: Term) -> bool:
        if term.value:
            return any(passage.terms.has(term) for passage in self.candidates)
        return term.key in self.context or term.key in self.context.compounds


def gather(statement: Statement, context: ContextIndex, models: ModelCache) -> Retrieval:
    checkpoint()
    if not context.passages:
        return Retrieval(statement, context, [], [], None)
    coverage = context.coverage(statement.keys)
    places = np.argsort(-coverage, kind="stable")[:_CANDIDATES].tolist()
    holders = (context.holding(term.key) for term in statement.terms.all)
    places += [int(found[coverage[found].argmax()]) for found in holders if len(found)]
    candidates = [context.passages[at] for at in dict.fromkeys(places)]
    closeness = dict.fromkeys(candidates, 0.0)
    readable = [passage for passage in candidates[:_CANDIDATES] if models.reads(statement.language, passage.language)]
    if readable:
        vectors = models.embed([statement.text, *(passage.said for passage in readable)])
        closeness.update(zip(readable, (vectors[1:] @ vectors[0]).tolist(), strict=True))
    merit = {passage: coverage[passage.at] + closeness[passage] / 2 for passage in candidates}
    nearest = _cover(statement, context, merit)
    is_read = models.reads(statement.language, nearest[0].language)
    return Retrieval(statement, context, candidates, nearest, max(closeness.values()) if is_read else None)


def _cover(statement: Statement, context: ContextIndex, merit: dict[Passage, float]) -> list[Passage]:
    """Choose, one at a time, the passage that holds most of what those before it lack."""
    lacking = {key: context.weight(key) for key in sorted(statement.keys)}
    total = sum(lacking.values())

    def gain(passage: Passage) -> float:
        return merit[passage] / 3 + sum(weight for key, weight in lacking.items() if key in passage.terms.keys) / total

    chosen = [max(merit, key=merit.__getitem__)]
    while len(chosen) < min(_PASSAGES, len(merit)):
        lacking = {key: weight for key, weight in lacking.items() if key not in chosen[-1].terms.keys}
        chosen.append(max((passage for passage in merit if passage not in chosen), key=gain))
    return chosen
