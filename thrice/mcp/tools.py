"""The five tools. Their docstrings and descriptions are what a model reads."""

import json
from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from typing import Annotated, Any, TypeVar

from django.http import HttpResponse, JsonResponse
from pydantic import BaseModel, Field

from agents_app.external import checks, handouts
from agents_app.external import services as external
from agents_app.external.checks import DraftCall
from agents_app.playbooks import excerpts
from agents_app.playbooks import selectors as playbook_selectors
from rules_app.checks.evaluation import Review
from rules_app.corrections import services as corrections
from rules_app.delivery import selectors as delivery_selectors
from rules_app.judges import drafts
from rules_app.models import CheckResult
from runs_app.models import Run
from thrice.core import idempotency
from thrice.core.api import Count, Key
from thrice.core.errors import Invalid
from thrice.core.roles import Actor, Right
from thrice.core.text import estimate_tokens, fingerprint, shorten

caller: ContextVar[Actor] = ContextVar("caller")
# The caller under its token's own role, which says whether it may spend anything.
lender: ContextVar[Actor] = ContextVar("lender")
_PLAYBOOKS_LISTED = 200
# In tokens. Editors cut off a much longer result.
_READ_WHOLE = 8000

T = TypeVar("T")
# Validation stops at a list's first wrong item, so that a long list does not give a long error.
Many = Annotated[list[T], Field(fail_fast=True)]
Agent = Annotated[str, Field(description="The agent's slug. Not needed on a connection for one agent.")]
Tags = Annotated[Many[str] | None, Field(description="Labels of the task. They select rules and playbooks.")]
Receipt = Annotated[str | None, Field(description="The receipt that get_rules gave.")]
TaskKey = Annotated[Key, Field(description="What names the task, such as a ticket id.")]
Session = Annotated[Key, Field(description="The conversation's id, the same for each of its turns.")]
RetryKey = Annotated[str, Field(description="Any unique text. A retry with the same one is stored once.")]


class Rules(BaseModel):
    prompt: str
    receipt: str
    rules: list[dict[str, int]]
    omitted: list[dict[str, Any]]
    rollouts: list[dict[str, Any]]
    playbooks: list[str]
    waiting_examples: int


class Playbook(BaseModel):
    slug: str
    version: int
    body: str


class Reported(BaseModel):
    run_id: int
    status: str
    broken: list[dict[str, Any]]
    stopped: list[dict[str, Any]] = []
    reason: str = ""


class Proposed(BaseModel):
    correction_id: int
    message: str


def get_rules(
    task: str, agent: Agent = "", tags: Tags = None, task_key: TaskKey = "", session: Session = ""
) -> Rules:
    """Get the team's rules for a task. Call this before you start, and follow `prompt`.

    Keep `receipt` for check_draft and report_run, and report the same `task_key` and `session`.
    `playbooks` names those that read_playbook can open.
    """
    context, receipt = handouts.hand_out(caller.get(), _agent(agent), task, tags or [], task_key, session)
    return Rules(
        prompt=context.prompt,
        receipt=receipt,
        rules=[{"id": rule.id, "version": rule.version} for rule in context.selection.rules],
        omitted=delivery_selectors.left_out(context.selection.omitted),
        rollouts=[dict(side) for side in context.selection.sides],
        playbooks=_playbook_slugs(),
        waiting_examples=context.waiting_examples,
    )


def read_playbook(
    slug: str,
    query: Annotated[str, Field(description="What you want to find in it.")] = "",
    section: Annotated[Count, Field(description="The number of one section, from 1.")] = 0,
) -> Playbook:
    """Read a playbook: the team's Markdown guide to one kind of work. A long one comes by section."""
    playbook = playbook_selectors.playbooks_for(caller.get()).filter(slug=slug).first()
    if playbook is None:
        known = ", ".join(_playbook_slugs()) or "none"
        raise Invalid(f"There is no playbook named {shorten(slug, 100)}. Those that you can read: {known}.")
    whole = not (query or section) and estimate_tokens(playbook.body) <= _READ_WHOLE
    body = playbook.body if whole else excerpts.read(playbook.body, query, section)
    return Playbook(slug=playbook.slug, version=playbook.version, body=body)


def check_draft(
    answer: str | None = None,
    call: Annotated[DraftCall | None, Field(description="A tool call that you are about to make.")] = None,
    earlier_calls: Annotated[Many[DraftCall] | None, Field(description="Those made so far.")] = None,
    messages: Annotated[Many[dict[str, Any]] | None, Field(description="The conversation so far.")] = None,
    receipt: Receipt = None,
    agent: Agent = "",
    tags: Tags = None,
    judges: drafts.Judges = None,
    judge_seconds: drafts.Seconds = None,
    session: Annotated[Key, Field(description="The conversation's id, as in report_run.")] = "",
) -> Review:
    """Check either an answer or a tool call against the rules, before you send it.

    Mend `problems`, or use `repair`. Never act on a draft that is `blocked`: do as `message` says.
    Judge `unchecked` yourself.
    """
    draft: dict[str, Any] = {"answer": answer, "call": call, "earlier_calls": earlier_calls}
    draft |= {"judges": judges, "judge_seconds": judge_seconds, "session": session, "messages": messages}
    return checks.check_draft(lender.get(), _agent(agent), tags=tags, receipt=receipt, **draft)


