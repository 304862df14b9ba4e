"""Hands a context to an outside agent, and turns its id into the receipt of the run that read it."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import TypeVar

from agents_app.agents.context import Context, context_for
from agents_app.models import Handout
from rules_app.delivery import selectors as delivery_selectors
from rules_app.delivery import services as delivery
from rules_app.delivery.selection import Selection
from runs_app.models import Run
from thrice.core import clock
from thrice.core.errors import Invalid
from thrice.core.fields import parse_tags
from thrice.core.roles import Actor
from thrice.core.text import checked_slug, fingerprint

T = TypeVar("T")
KEPT = timedelta(days=90)


def hand_out(
    actor: Actor, agent: str, task: str, tags: Collection[str], task_key: str = ""
) -> tuple[Context, str]:
    """What a run would read now, and its receipt id."""
    actor.require_agent(agent)
    tags = parse_tags(tags)
    context = context_for(checked_slug(agent), task, tags, task_key)
    read = [(rule, "") for rule in context.selection.rules]
    content = {
        "agent": agent,
        "tags": tags,
        "rules": delivery_selectors.left_out([*read, *context.selection.omitted]),
        "also_read": context.also_read,
    }
    key = f"rcpt_{fingerprint(content, context.prompt)[:32]}"
    # At most one write a day for each context, however often it is fetched.
    if not Handout.objects.filter(pk=key, fetched_on=clock.today()).exists():
        Handout.objects.bulk_create(
            [Handout(pk=key, **content)],
            update_conflicts=True,
            unique_fields=["id"],
            update_fields=["fetched_on"],
        )
    return context, key


def find(agent: str, receipt: str) -> Handout:
    return _only(Handout.objects.filter(pk=receipt, agent=agent), agent)


def tags_of(agent: str, receipt: str) -> list[str]:
    return _only(Handout.objects.filter(pk=receipt, agent=agent).values_list("tags", flat=True), agent)


def _only(found: Iterable[T], agent: str) -> T:
    for each in found:
        return each
    raise Invalid(unknown(agent), "receipt")


def unknown(agent: str) -> str:
    return f"No context of {agent} has this id. It comes with the context, and lasts {KEPT.days} days."


def issue_receipt(run: Run, handout: Handout) -> Selection:
    """Returns the rules as they were when the context was fetched."""
    selection = Selection()
    for rule, entry in zip(delivery_selectors.snapshots_of(handout.rules), handout.rules, strict=True):
        if entry["reason"]:
            selection.omitted.append((rule, entry["reason"]))
        else:
            selection.rules.append(rule)
    delivery.issue_receipt(run, selection, **handout.also_read)
    return selection


def forget_unused() -> None:
    """A receipt that was issued holds its own copy."""
    Handout.objects.filter(fetched_on__lt=clock.today() - KEPT).delete()
