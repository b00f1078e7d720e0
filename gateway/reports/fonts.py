"""Finds the characters that neither Typst's own fonts nor the system's can draw, and names the font to install."""

import json
import unicodedata

import regex
import typst

_MAIN_FAMILY = "Libertinus Serif"
"""It comes with Typst, so a report in Latin, Greek, Cyrillic or Hebrew letters looks the same on every machine."""
_INVISIBLE = regex.compile(r"(?V1)[[\p{C}\p{DI}]--[\n\u00ad\u061c\u200b-\u200f\u2060\ufe0e\ufe0f]]")
"""Characters that no font draws, except the break marks, joiners, direction marks and emoji selectors of plain text."""
_CLUSTER = regex.compile(r"\X")
"""A letter with its accents, or an emoji with its modifiers. One font must have all of it."""
_ONE_PAGE_EACH = b"""
#set text(font: json(bytes(sys.inputs.families)), fallback: false)
#for cluster in json(bytes(sys.inputs.clusters)) { page(cluster) }
"""
_MISLEADING = regex.compile("Last ?Resort|New Computer Modern")
"""The first draws a placeholder for every character. The second has Devanagari letters, but does not join them."""
_NOTO_FAMILIES = {
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Bopomofo}\u3000-\u33ff\uff00-\uffef]": "Noto Sans CJK JP",
    r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\u20e3]": "Noto Color Emoji",
    r"^[\p{Latin}\p{Greek}\p{Cyrillic}\p{scx=Inherited}]": "Noto Sans",
    r"^\p{scx=Common}": "Noto Sans Symbols",
}
_DEBIAN_PACKAGES = {"Noto Sans CJK JP": "fonts-noto-cjk", "Noto Color Emoji": "fonts-noto-color-emoji"}


class Typefaces:
    def __init__(self) -> None:
        self.fonts = typst.Fonts()
        self._usable = [name for name in self.fonts.families() if not _MISLEADING.search(name)]
        self._preferred: set[str] = set()
        self.has_code_points = False
        self.to_install: set[str] = set()
        self._shown: dict[str, str] = {}
        # No font has this code point, so its page holds only the empty box that stands for a missing glyph.
        (self._empty_box,) = regex.findall(b'href="#[^"]+"', self._draw(["\U0010ffff"])[0])

    @property
    def families(self) -> list[str]:
        """Typst tries these in turn for each word, so those made for the text's scripts come before the rest."""
        return sorted(self._usable, key=lambda name: (name != _MAIN_FAMILY, name not in self._preferred, name))

    def showable(self, text: str) -> str:
        """Return `text` with a code point in place of each character that would vanish or be an empty box."""
        clusters = _CLUSTER.findall(_INVISIBLE.sub(lambda found: self._spell(found[0]), text))
        if new := [cluster for cluster in dict.fromkeys(clusters) if cluster not in self._shown]:
            for cluster, page in zip(new, self._draw(new), strict=True):
                self._shown[cluster] = cluster
                self._preferred.add(family := _noto_family(cluster))
                if self._empty_box in page:
                    self._shown[cluster] = self._spell(cluster)
                    self.to_install.add(f"{family} ({_DEBIAN_PACKAGES.get(family, 'fonts-noto-core')})")
        return "".join(self._shown[cluster] for cluster in clusters)

    def _spell(self, chars: str) -> str:
        self.has_code_points = True
        return "".join(f"[U+{ord(char):04X}]" for char in chars)

    def _draw(self, clusters: list[str]) -> list[bytes]:
        """Return an SVG page for each cluster. Typst has no other way to say what its fonts cover."""
        inputs = {"families": json.dumps(self.families), "clusters": json.dumps(clusters)}
        pages = typst.compile(_ONE_PAGE_EACH, font_paths=self.fonts, format="svg", sys_inputs=inputs)
        return pages if isinstance(pages, list) else [pages]


def _noto_family(cluster: str) -> str:
    script = unicodedata.name(cluster[0], "").partition(" ")[0].title()  # As in "THAI CHARACTER KO KAI".
    known = (family for chars, family in _NOTO_FAMILIES.items() if regex.search(chars, cluster))
    return next(known, f"Noto Sans {script}".strip())
