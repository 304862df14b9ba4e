"""Stores the results of checks, and scores the runs that were reported from outside."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet

from rules_app.checks import evaluation, judge, selectors, statuses, stops
from rules_app.checks.evaluation import Result, Rules
from rules_app.checks.material import MOST_TOKENS, Asked, Material
from rules_app.checks.outcomes import FAULTED, Outcome
from rules_app.checks.work import Work
from rules_app.delivery import selectors as delivery_selectors
from rules_app.judges import selectors as judge_selectors
from rules_app.models import CheckResult, RuleVersion, Unchecked
from rules_app.patterns import counts
from rules_app.review_model.jobs import Job
from rules_app.review_model.selectors import ReviewModels, review_models
from runs_app.models import OUTSIDE, Run
from runs_app.sessions.repeats import SENT_BEFORE
from thrice.core import erasures, set_aside
from thrice.core.models import Loop
from thrice.core.queue import wake

_BY_A_SECRET = "It broke the check as it was sent, with a secret where [masked] now stands."


class _Progress(NamedTuple):
    """The new results that the judge's replies so far allow, and its next question, if any."""

    results: list[Result]
    question: Asked | None = None
    # A question of an enforced check is still open.
    may_fail: bool = False


def record(run: Run, results: Sequence[Result], at: datetime) -> None:
    """Keeps one row for each rule and run, which a later attempt brings up to date."""
    if results:
        _record(run, results, at, {row.rule_id: row for row in CheckResult.objects.filter(run=run)})


def _record(
    run: Run, results: Sequence[Result], at: datetime, earlier: dict[int, CheckResult]
) -> list[CheckResult]:
    versions = delivery_selectors.version_ids([result.rule for result in results])
    rows, resent = [], run.source in OUTSIDE and SENT_BEFORE in run.extra
    uncounted = CheckResult.Uncounted.RESENT if resent else ""
    for result in results:
        rule_id = result.rule.id
        if rule_id in earlier and earlier[rule_id].version_id != versions[rule_id]:
            # The rule was edited during the run, and the old version's slip says nothing of the new one.
            earlier.pop(rule_id).delete()
        row = earlier.get(rule_id) or CheckResult(
            run_id=run.pk, rule_id=rule_id, version_id=versions[rule_id], uncounted=uncounted, created_at=at
        )
        rows.append(_updated(row, result))
    if earlier:
        CheckResult.objects.bulk_update(
            [row for row in rows if row.pk], ["outcome", "message", "places", "kept_untold"]
        )
    CheckResult.objects.bulk_create(row for row in rows if not row.pk)
    if any(row.outcome in FAULTED for row in rows):
        counts.recount_echoes(run)
    if run.source in OUTSIDE:
        stops.note_presumed(run, results)
    return rows


def record_imported(results: Sequence[tuple[Run, Result]]) -> None:
    """For runs that have no result for these rules yet."""
    versions = delivery_selectors.version_ids([result.rule for _, result in results])
    row = partial(CheckResult, uncounted=CheckResult.Uncounted.IMPORTED)
    CheckResult.objects.bulk_create(
        _updated(row(run=run, rule_id=pk, version_id=versions[pk], created_at=run.created_at), result)
        for run, result in results
        for pk in [result.rule.id]
    )


def _updated(row: CheckResult, result: Result) -> CheckResult:
    """The row may hold an earlier attempt's outcome."""
    flags = [*row.flags, *result.flags]
    row.places = [flag._asdict() for flag in flags]
    first = {flag.outcome: flag.message for flag in reversed(flags)}
    slip = result.unaided or (row.message if row.outcome in FAULTED else "")
    if result.rule.held_out:
        row.outcome, row.message = Outcome.NOT_APPLICABLE, result.problem or slip or result.note
        if row.kept_untold is not False and (result.problem is not None or slip):
            row.kept_untold = not (result.problem or slip)
    elif result.problem:
        row.outcome, row.message = Outcome.BROKEN, result.problem
    elif held := next((each for each in (Outcome.STOPPED, Outcome.APPROVED) if each in first), None):
        row.outcome, row.message = held, first[held]
    elif slip:
        row.outcome, row.message = Outcome.REPAIRED if result.repaired else Outcome.RETRIED, slip
    elif Outcome.UNDECIDED in first:
        row.outcome, row.message = Outcome.UNDECIDED, first[Outcome.UNDECIDED]
    elif result.problem is None and row.outcome != Outcome.OBEYED:
        row.outcome, row.message = Outcome.NOT_APPLICABLE, result.note
    else:
        row.outcome, row.message = Outcome.OBEYED, ""
    return row


