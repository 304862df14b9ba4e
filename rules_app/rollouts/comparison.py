"""Reads the results of a rollout's tasks, and compares its two sides."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db.models import Case, Count, Exists, FloatField, OuterRef, Q, QuerySet, When

from rules_app.models import Assignment, CheckResult, Rollout
from rules_app.rollouts import measures, statistics
from rules_app.rollouts.measures import Results, Tasks
from rules_app.rollouts.selectors import LEFT_OUT, Arm, Comparison, assignments_of, outside_runs
from rules_app.rollouts.verdicts import Measure
from runs_app.models import UNLISTED, Feedback, Metric, Outcome, Status
from runs_app.runs.records import PASSING_SCORE

Checked = CheckResult.Outcome


def compare(rollout: Rollout) -> Comparison:
    """It is for a rule's latest rollout."""
    assigned = assignments_of(rollout)
    counted = assigned.filter(doubt="")
    listed = counted.exclude(run__source__in=UNLISTED).order_by("run_id")
    runs, draws, shares, sides, succeeded = _columns(
        listed, "run", "draw", "share", "given", _success(rollout)
    )
    tasks = Tasks(runs, draws, shares, sides)
    thumbs = _columns(Feedback.standing.filter(run__in=counted.values("run")), "pk", "run", "good")
    found = [
        measures.success(tasks, Results(runs, runs, succeeded)),
        measures.feedback(tasks, Results(*thumbs)),
        *_outcomes(tasks, counted),
    ]
    checks = _check_results(rollout, counted) if rollout.first.check_spec else {}
    with_rule, without_rule = (Arm(*tasks.size(given), *checks.get(given, (0, 0))) for given in (True, False))
    left_out = _unassigned(rollout, assigned)
    left_out.update(
        dict(assigned.filter(doubt__in=Assignment.Doubt.values).values_list("doubt").annotate(Count("run")))
    )
    left_out["share_changed"] = tasks.later_runs
    return Comparison(
        rollout, with_rule, without_rule, found, {why: left_out[why] for why in LEFT_OUT if left_out[why]}
    )


def _columns(rows: QuerySet[Any], *fields: str | Case) -> statistics.Floats:
    """Null becomes NaN. A draw loses its last bits, which are not needed to tell tasks apart."""
    return np.array(list(rows.values_list(*fields)), dtype=float).reshape(-1, len(fields)).T


def _success(rollout: Rollout) -> Case:
    """1 or 0 for a run, or null if nothing judged it.

    The rule's own check can fail a run only on one side. So that both have the same yardstick, a run that
    only this check failed goes by its score.
    """
    cases = [When(run__status=Status.SUCCEEDED, then=1.0), When(run__status=Status.FAILED, then=0.0)]
    if rollout.first.enforce:
        broken = CheckResult.objects.filter(
            run=OuterRef("run"), outcome=Checked.BROKEN, version__enforce=True
        )
        by_it_alone = Q(run__status=Status.FAILED, run__verdict=None) & Q(
            Exists(broken.filter(rule=rollout.rule_id)), ~Exists(broken.exclude(rule=rollout.rule_id))
        )
        if rollout.first.judged:
            by_it_alone |= Q(run__status=Status.UNSCORED, run__unchecked__withheld=Status.SUCCEEDED)
        by_score = Case(
            When(run__score__range=(PASSING_SCORE, 1), then=1.0), When(run__score__range=(0, 1), then=0.0)
        )
        cases.insert(0, When(by_it_alone, then=by_score))
    return Case(*cases, output_field=FloatField())


def _outcomes(tasks: Tasks, counted: QuerySet[Assignment]) -> Iterator[Measure]:
    """A metric's place, and so its part of the 5%, is that of its first reading, even a replaced one."""
    readings = Outcome.objects.filter(run__in=counted.values("run")).order_by("pk")
    of, ids, runs, values = _columns(readings, "metric", "pk", "run", Case(When(stands=True, then="value")))
    in_order = [int(pk) for pk in dict.fromkeys(of.tolist())]
    metrics = Metric.objects.in_bulk(in_order)
    for position, pk in enumerate(in_order, 1):
        results = Results(ids[of == pk], runs[of == pk], values[of == pk])
        found = measures.outcome(tasks, results, metrics[pk].name, position, metrics[pk].lower_is_better)
        if found.has_results:
            yield found


def _check_results(rollout: Rollout, counted: QuerySet[Assignment]) -> dict[bool, tuple[int, int]]:
    """By side, how many runs the check applied to, and how many of them kept it."""
    results = CheckResult.objects.filter(rule=rollout.rule_id, run__in=counted.values("run"))
    checked, kept = Counter[bool](), Counter[bool]()
    for outcome, untold, runs in results.values_list("outcome", "kept_untold").annotate(Count("pk")):
        if untold is not None or outcome not in (Checked.NOT_APPLICABLE, Checked.UNDECIDED):
            checked[untold is None] += runs
            kept[untold is None] += runs * bool(untold or outcome == Checked.OBEYED)
    return {given: (checked[given], kept[given]) for given in checked}


def _unassigned(rollout: Rollout, assigned: QuerySet[Assignment]) -> Counter[str]:
    """The outside runs of its time and scope whose receipts say nothing of it."""
    runs = outside_runs(rollout.first).filter(created_at__gte=rollout.started_at, undated=False)
    if rollout.ended_at:
        runs = runs.filter(created_at__lt=rollout.ended_at)
    return Counter(
        runs.filter(~Exists(assigned.filter(run=OuterRef("pk")))).aggregate(
            no_receipt=Count("pk", filter=Q(receipt=None)), stale_receipt=Count("receipt")
        )
    )
