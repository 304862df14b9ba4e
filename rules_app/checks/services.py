"""Scores runs that were reported from outside against the checks that they read, or else those in force."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from django.db import transaction
from django.db.models import QuerySet

from rules_app.checks import judge, matching, selectors
from rules_app.delivery import receipts
from rules_app.models import CheckResult, RuleVersion, Unchecked
from rules_app.patterns import counts
from rules_app.review_model.jobs import Job
from runs_app.models import Run, Status
from runs_app.runs.records import Finding
from thrice.core.queue import wake

Outcome = CheckResult.Outcome


def score(run: Run) -> Run:
    """Call it in the transaction that stores the run and its receipt."""
    if _ever_checked().filter(agent__in=["", run.agent]).exists() and (versions := _unanswered(run)):
        waiting = Unchecked.objects.create(run=run)
        # With a check enforced, the answer to the report must not say that a broken output succeeded.
        if any(version.enforce for version in versions):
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
    while waiting := list(
        Unchecked.objects.filter(needs_judge=False).select_related("run").order_by("pk")[:50]
    ):
        work = selectors.work_of([each.run for each in waiting])
        for each in waiting:
            _check(each, work[each.run_id])


def jobs() -> Iterator[Job]:
    """Questions for a judge, which the review model answers."""
    waiting = Unchecked.objects.filter(needs_judge=True)
    for agent in waiting.order_by("run__agent").values_list("run__agent", flat=True).distinct():
        if first := waiting.filter(run__agent=agent).select_related("run").order_by("pk").first():
            yield _job(first)


def finding_for(rule_id: int, text: str, problem: str) -> Finding:
    return Finding(
        "check", f"Rule {rule_id}", not problem, f"{problem or 'Its check passed.'} The rule: {text}"
    )


def _ever_checked() -> QuerySet[RuleVersion]:
    return RuleVersion.objects.filter(check_spec__isnull=False)


def _still(waiting: Unchecked) -> QuerySet[Unchecked]:
    """Locks the run first, as whoever adds to it does. In the other order the two would deadlock."""
    Run.objects.select_for_update(no_key=True).filter(pk=waiting.run_id).values("pk").first()
    return Unchecked.objects.filter(pk=waiting.pk, ticket=waiting.ticket)


def _check(waiting: Unchecked, work: matching.Work) -> None:
    run = waiting.run
    versions = _unanswered(run)
    mechanical = [version for version in versions if not version.judged]
    problems = [(version, matching.problem(version.checker, work)) for version in mechanical]
    with transaction.atomic():
        # The update is the claim, should two workers have read the same run.
        if _still(waiting).filter(needs_judge=False).update(needs_judge=True):
            for version, problem in problems:
                _record(run, version, problem)
            if mechanical == versions:
                Unchecked.objects.filter(run=run).delete()


def _job(waiting: Unchecked) -> Job:
    run = waiting.run
    versions = _unanswered(run)

    def question() -> str | None:
        check = versions[0].checker
        texts = matching.texts_for(check, selectors.work_of([run])[run.pk])
        return judge.question(check.value, run.task, "\n\n".join(texts)) if texts else None

    def save(reply: str, problem: str) -> None:
        if not _still(waiting).update(needs_judge=True):
            return
        said = judge.read(reply)
        _record(run, versions[0], said, "" if said is not None else problem or judge.UNDECIDED)
        if len(versions) == 1:
            Unchecked.objects.filter(run=run).delete()

    return Job(run.agent, "evaluate", question, save, skipped="The tool was not called.")


def _unanswered(run: Run) -> list[RuleVersion]:
    versions = receipts.checked_versions(run)
    answered = set(run.check_results.values_list("rule", flat=True)) if versions else ()
    return [version for version in versions if version.rule_id not in answered]


def _record(run: Run, version: RuleVersion, problem: str | None, why_not: str = "") -> None:
    outcome = Outcome.NOT_APPLICABLE if problem is None else Outcome.BROKEN if problem else Outcome.OBEYED
    CheckResult.objects.create(
        run=run,
        rule_id=version.rule_id,
        version=version,
        outcome=outcome,
        message=problem or why_not,
        created_at=run.created_at,
    )
    if problem:
        counts.recount_echoes(run)
    if problem and version.enforce:
        # A person's verdict still outranks it.
        current = Run.objects.get(pk=run.pk)
        Run.objects.filter(pk=run.pk).update(
            **{"status" if current.verdict is None else "evaluated_status": Status.FAILED}
        )
        attempt = current.attempts.get(number=current.attempt_count)
        attempt.passed = False
        attempt.findings.append(asdict(finding_for(version.rule_id, version.text, problem)))
        attempt.save()
