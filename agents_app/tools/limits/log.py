"""The action log, which is also what the limits count."""

from datetime import UTC, datetime, time, timedelta
from typing import Any

from django.db.models import Case, F, Q, QuerySet, Value, When

from agents_app.models import Action, Effect, Tool
from agents_app.tools.limits import sameness
from thrice.core import clock
from thrice.core.errors import Invalid
from thrice.core.search import matching

State = Action.State
_LONGEST_TOPIC = 4000
_BETWEEN_TRIES = Q(
    retrying=True,
    effect__run__execution__fence=F("effect__fence"),
    effect__run__execution__lease_until__isnull=False,
)
_STATE = Case(
    When(effect=None, then=F("ended")),
    When(effect__state=Effect.State.DONE, then=Value(State.DONE)),
    When(
        Q(effect__state=Effect.State.SENDING) | Q(effect__in_doubt=True) | _BETWEEN_TRIES,
        then=Value(State.UNCONFIRMED),
    ),
    default=Value(State.FAILED),
    output_field=Action._meta.get_field("ended"),
)
# What happened or may have happened takes a slot.
TAKES_A_SLOT = (State.DONE, State.UNCONFIRMED)


def actions() -> QuerySet[Any]:
    """Each with its `state`."""
    return Action.objects.annotate(state=_STATE)


def slots(tool: Tool) -> QuerySet[Any]:
    return actions().filter(tool=tool.name, state__in=TAKES_A_SLOT)


def in_window(tool: Tool) -> QuerySet[Any]:
    """What a new topic must not repeat, newest first."""
    since = clock.now().astimezone(UTC) - timedelta(hours=tool.duplicate_hours or 0)
    return slots(tool).filter(at__gt=since).exclude(topic="").order_by("-at")


def find(tool: str = "", agent: str = "", status: str = "", target: str = "", q: str = "") -> QuerySet[Any]:
    if status and status not in State.values:
        raise Invalid(f"Choose from {', '.join(State.values)}.", "status")
    wanted = {"tool": tool, "agent": agent, "state": status, "target": sameness.target(target)}
    found = actions().filter(**{name: value for name, value in wanted.items() if value})
    searched = ("tool", "target", "topic", "arguments", "said", "effect__result")
    return matching(found, q, *searched).select_related("effect")


def today(tool: Tool) -> tuple[datetime, datetime]:
    """From midnight to midnight in the tool's time zone, however long a clock change makes that."""
    day = clock.now().astimezone(tool.zone).date()
    start, end = (datetime.combine(day + timedelta(days=n), time(), tool.zone) for n in (0, 1))
    return start, end


def labels(tool: Tool, arguments: dict[str, Any]) -> dict[str, str]:
    """A call's target and topic."""
    target, topic = (
        sameness.as_text(arguments.get(name)) if name else ""
        for name in (tool.target_field, tool.topic_field)
    )
    return {"target": sameness.target(target), "topic": topic.strip()[:_LONGEST_TOPIC]}


def relabel(tool: Tool) -> None:
    """After an admin has named other arguments, so that a new limit also knows what was done before it."""
    earlier = Action.objects.filter(tool=tool.name).only("arguments").order_by("pk")
    last = 0
    while batch := list(earlier.filter(pk__gt=last)[:500]):
        relabelled = [Action(pk=action.pk, **labels(tool, action.arguments)) for action in batch]
        Action.objects.bulk_update(relabelled, ["target", "topic"])
        last = batch[-1].pk
