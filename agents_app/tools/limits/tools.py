"""The built-in tool by which a model asks where it may act."""

import json
from typing import Any

from agents_app.models import Agent, Tool
from agents_app.tools.built_in import BuiltIn
from agents_app.tools.limits import selectors, slots
from runs_app.models import Run
from thrice.core.errors import Invalid
from thrice.core.text import shorten

_MOST_LISTED = 30


def _limited(agent: Agent) -> dict[str, Tool]:
    return {tool.name: tool for tool in agent.tools.all() if tool.limited or tool.target_field}


def _answer(agent: Agent, run: Run, given: dict[str, Any]) -> str:
    tools = _limited(agent)
    if (wanted := given.get("tool")) and wanted not in tools:
        raise Invalid(f"{wanted!r} has no limits or targets. These have: {', '.join(tools)}.")
    described = [_described(tool, run) for name, tool in tools.items() if not wanted or name == wanted]
    return json.dumps(described, ensure_ascii=False)


def _described(tool: Tool, run: Run) -> dict[str, Any]:
    """A target that no admin listed may be a customer's address, and a topic that customer's request."""
    today, readable = selectors.counters(tool), selectors.readable_by(run)
    said: dict[str, Any] = {"tool": tool.name}
    if today.left is not None:
        said |= {"calls_left_today": today.left, "day_ends": slots.in_words(tool, today.resets_at)}
    if tool.target_field:
        metric, found = selectors.ranked(tool)
        if not selectors.listed_targets(tool):
            own = set(selectors.slots(tool).filter(readable).values_list("target", flat=True))
            used, found = len(found), [target for target in found if target.name in own]
            if used > len(found):
                said["private_targets_of_other_tasks"] = used - len(found)
        free = [
            {tool.target_field: target.name}
            | ({f"median {metric}": target.median, "outcomes": target.outcomes} if target.outcomes else {})
            for target in found
            if not target.free_at and today.left != 0
        ]
        resting = sorted((target.free_at, target.name) for target in found if target.free_at)
        said["free_best_first"] = _some(free)
        said["resting"] = _some([f"{name} until {slots.in_words(tool, end)}" for end, name in resting])
    elif until := selectors.resting(tool, ""):
        said["resting_until"] = slots.in_words(tool, until)
    if tool.duplicate_hours:
        covered = selectors.in_window(tool).filter(readable).values_list("topic", "target")
        said["topics_already_covered"] = _some(
            [
                shorten(topic, 120) + (f" ({target})" if tool.duplicates_by_target else "")
                for topic, target in covered
            ]
        )
        if private := selectors.in_window(tool).exclude(readable).count():
            said["private_topics_of_other_tasks"] = private
    return said


def _some(items: list[Any]) -> list[Any]:
    more = len(items) - _MOST_LISTED
    return [*items[:_MOST_LISTED], f"and {more:,} more"] if more > 0 else items


TOOLS = [
    BuiltIn(
        "free_targets",
        "Before you act, find out which targets are free (best performers first), "
        "how many calls are left today, and which topics are already covered.",
        {"properties": {"tool": {"type": "string", "description": "Leave it out to ask about every tool."}}},
        _answer,
        offered=lambda agent, run: bool(_limited(agent)),
    )
]
