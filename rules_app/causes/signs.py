"""Adds broken rules and patterns to what a run shows."""

from collections.abc import Collection, Iterator

from django.db.models import F

from rules_app.models import CheckResult, Correction, Evidence
from runs_app.failures.observations import Observation
from runs_app.failures.signs import SIGNS

_ANY = "insert update delete"
SIGNS.follow(CheckResult, _ANY, ["outcome", "rule_id"], "{row}.outcome = 'broken'")
SIGNS.follow(Evidence, _ANY, ["pattern_id", "opposes", "unsure", "step"], "{row}.pattern_id IS NOT NULL")
SIGNS.follow(Correction, "update", ["withdrawn"])


def of_runs(runs: Collection[int]) -> Iterator[tuple[int, Observation]]:
    broken = CheckResult.objects.filter(run__in=runs, outcome=CheckResult.Outcome.BROKEN)
    for result in broken.only("run", "rule", "outcome", "places"):
        yield result.run_id, Observation("rule", str(result.rule_id), result.step)
    # A pattern that is measured from outcomes tells what works, and not what went wrong.
    supporting = Evidence.objects.filter(run__in=runs, opposes=False, unsure="", outcome=None)
    standing = supporting.exclude(correction__withdrawn=True).order_by(F("step").asc(nulls_last=True))
    for run, pattern, step in standing.values_list("run", "pattern", "step"):
        if pattern:
            yield run, Observation("pattern", str(pattern), step)
