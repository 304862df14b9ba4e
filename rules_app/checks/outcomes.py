"""What can become of a check in a run, and of each step that it flagged. No database here."""

from typing import NamedTuple

from django.db.models import TextChoices


class Outcome(TextChoices):
    OBEYED = "obeyed", "Obeyed unaided"
    RETRIED = "retried", "Obeyed on a later try"
    REPAIRED = "repaired"
    # A call that would have broken it was not sent.
    STOPPED = "stopped"
    # A call that breaks it was sent, because a reviewer said so.
    APPROVED = "approved", "Approved by a reviewer"
    BROKEN = "broken"
    UNDECIDED = "undecided", "Not evaluated"
    NOT_APPLICABLE = "not_applicable", "Did not apply"


# The check found fault with what the agent did, and not only with what it was kept from doing.
FAULTED = (Outcome.BROKEN, Outcome.REPAIRED, Outcome.RETRIED)


class Flag(NamedTuple):
    """A call or an answer that a check did not simply pass."""

    step: int | None
    # Which of the step's calls, from 1, or None for the answer.
    call: int | None
    outcome: str
    message: str