def report_run(
    task: str,
    output: str,
    receipt: Receipt = None,
    agent: Agent = "",
    tags: Tags = None,
    task_key: TaskKey = "",
    session: Session = "",
    user: Annotated[Key, Field(description="The id of the person that the task was for.")] = "",
    metadata: Annotated[dict[str, Any] | None, Field(description="Labels, such as a release.")] = None,
    started_at: Annotated[datetime | None, Field(description="When the task began.")] = None,
    finished_at: Annotated[datetime | None, Field(description="When it ended, if not just now.")] = None,
    messages: Annotated[Many[dict[str, Any]] | None, Field(description="The chat messages.")] = None,
    expected_calls: Annotated[
        Many[dict[str, Any]] | None,
        Field(description="The calls that a test case asks for, each with a name and arguments."),
    ] = None,
    score: Annotated[
        float | None,
        Field(allow_inf_nan=False, description="From a test or scorer, 0 to 1. 0.5 or more passes."),
    ] = None,
    score_scale: Annotated[
        list[float] | None, Field(description="For a score on another scale: [1, 5].")
    ] = None,
    reflections: Annotated[Many[str] | None, Field(description="What to do differently next time.")] = None,
    idempotency_key: RetryKey = "",
) -> Reported:
    """Report a finished task, so that people can review it. Call this once, at the end."""
    optional = {
        "receipt": receipt,
        "tags": tags,
        "messages": messages,
        "score_scale": score_scale,
        "reflections": reflections,
        "session": session,
        "user": user,
        "metadata": metadata,
        "started_at": started_at,
        "finished_at": finished_at,
    }
    fields: dict[str, Any] = {"agent": _agent(agent), "task": task, "output": output, "score": score}
    fields |= {"task_key": task_key, **{name: value for name, value in optional.items() if value}}
    if expected_calls is not None:
        fields["expected_calls"] = expected_calls

    def write() -> Reported:
        run = external.report(caller.get(), **fields)
        results = list(run.check_results.values_list("outcome", "rule_id", "message"))
        broken, stopped = (
            [{"rule_id": pk, "message": message} for outcome, pk, message in results if outcome == wanted]
            for wanted in (CheckResult.Outcome.BROKEN, CheckResult.Outcome.STOPPED)
        )
        return Reported(run_id=run.pk, status=run.status, broken=broken, stopped=stopped, reason=run.reason)

    return Reported(**_once(idempotency_key, fields, write))


def propose_correction(
    run_id: Annotated[Count, Field(description="The id that report_run gave.")],
    note: Annotated[str, Field(description="What to do next time, in one sentence.")],
    corrected_output: str | None = None,
    idempotency_key: RetryKey = "",
) -> Proposed:
    """Propose a lesson from a reported run, such as a correction that the user made.

    It changes no rule. Once three different tasks support it, a person can approve it.
    """

    def write() -> Proposed:
        run = Run.objects.filter(pk=run_id).first()
        if run is None:
            raise Invalid(f"There is no run {run_id}. Report the run first.", "run_id")
        correction = corrections.correct(caller.get(), run, note, corrected_output=corrected_output)
        return Proposed(correction_id=correction.pk, message=corrections.outcome(correction))

    return Proposed(**_once(idempotency_key, [run_id, note, corrected_output], write))


TOOLS: dict[Callable[..., Any], Right] = {
    get_rules: Right.READ_RULES,
    read_playbook: Right.READ_RULES,
    check_draft: Right.READ_RULES,
    report_run: Right.REPORT,
    propose_correction: Right.PROPOSE,
}


def _agent(given: str) -> str:
    if slug := caller.get().agent_filter(given):
        return slug
    raise Invalid("Name the agent, such as claude-code: this connection is not limited to one.", "agent")


def _playbook_slugs() -> list[str]:
    readable = playbook_selectors.playbooks_for(caller.get()).order_by("slug")
    return list(readable.values_list("slug", flat=True)[:_PLAYBOOKS_LISTED])


def _once(key: str, content: Any, write: Callable[[], BaseModel]) -> Any:
    """The fields of what `write` returns, or returned the first time that this key came with it."""
    if not key:
        return write().model_dump()
    answer = idempotency.once(
        caller.get(),
        fingerprint("mcp", key),
        content,
        lambda: JsonResponse(write().model_dump()),
        lambda response: response.text,
    )
    assert isinstance(answer, HttpResponse)
    return json.loads(answer.content)
