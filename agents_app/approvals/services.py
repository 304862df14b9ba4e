"""What people decide about calls that wait for them."""

import json
from typing import Any

from django.db import transaction

from agents_app.agents.context import selection_of
from agents_app.approvals import outside, selectors
from agents_app.approvals.selectors import NO_RESULT, waiting_holds
from agents_app.executor import dependants, transitions
from agents_app.executor import services as executor
from agents_app.models import Effect, Hold, StageRun, Tool
from agents_app.pipelines import services as pipelines
from agents_app.tools import arguments as tool_arguments
from rules_app.checks import conditions, evaluation
from rules_app.checks.work import ToolUse, Work
from rules_app.corrections import services as corrections
from runs_app.models import Run, Status
from thrice.core import audit, clock, limits, set_aside
from thrice.core.errors import Conflict, Invalid
from thrice.core.masked_edits import keep_secrets
from thrice.core.models import Loop
from thrice.core.redaction import mask_secrets, original, remembering, stored
from thrice.core.roles import SYSTEM, Actor, Right


@transaction.atomic
@remembering()
def approve(
    actor: Actor, hold: Hold, *, arguments: Any = None, note: str = "", make_rule: bool = False
) -> Hold:
    """Lets the call go ahead, with other arguments if given. An edit or a note is also a correction."""
    hold = _to_review(actor, hold)
    limits.check("arguments", arguments, limits.TASK, hold.arguments)
    limits.check("note", note, limits.NOTE)
    arguments = keep_secrets(arguments, hold.edited_arguments or hold.arguments)
    edited = arguments is not None and not tool_arguments.same(original(arguments), original(hold.arguments))
    if edited and not hold.run:
        raise Invalid(
            "This agent runs elsewhere, so its call cannot be edited. Reject it, and say what to send.",
            "arguments",
        )
    if edited:
        schema = Tool.objects.filter(name=hold.tool).values_list("parameters", flat=True).first()
        try:
            tool_arguments.checked(original(arguments), schema or {})
        except Invalid as problem:
            raise Invalid(mask_secrets(problem.message), "arguments") from problem
        _refuse_if_it_breaks_a_check(hold, original(arguments))
        hold.edited_arguments = arguments
    elif arguments is not None:
        hold.edited_arguments = None
    if edited or note.strip() or make_rule:
        edit = (
            {"original": _written(hold.arguments), "corrected_output": _written(arguments)} if edited else {}
        )
        _correct(actor, hold, note, make_rule, **edit)
    return _release(actor, hold, Hold.State.APPROVED, note)


@transaction.atomic
def reject(actor: Actor, hold: Hold, reason: str, *, make_rule: bool = False) -> Hold:
    """The call is not made, and the model is told why. The reason is also a correction."""
    hold = _to_review(actor, hold)
    if not reason.strip():
        raise Invalid("Give a reason. The agent reads it, and it counts as a correction.", "note")
    limits.check("note", reason, limits.NOTE)
    _correct(actor, hold, reason, make_rule)
    return _release(actor, hold, Hold.State.REJECTED, reason)


@transaction.atomic
def settle(actor: Actor, hold: Hold, *, happened: bool, result: str = "") -> Hold:
    """Records whether a call with an unknown outcome happened. If it did not, it is sent again.

    The result of one that did can also be given later.
    """
    actor.require(Right.OPERATE)
    limits.check("result", result, limits.NOTE)
    if happened and result.strip() and selectors.wanting_a_result(pk=hold.pk):
        return give_result(actor, hold, result)
    hold = _locked(hold)
    if hold.kind != Hold.Kind.UNKNOWN:
        raise Conflict("This call has not been sent. A reviewer approves or rejects it.")
    state = Effect.State.DONE if happened else Effect.State.NOT_DONE
    said = result.strip() or (
        NO_RESULT if happened else "An operator confirmed that this did not go through."
    )
    if happened and (unknown := hold.effects.first()):
        said = selectors.as_result(unknown, said)
    # Another run of the same request may have settled or resent the call since this hold began. Then the
    # effect is left alone, and this run reads its state again when it carries on.
    for effect in hold.effects.filter(state=Effect.State.SENDING):
        if not effect.holds.filter(kind=Hold.Kind.UNKNOWN, decided_at__gte=hold.created_at).exists():
            Effect.objects.filter(pk=effect.pk, state=Effect.State.SENDING).update(state=state, result=said)
    return _release(actor, hold, Hold.State.SETTLED, said)


