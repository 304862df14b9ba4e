"""Task suites, which people build from runs or a CSV file."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import QuerySet

from rules_app.models import Comparison, Preference, Suite, SuiteTask, Trial, TrialTask
from rules_app.trials import task_files
from rules_app.trials.results import OBEYED_UNTOLD, result_of, results_of
from rules_app.trials.task_selection import MOST_TASKS, content_of
from runs_app.models import Run
from runs_app.runs.records import MAX_KEY_LENGTH, task_key_for
from thrice.core import audit, clock, sheets
from thrice.core.errors import Conflict, Invalid, Refusal, TooLarge
from thrice.core.fields import parse_tags
from thrice.core.roles import Actor, Right

_LARGEST_FILE = 8 * 1024 * 1024


@transaction.atomic
def conclude(trial: Trial) -> None:
    """Stores the verdicts, where lists and pruning read them."""
    trial = Trial.objects.select_for_update().get(pk=trial.pk)
    trial.ended_at, trial.waiting = trial.ended_at or clock.now(), ""
    trial.save(update_fields=["ended_at", "waiting"])
    for result in results_of(trial):
        untold = not trial.cancelled and (result.obeyed_untold or 0) >= OBEYED_UNTOLD
        Comparison.objects.filter(pk=result.comparison.pk).update(
            verdict=result.verdict,
            unneeded=untold and result.verdict != Comparison.Verdict.HELPS,
            fixed=result.counts["fixed"],
            broken=result.counts["broken"],
            unpicked=result.unpicked,
        )


@transaction.atomic
def pick(actor: Actor, comparison: Comparison, task_id: int, better: str | None) -> None:
    """`better` is a, b or same, of the pair's `unlabelled` order. It replaces an earlier pick.

    `None` withdraws that pick.
    """
    actor.require(Right.CURATE)
    trial = comparison.trial
    if not trial.ended_at:
        raise Conflict("This trial is still running.")
    if trial.replays:
        raise Conflict("A replay's steps are scored against what was recorded, and cannot be picked.")
    pair = next((pair for pair in result_of(comparison).scored if pair.task.pk == task_id), None)
    if pair is None or better not in ("a", "b", "same", None):
        raise Invalid("Choose a, b or same, for a task that has both its outputs.")
    picked = 0 if better == "same" else 1 if pair.unlabelled[better == "b"] is pair.with_it else -1
    values = {"picked": picked, "picked_by": actor.name} if better else {"picked": None, "picked_by": ""}
    Preference.objects.update_or_create(comparison=comparison, task=pair.task, defaults=values)
    audit.record(actor, "trial.picked" if better else "trial.pick_withdrawn", trial, task=task_id)
    conclude(trial)


def follow_rebuilt_runs(rebuilt: Sequence[tuple[Run, dict[int, int]]]) -> None:
    """A replayed step keeps its place in a trace that has grown."""
    if moves := {run.pk: moved for run, moved in rebuilt if moved}:
        for pk, run, step in TrialTask.objects.filter(source_run__in=moves).values_list(
            "pk", "source_run", "step"
        ):
            if step in moves[run]:
                TrialTask.objects.filter(pk=pk).update(step=moves[run][step])


@dataclass
class Added:
    suite: Suite
    added: int = 0
    known: int = 0
    # What was left out.
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        known = f" {self.known} were in it already." if self.known else ""
        return f"Added {self.added} to {self.suite}.{known}"


def add_runs(actor: Actor, name: str, runs: QuerySet[Run]) -> Added:
    """The latest run of each task."""
    latest = dict(runs.filter(erased_at=None).order_by("pk").values_list("task_key", "pk"))
    if not latest and runs.exists():
        raise Conflict("An erased run has no task, so it cannot be added to a suite.")
    _check_room(len(latest))
    chosen = Run.objects.filter(pk__in=latest.values()).order_by("pk")
    added = _add(actor, name, {f"Run {run.pk}": SuiteTask(**content_of(run)) for run in chosen})
    if earlier := runs.filter(erased_at=None).count() - len(latest):
        added.warnings.append(
            f"Only the latest run with each task key was taken, which leaves out {earlier:,}."
        )
    return added


def add_file(actor: Actor, name: str, data: bytes) -> Added:
    if len(data) > _LARGEST_FILE:
        raise TooLarge("A file of tasks may be 8 MB at most.", "file")
    text, warnings = sheets.text_of(data, task_files.header_of)
    rows, problems = task_files.read(text)
    tasks = {}
    for row in rows:
        try:
            expected = {"kind": "contains", "value": row.expected} if row.expected else None
            key, tags = task_key_for(row.task, row.task_key), parse_tags(row.tags.replace(";", ","))
            tasks[f"Line {row.line}"] = SuiteTask(task=row.task, task_key=key, tags=tags, expected=expected)
        except Refusal as refusal:
            problems.append(f"Line {row.line}: {refusal.message}")
    if not tasks:
        raise Invalid(" ".join(["The file holds no task.", *problems[:5]]), "file")
    added = _add(actor, name, tasks)
    added.problems[:0], added.warnings[:0] = problems, warnings
    return added


@transaction.atomic
def remove_tasks(actor: Actor, suite: Suite, ids: Sequence[int]) -> None:
    audit.record(actor, "suite.tasks_removed", suite, tasks=suite.tasks.filter(pk__in=ids).delete()[0])


@transaction.atomic
def delete_suite(actor: Actor, suite: Suite) -> None:
    audit.record(actor, "suite.deleted", f"suite:{suite}"[:100])
    suite.delete()


def named(name: str) -> Suite:
    suite = Suite.objects.filter(name=name).first()
    if suite is None:
        raise Invalid(f"There is no suite named {name!r}.", "suite")
    return suite


@transaction.atomic
def _add(actor: Actor, name: str, tasks: dict[str, SuiteTask]) -> Added:
    """`tasks` are by where they come from."""
    if not tasks:
        raise Invalid("No run matches.")
    suite = Suite.objects.select_for_update().filter(name=name.strip()).first() or audit.save(
        actor, Suite(), {"name": name.strip()}
    )
    held = {task.task_key: task for task in suite.tasks.defer("messages")}
    added, new = Added(suite), []
    for place, task in tasks.items():
        key, words = task.task_key, task_key_for(task.task)
        # A trial takes tasks with one key for one, so a different task needs a key of its own.
        if key in held and task_key_for(held[key].task) != words:
            task.task_key = f"{key[: MAX_KEY_LENGTH - 9]}-{words[:8]}"
        if (twin := held.setdefault(task.task_key, task)) is task:
            task.suite = suite
            new.append(task)
            if task.task_key != key:
                added.warnings.append(
                    f"{place}: another task has the key “{key}”, so it got “{task.task_key}”."
                )
        elif (twin.expected, twin.tags) == (task.expected, task.tags):
            added.known += 1
        else:
            added.problems.append(
                f"{place}: the suite has this task with another expected answer or other tags. "
                "To replace that one, remove it first."
            )
    _check_room(len(held))
    added.added = len(SuiteTask.objects.bulk_create(new))
    audit.record(actor, "suite.tasks_added", suite, tasks=added.added)
    return added


def _check_room(count: int) -> None:
    if count > MOST_TASKS:
        raise TooLarge(f"A suite may have {MOST_TASKS} tasks at most, and this would make {count:,}.")
