"""What kind of answer a request asks for, read from its wording."""

import re
from dataclasses import dataclass
from typing import Literal

from gateway.scoring.text.cues import cue
from gateway.scoring.text.language import Language, language_of
from gateway.scoring.text.sentences import split_sentences
from gateway.scoring.text.terms import Terms, joined, read_terms

Kind = Literal["open", "retelling", "choice", "yes_no", "date", "amount", "name", "thing", "other"]
"""`open` has many good answers. A `retelling` has many good wordings. A `name` is a person or place."""

_WHOLE_PROMPT_CHARS = 600
"""Of a longer prompt, only this much at each end is read: a request stands before or after its material."""
_QUOTED = re.compile(r'"[^"]{12,}"|“[^”]{12,}”|```.*?```', re.S)
_POLITE = (
    r"^\W*(?:(?:please|now|ok(?:ay)?|so|and|hey|hi|hello|just|(?:can|could|would|will) you|i(?:'d| would) like you to"
    r"|i (?:want|need) you to|help me(?: to)?|let'?s|bitte|kannst du|por favor|puedes)\W+)*"
)


# Requests with any number of good answers, whatever else they say.
_CREATIVE = cue(
    rf"""{_POLITE}(?:compose|draft|invent
    |imagine|pretend|role.?play|act as|brainstorm|suggest|recommend|propose|create|generate|design|make(?! sure)|come up
    |think (?:of|up)|continue|plan|sing|greet
    |(?:surprise|motivate|inspire|entertain|cheer|amuse|ask|quiz|roast) me|use .* in a sentence|flip|roll
    |(?:name|list|pick|choose|give(?: me)?|tell me|share|show me) (?:an?|any|some|one|a few|several|another
    |something|\w+ (?:ideas|ways|things))
    |i (?:need|want|would like) (?:an?|some)|any|know any|an? \w+(?: \w+)? (?:about|for)
    |schreibe?|erfinde|erzähle?|empfiehl|schlage?|nenne (?:mir )?(?:einen?|ein paar)|escrib[ea]|inventa
    |cuéntame|sugiere|recomienda|dame (?:una?|ideas)
    |écris|raconte|invente)\b
    |\b(?:at random|a random|(?:your|you have a) favou?rite|your opinion|do you (?:think (?:about|of)|like|prefer|feel)
    |would you (?:rather|choose|pick|suggest|recommend)|if you (?:could|were|had)|imaginary)\b
    |^(?:请|帮我|给我|你能)*(?:写|编|讲|推荐|建议|想|起|创作|随机)"""
)
_RETELLING = cue(
    rf"""{_POLITE}(?:write(?! (?:down|out|only|just|the (?:answer|number|result|year|name))\b)|rewrite|rephrase|reword
    |paraphrase|translate|summari[sz]e|improve|say(?! only)|übersetze|fasse|traduce|resume)\b|^(?:请
    |帮我)*(?:翻译|总结)"""
)
_ADVICE = cue(
    r"""\b(?:ideas|tips|an idea|a tip|advice|suggestions?|recommendations?|(?:should|shall|can|could) (?:i|we)
    |how (?:do|would) (?:i|we|you)
    |how to|what to|(?:what|which)(?:'s| is| are| would be| might be) (?:an? (?:good|nice|fun|great|cool|easy
    |quick|cute|catchy|healthy|simple|unique|creative)|some|the best)|what makes
    |soll(?:te)? ich|ideen|tipps|debería|consejos?)\b|怎么办|建议|应该"""
)
_SMALL_TALK = cue(
    r"""^\W*(?:hi|hello|hey|howdy|yo|greetings|good (?:morning|afternoon|evening|night)|thanks?|thank you
    |(?:good)?bye|see you
    |how(?:'s| is| are| was| have) (?:you|your|it going|things)|what'?s up|who are you|nice to|i(?:'m| am| feel
    | just| had| love| hate)
    |hallo|guten (?:morgen|tag|abend)|danke|wie geht|hola|buen[oa]s|gracias|bonjour|merci)\b|^(?:你好|您好
    |谢谢|早上好)"""
)
_YES_NO = cue(
    r"""(?:^|, )\W*(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|may|must|am|ist|sind
    |hat|kann|darf)\b(?! you\b)
    |\b(?:yes or no|true or false)\b|吗|是否"""
)
_DATE = cue(
    r"""(?:^|\W)(?:when(?= (?:is|was|were|are|did|do|does|will)\b|\W*$)|(?:what|which) (?:is the[ ]
    |was the )?(?:year|date|day|month|time|century|decade)
    |wann|welchem jahr|cuándo|qué (?:año|fecha)|quand|quelle année)\b|哪一?年|什么时候|何时|几月"""
)
_AMOUNT = cue(
    r"""\b(?:how (?:many|much|long|old|far|tall|high|big|large|fast|heavy|deep|wide|often|hot)|calculate|compute|solve
    |(?:what|which)(?:'s| is| was| are| were| will be)?(?: the| its| his| her| their| a)?(?: [\w']+)?
    \s(?:number|percent(?:age)?|fraction|dose|dosage|price|cost|total|sum|value|population|temperature|age|height|length|distance|speed|weight|area|probability)
    |wie (?:viele?|hoch|lange?|alt|groß|weit)|cuánt[oa]s?|combien)\b|\d ?[-+*/x\u00d7^] ?\d.*[?=]|多少
    |多[高长大远久]|几"""
)
_NAME = cue(
    r"^\W*(?:who|whom|whose|where|wer|wo|quién|dónde|qui)\b|\b(?:who|whom|where)\W*$|\b(?:capital|hauptstadt)\b|谁|哪里|首都"
)
_THING = cue(r"\b(?:who|which|name|called|welche[rsnm]?|heißt|cuál|quel(?:le)?)\b|哪")
_WH_WORD = cue(
    r"""^\W*(?:what|why|how|who|which|where|when|was (?:ist|sind|hat|bedeutet|macht|heißt))\b|\b(?:what|whom?
    |which \w+)\W*$"""
)
_INTERROGATIVE = cue(r"[?\uff1f]|^\W*(?:what|why|how|who|which|where|when)\b")
_OR = cue(r"\b(?:or(?! (?:no|not|false)\b)|oder)\b|还是")


