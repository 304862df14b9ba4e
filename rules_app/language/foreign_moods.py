"""Signs of an order and of a report in languages other than English. Patterns match folded text."""

import re
from dataclasses import dataclass

from rules_app.language.words import fold


@dataclass(frozen=True)
class _Language:
    # Words or letters by which the language is recognised.
    marks: re.Pattern[str]
    order: re.Pattern[str]
    # A sign of a report counts for more than a sign of an order. It is looked for in the main clause only.
    report: re.Pattern[str]


def _language(marks: str, order: str, report: str) -> _Language:
    """Each argument lists alternatives separated by white space, in which `_` stands for a space."""

    def compiled(alternatives: str) -> re.Pattern[str]:
        # Folding would turn \W and \S into their opposites, so only the letters outside ASCII are folded.
        folded = re.sub(r"[^\x00-\x7f]+", lambda found: fold(found[0]), alternatives)
        return re.compile("|".join(folded.split()).replace("_", " "))

    return _Language(compiled(marks), compiled(order), compiled(report))


_SPACED_IN_LATIN = (
    _language(  # German
        r"""
        \b(?:der|das|dem|den|die|und|nicht|nie|niemals|immer|stets|bitte|kein\w*|ein(?:e[nmr]?)?|mit|für|sie)\b
        \b(?:ist|wurde\w*|muss|müssen|soll\w*|darf|dürfen|jede[nmrs]?|vor|bei|auf|zu[mr]?|ohne|sei)\b
        \b(?:verwende|benutze|nutze|vermeide|nenne|schreibe?|prüfe|antworte|siezen|duzen)\b
        """,
        r"""
        \b(?:muss|musst|müssen|soll|sollst|sollen|sollte|sollten|darf|darfst|dürfen|bitte|verboten)\b
        ^\w+en_sie\b ^(?:immer|nie|niemals|stets|kein\w*)\b ^wir_\w+en\b
        (?<!\bge)\b(?!ge)\w+(?:en|ern|eln)\W*$
        ^(?!die|eine|falsche|keine|diese|seine|alle)\w+e_(?:uns|nie|niemals|immer|stets|nur|nicht|kein\w*|d[aei]\w+)\b
        ^(?:verwende|benutze|nutze|vermeide|nenne|schreib|prüfe|frag|gib|nimm)e?\b
        ^(?:halte?|füge|sprich|sei|lies|antworte)\b
        """,
        r"""
        \b(?:wurde\w*|hat|hast|hatte\w*|hätte\w*|war|waren|konnte\w*|fehlt\w*|fehlgeschlagen|gefunden|falsch\w*)\b
        \b(?:ist|sind)\b(?!.*\b(?:verboten|zu_\w+en)\b) ^(?:der|die|das|er|es)_(?:\w+_)?(?!sollte)\w+te\b
        """,
    ),
    _language(  # French
        r"""
        \b(?:le|la|les|des|une?|du|et|est|ne|pas|jamais|toujours|dans|pour|avec|chaque|vous|avant|aux?)\b
        \b[ldn]'\w ^\w{3,}ez\b \b(?:réponds|évite|français|doit|doivent)\b
        """,
        r"""
        \b(?:doit|doivent|devez|dois|faut|veuillez|merci_de|interdite?s?)\b ^(?:toujours|jamais|pas_d)
        ^ne_(?:pas|jamais|plus)\b ^(?:ne_|n')?\w+ez\b ^ne_\w+_(?:pas|jamais)\b ^\w+(?:er|ir|dre|ire|ttre)_
        ^\w+[es]_toujours\b ^(?:utilise|évite|ajoute|vérifie|demande|réponds|écris|cite|indique)_(?:l|d|un|en)
        """,
        r"""
        \b(?:a|ont|as|avez|était|étaient|avait|aurait|été)\b \b(?:est|sont)\b(?!_interdit)
        ^(?:il|elle)_(?!faut|ne_faut|doit)
        """,
    ),
    _language(  # Spanish, Portuguese and Italian
        r"""
        \b(?:el|los|las|una?|del|al|por|para|con|nunca|siempre|que|en|de|sin|não|sempre|uma?|os|com|em|il|gli|di)\b
        \b(?:non|mai|che|la|le)\b
        """,
        r"""
        \b(?:debe[ns]?|hay_que|por_favor|prohibido|deve[m]?|devi|devono|bisogna|proibido|vietato)\b
        ^(?:nunca|siempre|sempre|jamás|mai)\b ^(?:no|não|non)_\w+(?:es|as|[aei]r|[aei]re|e|a)\b
        ^\w+(?:[aei]r|[aei]re)_ ^\w+[aei]_(?:siempre|sempre)\b
        ^(?:us[ae]|utili[zc]+[ae]|evit[ae]|incluy[ae]|inclua|añade|respond[ae]|escrib[ae]|escreva)\b
        ^(?:verifica|confirm[ae]|pide|pregunta|cita|mantén|saluda|scrivi|rispondi|chiedi)\b
        """,
        r"""
        \b(?:fue|fueron|había|hizo|pudo|dijo|estaba|era|ha|han|hai|hanno|foi|foram|falta|falló|debería_haber)\b
        \w(?:aron|ieron|ió|ou)\b(?<!\bou)(?<!cio)(?<!rio)(?<!dio)(?<!vio) ^(?:nunca|siempre|no)_(?:se_)?\w+o\b
        """,
    ),
    _language(  # Dutch
        r"\b(?:het|een|niet|nooit|geen|altijd|voor|van|moet|moeten)\b",
        r"""
        \b(?:moet|moeten|mag|mogen)\b ^(?:gebruik|vermijd|vraag|schrijf|geen|nooit|altijd)\b
        ^\w+_(?:altijd|nooit)\b
        """,
        r"\b(?:heeft|hebben|werd|was|had|gevonden)\b",
    ),
    _language(  # Polish and Turkish
        r"[łı] \b(?:nigdy|zawsze|się|należy|asla|daima|zaman|lütfen|ve|için)\b \w{4}m[ae]yin\b",
        r"\b(?:należy|musi|muszą|proszę)\b \w[aiu]j\b (?:[iıu]n|m[ae]|m[ae]l[iı](?:d[iı]r)?)\W*$",
        r"\w[aiy]ł[aoy]?\b [dt][iıu]\W*$",
    ),
)
_IN_OTHER_SCRIPTS = (
    _language(  # Japanese
        r"[\u3040-\u30ff]",
        r"""
        ください 下さい なさい べき(?!だった|でした) 禁止 厳禁 必須 なければ ましょう 必要が
        (?:こと|ないで|ように|せよ|しろ|[うくぐすつぬぶむる]な?|ない)\W*$ (?:必ず|常に).*ます
        """,
        r"(?:[ただ]|ている|ていない|ています|ていません|すぎる|がない|できない|がある(?<!必要がある))\W*$",
    ),
    _language(  # Chinese
        r"[\u3400-\u9fff]",
        r"""
        不要 不得 不准 不能 不可 切勿 请勿 禁止 避免 严禁 必须 务必 应该 应当 始终 一律 记得
        确保 每次 [请請](?!求)
        (?<![主重需想])要(?!求) ^(?:别|先|用|使用|保持|总是) 前先 使用.*格式
        """,
        r"(?<![为除])了(?!解) 没有(?!.*(?:不要|不得|不能)) 未能 本应 ^又 失败\W*$",
    ),
    _language(  # Korean
        r"[\uac00-\ud7af]",
        r"세요 십시오 금지 마라 말_것 할_것 야_(?:한다|합니다|함)",
        r"[았었했였됐](?:다|습니다|음|어요)",
    ),
    _language(  # Persian and Arabic
        r"[\u0600-\u06ff]",
        r"""
        \b(?:ن?باید|لطفا|ممنوع|يجب|تجنب|استخدم|يرجى)\b ^لا_ت \b(?:ن?کن|ن?کنید|ن?شود|ن?باشد|ن?باش|ن?باشید)\W*$
        \b[بن]\w+ید\W*$ \b(?:[بن](?:ده|گو|نویس|فرست|زن|گذار|پرس|بر)|دهید|دارید)\W*$
        """,
        r"\b(?:ن?کرد|ن?شد|ن?بود|ن?داد|ن?گفت|ن?داشت|ن?نوشت)(?:ه|ی|ید|ند)?(?:_است|_بود)?\W*$ \bلم_",
    ),
    _language(  # Russian and Ukrainian
        r"[\u0400-\u04ff]",
        r"""
        \b(?:долж\w+|нужно|надо|нельзя|следует|запрещено|треба)\b \w(?:йте|ите|ьте|ай|яй|уй)\b
        ^(?:не_)?\w+(?:ть|и)\b ^(?:всегда|никогда|без)\b
        """,
        r"\b\w{2,}[аеиыя]л[аои]?(?:с[ья])?\b(?<!файл)(?<!файла)(?<!правила)(?<!если) \bбыл",
    ),
    _language(r"[\u0900-\u097f]", r"चाहिए (?:ें|एं|एँ|िए|ो)\W*$", r"(?:या|था|थी|थे)\W*$"),  # Hindi
)
_ENGLISH = re.compile(
    r"\b(?:the|and|of|to|is|are|not|with|for|that|it|you|never|always|don't|must|should|did|were|when|before"
    r"|after|from|every|this|but|by)\b"
)
_SUBORDINATE = re.compile(
    r"[,;،，]|\b(?:que|qui|quand|si|dass|wenn|cuando|quando|se(?= \w+ \w+ )|если|когда)\b(?<!hay que)"
)


def is_order(clause: str) -> bool | None:
    """Whether a folded clause is an order, or None if it seems to be English."""
    other_script = next((each for each in _IN_OTHER_SCRIPTS if each.marks.search(clause)), None)
    english = len(_ENGLISH.findall(clause))
    if other_script and not english and not re.match(r"[a-z]+ [a-z]+ ", clause):
        return bool(other_script.order.search(clause)) and not other_script.report.search(clause)
    language = max(_SPACED_IN_LATIN, key=lambda each: len(each.marks.findall(clause)))
    marks = len(language.marks.findall(clause))
    if marks <= 2 * english:
        return None
    main = _SUBORDINATE.split(clause, maxsplit=1)[0]
    if language.report.search(main):
        return False
    # One mark may be a name or a loan word in an English clause.
    return True if language.order.search(main) else (False if marks > 1 else None)


def is_report(clause: str) -> bool:
    """Whether a folded clause, known not to be English, shows a sign of telling what happened."""
    language = next((each for each in _IN_OTHER_SCRIPTS if each.marks.search(clause)), None) or max(
        _SPACED_IN_LATIN, key=lambda each: len(each.marks.findall(clause))
    )
    return bool(language.report.search(_SUBORDINATE.split(clause, maxsplit=1)[0]))
