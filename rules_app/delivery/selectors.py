"""Which rules a run is given, the receipt that records it, and what can be read from receipts."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any

from django.db.models import QuerySet, Subquery, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from rules_app import signals
from rules_app.checks.kinds import Check
from rules_app.delivery import selection
from rules_app.delivery.selection import RuleSnapshot, Selection
from rules_app.language.headings import under
from rules_app.models import Correction, Delivery, Receipt, Rule, RuleVersion
from rules_app.rollouts import assignments
from rules_app.rollouts.sides import ALL, Split
from rules_app.rules import scopes
from rules_app.rules import selectors as rule_selectors
from runs_app.models import Reflection, Run, Step
from thrice.core import clock
from thrice.core.redaction import masked, original

# The built-in tools whose results are memory, so that repeating one is an echo.
READ_DOCUMENT, SEARCH_MEMORY = "read_document", "search_memory"
# The task of a run with this tag is a checklist, which its agent may have written.
HEARTBEAT_TAG = "heartbeat"
_CONTENT = ("text", "heading", "tags", "globs", "pinned", "enforce", "fix", "share")
_COLUMNS = (Cast("check_spec", TextField()), "expires_on", *_CONTENT)
_OF_A_VERSION = (*_COLUMNS, "rule", "number", "rule__date", "rule__origin", "pk")
# Built once, since naming the columns takes as long as reading them. Each use filters them, so reads afresh.
_ACTIVE = (
    Rule.objects.filter(status=Rule.Status.ACTIVE)
    .order_by("pk")
    .values_list(*_COLUMNS, "pk", "version", "date", "origin")
)
_VERSIONS = RuleVersion.objects.values_list(*_OF_A_VERSION)


def rules_for(
    agent: str,
    task: str,
    tags: Collection[str],
    budget: int = selection.DEFAULT_BUDGET,
    task_key: str = "",
    session: str = "",
    runs: Collection[int] = (),
) -> Selection:
    """`runs` are of the same conversation, whose side in a rollout it keeps."""
    rules, split = active_for(agent), Split()
    if any(rule.share < ALL for rule in rules):
        split = assignments.split_for(agent, task, task_key, session, runs)
    return selection.select(rules, task, tags, budget, split)


def active_for(agent: str) -> list[RuleSnapshot]:
    """The only source of the rules that an agent reads outside a trial."""
    return _snapshots(_ACTIVE.filter(agent__in=["", agent]))


def _snapshots(rows: Iterable[Sequence[Any]]) -> list[RuleSnapshot]:
    """Every request of an agent comes here, so it builds no model instances, and parses no check twice."""
    today, found = clock.today(), []
    for spec, last_day, text, heading, tags, globs, pinned, enforce, fix, share, *identity in rows:
        pk, number, date, origin, *version_id = identity
        found.append(
            RuleSnapshot(
                id=pk,
                version=number,
                text=text,
                date=date,
                tags=tags,
                pinned=pinned,
                learned=origin == Rule.Origin.LEARNED,
                expired=last_day is not None and last_day < today,
                check=_check(spec) if spec else None,
                enforce=enforce,
                fix=fix,
                heading=heading,
                globs=globs,
                share=share,
                version_id=version_id[0] if version_id else None,
            )
        )
    return found


@lru_cache(maxsize=10_000)
def _check(stored: str) -> Check | None:
    """Kept by the column's own text, so it cannot be out of date, whichever process changed the rule."""
    spec = original(masked(json.loads(stored)))
    return Check(**spec) if spec else None


def snapshot(rule: Rule) -> RuleSnapshot:
    """Of a rule that is at hand, as it stands."""
    return RuleSnapshot(
        id=rule.pk,
        version=rule.version,
        date=rule.date,
        learned=rule.origin == Rule.Origin.LEARNED,
        expired=rule.expired,
        check=Check(**original(rule.check_spec)) if rule.check_spec else None,
        **{name: getattr(rule, name) for name in _CONTENT},
    )


def version_ids(rules: Sequence[RuleSnapshot]) -> dict[int, int]:
    """By rule id, the primary key of the version that its snapshot was taken of."""
    ids = {rule.id: rule.version_id for rule in rules if rule.version_id}
    if numbers := {rule.id: rule.version for rule in rules if not rule.version_id}:
        found = RuleVersion.objects.filter(rule__in=numbers).values_list("rule", "number", "pk")
        ids |= {rule_id: pk for rule_id, number, pk in found if numbers[rule_id] == number}
    return ids


def snapshots_of(entries: list[dict[str, Any]]) -> list[RuleSnapshot]:
    """Of the versions that a receipt or a handout names by `id` and `version`."""
    if not entries:
        return []
    named = [(entry["id"], entry["version"]) for entry in entries]
    rules, numbers = map(set, zip(*named, strict=True))
    versions = _VERSIONS.filter(rule__in=rules, number__in=numbers)
    found = {(rule.id, rule.version): rule for rule in _snapshots(versions)}
    return [found[key] for key in named]


def left_out(entries: list[tuple[RuleSnapshot, str]]) -> list[dict[str, Any]]:
    return [{"id": rule.id, "version": rule.version, "reason": reason} for rule, reason in entries]


def delivered(run: Run | int) -> list[RuleVersion]:
    """The latest version of each rule that the run read at any time, in the order that it read them."""
    rows = Delivery.objects.filter(receipt__run=run).select_related("version__rule").order_by("pk")
    return [row.version for row in rows]


def last_read(receipt: Receipt) -> list[RuleVersion]:
    """The versions in the run's latest prompt."""
    return versions_of(receipt.readings[-1]["rules"]) if receipt.readings else delivered(receipt.run_id)


