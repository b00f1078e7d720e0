"""Finds where two texts state one thing differently: a figure, a name, a negation, or a word for its opposite."""

from itertools import permutations, product

from gateway.models.turns import checkpoint
from gateway.scoring.context import Context
from gateway.scoring.kinds.prose.alignment import Clash, Match, align, may_vary
from gateway.scoring.kinds.prose.figures import MAX_FIGURES, swapped_figures
from gateway.text import clashes
from gateway.text.negation import denied_keys
from gateway.text.prose import Prose, Sentence
from gateway.text.terms import Term, overlap

_RELATED, _SAME_SUBJECT = 0.5, 0.75
"""From these embedding similarities up, two sentences are related, or have the same subject."""
_OF_ONE_SUBJECT = 0.15
"""Opposites embed much alike, and more so than this."""
_FEW_WORDS = 2
_NAME_WORDS = 3
_SOLE_NAME_STRENGTH = 0.2
_SAME_STATEMENT, _SAME_BUT_FOR_NAMES = 0.6, 0.9
"""From these overlaps of their terms up, two sentences make one statement, or differ only in names."""
_CONTRADICTED = 0.95
"""The NLI model gives less than this to two details that are merely different."""


def find_clashes(one: Prose, other: Prose, context: Context) -> list[Clash]:
    found = list(swapped_figures(one, other, context))
    settled, unsettled = {clash.sentence for clash in found if clash.is_sure}, []
    for sentence, match in zip(one.sentences, context.lasting(align, one, other), strict=True):
        checkpoint()
        if not match.rival or sentence.is_heading or sentence in settled:
            continue
        ours, theirs = sentence.terms, match.rival.terms
        is_denied = len(ours.keys) > 1 and clashes.flips_negation(ours, theirs)
        if is_denied or _changes_figures_alone(sentence, match.rival):
            found.append(Clash(sentence, match.rival))
        elif context.once(may_vary, one, other):
            of_names = _sole_names(sentence, match, one, other)
            # Of two names, the one that the request does not hold may be made up.
            if of_names and of_names.terms and len({context.mentions(it.written) for it in of_names.terms}) > 1:
                found.append(of_names)
        elif of_names := _swapped_names(sentence, match.rival, one, other):
            found.append(of_names)
        else:
            if _may_contradict(sentence, match.rival, context) and _are_near(
                sentence, match.rival, match.similarity, context
            ):
                unsettled.append(Clash(sentence, match.rival))
            if not found or found[-1].sentence is not sentence:
                found += filter(None, [_sole_names(sentence, match, one, other)])
    return found + (_contradictions(unsettled, context) if context.models.reads(context.language) else [])


def _changes_figures_alone(sentence: Sentence, rival: Sentence) -> bool:
    """Whether the figures have changed places, or differ and are too many to be compared one by one."""
    ours, theirs = sentence.terms, rival.terms
    is_data = len(ours.values) == len(theirs.values) > MAX_FIGURES and ours.words == theirs.words
    return clashes.moves_values(ours, theirs) or (is_data and ours.keys != theirs.keys)


def _swapped_names(sentence: Sentence, rival: Sentence, one: Prose, other: Prose) -> Clash | None:
    """Find two names or identifiers in the same place. Each must be missing from all of the other text."""
    ours, theirs = sentence.terms, rival.terms
    is_title_or_formula = sentence.text.istitle() or "\\" in sentence.text
    if len(ours.keys & theirs.keys) < 2 or ours.negations != theirs.negations or is_title_or_formula:
        return None
    if not ((mine := _own_names(sentence, other)) and (yours := _own_names(rival, one))):
        return None
    rest = overlap(ours.keys - {it.key for it in mine.values()}, theirs.keys - {it.key for it in yours.values()})
    places = [
        (name, other_name)
        for (ours_at, name), (theirs_at, other_name) in product(mine.items(), yours.items())
        if ours.beside(ours_at) & theirs.beside(theirs_at) and not _abbreviates(name, other_name)
    ]
    if not places or rest < _SAME_STATEMENT or not clashes.in_order(ours, theirs):
        return None
    # Two true sentences often name different things beside a shared opening.
    is_sure = rest >= _SAME_BUT_FOR_NAMES
    return Clash(sentence, rival, places[0], 1.0 if is_sure else rest / 2, is_sure)


