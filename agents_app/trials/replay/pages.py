"""What a finished replay's page shows: its result, and each pair beside the step that was recorded."""

from typing import Any

from django.db.models import OuterRef, Q, Subquery

from agents_app.trials.replay import steps
from rules_app.models import Trial, TrialTask
from rules_app.trials import results
from runs_app.models import Step
from thrice.core import paging
from thrice.core.pages import Request

_ORDER = ("broken", "fixed", "unscored", "unchanged")


def context_of(request: Request, trial: Trial) -> dict[str, Any]:
    [result] = results.results_of(trial)
    ordered = sorted(result.pairs, key=lambda pair: (not pair.task.is_evidence, _ORDER.index(pair.outcome)))
    page = paging.in_order(request, ordered)
    wanted = Q(run__in=[arm.run_id for pair in page.items for arm in (pair.without, pair.with_it)])
    for pair in page.items:
        wanted |= Q(run=pair.task.source_run_id or 0, position=pair.task.step)
    said = Step.objects.filter(run=OuterRef("run"), kind=Step.Kind.USER, position__lt=OuterRef("position"))
    found = Step.objects.filter(wanted).annotate(
        request=Subquery(said.order_by("-position").values("text")[:1])
    )
    by_place = {(step.run_id, step.position): step for step in found}
    rows = [
        {
            "pair": pair,
            "recorded": by_place.get((pair.task.source_run_id, pair.task.step)),
            "without": by_place.get((pair.without.run_id, 1)),
            "with_it": by_place.get((pair.with_it.run_id, 1)),
        }
        for pair in page.items
    ]
    return {
        "result": result,
        "page": page,
        "rows": rows,
        "scored_by": _scored_by(trial, [pair.task.scored_by for pair in result.pairs]),
        "left_out": steps.in_words(trial.change["left_out"]),
        "cost": sum(arm.run.cost for pair in result.pairs for arm in (pair.without, pair.with_it)),
    }


def _scored_by(trial: Trial, ways: list[str]) -> str:
    """The judge comes last, with its name."""
    said = "; ".join(f"{ways.count(way)} {label}" for way, label in TrialTask.ScoredBy.choices if way in ways)
    return f"{said}, {trial.change['judge']}" if TrialTask.ScoredBy.JUDGE in ways else said
