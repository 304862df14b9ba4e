"""Reads a trial's runs as pairs, and says what they show."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from rules_app.checks import selectors as check_selectors
from rules_app.models import ENFORCED, WITH, Comparison, Preference, Trial, TrialRun, TrialTask
from rules_app.trials import statistics
from thrice.core.redaction import mask_secrets, remembering
from thrice.core.text import fingerprint

# A rule is unneeded if the model, untold, obeys it at least this often, by the interval's lower bound.
OBEYED_UNTOLD = 0.85
# A replay's one criterion, and how the reason begins if its model could not take a conversation.
NEXT_STEP = "The next step"
TOO_LONG = "The conversation may be too long for this model."
_OUTCOMES = ("fixed", "broken", "unchanged", "unscored")
_SIDES = {1: "with", -1: "without", 0: "same"}


@dataclass(frozen=True)
class Pair:
    task: TrialTask
    without: TrialRun
    with_it: TrialRun
    enforced: TrialRun | None
    preference: Preference | None
    own_criterion: str
    replayed: bool = False

    @property
    def scored(self) -> bool:
        return self.without.criteria is not None and self.with_it.criteria is not None

    @property
    def pick(self) -> str | None:
        """The side that a person found better, or "same"."""
        picked = self.preference.picked if self.preference else None
        return None if picked is None else _SIDES[picked]

    @property
    def judge(self) -> str | None:
        """The side that a judge chose in both orders, or "same", "inconsistent" or "unanswered"."""
        judged = self.preference.judged if self.preference else []
        if len(judged) < 2:
            return None
        return (
            "unanswered"
            if None in judged
            else _SIDES[judged[0]]
            if judged[0] == judged[1]
            else "inconsistent"
        )

    @property
    def outcome(self) -> str:
        """A person's pick decides. Otherwise the criteria do, a judge's consistent choice among them."""
        if not self.scored:
            return "unscored"
        lead = 0 if self.pick else _lead(self.with_it, self.without)
        lead += {"with": 1, "without": -1}.get(self.pick or self.judge or "", 0)
        return "fixed" if lead > 0 else "broken" if lead < 0 else "unchanged"

    @property
    def can_be_picked(self) -> bool:
        one, other = self.without.run, self.with_it.run
        differ = bool(one.output != other.output or one.tool_calls or other.tool_calls)
        return self.scored and differ and not self.replayed

    @property
    def unpicked(self) -> bool:
        """Its sides differ, and it is "unchanged" only because nothing has looked at the change yet."""
        if self.pick or self.outcome != "unchanged" or not self.can_be_picked:
            return False
        shared = self.without.criteria.keys() & self.with_it.criteria.keys()
        # Heuristics and other rules' checks say nothing of whether this change made the work better.
        evaluated = any(name != "Heuristics" and not name.startswith("Rule ") for name in shared)
        return not (evaluated or self.own_criterion in shared or self.judge not in (None, "unanswered"))

    @property
    def does_well(self) -> dict[str, bool]:
        """By arm: it is the better one, or neither is and both pass everything. Rates thus follow counts."""
        level = self.outcome == "unchanged" and _passes(self.without) and _passes(self.with_it)
        arms = {"without": level or self.outcome == "broken", "with": level or self.outcome == "fixed"}
        if self.enforced and self.enforced.criteria:
            lead = _lead(self.enforced, self.with_it)
            arms["enforced"] = (
                arms["with"] if lead == 0 else lead > 0 and (arms["with"] or _passes(self.enforced))
            )
        return arms

    @property
    def picked_letter(self) -> str | None:
        """The pick as it was made: a, b or same."""
        if self.pick in (None, "same"):
            return self.pick
        return "ab"[(self.unlabelled[1] is self.with_it) == (self.pick == "with")]

    @property
    def unlabelled(self) -> tuple[TrialRun, TrialRun]:
        """In an order that a reviewer cannot tell from the page, and that is the same on every visit."""
        swapped = int(fingerprint(self.with_it.run.intent.hex)[0], 16) % 2
        return (self.with_it, self.without) if swapped else (self.without, self.with_it)


@dataclass(frozen=True)
class Steps:
    """A replay's wrong steps, or its right ones."""

    steps: int
    fixed: int
    broken: int
    unchanged: int
    unscored: int
    # Of those that were scored in both arms.
    passed_without: int
    passed_with: int

    @classmethod
    def of(cls, pairs: list[Pair]) -> "Steps":
        counts, scored = Counter(pair.outcome for pair in pairs), [pair for pair in pairs if pair.scored]
        return cls(
            steps=len(pairs),
            **{outcome: counts[outcome] for outcome in _OUTCOMES},
            passed_without=sum(_passes(pair.without) for pair in scored),
            passed_with=sum(_passes(pair.with_it) for pair in scored),
        )

    @property
    def scored(self) -> int:
        return self.steps - self.unscored

    @property
    def counts(self) -> statistics.Counts:
        return statistics.Counts(self.fixed, self.broken, self.scored)


