"""Delivers active rules, and keeps the proof.

Adds a run's corrections and its receipt to its line in an export.
"""

import json
from collections.abc import Collection, Iterator
from datetime import date
from functools import lru_cache
from typing import Any

from django.db import transaction
from django.db.models import QuerySet, Subquery, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from rules_app.delivery import selection
from rules_app.delivery.selection import Candidate, CheckedRule, Selection
from rules_app.models import Correction, Delivery, Receipt, Rule, RuleVersion
from rules_app.rules import scopes
from rules_app.rules import selectors as rule_selectors
from runs_app.models import Reflection, Run, Step
from thrice.core import clock
from thrice.core.fields import parse_tags
from thrice.core.statements import Prepared

# The built-in tools whose results are memory, so that repeating one is an echo.
READ_DOCUMENT, SEARCH_MEMORY = "read_document", "search_memory"
# The task of a run with this tag is a checklist, which its agent may have written.
HEARTBEAT_TAG = "heartbeat"
_AS_TEXT = [
    Cast(name, TextField()) for name in ("date", "expires_on", "tags", "check_spec", "pinned", "enforce")
]
_receipt = Prepared(lambda run: Receipt.objects.filter(run=run).only("omitted"))
_checked = Prepared(lambda run: Delivery.objects.filter(receipt__run=run, version__check_spec__isnull=False))


def rules_for(
    agent: str, task: str, tags: Collection[str], budget: int = selection.DEFAULT_BUDGET
) -> Selection:
    return selection.select(active_for(agent), task, tags, budget)


def active_for(agent: str) -> list[Candidate]:
    """The only source of the rules that an agent reads outside a trial."""
    today = clock.today()
    return [_read(tuple(row), today) for row in _active.values(agent)]


@Prepared
def _active(agent: str) -> QuerySet[Rule, Any]:
    active = Rule.objects.filter(status=Rule.Status.ACTIVE, agent__in=["", agent]).order_by("pk")
    return active.values_list("pk", "version", "text", "origin", *_AS_TEXT)


@lru_cache(maxsize=4096)
def _read(row: tuple[Any, ...], today: date) -> Candidate:
    """Parsing rules takes longer than all the rest of a prompt. A row that has changed at all is read anew.

    `today` is in the key since it decides whether the rule has expired.
    """
    pk, version, text, origin, day, expires_on, tags, check_spec, pinned, enforce = row
    rule = Rule(pk=pk, version=version, text=text, origin=origin, tags=parse_tags(tags))
    rule.date, rule.expires_on = date.fromisoformat(day), expires_on and date.fromisoformat(expires_on)
    rule.check_spec = check_spec and json.loads(check_spec)
    rule.pinned, rule.enforce = (flag in ("1", "true") for flag in (pinned, enforce))
    return candidate(rule)


def candidate(rule: Rule) -> Candidate:
    learned = rule.origin == Rule.Origin.LEARNED
    return Candidate(
        rule.pk,
        rule.version,
        rule.text,
        rule.date,
        rule.tags,
        rule.pinned,
        learned,
        rule.expired,
        rule.checker if rule.check_spec else None,
        rule.enforce,
    )


@transaction.atomic
def issue(run: Run, selection: Selection, **also_read: Any) -> Receipt:
    receipt = Receipt.objects.create(
        run=run,
        agent=run.agent,
        omitted=left_out(selection.omitted),
        rule_tokens=selection.tokens,
        **also_read,
    )
    versions = RuleVersion.objects.filter(rule__in=[rule.id for rule in selection.rules])
    version_ids = {(rule, number): pk for pk, rule, number in versions.values_list("pk", "rule", "number")}
    Delivery.objects.bulk_create(
        Delivery(receipt=receipt, rule_id=rule.id, version_id=version_ids[rule.id, rule.version])
        for rule in selection.rules
    )
    return receipt


def left_out(entries: list[tuple[Candidate, str]]) -> list[dict[str, Any]]:
    return [{"id": rule.id, "version": rule.version, "reason": reason} for rule, reason in entries]


def delivered(run: Run) -> list[RuleVersion]:
    """The versions that the run read, in the order of its prompt."""
    rows = Delivery.objects.filter(receipt__run=run).select_related("version__rule").order_by("pk")
    return [row.version for row in rows]


def in_force_for(run: Run) -> list[RuleVersion]:
    """The versions that were active and in the run's scope when it arrived, whatever has changed since."""
    active = rule_selectors.versions_at(run.created_at).filter(
        status=Rule.Status.ACTIVE, agent__in=["", run.agent]
    )
    current = active.exclude(expires_on__lt=timezone.localdate(run.created_at)).order_by("rule")
    return [version for version in current if scopes.fits(version, run)]


def for_other_tags(receipt: Receipt) -> list[RuleVersion]:
    """The agent's rules that were active then, and that the run's tags did not call for."""
    active = rule_selectors.versions_at(receipt.created_at).filter(
        status=Rule.Status.ACTIVE, agent__in=["", receipt.agent]
    )
    return [
        version
        for version in active.select_related("rule").order_by("rule")
        if not scopes.fits(version, receipt.run)
    ]


