"""The counts and search indexes that the database keeps of runs, reflections and outcomes."""

from typing import Any

from django.db import models

from runs_app.models import UNLISTED, Feedback, Outcome, Reflection, Run, Step
from thrice.core.derived.full_text import FullText
from thrice.core.derived.rollups import Rollup
from thrice.core.derived.sources import Source
from thrice.core.derived.tags import PairIndex, TagIndex
from thrice.core.fields import Line

# Every time zone's day begins on a quarter of an hour.
QUARTER = 900


class RunCount(models.Model):
    agent = Line(max_length=100)
    source = Line(max_length=20)
    status = Line(max_length=20)
    attempts = models.IntegerField()
    runs = models.BigIntegerField()
    tool_calls = models.BigIntegerField()

    class Meta:
        managed = False
        db_table = "derived_runs"


class QuarterCount(models.Model):
    # Quarters of an hour since 1970.
    quarter = models.IntegerField()
    source = Line(max_length=20)
    undated = models.BooleanField()
    runs = models.BigIntegerField()
    judged = models.BigIntegerField()
    succeeded = models.BigIntegerField()

    class Meta:
        managed = False
        db_table = "derived_quarters"


class ReflectionCount(models.Model):
    agent = Line(max_length=100)
    reflections = models.BigIntegerField()

    class Meta:
        managed = False
        db_table = "derived_reflections"


def run_counts(agent: str = "") -> models.QuerySet[RunCount]:
    return RunCount.objects.exclude(source__in=UNLISTED).filter(**({"agent": agent} if agent else {}))


def one_for_each_agent(**having: str) -> models.QuerySet[RunCount]:
    """Any one row for each agent that has such runs, so that a subquery can be asked once for each agent."""
    by_agent = run_counts().filter(runs__gt=0, **having).values("agent")
    return RunCount.objects.filter(pk__in=by_agent.annotate(one=models.Min("pk")).values("one"))


def _texts_of_step(kind: str, name: str, text: str, data: dict[str, Any]) -> list[str]:
    calls = [call.get(part) for call in data.get("calls", []) for part in ("name", "arguments")]
    return [name if kind == Step.Kind.TOOL else "", text, *calls, data.get("reasoning", "")]


Rollup(
    RunCount,
    Run,
    {
        "agent": "{row}.agent",
        "source": "{row}.source",
        "status": "{row}.status",
        "attempts": "{row}.attempt_count",
    },
    {"runs": "1", "tool_calls": "{row}.tool_calls"},
)
Rollup(
    QuarterCount,
    Run,
    {"quarter": f"{{epoch}} / {QUARTER}", "source": "{row}.source", "undated": "{row}.undated"},
    {
        "runs": "1",
        "judged": "CAST({row}.status IN ('succeeded', 'failed') AS integer)",
        "succeeded": "CAST({row}.status = 'succeeded' AS integer)",
    },
)
Rollup(ReflectionCount, Reflection, {"agent": "{row}.agent"}, {"reflections": "1"})
RUN_TAGS = TagIndex(Run)
RUN_METADATA = PairIndex(Run, "metadata")
RUN_WORDS = FullText(Run, "task", "output", "task_key")
# A system prompt is much the same in all of an agent's runs, so each of its words would find them all.
_SAID = ~models.Q(kind=Step.Kind.SYSTEM)
RUN_WORDS.include(Source(Step, ("kind", "name", "text", "data"), "run_id", "position", _SAID, _texts_of_step))
RUN_WORDS.include(Source(Feedback, ("comment",), "run_id"))
FullText(Reflection, "text", "run__task_key")
FullText(Outcome, "run__task", "run__task_key", "metric__name", "tags")