def _sole_names(sentence: Sentence, match: Match, one: Prose, other: Prose) -> Clash | None:
    """Two sentences on one fact each have one name that the other text lacks. That is worth more samples."""
    rival = match.rival
    if not rival or match.similarity < _RELATED or sentence.text.istitle():
        return None
    shared = [term for term in sentence.terms.all if rival.terms.has(term)]
    if len(shared) < 2 and not any(term.value and term.value.is_date for term in shared):
        return None
    if not ((mine := _own_names(sentence, other)) and (yours := _own_names(rival, one))):
        return None
    if not all(max(names) - min(names) < min(len(names) + 1, _NAME_WORDS) for names in (mine, yours)):
        return None
    return Clash(sentence, rival, (mine[max(mine)], yours[max(yours)]), _SOLE_NAME_STRENGTH, is_sure=False)


def _abbreviates(one: Term, other: Term) -> bool:
    """Whether one name is short for the other, as "BC" is for "BCE"."""
    short, long = sorted((one.written, other.written), key=len)
    return short.isalpha() and short.isupper() and long.startswith(short) and not set(long) <= set("IVX")


def _own_names(sentence: Sentence, other: Prose) -> dict[int, Term]:
    """Find the names that the other text lacks, by position. The first word's capital does not make it a name."""
    terms = sentence.terms.all
    first = 1 if terms and sentence.text.lstrip("*").startswith(terms[0].written) and terms[0].key.isalpha() else 0
    named = {at: term for at, term in enumerate(terms) if term.is_specific and at >= first}
    if all(term.key in other.terms.keys for term in named.values()):
        return {}
    unmatched = clashes.unmatched(sentence.terms, other.terms).keys
    return {at: term for at, term in named.items() if term.key in unmatched}


def _may_contradict(sentence: Sentence, rival: Sentence, context: Context) -> bool:
    """A contradiction changes little. Sentences that differ in more are not worth the NLI model's time."""
    ours, theirs = sentence.terms, rival.terms
    fewer, more = sorted((len(ours.words - theirs.words), len(theirs.words - ours.words)))
    if ours.negations != theirs.negations:
        is_close = overlap(ours.keys, theirs.keys) >= _SAME_STATEMENT
        return is_close and (more <= _FEW_WORDS or _denies(sentence, rival) or _denies(rival, sentence))
    if fewer == 1 and more <= _FEW_WORDS and ours.keys & theirs.keys:
        return _takes_the_place(sentence, rival, context)
    return not more and not clashes.in_order(ours, theirs)


def _are_near(sentence: Sentence, rival: Sentence, similarity: float, context: Context) -> bool:
    """Skimming sets "The plan was approved" far from "The plan was rejected", so the whole model has the last word."""
    if similarity >= _SAME_SUBJECT or overlap(sentence.terms.keys, rival.terms.keys) >= _SAME_STATEMENT:
        return True
    models = context.models
    return models.reads(context.language) and models.similarity(sentence.text, rival.text) >= _SAME_SUBJECT


def _denies(sentence: Sentence, rival: Sentence) -> bool:
    return not denied_keys(sentence.text, sentence.language).isdisjoint(rival.terms.keys)


def _takes_the_place(sentence: Sentence, rival: Sentence, context: Context) -> bool:
    """Whether the words that differ may be opposites: they have a neighbour in common, or a subject."""
    beside: list[set[str]] = []
    words: list[str] = []
    for ours, theirs in permutations((sentence.terms, rival.terms)):
        own = [at for at, term in enumerate(ours.all) if not term.value and term.key not in theirs.keys]
        beside.append({key for at in own for _, key in ours.beside(at)})
        words.append(" ".join(ours.all[at].written for at in own))
    if beside[0] & beside[1] or not context.models.reads(context.language):
        return True
    one, other = context.models.skim(words, context.language)
    return bool(one @ other >= _OF_ONE_SUBJECT)


def _contradictions(unsettled: list[Clash], context: Context) -> list[Clash]:
    """Keep the clashes in which the NLI model finds a contradiction both ways. It gets them in batches."""
    unsettled = [it for it in unsettled if not context.models.has_cleared(it.sentence.text, it.theirs.text)]
    for order in (min, max):
        texts = [(clash.sentence.text, clash.theirs.text) for clash in unsettled]
        found = context.models.infer_all([order(pair, pair[::-1]) for pair in texts])
        unsettled = [
            clash._replace(strength=min(clash.strength, strength))
            for clash, (_, strength) in zip(unsettled, found, strict=True)
            if strength > _CONTRADICTED
        ]
    return unsettled
