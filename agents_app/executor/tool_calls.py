"""Answers one of the model's tool calls: checks it, has it approved if need be, and makes it."""

import json
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.db import transaction

from agents_app.executor import checks, dry_run, effects, images, stops
from agents_app.executor.journal import Journal
from agents_app.executor.stops import Call, retried
from agents_app.models import Agent, Effect, Hold, Tool
from agents_app.tools import arguments, dispatch, results
from agents_app.tools.built_in import BuiltIn
from agents_app.tools.limits.slots import Refused
from runs_app.images import markers
from runs_app.images.files import File
from runs_app.models import Run, Status, Step
from runs_app.runs import stopped
from runs_app.runs.stopped import Objection
from thrice.core.errors import Invalid, Refusal
from thrice.core.redaction import original
from thrice.core.text import shorten


@dataclass(frozen=True)
class Asked:
    """A call as the model wrote it. `place` is its turn's position and its index in that turn."""

    place: str
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Told:
    """What the model is told, and what the step notes beside it."""

    text: str
    is_error: bool = False
    notes: dict[str, Any] = field(default_factory=dict)
    # None unless an outside tool answered. A built-in one may only quote the marker of another run's image.
    images: tuple[File, ...] | None = None


def unanswered(steps: list[Step]) -> Asked | None:
    """The next call of the last turn that has no result. A cut-off or refused reply's calls never run."""
    turns = [index for index, step in enumerate(steps) if step.kind == Step.Kind.ASSISTANT]
    if not turns or (turn := steps[turns[-1]]).data.get("ending") in ("truncated", "refused"):
        return None
    answered, calls = len(steps) - turns[-1] - 1, turn.data.get("calls", [])
    return Asked(f"{turn.position}.{answered}", **calls[answered]) if answered < len(calls) else None


def call_tool(journal: Journal, agent: Agent) -> None:
    asked = unanswered(journal.own_steps())
    assert asked
    stops.before_call(journal, agent)
    journal.enter("executing")
    started, when = time.monotonic(), checks.time_note(journal)
    told = _answer(journal, agent, asked)
    with journal.progress():
        if callable(told):
            told = told()
        if told.images is not None:
            text = images.of_result(journal.run, told.images, told.text)
            told = replace(told, text=text, notes=told.notes | {"images": markers.find(text)})
        journal.add(
            Step.Kind.TOOL,
            told.text,
            name=asked.name[:200],
            data={"call_id": asked.id, **when} | {name: note for name, note in told.notes.items() if note},
            is_error=told.is_error,
            seconds=time.monotonic() - started,
        )
        journal.run.tool_calls += 1


def _answer(journal: Journal, agent: Agent, asked: Asked) -> Told | Callable[[], Told]:
    """A write to Thrice's own records is handed back undone, to be committed together with its step.

    So is the check that nothing that was read from them has been erased since.
    """
    tools = journal.tools()
    if (tool := tools.get(asked.name)) is None:
        where = " in this read-only run" if journal.run.execution.read_only else ""
        names = ", ".join(tools) or "none"
        return _not_made(f"There is no tool named {asked.name!r}{where}. The tools are: {names}.")
    try:
        given = arguments.parse(asked.arguments, tool.parameters)
    except Invalid as problem:
        return _not_made(f"The call was not made, because its arguments are invalid. {problem}")
    if isinstance(tool, Tool):
        return _checked_and_made(journal, agent, Call(asked.place, tool, given))
    # A built-in tool sends nothing out, so rules treat it as one that only reads.
    call = _cleared(journal, agent, Call(asked.place, Tool(name=asked.name, mutating=False), given))
    if isinstance(call, Told):
        return call
    if tool.writes and journal.trial:
        return Told(dry_run.STAND_IN, notes={"stand_in": "stand-in"})

    def handle() -> Told:
        return _with_review(_handle(tool, agent, journal.run, call.arguments), call.approval)

    return handle if tool.writes else partial(_unless_erased, journal, handle())


def _unless_erased(journal: Journal, read: Told) -> Told:
    journal.watch.check()
    return read


def _handle(tool: BuiltIn, agent: Agent, run: Run, given: dict[str, Any]) -> Told:
    try:
        with transaction.atomic() if tool.writes else nullcontext():
            return Told(tool.handler(agent, run, given))
    except Refusal as refusal:
        return Told(f"Error: {refusal}", True)


def _checked_and_made(journal: Journal, agent: Agent, call: Call) -> Told:
    call, repairs = checks.repaired_call(journal, call)
    cleared = _cleared(journal, agent, call)
    told = cleared if isinstance(cleared, Told) else _made(journal, agent, cleared)
    text = told.text
    if repairs and not (told.notes.get("edited") or told.notes.get("stopped")):
        text += f"\n\nTo obey the rules, the arguments were changed to: {_json(call.arguments)}"
    return Told(text, told.is_error, repairs | told.notes, told.images or ())


def _not_made(why: str, **notes: Any) -> Told:
    return Told(f"Error: {why}", True, notes | {"not_made": True})


