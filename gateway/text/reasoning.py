"""Blanks the reasoning that open models write into their reply. Offsets into the rest still hold."""

import re

from gateway.text.cues import cue

_THOUGHT = r"think|thought|reason"
_NOTES = r"analy[sz]|reflect|scratch|monolog|deliberat|inner_|plan(?:ning)?\b"
"""A request may ask for these as the answer, so they are reasoning only where something follows."""


def _marker(names: str) -> str:
    """Make a pattern for a name in any brackets: `<think>`, `[THINK]`, `◁think▷` or `<|begin_of_thought|>`."""
    return rf"[<\[◁][|/\uff5c]{{0,2}}[\w:▁-]{{0,12}}?(?P<name>{names})[\w▁-]{{0,12}}[|\uff5c]?[>\]▷](?!\()"


_OPENING = re.compile(rf"\s*+(?!.{{1,2}}/){_marker(f'{_THOUGHT}|{_NOTES}')}", re.I)
_NOT_SPACE = re.compile(r"\S")
_IS_THOUGHT = re.compile(_THOUGHT, re.I)
_LONE_CLOSING = re.compile(r"</(?:\w+:)?think>|◁/think▷|\[/THINK\]|\[BEGIN FINAL RESPONSE\]")
_LATER_THOUGHT = re.compile(r"^<(think|thinking|thought|reflection)>.{0,20000}?</\1>", re.M | re.S)
# Markups whose two ends share no name. Each has its opening, and then all that stands before the answer.
_UNPAIRED = [
    (cue(rf"\s*(?:{opening})"), cue(closing))
    for opening, closing in (
        (
            r"(?:<\|start\|>assistant)?<\|channel\|>analysis",
            r"<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>",
        ),
        (r"analysis(?=(?-i:[A-Z]))", r"assistantfinal"),
        (r"<\|channel>thought", r"<channel\|>"),
        (r"<unused94>", r"<unused95>"),
        (r"<details type=\"reasoning\"", r"</details>"),
        (r"```(?:think(?:ing)?|thought|reasoning)\n", r"\n```"),
        (r"Here is my thought process:", r"Here is my response:"),
        (r"Thinking\.\.\.\n", r"\.\.\.done thinking\."),
    )
]
_CONTROL_TOKEN = cue(
    r"<\|(?:(?:begin|start|end)_(?:of_)?(?:solution|response)|return|end)\|>|\[END FINAL RESPONSE\]",
)


def without_reasoning(text: str) -> str:
    """Some chat templates open the tag themselves, so a closing tag alone counts. An unclosed one is all reasoning."""
    end = _end_of_reasoning(text, with_notes=True)
    if not end and (closing := _LONE_CLOSING.search(text)) and "<think>" not in text[: closing.start()]:
        end = closing.end()
    if not end:
        return text
    rest = _CONTROL_TOKEN.sub(_spaces, _LATER_THOUGHT.sub(_spaces, " " * end + text[end:]))
    return rest if rest.strip() else ""


def without_marked_reasoning(text: str) -> str:
    """Blank only what is surely reasoning. A lone closing tag or `<analysis>` must not hide text from a check."""
    return text[_end_of_reasoning(text, with_notes=False) :].rjust(len(text))


def _end_of_reasoning(text: str, *, with_notes: bool) -> int:
    for opening, closing in _UNPAIRED:
        if opened := opening.match(text):
            closed = closing.search(text, opened.end())
            if closed or opened[0].lstrip().startswith("<"):
                return closed.end() if closed else len(text)
    end = 0
    while opened := _OPENING.match(text, end):
        closed = re.compile(_marker(re.escape(opened["name"])), re.I).search(text, opened.end())
        if _IS_THOUGHT.match(opened["name"]):
            # "[Reason]" may well be a label, with nothing to close it.
            is_label = opened[0].lstrip().startswith("[") and "THINK" not in opened[0]
            if not closed:
                return end if is_label else len(text)
        elif not (with_notes and closed and _NOT_SPACE.search(text, closed.end())):
            break
        end = closed.end()
    return end


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])
