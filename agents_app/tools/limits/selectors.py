"""Reads the action log: what a tool did, how much of today's cap is left, and which targets are free."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from statistics import median
from typing import Any

from django.db.models import Case, Count, F, Max, Q, QuerySet, Value, When

from agents_app.agents import sharing
from agents_app.models import Action, Agent, Effect, Tool
from agents_app.tools.limits import labels
from runs_app.models import Metric, Run
from runs_app.outcomes import readings
from runs_app.outcomes import selectors as outcome_selectors
from thrice.core import clock
from thrice.core.search import check_status, matching

State = Action.State
# The worker that holds the run is waiting to try the call again.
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
# A call that happened, or may have, counts towards the limits.
TAKES_A_SLOT = (State.DONE, State.UNCONFIRMED)
_LATEST_OUTCOMES = 2000


@dataclass(frozen=True)
class Target:
    name: str
    last_used: datetime | None
    # None if it is not resting.
    free_at: datetime | None
    # Of the metric that ranks them, over this many outcomes.
    median: float | None
    outcomes: int


@dataclass(frozen=True)
class Counters:
    tool: Tool
    used: int
    failed: int
    refused: int
    resets_at: datetime

    @property
    def left(self) -> int | None:
        return None if self.tool.daily_cap is None else max(0, self.tool.daily_cap - self.used)


def actions() -> QuerySet[Any]:
    """Annotated with `state`, which comes from the call's effect while it has one."""
    return Action.objects.annotate(state=_STATE)


def slots(tool: Tool) -> QuerySet[Any]:
    """The calls that count towards the tool's limits."""
    return actions().filter(tool=tool.name, state__in=TAKES_A_SLOT)


def in_window(tool: Tool) -> QuerySet[Any]:
    """What a new topic must not repeat, newest first."""
    since = clock.now().astimezone(UTC) - timedelta(hours=tool.duplicate_hours or 0)
    return slots(tool).filter(at__gt=since).exclude(topic="").order_by("-at")


def readable_by(run: Run) -> Q:
    """The calls whose targets and topics a run may be told: its request's, and those of agents that share."""
    own = Q(run__intent=run.intent)
    return own | Q(agent__in=sharing.slugs()) if run.execution.agent.shares else own


def find(tool: str = "", agent: str = "", status: str = "", target: str = "", q: str = "") -> QuerySet[Any]:
    check_status(status, State.values)
    wanted = {"tool": tool, "agent": agent, "state": status, "target": labels.target(target)}
    found = actions().filter(**{name: value for name, value in wanted.items() if value})
    searched = ("tool", "target", "topic", "arguments", "said", "effect__result")
    return matching(found, q, *searched).select_related("effect")


def count_by_state(found: QuerySet[Any]) -> Counter[str]:
    return Counter(dict(found.values_list("state").annotate(count=Count("pk"))))


def resting(tool: Tool, target: str) -> datetime | None:
    """When the target's cooldown ends, unless it has."""
    if not tool.cooldown_hours:
        return None
    rest = timedelta(hours=tool.cooldown_hours)
    recent = slots(tool).filter(target=target, at__gt=clock.now().astimezone(UTC) - rest)
    used: datetime | None = recent.order_by("at").values_list("at", flat=True).last()
    return used + rest if used else None


def mutating_tools() -> QuerySet[Tool]:
    return Tool.objects.filter(mutating=True)


def counters(tool: Tool) -> Counters:
    """From midnight to midnight in the tool's time zone, however long a clock change makes that."""
    day = clock.now().astimezone(tool.zone).date()
    start, end = (datetime.combine(day + timedelta(days=n), time(), tool.zone) for n in (0, 1))
    states = count_by_state(actions().filter(tool=tool.name, at__gte=start, at__lt=end))
    used = sum(states[state] for state in TAKES_A_SLOT)
    return Counters(tool, used, states[State.FAILED], states[State.REFUSED], end)


def ranked(tool: Tool) -> tuple[Metric | None, list[Target]]:
    """The free ones first. Among them, those with outcomes by merit, and then the longest unused."""
    used = dict(slots(tool).order_by().values_list("target").annotate(last=Max("at")))
    known = listed_targets(tool) or {key: key for key in sorted(used) if key}
    metric, values = _performance(tool, set(known))
    merit = readings.merit(values, lower_is_better=bool(metric and metric.lower_is_better))
    rest, found = timedelta(hours=tool.cooldown_hours or 0), []
    for key, name in known.items():
        last, seen = used.get(key), values.get(key, [])
        free_at = last + rest if last and rest and last + rest > clock.now() else None
        order = (free_at is not None, -merit.get(key, 0), last.timestamp() if last else 0)
        found.append((order, Target(name, last, free_at, median(seen) if seen else None, len(seen))))
    return metric, [target for _, target in sorted(found, key=lambda pair: pair[0])]


def listed_targets(tool: Tool) -> dict[str, str]:
    """The targets that an admin listed, or else that the schema does, as they are to be written."""
    described = (tool.parameters.get("properties") or {}).get(tool.target_field)
    listed = tool.targets or (described.get("enum", []) if isinstance(described, dict) else [])
    return {labels.target(name): name for name in map(labels.as_text, listed) if name}


def _performance(tool: Tool, known: set[str]) -> tuple[Metric | None, dict[str, list[float]]]:
    done = slots(tool)
    users = Agent.objects.filter(tools=tool).values("slug")
    outcomes = outcome_selectors.standing().filter(Q(agent__in=users) | Q(run__in=done.values("run")))
    usual = outcomes.values("metric__name").annotate(n=Count("pk")).order_by("-n", "metric__name")
    name = tool.rank_by or usual.values_list("metric__name", flat=True).first()
    metric = Metric.objects.filter(name=name or "").first()
    latest = outcomes.filter(metric=metric).order_by("-pk")[:_LATEST_OUTCOMES]
    rows = list(latest.values_list("run__intent", "tags", "value"))
    # By intent, since a rerun that sent nothing again may be the run that gets the outcome.
    acted = defaultdict(set)
    measured = done.filter(run__intent__in={row[0] for row in rows})
    for intent, target in measured.values_list("run__intent", "target"):
        acted[intent].add(target)
    as_tags = {key.replace(" ", "-"): key for key in known}
    values = defaultdict(list)
    for intent, tags, value in rows:
        for key in _about(tool, tags, acted[intent], as_tags) & known:
            values[key].append(value)
    return metric, values


def _about(tool: Tool, tags: list[str], acted: set[str], as_tags: dict[str, str]) -> set[str]:
    """The target that a tag names, or else the only one that the request went to."""
    named = set()
    for name, _, value in (tag.partition(":") for tag in tags):
        key = as_tags.get(labels.target(value or name))
        if key and (name == tool.target_field.lower() or key in acted or not (value or acted)):
            named.add(key)
    return named or (acted if len(acted) == 1 else set())
