"""A session's turns in order, its totals, and the history that each turn repeats."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    Max,
    Min,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Sum,
    When,
)
from django.db.models.functions import Coalesce
from django.urls import reverse

from runs_app.models import Feedback, Run, Status, Step
from runs_app.runs import selectors as run_selectors
from runs_app.sessions import history
from runs_app.sessions.history import COMPARED, History, Link, Message
from thrice.core.fields import Head
from thrice.core.redaction import mask_identifier

# Of a long history, only so many steps before the turn's request are compared.
_STEPS_BACK = 60
# A turn is compared with so many before it, in case the last of them sent no history.
_TURNS_BACK = 3
_SUMMED = ("cost", "unpriced_tokens", "seconds", "input_tokens", "output_tokens")


@dataclass(frozen=True)
class Session:
    agent: str
    session: str
    turns: int
    failed: int
    started_at: datetime
    finished_at: datetime | None
    cost: float
    unpriced_tokens: int
    seconds: float
    input_tokens: int
    output_tokens: int
    user: str
    # The start of its first request.
    task: str
    thumbs_up: int
    thumbs_down: int

    def get_absolute_url(self) -> str:
        return url_of(self.agent, self.session)


@dataclass(frozen=True)
class Place:
    """Where a run stands in its session."""

    number: int
    turns: int
    url: str
    previous: int | None
    following: int | None
    # Nothing is folded in a first turn or a rerun.
    history: History


def url_of(agent: str, session: str, run: int | None = None) -> str:
    """The id is in the query, since it may hold any character. With a run, the page opens at that turn."""
    query = {"id": session} | ({"run": str(run)} if run else {})
    return reverse("session", args=[agent], query=query, fragment=f"run-{run}" if run else None)


def all_turns() -> QuerySet[Run]:
    """A rerun is another try at a turn, which the user never saw."""
    # Asked for those with no `rerun_of`, SQLite would go through that index, which is nearly every run.
    return Run.objects.exclude(session="").exclude(rerun_of__gt=0)


def turns(agent: str, session: str) -> QuerySet[Run]:
    # As a condition on its own, the agent would lead the database to read all of that agent's runs.
    its = Run.objects.filter(session=mask_identifier(session)).values("pk")
    return all_turns().filter(pk__in=its, agent=agent)


def order(agent: str, session: str) -> list[int]:
    """The ids of its turns. Those that came with no time may have arrived out of order."""
    steps = Step.objects.order_by("-position")
    request = steps.filter(run=OuterRef(OuterRef("pk")), kind=Step.Kind.USER).values("position")[:1]
    answer = steps.filter(run=OuterRef("pk"), kind=Step.Kind.ASSISTANT, position__lt=Subquery(request))
    quoted = Subquery(answer.values("text")[:1])
    follows = _start(Case(When(created_at=F("arrived_at"), then=quoted)))
    rows = turns(agent, session).order_by("created_at", "pk").values_list("pk", _start("output"), follows)
    return history.in_order([Link(pk, said.strip(), (last or "").strip()) for pk, said, last in rows])


def _start(text: str | Case) -> Head:
    return Head(text, COMPARED)


def agents_of(session: str) -> list[str]:
    """Those with a session of this id, the one that spoke last first."""
    its = all_turns().filter(session=mask_identifier(session)).values_list("agent")
    return [agent for agent, _ in its.annotate(last=Max("created_at")).order_by("-last")]


def histories(ordered: Sequence[int], start: int, stop: int) -> dict[int, History]:
    """By run, for the turns `ordered[start:stop]`. It reads each one's last attempt."""
    runs = ordered[max(0, start - _TURNS_BACK) : stop]
    its = Step.objects.filter(run=OuterRef("pk"), attempt=OuterRef("attempt_count")).values("position")
    first, request = (Subquery(rows[:1]) for rows in (its, its.filter(kind=Step.Kind.USER).reverse()))
    found = Run.objects.filter(pk__in=runs).annotate(first=Coalesce(first, 0))
    rows = found.values_list("pk", "first", Coalesce(request, 0), _start("task"), _start("output"))
    facts = {pk: rest for pk, *rest in rows}
    compared = Q(pk__in=[])
    for pk, (begins, asked, *_) in facts.items():
        compared |= Q(run=pk, position__gte=begins) & (
            Q(position__gte=asked - _STEPS_BACK) | Q(kind=Step.Kind.SYSTEM)
        )
    texts = _start("text"), Case(When(kind=Step.Kind.SYSTEM, then="text"))
    steps = defaultdict(list)
    said = Step.objects.filter(compared).values_list("run", "position", "kind", *texts)
    for run, position, kind, head, prompt in said:
        steps[run].append(Message(position, kind, prompt or head))
    seen: set[tuple[str, str]] = set()
    result = {}
    for pk in runs:
        begins, _, task, output = facts[pk]
        result[pk] = history.history_in(steps[pk], begins, seen) if seen else History(begins)
        # A prompt that changes back has changed too. The task and output outlast a turn's steps.
        prompted = any(step.kind == Step.Kind.SYSTEM for step in steps[pk])
        seen = {key for key in seen if not (prompted and key[0] == Step.Kind.SYSTEM)}
        seen |= {step.key for step in steps[pk]} | {("user", task.strip()), ("assistant", output.strip())}
    return {pk: result[pk] for pk in ordered[start:stop]}