def _stopped(call: Call, objections: list[Objection], advice: str = stopped.MEND, **notes: Any) -> Told:
    problems = {str(each.rule_id): each.problem for each in objections}
    return Told(stopped.message(call.tool.name, objections, advice), notes=notes | stopped.notes(problems))


def _cleared(journal: Journal, agent: Agent, call: Call) -> Call | Told:
    """The call as the rules and a reviewer let it go ahead, or what the model is told instead."""
    objections, to_review = checks.objections(journal, agent, call)
    if objections and not to_review:
        return _stopped(call, objections)
    hold = None if journal.trial else stops.decision_on(journal, call, objected=bool(objections))
    if hold and hold.state == Hold.State.REJECTED:
        if hold.objections:
            advice = stopped.REJECTED.format(original(hold.note))
            return _stopped(call, hold.objected, advice, rejected_by=hold.decided_by)
        why = f"A reviewer rejected this call, so it was not made. Their reason: {original(hold.note)}"
        return _not_made(why, rejected_by=hold.decided_by)
    call = cleared = replace(call, approval=hold)
    if hold and (edited := original(hold.edited_arguments)) is not None:
        cleared = replace(call, arguments=edited)
        objections, to_review = checks.objections(journal, agent, cleared)
        if objections and not to_review:
            return _stopped(call, objections, edited=True, sent=edited)
    # An approval covers only the rules that the reviewer was shown.
    if any(not hold or each.rule_id not in hold.approvals for each in objections):
        seen = list(hold.effects.all()) if hold else []
        stops.wait_for_person(journal, call, Hold.Kind.RULE, seen, objections=objections)
    return cleared


def _made(journal: Journal, agent: Agent, call: Call) -> Told:
    if journal.trial and (call.tool.mutating or call.tool.needs_approval):
        text, kind = dry_run.answer(journal, call)
        return Told(text, notes={"stand_in": kind})
    told = _mutate(journal, agent, call) if call.tool.mutating else _read(journal, agent, call)
    return _with_review(told, call.approval)


def _with_review(told: Told, hold: Hold | None) -> Told:
    if hold is None:
        return told
    text, edited = told.text, original(hold.edited_arguments)
    if edited is not None:
        text += f"\n\nA reviewer changed the arguments to: {_json(edited)}"
    if hold.note:
        text += f"\n\nThe reviewer's note: {original(hold.note)}"
    approved = {str(pk): said for pk, said in hold.approvals.items()}
    review = {"approved_by": hold.decided_by, "approved": approved, "edited": edited is not None}
    sent = {} if edited is None else {"sent": edited}
    return replace(told, text=text, notes=told.notes | review | sent)


def _read(journal: Journal, agent: Agent, call: Call) -> Told:
    if call.tool.needs_approval and not call.approval:
        stops.wait_for_person(journal, call, Hold.Kind.APPROVAL, [])
    result = retried(journal, agent, call.tool, lambda: dispatch.send(call.tool, call.arguments))
    return Told(result.text, result.is_error, {"outside": result.outside}, result.images)


def _mutate(journal: Journal, agent: Agent, call: Call) -> Told:
    try:
        effect, result = retried(journal, agent, call.tool, lambda: effects.perform(journal, call))
    except Refused as refused:
        return _not_made(f"The call was not made. {refused}", limit=refused.limit)
    notes = {"key": effect.key, "outside": result.outside}
    if effect.state != Effect.State.DONE:
        return Told(result.text, True, notes)
    sent, returned = original(effect.arguments), original(effect.result)
    if not arguments.same(sent, call.arguments):
        refusal = (
            f"Error: Refused. {call.tool} has already been done for this request, with the arguments "
            f"{_json(sent)}, and it is not done twice. Its result was: {returned}"
        )
        return Told(refusal, True, notes | {"already_done": True})
    notes["replayed"] = (effect.run_id, effect.call) != (journal.run.pk, call.place)
    if (
        call.tool.verify_with
        and not effect.verified
        and (doubt := _verify(journal, agent, call.tool, effect))
    ):
        return Told(f"{returned}\n\nError: {doubt}", True, notes)
    return Told(returned, notes=notes | {"verified": effect.verified})


def _verify(journal: Journal, agent: Agent, tool: Tool, effect: Effect) -> str:
    """Why the success is in doubt, or "". The check's arguments come from the call and its result."""
    checker = tool.verify_with
    assert checker
    said = results.as_json(original(effect.result))
    known = original(effect.arguments) | (said if isinstance(said, dict) else {})
    wanted = checker.parameters.get("properties") or known
    try:
        given = arguments.checked({name: known[name] for name in wanted if name in known}, checker.parameters)
    except Invalid as problem:
        found = results.Result(f"the result lacks what it needs ({problem})", is_error=True)
    else:
        found = retried(journal, agent, checker, lambda: dispatch.send(checker, given))
    if found.outside:
        raise stops.Stop(Status.ERRORED, f"{checker}: {found.text.removeprefix('Error: ')}")
    effect.verified = results.confirms(found, tool.verify_contains)
    with journal.commit():
        effect.save(update_fields=["verified"])
    doubt = f"{tool} reported success, but {checker} did not confirm it: {shorten(found.text, 500)}"
    return "" if effect.verified else doubt


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
