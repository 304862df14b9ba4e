"""Checks an outside agent's draft against the rules that are active now."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from agents_app.external import blocks, handouts
from rules_app.checks import conversations, evaluation
from rules_app.checks import selectors as check_selectors
from rules_app.checks.work import ToolUse, Work, read_attempt
from rules_app.delivery import selectors as delivery_selectors
from rules_app.judges import drafts
from runs_app.images.extraction import Extractor
from runs_app.models import MAX_STEPS, Run
from runs_app.runs import blocks as content
from runs_app.runs import stopped
from runs_app.runs.messages import checked_steps, last_request, with_answer
from runs_app.runs.records import checked_id
from thrice.core import clock
from thrice.core.api import Body
from thrice.core.errors import Invalid, TooLarge
from thrice.core.fields import parse_tags
from thrice.core.roles import Actor
from thrice.core.text import checked_slug


class DraftCall(Body):
    name: str
    arguments: dict[str, Any] = {}
    mutating: bool = Field(
        True, description="False for a tool that only reads. A tool that is set up here says so itself."
    )
    stopped: bool = Field(False, description="True for an earlier call that was blocked, and so never made.")
    result: str | dict[str, Any] | list[Any] | None = Field(
        None, description="What an earlier call returned."
    )
    failed: bool = Field(False, description="True for an earlier call that ended in an error.")


def check_draft(
    actor: Actor,
    agent: str,
    *,
    answer: str | None = None,
    call: DraftCall | None = None,
    earlier_calls: Sequence[DraftCall] | None = None,
    messages: Sequence[Any] | None = None,
    tags: Sequence[str] | None = None,
    receipt: str | None = None,
    judges: drafts.Judges = None,
    judge_seconds: drafts.Seconds = None,
    task: str | None = None,
    task_key: str | None = None,
    session: str | None = None,
) -> evaluation.Review:
    """A receipt id only supplies tags and sides: a rule that was made since must stop the agent too."""
    actor.require_agent(checked_slug(agent))
    if (answer is None) == (call is None):
        raise Invalid("Give either an answer or a call.")
    if len(earlier_calls or ()) > MAX_STEPS:
        raise TooLarge(f"A run may have {MAX_STEPS:,} steps at most.", "earlier_calls")
    tags = parse_tags([*(tags or ()), *(handouts.tags_of(agent, receipt) if receipt else ())])
    rules = [rule for rule in delivery_selectors.active_for(agent) if rule.is_for(tags) and not rule.expired]
    rules, warnings = handouts.on_its_side(
        rules, agent, receipt or "", task or "", task_key or "", session or ""
    )
    mutating = check_selectors.mutating_tools() if call or earlier_calls or messages else {}

    extractor = Extractor()

    def use(draft: DraftCall) -> ToolUse:
        made = ToolUse(draft.name, extractor.json(draft.arguments), mutating.get(draft.name, draft.mutating))
        return replace(made, made=False, failed=True, stopped={}) if draft.stopped else made

    work = _read(extractor.json(list(messages or ())), extractor.text(answer or ""), mutating, tags)
    work = replace(work, task=extractor.text(task)) if task else work
    work, made = conversations.before_call(work, use(call)) if call else (work, None)
    earlier = [_answered(use(each), extractor.json(each.result), each.failed) for each in earlier_calls or ()]
    work = conversations.with_calls(work, earlier)
    if session:
        turn = Run(agent=agent, session=checked_id(session, "session"))
        work = check_selectors.in_session(turn, work, rules)
    work = blocks.settled(agent, session or "", rules, work, made)
    review = drafts.review(
        actor, agent, rules, work, made, judges=judges, seconds=judge_seconds, images=extractor.files.values()
    )
    review = replace(review, warnings=warnings)
    # A repair of a draft that held images would give it back without them.
    whole = made.arguments == call.arguments if made and call else work.answer == answer
    review = review if whole else replace(review, repair=None)
    return blocks.explained(actor, agent, session or "", rules, review, work, made)


def _read(messages: list[Any], answer: str, mutating: Mapping[str, bool], tags: Sequence[str]) -> Work:
    """As a turn of the executor's: the user's last message is its task, and all before that is history."""
    try:
        steps = checked_steps(messages)
    except Invalid as problem:
        raise Invalid(problem.message, "messages") from problem
    asked = max((at for at, step in enumerate(steps) if step.kind == "user"), default=0)
    steps, now = steps and with_answer(steps, answer), clock.now()
    task = last_request(steps)
    return read_attempt(steps, task, answer, mutating, executed=False, history=asked, tags=tags, began=now)


def _answered(use: ToolUse, result: Any, failed: bool) -> ToolUse:
    told = content.result("", content.text_of(result), failed=failed)
    stopped.mark([({"name": use.name, "arguments": str(use.arguments)}, told)])
    if stopped.is_stopped(told):
        use = replace(use, made=False, failed=True, stopped={})
    return replace(use, result=None if result is None else told.text, failed=use.failed or told.is_error)
