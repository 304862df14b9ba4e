"""Turn an English resolution, regret or "the agent should" into an imperative."""

import re

from rules_app.language.verbs import VERBS
from rules_app.language.words import words

_WHEN = r"^(?:(?:next time|in (?:the )?(?:future|next \w+)|from now on|going forward),? )?"
_RESOLUTION = re.compile(
    rf"{_WHEN}I(?: will|['’]ll| must| need to| should(?! have| not have| never have)) "
    r"(?:also )?(?:try to |remember to |make sure to |then )*",
    re.IGNORECASE,
)
_AGENT = r"(?:you|(?:the )?(?:agent|assistant|model|bot))"
_DUTY = re.compile(
    rf"{_WHEN}{_AGENT} (?:should|must|needs? to|ha(?:ve|s) to)(?P<negated>n['’]t| not)? (?!have |never have )"
    r"(?P<deeds>\w(?!.*\b(?:its|itself|it (?:is|has|does))\b).*)",
    re.IGNORECASE,
)
# Hindsight about what to know or to be, as in "should have realised", names nothing to do.
_REGRET = re.compile(
    rf"^(?:(?:I|it|{_AGENT}) )?should(?P<negated>n['’]t| not| never)?(?: have|['’]ve) (?:instead )?"
    r"(?!been|known|understood|reali[sz]ed|noticed|recogni[sz]ed|seen)(?P<deeds>\w.*)",
    re.IGNORECASE,
)
_VERB_SLOT = re.compile(r"(^(?:first |also )?|\bthen |\band (?!then )|, (?!then |and ))([a-z]+)\b")
_SECOND_PERSON = {"I am": "you are", "I'm": "you're", "I was": "you are", "I": "you", "my": "your"}
_FIRST_PERSON = re.compile(rf"\b(?:{'|'.join(_SECOND_PERSON)})(?= )")
_IRREGULAR_PAIRS = """
    been:be begun:begin brought:bring built:build chosen:choose done:do found:find given:give gone:go got:get
    gotten:get held:hold kept:keep left:leave made:make paid:pay said:say seen:see sent:send shown:show
    taken:take thought:think told:tell written:write cut:cut let:let put:put read:read run:run set:set
    split:split added:add used:use
"""
_IRREGULAR = dict(pair.split(":") for pair in _IRREGULAR_PAIRS.split())
_REGULAR = (
    (re.compile(r"(?<=\w\w)ied$"), "y"),
    (re.compile(r"([bgmnprt])\1ed$"), r"\1"),
    (
        re.compile(
            r"([cuvz]|[^s]s|[^aeo]at|[^aeo]ut|[^aeiou][aiou][dk]|[^aeiou][aiu]r|[^aeo]in|[bdgpt]l)ed$"
        ),
        r"\1e",
    ),
    (re.compile(r"([aeiou]{2}[^aeiou]|[^aeiou][^aeioug]|[wxy]|\wen|\w\wer)ed$"), r"\1"),
)


def as_imperative(lesson: str, context: str = "") -> str:
    """Make "I should have checked the log" into "Check the log". When unsure, nothing changes.

    The context, usually the whole reflection, settles spellings such as "cite" against "visit".
    """
    if (rest := _RESOLUTION.sub("", lesson)) and rest != lesson:
        return in_second_person(f"do {rest}" if rest.startswith("not ") else rest)
    if duty := _DUTY.match(lesson):
        order = f"do not {duty['deeds']}" if duty["negated"] else duty["deeds"]
        return order[0].upper() + order[1:]
    regret = _REGRET.match(lesson)
    if not regret:
        return lesson
    known = set(words(context))
    verbs = [slot[2] for slot in _VERB_SLOT.finditer(regret["deeds"])]
    past = [verb for verb in verbs if verb in _IRREGULAR or verb.endswith("ed")]
    present = {verb: _base_form(verb, known) for verb in past}
    if not verbs or verbs[0] not in present or not all(present.values()):
        return lesson
    deeds = _VERB_SLOT.sub(lambda slot: slot[1] + present.get(slot[2], slot[2]), regret["deeds"])
    return in_second_person(f"do not {deeds}" if regret["negated"] else deeds)


def _base_form(participle: str, known: set[str]) -> str:
    if participle in _IRREGULAR:
        return _IRREGULAR[participle]
    if listed := {participle[:-1], participle[:-2]} & VERBS:
        return max(listed, key=len)
    for ending, replacement in _REGULAR:
        if ending.search(participle):
            return ending.sub(replacement, participle)
    return next((form for form in (participle[:-1], participle[:-2]) if form in known), "")


def in_second_person(text: str) -> str:
    """With "you" for "I", and a capital first letter."""
    text = _FIRST_PERSON.sub(lambda match: _SECOND_PERSON[match[0]], text)
    return text[0].upper() + text[1:]