def score(run: Run, rules: Rules, work: Work, sent: Work | None = None) -> None:
    """Call it in the transaction that adds a reported run, which nobody else can have read or changed.

    `sent` is its work as it came, if that held secrets. They are not stored, so it is checked now or never.
    """
    waiting = Unchecked(run=run)
    # With a check enforced, the answer to the report must not say that a broken output succeeded.
    progress = None
    if sent or any(rule.enforce for rule in rules):
        with set_aside.catching(Loop.CHECKS, Unchecked, run.pk):
            progress = (
                _progress_as_sent(waiting, rules, work, sent) if sent else _progress(waiting, rules, work)
            )
    if progress is None:
        _leave_to_a_worker([waiting])
        return
    # Kept on the run, so that the answer to the report need not read them again.
    vars(run)["results"] = _record(run, progress.results, run.ruled_at, {})
    if failures := [result.finding for result in progress.results if result.fails]:
        statuses.fail(run, failures)
    if progress.question is not None:
        waiting.needs_judge, waiting.may_fail = True, progress.may_fail
        if progress.may_fail and not review_models().for_outside_runs(run.agent):
            waiting.withheld = statuses.withhold(run)
        waiting.save(force_insert=True)


def score_later(runs: Sequence[Run]) -> None:
    """For runs that arrive in bulk and in parts. Results about an earlier part are thrown away."""
    ever_checked = RuleVersion.objects.filter(check_spec__isnull=False)
    checked = set(ever_checked.values_list("agent", flat=True).distinct())
    if not checked:
        return
    Unchecked.objects.filter(run__in=runs).delete()
    CheckResult.objects.filter(run__in=runs).delete()
    if waiting := [Unchecked(run=run) for run in runs if run.finished and checked & {"", run.agent}]:
        _leave_to_a_worker(waiting)


def _leave_to_a_worker(waiting: Sequence[Unchecked]) -> None:
    """One message serves a burst: whoever checks an earlier run goes on until none is left."""
    Unchecked.objects.bulk_create(waiting)

    def wake_unless_awake() -> None:
        if not due().filter(pk__lt=min(each.pk for each in waiting)).exists():
            wake("rules.check")

    # Asked after the commit, when that worker is sure to see these.
    transaction.on_commit(wake_unless_awake, robust=True)


def due() -> QuerySet[Unchecked]:
    """The runs that a worker can check now, without a judge."""
    return set_aside.skip(Loop.CHECKS, Unchecked.objects.filter(needs_judge=False))


def check_waiting() -> None:
    while _check_some():
        pass
    # The review model that these were waiting for may have been taken away.
    at_stake = Unchecked.objects.filter(may_fail=True, withheld="")
    if at_stake.exists():
        unread = set_aside.skip(Loop.CHECKS, at_stake.exclude(review_models().readable_runs("run__")))
        for pk in unread.values_list("pk", flat=True):
            with set_aside.on_error(Loop.CHECKS, Unchecked, pk), transaction.atomic():
                run = Run.objects.select_for_update(no_key=True).filter(pk=pk).first()
                if run and at_stake.filter(pk=pk).exists():
                    at_stake.filter(pk=pk).update(withheld=statuses.withhold(run))


def _check_some() -> bool:
    """Says whether any run was waiting. Those that an erasure overtakes go on waiting."""
    ids = list(due().order_by("pk").values_list("pk", flat=True)[:50])
    with suppress(erasures.Overtaken):
        set_aside.in_batch(Loop.CHECKS, Unchecked, ids, _check_runs)
    return bool(ids)


def _check_runs(ids: list[int]) -> None:
    watch = erasures.Watch()
    waiting = list(
        Unchecked.objects.filter(pk__in=ids, needs_judge=False).select_related("run").order_by("pk")
    )
    work = selectors.work_of([each.run for each in waiting]) if waiting else {}
    for each in waiting:
        _check(each, work[each.run_id], watch=watch)


def still_checkable() -> QuerySet[Unchecked]:
    """The waiting runs, without those that wait for an admin to choose a judge."""
    return Unchecked.objects.filter(Q(needs_judge=False) | review_models().readable_runs("run__"))


def give_up(runs: Collection[int]) -> None:
    """For locked runs that lose their steps, since a judge must not pass work that it cannot read."""
    Unchecked.objects.filter(run__in=runs).delete()
    Run.objects.filter(pk__in=runs, reason=statuses.NO_JUDGE).update(reason=statuses.NEVER_JUDGED)


def jobs(models: ReviewModels) -> Iterator[Job]:
    """For each agent, the next question for a judge, which the review model answers."""
    waiting = Unchecked.objects.filter(models.readable_runs("run__"), needs_judge=True)
    waiting = set_aside.skip(Loop.REVIEW, waiting)
    for agent in waiting.order_by("run__agent").values_list("run__agent", flat=True).distinct():
        if first := waiting.filter(run__agent=agent).select_related("run").order_by("pk").first():
            yield _job(first)


