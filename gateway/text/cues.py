"""Long patterns of wording, written over several lines."""

import re


def cue(pattern: str, flags: re.RegexFlag = re.IGNORECASE) -> re.Pattern[str]:
    """A line break and its indentation mean nothing; any other space is a space, unlike in `re.VERBOSE`."""
    return re.compile(re.sub(r"\n *", "", pattern), flags)
