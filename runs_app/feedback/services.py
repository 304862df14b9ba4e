"""Takes end users' feedback, and attaches it to its run, whichever of the two arrives first."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import timedelta
from functools import partial

from django.db import connection, transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import Http404

from runs_app import signals
from runs_app.feedback import trace_ids
from runs_app.models import Feedback, Run, Trace
from runs_app.runs import times
from runs_app.runs.messages import as_id
from runs_app.runs.records import MAX_COMMENT, MAX_FEEDBACK, FeedbackRecord, RunRecord, checked_id
from runs_app.sessions import selectors as sessions
from thrice.core import audit, clock, limits
from thrice.core.errors import Conflict, Invalid
from thrice.core.redaction import mask_secrets
from thrice.core.roles import SYSTEM, Actor, Right
from thrice.core.text import checked_slug, storable

WAITS = timedelta(days=7)
MOST_WAITING = 10_000
# Exporters send in batches, so a turn can arrive after the feedback on it. It may be this late.
_LATE = timedelta(hours=1)
# Feedback that is sent longer than this before a turn ends is about the turn before it.
_STILL_STREAMING = timedelta(seconds=3)


@transaction.atomic
def give(
    actor: Actor,
    good: bool,
    comment: str = "",
    *,
    run: int | None = None,
    trace_id: str = "",
    session: str = "",
    agent: str = "",
) -> Feedback:
    """To a limited token, another agent's trace or session looks like one that is yet to come."""
    actor.require(Right.MEASURE)
    if (run is not None) + bool(trace_id.strip()) + bool(session.strip()) != 1:
        raise Invalid("Name exactly one of `run`, `trace_id` and `session`.")
    limits.check("comment", comment, MAX_COMMENT, what="A comment")
    scope, now = actor.agent_filter(agent and checked_slug(agent)), clock.now()
    feedback = Feedback(
        trace_id=trace_id.strip() and trace_ids.read(trace_id),
        session=checked_id(as_id(session), "session"),
        scope=scope,
        good=good,
        comment=mask_secrets(storable(comment).strip()),
        sent_by=actor.name,
        created_at=now,
        repeated_at=now,
    )
    if run is None:
        target = _named_by(feedback)
    elif not (target := _within(scope).filter(pk=run).values_list("pk", flat=True).first()):
        raise Http404("There is no such run.")
    if target and not _lock(target):
        raise Conflict(f"Run {target} was erased, so it can take no feedback.")
    feedback = _put(feedback, target, refuse_more=True)
    if run is None:
        _after_commit(Q(pk=feedback.pk))
    return feedback


def keep(actor: Actor, run: Run, logged: Sequence[FeedbackRecord]) -> None:
    """Adds an imported log's feedback to a locked run. Keeping the same again changes nothing."""
    for said in logged[:MAX_FEEDBACK]:
        at = times.settle(said.created_at, None, 0, clock.now()).started_at or run.finished_at or clock.now()
        fields = {"good": said.good, "comment": said.comment, "created_at": at, "repeated_at": at}
        _put(Feedback(sent_by=actor.name, **fields), run.pk)


def store(actor: Actor, added: Iterable[tuple[Run, RunRecord]]) -> None:
    """Unlike `keep`, it restores new runs' feedback as it stood, with what an export says was withdrawn."""
    rows, now = [], clock.now()
    for run, record in added:
        for said in record.feedback:
            at = times.settle(said.created_at, None, 0, now).started_at or now
            values = asdict(said) | {"created_at": at, "repeated_at": at}
            rows.append(Feedback(run=run, sent_by=actor.name, **values))
    Feedback.objects.bulk_create(rows)


def attach(runs: Sequence[Run]) -> None:
    """Gives runs that have just arrived or grown the feedback that came ahead of them."""
    traced = {trace: run for run in runs if isinstance(trace := run.extra.get("trace_id"), str)}
    named = {run.session for run in runs} - {""}
    if traced or named:
        since = max(min(run.created_at for run in runs), clock.now() - _LATE)
        recent = Q(run=None) | Q(repeated_at__gte=since)
        theirs = Q(trace_id__in=traced, run=None) | (Q(session__in=named) & recent)
        _attach(theirs, traced)
        _after_commit(theirs)


def sweep() -> None:
    """Attaches what a crash left waiting, and drops what has waited too long or is past the limit."""
    traces = Trace.objects.filter(trace_id=OuterRef("trace_id"), run__isnull=False)
    turns = sessions.all_turns().filter(session=OuterRef("session"))
    arrived = (
        (Q(scope="") & Exists(rows)) | Exists(rows.filter(**{agent: OuterRef("scope")}))
        for rows, agent in ((traces, "run__agent"), (turns, "agent"))
    )
    _attach(Q(*arrived, _connector=Q.OR) & Q(run=None))
    waiting = Feedback.objects.filter(run=None)
    with transaction.atomic():
        dropped = waiting.filter(repeated_at__lt=clock.now() - WAITS).delete()[0]
        # Counted by token, so that one application's mistake costs no other its feedback.
        for sender, _ in (
            waiting.values_list("sent_by").annotate(all=Count("pk")).filter(all__gt=MOST_WAITING)
        ):
            its = waiting.filter(sent_by=sender)
            dropped += its.filter(pk__lte=its.order_by("-pk")[MOST_WAITING].pk).delete()[0]
        if dropped:
            audit.record(SYSTEM, "feedback.dropped", "Feedback", whose_run_never_came=dropped)


