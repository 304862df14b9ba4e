"""Choose the sentence that speaks for a group."""

import re
from collections import Counter
from collections.abc import Iterable

from rules_app.language import lexicon
from rules_app.language.imperatives import as_imperative
from rules_app.language.ngrams import similarity
from rules_app.language.stance import is_report
from rules_app.language.words import fold, sentences
from runs_app.advice import is_empty_advice, lesson_of

_CANDIDATES = 50
_REFERS_BACK = re.compile(r"\b(?:it|them|that|this|those|these|so)\b")
_STATEMENT = re.compile(r"(?:the|a|an|we|i|you|my|our|your)\b")


def representative(texts: Iterable[str]) -> str:
    """The lesson most like the others, preferring an imperative one; empty when there is none."""
    lessons = Counter(
        as_imperative(_instruction_in(lesson), text) for text in texts if (lesson := lesson_of(text))
    )
    common = dict(lessons.most_common(_CANDIDATES))

    def merit(lesson: str) -> float:
        likeness = sum(similarity(lesson, other) * count for other, count in common.items())
        return likeness * _fitness_as_rule(lesson)

    return max(sorted(common, key=lambda lesson: (len(lesson), lesson)), key=merit, default="")


def _instruction_in(lesson: str) -> str:
    """Without a first sentence that only tells what happened, unless the instruction refers back to it."""
    first, *rest = sentences(lesson) or [lesson]
    instruction = " ".join(rest)
    stands_alone = len(instruction.split()) >= 4 and not _REFERS_BACK.search(fold(instruction))
    told = _STATEMENT.match(fold(first)) and not lexicon.OBLIGATION.search(fold(first))
    return (
        instruction
        if told and stands_alone and _fitness_as_rule(as_imperative(instruction, lesson)) == 1
        else lesson
    )


def _fitness_as_rule(lesson: str) -> float:
    folded = fold(lesson)
    if is_empty_advice(lesson):
        return 0.01
    if is_report(folded) or "?" in folded:
        return 0.3
    if _STATEMENT.match(folded):
        return 0.8 if lexicon.OBLIGATION.search(folded) else 0.4
    return 1.0 if len(sentences(lesson)) == 1 else 0.7
