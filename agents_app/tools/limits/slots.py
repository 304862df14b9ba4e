"""Holds a call to its tool's limits. It checks and takes a slot in the transaction that records the key."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from agents_app.models import Action, Effect, Limit, Tool
from agents_app.tools.limits import log, sameness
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
    return bool(effect.pk) and log.slots(tool).filter(effect=effect, **log.labels(tool, arguments)).exists()


def refusal(run: Run, place: str, tool: Tool, arguments: dict[str, Any]) -> Action | None:
    """Logs and returns the refusal, if there is one. No other call of the tool is judged until the commit."""
    if not tool.limited:
        return None
    Tool.objects.select_for_update(no_key=True).filter(pk=tool.pk).values_list("pk").first()
    found = list(_unclear(tool, arguments)) or list(_obstacles(tool, **log.labels(tool, arguments)))
    if not found:
        return None
    last = max(found, key=lambda obstacle: obstacle.until.timestamp() if obstacle.until else 0)
    said = " ".join([*(obstacle.why for obstacle in found), _advice(tool, found, last.until)])
    return _write(
        run, place, tool, arguments, ended=log.State.REFUSED, said=said, limit=last.limit, free_at=last.until
    )


def make_way(effect: Effect) -> None:
    """Before an effect is sent anew, its earlier entry keeps how that sending ended."""
    for earlier in log.actions().filter(effect=effect.pk or 0):
        Action.objects.filter(pk=earlier.pk).update(
            effect=None, ended=earlier.state, said=effect.result, retrying=False
        )


def take(effect: Effect, tool: Tool) -> None:
    _write(effect.run, effect.call, tool, effect.arguments, effect=effect)


def between_tries(effect: Effect, retrying: bool) -> None:
    """A call keeps its slot while its worker waits to try again, and no longer."""
    Action.objects.filter(effect=effect).exclude(retrying=retrying).update(retrying=retrying)


def resting(tool: Tool, target: str) -> datetime | None:
    """When the target's cooldown ends, unless it has."""
    if not tool.cooldown_hours:
        return None
    rest = timedelta(hours=tool.cooldown_hours)
    recent = log.slots(tool).filter(target=target, at__gt=clock.now().astimezone(UTC) - rest)
    used: datetime | None = recent.order_by("at").values_list("at", flat=True).last()
    return used + rest if used else None


def in_words(tool: Tool, moment: datetime) -> str:
    """Rounded up, so that a call at the stated minute is allowed."""
    minute = datetime.fromtimestamp(-(-moment.timestamp() // 60) * 60, tool.zone)
    return f"{minute:%Y-%m-%d %H:%M} {tool.zone}"


def hours(number: float) -> str:
    amount, unit = (number / 24, "day") if number >= 48 and number % 24 == 0 else (number, "hour")
    return f"{amount:g} {unit}{'' if amount == 1 else 's'}"


def _unclear(tool: Tool, arguments: dict[str, Any]) -> Iterator[Obstacle]:
    if tool.target_field and isinstance(arguments.get(tool.target_field), list | dict):
        yield Obstacle(Limit.UNCLEAR, f"Give one {tool.target_field} in each call.")
    if tool.duplicate_hours and not log.labels(tool, arguments)["topic"]:
        yield Obstacle(Limit.UNCLEAR, f"Give a {tool.topic_field}, so that a duplicate can be recognised.")


def _obstacles(tool: Tool, target: str, topic: str) -> Iterator[Obstacle]:
    start, end = log.today(tool)
    if tool.daily_cap and log.slots(tool).filter(at__gte=start, at__lt=end).count() >= tool.daily_cap:
        yield Obstacle(Limit.CAP, f"{tool} has reached its daily cap of {tool.daily_cap:,}.", end)
    if until := resting(tool, target):
        what = f"The {tool.target_field} “{target}”" if target else str(tool)
        yield Obstacle(
            Limit.COOLDOWN, f"{what} rests for {hours(tool.cooldown_hours or 0)} after each use.", until
        )
    if tool.duplicate_hours:
        window, words = timedelta(hours=tool.duplicate_hours), sameness.topic(topic)
        recent = log.in_window(tool).filter(**({"target": target} if tool.duplicates_by_target else {}))
        for other, used in recent.values_list("topic", "at"):
            if sameness.same_topic(words, sameness.topic(other)):
                why = (
                    f"{tool} was already used for this {tool.topic_field} "
                    f"in the last {hours(tool.duplicate_hours)}: “{shorten(other, 200)}”."
                )
                yield Obstacle(Limit.DUPLICATE, why, used + window)
                return


def _advice(tool: Tool, found: list[Obstacle], until: datetime | None) -> str:
    if until is None:
        return "Then call it again."
    wait = max(1, round((until.timestamp() - clock.now().timestamp()) / 3600))
    said = f"This call is allowed again from {in_words(tool, until)}, in about {hours(wait)}."
    ways = {Limit.COOLDOWN: tool.target_field, Limit.DUPLICATE: tool.topic_field}
    others = [ways.get(obstacle.limit) for obstacle in found]
    if not all(others):
        return f"{said} Do not repeat it before then."
    return f"{said} Until then, choose another {' and another '.join(filter(None, others))}."


def _write(run: Run, place: str, tool: Tool, arguments: dict[str, Any], **fields: Any) -> Action:
    """A call that is judged again, as after a crash, replaces its own entry unless that holds a slot."""
    own = log.actions().filter(run=run, call=place).exclude(state__in=log.TAKES_A_SLOT)
    action = Action(
        pk=own.values_list("pk", flat=True).first(),
        tool=tool.name,
        agent=run.agent,
        run=run,
        call=place,
        arguments=arguments,
        **log.labels(tool, arguments),
        **fields,
    )
    action.save()
    return action
