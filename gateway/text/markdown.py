"""The blocks of a Markdown text, with their offsets."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

from gateway.models.turns import checkpoint

FENCE = re.compile(r"^[ \t]{0,8}```[ \t]*(?P<label>[\w+#-]*)[^\n`]*\n(?P<body>.*?)(?:^[ \t]{0,8}```|\Z)", re.M | re.S)
"""Finds fenced code without the parser, for a text of any size whose other structure does not matter."""
INLINE_CODE = re.compile(r"`(?<!``)([^`\n]{1,400})`(?!`)")

# Models indent prose, and write tags that are no HTML. Inline markup is left in the text, so it is not parsed.
_PARSER = MarkdownIt("commonmark").enable("table").disable(["code", "html_block", "lheading", "reference", "inline"])
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)?")
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*(?! ?[:\uff1a])")


class Block(NamedTuple):
    kind: Literal["paragraph", "item", "heading", "columns", "row", "code"]
    start: int
    end: int
    label: str = ""
    """The language that a code block names. Its offsets are those of the code, without the fence."""


def read_blocks(text: str) -> Iterator[Block]:
    if "\n" not in text.strip():
        yield Block("paragraph", 0, len(text))
        return
    starts = [0, *accumulate(map(len, _LINE.findall(text)))]
    depth, parent = 0, ""
    for token in _PARSER.parse(text):
        checkpoint()
        first, last = token.map or (0, 0)
        match token.type:
            case "list_item_open" | "list_item_close":
                depth += token.nesting
            case "thead_open" | "tbody_open":
                parent = token.type
            case "paragraph_open":
                yield Block("item" if depth else "paragraph", starts[first], starts[last])
            case "heading_open":
                yield Block("heading", starts[first], starts[last])
            case "tr_open":
                yield Block("columns" if parent == "thead_open" else "row", starts[first], starts[last])
            case "fence":
                lines = token.content.count("\n") + (not token.content.endswith("\n"))
                end = starts[min(first + 1 + lines, last)] if token.content else starts[first + 1]
                yield Block("code", starts[first + 1], end, "".join(token.info.lower().split()[:1]))


def stressed(text: str) -> list[re.Match[str]]:
    """Find the parts in bold, which is how chat models mark an answer. Bold labels and headings are left out."""
    return [
        part
        for part in _BOLD.finditer(text)
        if not part[1].endswith((":", "\uff1a")) and not re.match(r"step \d", part[1], re.I)
    ]
