"""Merging two rules into one that is no weaker than either: it loses no task, pin, day, check or example."""

from django.db import transaction

from rules_app.checks.agreement import after_rewording
from rules_app.inbox.decisions import Trail
from rules_app.language.headings import under
from rules_app.language.pairs import judge
from rules_app.models import UNCHECKED, Correction, Rule
from rules_app.rules import differences, examples, scopes, services
from thrice.core.changes import Content
from thrice.core.errors import Invalid
from thrice.core.roles import Actor

# For `check_of`, which is otherwise the id of the rule whose check is kept.
NO_CHECK = 0


@transaction.atomic
def merge(actor: Actor, kept: Rule, other: Rule, text: str, check_of: int | None, trail: Trail) -> Rule:
    """Retires the other rule. Both must have been locked."""
    content = merged(kept, other, text, check_of)
    services.retire_rule(actor, other)
    rule = services.edit_rule(actor, kept, kept.version, action="merged", **content)
    if takes_examples(other, content):
        had = list(rule.examples.values_list("pk", flat=True))
        examples.keep(rule, Correction.objects.filter(examples__in=examples.standing([other.pk])))
        trail.brought_examples(rule.examples.exclude(pk__in=had))
    return rule


def merged(kept: Rule, other: Rule, text: str, check_of: int | None = None) -> Content:
    days, words = (kept.expires_on, other.expires_on), _worded(text.strip(), kept, other)
    return {
        **words,
        **scopes.union(kept, other),
        "globs": list(dict.fromkeys([*kept.globs, *other.globs])) if kept.globs and other.globs else [],
        "share": max(kept.share, other.share),
        "pinned": kept.pinned or other.pinned,
        "expires_on": max(filter(None, days)) if all(days) else None,
        **(_following(under(**words), kept, other) if check_of is None else _chosen(check_of, kept, other)),
    }


def first_draft(rule: Rule, other: Rule) -> str:
    """A heading that only one of the two has becomes part of the text, where it can be seen and edited."""
    return rule.text if rule.heading == other.heading else rule.full_text


def takes_examples(other: Rule, content: Content) -> bool:
    """Examples of a rule that the merged wording goes against would teach the wrong thing."""
    return not judge(other.full_text, under(content["heading"], content["text"])).conflict


def _worded(text: str, kept: Rule, other: Rule) -> dict[str, str]:
    """Either rule's own words keep their heading. New words keep only a heading that both rules have."""
    for rule in (kept, other):
        if text in (rule.text, rule.full_text):
            return {"heading": rule.heading, "text": rule.text}
    return {"heading": kept.heading if kept.heading == other.heading else "", "text": text}


def _chosen(check_of: int, *rules: Rule) -> Content:
    if check_of == NO_CHECK:
        return UNCHECKED
    for rule in rules:
        if rule.pk == check_of:
            return {name: getattr(rule, name) for name in UNCHECKED}
    raise Invalid(f"Choose rule {rules[0].pk} or rule {rules[1].pk}, or {NO_CHECK} for no check.", "check_of")


def _following(text: str, *rules: Rule) -> Content:
    """The one check that both rules' checks come to under the merged wording. Otherwise a person chooses."""
    checked = [rule for rule in rules if rule.check_spec]
    if not checked:
        return UNCHECKED
    checks = [after_rewording(rule.checker, rule.full_text, text) for rule in checked]
    if checked[0].check_spec == checked[-1].check_spec and any(checks):
        # What the two rules disagree about is not the check that both have.
        checks = [check for check in checks if check]
    if checks[0] is None or checks[0] != checks[-1]:
        have = " ".join(f"Rule {rule.pk}: {differences.check_in_words(rule.check_spec)}." for rule in checked)
        why = "The new wording goes against a check" if None in checks else "A rule can have only one check"
        raise Invalid(f"{why}, so choose which to keep. {have}", "check_of")
    return {
        "check_spec": checks[0].stored(),
        "enforce": any(rule.enforce for rule in checked),
        "fix": any(rule.fix for rule in checked),
    }
