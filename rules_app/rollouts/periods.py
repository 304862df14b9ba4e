"""Begins and ends a rule's comparisons as the rule changes."""

from rules_app.models import Rollout, RuleContent, RuleVersion

# A change to any other field makes it another rule to the agent, so the results so far say nothing of it.
_BESIDE_THE_POINT = ("share", "status", "category", "pinned", "expires_on")


def same_treatment(one: RuleContent, other: RuleContent) -> bool:
    return all(
        value == other.content[name] for name, value in one.content.items() if name not in _BESIDE_THE_POINT
    )


def latest(rule_id: int) -> Rollout | None:
    return Rollout.objects.filter(rule=rule_id).select_related("rule", "first").order_by("pk").last()


def follow(version: RuleVersion) -> None:
    """Call it with each new version. Undoing the end of a rollout takes its comparison up again."""
    last = latest(version.rule_id) if version.number > 1 else None
    # Read back, so that both versions have their texts in the same form.
    goes_on = (
        last and version.in_rollout and same_treatment(last.first, RuleVersion.objects.get(pk=version.pk))
    )
    if last and (goes_on or not last.ended_at):
        Rollout.objects.filter(pk=last.pk).update(ended_at=None if goes_on else version.created_at)
    if version.in_rollout and not goes_on:
        Rollout.objects.create(rule_id=version.rule_id, first=version, started_at=version.created_at)
