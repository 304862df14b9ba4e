"""Reads a trial's runs as pairs, and says what they show."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from rules_app.checks import selectors as check_selectors
from rules_app.models import ENFORCED, WITH, Comparison, Preference, Trial, TrialRun, TrialTask
from rules_app.trials import statistics
from thrice.core.redaction import mask_secrets, remembering
from thrice.core.text import fingerprint

# A rule is unneeded if the model, untold, obeys it at least this often, by the interval's lower bound.
OBEYED_UNTOLD = 0.85


@dataclass(frozen=True)
class Pair:
    task: TrialTask
    without: TrialRun
    with_it: TrialRun
    enforced: TrialRun | None
    preference: Preference | None

    @property
    def scored(self) -> bool:
        return self.without.criteria is not None and self.with_it.criteria is not None

    @property
    def picked(self) -> bool:
        return self.preference is not None and self.preference.picked is not None

    @property
    def outcome(self) -> str:
        """A person's pick decides. Otherwise the criteria do, a judge's consistent choice among them."""
        if not self.scored:
            return "unscored"
        before, after = self.without.criteria, self.with_it.criteria
        # A self-evaluation that only one side got says nothing about the other.
        lead: int = sum(after[name] - before[name] for name in before.keys() & after.keys())
        if self.preference and self.preference.picked is not None:
            lead = self.preference.picked
        elif self.preference and len(judged := self.preference.judged) == 2 and judged[0] == judged[1]:
            lead += judged[0] or 0
        return "fixed" if lead > 0 else "broken" if lead < 0 else "unchanged"

    @property
    def unlabelled(self) -> tuple[TrialRun, TrialRun]:
        """In an order that a reviewer cannot tell from the page, and that is the same on every visit."""
        swapped = int(fingerprint(self.with_it.run.intent.hex)[0], 16) % 2
        return (self.with_it, self.without) if swapped else (self.without, self.with_it)


@dataclass
class Result:
    comparison: Comparison
    pairs: list[Pair]
    # How many comparisons the trial has. The more there are, the stricter the test of each.
    family: int = 1
    verdict: str = Comparison.Verdict.UNCLEAR
    p_value: float = 1.0

    @cached_property
    def scored(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.scored]

    @property
    def counts(self) -> Counter[str]:
        return Counter(pair.outcome for pair in self.pairs)

    @property
    def evidence_counts(self) -> Counter[str]:
        return Counter(pair.outcome for pair in self.pairs if pair.task.is_evidence)

    @property
    def other_counts(self) -> Counter[str]:
        return self.counts - self.evidence_counts

    @property
    def rates(self) -> dict[str, float]:
        """In percent: the tasks that meet every criterion, and the change with its interval."""
        passes = [(_passes(pair.without), _passes(pair.with_it)) for pair in self.scored]
        if not passes:
            return {}
        without, with_it = (sum(side) / len(passes) for side in zip(*passes, strict=True))
        low, high = statistics.change_interval(
            passes.count((False, True)), passes.count((True, False)), len(passes)
        )
        shares = {"without": without, "with": with_it, "change": with_it - without, "low": low, "high": high}
        if enforced := [
            _passes(pair.enforced) for pair in self.scored if pair.enforced and pair.enforced.criteria
        ]:
            shares["enforced"] = sum(enforced) / len(enforced)
        return {name: 100 * share for name, share in shares.items()}

    @property
    def tokens(self) -> dict[str, int]:
        """The mean for a task, in each arm."""
        arms = {
            "without": [pair.without for pair in self.scored],
            "with": [pair.with_it for pair in self.scored],
            "enforced": [pair.enforced for pair in self.scored if pair.enforced],
        }
        return {
            name: round(sum(each.run.input_tokens + each.run.output_tokens for each in runs) / len(runs))
            for name, runs in arms.items()
            if runs
        }

    @property
    def obeyed_untold(self) -> float | None:
        """The lower bound on how often the rule's own check passes without the rule, where it applies."""
        own = self.comparison.own_criterion
        seen = [
            pair.without.criteria[own]
            for pair in self.scored
            if own in pair.without.criteria and own not in pair.without.idle
        ]
        return statistics.lower_bound(sum(seen), len(seen)) if seen else None

    @property
    def more_tasks(self) -> int | None:
        if self.verdict != Comparison.Verdict.UNCLEAR:
            return None
        return statistics.more_tasks_needed(
            self.counts["fixed"], self.counts["broken"], len(self.scored), self.family
        )


def results_of(trial: Trial) -> list[Result]:
    """A cancelled trial has no verdict, since stopping at a lucky moment could produce a false one."""
    runs = TrialRun.objects.filter(task__trial=trial).select_related("run").defer("checks", "run__messages")
    arms = {(each.task_id, each.arm): each for each in runs}
    tasks = list(trial.tasks.defer("messages").order_by("pk"))
    preferences = {
        (each.comparison_id, each.task_id): each
        for each in Preference.objects.filter(comparison__trial=trial)
    }
    comparisons = list(trial.comparisons.all())
    results = []
    for comparison in comparisons:
        pairs = [
            Pair(
                task,
                without=arms[task.pk, comparison.baseline],
                with_it=arms[task.pk, WITH],
                enforced=arms.get((task.pk, ENFORCED)),
                preference=preferences.get((comparison.pk, task.pk)),
            )
            for task in tasks
            if (task.pk, comparison.baseline) in arms
        ]
        results.append(Result(comparison, pairs, family=len(comparisons)))
    if trial.ended_at and not trial.cancelled:
        found = statistics.verdicts([(result.counts["fixed"], result.counts["broken"]) for result in results])
        for result, (verdict, p_value) in zip(results, found, strict=True):
            result.verdict, result.p_value = verdict, p_value
    return results


def overall(results: list[Result]) -> dict[str, object]:
    """An audit's own verdict is that of its worst rule, and its counts are the sums."""
    verdict = min((result.verdict for result in results), key=["hurts", "unclear", "helps"].index)
    outcomes = ("fixed", "broken", "unchanged", "unscored")
    return {
        "verdict": verdict,
        **{outcome: sum(result.counts[outcome] for result in results) for outcome in outcomes},
    }


def result_of(comparison: Comparison) -> Result:
    return next(result for result in results_of(comparison.trial) if result.comparison == comparison)


@remembering()
def calls_in(pairs: Iterable[Pair]) -> dict[int, list[str]]:
    """By run id, the tool calls to show beside its output: for an agent that acts, they are the work."""
    runs = [arm.run for pair in pairs for arm in (pair.without, pair.with_it, pair.enforced) if arm]
    return {
        pk: [mask_secrets(str(call)) for call in work.as_asked.calls[-10:]]
        for pk, work in check_selectors.work_of(runs).items()
    }


def _passes(run: TrialRun) -> bool:
    return all(run.criteria.values())
