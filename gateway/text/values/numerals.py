"""Rewrites numbers that are spelt out as digits."""

import re
import unicodedata

from text_to_num import alpha2digit

from gateway.text.language import UNSPACED, Language

# Alone, these are far more often an article, a pronoun or a unit than a number.
_AMBIGUOUS = re.compile(
    r"\b(?:(?:no|the|this|that|which|each|any) one\b(?![ -](?:hundred|thousand|[mb]illion))"
    r"|(?<![\w-] )(?<!-)one (?:of|another|who|that|can)\b|(?<=is )one of\b|(?<=as )one of\b"
    r"|(?<=[\da] )second\b|(?<=per )second\b|(?<=one )second\b|(?<=\d )segundos?\b"
    r"|(?<![ye] )(?:un[ae]?|uma?)\b(?! mil))",
    re.I,
)
_IDIOMS = {
    "half an hour": "30 minutes",
    "half a": "0.5",
    "twice": "2 times",
    "once daily": "1 time daily",
    "once a": "1 time a",
    "an hour and a half": "90 minutes",
    "noon": "12:00",
    "midnight": "00:00",
}
_IDIOM = re.compile(rf"\b(?:{'|'.join(_IDIOMS)})\b", re.I | re.A)
# Every idiom and every ambiguous phrase holds one of these, and few sentences do.
_MAY_NEED_CARE = re.compile(rf"one|second|segundo|u[nm][ae]?\b|{'|'.join(_IDIOMS)}")
_HIDE = "\u2060"
_SPOKEN_YEAR = re.compile(r"(?<![\d.,])(1[1-9]|20) ([1-9]\d)(?![\d.,]\d|\d)")
_HAN_DIGITS = "零〇一二两三四五六七八九"
_HAN_NUMBER = re.compile(rf"(?<![\d.])(?:百分之)?[{_HAN_DIGITS}十][{_HAN_DIGITS}十百千万亿]*(?:点[{_HAN_DIGITS}]+)?")


def to_digits(text: str, language: Language) -> str:
    if language in UNSPACED:
        return _HAN_NUMBER.sub(_han_number, re.sub(r"百分之(\d+(?:\.\d+)?)", r"\1%", text))
    if language == "other":
        return text
    hidden = text
    if _MAY_NEED_CARE.search(text.casefold()):
        text = _IDIOM.sub(lambda match: _IDIOMS[match[0].lower()], text)
        hidden = _AMBIGUOUS.sub(lambda match: re.sub(r"\b(\w)(?=\w)", rf"\1{_HIDE}", match[0]), text)
    written: str = alpha2digit(hidden, language, 0).replace(_HIDE, "")
    if written == text:
        return text
    return _SPOKEN_YEAR.sub(lambda match: match[0] if match[0] in text else match[1] + match[2], written)


def _han_number(match: re.Match[str]) -> str:
    numeral = match[0].removeprefix("百分之")
    following = match.string[match.end() : match.end() + 1]
    if numeral == "一" == match[0] and following not in ("", *"。年月日天米岁次倍"):
        return numeral  # Part of a word, or the article.
    whole, _, decimals = numeral.replace("两", "二").partition("点")
    number = _han_digits(whole) if set(whole) <= set(_HAN_DIGITS) else str(_han_integer(whole))
    return number + (f".{_han_digits(decimals)}" if decimals else "") + ("" if numeral == match[0] else "%")


def _han_digits(digits: str) -> str:
    return "".join(str(int(unicodedata.numeric(digit))) for digit in digits)


def _han_integer(numeral: str) -> int:
    total = section = digit = 0
    for value in (int(unicodedata.numeric(character)) for character in numeral):
        if value < 10:
            digit = value
        elif value < 10_000:
            section, digit = section + (digit or 1) * value, 0
        else:
            lower = total % value
            total, section, digit = total - lower + (lower + section + digit) * value, 0, 0
    return total + section + digit
