"""Every change to a rule. A change of content makes a new version, and nothing is ever deleted."""

from typing import Any

from django.db import transaction

from rules_app import signals
from rules_app.back_tests import enforcing
from rules_app.checks import conditions, kinds
from rules_app.checks.kinds import Check
from rules_app.models import CONTENT_FIELDS, DEFAULT_CATEGORY, Backfill, Rule, RuleVersion
from rules_app.rollouts import periods
from rules_app.rules import scopes
from runs_app.models import Run
from runs_app.runs.rollups import one_for_each_agent
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Invalid, Stale, validate
from thrice.core.fields import parse_tags
from thrice.core.masked_edits import keep_secrets
from thrice.core.queue import wake
from thrice.core.redaction import stored
from thrice.core.roles import Actor, Right
from thrice.core.text import checked_slug

# A change to any of these has the imported runs scored again.
_SCORED_BY = ("check_spec", "agent", "tags", "status", "expires_on")


@transaction.atomic
def create_rule(actor: Actor, text: str, *, origin: str = Rule.Origin.PERSON, **content: Any) -> Rule:
    """It is dated today, unless `content` has a `date`."""
    rule = Rule(origin=origin, date=content.pop("date", None) or clock.today())
    return _commit(actor, rule, "created", {"text": text, **content})


@transaction.atomic
def edit_rule(
    actor: Actor, rule: Rule, base_version: int | None, *, action: str = "edited", **content: Any
) -> Rule:
    return _commit(actor, _locked(rule, base_version), action, content)


@transaction.atomic
def retire_rule(actor: Actor, rule: Rule, base_version: int | None = None) -> Rule:
    return _commit(actor, _locked(rule, base_version), "retired", {"status": Rule.Status.RETIRED})


@transaction.atomic
def restore_rule(actor: Actor, rule: Rule, base_version: int | None = None) -> Rule:
    """Undoes retiring: the rule is active or a draft, as it was before."""
    rule = _locked(rule, base_version)
    before = rule.versions.exclude(status=Rule.Status.RETIRED).latest("number")
    return _commit(actor, rule, "restored", {"status": before.status})


@transaction.atomic
def activate_rule(actor: Actor, rule: Rule, base_version: int | None = None) -> Rule:
    rule = _locked(rule, base_version)
    if rule.status == Rule.Status.RETIRED:
        raise Conflict("This rule is retired. Restore it instead.")
    return _commit(actor, rule, "activated", {"status": Rule.Status.ACTIVE})


@transaction.atomic
def revert_rule(actor: Actor, rule: Rule, number: int, base_version: int | None = None) -> Rule:
    """Brings back all of an earlier version but its status, as a new version."""
    return _commit(actor, _locked(rule, base_version), "reverted", rule.numbered(number).wording)


@transaction.atomic
def put_back(actor: Actor, rule: Rule, earlier: RuleVersion, action: str) -> Rule:
    """Makes the rule as it was in an earlier version, status included."""
    return _commit(actor, _locked(rule), action, earlier.wording | {"status": earlier.status})


@transaction.atomic
def confirm_rule(actor: Actor, rule: Rule, action: str) -> Rule:
    """A person has looked at the rule and stands by it, which resets its clock for pruning."""
    actor.require(Right.CURATE)
    rule = _locked(rule)
    rule.reviewed_at, rule.reviewed_by = clock.now(), actor.name
    rule.save(update_fields=["reviewed_at", "reviewed_by"])
    audit.record(actor, f"rule.{action}", rule)
    return rule


def to_strengthen(pk: int) -> Rule:
    rule = Rule.objects.filter(pk=pk, status=Rule.Status.ACTIVE).first()
    if rule is None:
        raise Invalid(f"There is no active rule {pk} to strengthen.", "rule")
    return rule


@transaction.atomic
def strengthen_rule(actor: Actor, pk: int, agent: str) -> Rule:
    """Counts new evidence towards a rule, in place of a second rule that says the same."""
    # First, since the refusals below describe a rule that an agent's token may not read.
    actor.require(Right.CURATE)
    rule = to_strengthen(pk)
    if rule.agent not in ("", agent):
        raise Invalid(f"Rule {pk} is for {rule.agent} alone. Widen its scope first.", "rule")
    return confirm_rule(actor, rule, "strengthened")


