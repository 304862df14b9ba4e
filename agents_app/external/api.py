from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from django.http import HttpResponse
from django.utils.cache import get_conditional_response
from ninja import Field, Header, Schema

from agents_app.external import checks, handouts, services
from agents_app.external.checks import DraftCall
from rules_app.checks.evaluation import Held, Problem, Question, Repair
from rules_app.delivery import selectors as delivery_selectors
from rules_app.delivery.api import Omission, RuleRef, RunOut, SideOut
from rules_app.judges import drafts
from runs_app.models import Run
from runs_app.runs.api import ExpectedCalls
from thrice.core.api import Body, Key, Router
from thrice.core.pages import Request
from thrice.core.roles import Right
from thrice.core.text import fingerprint

router = Router()


class ContextRule(RuleRef):
    text: str = Field(alias="full_text", description="With its heading in front.")
    globs: list[str]


class ContextOut(Schema):
    prompt: str = Field(description="The system prompt.")
    receipt: str = Field(description="Report the run with it, so that its receipt names what it read.")
    rules: list[ContextRule]
    omitted: list[Omission]
    out_of_scope: list[Omission]
    rollouts: list[SideOut]
    warnings: list[str]
    playbooks: list[dict[str, Any]]
    examples: list[int]
    waiting_examples: int = Field(description="How many are held back until a person has read them.")


class DraftCheckIn(Body):
    answer: str | None = Field(None, description="Give either this or a call.")
    call: DraftCall | None = Field(None, description="A tool call that is about to be made.")
    earlier_calls: list[DraftCall] | None = Field(None, description="The calls made so far, in order.")
    messages: list[dict[str, Any]] | None = Field(
        None, description="The conversation so far, as in a report."
    )
    tags: list[str] | None = None
    judges: drafts.Judges = None
    judge_seconds: drafts.Seconds = None
    receipt: str | None = Field(None, description="Gives the context's tags, and its side in each rollout.")
    task: str | None = None
    task_key: Key | None = Field(None, description="With no receipt, it gives the side, as for a context.")
    session: Key | None = Field(None, description="A reviewer's approval holds only within it.")


class DraftCheckOut(Schema):
    ok: bool = Field(description="No check is broken.")
    blocked: bool = Field(description="An enforced check is broken, so do not act on this draft.")
    problems: list[Problem]
    repair: Repair | None = Field(description="The draft with every safe repair made.")
    unchecked: list[Question] = Field(description="Questions that no model has settled, each with why.")
    warnings: list[str]
    message: str = Field(
        description="If it is blocked, what to tell the model. Give it as the call's result."
    )
    hold: Held | None = Field(
        description="For a call that a rule sends to a reviewer. Ask again to learn more."
    )


class ReportIn(Body):
    agent: str
    task: str
    output: str
    receipt: str | None = Field(None, description="The id that came with the context that the run read.")
    task_key: Key | None = None
    session: Key | None = Field(None, description="Shared by the turns of one conversation.")
    user: Key | None = Field(None, description="Your own id for the person that the run is for.")
    metadata: dict[str, Any] | None = Field(None, description="Your own labels, such as a release.")
    started_at: datetime | None = Field(None, description="With no zone, it is in the workspace's.")
    finished_at: datetime | None = None
    tags: list[str] | None = None
    messages: list[dict[str, Any]] | None = None
    tools: list[dict[str, Any]] | None = Field(
        None, description="The tools' definitions, as the model's API was given them. A replay offers these."
    )
    expected_calls: ExpectedCalls = None
    score: float | None = Field(
        None,
        allow_inf_nan=False,
        description="From 0 to 1, or on `score_scale`. From halfway up is a success.",
    )
    score_scale: list[float] | None = Field(None, description="The lowest score and the highest: [1, 5].")
    reflections: list[str] | None = None
    model: str | None = Field(None, max_length=200, description="Its name, by which the run is priced.")
    usage: dict[str, Any] | None = Field(None, description="The run's tokens, as the model's API gave them.")
    cost: float | None = Field(None, ge=0, lt=10**6, description="In dollars, in place of the list price.")


@router.route("GET", "/agents/{slug}/context", Right.READ_RULES, ContextOut, per_agent=True)
def get_context(
    request: Request,
    response: HttpResponse,
    slug: str,
    task: str = "",
    tags: str = "",
    task_key: str = "",
    session: str = "",
    etag: Annotated[str, Header(alias="If-None-Match")] = "",
) -> Any:
    """What a run would read now. Separate tags with commas. An agent that runs elsewhere needs no set-up."""
    tagged = request.GET.getlist("tags")
    context, receipt = handouts.hand_out(request.actor, slug, task, tagged, task_key, session)
    out_of_scope = delivery_selectors.left_out(context.selection.out_of_scope)
    response["ETag"] = f'"{fingerprint(receipt, out_of_scope)[:32]}"'
    response["Cache-Control"] = "private, no-cache"
    if (unchanged := get_conditional_response(request, response["ETag"], response=response)) is not response:
        return unchanged
    return {
        "prompt": context.prompt,
        "receipt": receipt,
        "rules": context.selection.rules,
        "omitted": delivery_selectors.left_out(context.selection.omitted),
        "out_of_scope": out_of_scope,
        "rollouts": context.selection.sides,
        "warnings": handouts.warnings(context.selection),
        "playbooks": context.playbook_versions,
        "examples": [example.pk for example in context.examples],
        "waiting_examples": context.waiting_examples,
    }


@router.route("POST", "/agents/{slug}/check", Right.READ_RULES, DraftCheckOut, keyed=False, per_agent=True)
def check_draft(request: Request, slug: str, body: DraftCheckIn) -> Any:
    """Checks an answer or a tool call against the active rules before the agent acts."""
    return asdict(checks.check_draft(request.actor, slug, **dict(body)))


@router.route("POST", "/runs/report", Right.REPORT, RunOut, status=201, per_agent=True)
def report_run(request: Request, body: ReportIn) -> Run:
    """Stores a run that was executed elsewhere."""
    return services.report(request.actor, **body.stated())
