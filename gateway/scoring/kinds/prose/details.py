"""Puts each disputed detail of a text to the vote of the samples that speak of it."""

from collections.abc import Iterable, Mapping

from gateway.scoring.ballots import SAME, Ballot, Relation, Said
from gateway.scoring.context import Context
from gateway.scoring.kinds.prose.alignment import Clash, align
from gateway.scoring.kinds.prose.specifics import find_clashes
from gateway.text.prose import Prose, Sentence
from gateway.text.terms import Term

_RESTATED = 0.75
"""From this agreement up, another text counts as having the sentence in other words."""


def detail_ballots(texts: Mapping[int, Prose], pairs: Iterable[tuple[int, int]], context: Context) -> list[Ballot]:
    """Make a ballot for each figure, name or sentence in dispute. It counts only for the sample that states it."""
    disputed: dict[tuple[int, Sentence, Term | None], dict[int, Clash]] = {}
    for own, other in pairs:
        for clash in context.once(find_clashes, texts[own], texts[other]):
            disputed.setdefault((own, clash.sentence, clash.terms and clash.terms[0]), {})[other] = clash
    return [_ballot(*detail, against, texts, context) for detail, against in disputed.items()]


def _ballot(
    own: int,
    sentence: Sentence,
    term: Term | None,
    against: dict[int, Clash],
    texts: Mapping[int, Prose],
    context: Context,
) -> Ballot:
    def backs(text: Prose) -> bool:
        if term:
            return text.terms.has(term)
        return context.lasting(align, texts[own], text)[texts[own].sentences.index(sentence)].agreement >= _RESTATED

    backers = [at for at, text in texts.items() if at == own or (at not in against and backs(text))]
    row = dict.fromkeys(backers, SAME)
    said = dict.fromkeys(backers, Said(term.written if term else sentence.text, sentence.start, sentence.end))
    for at, (_, theirs, terms, strength, is_sure) in against.items():
        row[at] = Relation("disputed" if is_sure else "differ", contradiction=strength)
        said[at] = Said(terms[1].written if terms else theirs.text, theirs.start, theirs.end)
    return Ballot(None, said, {own: row}, is_detail=True)
