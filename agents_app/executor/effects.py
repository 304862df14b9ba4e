"""Sends a mutating call at most once under its key, or again only where that is known to be safe."""

from collections.abc import Collection
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.db.models.functions import Now

from agents_app.executor import stops, transitions
from agents_app.executor.journal import Journal
from agents_app.executor.leases import LeaseLost
from agents_app.executor.stops import Call, Stop
from agents_app.models import Effect, Execution, Hold
from agents_app.tools import arguments, dispatch
from agents_app.tools.limits import slots
from agents_app.tools.results import Fault, Result
from runs_app.images import services as images
from runs_app.images.files import File
from runs_app.models import Run, Status
from thrice.core import outbound
from thrice.core.redaction import original


@dataclass
class _Decision:
    effect: Effect
    hold: Hold.Kind | None = None
    shown: list[Effect] = field(default_factory=list)
    # An earlier try with this key may have arrived.
    repeated: bool = False
    refused: slots.Refused | None = None


def perform(journal: Journal, call: Call) -> tuple[Effect, Result]:
    """One try. It raises `Fault` only if another try would be safe, and `Refused` at a limit."""
    with journal.commit():
        decision = _decide(journal, call)
    effect = decision.effect
    if decision.refused:
        raise decision.refused
    if decision.hold:
        stops.wait_for_person(journal, call, decision.hold, decision.shown, effect.result)
    if effect.state == Effect.State.DONE:
        return effect, Result(original(effect.result))
    # A worker that stalled in that commit may be too late: an operator could be settling this call by now.
    journal.lease.check()
    try:
        # Hanging up would not undo the call, only lose its outcome.
        with outbound.interrupted_when(lambda: False):
            sent = original(effect.arguments)
            result = dispatch.send(call.tool, sent, effect.key, repeated=decision.repeated)
    except Fault as fault:
        unknown = fault.maybe_applied or decision.repeated
        state = Effect.State.SENDING if unknown else Effect.State.NOT_DONE
        _record(journal, effect, state, str(fault), retrying=not unknown)
        if unknown and not call.tool.honours_keys:
            stops.wait_for_person(journal, call, Hold.Kind.UNKNOWN, [effect], str(fault))
        raise
    if result.outside and decision.repeated:
        raise Fault(result.text, maybe_applied=True, passing=False)
    effect.in_doubt |= decision.repeated
    state = Effect.State.NOT_DONE if result.is_error else Effect.State.DONE
    _record(journal, effect, state, result.text, result.images)
    return effect, result


def done_under(run: Run) -> list[Effect]:
    return list(Effect.objects.filter(intent=run.intent, state=Effect.State.DONE).order_by("pk"))


def _decide(journal: Journal, call: Call) -> _Decision:
    """Whether to send, and if so records the key first. It runs inside the run's commit."""
    run, tool = journal.run, call.tool
    # Runs that share an intent decide one at a time.
    Run.everything.select_for_update(no_key=True).filter(intent=run.intent).values_list("pk").first()
    sender_at_work = Execution.objects.filter(
        pk=OuterRef("run"), fence=OuterRef("fence"), lease_until__gt=Now()
    )
    earlier = list(
        Effect.objects.filter(intent=run.intent, tool=tool.name)
        .annotate(in_flight=Exists(sender_at_work))
        .order_by("pk")
    )
    if any(
        other.in_flight and other.state == Effect.State.SENDING and other.run_id != run.pk
        for other in earlier
    ):
        raise Stop(Status.QUEUED, f"Another run of the same request is calling {tool}.", delay=1)
    key = arguments.key_for(run.intent, tool.name, call.arguments, tool.key_fields)
    # By their arguments too, since an admin may have changed the tool's key fields since they were sent.
    same = [
        other
        for other in earlier
        if key
        in (other.key, arguments.key_for(run.intent, tool.name, original(other.arguments), tool.key_fields))
    ]
    same.sort(key=lambda other: other.state == Effect.State.NOT_DONE)
    effect: Effect = same[0] if same else Effect(key=key, intent=run.intent, tool=tool.name)
    if effect.state == Effect.State.DONE:
        return _Decision(effect)
    repeated = effect.state == Effect.State.SENDING
    if repeated and not tool.honours_keys:
        return _Decision(effect, Hold.Kind.UNKNOWN, [effect])
    has_slot = repeated or slots.holds_one(effect, tool, call.arguments)
    # Limits are checked before a reviewer is asked for approval, and again afterwards.
    if not has_slot and (refusal := slots.refusal(run, call.place, tool, call.arguments)):
        return _Decision(effect, refused=slots.Refused(refusal))
    if not repeated:
        if hold := _approval_needed(journal, call, effect, list(earlier)):
            return hold
        # A repeat keeps the first try's arguments: it asks the server what became of that try.
        effect.arguments = call.arguments
    if not has_slot:
        slots.make_way(effect)
    effect.run, effect.attempt = run, journal.attempt.number
    effect.call, effect.fence = call.place, journal.lease.fence
    effect.state, effect.result = Effect.State.SENDING, ""
    effect.save()
    if not has_slot:
        slots.take(effect, tool)
    return _Decision(effect, repeated=repeated)


def _approval_needed(journal: Journal, call: Call, effect: Effect, earlier: list[Effect]) -> _Decision | None:
    sent = [
        other
        for other in earlier
        if other.state != Effect.State.NOT_DONE or (other.in_doubt and other != effect)
    ]
    # Without key fields, rewording the same post gives a new key. Within one attempt it is a second post.
    before = [
        other for other in sent if (other.run_id, other.attempt) != (journal.run.pk, journal.attempt.number)
    ]
    seen = set(call.approval.effects.all()) if call.approval else set()
    if call.tool.key_fields is None and not seen.issuperset(before):
        return _Decision(effect, Hold.Kind.REPEAT, sent)
    if call.tool.needs_approval and not call.approval:
        return _Decision(effect, Hold.Kind.APPROVAL, sent)
    return None


def _record(
    journal: Journal,
    effect: Effect,
    state: str,
    result: str,
    shown: Collection[File] = (),
    *,
    retrying: bool = False,
) -> None:
    effect.state, effect.result = state, result
    # Only success resets the crash count, or a call that fails and then kills its worker would never stop.
    try:
        with journal.progress() if state == Effect.State.DONE else journal.commit():
            effect.save(update_fields=["state", "result", "in_doubt"])
            images.keep({journal.run.pk: shown})
            slots.between_tries(effect, retrying)
    except LeaseLost:
        _record_if_cancelled(journal, effect, shown)
        raise


@transaction.atomic
def _record_if_cancelled(journal: Journal, effect: Effect, shown: Collection[File]) -> None:
    """Keeps the answer to a call whose run was cancelled meanwhile, unless anyone has dealt with it since."""
    if transitions.lock(journal.run.pk).status != Status.CANCELLED:
        return
    as_sent = Effect.objects.filter(
        pk=effect.pk, run=journal.run, fence=journal.lease.fence, state=Effect.State.SENDING
    )
    # A cancelled run can be erased, and the answer may repeat its words.
    result = "" if journal.watch.overtaken() else effect.result
    if as_sent.update(state=effect.state, result=result, in_doubt=effect.in_doubt):
        images.keep({journal.run.pk: shown if result else ()})
        slots.between_tries(effect, False)
