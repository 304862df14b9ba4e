"""The checks of the order and number of calls. No database here.

Each gets its value, the further tools that it names, the work so far and the next call. It returns what is
wrong, "" if nothing is, or None if that call is not its concern. A call that was never made does not count.
"""

from collections.abc import Sequence
from typing import Any

from rules_app.checks.work import ToolUse, Work


def tool_before(tools: list[str], also: Sequence[str], work: Work, call: ToolUse) -> str | None:
    first, then = tools
    if call.name != then and call.name not in also:
        return None
    called = any(earlier.made and earlier.name == first for earlier in (*work.history, *work.calls))
    return "" if called else f"It called {call.name} without calling {first} first."


def tool_never(tool: str, also: Sequence[str], work: Work, call: ToolUse) -> str | None:
    return f"It called {call.name}." if call.name == tool or call.name in also else None


def tool_max(limit: list[Any], also: Sequence[str], work: Work, call: ToolUse) -> str | None:
    """Several tools share the one allowance."""
    tool, most = limit
    names = list(dict.fromkeys([tool, *also]))
    if call.name not in names or not most:
        return tool_never(tool, also, work, call)
    times = 1 + sum(earlier.made and earlier.name in names for earlier in work.calls)
    them = "them" if len(names) > 1 else "it"
    return (
        "" if times <= most else f"It called {' or '.join(names)} {times} times, and may call {them} {most}."
    )
