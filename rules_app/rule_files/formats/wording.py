"""What a piece of text is, going by its words: an instruction, a numbered rule, a pointer or a blank."""

import re

from rules_app.language.words import is_unspaced

_VERBS = """
    accept add address adhere aim allow announce answer apologise apologize apply ask assert assume avoid be
    begin break build bump call capture catch change check choose cite clarify clean close comment commit
    confirm consider consult convert copy cover create declare default define delete describe design do
    document edit emit enable encode end enforce ensure escalate escape exclude explain export extract favor
    favour fetch find finish fix flag focus follow format generate get give greet group handle implement
    import include inspect install keep lead leave let leverage limit link list load log look maintain make
    mark match mention merge minimise minimize mock move name offer omit open optimise optimize organise
    organize pass pick pin place plan please post prefer prefix prepare present preserve prioritise
    prioritize promote propose provide push put quote raise read record refactor refer refuse reject rely
    remember remove rename replace reply report request require respect respond retry return reuse review
    rewrite run sanitize save say search send separate set show sign skip sort specify spell split start
    state stay stick stop store strive suggest summarise summarize take tell test thank think throw
    translate treat trust try update use utilize validate verify wait warn watch work wrap write
"""
_IMPERATIVE = re.compile(
    r"(?:^|[.!?:;,—] |\n)\W{0,8}(?:(?:also|first|then|just|only|and|but|\w+ly),? )?"
    rf"(?:don.?t|no|only|{'|'.join(_VERBS.split())})(?![\w-])(?![*_]*[:,.(]| (?:is|are|was|has|of|and)\b)",
    re.I,
)
_OBLIGATION = re.compile(
    r"\b(?:must|should|shall|never|always|do not|don't|needs? to|ha(?:ve|s) to|require[ds]|forbidden"
    r"|mandatory|not allowed|we prefer|muss|müssen|soll\w*|immer|nie|niemals|bitte|verwende\w*|vermeide\w*"
    r"|toujours|jamais|doi(?:t|vent)|utilise[zr]|évite[zr]|siempre|sempre|nunca|debe[ns]?|deve|usa|evit[ae]r?"
    r"|всегда|никогда|долж\w+|используй\w*|باید|نباید|هرگز|همیشه)\b"
    r"|必须|不要|不得|禁止|避免|务必|应该|始终|请|ください|こと。?$|する。|従う。|べき|必ず|하세요|마세요|반드시",
    re.I,
)
# A condition with its consequence, or a sentence in bold that the rest explains.
_MAXIM = re.compile(r"(?:When|Whenever|If) .*, |\*\*[^*]+[.。]\*\* ?\S")
_CONDITION = re.compile(r"\W*(?:when|whenever|if|unless|before|after|while|for|wenn|si|cuando)\b", re.I)
_WARNING = re.compile(
    r"\b(?:don.?ts?|do not|does not|never|not to|avoid|forbidden|prohibited|banned|anti-?patterns?|pitfalls"
    r"|red flags|common mistakes|exceptions \(|ask first)|^\W*(?:bad|wrong|incorrect)\W*$",
    re.I,
)
_FORBIDS = re.compile(r"(?:\b(?:don.?ts?|do not|never|not to)(?: do)?|^\W*avoid)\W*$", re.I)
_REFUSAL = re.compile(r"\W*(?:no|not|never|avoid|don.?t|do not)\b", re.I)
_NEGATED = re.compile(r"\b(?:no|not|never|avoid|don.?t|instead|always|must)\b", re.I)
_NUMBER = re.compile(
    r"(?:[•◦▪‣●·–—]\s+|\[#?\d{1,4}\]:?\s+|[(（]\d{1,3}[)）]\s*|#?\d{1,4}(?:\.\d{1,3})*[.):]\s+|\d{1,3}[、．]\s*"
    r"|\d{1,3} [-–—] |#\d{1,4} (?:[-–—] )?|\(?[a-z]\)\s+|[a-z]\.\s+(?=[A-Z])|[①-⑳]\s*"
    r"|(?:-|\d{1,3}\.)(?=[A-Z][a-z]+ [a-z])|\[LEARN(?::[\w -]+)?\]\s+)"
)
_ID = re.compile(
    r"(?P<bold>\*\*|`)?(?:\[[A-Z]{1,8}[-_]?\d[\w-]*\]"
    r"|(?:[A-Z]{1,8}(?:-[A-Z]{1,8})?-\d{3}[\w-]*|(?i:rule|lesson|learning|regel|regla) ?#?-?\d+(?:\.\d+)*"
    r"(?=\W*$|[:.)*]| [^a-z])|[RL]-?\d{1,4}(?= [A-Z]))(?![\w-])"
    r"|[A-Z]{1,2}-?\d{1,4}(?=(?:\*\*)?(?:[:.)]| [·—–-])))"
    r"(?P<closed>[:.]?(?P=bold))?(?:[:.)]| ?[·—–|]| -(?= ))?\s*"
)
# Names that look like a rule's number.
_STANDARD = re.compile(r"\W*(?:(?:SHA|ISO|RFC|AES|RSA|UTF|CVE|CWE|PEP|HTTP)-|(?:S3|EC2|H[1-6]|V\d|P[0-4])\b)")
_PLACEHOLDER = re.compile(
    r"[\W_]*(?:(?:none|n/a|tbd|todo|empty)(?: yet| so far)?[\W_]*$|(?:none|nothing(?: here)?) yet\b"
    r"|no \w+(?: \w+){0,2} yet\b)|[\W_]*$|.{0,10}\[(?:Date: )?YYYY-MM-DD\]|\[[^\[\]]*\]$"
    r"|[_*]*\([^()]*\)[_*]*$",
    re.I,
)
_POINTER = re.compile(r"(?:@[\w./~-]+|\[[^\]\n]*\]\([^)\s]*\)|<?https?://\S+)$")
_ABOUT_THE_FILE = re.compile(
    r"\b(?:this (?:file|document|guide|section) (?:only )?(?:provides|contains|defines|describes|captures"
    r"|lists|is|tracks|records|will)|(?:editing|updating|adding to) this (?:file|document)|list below)\b",
    re.I,
)


