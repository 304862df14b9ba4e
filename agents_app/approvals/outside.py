"""Calls of agents that run elsewhere, which a rule sends to a reviewer. Such a hold has no run.

The agent asks about the same call again to learn the decision. An approval lets one call through.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import Q

from agents_app.approvals.selectors import waiting_holds
from agents_app.models import Hold
from agents_app.tools import arguments
from rules_app.checks.work import Said, ToolUse, Work
from runs_app.models import Run
from runs_app.runs.stopped import Objection
from runs_app.sessions.repeats import SENT_BEFORE
from thrice.core import audit, clock, limits
from thrice.core.redaction import mask_identifier, mask_secrets, original
from thrice.core.roles import Actor
from thrice.core.text import canonical_json, fingerprint, shorten

# How long a call waits, and then how long the decision stands.
LASTS = timedelta(hours=24)
# For each agent.
MOST_WAITING = 100
_CALLS_BACK = 1000
_MESSAGES_SHOWN, _CHARACTERS_SHOWN = 30, 2000


def ask(
    actor: Actor, agent: str, session: str, before: Work, call: ToolUse, objections: Sequence[Objection]
) -> Hold | None:
    """The hold that answers for this call, which is new if need be. None if there is no room for it.

    An approved one has just been used up.
    """
    key = _key(session, before, call)
    standing = Hold.objects.filter(agent=agent, key=key, used_at=None, expires_at__gt=clock.now())
    for hold in standing.exclude(state__in=[Hold.State.EXPIRED, Hold.State.CANCELLED]).order_by("-pk"):
        if hold.state != Hold.State.APPROVED:
            return hold
        seen = {each.rule_id for each in hold.objected}
        if seen.issuperset(each.rule_id for each in objections) and _use(actor, hold):
            return hold
    waiting = waiting_holds().filter(agent=agent)
    if waiting.count() >= MOST_WAITING or len(canonical_json(call.arguments)) > limits.TASK:
        return None
    try:
        with transaction.atomic():
            waiting.filter(key=key, expires_at__lte=clock.now()).update(state=Hold.State.EXPIRED)
            return Hold.objects.create(
                kind=Hold.Kind.RULE,
                agent=agent,
                key=key,
                session=mask_identifier(session)[:200],
                tool=mask_secrets(call.name)[:200],
                arguments=mask_secrets(call.arguments),
                objections=[mask_secrets(each._asdict()) for each in objections],
                request=_brief((before.user or [canonical_json(call.arguments)])[-1]),
                conversation=[*map(_shown, before.conversation[-_MESSAGES_SHOWN:])],
                expires_at=clock.now() + LASTS,
            )
    except IntegrityError:
        # The same call was asked about twice at once.
        return waiting.filter(key=key).first()


def with_approvals(agent: str, session: str, work: Work) -> Work:
    """For the check of an answer, which an approved call among its calls must not block."""
    keys = [_key(session, work, call) if call.made else "" for call in work.calls]
    used = Hold.objects.filter(agent=agent, key__in=set(keys[-_CALLS_BACK:]) - {""}, used_at__isnull=False)
    approved = {hold.key: hold.approvals for hold in used.defer("conversation")}
    calls = [
        replace(call, approved=approved[key]) if key in approved else call
        for key, call in zip(keys, work.calls, strict=True)
    ]
    return replace(work, calls=calls)


def _key(session: str, work: Work, call: ToolUse) -> str:
    """The same call in another conversation may be about another person."""
    return fingerprint(call.name, call.arguments, session or work.user[:1])


@transaction.atomic
def _use(actor: Actor, hold: Hold) -> bool:
    unused = Hold.objects.filter(pk=hold.pk, state=Hold.State.APPROVED, used_at=None)
    if used := bool(unused.update(used_at=clock.now())):
        audit.record(actor, "hold.used", hold)
    return used


def _shown(part: Said | ToolUse) -> dict[str, str]:
    if isinstance(part, Said):
        return {"role": part.role, "text": _brief(part.text)}
    texts = {"tool": part.name, "text": canonical_json(part.arguments), "result": part.result or ""}
    return {"role": "call"} | {name: _brief(text) for name, text in texts.items()}


def _brief(text: str) -> str:
    # Masked first, since a secret that is cut in two is no longer known for one.
    return shorten(mask_secrets(text[: 2 * _CHARACTERS_SHOWN]), _CHARACTERS_SHOWN)


@transaction.atomic
def approvals_in(run: Run, calls: Sequence[ToolUse]) -> dict[int, dict[int, str]]:
    """By index, the calls of a reported run that were approved. It ties the run to the holds of its calls."""
    holds = Hold.objects.filter(
        Q(session__in=["", run.session]) if run.session else Q(),
        agent=run.agent,
        tool__in={call.name for call in calls},
        expires_at__gt=run.arrived_at - LASTS,
    )
    sender, found = run.extra.get(SENT_BEFORE, run.pk), {}
    # One that was sent in this run before comes first, so that scoring it again takes no other's approval.
    for hold in sorted(holds.defer("conversation"), key=lambda hold: (hold.sent_in_id != sender, hold.pk)):
        same = [at for at, call in enumerate(calls) if _is_its_call(hold, call)]
        if same:
            hold.reported_in.add(run)
        sent = [at for at in same if calls[at].made and at not in found]
        if not (sent and hold.used_at and hold.sent_in_id in (None, sender)):
            continue
        # An error may be a try that was held back while it waited, so it does not use the approval up.
        at = next((at for at in sent if not calls[at].failed), sent[-1])
        free = Hold.objects.filter(Q(sent_in=None) | Q(sent_in=sender), pk=hold.pk)
        if calls[at].failed or free.update(sent_in=sender):
            found[at] = hold.approvals
    return found


def _is_its_call(hold: Hold, call: ToolUse) -> bool:
    return call.name == hold.tool and arguments.same(
        original(mask_secrets(call.arguments)), original(hold.arguments)
    )


@transaction.atomic
def tidy(kept_days: int | None) -> None:
    """A hold's copy of the conversation goes once the hold has run out, and the rest with retention."""
    over = Hold.objects.filter(run=None, expires_at__lte=clock.now()).exclude(state=Hold.State.WAITING)
    over.exclude(conversation=None).update(conversation=None, request="")
    if kept_days is not None:
        over.filter(expires_at__lt=clock.now() - LASTS - timedelta(days=kept_days)).delete()
