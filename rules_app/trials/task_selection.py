"""Chooses a trial's tasks. Two with one key, or the same words, are one: the test must not count it twice."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from django.db.models import Exists, OuterRef, Q

from rules_app.checks import selectors as check_selectors
from rules_app.language.ngrams import rank
from rules_app.models import Suite, TaskContent, TrialTask
from runs_app.models import OUTSIDE, Run, Status, Step
from runs_app.runs.records import task_key_for
from thrice.core import limits
from thrice.core.errors import Invalid, TooLarge
from thrice.core.fields import Head
from thrice.core.text import fingerprint

AT_LEAST = 20
MOST_TASKS = 200
_CONSIDERED = 1000
_LATEST = 50


def is_conversation() -> Q:
    """Selects the outside runs whose task is only one line of a conversation, and cannot be run by itself."""
    answered = Step.objects.filter(
        run=OuterRef("run"),
        attempt=OuterRef("attempt"),
        kind=Step.Kind.ASSISTANT,
        position__lt=OuterRef("position"),
    )
    goes_on = Step.objects.filter(Exists(answered), run=OuterRef("pk"), kind=Step.Kind.USER)
    return Q(source__in=OUTSIDE) & (Q(session__gt="") | Q(Exists(goes_on)))


def lines_of_conversations(runs: Iterable[int | None]) -> set[int]:
    found = Run.objects.filter(is_conversation(), pk__in=[pk for pk in runs if pk])
    return set(found.values_list("pk", flat=True))


def converses(agent: str) -> bool:
    """Whether most of its latest runs are outside ones that a task alone would not bring back."""
    latest = list(Run.objects.filter(agent=agent).order_by("-pk").values_list("pk", flat=True)[:_LATEST])
    acted = Q(source__in=OUTSIDE, tool_calls__gt=0)
    return 2 * Run.objects.filter(acted | is_conversation(), pk__in=latest).count() > len(latest)


def content_of(source: Run | TaskContent) -> dict[str, object]:
    shared = {name: getattr(source, name) for name in ("task", "task_key", "tags", "messages", "expected")}
    return shared | {"source_run_id": source.pk if isinstance(source, Run) else source.source_run_id}


def given(texts: Sequence[str], tags: Sequence[str]) -> list[TrialTask]:
    if not texts or not all(text.strip() for text in texts):
        raise Invalid("Give at least one task, and none that is empty.", "tasks")
    limits.check("tasks", max(texts, key=len), limits.TASK)
    return _distinct(TrialTask(task=text, task_key=task_key_for(text), tags=list(tags)) for text in texts)


def from_suite(suite: Suite) -> list[TrialTask]:
    return _distinct(TrialTask(**content_of(task)) for task in suite.tasks.order_by("pk"))


def from_the_past(agent: str, about: str, tags: Sequence[str], evidence: Iterable[Run]) -> list[TrialTask]:
    """The evidence, then in turn similar tasks, which it may fix, and successes, which it may break."""
    # A rule may have been learned from another agent, whose tasks are not for this agent's model.
    usable = [run for run in evidence if run.agent == agent and _has_a_task(run)]
    lines = lines_of_conversations(run.pk for run in usable)
    own = {run.task_key: run for run in usable if run.pk not in lines}
    chosen = _distinct(
        TrialTask(is_evidence=True, **content_of(run)) for run in list(own.values())[: MOST_TASKS // 4]
    )
    past = check_selectors.past_runs(agent, tags).exclude(output="", tool_calls=0)
    rows = list(past.values_list("pk", "task_key", Head("task", 1000), "status")[:_CONSIDERED])
    lines = lines_of_conversations(row[0] for row in rows)
    rows = [row for row in rows if row[0] not in lines]
    topic = " ".join([about, *(task.task[:300] for task in chosen)])
    similar = [rows[index] for index, _ in rank(topic, [row[2] for row in rows])]
    successes = [row for row in rows if row[3] == Status.SUCCEEDED]
    # A task that was asked again in the same words tells nothing new, whatever its key.
    seen = {*own, *(task_key_for(task.task[:1000]) for task in chosen)}
    ids: list[int] = []
    # Half of a full trial is always other tasks, so that a rule is not judged only on what it came from.
    wanted = max(AT_LEAST - len(chosen), AT_LEAST // 2)
    for pk, key, text, _ in filter(None, chain.from_iterable(zip_longest(similar, successes))):
        if len(ids) < wanted and seen.isdisjoint(names := {key, task_key_for(text)}):
            seen |= names
            ids.append(pk)
    runs = Run.objects.in_bulk(ids)
    return chosen + [TrialTask(**content_of(runs[pk])) for pk in ids]


def _has_a_task(run: Run) -> bool:
    """A Reflexion log gives only a task's name, which cannot be run. An erased run has no task at all."""
    return not run.erased_at and bool(run.output or run.tool_calls or run.source == Run.Source.EXECUTED)


def _distinct(tasks: Iterable[TrialTask]) -> list[TrialTask]:
    by_key = {task.task_key: task for task in tasks}.values()
    found = list(
        {fingerprint(task_key_for(task.task), task.messages, task.tags): task for task in by_key}.values()
    )
    if len(found) > MOST_TASKS:
        raise TooLarge(f"A trial may have {MOST_TASKS} tasks at most.", "tasks")
    return found
