from django.db.models import QuerySet

from agents_app.models import Agent, Panel, PanelDecision, Turn
from runs_app.models import UNFINISHED
from thrice.core.errors import Invalid
from thrice.core.search import check_status, matching


def find(q: str = "") -> QuerySet[Panel]:
    panels = Panel.objects.prefetch_related("seats__agent__provider", "judged__agent").order_by("slug")
    return matching(panels, q, "slug", "protocol", "seats__agent__slug").distinct()


def named(slug: str) -> Panel:
    panel = Panel.objects.filter(slug=slug).first()
    if panel is None:
        raise Invalid(f"There is no panel named {slug!r}. An admin can add it under Panels.", "panel")
    return panel


def evaluator_of(agent: Agent) -> Panel | None:
    return Panel.objects.filter(judged__agent=agent.pk).first()


def decisions_of(panel: str = "", status: str = "", q: str = "") -> QuerySet[PanelDecision]:
    check_status(status, PanelDecision.Status.values)
    wanted = {name: value for name, value in {"panel__slug": panel, "status": status}.items() if value}
    found = PanelDecision.objects.filter(**wanted).select_related("panel").defer("background")
    return matching(found, q, "question", "choice", "task_key")


def lock_decision(pk: int) -> PanelDecision:
    """To avoid deadlocks, take it before the lock of any run or panel."""
    return PanelDecision.objects.select_for_update(no_key=True).get(pk=pk)


def lock_panel(pk: int) -> Panel:
    """Guards the panel's seats, trust and experience."""
    return Panel.objects.select_for_update(no_key=True).get(pk=pk)


def open_turns() -> QuerySet[Turn]:
    return Turn.objects.filter(state=Turn.State.OPEN)


def ready_to_advance() -> QuerySet[PanelDecision]:
    """Those with a turn that has ended unread, or whose judged run has ended without them."""
    unread = open_turns().exclude(run__status__in=UNFINISHED).values("round__decision")
    undecided = [PanelDecision.Status.RUNNING, PanelDecision.Status.ESCALATED]
    judging = PanelDecision.objects.filter(status__in=undecided, run__isnull=False)
    unwanted = judging.exclude(run__status__in=UNFINISHED).values("pk")
    return PanelDecision.objects.filter(pk__in=unread.order_by().union(unwanted, all=True))


def turns_of(decision: PanelDecision) -> QuerySet[Turn]:
    return Turn.objects.filter(round__decision=decision)


def own_votes(decision: PanelDecision) -> QuerySet[Turn]:
    """The members' own votes, oldest first. In an exploring round they argue a choice given to them."""
    return turns_of(decision).filter(state=Turn.State.VOTED, round__explores="", round__void=False)
