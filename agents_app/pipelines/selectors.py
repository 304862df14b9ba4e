"""Finding pipelines and their runs, and reading where a run stands."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from agents_app.models import Action, Effect, Hold, PanelDecision, Pipeline, PipelineRun, StageRun, Tool
from agents_app.pipelines.stages import Stage
from agents_app.tools.limits import selectors as limit_selectors
from runs_app.models import UNFINISHED
from thrice.core.errors import Invalid
from thrice.core.search import check_status, matching
from thrice.core.text import shorten


@dataclass(frozen=True)
class Progress:
    stage: Stage
    # None until the run reaches this stage, and again if it has gone back to an earlier one.
    current: StageRun | None
    earlier: list[StageRun]

    @property
    def item(self) -> str | None:
        """The key of its inbox item, while it waits at its gate."""
        waits = self.current and self.current.state == StageRun.State.WAITING
        return f"gate-{self.current.pk}" if self.current and waits else None


def pipelines(q: str = "") -> QuerySet[Pipeline]:
    return matching(Pipeline.objects.order_by("slug"), q, "slug", "task")


def having_stage(wanted: Callable[[Stage], bool]) -> list[Pipeline]:
    """The stages are JSON, and so are searched here and not in SQL."""
    return [pipeline for pipeline in pipelines() if any(map(wanted, pipeline.stages))]


def verified_by(tools: Iterable[str]) -> list[Pipeline]:
    names = set(tools)
    return having_stage(lambda stage: stage.verify_with in names)


def runs(pipeline: str = "", status: str = "", q: str = "") -> QuerySet[PipelineRun]:
    check_status(status, PipelineRun.Status.values)
    wanted = {name: value for name, value in {"pipeline__slug": pipeline, "status": status}.items() if value}
    found = PipelineRun.objects.filter(**wanted).select_related("pipeline").prefetch_related("tries")
    return matching(found, q, "task", "task_key", "reason", "output")


def progress(run: PipelineRun) -> list[Progress]:
    tries = list(run.tries.all())
    found = []
    for position, stage in enumerate(run.stages):
        own = [one for one in tries if (one.position, one.name) == (position, stage.name)]
        current = own.pop() if own and position <= tries[-1].position else None
        found.append(Progress(stage, current, own))
    return found


def before(run: PipelineRun, position: int) -> list[StageRun]:
    """The latest try at each stage that comes before this position."""
    latest = {one.position: one for one in run.tries.filter(position__lt=position)}
    return [latest[earlier] for earlier in range(position)]


def turned_down(one: StageRun) -> str:
    """Says how a try came to send nothing of what it meant to, whatever its model answered. Else "".

    After a limit's or a rule's refusal, another call of that tool must go through. After a server's or a
    reviewer's, any call will do, since the agent may have found another way. A person's verdict outranks all.
    """
    if one.run is None or one.run.verdict:
        return ""
    sent = set(
        Effect.objects.filter(intent=one.intent, state=Effect.State.DONE).values_list("tool", flat=True)
    )
    states = [Action.State.REFUSED] if sent else [Action.State.REFUSED, Action.State.FAILED]
    refusals = limit_selectors.actions().filter(run=one.run, state__in=states).exclude(tool__in=sent)
    if action := refusals.order_by("pk").last():
        return f"Its call of {action.tool} was refused: {shorten(action.detail, 300)}"
    mutating = Tool.objects.filter(mutating=True).values("name")
    if not sent and (hold := one.run.holds.filter(state=Hold.State.REJECTED, tool__in=mutating).last()):
        return f"{hold.decided_by} rejected its call of {hold.tool}."
    stopped = one.run.steps.filter(attempt=one.run.attempt_count, name__in=mutating, data__has_key="stopped")
    if step := stopped.exclude(name__in=sent).last():
        return f"Rule {min(step.data['stopped'], default='')} stopped its call of {step.name}."
    return ""


def due() -> QuerySet[StageRun]:
    """Tries that can move on. It follows from the rows alone, so no message has to arrive."""
    ended = Q(run__isnull=False) & ~Q(run__status__in=UNFINISHED)
    ended |= Q(decision__status__in=[PanelDecision.Status.DECIDED, PanelDecision.Status.CANCELLED])
    return StageRun.objects.filter(Q(due_at__lte=Now()) | Q(ended, state=StageRun.State.WORKING))


def named(slug: str) -> Pipeline:
    pipeline = Pipeline.objects.filter(slug=slug).first()
    if pipeline is None:
        raise Invalid(f"There is no pipeline named {slug!r}.", "pipeline")
    return pipeline