@transaction.atomic
def give_result(actor: Actor, hold: Hold, result: str) -> Hold:
    """Adds or corrects the result of a call that went through, and carries on what stopped for want of it."""
    limits.check("result", result, limits.NOTE)
    if hold.run_id:
        dependants.lock([hold.run_id])
        transitions.lock(hold.run_id)
    if not (wanting := selectors.wanting_a_result(pk=hold.pk)):
        raise Conflict("This call needs no result from an operator.")
    [(hold, effect)] = wanting
    assert hold.run
    hold.run.refuse_if_erased("given a result")
    if not result.strip():
        raise Invalid(f"Say what {hold.tool} returned.", "result")
    hold.note = selectors.as_result(effect, result.strip())
    if lacking := selectors.fields_needed(effect, hold.note):
        example = json.dumps({lacking[0].split(".")[0]: "…"}, ensure_ascii=False)
        raise Invalid(f"This lacks {', '.join(lacking)}. Give the result as JSON, like {example}.", "result")
    hold.save(update_fields=["note"])
    Effect.objects.filter(pk=effect.pk).update(result=hold.note, verified=effect.verified or None)
    audit.record(actor, "hold.result_given", hold)
    latest = Run.objects.filter(intent=effect.intent).latest("pk")
    if effect.verified is False and latest.status == Status.FAILED and latest.verdict is None:
        dependants.follow_stages(actor, [executor.rerun(actor, latest).pk])
    elif stage := StageRun.objects.filter(intent=effect.intent).last():
        pipelines.go_on_with_result(actor, stage)
    return Hold.objects.get(pk=hold.pk)


def expire_overdue() -> None:
    for hold in set_aside.skip(Loop.EXPIRY, waiting_holds().filter(expires_at__lte=clock.now())):
        with set_aside.on_error(Loop.EXPIRY, Hold, hold.pk), transaction.atomic():
            if hold.run_id:
                transitions.lock(hold.run_id)
            if waiting_holds().filter(pk=hold.pk).update(state=Hold.State.EXPIRED):
                reason = (
                    f"Nobody decided on {hold.tool} in time, so it was not sent. Resume the run to ask again."
                )
                if hold.run_id:
                    transitions.end(hold.run_id, Status.CANCELLED, reason)
                audit.record(SYSTEM, "hold.expired", hold)


def _locked(hold: Hold) -> Hold:
    if hold.run_id:
        transitions.lock(hold.run_id)
    hold = Hold.objects.select_for_update(no_key=True).get(pk=hold.pk)
    if hold.state != Hold.State.WAITING:
        raise Conflict(
            f"{hold.decided_by} has already {hold.state} this call."
            if hold.decided_by
            else f"This call is no longer waiting: it is {hold.state}."
        )
    if hold.expires_at and hold.expires_at <= clock.now():
        raise Conflict("This call is no longer waiting: it is expired.")
    return hold


def _to_review(actor: Actor, hold: Hold) -> Hold:
    actor.require(Right.CURATE)
    hold = _locked(hold)
    if hold.kind == Hold.Kind.UNKNOWN:
        raise Conflict("This call may already have been sent. An operator must settle whether it was.")
    return hold


def _refuse_if_it_breaks_a_check(hold: Hold, arguments: dict[str, Any]) -> None:
    """Reviews the edit as a draft. `objections` would pass a read-only call that then fails the run.

    Checks that look at the conversation are left to the executor, which has it and checks the edit too.
    """
    assert hold.run
    call = ToolUse(hold.tool, arguments, Tool.objects.filter(name=hold.tool, mutating=True).exists())
    rules = [
        rule
        for rule in selection_of(hold.run).checked
        if rule.enforce and rule.check and not rule.check.review
        if not rule.check.definition.before_call
        if conditions.variables_of(rule.check.conditions) <= {"tool", "args", "tags"}
    ]
    if problems := evaluation.review(rules, Work("", tags=hold.run.tags), call).problems:
        first = problems[0]
        problem = mask_secrets(first.problem)
        raise Invalid(f"This breaks rule {first.rule_id}, which is enforced. {problem}", "arguments")


def _correct(actor: Actor, hold: Hold, note: str, make_rule: bool, **edit: Any) -> None:
    if not hold.run:
        if make_rule:
            raise Invalid("This call has no run yet, so it cannot make a rule.", "make_rule")
        return
    rule: dict[str, Any] | None = {} if make_rule else None
    corrections.correct(actor, hold.run, note, step=hold.step, call=hold.call_number, rule=rule, **edit)


def _release(actor: Actor, hold: Hold, state: str, note: str) -> Hold:
    hold.state, hold.note, hold.decided_by, hold.decided_at = state, note.strip(), actor.name, clock.now()
    if not hold.run_id:
        hold.expires_at = clock.now() + outside.LASTS
    hold.save()
    audit.record(actor, f"hold.{state}", hold, edited=hold.edited_arguments is not None)
    if hold.run_id:
        transitions.requeue(hold.run_id)
    return hold


def _written(arguments: Any) -> str:
    return json.dumps(stored(arguments), indent=2, ensure_ascii=False, sort_keys=True)
