"""Chooses the steps to replay: where the agent broke a rule, and as many where it was right."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from agents_app.trials.replay import conversations, scoring
from agents_app.trials.replay.conversations import Conversation
from agents_app.trials.variants import Variant
from rules_app.back_tests import history
from rules_app.back_tests.history import Reading
from rules_app.checks import selectors as check_selectors
from rules_app.checks.kinds import Check
from rules_app.checks.matching import Place, is_undecided
from rules_app.checks.work import ToolUse
from rules_app.models import CheckResult, Correction, Evidence, JudgedRun, JudgeTest, Repeat, TrialTask
from runs_app.models import PASSING, Run, Status, Step
from thrice.core.redaction import original
from thrice.core.text import fingerprint

MOST_TOKENS = 100_000
# Why a step is left out. A trial keeps a count for each code.
_LEFT_OUT = {
    "repeated": "that repeat a task or a conversation",
    "too_long": f"after more than {MOST_TOKENS:,} tokens of conversation",
    "gone": "no longer stored, or in an earlier attempt",
    "more": "beyond the number asked for",
}
_MOST_CHECKED, _MOST_NAMED, _MOST_OTHERS = 1000, 200, 200
_By, _Outcome = TrialTask.ScoredBy, CheckResult.Outcome


class Candidate(NamedTuple):
    run: Run
    step: int
    # Which of the step's calls, from 0, or None for its words.
    call: int | None
    scored_by: str
    # Lower goes first.
    rank: int = 0


@dataclass
class Choice:
    wrong: list[tuple[Candidate, Conversation]] = field(default_factory=list)
    right: list[tuple[Candidate, Conversation]] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    _seen: set[tuple[str, object]] = field(default_factory=set)

    def take(self, candidates: Iterable[Candidate], most: int, *, wrong: bool) -> None:
        """In an order that is the same every time, and has nothing to do with how a model will fare."""
        chosen = self.wrong if wrong else self.right
        for each in sorted(candidates, key=lambda one: (one.rank, fingerprint(one.run.task_key, one.step))):
            why = self._refusal(each, chosen, most)
            # A right step is only one of many that would do.
            if why and (wrong or why == "too_long"):
                self.left_out[why] += 1

    def _refusal(self, each: Candidate, chosen: list[tuple[Candidate, Conversation]], most: int) -> str:
        run = each.run
        # A key that nobody gave is a hash of the opening line, which many conversations share.
        named = {"intent": run.intent, "task": run.given_key, "session": run.session}
        names: set[tuple[str, object]] = {(kind, name) for kind, name in named.items() if name}
        if names & self._seen:
            return "repeated"
        if len(chosen) >= most:
            return "more"
        if each.call is None:
            # A run that ended on a call gave its answer before that.
            spoken = run.steps.filter(kind=Step.Kind.ASSISTANT, position__lte=each.step).exclude(text="")
            each = each._replace(step=spoken.values_list("position", flat=True).last() or each.step)
        if not (conversation := conversations.cut(run, each.step)):
            return "gone"
        if conversation.tokens > MOST_TOKENS:
            return "too_long"
        # Turns that came with no session are known by the history that the later one repeats.
        *earlier, whole = conversation.beginnings
        earlier = earlier if run.earlier_turns else []
        names.add(("situation", conversation.situation))
        if self._seen & {*names, ("in a history", whole), *(("replayed", each) for each in earlier)}:
            return "repeated"
        self._seen |= {*names, ("replayed", whole), *(("in a history", each) for each in earlier)}
        chosen.append((each, conversation))
        return ""


def choose(agent: str, variant: Variant, most: int) -> Choice:
    """Half of `most` at most are wrong. A session counts once, and so do the runs of one task."""
    assert variant.rule
    check, choice = variant.rule.check, Choice()
    runs = history.runs_in(history.Scope(agent, variant.tags))
    flagged, kept, applied = _checked(check, variant.rule.id, runs, most) if check else ([], [], {})
    corrected = list(_corrected(variant, runs, applied, choice.left_out))
    # Once a rule has been broken, the rest of the conversation may tell of it.
    first = {each.run.pk: each for each in sorted([*corrected, *flagged], key=lambda each: -each.step)}
    by_people = {each.run.pk for each in corrected if not each.rank}
    wrong = [each._replace(rank=pk not in by_people) for pk, each in first.items()]
    choice.take(wrong, most // 2, wrong=True)
    # If it was never broken, the steps that it applied to can still show harm.
    wanted = len(choice.wrong) or most // 2
    unblamed = runs.exclude(pk__in=first).filter(~Exists(_standing().filter(run=OuterRef("pk"))))
    sound = set(unblamed.filter(pk__in={each.run.pk for each in kept}).values_list("pk", flat=True))
    choice.take((each for each in kept if each.run.pk in sound), wanted, wrong=False)
    if len(choice.right) < len(choice.wrong):
        tools = {None if each.call is None else seen.calls[each.call].name for each, seen in choice.wrong}
        choice.take(_others(unblamed, tools, check), wanted, wrong=False)
    return choice


def in_words(left_out: Mapping[str, int]) -> str:
    return "; ".join(f"{left_out[why]} {said}" for why, said in _LEFT_OUT.items() if left_out.get(why))


def _checked(
    check: Check, rule: int, runs: QuerySet[Run], enough: int
) -> tuple[list[Candidate], list[Candidate], dict[int, Place]]:
    """The steps that it flags, those that rightly keep it, and by run the last place where it applied."""
    known = _flagged_before(check, rule, runs)
    latest = history.concerned(check, runs).exclude(pk__in=known)[:_MOST_CHECKED]
    by = _By.JUDGE if check.judged else _By.CHECK
    flagged, kept, applied = [], [], {}
    # No model is asked before the cost has been shown, so a judge's answers are those that are stored.
    for reading in history.readings(check, [*runs.filter(pk__in=known), *latest], lambda *_: ""):
        run, places = reading.run, [place for place in reading.places if place.step and not place.undecided]
        if not places:
            continue
        applied[run.pk] = places[-1]
        wrong = reading.flagged
        if check.judged and run.pk in known:
            at = (each for each in places if (each.step, _index(each)) == known[run.pk])
            wrong = next(at, places[-1])
        if wrong and wrong.step:
            flagged.append(Candidate(run, wrong.step, _index(wrong), by))
        elif not reading.undecided:
            kept += [
                Candidate(run, place.step, _index(place), by, _doubt(run, place, check))
                for place in places
                if place.step and _is_right(reading, place)
            ]
        if all(len({each.run.task_key for each in some}) >= enough for some in (flagged, kept)):
            break
    return flagged, kept, applied


def _index(place: Place) -> int | None:
    return place.call.index if place.call else None


def _flagged_before(check: Check, rule: int, runs: QuerySet[Run]) -> dict[int, tuple[int | None, int | None]]:
    """By run, the step and the call that it flagged when the run was scored, or in a judge's back-test."""
    faulted = [_Outcome.BROKEN, _Outcome.STOPPED, _Outcome.APPROVED, _Outcome.REPAIRED]
    results = CheckResult.objects.filter(rule=rule, outcome__in=faulted, run__in=runs.values("pk"))
    found = {
        each.run_id: (each.step, each.call and each.call - 1)
        for each in results.select_related("version").order_by("-pk")[:_MOST_NAMED]
        if each.version.check_spec and Check(**original(each.version.check_spec)) == check
    }
    tests = [each for each in JudgeTest.objects.order_by("-pk")[:_MOST_NAMED] if each.checker == check]
    judged = JudgedRun.objects.filter(test__in=tests, places__isnull=False, run__in=runs.values("pk"))
    for pk, places in judged.values_list("run", "places"):
        for place in (each for each in places or () if each["problem"] and not is_undecided(each["problem"])):
            found.setdefault(pk, (place["step"], place["index"]))
    return found


