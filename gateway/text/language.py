"""Tells a text's language from its script and function words, and holds those words."""

import re
from typing import Literal

from gateway.models.turns import checkpoint

Language = Literal["en", "de", "es", "fr", "pt", "zh", "ja", "other"]
UNSPACED: tuple[Language, ...] = ("zh", "ja")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that carry no claim. Those that can flip one (before, more, all, only, above) are deliberately absent.
FUNCTION_WORDS: dict[Language, frozenset[str]] = {
    "en": _words(
        """a an the this that these those there here it its he him his she her hers they them their theirs i me my we
        our you your who whom whose which what when where why how is are was were be been being am s re ve ll d m do
        does did done has have had having will would shall can could should of in on at to by for with from as into
        and or but so if then than also too very just such some any both each other while however well yes
        actually approximately about around roughly certainly sure course indeed currently generally typically usually
        answer known called named located think believe probably"""
    ),
    "de": _words(
        """der die das den dem des ein eine einer eines einem einen ist sind war waren wird werden wurde wurden hat
        haben hatte sein es er sie ich wir man sich und oder aber von vom zu zum zur im in am an auf aus bei mit für
        als auch dass wie was wer wann wo welche welcher welches etwa ungefähr rund ja heißt lautet antwort jahr jahre
        beträgt liegt gibt"""
    ),
    "es": _words(
        """el la los las un una unos unas es son era fue fueron está están ha han hay tiene se su sus lo le y o pero de
        del al a en con por para que qué quién cuál cuándo dónde cómo como cuántos cuántas aproximadamente sí yo
        respuesta año"""
    ),
    "fr": _words(
        """le la les l un une des du de d est sont était été a ont il elle ils je se sa son ses et ou mais à au aux en
        dans sur par pour avec que qui quel quelle quand où comment ce c cette environ oui réponse"""
    ),
    "pt": _words(
        """o a os as um uma uns umas é são era foi foram está estão há tem têm se seu sua seus suas e ou mas de do da
        dos das no na nos nas ao à em com por pelo pela para que quem qual quando onde como quantos quantas
        cerca aproximadamente sim eu você ele ela resposta ano"""
    ),
    "ja": frozenset("約答"),
    "zh": frozenset("的了是在于有和与及或也都就这那它他她我你们个为被把着吗呢啊约大概答案"),
    "other": frozenset(),
}
NEGATIONS: dict[Language, frozenset[str]] = {
    "en": _words("no not never none neither nor nobody nothing cannot without"),
    "de": _words("nein nicht nie niemals kein keine keiner keinen keinem keines nichts ohne"),
    "es": _words("no nunca jamás ni ningún ninguna ninguno nada nadie sin tampoco"),
    "fr": _words("non pas jamais aucun aucune rien sans"),
    "pt": _words("não nunca jamais nem nenhum nenhuma nada ninguém sem"),
    "ja": _words("ない ません なかっ いいえ 不 無 非 未"),
    "zh": frozenset("不没无非未别勿"),
    "other": frozenset(),
}

HAN = "\u3400-\u9fff"
_SAMPLE_CHARS = 600
_WORD = re.compile(r"[^\W\d_]+")
_HAN = re.compile(f"[{HAN}]")
_KANA = re.compile("[\u3040-\u30ff]")
_LATIN = re.compile("[a-z\u00c0-\u024f]")
_TILDE = re.compile("[ãõç]")
SPACED: tuple[Language, ...] = ("en", "de", "es", "fr", "pt")
# Of other common languages in the Latin script; accents tell most of the rest.
_OTHER_FUNCTION_WORDS = _words(
    """di che della nel sono gli più non het een van niet zijn voor och att det som inte er og
    ikke jest się nie bir ve bu için yang dan adalah ini dari"""
)


def language_of(text: str, default: Language = "en") -> Language:
    """Return `default` for a text that shows no language, such as a name."""
    checkpoint()
    start = text[:_SAMPLE_CHARS].lower()
    words = _WORD.findall(start)
    if not start.isascii():
        latin = sum(bool(_LATIN.match(word)) for word in words)
        if _KANA.search(start):
            return "ja"
        if len(_HAN.findall(start)) > latin:
            return "ja" if default == "ja" else "zh"
        if 2 * latin < len(words):
            return "other"
    votes = {language: sum(map(FUNCTION_WORDS[language].__contains__, words)) for language in SPACED}
    best = max(SPACED, key=lambda language: (votes[language], language == "pt" and bool(_TILDE.search(start))))
    foreign = [it for it in _WORD.findall(text[:_SAMPLE_CHARS]) if it in _OTHER_FUNCTION_WORDS or not it.isascii()]
    if len(foreign) > 2 * votes[best] + 1:
        return "other"
    # One word proves little: "Los Angeles" and "Die Hard" are English answers. Related languages share many more.
    margin = 1 if default == "en" or best == "en" or not votes.get(default) else 2
    return best if votes[best] > votes.get(default, 0) + margin else default