def changes_in(receipt: Receipt) -> list[dict[str, Any]]:
    """Each time that the prompt changed: from which step and when, and what came and went."""
    return [
        {
            "step": new["from_step"],
            "at": datetime.fromisoformat(new["at"]),
            "came": versions_of([rule for rule in new["rules"] if rule not in old["rules"]]),
            "went": versions_of([rule for rule in old["rules"] if rule not in new["rules"]]),
            "examples_came": [pk for pk in new["examples"] if pk not in old["examples"]],
            "examples_went": [pk for pk in old["examples"] if pk not in new["examples"]],
            "playbooks_went": [book for book in old["playbooks"] if book not in new["playbooks"]],
        }
        for old, new in pairwise(receipt.readings)
    ]


def in_force_for(run: Run) -> list[RuleVersion]:
    """The versions that were active and in the run's scope at its time, whatever has changed since."""
    return [version for version in _current_for(run) if scopes.fits(version, run) and is_given(version, run)]


def is_given(version: RuleVersion, run: Run) -> bool:
    """For a run with no receipt: whether its task key falls within the rule's share."""
    return Split.of(run.task_key).side(version.rule_id, version.number, version.share)["side"] == "with"


def _current_for(run: Run) -> QuerySet[RuleVersion]:
    return _active_at(run.ruled_at, run.agent).exclude(expires_on__lt=timezone.localdate(run.ruled_at))


def for_other_tags(receipt: Receipt) -> list[RuleVersion]:
    """The agent's rules that were active then, and that the run's tags did not call for."""
    read_at = datetime.fromisoformat(receipt.readings[-1]["at"]) if receipt.readings else receipt.created_at
    active = _active_at(read_at, receipt.agent)
    return [version for version in active if not scopes.fits(version, receipt.run)]


def _active_at(moment: datetime, agent: str) -> QuerySet[RuleVersion]:
    active = rule_selectors.versions_at(moment).filter(status=Rule.Status.ACTIVE, agent__in=["", agent])
    return active.select_related("rule").order_by("rule")


def checks_for(run: Run) -> list[RuleSnapshot]:
    """The rules whose checks the run is held to, by id. With no receipt, those that were in force.

    A rule that was cut by the budget is still checked: the output must obey it all the same.
    """
    receipt = Receipt.objects.filter(run=run).only("omitted", "readings").first()
    if receipt is None:
        return checks_in_force_for(run)
    read = Delivery.objects.filter(receipt=receipt)
    if receipt.readings:
        read = read.filter(rule__in=[rule["id"] for rule in receipt.readings[-1]["rules"]])
    left = [each for each in receipt.omitted if each["reason"] in (selection.OVER_BUDGET, selection.HELD_OUT)]
    omitted = [(rule, entry["reason"]) for rule, entry in zip(snapshots_of(left), left, strict=True)]
    rules = _snapshots(_VERSIONS.filter(pk__in=read.values("version"), check_spec__isnull=False))
    return Selection(rules, omitted).checked


def checks_in_force_for(run: Run) -> list[RuleSnapshot]:
    """`checks_for` a run that is known to have no receipt."""
    rules = _snapshots(_current_for(run).filter(check_spec__isnull=False).values_list(*_OF_A_VERSION))
    return selection.divide([rule for rule in rules if rule.is_for(run.tags)], Split.of(run.task_key)).checked


def memories(run: Run) -> list[Reflection]:
    ids = Receipt.objects.filter(run=run).values_list("memories", flat=True).first() or []
    found = Reflection.objects.in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


def remembered(run: Run) -> Iterator[tuple[str, str]]:
    """The name and text of each long-term entry, note, checklist and document that the run was given."""
    memory = Receipt.objects.filter(run=run).values_list("memory", flat=True).first() or {}
    yield from signals.memory_texts_needed.ask(Receipt, memory=memory)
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
    return list(zip(versions_of(entries), (entry["reason"] for entry in entries), strict=True))


def versions_of(entries: list[dict[str, Any]]) -> list[RuleVersion]:
    """Those that a receipt names by `id` and `version`."""
    if not entries:
        return []
    versions = RuleVersion.objects.filter(rule__in=[entry["id"] for entry in entries]).select_related("rule")
    found = {(version.rule_id, version.number): version for version in versions}
    return [found[entry["id"], entry["version"]] for entry in entries]


def cut_by_budget(agent: str) -> int:
    """How many rules did not fit in the agent's latest run."""
    return cuts_by_agent([agent]).get(agent, 0)


def cuts_by_agent(agents: Collection[str]) -> dict[str, int]:
    # A range and not an equality, so that the database reads the index on agent and id backwards.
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
    """Adds each run's corrections and its receipt to its line in an export."""
    for correction in Correction.objects.filter(run__in=lines).order_by("pk"):
        edit = correction.corrected_output if correction.edited else None
        lines[correction.run_id].setdefault("corrections", []).append(
            vars(correction) | {"corrected_output": edit}
        )
    for receipt in Receipt.objects.filter(run__in=lines):
        lines[receipt.run_id]["receipt"] = vars(receipt) | {"rules": []}
    delivered = Delivery.objects.filter(receipt__run__in=lines).order_by("pk")
    for run, rule, number, heading, text in delivered.values_list(
        "receipt__run", "rule", "version__number", "version__heading", "version__text"
    ):
        if receipt_fields := lines[run].get("receipt"):
            receipt_fields["rules"].append({"id": rule, "version": number, "text": under(heading, text)})
