"""Numbers, quantities, dates and times, read as values."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from propcache import cached_property

from gateway.text.language import HAN, Language
from gateway.text.values.units import MONTHS, SCALES, UNITS, Unit

MAX_ROUNDING = 0.02
"""How far a rounded or converted figure may lie from another and still be the same value."""

_CALENDAR = ("month", "day", "clock")
_PLAIN = Unit("", 1)
_Bounds = tuple[float, float, float]
"""The two ends of a value, and how far rounding may have moved them."""


@dataclass(frozen=True)
class Value:
    """A point or a range. A date is up to three values: a day, a month and a plain number for the year."""

    low: float
    high: float
    unit: Unit = _PLAIN
    rounding: float = 0.0
    """How far rounding may have moved the value: half a step of the last digit that was written."""
    exact: bool = True
    """Whether it is a plain integer, which is taken as rounded only against another unit."""
    or_else: float | None = None
    """The other reading of a day or month, in a date like 03/05/1999."""

    @property
    def key(self) -> str:
        return f"#{self.unit.dimension if self.unit.dimension in _CALENDAR else ''}{self.low:.12g}"

    @property
    def base(self) -> float:
        """The value's lower end, in the base unit of its dimension."""
        return self.low * self.unit.factor + self.unit.offset

    @cached_property
    def is_date(self) -> bool:
        dimension = self.unit.dimension
        return dimension in _CALENDAR or (not dimension and self.exact and 1000 <= self.low <= 2100)

    def rivals(self, other: "Value") -> bool:
        """Whether the two could be answers to one question."""
        ours, theirs = self.unit.dimension, other.unit.dimension
        if ours == theirs:
            return True
        if ours in _CALENDAR or theirs in _CALENDAR:
            return False
        return self.low == other.low or not ((ours and theirs) or self.is_date or other.is_date)

    def equals(self, other: "Value") -> bool:
        """Whether two values are equal up to rounding and units, or one is a range that holds the other."""
        ours, theirs = self.unit, other.unit
        if ours.dimension == theirs.dimension:
            if self.or_else == other.low or other.or_else == self.low:
                return self.or_else is None or other.or_else is None
            if ours == theirs:
                return _nested(self._in_base_unit, other._in_base_unit)
            return _nested(self._converted, other._converted)
        if (ours.dimension and theirs.dimension) or not self.rivals(other):
            return False
        if _nested(self._as_written, other._as_written):
            return True
        return "ratio" in (ours.dimension, theirs.dimension) and _nested(self._converted, other._converted)

    def equals_exactly(self, other: "Value") -> bool:
        """Rounding is allowed only between units, and for the float error in "1.1 million"."""
        is_alike = self.unit == other.unit or (self.rivals(other) and _PLAIN in (self.unit, other.unit))
        if is_alike and self.or_else is None and other.or_else is None:
            ends = ((self.low, other.low), (self.high, other.high))
            if all(math.isclose(*pair, rel_tol=1e-15) for pair in ends):
                return True
            if "ratio" not in (self.unit.dimension, other.unit.dimension) or self.unit == other.unit:
                return False
        return self.equals(other)

    @cached_property
    def _as_written(self) -> _Bounds:
        return self._bounds(_PLAIN, converted=False)

    @cached_property
    def _in_base_unit(self) -> _Bounds:
        return self._bounds(self.unit, converted=False)

    @cached_property
    def _converted(self) -> _Bounds:
        return self._bounds(self.unit, converted=True)

    def _bounds(self, unit: Unit, *, converted: bool) -> _Bounds:
        slack = 0 if self.exact and not converted else min(self.rounding, MAX_ROUNDING * abs(self.low))
        return self.low * unit.factor + unit.offset, self.high * unit.factor + unit.offset, slack * unit.factor


def _nested(one: _Bounds, other: _Bounds) -> bool:
    inner, outer = (other, one) if other[1] - other[0] < one[1] - one[0] else (one, other)
    slack = (one[2] if one[2] > other[2] else other[2]) * (1 + 1e-9) + abs(outer[1]) * 1e-15
    return outer[0] - slack <= inner[0] and inner[1] <= outer[1] + slack


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


