"""What enforced checks do to the status of a reported run. Each function takes a locked run."""

from collections.abc import Sequence
from dataclasses import asdict

from runs_app.models import Run, Status
from runs_app.runs.records import Finding

NO_JUDGE = (
    "An enforced check needs a judge, and no review model has read this run. "
    "It is judged once an admin has chosen one on the agent's page."
)
NEVER_JUDGED = (
    "An enforced check needed a judge, and no review model read this run before its steps were removed."
)


def fail(run: Run, failures: Sequence[Finding]) -> None:
    _save(run, Status.FAILED, run.reason)
    attempt = run.attempts.get(number=run.attempt_count)
    attempt.passed, attempt.findings = False, attempt.findings + list(map(asdict, failures))
    attempt.save()


def withhold(run: Run) -> str:
    """Leaves a run that has not failed unscored until it is judged. Returns the status that it had."""
    status = _evaluated(run)
    if status in (Status.SUCCEEDED, Status.UNSCORED):
        _save(run, Status.UNSCORED, NO_JUDGE)
        run.attempts.filter(number=run.attempt_count).update(passed=None)
    return status


def restore(run: Run, status: str) -> None:
    """Undoes `withhold`, given what that returned."""
    if status in (Status.SUCCEEDED, Status.UNSCORED):
        _save(run, status, "")
    if status == Status.SUCCEEDED:
        run.attempts.filter(number=run.attempt_count).update(passed=True)


def _evaluated(run: Run) -> str:
    return run.status if run.verdict is None else run.evaluated_status


def _save(run: Run, status: str, reason: str) -> None:
    # A person's verdict still outranks it.
    field = "status" if run.verdict is None else "evaluated_status"
    setattr(run, field, status)
    run.reason = reason
    run.save(update_fields=[field, "reason"])
