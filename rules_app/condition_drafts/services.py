from collections.abc import Sequence

from django.db import transaction

from rules_app.condition_drafts import selectors
from rules_app.condition_drafts.selectors import Plan
from rules_app.models import ConditionDraft, Rule
from rules_app.review_model.selectors import review_models
from rules_app.shapes.selectors import shapes
from thrice.core import audit, locks
from thrice.core.errors import Conflict, Invalid
from thrice.core.queue import wake
from thrice.core.roles import Actor, Right
from thrice.core.text import checked_slug


@transaction.atomic
def ask_for_rule(actor: Actor, rule: Rule, agent: str = "") -> ConditionDraft:
    """It replaces an earlier draft, unless that is still being made. `agent` is for a rule for all agents."""
    actor.require(Right.CURATE)
    if not (agent := checked_slug(agent) if agent else selectors.agent_of(rule)):
        raise Invalid("This rule is for all agents, so name the one whose tools it is about.", "agent")
    if rule.agent not in ("", agent):
        raise Invalid(f"Rule {rule.pk} is for {rule.agent} alone.", "agent")
    if obstacle := selectors.unreadable(agent, review_models()) or selectors.toolless(shapes(agent), agent):
        raise Conflict(obstacle)
    locks.take_turn("condition_drafts")
    standing = selectors.current(rule)
    if standing and (standing.status, standing.agent) == (ConditionDraft.Status.WAITING, agent):
        return standing
    earlier = ConditionDraft.objects.filter(rule=rule)
    # A rule that was made of an instruction stays that instruction's.
    key = earlier.filter(agent=agent).values_list("key", flat=True).first() or ""
    earlier.delete()
    audit.record(actor, "condition.requested", rule)
    wake("rules.assist")
    words = selectors.words_of(rule)
    return ConditionDraft.objects.create(rule=rule, agent=agent, key=key, asked_by=actor.name, **words)


@transaction.atomic
def ask_for_playbook(actor: Actor, slug: str, body: str, tags: Sequence[str], agent: str) -> int:
    """Returns how many instructions it asked for. One that is a rule already gets an offer on that rule."""
    actor.require(Right.ADMINISTER)
    locks.take_turn("condition_drafts")
    plan = Plan(body, agent)
    if plan.obstacle:
        raise Conflict(plan.obstacle)
    for row in plan.due:
        ConditionDraft.objects.filter(agent=agent, key=row.instruction.key).delete()
        words = selectors.words_of(row.rule) if row.rule else row.instruction._asdict() | {"tags": list(tags)}
        if row.rule:
            ConditionDraft.objects.filter(rule=row.rule).delete()
        ConditionDraft.objects.create(
            rule=row.rule, agent=agent, key=row.instruction.key, asked_by=actor.name, **words
        )
    if plan.due:
        audit.record(
            actor, "conditions.requested", f"playbook:{slug}", agent=agent, instructions=len(plan.due)
        )
        wake("rules.assist")
    return len(plan.due)
