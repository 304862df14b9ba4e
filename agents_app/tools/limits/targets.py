"""Where a tool may act now, best performers first, and how much of today's allowance is left."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.db.models import Count, Max, Q, QuerySet

from agents_app.models import Agent, Tool
from agents_app.tools.limits import log, sameness
from runs_app.models import Metric
from runs_app.outcomes import readings
from runs_app.outcomes import selectors as outcome_selectors
from thrice.core import clock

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


def acting_tools() -> QuerySet[Tool]:
    return Tool.objects.filter(mutating=True)


def counters(tool: Tool) -> Counters:
    start, end = log.today(tool)
    states = Counter(
        log.actions().filter(tool=tool.name, at__gte=start, at__lt=end).values_list("state", flat=True)
    )
    used = sum(states[state] for state in log.TAKES_A_SLOT)
    return Counters(tool, used, states[log.State.FAILED], states[log.State.REFUSED], end)


def ranked(tool: Tool) -> tuple[Metric | None, list[Target]]:
    """The free ones first. Among them, those with outcomes by merit, and then the longest unused."""
    used = dict(log.slots(tool).order_by().values_list("target").annotate(last=Max("at")))
    known = _known(tool) or {key: key for key in sorted(used) if key}
    metric, values = _performance(tool, set(known))
    merit = readings.merit(values, lower_is_better=bool(metric and metric.lower_is_better))
    rest, found = timedelta(hours=tool.cooldown_hours or 0), []
    for key, name in known.items():
        last, seen = used.get(key), values.get(key, [])
        free_at = last + rest if last and rest and last + rest > clock.now() else None
        order = (free_at is not None, -merit.get(key, 0), last.timestamp() if last else 0)
        found.append((order, Target(name, last, free_at, median(seen) if seen else None, len(seen))))
    return metric, [target for _, target in sorted(found, key=lambda pair: pair[0])]


def _known(tool: Tool) -> dict[str, str]:
    """The targets that an admin listed, or else that the schema does, as they are to be written."""
    described = (tool.parameters.get("properties") or {}).get(tool.target_field)
    listed = tool.targets or (described.get("enum", []) if isinstance(described, dict) else [])
    return {sameness.target(name): name for name in map(sameness.as_text, listed) if name}


def _performance(tool: Tool, known: set[str]) -> tuple[Metric | None, dict[str, list[float]]]:
    done = log.slots(tool)
    users = Agent.objects.filter(tools=tool).values("slug")
    outcomes = outcome_selectors.standing().filter(Q(agent__in=users) | Q(run__in=done.values("run")))
    usual = outcomes.values("metric__name").annotate(n=Count("pk")).order_by("-n", "metric__name")
    name = tool.rank_by or usual.values_list("metric__name", flat=True).first()
    metric = Metric.objects.filter(name=name or "").first()
    latest = outcomes.filter(metric=metric).order_by("-pk")[:_LATEST_OUTCOMES]
    rows = list(latest.values_list("run__intent", "tags", "value"))
    # By request, since a rerun that sent nothing again may be the run that gets the outcome.
    acted = defaultdict(set)
    for intent, target in done.filter(run__intent__in={row[0] for row in rows}).values_list(
        "run__intent", "target"
    ):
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
        key = as_tags.get(sameness.target(value or name))
        if key and (name == tool.target_field.lower() or key in acted or not (value or acted)):
            named.add(key)
    return named or (acted if len(acted) == 1 else set())