def _job(waiting: Unchecked) -> Job:
    @cache
    def work() -> Work:
        return selectors.work_of([waiting.run])[waiting.run_id]

    @cache
    def progress() -> _Progress:
        return _evaluate(waiting, work())

    def prompt(tokens: int = MOST_TOKENS) -> str:
        asked = progress().question
        return asked[1].prompt(asked[0], min(tokens, MOST_TOKENS)) if asked else ""

    def save(reply: str, fault: str) -> None:
        if asked := progress().question:
            key = asked[1].key(asked[0])
            waiting.replies[key] = judge.with_reply(
                waiting.replies.get(key, []), reply, "".join(unseen), fault
            )
        _check(waiting, work(), fault)

    unseen: list[str] = []
    row, run = (Unchecked, waiting.pk), waiting.run
    return Job(
        run.agent, row, "evaluate", prompt, save, shorter=prompt, images_of=run.pk, unseen=unseen.append
    )


def _evaluate(waiting: Unchecked, work: Work) -> _Progress:
    answered = set(waiting.run.check_results.values_list("rule", flat=True))
    rules = delivery_selectors.checks_for(waiting.run)
    return _progress(waiting, rules, selectors.in_session(waiting.run, work, rules), answered)


def _progress(waiting: Unchecked, rules: Rules, work: Work, answered: Collection[int] = ()) -> _Progress:
    run, unasked = waiting.run, []

    @cache
    def at_check(key: str) -> list[str]:
        return list(judge_selectors.verdicts(run.agent, [key]).values())

    def recall(question: str, material: Material) -> str | None:
        key = material.key(question)
        if key not in waiting.replies and at_check(key):
            waiting.replies[key] = at_check(key)
        if (said := judge.conclusion(waiting.replies.get(key, []))) is None:
            unasked.append((question, material))
        return said

    def so_far(rules: Rules) -> tuple[list[Result], Asked | None]:
        unasked.clear()
        results = evaluation.evaluate(rules, work, lambda *asked: recall(*asked) or "", skip=answered)
        return results, unasked[0] if results and unasked else None

    results, question = so_far(rules)
    if (approved := stops.with_approvals(run, work, results)) is not work:
        work = approved
        results, question = so_far(rules)
    newer = stops.of_newer_rules(run, work, {*answered, *(rule.id for rule in rules)})
    if question is None:
        return _Progress(results + newer)
    _, decisive = so_far([rule for rule in rules if rule.enforce])
    # A stored result is never looked at again, so one that the judge could still change must wait.
    certain = [result for result in evaluation.certain(rules, work, recall) if result.rule.id not in answered]
    return _Progress(certain + newer, question, decisive is not None)


def _progress_as_sent(waiting: Unchecked, rules: Rules, work: Work, sent: Work) -> _Progress:
    """The verdicts on the work as it came. Their wording is from the stored work, so it has no secret."""
    stored = {each.rule.id: each for each in _progress(waiting, rules, work).results}

    def reworded(result: Result) -> Result:
        same = stored.get(result.rule.id) or Result(result.rule, None, None)
        why, at = same.problem or same.unaided or _BY_A_SECRET, {flag[:3]: flag for flag in same.flags}
        return replace(
            result,
            problem=result.problem and why,
            unaided=result.unaided and why,
            note=result.note and (same.note or _BY_A_SECRET),
            flags=[at.get(flag[:3]) or flag._replace(message=_BY_A_SECRET) for flag in result.flags],
        )

    progress = _progress(waiting, rules, sent)
    return progress._replace(results=[*map(reworded, progress.results)])


def _check(waiting: Unchecked, work: Work, fault: str = "", watch: erasures.Watch | None = None) -> None:
    """`fault` says why the judge model could not be asked. Outside a transaction, it needs a `watch`."""
    results, question, may_fail = _evaluate(waiting, work)
    with transaction.atomic():
        if watch:
            watch.check()
        # The run is locked first, as whoever adds to it does. In the other order the two would deadlock.
        run = Run.objects.select_for_update(no_key=True).filter(pk=waiting.run_id).first()
        still = Unchecked.objects.filter(
            pk=waiting.pk, ticket=waiting.ticket, needs_judge=waiting.needs_judge, withheld=waiting.withheld
        )
        # The update is the claim, should two workers have read the same run.
        if not (run and still.update(needs_judge=True, may_fail=may_fail, replies=waiting.replies)):
            return
        noted = [replace(each, note=fault) if each.note and fault else each for each in results]
        record(run, noted, run.ruled_at)
        if waiting.withheld:
            statuses.restore(run, waiting.withheld)
        if failures := [result.finding for result in results if result.fails]:
            statuses.fail(run, failures)
        row = Unchecked.objects.filter(pk=waiting.pk)
        if question is None:
            row.delete()
        elif may_fail and (waiting.withheld or not review_models().for_outside_runs(run.agent)):
            row.update(withheld=statuses.withhold(run))
        elif waiting.withheld:
            row.update(withheld="")
