"""Reflections for failures that came without one."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cache, partial

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Sum

from rules_app.models import Correction, ReflectionAsked
from rules_app.patterns import findings
from rules_app.review_model.jobs import Job
from rules_app.review_model.reflection_prompt import Prompt
from rules_app.review_model.selectors import ReviewModels, review_models
from runs_app.failures import reflections
from runs_app.models import Reflection, Run, Status
from runs_app.runs.rollups import run_counts
from runs_app.runs.services import new_reflection
from thrice.core import audit, clock, set_aside, workspace
from thrice.core.errors import Conflict
from thrice.core.models import Loop
from thrice.core.queue import wake
from thrice.core.roles import Actor
from thrice.core.text import shorten

LARGE_IMPORT = 25
# Where the offer to reflect on an import stops counting its failures.
MOST_COUNTED = 10_000
# An import that is still arriving may yet turn out to be a large one.
_IMPORT_SETTLES = timedelta(seconds=10)


def unreflected(agent: str = "") -> QuerySet[Run]:
    """A run that a person has corrected has its lesson already."""
    failed = Run.objects.filter(
        ~Q(source=Run.Source.EXECUTED) | Q(verdict=False), status=Status.FAILED, scripted=False
    )
    written = Reflection.objects.filter(run=OuterRef("pk"))
    # What an earlier attempt taught does not explain a result that a person then judged bad.
    overruled = Q(verdict=False, evaluated_status=Status.SUCCEEDED)
    found = failed.filter(
        ~Exists(written) | (overruled & ~Exists(written.filter(attempt=OuterRef("attempt_count")))),
        ~Exists(Correction.objects.filter(run=OuterRef("pk"), withdrawn=False)),
        reflection_asked=None,
    ).exclude(output="", tool_calls=0)
    return found.filter(agent=agent) if agent else found


def awaiting_request(agent: str) -> int:
    """How many imported failures are reflected on only if someone asks."""
    # The rollup rules out most agents without reading their runs.
    failed = run_counts(agent).filter(source=Run.Source.IMPORTED, status=Status.FAILED)
    if failed.aggregate(all=Sum("runs", default=0))["all"] <= LARGE_IMPORT:
        return 0
    count = _imported(agent).filter(pk__gt=workspace.get(_requested(agent), 0))[:MOST_COUNTED].count()
    return count if count > LARGE_IMPORT else 0


@transaction.atomic
def request(actor: Actor, agent: str) -> int:
    models = review_models()
    due = unreflected(agent).filter(models.readable_runs())
    if not models.provider_for(agent) or (not due.exists() and unreflected(agent).exists()):
        raise Conflict("No review model may read these runs. An admin chooses one on the agent's page.")
    # Asking again gives another turn to those on which the model failed.
    ReflectionAsked.objects.filter(run__agent=agent).exclude(problem="").delete()
    count = due.count()
    if count:
        workspace.put(_requested(agent), due.aggregate(last=Max("pk"))["last"])
        audit.record(actor, "reflections.requested", f"agent:{agent}", runs=count)
    return count


def jobs(models: ReviewModels) -> Iterator[Job]:
    readable = set_aside.skip(Loop.REVIEW, unreflected().filter(models.readable_runs()))
    for agent in readable.order_by("agent").values_list("agent", flat=True).distinct():
        due = readable.filter(agent=agent)
        arriving = Run.objects.filter(
            agent=agent, source=Run.Source.IMPORTED, arrived_at__gt=clock.now() - _IMPORT_SETTLES
        )
        if awaiting_request(agent) or arriving.exists():
            due = due.exclude(pk__in=_imported(agent).filter(pk__gt=workspace.get(_requested(agent), 0)))
        if run := due.order_by("-pk").first():
            yield _job(run)


def _imported(agent: str) -> QuerySet[Run]:
    return unreflected(agent).filter(source=Run.Source.IMPORTED, verdict=None)


def _requested(agent: str) -> str:
    """The name of the workspace setting that holds the last run for which someone asked."""
    return f"reflect:{agent}"[:100]


def _job(run: Run) -> Job:
    prompt = cache(partial(Prompt, run))
    unseen: list[str] = []

    def question() -> str | None:
        return None if findings.ended_on_outside_fault(run, run.attempt_count) else prompt().within()

    def save(reply: str, problem: str) -> None:
        text, lesson = reflections.read(reply)
        if text:
            step = prompt().conversation.agent_step(reflections.step_in(reply))
            reflection = new_reflection(run, run.attempt_count, text, lesson, step)
            reflection.written_later = True
            reflection.left_out = shorten(" ".join([prompt().left_out, *unseen[-1:]]), 300)
            reflection.save()
            wake("rules.group")
        ReflectionAsked.objects.create(
            run=run, problem="" if text else problem or "The reply holds no reflection."
        )

    return Job(
        run.agent,
        (Run, run.pk),
        "reflect",
        question,
        save,
        skipped="It ended on an outside fault.",
        shorter=lambda tokens: prompt().within(tokens),
        images_of=run.pk,
        unseen=unseen.append,
    )
