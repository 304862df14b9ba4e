"""The corrected outputs that a rule keeps, and the few that a task is shown."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import QuerySet

from rules_app.checks import matching
from rules_app.checks.kinds import Check
from rules_app.delivery.selection import Selection
from rules_app.language.ngrams import similarity
from rules_app.models import Correction, Example, Rule
from runs_app.runs.records import task_key_for
from thrice.core import audit, redaction
from thrice.core.errors import Invalid, Stale
from thrice.core.roles import Actor, Right
from thrice.core.text import estimate_tokens, shorten

_LONGEST_TASK = 600
_LONGEST_OUTPUT = 8000
_CONSIDERED = 300
_HEADING = "# Examples of good answers\nThey are for other tasks. Follow their form, not their content."


def made_from(correction: Correction) -> Example | None:
    """Unsaved, and with no rule yet. Only a person's edit of a whole output makes an example."""
    output, run = correction.corrected_output.strip(), correction.run
    if (
        correction.step is not None
        or correction.withdrawn
        or not correction.by_person
        or not 0 < len(output) <= _LONGEST_OUTPUT
    ):
        return None
    task = shorten(redaction.mask(run.task[: _LONGEST_TASK * 8]), _LONGEST_TASK)
    return Example(
        correction=correction,
        task=task,
        output=redaction.mask(output),
        task_key=run.task_key,
        task_hash=task_key_for(run.task),
    )


def keep(rule: Rule, corrections: Iterable[Correction]) -> None:
    for example in filter(None, map(made_from, corrections)):
        if not rule.examples.filter(correction=example.correction).exists():
            example.rule = rule
            example.save()


@transaction.atomic
def drop(actor: Actor, example: Example) -> Example:
    actor.require(Right.CURATE)
    if not Example.objects.filter(pk=example.pk, dropped=False).update(dropped=True):
        raise Stale("Someone has already edited or dropped this example.")
    example.dropped = True
    audit.record(actor, "example.dropped", example)
    return example


@transaction.atomic
def edit(actor: Actor, example: Example, task: str, output: str) -> Example:
    for name, text, longest in (("task", task, _LONGEST_TASK), ("output", output, _LONGEST_OUTPUT)):
        if not 0 < len(text.strip()) <= longest:
            raise Invalid(f"Give a text of up to {longest:,} characters.", name)
    drop(actor, example)
    kept = {name: getattr(example, name) for name in ("rule", "correction", "task_key", "task_hash")}
    edited = Example.objects.create(
        task=redaction.mask(task.strip()), output=redaction.mask(output.strip()), **kept
    )
    audit.record(actor, "example.edited", edited, replaces=example.pk)
    return edited


def standing(rule_ids: Iterable[int]) -> QuerySet[Example]:
    return Example.objects.filter(
        rule__in=list(rule_ids), dropped=False, correction__withdrawn=False
    ).order_by("-pk")


def available(selection: Selection) -> list[Example]:
    return list(standing(rule.id for rule in selection.rules)[:_CONSIDERED]) if selection.rules else []


def choose(
    offered: Sequence[Example], selection: Selection, task: str, task_key: str, *, most: int, budget: int
) -> list[Example]:
    """Those that break the fewest checks, and then the closest, in what the rules left of the budget."""
    checks = [
        rule.check
        for rule in selection.rules
        if rule.check and rule.check.on_answer and not rule.check.judged
    ]
    own = task_key_for(task)
    others = (
        [example for example in offered if example.task_key != task_key and example.task_hash != own]
        if most
        else []
    )
    # One that an enforced check would refuse is no example of a good answer.
    enforced = [
        rule.check for rule in selection.rules if rule.enforce and rule.check in checks and rule.check
    ]
    others = [example for example in others if not _broken(enforced, example)]
    chosen: list[Example] = []
    for example in sorted(
        others, key=lambda example: (_broken(checks, example), -similarity(task, example.task))
    ):
        if len(chosen) == most:
            break
        new = all(example.output != earlier.output for earlier in chosen)
        if new and estimate_tokens(prompt([*chosen, example])) <= budget - selection.tokens:
            chosen.append(example)
    return chosen


def prompt(chosen: Sequence[Example]) -> str:
    shown = [f"Task: {example.task}\nGood answer: {example.output}" for example in chosen]
    return "\n\n".join([_HEADING, *shown]) if shown else ""


def _broken(checks: Sequence[Check], example: Example) -> int:
    return sum(bool(matching.in_text(check, example.output)) for check in checks)
