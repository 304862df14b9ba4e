"""Takes from a rule what only files or explains it, and leaves the sentences that demand something."""

import re

from rules_app.language.words import vocabulary

# A heading of these words names a topic. Any other word may say where the rule holds, as "Production" does.
_TOPICS = vocabulary(
    """
    agent and always bash boundaries branches build cli code coding command commands commit commits
    constraints conventions core critical dependencies dependency development environment general git
    guardrails guidelines hard important instructions limits management manager must note notes package
    packages policy practices project remember repo repository rule rules safety security setup shell
    standards tool tooling tools usage use workflow
    """
)
_FORBIDS = re.compile(
    r"never(?: do)?|don'?ts?|do not|forbidden|banned|prohibited|off.limits|not allowed", re.IGNORECASE
)
_REASON = re.compile(
    r",? (?:because|to avoid the error) .*|(?:,| [-–—]) (?:(?:it|they|that)(?:'s|'re| is| are) )?too \w+$"
    r"|,? please$",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"(?:it|this|that)(?: (?:will |would |can )?(?:break|corrupt|rewrite|destroy|lose)s? .*"
    r"|(?:'s| is) too \w+)|(?:we|this (?:repo|repository|project)) uses? [\w`]+(?: here)?|no|please|thanks",
    re.IGNORECASE,
)
_RESERVATION = re.compile(r"\b(?:unless|except|but|if|when|only|otherwise)\b", re.IGNORECASE)
_OPENING = re.compile(
    r"^(?:(?:no,|please|always|you|we|the (?:agent|assistant)|must|should|have to|needs? to|remember to"
    r"|(?:make|be) sure(?: that| to)?) )+",
    re.IGNORECASE,
)
_TITLED = re.compile(r'([^:`"]+):\.? (?:- )?(.+)')
# A full stop after a space is a folder, as in "git add .".
_BREAK = re.compile(r"(?<! )(?:[.!;]+(?: |$))+| [-–—] (?=(?:it|we|this) )|, (?=it |we use)")
VALUE = r"[\"'`“‘]?(?P<value>[\w -]+?)[\"'`”’]?"
NEVER = r"(?:never|don't|do not|not|cannot|can't|mustn't|shouldn't|avoid|stop)(?: ever)?"


def of(rule: str) -> list[str]:
    """Without their full stops, and without an opening such as "You must always"."""
    text = " ".join(rule.replace("**", "").replace("’", "'").replace("\n", ". ").split())
    while (titled := _TITLED.match(text)) and (opening := _under(titled[1])) is not None:
        text = opening + titled[2]
    found = []
    for sentence in _BREAK.split(text):
        reason = _REASON.search(sentence)
        if reason and not _RESERVATION.search(reason[0]):
            sentence = sentence[: reason.start()]
        if sentence and (_RESERVATION.search(sentence) or not _REMARK.fullmatch(sentence)):
            found.append(_OPENING.sub("", sentence))
    return found


def _under(heading: str) -> str | None:
    """What a heading puts in front of its rule, or None if it says more than that."""
    parts = heading.split(" > ")
    topics = [part for part in parts if not _FORBIDS.fullmatch(part)]
    if not set(re.findall(r"\w+", " ".join(topics).lower())) <= _TOPICS:
        return None
    return "never " * (len(topics) < len(parts))


def listed(words: str) -> list[str]:
    return re.split(r",? (?:or|and|nor) |, ", words)
