"""Says what erasing a run would take, and erases it."""

from dataclasses import dataclass

from django.db import connection, transaction
from django.db.models import Min, Model

from agents_app.models import (
    Action,
    Effect,
    Hold,
    MemoryEntry,
    Note,
    PanelDecision,
    PipelineRun,
    PlaybookProposal,
)
from rules_app.models import Correction, Evidence, Example, Pattern, Rule, SuiteTask, TrialTask
from runs_app.models import Attempt, Reflection, Run
from thrice.core import audit
from thrice.core.derived import full_text
from thrice.core.derived.tables import postgresql
from thrice.core.roles import Actor, Right
from thrice.ops import retention
from thrice.ops.erasure import blanking, reach
from thrice.ops.erasure import quotes as erasure_quotes

_COUNTED: dict[str, type[Model]] = {
    "attempts": Attempt,
    "reflections": Reflection,
    "corrections": Correction,
    "evidence": Evidence,
    "pattern_drafts": Pattern,
    "examples": Example,
    "effects": Effect,
    "holds": Hold,
    "actions": Action,
    "notes": Note,
    "memory_entries": MemoryEntry,
    "playbook_edits": PlaybookProposal,
    "suite_tasks": SuiteTask,
    "trial_tasks": TrialTask,
    "panel_decisions": PanelDecision,
    "pipeline_runs": PipelineRun,
}


@dataclass(frozen=True)
class Erasure:
    runs: list[int]
    records: dict[str, int]
    rules_kept: list[Rule]


def preview(actor: Actor, run: Run) -> Erasure:
    return _summary(_reach(actor, run))


def erase(actor: Actor, run: Run) -> Erasure:
    """All or nothing. The long search for quotes comes before the transaction, which only catches it up."""
    before = _reach(actor, run)
    quotes = before.quotes()
    places = erasure_quotes.places(
        before.ids[Run], before.rows(Run).aggregate(first=Min("created_at"))["first"]
    )
    for place in places:
        place.search(quotes)
    with transaction.atomic():
        retention.lock(before.ids[Run])
        reached = _reach(actor, run)
        erasure, quotes = _summary(reached), reached.quotes()
        blanking.blank(actor, reached)
        for place in places:
            place.search(quotes)
            place.clean(quotes)
        rules = [rule.pk for rule in erasure.rules_kept]
        audit.record(actor, "run.erased", run, runs=erasure.runs, rules_kept=rules)
    _compact_indexes()
    return erasure


def _reach(actor: Actor, run: Run) -> reach.Reach:
    actor.require(Right.ADMINISTER)
    reached = reach.of(run)
    reached.refuse_if_at_work(run)
    return reached


def _summary(reached: reach.Reach) -> Erasure:
    counts = {"steps": reach.steps(reached)} | {name: len(reached.ids[of]) for name, of in _COUNTED.items()}
    counts["lines_written"] = sum(len(writing.lines) for writing in reached.written)
    return Erasure(
        reached.ids[Run], {name: count for name, count in counts.items() if count}, reached.rules()
    )


def _compact_indexes() -> None:
    """FTS5 only marks a deleted row's words, and keeps them until its segments are merged."""
    for index in [] if postgresql() else full_text.indexes.values():
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"INSERT INTO {index.table} ({index.table}) VALUES ('optimize')")