_UNSPACED = rf"{HAN}\u3040-\u30ff"
_END = rf"(?![^\W{_UNSPACED}])"
_MONTH = rf"(?:{_any_of(MONTHS)}){_END}\.?"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?!\d)"
_NTH = r"(?:st|nd|rd|th|er|º|\.)?"
_GROUPED = r"\d{1,3}(?:[,.'\u202f\u00a0]\d{3}(?!\d)){1,6}|\d{1,3}(?: \d{3}(?!\d)){2,6}|\d{1,3} 000(?!\d)"
_DECIMALS = r"\.\d{1,15}|(?<!\d,\d),\d{1,15}(?![\d,]\d|\d)"
_DIGITS = rf"(?:{_GROUPED}|\d{{1,15}})(?:{_DECIMALS})?|\.\d{{1,15}}"
# No figure starts further before its first digit than "between negative $ .5" does, so most words are passed over.
_NEAR_A_DIGIT = r"(?=\D{0,20}+\d)"
_VALUE = re.compile(
    rf"""(?<![^\W{_UNSPACED}]){_NEAR_A_DIGIT}(?<!\d\.)(?:
      (?P<iso_year>\d{{4}})[-/](?P<iso_month>1[0-2]|0?[1-9])[-/](?P<iso_day>{_DAY})T?
    | (?P<first>{_DAY})(?P<mark>[./-])(?P<second>{_DAY})(?P=mark)(?P<last>\d{{4}})(?!\d)
    | (?P<han_month>1[0-2]|0?[1-9])\ ?月(?:\ ?(?P<han_day>{_DAY})\ ?[日号])?
    | (?P<day_before>{_DAY}){_NTH}\ (?:of\ |de\ )?(?P<month_after>{_MONTH})
    | (?P<month_before>{_MONTH})(?:\ (?:the\ )?(?P<day_after>{_DAY})(?:st|nd|rd|th)?{_END}
        | (?=,?\ (?:of\ |de\ )?\d{{4}}))
    | (?P<hour>2[0-3]|[01]?\d)(?:(?::(?P<minute>[0-5]\d))?\ ?(?P<half>[ap])\.?m{_END}|:(?P<minute24>[0-5]\d)(?!\d))
    | (?P<han_half>午前|午後|上午|早上|下午|晚上)?(?P<han_hour>2[0-3]|[01]?\d)[時点](?!間)
      (?:(?P<han_minute>[0-5]?\d)分?)?
    | (?P<century>[12]?\d)(?:st|nd|rd|th)[ -]century
    | (?P<decade>\d{{3}}0)'?s{_END}
    | (?P<version>\d+(?:\.\d+)*\.(?:\d{{1,2}}|\d{{4,}})\.\d+(?:\.\d+)*|\d+\.\d+\.\d{{1,2}}(?!\d)|\d{{16,}})
    | (?P<between>between\ (?!\d{{1,2}}(?::\d\d|\ ?[ap]\.?m\b)))?
      (?P<sign>(?<![\w)%])[-\u2212](?=[\d$€£.])|minus\ |negative\ )?(?P<currency>[$€£]\ ?)?
      (?P<number>{_DIGITS})(?!\d)
      (?:(?:\ (?P<numerator>\d{{1,2}}))?/(?P<denominator>[1-9]\d{{0,5}})(?![\d/])
        | (?P<half_more>\ and\ a\ half)
        | (?:e|\ ?[x\u00d7*]\ ?10\^?)(?P<exponent>[-+]?\d{{1,2}})(?!\d)
        | (?:\ ?[-\u2013]\ ?|\ to\ |\ bis\ |(?(between)\ and\ |(?!)))[$€£]?(?P<upper>{_DIGITS})(?!\d)
        | st|nd|rd|th)?
      (?:\ (?P<power>100(?:0(?:000){{0,3}})?)(?![\d.,]\d|\d)
        | \ ?(?P<scale>{_any_of(SCALES)}|(?(currency)[mb]|(?!))){_END})?
      (?:[ -]?(?P<unit>{_any_of(UNITS)})(?:(?<=[{_UNSPACED}%])|{_END}) | (?<!\d{{3}})(?P<han_years>年))?
    )""",
    re.I | re.X,
)
_DIGIT = re.compile(r"\d")
_FACTORS = {**SCALES, "m": 1e6, "b": 1e9}
_SMALLER_PART = re.compile(r",? ?(?:and )?")


def find_values(text: str, language: Language) -> list[tuple[int, int, list[Value]]]:
    """Return the start, end and values of each figure. Spelt-out numbers must be digits already."""
    found: list[tuple[int, int, list[Value]]] = []
    for match in _VALUE.finditer(text) if _DIGIT.search(text) else ():
        if match["version"]:
            continue  # Left to be compared as a word.
        values = _calendar(match, language) if match["number"] is None else _quantities(match, language)
        goes_on = found and _SMALLER_PART.fullmatch(text, found[-1][1], match.start())
        if goes_on and (whole := _sum(found[-1][2], values)):
            found[-1] = found[-1][0], match.end(), [whole]
        else:
            found.append((match.start(), match.end(), values))
    return found


