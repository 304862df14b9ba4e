"""Task suites, which people build from runs or a CSV file."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import QuerySet

from rules_app.models import Suite, SuiteTask
from rules_app.trials import task_files
from rules_app.trials.task_selection import MOST_TASKS, content_of
from runs_app.models import Run
from runs_app.runs.records import task_key_for
from thrice.core import audit
from thrice.core.errors import Invalid, Refusal, TooLarge
from thrice.core.fields import parse_tags
from thrice.core.roles import Actor

_LARGEST_FILE = 8 * 1024 * 1024


@dataclass
class Added:
    suite: Suite
    added: int
    known: int
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        known = f" {self.known} were in it already." if self.known else ""
        return f"Added {self.added} to {self.suite}.{known}"


def add_runs(actor: Actor, name: str, runs: QuerySet[Run]) -> Added:
    """The latest run of each task."""
    latest = dict(runs.filter(erased_at=None).order_by("pk").values_list("task_key", "pk"))
    _check_room(len(latest))
    return _add(
        actor,
        name,
        [SuiteTask(**content_of(run)) for run in Run.objects.filter(pk__in=latest.values()).order_by("pk")],
    )


def add_file(actor: Actor, name: str, data: bytes) -> Added:
    if len(data) > _LARGEST_FILE:
        raise TooLarge("A file of tasks may be 8 MB at most.", "file")
    rows, problems = task_files.read(data)
    tasks = []
    for row in rows:
        try:
            expected = {"kind": "contains", "value": row.expected} if row.expected else None
            key, tags = task_key_for(row.task, row.task_key), parse_tags(row.tags.replace(";", ","))
            tasks.append(SuiteTask(task=row.task, task_key=key, tags=tags, expected=expected))
        except Refusal as refusal:
            problems.append(f"Line {row.line}: {refusal.message}")
    if not tasks:
        raise Invalid(" ".join(["The file holds no task.", *problems[:5]]), "file")
    added = _add(actor, name, tasks)
    added.problems = problems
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
def _add(actor: Actor, name: str, tasks: list[SuiteTask]) -> Added:
    if not tasks:
        raise Invalid("No run matches.")
    suite = Suite.objects.select_for_update().filter(name=name.strip()).first() or audit.save(
        actor, Suite(), {"name": name.strip()}
    )
    known = set(suite.tasks.values_list("task_key", flat=True))
    new = {task.task_key: task for task in reversed(tasks) if task.task_key not in known}
    _check_room(len(known) + len(new))
    for task in new.values():
        task.suite = suite
    SuiteTask.objects.bulk_create(reversed(new.values()))
    audit.record(actor, "suite.tasks_added", suite, tasks=len(new))
    return Added(suite, len(new), len(tasks) - len(new))


def _check_room(count: int) -> None:
    if count > MOST_TASKS:
        raise TooLarge(f"A suite may have {MOST_TASKS} tasks at most, and this would make {count:,}.")
