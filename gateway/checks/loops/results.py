"""What a tool's result says: whether it is an error, an acknowledgement or a wait, and whether it is new."""

import re
from collections.abc import Hashable
from hashlib import blake2b

_EDGE_CHARS = 400
"""A result gives its status at its start or its end. An error in the middle is usually part of a file or a log."""
_BRIEF_CHARS = 200

# Every repetition is bounded or ends its pattern, so that matching is linear in the text.
_VOLATILE_NUMBER = re.compile(
    r"""[0-9](?<![\w.][0-9])(?=[0-9.]{0,32}+(?:[-/:xhmnuµs]|\ [mnuµs])|[5-9][0-9]{8})(?:
        \d{3}[-/]\d\d[-/]\d\d[T\ ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?
      | \d?:\d\d:\d\d(?:[.,]\d{1,9})?
      | (?<=0)x[0-9a-fA-F]{6,16}\b
      | (?<=1)[5-9]\d{8}(?:\d{3}|\.\d{1,9})?\b
      | (?:\d{0,2}h\ ?\d)?(?:\d{0,2}m\ ?\d)?\d{0,11}(?:\.\d{1,20})?\ ?(?:[nuµm]?s|secs?|(?:milli)?seconds?)\b
    )""",
    re.VERBOSE,
)
_VALUE = r"""\\?["']? ?[:=] {0,4}\\?["']?"""
_VOLATILE_BY_CUE = {
    cue: re.compile(pattern)
    for cue, pattern in {
        "pid": rf"(?i)pid(?<![a-oq-z]pid)(?:{_VALUE}| )\d+",
        "process": rf"(?i)process(?:[_ ]?id)?(?:{_VALUE}| )\d{{3,7}}\b(?![ /][a-z]{{0,12}}s\b)",
        **{
            name: rf"(?i){name}\w{{0,12}}{_VALUE}\d[\d.]*"
            for name in ("duration", "elapsed", "latency", "took", "timestamp", "uptime", "time_", "timems")
        },
        "_ms": rf"_ms{_VALUE}\d[\d.]*",
        **{
            name: rf"(?i){name}[_ -]?id{_VALUE}[\w-]+"  # These name the attempt, not its outcome.
            for name in ("request", "trace", "correlation", "chunk")
        },
        # A temporary name has a random part. /tmp/report1.txt is a name that someone chose.
        "tmp": r"tmp(?:[.-]?[^\W_]\w{5,11}|_\w{7}|/(?:\w{1,20}[-_.])?(?=\d{0,7}[a-f])(?=[a-f]{0,7}\d)[\da-f]{6,32})\b",
        "pytest-": r"pytest-\d+",
        '", line ': r'", line \d+',  # An edit moves the lines of an unchanged trace.
    }.items()
}
_TIME_AS_ANSWER = re.compile(
    r"[\ds] (?:left|remaining|to go|per loop)\b|s/op\b"
    r"|(?<![a-z])(?:eta|left|remaining|mean|median|avg|average)(?:_[a-z]{1,8})?\W{1,4}\d"
)
_UUID = re.compile(r"-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}\b")

_EXIT_CODE = re.compile(r"(?:exit(?:ed with)?|return)[ _]?(?:code|status)\W{1,4}?(-?\d{1,3})\b")
_NO_ERROR = re.compile(
    r"\b(?:0|no|zero|without) (?:\w{1,12} )?(?:errors?|fail\w{0,4})"
    r"|(?:errors?|fail\w{0,4}|exceptions?)\\?[\"']? ?[:=] ?(?:0\b|null|none|false|\[\]|\{\}|\"\"|'')"
)
_HEADINGS = ("error", "fail", "fatal", "panic", "exception", "invalid", "cannot", "could not", "unable to")
_HEADING = re.compile(
    r"""(?:^|[:>\[{]\ ?["']?|,\ ?["'](?=error)|\\n)
        (?:error|fail(?:ed|ure)?|fatal|panic|exception|invalid|cannot|could\ not|unable\ to)(?![\w.(/-]|\ =|\ handl)""",
    re.VERBOSE | re.MULTILINE,
)
_FAULT = re.compile(r"(?:error|exception)(?::\ \S|\[)|\d (?:tests? )?(?:fail(?:ing|ures?)|errors?)\b| failed\b")
_STATUS = re.compile(r"(?:http|status)(?:[_ ]code)?\W{1,3}[45]\d\d\b|\"(?:ok|success)\": ?false")
_PHRASES = (
    *("traceback (most", "not found", "no such file", "permission denied", "access denied", "segmentation fault"),
    *("connection refused", "timed out", "rate limit exceeded", "too many requests", "service unavailable"),
    *("internal server error", "bad gateway"),
)
_ABSENT = re.compile(r"not[ _]found|no such|not exist", re.IGNORECASE)
_NAMED_PLACE = re.compile(r"\w[./]\w")
_DONE = re.compile(
    r"\b(?:ok(?:ay)?|done|succe\w{2,8}|passed|clean|written|wrote|saved|edited|modified|replaced|patched|updated"
    r"|created|deleted|applied|sent|affected)\b"
)
_PENDING = re.compile(
    r"\b(?:running|pending|queued|waiting|in.progress|processing|building|starting|provisioning|remaining|eta"
    r"|not (?:yet|ready|finished|done)|no (?:new|output yet)|nothing new|no change|still)\b|\d ?%"
)


def fingerprint(text: str) -> Hashable:
    """Digest a result without its durations, process ids, timestamps, addresses and temporary names."""
    lowered = text.lower()
    if is_brief(text) and _TIME_AS_ANSWER.search(lowered):  # A countdown, or a benchmark's figure.
        return digest(text)
    if "-" in text:
        *before, last = _UUID.split(text)
        text = "".join(part[:-8] for part in before) + last
    for cue, pattern in _VOLATILE_BY_CUE.items():
        if cue in lowered:
            text = pattern.sub(cue, text)
    return digest(_VOLATILE_NUMBER.sub("#", text).strip())


def digest(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=12).digest()


def is_error(result: str) -> bool:
    """Tell an error by a failing exit code, or else by the words at the result's start and end."""
    text = edges(result).lower().strip()
    if ("exit" in text or "return" in text) and (code := _EXIT_CODE.search(text)) and int(code[1]):
        return True
    if any(phrase in text for phrase in _PHRASES) or _STATUS.search(text):
        return True
    if not any(word in text for word in _HEADINGS):
        return False
    text = _NO_ERROR.sub("", text)
    return bool(_HEADING.search(text) or _FAULT.search(text))


def is_absent(result: str) -> bool:
    """Whether a result says that something is missing, and names no file or address."""
    return bool(_ABSENT.search(result)) and not _NAMED_PLACE.search(result)


def is_brief(result: str) -> bool:
    return len(result) <= _BRIEF_CHARS


def reports_success(result: str) -> bool:
    return bool(_DONE.search(edges(result).lower()))


def is_pending(result: str) -> bool:
    """Whether a result says that a job has not finished."""
    return is_brief(result) and bool(_PENDING.search(result.lower())) and "passed" not in result


def edges(result: str) -> str:
    """The part of a result that gives its status."""
    return result if len(result) <= 2 * _EDGE_CHARS else result[:_EDGE_CHARS] + result[-_EDGE_CHARS:]
