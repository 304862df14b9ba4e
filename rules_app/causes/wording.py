"""Says a cause in plain words, and drafts a rule against it. No database here.

A draft names tools and arguments, and never a value, which would be one task's particular.
"""

from collections import Counter
from collections.abc import Sequence

from django.utils.text import get_text_list

from runs_app.failures import mistakes, observations, tool_errors

LABELS = {
    "missing_call": "Missed a required call of {}",
    "unexpected_call": "Called {} when it should not have",
    "wrong_arguments": "Called {} with wrong arguments",
    "tool_error": "Got an error from {}",
    "called": "Called {}",
}
# To follow a number of failed runs.
SUMMARIES = {
    "missing_call": "missed a required call",
    "unexpected_call": "made an unwanted change",
    "wrong_arguments": "gave wrong arguments",
    "tool_error": "met a tool’s error",
    "rule": "broke a rule",
    "pattern": "show a pattern",
}
MISSES = {
    observations.NEVER: "never called",
    observations.TOO_FEW: "called too few times",
    observations.REFUSED: "tried without success",
}
_DRAFTS = {
    "missing_call": "Call {tool} for each part of the request that needs it and that your instructions "
    "allow, before you finish or hand the task on.",
    "unexpected_call": "Call {tool} only after you have checked, against the records, that your instructions "
    "allow it in this case. If they do not, decline and say why, even if the user insists.",
    "wrong_arguments": "Before you call {tool}, check {arguments} against what the user asked for, "
    "your instructions and what the tools returned.",
    "tool_error": "Check what {tool} requires before you call it. After an error, change the call.",
    "called": "Before you call {tool}, check that the task needs it and that your instructions allow it.",
}
_WHEN_DOWN = (
    "If {tool} is down or busy, tell the user what could not be done. Never answer as if it had worked."
)
_NAMED = 3


def describe(kind: str, tool: str, details: Sequence[str]) -> tuple[str, str]:
    """What its runs have in common, and the draft. `details` has one for each run: for an error, its text."""
    said, draft, arguments = "", _DRAFTS[kind], "each argument"
    if kind == "missing_call":
        said = ", ".join(f"{MISSES[how]} in {count}" for how, count in Counter(details).most_common())
    elif kind == "wrong_arguments" and details:
        wrong = Counter(name for detail in details for name in detail.split("\n")).most_common(_NAMED)
        said = "wrong " + ", ".join(f"{name} in {count}" for name, count in wrong)
        arguments = get_text_list([name for name, count in wrong if count * 4 >= wrong[0][1]], "and")
    elif kind == "tool_error":
        if (down := sum(map(tool_errors.is_outside_fault, details))) * 2 > len(details):
            return f"The tool was down or busy in {down}", _WHEN_DOWN.format(tool=tool)
        gists = [tool_errors.gist(tool_errors.message(error)) for error in details]
        common = Counter(filter(None, gists)).most_common(2)
        said = ", ".join(f"“{gist}” in {count}" for gist, count in common)
        if common and (mistake := mistakes.of_error(tool, details[gists.index(common[0][0])])):
            return said, f"{mistake.lesson.removesuffix('.')} from {tool}."
    return said[:1].upper() + said[1:], draft.format(tool=tool, arguments=arguments)
