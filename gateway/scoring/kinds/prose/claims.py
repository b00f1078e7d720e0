"""Finds the claim in a reply: the words that give its direct answer."""

import re
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from propcache import cached_property

from gateway.scoring.context import Context
from gateway.scoring.kinds.refusals import answering
from gateway.text.courtesies import is_courtesy, is_pleasantry
from gateway.text.cues import cue
from gateway.text.markdown import stressed
from gateway.text.prose import Prose, Sentence
from gateway.text.questions import assents, polarity_of
from gateway.text.sentences import MAX_SENTENCE_CHARS
from gateway.text.terms import Terms, joined, read_terms

SHORT_SENTENCES = 2
BARE_TERMS = 4
"""An answer that adds no more than this to the request is a thing, not a statement."""
_OPENING_SENTENCES = 3
"""The direct answer comes this early."""
_LONG_WORDS, _LONG_SENTENCES = 100, 3
_MAX_LISTED = 30
_MAIN_TERMS = 3
_CLAUSE_END = re.compile(r",(?!\d)|[;!\uff0c\uff1b。]|(?<=[\w*`)][\w*`)])\. ")
_OPENS_WITH_NOT = cue(r"\W*(?:unfortunately |sadly |i'm afraid )?(?:not|never)\b(?! only| a problem| to worry)")
_REGRET = cue(r"\W*(?:unfortunately|sadly|i'm afraid|leider|malheureusement|lamentablemente|infelizmente)\W*")
_SETTING = cue(r"\W*(?:in|on|at|as|by|for|from|with|if|when|after|before|during|according|based|per)\b")


@dataclass(frozen=True, eq=False)
class ProseClaim:
    text: str
    start: int
    end: int
    terms: Terms
    given: Terms
    """The terms of the request, which an answer may repeat without claiming anything."""
    prose: Prose
    is_whole: bool = True
    """The reply says nothing else, courtesies apart."""

    @cached_property
    def polarity(self) -> bool | None:
        return polarity_of(self.text)

    @cached_property
    def added(self) -> Terms:
        return self.terms.without(self.given)

    @cached_property
    def bold(self) -> Terms:
        """The terms in bold that the request does not have."""
        parts = (read_terms(part[1], self.prose.language) for part in stressed(self.text))
        return joined(parts).without(self.given)

    @cached_property
    def focus(self) -> Terms:
        """The terms likeliest to be the answer: those in bold, else the first new name, else the first new terms."""
        added = self.added.all
        from_name = dropwhile(lambda term: not term.is_name, added)
        name = Terms(takewhile(lambda term: term.is_name, from_name))
        return self.bold if self.bold.all else name if name.all else Terms(added[:2])

    @cached_property
    def clauses(self) -> list[tuple[str, Terms]]:
        parts = (part for part in _CLAUSE_END.split(self.text) if any(map(str.isalnum, part)))
        return [(part, read_terms(part, self.prose.language)) for part in parts]

    @cached_property
    def lead(self) -> Terms:
        """The new terms in bold, or else those of the first clause that does more than set the scene."""
        clauses = (terms.without(self.given) for text, terms in self.clauses if not _SETTING.match(text))
        return self.bold if self.bold.all else next((added for added in clauses if added.all), Terms(()))

    @property
    def main(self) -> Terms:
        """The `lead` where it is an answer by itself, as in "Rabat, although Casablanca is larger"."""
        return self.lead if len(self.lead.all) <= _MAIN_TERMS and not self.lead.negations else Terms(())

    @property
    def opens_with_answer(self) -> bool:
        """Whether the claim has a bold part, or a first clause too short to be anything but the answer."""
        return bool(self.bold.all) or len(self.clauses[0][1].all if self.clauses else ()) <= _MAIN_TERMS

    @cached_property
    def leaning(self) -> bool | None:
        """The claim's answer to a yes-or-no question, which it may give without either word."""
        if self.polarity is not None:
            return self.polarity
        if self.prose.sentences and assents(self.prose.sentences[0].text) and not self.terms.negations:
            return True
        text, terms = next(
            ((text, terms) for text, terms in self.clauses if not (is_courtesy(text) or _REGRET.fullmatch(text))),
            ("", Terms(())),
        )
        if terms.negations % 2 and not self.given.negations:
            # "It is not refundable" denies the question, and "There is no risk" may not.
            is_about_it = terms.keys & self.given.keys or not terms.all or _OPENS_WITH_NOT.match(text)
            return False if is_about_it else None
        return True if terms.keys == self.given.keys and terms.all and not terms.negations else None

    @property
    def is_bare(self) -> bool:
        return len(self.added.all) <= BARE_TERMS

    @property
    def is_direct(self) -> bool:
        """Whether the claim is plainly the answer, and not the first step towards one."""
        is_marked = self.bold.all or self.polarity is not None or len(self.added.all) <= 2
        return bool(self.is_whole or is_marked or self.given.share_in(self.terms) >= 0.5)

    @property
    def is_of_long_reply(self) -> bool:
        return self.prose.length > _LONG_WORDS or len(self.prose.sentences) > _LONG_SENTENCES


def claim_of(prose: Prose, context: Context) -> ProseClaim:
    body = context.once(answering, prose)
    if not body:
        text = prose.text.strip()[:MAX_SENTENCE_CHARS]
        start = prose.text.find(text)
        return ProseClaim(text, start, start + len(text), Terms(()), context.ask.given, prose)
    said = [sentence for sentence in body[: 2 * _MAX_LISTED] if not _is_small_talk(sentence)] or body
    if not (is_whole := len(said) <= SHORT_SENTENCES):
        said = _direct_answer(said, context)
    text, terms = " ".join(sentence.text for sentence in said), joined(sentence.terms for sentence in said)
    if polarity_of(text) is False:
        terms = Terms(terms.all, max(0, terms.negations - 1))
    return ProseClaim(text, said[0].start, said[-1].end, terms, context.ask.given, prose, is_whole)


def _direct_answer(said: list[Sentence], context: Context) -> list[Sentence]:
    if said[0].listed:
        return list(takewhile(lambda sentence: sentence.listed, said[:_MAX_LISTED]))
    intent, given = context.intent, context.ask.given
    opening = said[:_OPENING_SENTENCES]
    if intent.yes_no > 0.5:  # Without the word itself, the yes or no may be spread over the opening.
        return [it for it in opening if polarity_of(it.text) is not None][:1] or opening[:SHORT_SENTENCES]

    def rank(sentence: Sentence) -> tuple[bool, ...]:
        added = sentence.terms.without(given)
        answers = bool(added.values if intent.value > 0.5 else added.all)
        # An answer tends to repeat the question: "Many think of Sydney. The capital is Canberra."
        repeats = given.share_in(sentence.terms) >= 0.5
        return answers, answers and bool(stressed(sentence.text)), repeats or sentence is said[0]

    return [max(opening, key=rank)]


def _is_small_talk(sentence: Sentence) -> bool:
    """Whether a sentence only opens or closes a reply, as "Sure!" and "Hope that helps" do."""
    text = sentence.text
    if polarity_of(text) is not None or stressed(text) or (sentence.terms.values and not sentence.leads_in):
        return False
    if text.endswith(("?", "\uff1f")) or not sentence.terms.all:
        return True
    if sentence.terms.negations:
        return False
    is_polite = is_pleasantry(text) or (is_courtesy(text) and len(sentence.terms.all) <= BARE_TERMS)
    names_something = any(term.is_name for term in sentence.terms.all[1:])
    return (is_polite and not names_something) or sentence.is_heading or text.rstrip("*").endswith((":", "\uff1a"))
