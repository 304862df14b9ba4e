from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.models import Playbook, PlaybookProposal
from agents_app.playbooks import excerpts, proposals, services
from agents_app.playbooks.selectors import playbooks_for
from agents_app.versions import grants
from agents_app.versions.schemas import EditIn, RestoreIn, TextOut, TextVersionOut
from rules_app.condition_drafts.api import PlanOut, planned
from rules_app.condition_drafts.selectors import Plan
from rules_app.language import sections
from thrice.core.agent_names import warnings_in_answer
from thrice.core.api import Body, Count, FieldChangeOut, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.redaction import warnings_for
from thrice.core.roles import Right
from thrice.core.text import checked_slug

router = Router()


class PlaybookIn(EditIn):
    body: str
    tags: list[str] | None = None
    owner: str | None = None
    outside_agents: list[str] | None = Field(None, description="Slugs of agents with no set-up that read it.")


class PlaybookOut(TextOut):
    slug: str
    body: str
    tags: list[str]
    owner: str
    warnings: list[str]

    @staticmethod
    def resolve_warnings(playbook: Playbook, context: dict[str, Any]) -> list[str]:
        named = warnings_in_answer(context["request"], playbook.owner, *playbook.outside_agents)
        return warnings_for(playbook.body) + named

    outside_agents: list[str]

    @staticmethod
    def resolve_outside_agents(playbook: Playbook, context: dict[str, Any]) -> list[str]:
        return grants.shown_to(context["request"].actor, playbook.outside_agents)


class PlaybookVersionOut(TextVersionOut):
    body: str
    tags: list[str]
    owner: str | None
    outside_agents: list[str] | None


class SectionOut(Schema):
    number: int
    title: str
    text: str


class SectionsOut(Schema):
    version: int
    of: int
    sections: list[SectionOut]


class PlaybookEditIn(Body):
    reason: str
    find: str | None = None
    replace: str | None = None
    section: str | None = None
    agent: str | None = None


class PlaybookEditOut(Schema):
    id: int
    playbook: str = Field(alias="playbook.slug")
    base_version: int
    find: str
    replace: str
    section: str
    reason: str
    agent: str
    author: str
    run_id: int | None
    pattern_id: int | None
    status: str
    version: int | None
    decided_by: str
    created_at: datetime


class PlaybookConditionsIn(Body):
    agent: str


@router.route("GET", "/playbooks", Right.READ_RULES, Listing[PlaybookOut], per_agent=True)
def list_playbooks(request: Request, limit: Limit = 50) -> Any:
    """An agent's token gets those that its agent was given or owns."""
    return listing(request, playbooks_for(request.actor), limit)


@router.route("GET", "/playbooks/{slug}", Right.READ_RULES, PlaybookOut, per_agent=True)
def get_playbook(request: Request, slug: str) -> Playbook:
    return get_object_or_404(playbooks_for(request.actor), slug=slug)


@router.route("PUT", "/playbooks/{slug}", Right.ADMINISTER, PlaybookOut)
def save_playbook(request: Request, slug: str, body: PlaybookIn) -> Playbook:
    return services.save_playbook(request.actor, slug, **body.stated())


@router.route("GET", "/playbooks/{slug}/versions", Right.READ, Listing[PlaybookVersionOut])
def list_playbook_versions(request: Request, slug: str, limit: Limit = 20) -> Any:
    return listing(request, get_object_or_404(Playbook, slug=slug).versions.all(), limit)


@router.route("GET", "/playbooks/{slug}/differences", Right.READ, Listing[FieldChangeOut])
def compare_playbook_versions(request: Request, slug: str, earlier: Count, later: Count | None = None) -> Any:
    """Between any two versions. `later` is the latest by default."""
    playbook = get_object_or_404(Playbook, slug=slug)
    contents = (
        playbook.content_of_version(each) for each in (earlier, playbook.version if later is None else later)
    )
    return {"items": playbook.compare(*contents), "next": None}


@router.route("POST", "/playbooks/{slug}/restore", Right.ADMINISTER, PlaybookOut)
def restore_playbook(request: Request, slug: str, body: RestoreIn) -> Playbook:
    playbook = get_object_or_404(Playbook, slug=slug)
    return services.restore(request.actor, playbook, body.version, body.base_version)


@router.route("GET", "/playbooks/{slug}/sections", Right.READ_RULES, SectionsOut, per_agent=True)
def read_playbook_sections(request: Request, slug: str, q: str = "", section: int = 0) -> Any:
    """About 1,500 tokens of a playbook: from `section` on, or else the best matches for `q`."""
    playbook = get_object_or_404(playbooks_for(request.actor), slug=slug)
    found = excerpts.look_up(playbook.body, q, section)
    return {"version": playbook.version, "of": len(sections.split(playbook.body)), "sections": found}


@router.route(
    "POST", "/playbooks/{slug}/proposals", Right.PROPOSE, PlaybookEditOut, status=201, per_agent=True
)
def propose_playbook_edit(request: Request, slug: str, body: PlaybookEditIn) -> PlaybookProposal:
    """It waits in the inbox as `edit-ID`. Without `find`, `replace` is added under the heading `section`."""
    edit = body.stated()
    agent = request.actor.agent_filter(edit.pop("agent", ""))
    playbook = get_object_or_404(playbooks_for(request.actor), slug=slug)
    return proposals.propose(request.actor, playbook, agent and checked_slug(agent), **edit)


@router.route("GET", "/playbooks/{slug}/proposals", Right.READ, Listing[PlaybookEditOut])
def list_playbook_edits(request: Request, slug: str, limit: Limit = 50) -> Any:
    return listing(request, get_object_or_404(playbooks_for(request.actor), slug=slug).proposals.all(), limit)


@router.route("GET", "/playbooks/{slug}/condition-drafts", Right.ADMINISTER, PlanOut)
def get_playbook_conditions(request: Request, slug: str, agent: str) -> Any:
    """Its instructions, what has been drafted for each, and what a POST would cost."""
    playbook = get_object_or_404(Playbook, slug=slug)
    return planned(Plan(playbook.body, services.reader_of(playbook, agent)))


@router.route("POST", "/playbooks/{slug}/condition-drafts", Right.ADMINISTER, PlanOut, status=202)
def draft_playbook_conditions(request: Request, slug: str, body: PlaybookConditionsIn) -> Any:
    """Has the review model draft a condition for each instruction. Those that get one become draft rules."""
    services.draft_conditions(request.actor, get_object_or_404(Playbook, slug=slug), body.agent)
    return get_playbook_conditions(request, slug, body.agent)
