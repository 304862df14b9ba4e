"""Says a cause in plain words, and drafts a rule against it. No database here.

A draft names tools and arguments, and never a value, which would be one task's particular.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

from django.utils.text import get_text_list

from runs_app.failures import interruptions, mistakes, observations, tool_errors
from runs_app.failures.omissions import stems

LABELS = {
    "missing_call": "Missed a required call of {}",
    "unexpected_call": "Called {} when it should not have",
    "wrong_arguments": "Called {} with wrong arguments",
    "tool_error": "Got an error from {}",
    "called": "Called {}",
}
# What a number of failures did.
SUMMARIES = {
    "missing_call": "missed a required call",
    "unexpected_call": "made an unwanted change",
    "wrong_arguments": "used wrong arguments",
    "tool_error": "met a tool’s error",
    "rule": "broke a rule",
    "pattern": "fit a pattern",
}
MISSES = {
    observations.NEVER: "never called",
    observations.TOO_FEW: "called too few times",
    observations.REFUSED: "tried without success",
}
_DRAFTS = {
    "missing_call": "Call {tool} for every part of a request that needs it. Before you decline, hand over or "
    "finish, check what is still undone, and do it unless your instructions forbid it.",
    "unexpected_call": "Call {tool} only after you have checked, against the records, that your instructions "
    "allow it in this case. If they do not, decline and say why, even if the user insists.",
    "wrong_arguments": "Before you call {tool}, check {arguments} against what the user asked for, "
    "your instructions and what the tools returned.",
    "tool_error": "Check what {tool} requires before you call it. After an error, change the call.",
    "called": "Before you call {tool}, check that the task needs it and that your instructions allow it.",
}
# Errors that are no judgement of the call: how each is known, how it is told, and the draft for it.
_NOT_THE_CALLS_FAULT = (
    (
        tool_errors.is_outside_fault,
        "The tool was down or busy",
        "If {tool} is down or busy, tell the user what could not be done. Never answer as if it had worked.",
    ),
    (
        lambda error: interruptions.is_refusal(tool_errors.message(error)),
        "A person or a setting stopped the call",
        "If a call of {tool} is stopped, do not repeat it or work around it. Ask what to do instead.",
    ),
)
_NAMED, _QUOTED = 3, 4
# A line that sets a condition is of more use to a rule than one that describes.
_CONDITION = re.compile(
    r"\b(?:only|cannot|can't|never|not|must|unless|at (?:most|least)|if)\b", re.IGNORECASE
)


def describe(kind: str, tool: str, details: Sequence[str]) -> tuple[str, str]:
    """What its runs have in common, and the draft. `details` has one for each run: for an error, its text."""
    said, draft, arguments = "", _DRAFTS[kind], "each argument"
    if kind == "missing_call":
        said = _counted(Counter(MISSES[how] for how in details).most_common())
    elif kind == "wrong_arguments" and details:
        wrong = wrong_arguments(details)
        said = "wrong " + _counted(wrong)
        arguments = get_text_list([name for name, count in wrong if count * 4 >= wrong[0][1]], "and")
    elif kind == "tool_error":
        for is_so, words, advice in _NOT_THE_CALLS_FAULT:
            if (count := sum(map(is_so, details))) * 2 > len(details):
                return _counted([(words, count)]), advice.format(tool=tool)
        gists = [tool_errors.gist(tool_errors.message(error)) for error in details]
        common = Counter(filter(None, gists)).most_common(2)
        said = _counted([(f"“{gist}”", count) for gist, count in common])
        if common and (mistake := mistakes.of_error(tool, details[gists.index(common[0][0])])):
            return said, f"{mistake.lesson.removesuffix('.')} from {tool}."
    return said[:1].upper() + said[1:], draft.format(tool=tool, arguments=arguments)


def _counted(counts: Sequence[tuple[str, int]]) -> str:
    """As in "never called in 10 runs, called too few times in 6"."""
    said = [f"{words} in {count:,}" for words, count in counts]
    return ", ".join([f"{said[0]} run{'s' * (counts[0][1] != 1)}", *said[1:]]) if said else ""


def wrong_arguments(details: Sequence[str]) -> list[tuple[str, int]]:
    """Those that are wrong most often, each with the number of runs."""
    return Counter(name for detail in details for name in detail.split("\n")).most_common(_NAMED)


def bearing_on(lines: Sequence[str], tool: str, arguments: Sequence[str]) -> list[str]:
    """The lines that share most rare words with these names, best first. A heading speaks for its lines."""
    heading: set[str] = set()
    read = []
    for line in filter(None, map(str.strip, lines)):
        if line.startswith("#"):
            heading = stems(line)
        else:
            read.append((line.lstrip("-*• "), stems(line), heading))
    spread = Counter(word for _, own, _ in read for word in own)
    wanted = dict.fromkeys(stems(tool), 1.0) | dict.fromkeys(stems(" ".join(arguments)), 1.5)
    weights = {word: by * math.log((len(read) + 1) / (spread[word] + 1)) for word, by in wanted.items()}
    scores = [
        sum(weights[word] * ((word in own) + (word in above)) for word in weights)
        * (1 + min(2, len(_CONDITION.findall(line))) / 2)
        for line, own, above in read
    ]
    best = sorted(range(len(read)), key=lambda at: -scores[at])[:_QUOTED]
    return [read[at][0] for at in best if scores[at] > scores[best[0]] / 2]
