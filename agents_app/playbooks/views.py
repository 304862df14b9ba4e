from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.agents import services as agents
from agents_app.models import Agent, Playbook, PlaybookProposal
from agents_app.playbooks import services
from agents_app.playbooks.forms import PlaybookForm
from rules_app.models import Trial
from runs_app.runs import selectors as run_selectors
from thrice.core import paging
from thrice.core.errors import Stale
from thrice.core.pages import Request, action, form_page, page, whole_number
from thrice.core.roles import Right
from thrice.core.search import matching


@page(Right.READ)
def playbook_list(request: Request) -> HttpResponse:
    found = matching(
        Playbook.objects.prefetch_related("agents").order_by("slug"), request.GET.get("q", ""), "slug", "body"
    )
    return render(request, "agents_app/playbooks/list.html", {"page": paging.in_order(request, found)})


@page(Right.READ)
def playbook_page(request: Request, slug: str) -> HttpResponse:
    playbook = get_object_or_404(Playbook, slug=slug)
    shown = get_object_or_404(playbook.versions, number=whole_number(request, "version") or playbook.version)
    context = {
        "playbook": playbook,
        "shown": shown,
        "readers": Agent.objects.filter(Q(playbooks=playbook) | Q(slug=playbook.owner)).distinct(),
        "edits": playbook.proposals.filter(status=PlaybookProposal.Status.WAITING).order_by("pk")[:20],
        "previous": playbook.versions.filter(number=shown.number - 1).first()
        if "version" in request.GET
        else None,
        "page": paging.newest_first(request, playbook.versions.defer("body"), 20),
    }
    return render(request, "agents_app/playbooks/playbook.html", context)


@form_page(Right.ADMINISTER)
def playbook_form(request: Request, slug: str | None = None) -> HttpResponse:
    playbook = get_object_or_404(Playbook, slug=slug) if slug else Playbook()
    agent = Agent.objects.filter(slug=request.GET.get("agent", "")).first()
    tried = Trial.objects.filter(pk=whole_number(request, "trial"), change__slug=slug or "").first()
    edit = {"body": tried.change["body"], "version": tried.change["base_version"]} if tried else {}
    form = PlaybookForm.of(request, playbook, **edit)
    if slug:
        del form.fields["slug"]
    slugs = sorted(
        {*Agent.objects.values_list("slug", flat=True), *run_selectors.agent_slugs(), playbook.owner} - {""}
    )
    form.offer(
        "owner", [("", "Shared: any agent that is given it"), *((one, f"Private to {one}") for one in slugs)]
    )

    def save(values: dict[str, Any]) -> HttpResponse:
        saved = services.save_playbook(
            request.actor,
            slug or values["slug"],
            values["body"],
            base_version=values["version"],
            tags=values["tags"],
            owner=values["owner"] if "owner" in form.data else None,
        )
        if agent and not saved.owner:
            agents.save_agent(
                request.actor, agent, playbooks=[saved.slug, *(book.slug for book in agent.playbooks.all())]
            )
        messages.success(request, f"{saved} is saved as version {saved.version}.")
        return redirect(agent or saved)

    if response := form.submit(save):
        return response
    stale = bool(slug) and isinstance(form.refusal, Stale)
    if stale:
        playbook.refresh_from_db()
        form.rebase("version", playbook.version)
    return form.show(request, "agents_app/playbooks/form.html", playbook=playbook, agent=agent, stale=stale)


@action(Right.ADMINISTER, keyed=False)
def preview(request: Request) -> HttpResponse:
    return render(request, "agents_app/playbooks/preview.html", {"body": request.POST.get("body", "")})


@action(Right.ADMINISTER)
def restore(request: Request, slug: str, number: int) -> HttpResponse:
    playbook = services.restore_playbook(request.actor, get_object_or_404(Playbook, slug=slug), number)
    messages.success(request, f"Version {playbook.version} has the text of version {number}.")
    return redirect(playbook)