def checks_for(run: Run) -> list[CheckedRule]:
    """A rule that was cut by the budget is still checked: the output must obey it all the same."""
    omitted = [entry for receipt in _receipt.all(run.pk) for entry in receipt.omitted]
    cut = (
        [version for version, reason in with_texts(omitted) if reason == selection.OVER_BUDGET]
        if omitted
        else []
    )
    read = delivered(run) if _checked.exists(run.pk) else []
    return [
        CheckedRule(version.rule_id, version.pk, version.text, version.checker, version.enforce, version.fix)
        for version in [*read, *cut]
        if version.check_spec
    ]


def checked_versions(run: Run) -> list[RuleVersion]:
    """Those of `checks_for`, by rule. A run with no receipt answers to the ones that were in force."""
    omitted = next(iter(Receipt.objects.filter(run=run).values_list("omitted", flat=True)), None)
    if omitted is None:
        return [version for version in in_force_for(run) if version.check_spec]
    checked = RuleVersion.objects.filter(check_spec__isnull=False)
    found = list(checked.filter(pk__in=Delivery.objects.filter(receipt__run=run).values("version")))
    if cut := {(each["id"], each["version"]) for each in omitted if each["reason"] == selection.OVER_BUDGET}:
        of_those_rules = checked.filter(rule__in=[rule for rule, _ in cut])
        found += [version for version in of_those_rules if (version.rule_id, version.number) in cut]
    return sorted((version for version in found if version.check_spec), key=lambda version: version.rule_id)


def memories(run: Run) -> list[Reflection]:
    ids = Receipt.objects.filter(run=run).values_list("memories", flat=True).first() or []
    found = Reflection.objects.in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


def remembered(run: Run) -> Iterator[tuple[str, str]]:
    """The name and text of each long-term entry, note, checklist and document that the run was given."""
    memory = Receipt.objects.filter(run=run).values_list("memory", flat=True).first() or {}
    yield from ((f"memory entry {entry['id']}", entry["text"]) for entry in memory.get("entries", []))
    yield from ((f"note {note['id']}", note["text"]) for note in memory.get("notes", []) if "text" in note)
    if HEARTBEAT_TAG in run.tags:
        yield "its checklist", run.task
    read = run.steps.filter(kind=Step.Kind.TOOL, name__in=[READ_DOCUMENT, SEARCH_MEMORY], is_error=False)
    yield from ((f"what it read at step {step.position}", step.text) for step in read)


def other_differences(old: Run, new: Run) -> list[str]:
    """What else than the rules could explain a difference between two runs."""
    read = [
        {
            "playbooks": receipt.playbooks,
            "long-term memory": receipt.memory.get("entries"),
            "notes": receipt.memory.get("notes"),
            "recalled reflections": receipt.memories,
        }
        for receipt in Receipt.objects.filter(run__in=[old, new])
    ]
    return [name for name in read[0] if read[0][name] != read[-1][name]] if read else []


def with_texts(entries: list[dict[str, Any]]) -> list[tuple[RuleVersion, str]]:
    """The versions that a receipt's `omitted` names, each with its reason."""
    versions = RuleVersion.objects.filter(rule__in=[entry["id"] for entry in entries]).select_related("rule")
    found = {(version.rule_id, version.number): version for version in versions}
    return [(found[entry["id"], entry["version"]], entry["reason"]) for entry in entries]


def cut_by_budget(agent: str) -> int:
    """How many rules did not fit in the agent's latest run."""
    return cuts_by_agent([agent]).get(agent, 0)


def cuts_by_agent(agents: Collection[str]) -> dict[str, int]:
    latest = [
        Subquery(
            Receipt.objects.filter(agent__range=(agent, agent)).order_by("-agent", "-pk").values("pk")[:1]
        )
        for agent in agents
    ]
    return {
        agent: sum(entry["reason"] == selection.OVER_BUDGET for entry in omitted)
        for agent, omitted in Receipt.objects.filter(pk__in=latest).values_list("agent", "omitted")
    }


def add_to_export(lines: dict[int, dict[str, Any]]) -> None:
    for correction in Correction.objects.filter(run__in=lines).order_by("pk"):
        edit = correction.corrected_output if correction.edited else None
        lines[correction.run_id].setdefault("corrections", []).append(
            vars(correction) | {"corrected_output": edit}
        )
    for receipt in Receipt.objects.filter(run__in=lines):
        lines[receipt.run_id]["receipt"] = vars(receipt) | {"rules": []}
    delivered = Delivery.objects.filter(receipt__run__in=lines).order_by("pk")
    for run, rule, number, text in delivered.values_list(
        "receipt__run", "rule", "version__number", "version__text"
    ):
        if receipt_fields := lines[run].get("receipt"):
            receipt_fields["rules"].append({"id": rule, "version": number, "text": text})
