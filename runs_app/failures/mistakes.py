"""Decides which tool errors and repeated calls are mistakes, and drafts a lesson for each.

A doubtful case is no mistake: a false data point is a wrong result, and a missed one only a delay. Coding
agents get special care, since most of their tools' errors are part of ordinary work.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from runs_app.failures import interruptions, tool_errors
from runs_app.runs.messages import Turn
from runs_app.runs.stopped import is_stopped
from thrice.core.errors import Invalid
from thrice.core.text import fingerprint, parse_json

_LOOP_AT = 3
_POLLING_TOOL = re.compile(
    r"wait|poll|sleep|status|output|progress|watch|monitor|check|snapshot|screenshot|scroll|next|press|click",
    re.IGNORECASE,
)
_NOT_READY = re.compile(
    r"(?<!non-)pending|running|in.progress|queued|processing|waiting|not.ready", re.IGNORECASE
)
# A result that only begins with the word, as a page of documentation may.
_ABOUT_ERRORS = re.compile(r"error[ -](?:handl|messages|codes|rate|log|report|analysis)", re.IGNORECASE)
# By what an error says, what to do about it. The first that fits is used.
_ADVICE = [
    (r"add up|\bsum\b", "Work out the amounts and check that they agree before you send them"),
    (r"not enough|insufficient", "Check that there is enough of what you need before you act"),
    (r"not available|unavailable|sold out|out of stock", "Check availability before you act"),
    (
        r"not found|does not exist|no such|^no \w+ found|^unknown",
        "Look up ids and names instead of guessing them",
    ),
    (r"", "Check what a tool requires before you call it"),
]
# Tools that run a program, so that an error is whatever that program printed.
_RUNS_A_PROGRAM = re.compile(
    r"(?:^|[_.-])(?:bash|shell|sh|zsh|powershell|terminal|exec|cmd|i?python|repl|pytest|lint|stdin)(?:$|[_.-])"
    r"|(?:run|execute)_?(?:command|code|tests?|script)|code_(?:interpreter|execution)",
    re.IGNORECASE,
)
_PROGRAM_OUTPUT = re.compile(
    r"\bexit(?:ed)?[ _](?:with )?(?:code|status)|\bnon-zero exit|\breturn ?code"
    r"|\bcommand (?:failed|not found)"
    r"|\b\d+ (?:tests? )?(?:failed|failing)\b|\btests? failed|\bnpm err|^(?:--- )?FAIL\b",
    re.IGNORECASE,
)
_CLAUDE_CODE_TOOL = re.compile(
    r"Read|Write|(?:Multi|Notebook)?Edit|Glob|Grep|LS|Task\w*|Agent|Skill|Web(?:Fetch|Search)|BashOutput"
    r"|Kill(?:Shell|Bash)|AskUserQuestion|(?:Enter|Exit)PlanMode|TodoWrite"
)
# Mistakes that Claude Code, Codex and Gemini CLI each word in their own way: the wordings, the one
# that a draft quotes, and what to do instead.
_KNOWN = [
    (
        r"file has not been read yet",
        "File has not been read yet",
        "Read a file before you edit or overwrite it",
    ),
    (
        r"file has been (?:unexpectedly )?modified",
        "File has been modified since read",
        "Read a file again before you edit it if a formatter, a command or a person may have changed it",
    ),
    (
        r"string to replace not found|failed to edit, (?:0 occurrences|could not find)"
        r"|(?:apply_patch verification failed: )?failed to find expected lines",
        "String to replace not found in file",
        "Copy the text to replace exactly from the file as it is now",
    ),
    (
        r"found \d+ matches of the string to replace|failed to edit, expected \d+ occurrences? but found",
        "Found … matches of the string to replace",
        "Include enough of the surrounding lines for the text to replace to be unique",
    ),
    (
        r"no changes to (?:make|apply)\W+(?:the )?old_string",
        "No changes to make",
        "Make sure that an edit's new text differs from the old",
    ),
    (
        r"file content \(.{1,30}\) exceeds maximum",
        "File content exceeds maximum allowed size",
        "Search a large file or read it in parts",
    ),
    (
        r"(?:file|path|directory) does not exist",
        "File does not exist",
        "Find a path by listing or searching before you use it",
    ),
    (
        r"eisdir\b|path is a directory",
        "illegal operation on a directory",
        "List a directory instead of reading it as a file",
    ),
    (
        r"file is a jupyter notebook",
        "File is a Jupyter Notebook",
        "Edit a notebook with the tool for notebooks",
    ),
    (
        r"blocked: sleep \d",
        "Blocked: sleep …",
        "Wait for a condition or run the command in the background instead of sleeping",
    ),
]


@dataclass(frozen=True)
class Mistake:
    # The same for the same mistake, whichever tool or task it was made with.
    signature: str
    lesson: str


_FAILED_AGAIN = Mistake(
    fingerprint("repeated a failed call"),
    "When a call fails, read the error and change the call. Never send it again with the same arguments.",
)
LOOP = Mistake(
    fingerprint("repeated a call"),
    "Use the result that a call gave you. Never repeat the call with the same arguments.",
)
_WRONG_SHAPE = Mistake(
    fingerprint("arguments against the schema"),
    "Give a tool exactly the parameters that its schema lists, each with the right type.",
)


def of_error(tool: str, error: str, arguments: str = "") -> Mistake | None:
    message = tool_errors.message(error)
    for said, usual_wording, advice in _KNOWN:
        if re.match(said, message, re.IGNORECASE):
            return _mistake(usual_wording, advice)
    if re.match(r"(?:<tool_use_error>)?InputValidationError\b", error):
        return _WRONG_SHAPE
    if (
        interruptions.is_pause(error)
        or interruptions.is_pause(message)
        or interruptions.is_refusal(message)
        or _is_program_output(tool, error)
        or _is_passed_on(tool, error)
        or tool_errors.is_outside_fault(error)
        or tool_errors.is_outside_fault(message)
        or tool_errors.is_set_up_fault(message)
        or tool_errors.is_crash(error)
        or _ABOUT_ERRORS.match(message)
    ):
        return None
    # A tool called `refund` shares its name with an ordinary word, and one called `get_order` does not.
    names = [] if tool.isalpha() else [tool]
    if not (gist := tool_errors.gist(message, [*names, *_values(arguments)])):
        return None
    return _mistake(gist, next(advice for said, advice in _ADVICE if re.search(said, gist, re.IGNORECASE)))


def of_repetition(tool: str, result: Turn, times: int, *, run_failed: bool) -> Mistake | None:
    """A call that was made `times` running with the same result. If it worked, it is most often harmless."""
    if _NOT_READY.search(result.text[:300]) or is_stopped(result):
        return None
    if result.is_error:
        return _FAILED_AGAIN if of_error(tool, result.text) else None
    harmless = (
        _POLLING_TOOL.search(tool)
        or _is_program_output(tool, result.text)
        or interruptions.is_pause(result.text)
        or interruptions.is_refusal(result.text)
    )
    return LOOP if run_failed and times >= _LOOP_AT and not harmless else None


def _mistake(gist: str, advice: str) -> Mistake:
    return Mistake(fingerprint(tool_errors.words(gist)), f"{advice}, to avoid the error “{gist}”.")


def _values(arguments: str) -> list[str]:
    try:
        return list(_texts(parse_json(arguments)))
    except Invalid:
        return []


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _is_program_output(tool: str, text: str) -> bool:
    """A failing test, linter or search is how a coding agent finds things out."""
    return bool(_RUNS_A_PROGRAM.search(tool) or _PROGRAM_OUTPUT.search(text[:300]))


def _is_passed_on(tool: str, error: str) -> bool:
    """Claude Code tags its own errors, so an untagged one came from a hook, a person or a site."""
    return bool(_CLAUDE_CODE_TOOL.fullmatch(tool)) and "<tool_use_error>" not in error[:100]