def _score_imports(rule: Rule, before: dict[str, Any]) -> None:
    changed = rule.version == 1 or any(before[name] != getattr(rule, name) for name in _SCORED_BY)
    checked = rule.status == Rule.Status.ACTIVE and (before["check_spec"] or rule.check_spec)
    if changed and checked and one_for_each_agent(source=Run.Source.IMPORTED).exists():
        Backfill.objects.create(rule=rule)
        wake("rules.check")


def _refuse_unknown_argument(check: Check) -> None:
    """A misspelt argument would be a check that can never fail."""
    by_tool = {tool: signals.tool_arguments_needed.ask(Rule, tool=tool) for tool in check.tools}
    known = dict.fromkeys(name for declared in by_tool.values() for name in declared)
    # A condition may read another argument of each of its tools. One on the order of calls has more tools.
    is_known = by_tool and all(by_tool.values()) and not check.definition.before_call
    read = [name for text in check.conditions for name in conditions.arguments_of(text)] if is_known else []
    if unknown := [name for name in read if name not in known]:
        raise Invalid(
            f"{' or '.join(by_tool)} has no argument {unknown[0]!r}. It has {', '.join(known)}.", "check"
        )
    for tool, declared in by_tool.items():
        if declared and check.argument and check.argument not in declared:
            raise Invalid(
                f"{tool} has no argument {check.argument!r}. It has {', '.join(declared)}.", "check"
            )


def _locked(rule: Rule, base_version: int | None = None) -> Rule:
    """`base_version` is the version that the person saw. If the rule has moved on, the change is refused."""
    rule = Rule.objects.select_for_update(no_key=True).get(pk=rule.pk)
    if base_version not in (None, rule.version):
        raise Stale.overtaken(rule.numbered(rule.version).author, rule.version, base_version)
    return rule


def _commit(actor: Actor, rule: Rule, action: str, content: dict[str, Any]) -> Rule:
    """The only place that writes a rule, and so the only way to activate one."""
    actor.require(Right.CURATE)
    shown = rule.content
    before, after = stored(shown), stored(shown | keep_secrets(content, shown))
    after |= {
        "text": after["text"].strip(),
        "heading": " ".join(after["heading"].split()),
        "category": " ".join(after["category"].split()) or DEFAULT_CATEGORY,
        "agent": after["agent"] and checked_slug(after["agent"]),
        "tags": parse_tags(after["tags"]),
        "globs": scopes.checked_globs(after["globs"]),
    }
    # A stored check that would now be refused must not keep its rule from being retired.
    if after["check_spec"] is not None and not (rule.pk and after["check_spec"] == before["check_spec"]):
        after["check_spec"] = kinds.parse(after["check_spec"]).stored()
        # `tool` and `tools` are two ways to write one check.
        if before["check_spec"] and Check(**after["check_spec"]) == Check(**before["check_spec"]):
            after["check_spec"] = before["check_spec"]
    if after["check_spec"] and after["check_spec"] != before["check_spec"]:
        _refuse_unknown_argument(Check(**after["check_spec"]))
    if not after["check_spec"] and (after["enforce"] or after["fix"]):
        raise Invalid("Only a rule with a check can be enforced or repaired.", "check")
    if rule.pk and after == before:
        return rule
    for name in CONTENT_FIELDS:
        setattr(rule, name, after[name])
    rule.version, rule.reviewed_at, rule.reviewed_by = rule.version + 1, clock.now(), actor.name
    validate(rule)
    rule.save()
    version = RuleVersion.objects.create(
        rule=rule, number=rule.version, action=action, author=actor.name, **after
    )
    periods.follow(version)
    _score_imports(rule, before)
    signals.rule_changed.send(Rule, version=version)
    enforcing.note_change(version)
    audit.record(actor, f"rule.{action}", rule, version=rule.version)
    wake("rules.group")
    return rule
