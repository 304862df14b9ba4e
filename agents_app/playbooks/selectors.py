"""Which playbooks an agent or a token may read, and what a run was given of them."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q, QuerySet

from agents_app.models import Playbook
from agents_app.playbooks.excerpts import CUT_NOTICE
from rules_app.models import WITHOUT, Receipt, TrialRun
from runs_app.models import Run
from thrice.core.errors import Invalid
from thrice.core.roles import Actor, Role


def of_agent(slug: str, also: Collection[str] = ()) -> QuerySet[Playbook]:
    """Its private playbooks, and the shared ones that it was given or that `also` names."""
    given = Playbook.objects.filter(agents__slug=slug).values("pk")
    shared = Q(owner="") & (Q(pk__in=given) | Q(outside_agents__has=slug) | Q(slug__in=also))
    return Playbook.objects.filter(shared | (Q(owner=slug) & ~Q(owner=""))).order_by("slug")


def playbooks_for(actor: Actor) -> QuerySet[Playbook]:
    """An agent's token that is not limited to one speaks for any, so it reads what any of them may."""
    if actor.role != Role.AGENT:
        return Playbook.objects.all()
    if actor.agent:
        return of_agent(actor.agent)
    unattached = Playbook.objects.filter(agents=None, owner="", outside_agents=[])
    return Playbook.objects.exclude(pk__in=unattached)


def was_cut(run: Run) -> bool:
    """Whether the run was given only a part of some playbook."""
    if run.in_trial:
        return any(
            said.get("role") == "system" and CUT_NOTICE in str(said["content"]) for said in run.messages
        )
    return any("sections" in entry for entry in _on_receipt(run))


def body_for(run: Run, slug: str) -> str:
    """The text that the run was given, whatever has been saved since."""
    if run.in_trial:
        arm = TrialRun.objects.select_related("task__trial").get(run=run)
        versions = {book.slug: book.version for book in of_agent(run.agent)}
        if (change := arm.task.trial.change).get("slug") == slug:
            if arm.arm != WITHOUT:
                return str(change["body"])
            versions |= {slug: change["base_version"]} if slug in versions else {}
    else:
        versions = {str(entry["slug"]): entry["version"] for entry in _on_receipt(run)}
    if slug not in versions:
        raise Invalid(f"Choose from your playbooks: {', '.join(versions) or 'there are none'}.", "playbook")
    return Playbook.objects.get(slug=slug).versions.get(number=versions[slug]).body


def _on_receipt(run: Run) -> list[dict[str, Any]]:
    return Receipt.objects.filter(run=run).values_list("playbooks", flat=True).first() or []