@dataclass
class Result:
    comparison: Comparison
    pairs: list[Pair]
    # How many comparisons the trial has. The more there are, the stricter the test of each.
    family: int = 1
    verdict: str = Comparison.Verdict.UNCLEAR
    p_value: float = 1.0
    # In a replay: with the rule the model took no right step, so doing nothing passes nowhere.
    inert: bool = False

    @property
    def wrong(self) -> Steps:
        return Steps.of([pair for pair in self.pairs if pair.task.is_evidence])

    @property
    def right(self) -> Steps:
        return Steps.of([pair for pair in self.pairs if not pair.task.is_evidence])

    @property
    def lacks_right_steps(self) -> bool:
        """It would help, if the few right steps that it broke did not stand for more."""
        by_counts = statistics.sign_test(self.counts["fixed"], self.counts["broken"])
        return self.verdict == Comparison.Verdict.UNCLEAR and by_counts <= statistics.ALPHA

    @property
    def too_long(self) -> int:
        return sum(pair.with_it.run.reason.startswith(TOO_LONG) for pair in self.pairs)

    @cached_property
    def scored(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.scored]

    @property
    def counts(self) -> Counter[str]:
        return Counter(pair.outcome for pair in self.pairs)

    @property
    def unpicked(self) -> int:
        """How many of the unchanged tasks wait for a pick."""
        return sum(pair.unpicked for pair in self.pairs)

    @property
    def to_pick(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.can_be_picked and not pair.pick]

    @property
    def evidence_counts(self) -> Counter[str]:
        return Counter(pair.outcome for pair in self.pairs if pair.task.is_evidence)

    @property
    def other_counts(self) -> Counter[str]:
        return self.counts - self.evidence_counts

    @property
    def rates(self) -> dict[str, float]:
        """In percent: the tasks on which each arm does well, and the change with its interval."""
        if self.unpicked == len(self.scored):
            return {}
        arms = [pair.does_well for pair in self.scored]
        names = dict.fromkeys(name for each in arms for name in each)
        shares = {name: fmean(each[name] for each in arms if name in each) for name in names}
        fixed, broken = self.counts["fixed"], self.counts["broken"]
        shares["change"] = (fixed - broken) / len(arms)
        shares["low"], shares["high"] = statistics.change_interval(fixed, broken, len(arms))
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
        if self.verdict != Comparison.Verdict.UNCLEAR or self.unpicked:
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
                own_criterion=comparison.own_criterion,
                replayed=trial.replays,
            )
            for task in tasks
            if (task.pk, comparison.baseline) in arms and (task.pk, WITH) in arms
        ]
        results.append(Result(comparison, pairs, family=len(comparisons)))
    if trial.replays:
        _discount_inaction(results[0])
    if trial.ended_at and not trial.cancelled:
        found = (
            [statistics.replay_verdict(results[0].wrong.counts, results[0].right.counts)]
            if trial.replays
            else statistics.verdicts(
                [(result.counts["fixed"], result.counts["broken"]) for result in results]
            )
        )
        for result, (verdict, p_value) in zip(results, found, strict=True):
            result.verdict, result.p_value = verdict, p_value
    return results


def _discount_inaction(result: Result) -> None:
    """Not acting at a wrong step is obedience only in a model that does act where that is right.

    One that greets, refuses or stalls everywhere loses those passes in both arms, so neither is favoured.
    """
    right = [pair.with_it for pair in result.pairs if not pair.task.is_evidence]
    stalled = sum(arm.criteria is None and arm.run.tool_calls > 0 for arm in right)
    if sum(bool(arm.criteria) and _passes(arm) for arm in right) <= stalled:
        for arm in (arm for pair in result.pairs for arm in (pair.without, pair.with_it) if arm.idle):
            arm.criteria, result.inert = {NEXT_STEP: False}, True


def overall(results: list[Result]) -> dict[str, object]:
    """An audit's own verdict is that of its worst rule, and its counts are the sums."""
    verdict = min((result.verdict for result in results), key=["hurts", "unclear", "helps"].index)
    return {
        "verdict": verdict,
        "unpicked": sum(result.unpicked for result in results),
        **{outcome: sum(result.counts[outcome] for result in results) for outcome in _OUTCOMES},
    }


def result_of(comparison: Comparison) -> Result:
    return next(result for result in results_of(comparison.trial) if result.comparison == comparison)


@remembering()
def calls_in(pairs: Iterable[Pair]) -> dict[int, list[str]]:
    """By run id, the tool calls to show beside its output: for an agent that acts, they are the work."""
    runs = [arm.run for pair in pairs for arm in (pair.without, pair.with_it, pair.enforced) if arm]
    return {
        pk: [mask_secrets(str(call)) for call in work.as_asked.calls[-10:]]
        for pk, work in check_selectors.work_of(runs, []).items()
    }


def _lead(one: TrialRun, other: TrialRun) -> int:
    """How many more criteria it meets. A self-evaluation that only one side got says nothing of the other."""
    shared = one.criteria.keys() & other.criteria.keys()
    return sum(int(one.criteria[name]) - int(other.criteria[name]) for name in shared)


def _passes(run: TrialRun) -> bool:
    return all(run.criteria.values())
