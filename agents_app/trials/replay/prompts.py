"""Takes a rule out of a recorded conversation, and puts it in as Thrice delivers it. No database here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from rules_app.language.duplicates import say_the_same
from rules_app.language.words import sentences, terms
from thrice.llm.chat import Message

# A tool's result may hold a prompt as JSON, where a line ends in a backslash and an n.
_GAP = r"(?:\s|\\n)+"
_BULLET = r"[ \t]*(?:(?:[-*+•]|\d+[.)]|#+)[ \t]+)(?:\[[\d-]{10}\][ \t]+)?[*_]*"
_ITEM_OPENS = re.compile(rf"(?:^|\n|\\n){_BULLET}\Z")
_SENTENCE_OPENS = re.compile(rf'(?:(?:^|\n|\\n|")(?:{_BULLET}|[ \t*_]*)|[.!?:][*_]*[ \t]+[*_]*|。)\Z')
_SENTENCE_ENDS = re.compile(r'[*_]*(?:[.!。][*_]*(?![\w/])[ \t]*|[ \t]*(?=\r?\n|\\n|"|\Z))')
_ITEM = re.compile(rf"^(?:{_BULLET})?")
# It marks where words were taken out, until the lines that they leave empty have gone too.
_CUT = "\0"
_EMPTIED = re.compile(rf"(?m)^(?:{_BULLET}|[ \t*_]*)(?:{_CUT}[ \t]*)+(?:\r?\n|\Z)")
_LOOKED_BACK = 60
# A shorter sentence of a rule, such as "Ask first", may be in a prompt for another reason.
_FEWEST_WORDS = 4


@dataclass(frozen=True)
class Wording:
    """How a rule is put to a model, and how it may have been put before."""

    # The rule under its section's heading, as `Selection.prompt` gives it.
    delivered: str
    # The text of each of its versions, and its examples.
    earlier: tuple[str, ...]

    @property
    def heading(self) -> str:
        return self.delivered.partition("\n- ")[0]


def without(messages: Sequence[Message], rule: Wording) -> list[Message]:
    """What a user or the agent said stays. Only a list of rules that came in a user's turn loses it."""
    cleaned = [
        each if each.role == "assistant" else replace(each, text=_without(each.text, each.role, rule))
        for each in messages
    ]
    return [each for each in cleaned if each.role != "system" or each.text.strip()]


def with_it(messages: Sequence[Message], rule: Wording, examples: str = "") -> list[Message]:
    """`messages` lack the rule. It joins the prompt's rules, or else follows the prompt."""
    system = [each.text for each in messages if each.role == "system"]
    section = re.compile(re.escape(rule.heading) + r"(?:\n[- ] .*)+")
    for at, text in enumerate(system):
        if found := section.search(text):
            system[at] = text[: found.end()] + rule.delivered.removeprefix(rule.heading) + text[found.end() :]
            break
    else:
        system.append(rule.delivered)
    others = [each for each in messages if each.role != "system"]
    return [*(Message("system", text) for text in [*system, examples] if text), *others]


def _without(text: str, role: str, rule: Wording) -> str:
    cut = _cut_prompt(text, rule) if role == "system" else _cut(text, rule, listed=role == "user")
    if _CUT not in cut:
        return text
    cut = _EMPTIED.sub("", cut).replace(_CUT, "")
    # A heading with nothing left under it would still tell of the rule.
    if lead_in := re.search(r"\n(- .*)\n  - \[", rule.delivered):
        cut = re.sub(rf"(?m)^{re.escape(lead_in[1])}$(?!\n  )\n?", "", cut)
    cut = re.sub(rf"{re.escape(rule.heading)}(?!\n- )\n*", "", cut)
    return re.sub(r"(?m)^# Examples of good answers\n.*+(?!\s*Task: )", "", cut).strip()


@lru_cache(8)
def _cut_prompt(prompt: str, rule: Wording) -> str:
    """A prompt that someone wrote by hand may have the rule in slightly other words."""
    said = [(part, terms(part)) for part in _parts(rule)]
    lines = _cut(prompt, rule, listed=False).split("\n")
    for at, line in enumerate(lines):
        for sentence in sentences(_ITEM.sub("", line)):
            own = terms(sentence)
            if any(own & words and say_the_same(sentence, part) for part, words in said):
                lines[at] = lines[at].replace(sentence, _CUT)
    return "\n".join(lines)


def _cut(text: str, rule: Wording, *, listed: bool) -> str:
    opens = _ITEM_OPENS if listed else _SENTENCE_OPENS
    for part in _parts(rule):
        spelt = _GAP.join(re.escape(word).replace('"', r'\\?"') for word in part.rstrip(".!。").split())
        for found in reversed(list(re.finditer(spelt, text, re.IGNORECASE))):
            ending = _SENTENCE_ENDS.match(text, found.end())
            if ending and opens.search(text, max(0, found.start() - _LOOKED_BACK), found.start()):
                text = text[: found.start()] + _CUT + text[ending.end() :]
    return text


@lru_cache(8)
def _parts(rule: Wording) -> list[str]:
    """Each text and each sentence of a rule's, the longest first."""
    worded = (text for text in rule.earlier if not text.startswith("Task: "))
    single = {each for text in worded for each in sentences(text) if len(each.split()) >= _FEWEST_WORDS}
    found = (text for text in {*rule.earlier, *single} if text.strip(".!。 \n"))
    return sorted(found, key=lambda text: (-len(text), text))