@dataclass(frozen=True)
class Ask:
    kind: Kind
    language: Language
    given: Terms
    """What the request itself says; an answer is compared on what it adds to this."""
    text: str
    """The asking sentence, which gives a bare answer its context for the NLI model."""
    is_question: bool


def read_ask(prompt: str) -> Ask:
    prompt = prompt.strip()
    whole = len(prompt) <= 2 * _WHOLE_PROMPT_CHARS
    read = prompt if whole else f"{prompt[:_WHOLE_PROMPT_CHARS]}\n{prompt[-_WHOLE_PROMPT_CHARS:]}"
    language = language_of(read)
    sentences = [read[span.start : span.end] for span in split_sentences(read, language)]
    if not sentences:
        return Ask("other", language, Terms(()), "", False)
    ends = sentences if whole else [sentences[0], *sentences[-3:]]
    questions = [sentence for sentence in ends if _INTERROGATIVE.search(_QUOTED.sub("", sentence))]
    asking = questions[-1] if questions else ends[-1]
    # A long prompt holds sources, and what an answer takes from them is still its claim.
    given = sentences if len(prompt) <= _WHOLE_PROMPT_CHARS else [asking]
    kind = _kind_of(_QUOTED.sub("", asking).replace("\u2019", "'"), ends, is_question=bool(questions))
    return Ask(kind, language, joined(read_terms(sentence, language) for sentence in given), asking, bool(questions))


def _kind_of(asking: str, sentences: list[str], *, is_question: bool) -> Kind:
    requests = [asking] if is_question else sentences
    if any(map(_CREATIVE.search, requests)):
        return "open"
    if any(map(_RETELLING.search, [*requests, sentences[0]])):
        return "retelling"
    if _DATE.search(asking):
        return "open" if _ADVICE.search(asking) else "date"
    if _AMOUNT.search(asking):
        return "amount"
    has_options = bool(_OR.search(asking))
    if _YES_NO.search(asking) and not has_options and not _WH_WORD.search(asking):
        return "yes_no"
    if _ADVICE.search(asking):
        return "open"
    if has_options:
        return "choice"
    if _SMALL_TALK.search(asking if is_question else sentences[0]) and not _THING.search(asking):
        return "open"
    return "name" if _NAME.search(asking) else "thing" if _THING.search(asking) else "other"
