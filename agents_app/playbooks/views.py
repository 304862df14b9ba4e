from typing import Any

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.defaultfilters import pluralize

from agents_app.agents import services as agents
from agents_app.models import Agent, Playbook, PlaybookProposal
from agents_app.playbooks import services
from agents_app.playbooks.forms import PlaybookForm
from agents_app.versions import views as version_views
from rules_app.condition_drafts.selectors import Plan
from rules_app.condition_drafts.views import held_up
from rules_app.models import Trial
from thrice.core import paging
from thrice.core.agent_names import known_agents
from thrice.core.pages import Request, action, done, form_page, page, whole_number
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
    return version_views.text_page(
        request,
        "agents_app/playbooks/playbook.html",
        playbook,
        readers=Agent.objects.filter(Q(playbooks=playbook) | Q(slug=playbook.owner)).distinct(),
        edits=playbook.proposals.filter(status=PlaybookProposal.Status.WAITING).order_by("pk")[:20],
    )


@form_page(Right.ADMINISTER)
def playbook_form(request: Request, slug: str | None = None) -> HttpResponse:
    playbook = get_object_or_404(Playbook, slug=slug) if slug else Playbook()
    agent = Agent.objects.filter(slug=request.GET.get("agent", "")).first()
    tried = Trial.objects.filter(pk=whole_number(request, "trial"), change__slug=slug or "").first()
    edit = {"body": tried.change["body"], "version": tried.change["base_version"]} if tried else {}
    form = PlaybookForm.editing(request, playbook, **edit)
    known = {*known_agents(), playbook.owner, *playbook.outside_agents} - {""}
    outside = known.difference(Agent.objects.values_list("slug", flat=True))
    form.offer("outside_agents", [(each, each) for each in sorted(outside)])
    private = [(owner, f"Private to {owner}") for owner in sorted(known)]
    form.offer("owner", [("", "Shared: any agent that is given it"), *private])

    def write(slug: str = playbook.slug, **values: Any) -> Playbook:
        saved = services.save_playbook(request.actor, slug, **values)
        if agent and not saved.owner:
            given = agent.playbooks.values_list("slug", flat=True)
            agents.save_agent(request.actor, agent, playbooks=[saved.slug, *given])
        return saved

    return form.save(request, write, then=agent) or form.show(
        request, "agents_app/playbooks/form.html", agent=agent
    )


preview = action(Right.ADMINISTER, keyed=False)(version_views.preview)


@action(Right.ADMINISTER)
def restore(request: Request, slug: str, number: int) -> HttpResponse:
    playbook = get_object_or_404(Playbook, slug=slug)
    return version_views.restore_with(services.restore, request, playbook, number)


@form_page(Right.ADMINISTER)
def conditions(request: Request, slug: str) -> HttpResponse:
    playbook = get_object_or_404(Playbook, slug=slug)
    agents = [playbook.owner] if playbook.owner else list(dict.fromkeys([*playbook.readers, *known_agents()]))
    agent = request.GET.get("agent") or "".join(agents[:1])
    if request.method == "POST":
        count = services.draft_conditions(request.actor, playbook, agent)
        said = f"The review model is asked about {count:,} instruction{pluralize(count)}."
        return done(request, said, request.get_full_path())
    context: dict[str, Any] = {"playbook": playbook, "agents": agents}
    if agent:
        plan = Plan(playbook.body, services.reader_of(playbook, agent))
        groups = {status: plan.having(status) for status in ("offered", "waiting", "none", "unasked")}
        context |= {"plan": plan, **groups, "held_up": groups["waiting"] and held_up(agent)}
        context["answered"] = len(groups["offered"]) + len(groups["none"])
    return render(request, "agents_app/playbooks/conditions.html", context)