def _is_right(reading: Reading, place: Place) -> bool:
    """Keeping this rule is not enough: the run must not have failed, unless its task asked for this call."""
    run, call = reading.run, place.call
    if call is None:
        answers = all(each.step != place.step for each in reading.work.calls)
        return run.status in PASSING and answers and scoring.has_substance(run.output)
    if call.failed or run.status in PASSING:
        return not call.failed
    asked_for = (ToolUse(each["name"], each.get("arguments") or {}) for each in run.expected_calls or ())
    return any(each.arguments and scoring.does_the_same(each, call) for each in asked_for)


def _doubt(run: Run, place: Place, check: Check) -> int:
    """A ban on the answer applies to calls too, but those say less about it."""
    return (run.status != Status.SUCCEEDED) + 2 * bool(place.call and check.on_answer)


def _standing() -> QuerySet[Correction]:
    return Correction.objects.filter(withdrawn=False)


def _corrected(
    variant: Variant, runs: QuerySet[Run], applied: dict[int, Place], left_out: Counter[str]
) -> Iterator[Candidate]:
    """The steps that people corrected, and after them those that the rest of the evidence points at."""
    assert variant.rule
    rule, pattern = variant.rule.id, variant.trial.pattern
    evidence = Evidence.objects.filter(Q(pattern=pattern) if pattern else Q(pattern__rule=rule))
    evidence = evidence.filter(opposes=False, unsure="", outside_fault=False, run__in=runs.values("pk"))
    repeats = Repeat.objects.filter(rule=rule).exclude(cause=Repeat.Cause.CONTRADICTS)
    its = Q(rule=rule) | Q(pk__in=evidence.values("correction")) | Q(pk__in=repeats.values("correction"))
    corrections = _standing().filter(its, run__in=runs.values("pk")).order_by("-pk")
    pointing = evidence.filter(correction=None, step__isnull=False).order_by("-pk")
    named: list[tuple[int, int | None, int | None, int]] = [
        (*row, 0) for row in corrections.values_list("run", "step", "call")[:_MOST_NAMED]
    ]
    named += [(*row, None, 1) for row in pointing.values_list("run", "step")[:_MOST_NAMED]]
    found = {run.pk: run for run in runs.filter(pk__in=[row[0] for row in named])}
    turns: dict[int, dict[int, list[str]]] = {pk: {} for pk in found}
    said = Step.objects.filter(run__in=found, kind=Step.Kind.ASSISTANT)
    for pk, attempt, at, data in said.values_list("run", "attempt", "position", "data"):
        if attempt == found[pk].attempt_count:
            turns[pk][at] = [call["name"] for call in data.get("calls", [])]
    judged = variant.rule.judged
    for pk, position, number, rank in named:
        # A note on the whole run is about the last step that the check applies to, or else the answer.
        if position is None and (place := applied.get(pk)):
            position, number = place.step, place.call.index + 1 if place.call else None
        # A tool's result stands for the call that it answers.
        step = max((at for at in turns[pk] if position is None or at <= position), default=None)
        if step is None:
            left_out["gone"] += 1
            continue
        names = turns[pk][step]
        acting = next((at for at, name in enumerate(names) if not scoring.is_look_up(ToolUse(name, {}))), 0)
        call = (number - 1 if number and number <= len(names) else acting) if names else None
        yield Candidate(found[pk], step, call, _By.JUDGE if call is None or judged else _By.CALL, rank)


def _others(runs: QuerySet[Run], tools: Collection[str | None], check: Check | None) -> Iterator[Candidate]:
    """Steps of runs that passed: best those like the wrong ones, and then those that change something."""
    passing = runs.filter(status__in=PASSING, steps_removed_at=None)
    some = list(passing[:_MOST_OTHERS])
    works = check_selectors.work_of(some, [check] if check else [])
    by_words = _By.CHECK if check and not check.judged else _By.JUDGE
    for run in some:
        work, doubt = works[run.pk], run.status != Status.SUCCEEDED
        for call in work.calls:
            if call.step and not call.failed:
                rank = 0 if call.name in tools else 6 if scoring.is_look_up(call) else 2
                yield Candidate(run, call.step, call.index, by_words if check else _By.CALL, rank + doubt)
        answers = all(call.step != work.step for call in work.calls)
        if work.step and answers and scoring.has_substance(run.output):
            yield Candidate(run, work.step, None, by_words, (0 if None in tools else 4) + doubt)
