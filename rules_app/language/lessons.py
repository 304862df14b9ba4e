"""Check a lesson that a model has written against the note that it came from."""

import re

from rules_app.language import foreign_moods, generality, lexicon
from rules_app.language.conflicts import opposes
from rules_app.language.drafts import instruction_in
from rules_app.language.identification import ENGLISH, READABLE, language_of
from rules_app.language.stance import demands
from rules_app.language.words import content_words, fold, may_be_english, sentences
from runs_app.failures.advice import is_empty_advice

_ADDRESS = re.compile(r"\w+://[^\s'\"]*\w|[\w.+-]+@[\w.-]*\w|(?<![\w/])(?:/[\w.-]*\w){2,}")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)+\b")


def general_instruction(text: str) -> str:
    """`instruction_in`, for a text that was asked for as an instruction.

    Many imperatives of other languages are not recognised, so there it is enough that it is no report.
    """
    if (found := instruction_in(text)) or may_be_english(text):
        return found
    plain = len(sentences(text)) == 1 and content_words(text) and not text.endswith(("?", "؟", "？"))
    of_one_run = foreign_moods.is_report(fold(text)) or generality.names_one_task(text)
    return text if plain and not (of_one_run or is_empty_advice(text)) else ""


def keeps_particulars(lesson: str, note: str) -> bool:
    """Whether it repeats a name or an address from an account of one task. An instruction may need them."""
    found = (*_ADDRESS.findall(lesson), *_NAME.findall(lesson))
    meant = general_instruction(note)
    return any(each in note and each not in meant for each in found)


def turns_round(lesson: str, note: str) -> bool:
    """Whether the lesson plainly asks for the opposite of its note. False if the note cannot be read."""
    language = language_of(note)
    if language == language_of(lesson) == ENGLISH:
        return opposes(lesson, note)
    # Elsewhere a complaint reads as a wish for what it complains of, so only instructions are compared.
    if language not in READABLE or not (order := instruction_in(note)):
        return False
    return {_forbids(order), _forbids(lesson)} == {True, False}


def _forbids(instruction: str) -> bool | None:
    """None if it both asks and bans, as "never cancel without asking" does in effect."""
    sides = {demand.forbids for demand in demands(instruction)}
    return sides.pop() if len(sides) == 1 and not lexicon.WITHOUT.search(fold(instruction)) else None
