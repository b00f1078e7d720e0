"""The wordings by which a request shows what kind of answer it wants."""

from gateway.text.cues import cue

POLITE = cue(
    r"""^\W*(?:(?:please|now|ok(?:ay)?|so|and|hey|hi|hello|thanks|just|quick question|(?:can|could|would|will) you
    |do you know|i(?:'d| would) like you to|i (?:want|need) you to|help me(?: to)?|let'?s|bitte|kannst du|por favor
    |puedes)\W+)*"""
)

# Any number of answers are good, whatever else the request says.
CREATIVE = cue(
    r"""^(?:compose|draft|invent|imagine|pretend|role.?play|act as|brainstorm|suggest|recommend|propose|come up|guess
    |(?:create|generate|design|make)(?! sure| (?:an? |the |valid )*(?:json|yaml|csv|table))|think (?:of|up)|continue
    |plan|sing|greet|play|flip|roll|use .* in a sentence|finish|reply to|respond to|name (?:my|our)
    |(?:surprise|motivate|inspire|entertain|cheer|amuse|ask|quiz|roast) me
    |(?:name|list|pick|choose|give(?: me)?|tell me|share|show me|i (?:need|want|would like)|got|know|have)
    [ ](?:an?|any|some|one|a few|several|another|something|\w+ (?:ideas|ways|things|names|examples))
    |any|another|an? \w+(?: \w+)? (?:about|for)
    |schreibe?|erfinde|erzähle?|empfiehl|schlage?|nenne (?:mir )?(?:einen?|ein paar)
    |escrib[ea]|inventa|cuéntame|sugiere|recomienda|dame (?:una?|ideas)|écris|raconte|invente)\b
    |\b(?:at random|a random|imaginary|(?:your|you have a) favou?rite|your opinion|if you (?:could|were|had)
    |do you (?:think (?:about|of)|like|prefer|feel|want)|would you (?:rather|choose|pick|suggest|recommend)
    |is it worth|what(?:'s| is) (?:an?|one) \w+ (?:of|for|that|to)|synonyms?|rhymes?|another (?:word|way))\b
    |^(?:请|帮我|给我|你能)*(?:写|编|讲|推荐|建议|想|起|创作|随机)"""
)
RETELLING = cue(
    r"""^(?:write(?! (?:down|out|only|just|the (?:answer|number|result|year|name))\b)|rewrite|rephrase|reword|paraphrase
    |translate|summari[sz]e|improve|say(?! only)|übersetze|fasse|traduce|resume)\b|^(?:请|帮我)*(?:翻译|总结)"""
)
# Advice, taste and speculation. A value or a yes or no that such a request asks for is still held to agreement.
SUBJECTIVE = cue(
    r"""\b(?:ideas|tips|an idea|a tip|advice|suggestions?|recommendations?|should|shall|ought|would|could|might
    |can (?:i|we)|how do (?:i|we|you)|how to|what to|what makes|what will|you|your|goes (?:well )?with|suits?|worth
    |(?:the |^|is )(?:best(?![- ](?:known|selling))|greatest|worst|nicest|coolest|funniest)
    |most (?:beautiful|interesting|fun)|better|favou?rite|(?:is|are|'s) some
    |an? (?:good|nice|fun|great|cool|easy|quick|cute|catchy|healthy|simple|creative)
    |soll(?:te)?|könnte|würde|ideen|tipps|empf\w+|beste[rsn]?|lieblings\w+
    |debería|podría|consejos?|recomiend\w+|mejor|favorit[oa])\b|怎么办|建议|应该|推荐|比较好|最好|喜欢"""
)
SMALL_TALK = cue(
    r"""^\W*(?:hi|hello|hey|howdy|yo|greetings|good (?:morning|afternoon|evening|night)|thanks?|thank you|(?:good)?bye
    |see you|how(?:'s| is| are) (?:it going|things)|what'?s up|nice to|i(?:'m| am| feel| just| had| love| hate)
    |hallo|guten (?:morgen|tag|abend)|danke|wie geht|hola|buen[oa]s|gracias|bonjour|merci)\b
    |^(?:你好|您好|谢谢|早上好)"""
)

YES_NO = cue(
    r"""(?:^|, )\W*(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|may|must|am
    |ist|sind|hat|kann|darf)\b(?! you\b)|\b(?:yes or no|true or false)\b|吗|是否"""
)
DATE = cue(
    r"""\b(?:when(?= (?:is|was|were|are|did|do|does|will|should|must)\b|\W*$)
    |(?:what|which)(?: is the| was the)? (?:year|date|day|month|time(?! complexity)|century|decade)
    |wann|welchem jahr|cuándo|qué (?:año|fecha)|quand|quelle année)\b|哪一?年|什么时候|何时|几月"""
)
AMOUNT = cue(
    r"""\b(?:how (?:many|much|long|old|far|tall|high|big|large|fast|heavy|deep|wide|often|hot)|calculate|compute|solve
    |(?:what|which)(?:'s| is| was| are| were| will be)?(?: the| its| his| her| their| a)?(?: [\w']+)?[ ]
    (?:number|percent(?:age)?|fraction|dose|dosage|price|cost|total|sum|value|population|temperature|age|height|length
    |distance|speed|weight|area|probability)
    |wie (?:viele?|hoch|lange?|alt|groß|weit)|cuánt[oa]s?|combien)\b|\d ?[-+*/x\u00d7^] ?\d.*[?=]
    |多少|多[高长大远久]|几"""
)
NAME = cue(
    r"""^\W*(?:who|whom|whose|where|wer|wo|quién|dónde|qui)\b|\b(?:who|whom|where)\W*$
    |\b(?:capital|hauptstadt)\b|谁|哪里|首都"""
)
THING = cue(
    r"""\b(?:who|which|name|called|welche[rsnm]?|heißt|cuál|quel(?:le)?)\b|哪
    |^(?:classify|categori[sz]e|label|extract|identify|state|give(?: me)? the|answer|choose|select|pick)\b"""
)
DESCRIPTION = cue(
    r"^(?:why|how|explain|describe|tell me about|warum|por qué)\b|^who (?:is|was) (?!the\b)(?:\S+ ?){1,3}$"
)
WH_WORD = cue(
    r"""^\W*(?:what|why|how|who|which|where|when|was (?:ist|sind|hat|bedeutet|macht|heißt))\b
    |\b(?:what|whom?|which \w+)\W*$"""
)
QUESTION = cue(r"[?\uff1f]|^\W*(?:what|why|how|who|which|where|when)\b")
OPTIONS = cue(r"\b(?:or(?! (?:no|not|false)\b)|oder)\b|还是")

# An answer can show it too: it offers something, where a fact would be stated.
OFFERS = cue(
    r"""^\W*(?:try|consider|go (?:for|with)|maybe|perhaps|aim for)\b|\?\W*$
    |\b(?:how about|what about|i(?:'d| would) (?:pick|go|choose|suggest|recommend)|i (?:suggest|recommend|love|like)
    |you (?:could|might) (?:try|go|call|name)|would (?:suit|be (?:a )?(?:cute|nice|great|fun|perfect))|personally
    |an? (?:great|good|classic|fun|popular|solid) (?:choice|option|pick|match|name)|wie wäre es|te recomiendo)\b"""
)
