"""Members' turns: starting their runs, reading their votes, and giving up on the silent."""

from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, Sum
from django.db.models.functions import Coalesce, Now

from agents_app.executor import services as executor
from agents_app.executor import transitions
from agents_app.models import PanelDecision, Round, Turn
from agents_app.panels.protocols import prompts, rounds, votes
from agents_app.panels.reopening import TIMED_OUT
from agents_app.panels.selectors import open_turns, turns_of
from runs_app.models import PANEL_TAG, REVIEWABLE, UNFINISHED, Run, Status
from thrice.core import clock, redaction, set_aside
from thrice.core.errors import Invalid
from thrice.core.fields import MAX_TAGS
from thrice.core.models import Loop
from thrice.core.roles import Actor, Role

# How many time-outs a turn may spend held back by its provider's limits.
_TIMEOUTS_HELD_BACK = 10


def history(decision: PanelDecision) -> list[rounds.Round]:
    return [for_protocol(stored) for stored in decision.rounds.filter(void=False).prefetch_related("turns")]


def for_protocol(stored: Round) -> rounds.Round:
    """A stored round as the plain data that the protocols work on. A late vote counts as none."""
    counted = rounds.Round(stored.number, stored.proposer, stored.explores, stored.draw)
    for turn in stored.turns.all():
        if turn.state == Turn.State.OPEN:
            counted.awaited.add(turn.member)
        else:
            counted.answers[turn.member] = None if turn.late else turn.vote
    return counted


def start(
    decision: PanelDecision, stored: Round, so_far: Sequence[rounds.Round], members: Sequence[str], user: str
) -> None:
    """Later turns take the `user` of the first."""
    user = user or turns_of(decision).values_list("run__user", flat=True).first() or ""
    question = prompts.Question(
        redaction.stored(decision.question), decision.background, decision.experiences
    )
    started = executor.enqueue(
        Actor(f"panel {decision.panel}", Role.OPERATOR),
        [
            Run(
                agent=member,
                task=prompts.task(question, decision.terms, so_far, member),
                task_key=decision.task_key,
                user=user,
                tags=[*decision.tags[: MAX_TAGS - 1], PANEL_TAG],
            )
            for member in members
        ],
        read_only=True,
    )
    Turn.objects.bulk_create(Turn(round=stored, member=run.agent, run=run) for run in started)


def collect(decision: PanelDecision) -> None:
    """Reads the turns whose runs have ended. Call it under the decision's lock."""
    ended = turns_of(decision).filter(state=Turn.State.OPEN).exclude(run__status__in=UNFINISHED)
    for turn in ended.select_related("run", "round"):
        turn.state, turn.reason, turn.late = Turn.State.NO_VOTE, turn.run.reason, bool(turn.round.ending)
        if turn.run.status in REVIEWABLE:
            try:
                vote = votes.read(turn.run.output, decision.options)
            except Invalid as problem:
                turn.reason = problem.message
            else:
                turn.state, turn.choice = Turn.State.VOTED, vote.choice
                turn.confidence, turn.reason = vote.confidence, vote.reason
        turn.save(update_fields=["state", "choice", "confidence", "reason", "late"])


@transaction.atomic
def stop(turn: Turn, reason: str) -> None:
    if not transitions.lock(turn.run_id).finished:
        transitions.end(turn.run_id, Status.CANCELLED, reason)


def is_turn(run: Run) -> bool:
    return PANEL_TAG in run.tags and Turn.objects.filter(run=run).exists()


def start_clock(run: Run, fence: int) -> None:
    """Sets the turn's deadline when a worker takes its run up. Only calls already made count as time used."""
    turn = Turn.objects.filter(run=run)
    # Not `run.seconds`, which includes the time spent waiting for a provider's rate limit.
    used = run.steps.aggregate(used=Sum("seconds", default=0))["used"]
    left = turn.values_list("round__decision__timeout_seconds", flat=True).get() - used
    with transaction.atomic():
        turn.update(deadline=Now() + timedelta(seconds=left), fence=fence)


def time_out() -> None:
    """Stops the turns that took too long. Time lost to the queue or a dead worker does not count."""
    # A lease that was renewed after the deadline shows that the worker lived to see it.
    turns = set_aside.skip(Loop.TIME_OUTS, open_turns())
    overdue = turns.filter(
        fence=F("run__execution__fence"),
        run__execution__lease_until__gte=F("deadline") + timedelta(seconds=settings.THRICE_LEASE_SECONDS),
    )
    for turn in overdue.annotate(allowed=F("round__decision__timeout_seconds")):
        with set_aside.on_error(Loop.TIME_OUTS, Turn, turn.pk):
            stop(turn, f"{TIMED_OUT}: it gave no answer in {turn.allowed:,} seconds.")
    stuck = Q(run__status=Status.WAITING) | Q(run__status=Status.QUEUED, run__execution__agent__paused=True)
    hindrances = [
        (stuck, 1, "its agent was paused, or it waited for a person"),
        (Q(run__execution__due_at__gt=Now()), _TIMEOUTS_HELD_BACK, "its model’s limits held it back"),
    ]
    for hindered, timeouts, why in hindrances:
        waiting = turns.filter(hindered)
        for turn in waiting.annotate(
            allowed=F("round__decision__timeout_seconds"), since=Coalesce("resumed_at", "run__created_at")
        ):
            if clock.now() - turn.since >= timedelta(seconds=timeouts * turn.allowed):
                with set_aside.on_error(Loop.TIME_OUTS, Turn, turn.pk):
                    stop(turn, f"{TIMED_OUT}: {why}.")
