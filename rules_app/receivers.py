"""What this app does when `runs_app` sends a signal."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from rules_app.causes import signs
from rules_app.checks import backfill, breaches
from rules_app.corrections import edits, imports
from rules_app.corrections import selectors as correction_selectors
from rules_app.delivery import selectors as delivery_selectors
from rules_app.inbox.groups import services as groups
from rules_app.models import Pattern, Rule
from rules_app.patterns import intake
from rules_app.patterns.analysis import services as analysis
from rules_app.trials import services as trials
from runs_app import signals
from runs_app.models import Outcome, Run
from runs_app.reading.marks import Mark
from thrice.core.roles import Actor


@receiver(signals.runs_rebuilt)
def move_evidence(moved: Sequence[tuple[Run, dict[int, int]]], **_: Any) -> None:
    intake.follow_rebuilt_runs(moved)
    trials.follow_rebuilt_runs(moved)


@receiver(signals.runs_commented)
def keep_comments(actor: Actor, comments: Sequence[tuple[Run, str]], **_: Any) -> int:
    return imports.add_comments(actor, comments)


@receiver(signals.imported_runs_stored)
def score_imports(runs: Sequence[Run], **_: Any) -> None:
    backfill.note_import(runs)


@receiver(signals.runs_imported)
def group_failures(agent: str, **_: Any) -> None:
    """At once, so that the inbox does not show them one by one until a worker comes."""
    groups.fold(agent)


@receiver(signals.runs_exporting)
def export_receipts(lines: dict[int, dict[str, Any]], **_: Any) -> None:
    delivery_selectors.add_to_export(lines)


@receiver(signals.signs_needed)
def rules_and_patterns_shown(runs: list[int], **_: Any) -> list[Any]:
    return list(signs.of_runs(runs))


@receiver(signals.marks_needed)
def mark_steps(run: Run, **_: Any) -> list[Mark]:
    return [*breaches.marks_of(run), *correction_selectors.marks_of(run)]


@receiver(signals.verdict_withdrawn)
def return_to_review(run: Run, **_: Any) -> None:
    edits.after_withdrawal(run)


@receiver(signals.feedback_withdrawn)
def drop_comments(ids: Sequence[int], **_: Any) -> None:
    intake.drop_comments(ids)


@receiver(signals.texts_needed)
def name_filters(kind: str, ids: list[int], **_: Any) -> dict[int, str]:
    rows = Rule.objects.only("heading", "text") if kind == "rule" else Pattern.objects.only("text")
    return {row.pk: str(row) for row in rows.filter(pk__in=ids)}


@receiver(signals.outcome_changed)
def analyse_again(outcome: Outcome, **_: Any) -> None:
    analysis.note_change(outcome)


@receiver(signals.outcome_import_undone)
def withdraw_evidence(outcomes: QuerySet[Outcome], **_: Any) -> list[int]:
    return analysis.withdraw_evidence(outcomes)
