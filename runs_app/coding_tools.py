"""What is known of coding agents' tools, most of whose errors are ordinary work. No database here."""

import re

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


def known_mistake(message: str) -> tuple[str, str] | None:
    """The error's usual wording, and what to do instead."""
    found = ((gist, advice) for said, gist, advice in _KNOWN if re.match(said, message, re.IGNORECASE))
    return next(found, None)


def is_program_output(tool: str, text: str) -> bool:
    """A failing test, linter or search is how a coding agent finds things out."""
    return bool(_RUNS_A_PROGRAM.search(tool) or _PROGRAM_OUTPUT.search(text[:300]))


def is_passed_on(tool: str, error: str) -> bool:
    """Claude Code tags its own objections to a call. It passes on what a hook, person or site said."""
    return bool(_CLAUDE_CODE_TOOL.fullmatch(tool)) and "<tool_use_error>" not in error[:100]