def instructs(text: str) -> bool:
    bare = re.sub(r"`[^`\n]*`", "code", text)
    return bool(_OBLIGATION.search(bare) or _IMPERATIVE.search(bare) or _MAXIM.match(bare))


def describes(text: str) -> bool:
    return is_name(text) or bool(
        re.match(r"\W*(?:this (?:is|project|repo)|you are|welcome|here (?:is|are))", text, re.I)
    )


def is_condition(text: str) -> bool:
    return bool(_CONDITION.match(text))


def warns(heading: str) -> bool:
    """Whether what stands under it is what not to do."""
    return bool(_WARNING.search(heading)) and not re.search(r"\bdo.?s? ?(?:and|&|/)", heading, re.I)


def needs_its_warning(item: str, heading: str) -> bool:
    """Whether an item under a heading that warns would, alone, read as advice to do it."""
    if _FORBIDS.search(heading[-40:]):
        return not _REFUSAL.match(item)
    return not takes_a_side(item) and len(item) < 200


def takes_a_side(text: str) -> bool:
    return bool(_NEGATED.search(text))


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.match(text))


def is_pointer(text: str) -> bool:
    return all(_POINTER.match(line) for line in text.split("\n"))


def is_about_the_file(text: str) -> bool:
    return bool(_ABOUT_THE_FILE.search(text))


def is_name(text: str) -> bool:
    """A few words that make no sentence, such as a heading."""
    return len(text) <= 60 and len(text.split()) <= 5 and not re.search(r"[.!?。！，`\n]", text)


def without_id(text: str) -> str:
    """Without a leading `R-003`, `[LRN-7]` or `Rule 3:`."""
    found = None if _STANDARD.match(text) else _ID.match(text)
    if not found:
        return text
    return (found["bold"] if found["bold"] and not found["closed"] else "") + text[found.end() :]


def without_number(text: str) -> str:
    """Without a leading bullet or number of a kind that Markdown does not know."""
    found = _NUMBER.match(text)
    return without_id(text[found.end() :] if found else text)


def unwrapped(text: str) -> str:
    """One line. Scripts without spaces get none where a line broke."""
    joined, *rest = text.split("\n")
    for line in rest:
        joined += ("" if is_unspaced(joined[-1:] or " ") and is_unspaced(line[:1] or " ") else " ") + line
    return joined


def unemphasised(text: str) -> str:
    """Without bold that covers all of it."""
    found = re.fullmatch(r"(\*\*|__)((?:(?!\1).)+)\1([:.：]?)", text)
    return found[2].strip() + found[3] if found else text