def place_of(run: Run) -> Place | None:
    """A rerun has the place of the turn that it tries again."""
    if not (run.session and run.listed):
        return None
    ordered, turn = order(run.agent, run.session), run.pk
    if run.rerun_of_id:
        originals = dict(Run.objects.filter(session=run.session).values_list("pk", "rerun_of"))
        while original := originals.get(turn):
            turn = original
    if turn not in ordered:
        return None
    at = ordered.index(turn)
    repeated = histories(ordered, at, at + 1)[turn] if at and turn == run.pk else History(0)
    before, after = (next(iter(some), None) for some in (reversed(ordered[:at]), ordered[at + 1 :]))
    return Place(at + 1, len(ordered), url_of(run.agent, run.session, turn), before, after, repeated)


def repeating(runs: Collection[int]) -> set[int]:
    """The later turns whose history holds the request or the answer of one of these runs."""
    said: dict[tuple[str, str], dict[int, set[str]]] = defaultdict(dict)
    rows = (
        all_turns()
        .filter(pk__in=runs)
        .values_list("agent", "session", "pk", _start("task"), _start("output"))
    )
    for agent, session, pk, *texts in rows:
        said[agent, session][pk] = {text.strip() for text in texts} - {""}
    asks_again = Step.objects.filter(
        run=OuterRef("run"), kind=Step.Kind.USER, position__gt=OuterRef("position")
    )
    found = set()
    for name, its in said.items():
        places = {pk: at for at, pk in enumerate(order(*name))}
        steps = Step.objects.filter(Exists(asks_again), run__in=turns(*name)).exclude(kind=Step.Kind.TOOL)
        first = {
            text: places[pk] for pk in sorted(its, key=places.__getitem__, reverse=True) for text in its[pk]
        }
        for pk, text in steps.values_list("run", _start("text")).iterator():
            if first.get(text.strip(), len(places)) < places[pk]:
                found.add(pk)
    return found


def newest_turns(agent: str = "", user: str = "", session: str = "", q: str = "") -> QuerySet[Run]:
    """One run for each session: of its turns that match, the one that arrived last."""
    if q.strip() and all_turns().filter(session=mask_identifier(q.strip())).exists():
        session, q = q.strip(), ""
    found = run_selectors.runs(agent=agent, user=user, session=session, q=q) & all_turns()
    later = found.filter(session=OuterRef("session"), pk__gt=OuterRef("pk"))
    # A range, so that the database looks among the session's runs and not among the agent's.
    later = later.filter(agent__gte=OuterRef("agent"), agent__lte=OuterRef("agent"))
    return found.filter(~Exists(later)).only("agent", "session")


def summaries(named: Sequence[tuple[str, str]]) -> list[Session]:
    """For each agent and id that has turns, in the order given."""
    its = all_turns().filter(session__in={session for _, session in named})
    totals: Any = its.values("agent", "session").annotate(
        turns=Count("pk"),
        failed=Count("pk", filter=Q(status__in=[Status.FAILED, Status.ERRORED])),
        started_at=Min("created_at"),
        last_end=Max("finished_at"),
        any_user=Max("user"),
        **{f"all_{name}": Sum(name) for name in _SUMMED},
    )
    by_name = {(row["agent"], row["session"]): row for row in totals}
    starts = its.filter(created_at__in=[row["started_at"] for row in by_name.values()])
    rows = starts.order_by("-created_at", "-pk").values_list("agent", "session", Head("task", 300))
    tasks = {(agent, session): task for agent, session, task in rows}
    rated = Feedback.standing.filter(run__in=its).values_list("run__agent", "run__session", "good")
    thumbs = {tuple(key): count for *key, count in rated.annotate(Count("run", distinct=True))}
    return [
        Session(
            **{name: row[name] for name in ("agent", "session", "turns", "failed", "started_at")},
            **{name: row[f"all_{name}"] for name in _SUMMED},
            finished_at=row["last_end"],
            user=row["any_user"],
            task=tasks.get(key, ""),
            thumbs_up=thumbs.get((*key, True), 0),
            thumbs_down=thumbs.get((*key, False), 0),
        )
        for key in named
        if (row := by_name.get(key))
    ]
