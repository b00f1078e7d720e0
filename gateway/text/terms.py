"""A sentence as the terms that carry its claim: stemmed words, names and values."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, filterfalse, pairwise
from typing import NamedTuple

import Stemmer
from propcache import cached_property

from gateway.text.language import FUNCTION_WORDS, HAN, NEGATIONS, UNSPACED, Language
from gateway.text.values import Value, find_values
from gateway.text.values.numerals import to_digits

# In Japanese, a run of katakana is a word, and hiragana is grammar of which only the negations count.
# The first branch is only a short cut for the commonest words.
_WORD = re.compile(
    r"[A-Za-z0-9]++(?=[ ,])|"
    rf"[{HAN}]|[\u30a1-\u30ff]+|ません|ない|なかっ|いいえ|\d+(?:\.\d+){{2,}}|[^\W\d_]\.(?: ?[^\W\d_]\.)+"
    rf"|(?:[^\W_{HAN}\u3040-\u30ff]++|[\u0300-\u036f\u0900-\u0dff])+"
    r"(?:\+\+|(?<=\b\w)[#+\u266f\u266d-](?!\w))?"
)
_CONTRACTED_NOT = re.compile(r"\b(?:ca|wo|(\w+))n['\u2019]t\b", re.I)
_APOSTROPHE_T = re.compile("['\u2019][tT]")
_SUPERSCRIPT = re.compile("10(?=[⁻⁰¹²³⁴-⁹])")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
# Each branch starts with a plain character, which lets a search skip the rest of the text quickly.
_NOTATION = re.compile(
    r"\\(?:boxed|text|mathrm|mathbf)\b|\\[,!]|\\(?=[$%])|\{(?<=\d\{)(?=,)|\}(?<=,\})|\$(?=\\)|\$(?<=\}\$)|\*\*"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_GOES_ON = re.compile(r" \w|['\u2019]")
_MAX_SCANNED_VALUES = 64
_stemmers = threading.local()


class Term(NamedTuple):
    key: str
    is_name: bool = False
    value: Value | None = None
    written: str = ""

    @property
    def is_specific(self) -> bool:
        """Whether the term is a name, or an identifier such as `b12` or `3.11.7`."""
        return self.is_name or (not self.value and any(map(str.isdigit, self.key)))


class Terms:
    """Terms in the order written, with the views that comparisons need."""

    def __init__(self, terms: Iterable[Term], negations: int = 0) -> None:
        self.all = tuple(terms)
        self.negations = negations

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset([term.key for term in self.all])

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset([term.key for term in self.all if term.value is None])

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple([term.key for term in self.all if term.is_name])

    @cached_property
    def values(self) -> tuple[Value, ...]:
        return tuple([term.value for term in self.all if term.value])

    @cached_property
    def name_letters(self) -> dict[str, frozenset[str]]:
        """Each name once, with the letters that it uses."""
        return {name: frozenset(name) for name in set(self.names)}

    @cached_property
    def initials(self) -> str:
        """The first letter of each name, and a space for every other term."""
        return "".join([term.key[0] if term.is_name else " " for term in self.all])

    @cached_property
    def name_before(self) -> dict[str, str]:
        """For each name that follows another, that other."""
        return {last.key: first.key for first, last in pairwise(self.all) if first.is_name and last.is_name}

    @cached_property
    def run_together(self) -> str:
        """The keys as one text, each after a space, for finding a key by its beginning."""
        return "".join([f" {term.key}" for term in self.all])

    @cached_property
    def unspaced(self) -> str:
        return self.run_together.replace(" ", "")

    @cached_property
    def unnumbered(self) -> frozenset[str]:
        """The words that end in digits, such as a footnote's number, with those digits removed."""
        return frozenset(word.rstrip("0123456789") for word in self.words if word[-1].isdigit())

    def has(self, term: Term) -> bool:
        return self.has_value(term.value) if term.value else term.key in self.keys

    def has_value(self, value: Value) -> bool:
        # Rounding and units need a scan, which is kept to texts of a few sentences so that time stays linear.
        if len(self.values) > _MAX_SCANNED_VALUES:
            return value.key in self.keys
        return any(map(value.equals, self.values))

    def beside(self, first: int, last: int | None = None) -> set[tuple[str, str]]:
        """The keys just before and just after the term at `first`, or the run of terms from there to `last`."""
        before, after = self.all[:first][-1:], self.all[(first if last is None else last) + 1 :][:1]
        return {("before", term.key) for term in before} | {("after", term.key) for term in after}

    def term_of(self, value: Value) -> Term:
        return next(term for term in self.all if term.value is value)

    def spelling(self) -> str:
        return " ".join(dict.fromkeys(term.written for term in self.all))

    def without(self, given: "Terms") -> "Terms":
        """Drop the terms that were given. A figure with a unit needs one there too: "60 kg" is not in "the KP-60"."""
        measured = {value.key for value in given.values if value.unit.dimension}
        kept = (
            it for it in self.all if it.key not in (measured if it.value and it.value.unit.dimension else given.keys)
        )
        return Terms(kept, self.negations)

    def missing_from(self, other: "Terms") -> "Terms":
        return Terms(filterfalse(other.has, self.all))

    def share_in(self, other: "Terms") -> float:
        """The share of these terms that the other has too; 1 if there are none."""
        return sum(map(other.has, self.all)) / len(self.all) if self.all else 1.0


