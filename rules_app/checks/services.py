"""Stores the results of checks, and scores the runs that were reported from outside."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from functools import cache

from django.db import transaction
from django.db.models import QuerySet

from rules_app.checks import evaluation, judge, selectors
from rules_app.checks.evaluation import Result
from rules_app.checks.work import Work
from rules_app.delivery import selectors as delivery_selectors
from rules_app.models import CheckResult, RuleVersion, Unchecked
from rules_app.patterns import counts
from rules_app.review_model import services as review_model
from rules_app.review_model.jobs import Job
from runs_app.models import Run, Status
from thrice.core.queue import wake
from thrice.core.text import fingerprint

Outcome = CheckResult.Outcome
NO_JUDGE = "This agent has no review model to judge it. An admin can choose one under Models."


def record(run: Run, results: Sequence[Result], at: datetime) -> None:
    """Keeps one row for each rule and run, which a later attempt brings up to date."""
    if not results:
        return
    earlier = {row.rule_id: row for row in CheckResult.objects.filter(run=run)}
    versions = delivery_selectors.version_ids([result.rule for result in results])
    rows = []
    for result in results:
        rule_id = result.rule.id
        row = earlier.get(rule_id) or CheckResult(
            run=run, rule_id=rule_id, version_id=versions[rule_id], created_at=at
        )
        slip = result.unaided or (row.message if row.outcome != Outcome.NOT_APPLICABLE else "")
        row.message = result.problem or slip or result.note
        if result.problem:
            row.outcome = Outcome.BROKEN
        elif slip:
            row.outcome = Outcome.REPAIRED if result.repaired else Outcome.RETRIED
        elif result.problem is None and row.outcome != Outcome.OBEYED:
            row.outcome = Outcome.NOT_APPLICABLE
        else:
            row.outcome, row.message = Outcome.OBEYED, ""
        rows.append(row)
    CheckResult.objects.bulk_update([row for row in rows if row.pk], ["outcome", "message"])
    CheckResult.objects.bulk_create(row for row in rows if not row.pk)
    if any(result.problem or result.unaided for result in results):
        counts.recount_echoes(run)


def score(run: Run) -> Run:
    """Call it in the transaction that stores a reported run and its receipt."""
    if _ever_checked().filter(agent__in=["", run.agent]).exists() and (
        rules := delivery_selectors.checks_for(run)
    ):
        waiting = Unchecked.objects.create(run=run)
        # With a check enforced, the answer to the report must not say that a broken output succeeded.
        if any(rule.enforce for rule in rules):
            _check(waiting, selectors.work_of([run])[run.pk])
            run.refresh_from_db()
        wake("rules.check")
    return run


def score_later(runs: Sequence[Run]) -> None:
    """For runs that arrive in bulk and in parts. Results about an earlier part are thrown away."""
    checked = set(_ever_checked().values_list("agent", flat=True).distinct())
    if not checked:
        return
    Unchecked.objects.filter(run__in=runs).delete()
    CheckResult.objects.filter(run__in=runs).delete()
    if waiting := [Unchecked(run=run) for run in runs if run.finished and checked & {"", run.agent}]:
        Unchecked.objects.bulk_create(waiting)
        wake("rules.check")


def check_waiting() -> None:
    unchecked = Unchecked.objects.filter(needs_judge=False).select_related("run").order_by("pk")
    while waiting := list(unchecked.all()[:50]):
        work = selectors.work_of([each.run for each in waiting])
        for each in waiting:
            _check(each, work[each.run_id])


def jobs() -> Iterator[Job]:
    """For each agent, the next question for a judge, which the review model answers."""
    waiting = Unchecked.objects.filter(needs_judge=True)
    for agent in waiting.order_by("run__agent").values_list("run__agent", flat=True).distinct():
        if first := waiting.filter(run__agent=agent).select_related("run").order_by("pk").first():
            yield _job(first)


def _job(waiting: Unchecked) -> Job:
    @cache
    def work() -> Work:
        return selectors.work_of([waiting.run])[waiting.run_id]

    @cache
    def question() -> str | None:
        return _evaluate(waiting, work())[1]

    def save(reply: str, fault: str) -> None:
        if asked := question():
            waiting.replies.setdefault(fingerprint(asked), []).append(judge.read(reply))
        _check(waiting, work(), fault)

    return Job(waiting.run.agent, "evaluate", question, save)


def _evaluate(waiting: Unchecked, work: Work) -> tuple[list[Result], str | None]:
    """The new results that can be given with the judge's replies so far, and its next question, if any."""
    run, unasked = waiting.run, []

    def recall(question: str, text: str) -> str | None:
        asked = judge.question(question, run.task, text)
        if (said := judge.conclusion(waiting.replies.get(fingerprint(asked), []))) is None:
            unasked.append(asked)
        return said

    rules = delivery_selectors.checks_for(run)
    answered = set(run.check_results.values_list("rule", flat=True))
    unjudged = _without_a_judge(run, rules, work, answered)
    answered |= {result.rule.id for result in unjudged}
    results = evaluation.evaluate(rules, work, lambda *asked: recall(*asked) or "", skip=answered)
    if not (results and unasked):
        return unjudged + results, None
    # A stored result is never looked at again, so one that the judge could still change must wait.
    certain = [result for result in evaluation.certain(rules, work, recall) if result.rule.id not in answered]
    return unjudged + certain, unasked[0]


def _without_a_judge(run: Run, rules: evaluation.Rules, work: Work, answered: set[int]) -> list[Result]:
    """With no model to ask, an enforced question fails as in the executor. Only other questions wait."""
    if not any(rule.enforce and rule.judged for rule in rules) or review_model.provider_for(run.agent):
        return []
    can_wait = {rule.id for rule in rules if rule.judged and not rule.enforce}
    return evaluation.evaluate(rules, work, lambda question, text: NO_JUDGE, skip=answered | can_wait)


def _check(waiting: Unchecked, work: Work, fault: str = "") -> None:
    """`fault` says why the judge model could not be asked."""
    results, question = _evaluate(waiting, work)
    with transaction.atomic():
        # The run is locked first, as whoever adds to it does. In the other order the two would deadlock.
        run = Run.objects.select_for_update(no_key=True).filter(pk=waiting.run_id).first()
        still = Unchecked.objects.filter(
            pk=waiting.pk, ticket=waiting.ticket, needs_judge=waiting.needs_judge
        )
        # The update is the claim, should two workers have read the same run.
        if run and still.update(needs_judge=True, replies=waiting.replies):
            _record(run, [replace(each, note=fault) if each.note and fault else each for each in results])
            if question is None:
                Unchecked.objects.filter(pk=waiting.pk).delete()


def _record(run: Run, results: list[Result]) -> None:
    record(run, results, run.created_at)
    if failures := [asdict(result.finding) for result in results if result.fails]:
        # A person's verdict still outranks it.
        status = "status" if run.verdict is None else "evaluated_status"
        Run.objects.filter(pk=run.pk).update(**{status: Status.FAILED})
        attempt = run.attempts.get(number=run.attempt_count)
        attempt.passed, attempt.findings = False, attempt.findings + failures
        attempt.save()


def _ever_checked() -> QuerySet[RuleVersion]:
    return RuleVersion.objects.filter(check_spec__isnull=False)
