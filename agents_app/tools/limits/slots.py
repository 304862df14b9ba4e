"""Enforces a tool's daily cap, cooldown and duplicate window, and writes the action log.

A call that counts towards the limits is said to hold a slot. The executor checks the limits and takes the
slot in the transaction that records the call's idempotency key.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from agents_app.models import Action, Effect, Limit, Tool
from agents_app.tools.limits import labels, selectors
from runs_app.models import Run
from thrice.core import clock
from thrice.core.text import shorten


@dataclass(frozen=True)
class Obstacle:
    limit: Limit
    why: str
    # None if waiting does not help.
    until: datetime | None = None


class Refused(Exception):
    def __init__(self, action: Action) -> None:
        super().__init__(action.said)
        self.limit = action.limit


def holds_one(effect: Effect, tool: Tool, arguments: dict[str, Any]) -> bool:
    """Whether this is another try of a call that has its slot already."""
    taken = selectors.slots(tool).filter(**tool.labels_of(arguments))
    return bool(effect.pk) and taken.filter(effect=effect).exists()


def refusal(run: Run, place: str, tool: Tool, arguments: dict[str, Any]) -> Action | None:
    """Logs and returns the refusal, if any. The tool's row stays locked, so calls are checked one by one."""
    if not tool.limited:
        return None
    Tool.objects.select_for_update(no_key=True).filter(pk=tool.pk).values_list("pk").first()
    found = list(_unclear(tool, arguments)) or list(_obstacles(run, tool, **tool.labels_of(arguments)))
    if not found:
        return None
    last = max(found, key=lambda obstacle: obstacle.until.timestamp() if obstacle.until else 0)
    said = " ".join([*(obstacle.why for obstacle in found), _advice(tool, found, last.until)])
    ended = Action.State.REFUSED
    return _write(run, place, tool, arguments, ended=ended, said=said, limit=last.limit, free_at=last.until)


def make_way(effect: Effect) -> None:
    """Before an effect is sent again, copies how it ended into its log entry, and unlinks the two."""
    for earlier in selectors.actions().filter(effect=effect.pk or 0):
        Action.objects.filter(pk=earlier.pk).update(
            effect=None, ended=earlier.state, said=effect.result, retrying=False
        )


def take(effect: Effect, tool: Tool) -> None:
    _write(effect.run, effect.call, tool, effect.arguments, effect=effect)


def between_tries(effect: Effect, retrying: bool) -> None:
    """A call keeps its slot while its worker waits to try again, and no longer."""
    Action.objects.filter(effect=effect).exclude(retrying=retrying).update(retrying=retrying)


def relabel(tool: Tool) -> None:
    """Reads past calls' targets and topics again, after an admin has chosen other arguments for them."""
    earlier = Action.objects.filter(tool=tool.name).only("arguments").order_by("pk")
    last = 0
    while batch := list(earlier.filter(pk__gt=last)[:500]):
        relabelled = [Action(pk=action.pk, **tool.labels_of(action.arguments)) for action in batch]
        Action.objects.bulk_update(relabelled, ["target", "topic"])
        last = batch[-1].pk


def in_words(tool: Tool, moment: datetime) -> str:
    """Rounded up, so that a call at the stated minute is allowed."""
    minute = datetime.fromtimestamp(math.ceil(moment.timestamp() / 60) * 60, tool.zone)
    return f"{minute:%Y-%m-%d %H:%M} {tool.zone}"


def _hours(number: float) -> str:
    amount, unit = (number / 24, "day") if number >= 48 and number % 24 == 0 else (number, "hour")
    return f"{amount:g} {unit}{'' if amount == 1 else 's'}"


def _unclear(tool: Tool, arguments: dict[str, Any]) -> Iterator[Obstacle]:
    if tool.target_field and isinstance(arguments.get(tool.target_field), list | dict):
        yield Obstacle(Limit.UNCLEAR, f"Give one {tool.target_field} in each call.")
    if tool.duplicate_hours and not tool.labels_of(arguments)["topic"]:
        yield Obstacle(Limit.UNCLEAR, f"Give a {tool.topic_field}, so that a duplicate can be recognised.")


def _obstacles(run: Run, tool: Tool, target: str, topic: str) -> Iterator[Obstacle]:
    if tool.daily_cap and not (today := selectors.counters(tool)).left:
        yield Obstacle(Limit.CAP, f"{tool} has reached its daily cap of {tool.daily_cap:,}.", today.resets_at)
    if until := selectors.resting(tool, target):
        what = f"The {tool.target_field} “{target}”" if target else str(tool)
        yield Obstacle(
            Limit.COOLDOWN, f"{what} rests for {_hours(tool.cooldown_hours or 0)} after each use.", until
        )
    if tool.duplicate_hours:
        window, words = timedelta(hours=tool.duplicate_hours), labels.topic(topic)
        recent = selectors.in_window(tool).filter(**({"target": target} if tool.duplicates_by_target else {}))
        for pk, other, used in recent.values_list("pk", "topic", "at"):
            if labels.same_topic(words, labels.topic(other)):
                readable = recent.filter(selectors.readable_by(run), pk=pk).exists()
                quoted = f": “{shorten(other, 200)}”" if readable else ""
                why = (
                    f"{tool} was already used for this {tool.topic_field} "
                    f"in the last {_hours(tool.duplicate_hours)}{quoted}."
                )
                yield Obstacle(Limit.DUPLICATE, why, used + window)
                return


def _advice(tool: Tool, found: list[Obstacle], until: datetime | None) -> str:
    if until is None:
        return "Then call it again."
    wait = max(1, round((until.timestamp() - clock.now().timestamp()) / 3600))
    said = f"This call is allowed again from {in_words(tool, until)}, in about {_hours(wait)}."
    ways = {Limit.COOLDOWN: tool.target_field, Limit.DUPLICATE: tool.topic_field}
    others = [ways.get(obstacle.limit) for obstacle in found]
    if not all(others):
        return f"{said} Do not repeat it before then."
    return f"{said} Until then, choose another {' and another '.join(filter(None, others))}."


def _write(run: Run, place: str, tool: Tool, arguments: dict[str, Any], **fields: Any) -> Action:
    """A call that is judged again, as after a crash, replaces its own entry unless that holds a slot."""
    own = selectors.actions().filter(run=run, call=place).exclude(state__in=selectors.TAKES_A_SLOT)
    action = Action(
        pk=own.values_list("pk", flat=True).first(),
        tool=tool.name,
        agent=run.agent,
        run=run,
        call=place,
        arguments=arguments,
        **tool.labels_of(arguments),
        **fields,
    )
    action.save()
    return action
