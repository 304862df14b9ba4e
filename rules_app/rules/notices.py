"""What to tell a person about a rule that does not do what they would think."""

from rules_app.checks.agreement import disagrees
from rules_app.models import Rule


def effect(rule: Rule) -> str:
    """Whether runs will read it."""
    if rule.status != Rule.Status.ACTIVE:
        return "No run will read it."
    if rule.in_rollout and not rule.expired:
        return f"Of the tasks in its scope, {rule.share}% will read it."
    return expiry(rule) or "The next run in its scope will read it."


def activated(rule: Rule) -> str:
    return f"Rule {rule.pk} is active{f' for {rule.share}% of tasks' * rule.in_rollout}."


def expiry(rule: Rule) -> str:
    if rule.expired and rule.status != Rule.Status.RETIRED:
        return f"Its last day was {rule.expires_on}, so no run will read it."
    return ""


def disagreement(rule: Rule) -> str:
    if rule.check_spec and disagrees(rule.checker, rule.full_text):
        return f"Its check has another limit than its words: {rule.checker}."
    return ""


def safeguards(rule: Rule) -> str:
    """What goes with the words if the rule is retired, as in "an enforced check and a pin"."""
    check = "an enforced check" if rule.enforce else "a repair" if rule.fix else "a check"
    return " and ".join(
        [check] * bool(rule.check_spec) + ["a pin"] * rule.pinned + ["a rollout"] * rule.in_rollout
    )