def _sum(larger: list[Value], smaller: list[Value]) -> Value | None:
    """Join the parts of `1 hour 30 minutes` or `5 feet 10 inches`."""
    first, second = larger[-1], smaller[0]
    related = len(larger) == len(smaller) == 1 and first.unit.dimension == second.unit.dimension
    if not related or not 0 < second.low * second.unit.factor < first.unit.factor or first.unit == second.unit:
        return None
    total = first.low * first.unit.factor / second.unit.factor + second.low
    return Value(total, total, second.unit, second.rounding, exact=False)


def _calendar(match: re.Match[str], language: Language) -> list[Value]:
    def point(dimension: str, number: float, or_else: float | None = None) -> Value:
        return Value(number, number, Unit(dimension, 1), or_else=or_else)

    if match["century"]:
        start = 100 * int(match["century"]) - 100
        return [Value(start, start + 100)]
    if match["decade"]:
        start = int(match["decade"])
        return [Value(start, start + (9 if start % 100 else 99))]
    if match["hour"]:
        hour = int(match["hour"]) % 12 + 12 * (match["half"].lower() == "p") if match["half"] else int(match["hour"])
        return [point("clock", 60 * hour + int(match["minute"] or match["minute24"] or 0))]
    if match["han_hour"]:
        hour = int(match["han_hour"])
        hour += 12 * (hour < 12 and match["han_half"] in ("午後", "下午", "晚上"))
        return [point("clock", 60 * hour + int(match["han_minute"] or 0))]
    if match["first"]:
        day, month, year = int(match["first"]), int(match["second"]), point("", int(match["last"]))
        if max(day, month) <= 12 and language == "en" and day != month:
            return [point("day", day, month), point("month", month, day), year]
        return [point("day", month if month > 12 else day), point("month", day if month > 12 else month), year]
    named = (match["month_after"] or match["month_before"] or "").casefold().rstrip(".")
    parts = {
        "day": match["iso_day"] or match["han_day"] or match["day_before"] or match["day_after"],
        "month": match["iso_month"] or match["han_month"] or MONTHS.get(named),
        "": match["iso_year"],
    }
    return [point(dimension, int(part)) for dimension, part in parts.items() if part]


def _quantities(match: re.Match[str], language: Language) -> list[Value]:
    number, decimals = _number(match["number"], language)
    if match["numerator"]:
        number += int(match["numerator"]) / int(match["denominator"])
    elif match["denominator"]:
        number /= int(match["denominator"])
    elif match["half_more"]:
        number += 0.5
    scale = (match["scale"] or "").lower()
    factor = float(match["power"] or _FACTORS.get(scale, 1)) * 10.0 ** int(match["exponent"] or 0)
    named = (match["currency"] or match["unit"] or ("year" if match["han_years"] else "")).strip()
    unit = UNITS.get(named.lower() + ("it" if named in ("Kb", "Mb", "Gb") else ""), _PLAIN)
    low = (-number if match["sign"] else number) * factor
    # A fraction is as exact as an integer. Trailing zeros of a large number are taken as rounding.
    zeros = len(digits := f"{number:.0f}") - len(digits.rstrip("0")) if number >= 10_000 and not decimals else 0
    rounding = 0 if match["denominator"] else 0.5 * 10.0 ** (zeros - decimals) * factor
    exact = not decimals and zeros < 3 and factor <= 1000

    def value(start: float, end: float) -> Value:
        return Value(start, end, unit, rounding, exact)

    if not match["upper"]:
        return [value(low, low)]
    high = _number(match["upper"], language)[0] * factor
    # Two years are two facts, and a falling pair is a score or a subtraction.
    is_range = low < high and not value(low, low).is_date
    return [value(low, high)] if is_range else [value(low, low), value(high, high)]


def _number(written: str, language: Language) -> tuple[float, int]:
    """Return the number and how many decimals it has, less trailing zeros."""
    if written.isdecimal():
        return float(written), 0
    parts = re.split("[.,]", re.sub(r"[^\d.,]", "", written))
    marks = re.findall("[.,]", written)
    decimal_mark = "," if language in ("de", "es", "fr", "pt") else "."
    groups_thousands = len(parts[-1]) == 3 and parts[0].strip("0") and len(set(marks)) == 1
    if not marks or (groups_thousands and (len(marks) > 1 or marks[0] != decimal_mark)):
        return float("".join(parts)), 0
    return float(f"0{''.join(parts[:-1])}.{parts[-1]}"), len(parts[-1].rstrip("0"))
