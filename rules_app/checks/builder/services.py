from django.db import transaction

from rules_app.checks.builder.selectors import Scene, correction_at
from rules_app.corrections import services as corrections
from rules_app.corrections.selectors import duplicated_by
from rules_app.models import Rule
from rules_app.rules import services as rules
from thrice.core.changes import Content
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor


@transaction.atomic
def check_step(actor: Actor, scene: Scene, checking: Content, text: str, existing: int | None = None) -> Rule:
    """Gives the check to a rule that has none or to a new one, and makes the step a correction of it."""
    run, correction = scene.run, correction_at(scene)
    if existing:
        rule = rules.to_strengthen(existing)
        if rule.check_spec:
            raise Conflict(
                f"Rule {rule.pk} has been given a check meanwhile, and this would replace it.", "rule"
            )
        rule = rules.edit_rule(actor, rule, rule.version, **checking)
    elif not text:
        raise Invalid(corrections.NEEDS_WORDS, "text")
    elif same := duplicated_by(Rule(text=text, agent=run.agent)):
        remedy = "Edit its check, or word this rule otherwise" if same.check_spec else "Add the check to it"
        raise Invalid(f"Rule {same.pk} already says this. {remedy}.", "text")
    else:
        # The correction comes first. One that is younger than its rule counts as the mistake made again.
        if not correction or correction.rule_id:
            correction = corrections.correct(actor, run, text, step=scene.step, call=scene.number)
        rule = rules.create_rule(actor, text, agent=run.agent, **checking)
    if correction and not correction.rule_id:
        corrections.promote(actor, correction, strengthens=rule.pk)
    elif not correction or correction.rule_id != rule.pk:
        corrections.correct(actor, run, rule.text, strengthens=rule.pk, step=scene.step, call=scene.number)
    return rule