def _after_commit(which: Q) -> None:
    """On PostgreSQL, feedback and its run can be written at once, each unseen by the other.

    Whichever commits second then sees both. SQLite has one writer at a time.
    """
    if connection.vendor != "sqlite":
        transaction.on_commit(partial(_attach, which), robust=True)


def _attach(which: Q, traced: dict[str, Run] | None = None) -> None:
    """`traced` has runs whose traces may not be stored yet."""
    for feedback in Feedback.objects.filter(which).order_by("repeated_at", "pk"):
        run = (traced or {}).get(feedback.trace_id)
        target = run.pk if run and feedback.scope in ("", run.agent) else _named_by(feedback)
        if target and target != feedback.run_id:
            _move(feedback, target)


@transaction.atomic
def _move(feedback: Feedback, target: int) -> None:
    old = feedback.run_id
    run = _lock(target)
    if not (run and Feedback.objects.select_for_update().filter(pk=feedback.pk, run=old).exists()):
        return
    if old and not -_STILL_STREAMING <= feedback.repeated_at - (run.finished_at or clock.now()) <= _LATE:
        return
    if old and feedback.created_at < run.created_at:
        # It was first sent before this turn began, so the user said the same of both turns.
        Feedback.objects.filter(pk=feedback.pk).update(repeated_at=feedback.created_at)
        feedback.pk, feedback.created_at = None, feedback.repeated_at
    elif old:
        signals.feedback_withdrawn.send(Feedback, ids=[feedback.pk])
    feedback.grouped_at = None
    _put(feedback, target)
    if old:
        _settle(Feedback.objects.filter(run=old))


def _named_by(feedback: Feedback) -> int | None:
    """The run of its trace, or the turn of its session that was the latest when it was sent."""
    runs = _within(feedback.scope)
    if feedback.trace_id:
        traced = Trace.objects.filter(trace_id=feedback.trace_id).values("run")
        # A trace may have been both sent live and imported under another name.
        return runs.filter(pk__in=traced).order_by("-source", "-pk").values_list("pk", flat=True).first()
    agent = (feedback.run and feedback.run.agent) or feedback.scope
    if not (agent := agent or next(iter(sessions.agents_of(feedback.session)), "")):
        return None
    order = sessions.order(agent, feedback.session)
    later = sessions.turns(agent, feedback.session).filter(created_at__gt=feedback.repeated_at)
    too_late = set(later.values_list("pk", flat=True))
    begun = [pk for pk in order if pk not in too_late]
    # A turn that came with no time is dated by its arrival, and so seems to be later than its feedback.
    return begun[-1] if begun else feedback.run_id or next(reversed(order), None)


def _within(scope: str) -> QuerySet[Run]:
    return Run.objects.filter(**({"agent": scope} if scope else {}))


def _lock(run: int) -> Run | None:
    """None if it was erased."""
    found = Run.objects.select_for_update(no_key=True).filter(pk=run, erased_at=None)
    return found.only("created_at", "finished_at").first()


def _put(feedback: Feedback, run: int | None, *, refuse_more: bool = False) -> Feedback:
    """Saves it on a locked run, or among what waits. If the same was said there before, that row is kept."""
    name = (
        {} if run else {"trace_id": feedback.trace_id, "session": feedback.session, "scope": feedback.scope}
    )
    theirs = Feedback.objects.filter(run=run, **name)
    earlier = list(theirs)
    said = feedback.good, feedback.comment
    if same := next((each for each in earlier if (each.good, each.comment) == said), None):
        if feedback.pk:
            feedback.delete()
        if same.withdrawn:
            same.created_at = feedback.created_at
        same.repeated_at = max(same.repeated_at, feedback.repeated_at)
        same.session = same.session or feedback.session
        same.save(update_fields=["created_at", "repeated_at", "session"])
        feedback = same
    elif refuse_more and feedback.comment and len(earlier) >= MAX_FEEDBACK:
        raise Conflict(f"A run may have {MAX_FEEDBACK} comments at most.", "comment")
    else:
        feedback.run_id = run
        feedback.save()
    if earlier or feedback.withdrawn:
        feedback.withdrawn = feedback.good != _settle(theirs.all())
    return feedback


def _settle(theirs: QuerySet[Feedback]) -> bool | None:
    """The thumb that was sent last stands, with every comment that came with such a thumb. Returns it."""
    good = theirs.order_by("repeated_at", "pk").values_list("good", flat=True).last()
    if good is not None:
        theirs.filter(good=good, withdrawn=True).update(withdrawn=False)
        if ids := list(theirs.filter(good=not good, withdrawn=False).values_list("pk", flat=True)):
            theirs.filter(pk__in=ids).update(withdrawn=True, grouped_at=None)
            signals.feedback_withdrawn.send(Feedback, ids=ids)
    return good
