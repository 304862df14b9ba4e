"""A rollout's runs, and the comparison of its two sides."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from rules_app.models import Assignment, Rollout, RuleContent
from rules_app.rollouts.verdicts import Measure, verdict
from runs_app.models import OUTSIDE, Run

# In runs.
_LARGE = 3000
# Why a run is left out, and what to do about it.
LEFT_OUT: dict[str, str] = {
    "no_receipt": "With no receipt, the side is unknown. Report each run with its context’s `receipt`.",
    Assignment.Doubt.NO_KEY: "The context was fetched for no task, so it had no side and lacked the rule. "
    "Pass `task_key` or `session` when you fetch it.",
    Assignment.Doubt.OTHER_TASK: "The context was fetched for another task, or for one turn by its words. "
    "Fetch it for each task, with the `task_key` and `session` that you report.",
    "stale_receipt": "The context was fetched before this comparison began, or without the rule’s tags.",
    "share_changed": "The task had already been counted before the share changed.",
}


@dataclass(frozen=True)
class Arm:
    tasks: int
    runs: int
    # The runs that the rule's check applied to, and those that kept it unaided.
    checked: int
    kept: int


@dataclass(frozen=True)
class Comparison:
    rollout: Rollout
    with_rule: Arm
    without_rule: Arm
    measures: list[Measure]
    # By a key of `LEFT_OUT`, how many runs.
    left_out: dict[str, int]

    @property
    def verdict(self) -> str:
        return verdict([each.direction for each in self.measures])

    @property
    def reasons(self) -> list[dict[str, Any]]:
        return [
            {"reason": why, "runs": runs, "message": LEFT_OUT[why]} for why, runs in self.left_out.items()
        ]

    @property
    def cannot_split(self) -> bool:
        """Whether most runs are lost to the way in which their agent fetches its rules."""
        lost = sum(
            runs for why, runs in self.left_out.items() if why not in ("stale_receipt", "share_changed")
        )
        return lost > self.with_rule.runs + self.without_rule.runs


def is_large(rollout: Rollout) -> bool:
    """Whether comparing its sides would hold up a page."""
    return assignments_of(rollout).filter(doubt="")[_LARGE:].exists()


def assignments_of(rollout: Rollout) -> QuerySet[Assignment]:
    return Assignment.objects.filter(rule=rollout.rule_id, version__gte=rollout.first.number)


def compare(rollout: Rollout) -> Comparison:
    """For a rule's latest rollout. It needs numpy, which a web process does not load until then."""
    from rules_app.rollouts import comparison

    return comparison.compare(rollout)


def outside_runs(rule: RuleContent) -> QuerySet[Run]:
    """Those in its scope, unless they were erased."""
    tagged = Q(*(Q(tags__has=tag) for tag in rule.tags), _connector=Q.OR)
    runs = Run.objects.filter(tagged, source__in=OUTSIDE, erased_at=None)
    return runs.filter(agent=rule.agent) if rule.agent else runs


def agents_without_receipts(rule: RuleContent) -> list[str]:
    """Of the latest runs in the rule's scope that were reported, the agents none of whose runs had one."""
    latest = outside_runs(rule).filter(source=Run.Source.REPORTED).order_by("-pk")
    rows = list(latest.values_list("agent", "receipt")[:200])
    return sorted({agent for agent, _ in rows} - {agent for agent, receipt in rows if receipt})