def joined(parts: Iterable[Terms]) -> Terms:
    listed = list(parts)
    return Terms(chain.from_iterable(part.all for part in listed), sum(part.negations for part in listed))


def overlap(ours: frozenset[object], theirs: frozenset[object]) -> float:
    """Return Dice's coefficient, which is 1 for equal sets and 0 for sets with nothing in common."""
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours or theirs else 1.0


def read_terms(text: str, language: Language) -> Terms:
    text = _LATEX_FRACTION.sub(r"\1/\2", _SURROGATE.sub("", _NOTATION.sub("", _SUPERSCRIPT.sub("10^", text))))
    text = unicodedata.normalize("NFKC", text.replace("\uff0c", ", ")).replace("\u2044", "/").replace("^\u2212", "^-")
    text = to_digits(_CONTRACTED_NOT.sub(r"\1 not", text) if _APOSTROPHE_T.search(text) else text, language)
    terms: list[Term] = []
    position = 0
    for start, end, values in find_values(text, language):
        terms += _words(text, position, start, language)
        terms += [Term(value.key, value=value, written=text[start:end]) for value in values]
        position = end
    terms += _words(text, position, len(text), language)
    kept = [term for term in terms if term.key]
    return Terms(kept, negations=len(terms) - len(kept))


def _words(text: str, start: int, end: int, language: Language) -> list[Term]:
    """Return the terms between two offsets. A negation is a term with no key."""
    if start > 0 and end < len(text) and text[start:end] == " x ":
        return [Term(_stem("times", language), written="x")]
    terms = []
    for match in _WORD.finditer(text, start, end):
        term, is_function_word = _read_word(match[0], language)
        if not is_function_word or (term.is_name and _is_label(term.written, match)):
            terms.append(Term._make(term))  # A copy, so that `is` tells two uses of one word apart.
    return terms


@lru_cache(maxsize=50_000)
def _read_word(written: str, language: Language) -> tuple[Term, bool]:
    """Return the word's term, and whether it is spelt like a function word."""
    word = re.sub("[. ]", "", written) if written.endswith(".") else written
    lower = word.casefold()
    if lower in NEGATIONS[language]:
        return Term(""), False
    return Term(_stem(lower, language), is_name=word != word.lower(), written=word), lower in FUNCTION_WORDS[language]


def _is_label(word: str, match: re.Match[str]) -> bool:
    """`US`, `WHO`, `vitamin A` and `World War I` only look like function words."""
    if not word.isupper():
        return False
    ends_phrase = not _GOES_ON.match(match.string, match.end())
    return not match.string.isupper() if len(word) > 1 else ends_phrase or (match.start() > 0 and word != "I")


def _stem(word: str, language: Language) -> str:
    if language in (*UNSPACED, "other"):
        return word
    if not hasattr(_stemmers, language):  # A stemmer may be used by one thread only.
        setattr(_stemmers, language, Stemmer.Stemmer(language, 0))
    plain = "".join(filterfalse(unicodedata.combining, unicodedata.normalize("NFKD", word)))
    return str(getattr(_stemmers, language).stemWord(plain or word))
