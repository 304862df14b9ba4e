"""Hands a context to an outside agent, and turns its id into the receipt of the run that read it."""

import re
from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import TypeVar

from agents_app.agents.context import Context, context_for
from agents_app.models import Handout
from rules_app.delivery import selectors as delivery_selectors
from rules_app.delivery import services as delivery
from rules_app.delivery.selection import NOT_GIVEN, RuleSnapshot, Selection, divide
from rules_app.rollouts import assignments
from rules_app.rollouts.sides import ALL, Split
from runs_app.models import Run
from thrice.core import clock
from thrice.core.errors import Invalid
from thrice.core.fields import parse_tags
from thrice.core.roles import Actor
from thrice.core.text import checked_slug, fingerprint

T = TypeVar("T")
KEPT = timedelta(days=90)
_WITH_DRAW = re.compile(r"(\w+)\.([0-9a-f]{15})")


def hand_out(
    actor: Actor, agent: str, task: str, tags: Collection[str], task_key: str = "", session: str = ""
) -> tuple[Context, str]:
    """What a run would read now, and its receipt id.

    During a rollout the id ends in the hash that chose the task's side. So a report shows which task the
    context was fetched for, although all tasks on the same side share one handout.
    """
    actor.require_agent(agent)
    tags = parse_tags(tags)
    context = context_for(checked_slug(agent), task, tags, task_key, session)
    read = [(rule, "") for rule in context.selection.rules]
    content = {
        "agent": agent,
        "tags": tags,
        "rules": delivery_selectors.left_out([*read, *context.selection.omitted]),
        "also_read": context.also_read,
        "rollouts": context.selection.sides,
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
    return context, key if context.selection.draw is None else f"{key}.{context.selection.draw:015x}"


def parts(receipt: str) -> tuple[str, int | None]:
    """The handout's id, and the task's hash if there is one."""
    found = _WITH_DRAW.fullmatch(receipt)
    return (found[1], int(found[2], 16)) if found else (receipt, None)


def warnings(selection: Selection) -> list[str]:
    return [
        f"Rule {side['id']} is in a rollout, and was left out since no task was named. "
        "Fetch the context with `task_key` or `session`, and send its `receipt` with each check and report."
        for side in selection.sides
        if side["side"] == "none"
    ]


def find(agent: str, receipt: str) -> Handout:
    return _only(Handout.objects.filter(pk=parts(receipt)[0], agent=agent), agent)


def tags_of(agent: str, receipt: str) -> list[str]:
    return _only(
        Handout.objects.filter(pk=parts(receipt)[0], agent=agent).values_list("tags", flat=True), agent
    )


def _only(found: Iterable[T], agent: str) -> T:
    for each in found:
        return each
    raise Invalid(unknown(agent), "receipt")


def unknown(agent: str) -> str:
    return f"No context of {agent} has this id. It comes with the context, and lasts {KEPT.days} days."


def on_its_side(
    rules: list[RuleSnapshot], agent: str, receipt: str, task: str, task_key: str, session: str
) -> tuple[list[RuleSnapshot], list[str]]:
    """Without the rules that the task is held out of, and a warning for each whose side cannot be told.

    The receipt comes first, since it shows what the agent was really given.
    """
    if all(rule.share == ALL for rule in rules):
        return rules, []
    given: dict[int, bool] = {}
    if receipt:
        handout = find(agent, receipt)
        given = {each["id"]: each["reason"] not in NOT_GIVEN.values() for each in handout.rules}
    draw = parts(receipt)[1]
    split = assignments.split_for(agent, task, task_key, session) if draw is None else Split(draw)
    rest = divide([rule for rule in rules if rule.id not in given], split)
    given |= {rule.id: True for rule in rest.rules}
    return [rule for rule in rules if rule.share == ALL or given.get(rule.id)], warnings(rest)


def issue_receipt(run: Run, handout: Handout, receipt: str) -> Selection:
    """Returns the rules as they were when the context was fetched."""
    selection = Selection(sides=handout.rollouts, draw=parts(receipt)[1])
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
