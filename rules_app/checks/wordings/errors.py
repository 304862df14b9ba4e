"""Rules against a tool's errors, as Thrice drafts them from a cause or a finding and as people put them."""

import re

from rules_app.checks.clauses import Compare, Earlier, Field, Group, Step, to_cel
from rules_app.checks.kinds import Check
from rules_app.checks.wordings.demands import NEVER
from rules_app.checks.wordings.names import Tool, Tools

_NOT_AGAIN = re.compile(
    r"Check what (\S+) requires before you call it\. After an error, change the call\."
    r"|When a call fails, read the error and change the call\. Never send it again with the same arguments\."
    rf"|{NEVER} (?:repeat a failed call|retry a failed call with the same arguments)\.?",
    re.IGNORECASE,
)
_NO_GUESSING = re.compile(
    r"Look up ids and names instead of guessing them, to avoid the error “.*” from (\S+)\."
)
_NO_SAME_FAILURE = "!calls.exists(c, c.tool == tool && c.failed && c.args == args)"


def suggest(rule: str, tools: Tools) -> Check | None:
    if (found := _NOT_AGAIN.fullmatch(rule)) and (named := [found[1]] if found[1] else list(tools)):
        return Check("condition", _NO_SAME_FAILURE, tools=named)
    if (found := _NO_GUESSING.fullmatch(rule)) and found[1] in tools:
        condition = _not_guessed(found[1], tools[found[1]])
        return Check("condition", condition, tools=[found[1]]) if condition else None
    return None


def _not_guessed(name: str, tool: Tool) -> str:
    """Its one argument came from another tool's result, or from the user. With more, any may be the guess."""
    sources = [link for link in tool.links if link.source[0] == "result" and link.tool != name]
    if not sources or [shape.type for shape in tool.arguments.fields.values()] != ["string"]:
        return ""
    given = Compare(Field(("user", Step.EACH)), "contains", Field(("args", *sources[0].argument)), "some")
    return to_cel(Group("any", (given, *(Earlier(link.tool, link.where) for link in sources))))
