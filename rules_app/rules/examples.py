"""The corrected outputs that a rule keeps, and the few that a task is shown.

An example carries one task's words to others. So its run's particulars are replaced, it waits until someone
has confirmed it, and only its own agent reads it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Case, F, Q, QuerySet, When

from rules_app.checks import conditions, matching
from rules_app.checks.kinds import Check
from rules_app.checks.work import Said, Work
from rules_app.delivery.selection import Selection
from rules_app.language import particulars
from rules_app.language.ngrams import similarity
from rules_app.models import Correction, Example, Rule
from runs_app.models import Run, Step
from runs_app.runs.records import task_key_for
from runs_app.runs.selectors import material_of, standing_prompt_of
from thrice.core import audit
from thrice.core.errors import Invalid, Stale
from thrice.core.redaction import mask_secrets
from thrice.core.roles import Actor, Right
from thrice.core.text import estimate_tokens, shorten

LONGEST_TASK = 600
LONGEST_OUTPUT = 8000
_CONSIDERED = 300
_HEADING = "# Examples of good answers\nThey are for other tasks. Follow their form, not their content."


@dataclass(frozen=True)
class Wording:
    task: str
    output: str


@dataclass(frozen=True)
class Choice:
    """What a reviewer says of a correction's example. Without a choice, the example waits."""

    keep: bool = True
    # The text that was on their screen. The API sends none, and confirms the example as it is made.
    seen: Wording | None = None
    reworded: bool = False


def choice_of(keep_example: bool | None) -> Choice | None:
    """For the API's field of that name."""
    return Choice() if keep_example else None


def without_particulars(run: Run, wording: Wording, rule_text: str = "") -> Wording:
    """What every task of the agent reads anyway, such as the team's name in a rule, is left as it is."""
    for_all_tasks = Rule.objects.filter(status=Rule.Status.ACTIVE, agent__in=["", run.agent], tags=[])
    known = [rule_text, *for_all_tasks.values_list("text", flat=True), *standing_prompt_of(run)]
    if run.source == Run.Source.EXECUTED:
        known += run.steps.filter(kind=Step.Kind.SYSTEM, name="prompt").values_list("text", flat=True)[:1]
    own = [*material_of(run), run.output]
    task, output = (
        particulars.replaced(mask_secrets(text), own, known) for text in (wording.task, wording.output)
    )
    return Wording(task, output)


def draft(run: Run, output: str, rule_text: str = "") -> Wording | None:
    """The example that this edit of the run's output makes. None if it is empty or too long."""
    output = output.replace("\r\n", "\n").strip()
    if not 0 < len(output) <= LONGEST_OUTPUT:
        return None
    made = without_particulars(run, Wording(run.task[: LONGEST_TASK * 8], output), rule_text)
    task = shorten(made.task, LONGEST_TASK)
    return Wording(task, made.output) if len(made.output) <= LONGEST_OUTPUT else None


def draft_of(correction: Correction) -> Wording | None:
    """Only a person's edit of a whole output makes an example."""
    if correction.step is not None or correction.withdrawn or not correction.by_person:
        return None
    return draft(correction.run, correction.corrected_output, correction.rule.text if correction.rule else "")


def current(correction: Correction) -> Example | None:
    """The correction's example, or the last one that it had."""
    return correction.examples.order_by("dropped", "-pk").first()


def settle(actor: Actor, correction: Correction, choice: Choice | None) -> None:
    """Brings a correction's examples into line with its output, and with what the reviewer chose."""
    if choice:
        actor.require(Right.CURATE)
    wording = (choice and choice.seen) or draft_of(correction)
    # There are several if the correction belongs to one rule and supports the pattern of another.
    kept = list(correction.examples.filter(dropped=False).order_by("pk"))
    for example in kept:
        _renew(actor, example, wording, choice)
    if kept or wording is None:
        return
    last = current(correction)
    if choice and choice.keep:
        _check_length(wording)
        example = _new(correction, wording)
        example.rule, example.reworded = correction.rule or (last.rule if last else None), choice.reworded
        example.save()
        confirm(actor, example)
    elif choice and not last:
        # The empty row remembers the refusal, so that approving a pattern does not ask again.
        declined = _new(correction, Wording("", ""))
        declined.dropped = True
        declined.save()
        audit.record(actor, "example.dropped", declined)
    elif correction.rule and not last:
        _new(correction, wording).save()


def _renew(actor: Actor, example: Example, wording: Wording | None, choice: Choice | None) -> None:
    if choice and choice.seen:
        edit(actor, example, choice.seen, confirmed=True, reworded=choice.reworded)
    elif choice and not choice.keep:
        drop(actor, example)
    elif example.reworded:
        # Someone may have taken a name out of it, which the correction would bring back.
        edit(actor, example, Wording(example.task, example.output), confirmed=bool(choice))
    elif wording:
        edit(actor, example, wording, confirmed=bool(choice), reworded=False)
    else:
        drop(actor, example)


def _new(correction: Correction, wording: Wording) -> Example:
    run = correction.run
    return Example(
        rule=correction.rule,
        correction=correction,
        agent=run.agent,
        task=wording.task,
        output=wording.output,
        task_key=run.task_key,
        task_hash=task_key_for(run.task),
    )


def keep(rule: Rule, corrections: Iterable[Correction]) -> None:
    """Gives the rule these corrections' examples. One that nobody has confirmed waits."""
    for correction in corrections:
        if correction.withdrawn or rule.examples.filter(correction=correction).exists():
            continue
        example = current(correction)
        if example is None and (wording := draft_of(correction)):
            example = _new(correction, wording)
        if example is None or example.dropped:
            continue
        if example.pk and example.rule_id is None:
            Example.objects.filter(pk=example.pk).update(rule=rule)
        else:
            # Another rule's example is copied, and stays with that rule too.
            example.pk, example.rule = None, rule
            example.save()


@transaction.atomic
def confirm(actor: Actor, example: Example) -> Example:
    actor.require(Right.CURATE)
    if not Example.objects.filter(pk=example.pk, dropped=False).update(confirmed_by=actor.name):
        raise Stale("Someone has already edited or dropped this example.")
    example.confirmed_by = actor.name
    audit.record(actor, "example.confirmed", example)
    return example


@transaction.atomic
def drop(actor: Actor, example: Example) -> Example:
    actor.require(Right.CURATE)
    if not Example.objects.filter(pk=example.pk, dropped=False).update(dropped=True):
        raise Stale("Someone has already edited or dropped this example.")
    example.dropped = True
    audit.record(actor, "example.dropped", example)
    return example


@transaction.atomic
def edit(
    actor: Actor, example: Example, wording: Wording, *, confirmed: bool, reworded: bool = True
) -> Example:
    """New words make a new example, which waits unless it is `confirmed`."""
    actor.require(Right.CURATE)
    task, output = wording.task.strip(), wording.output.strip()
    if example.dropped or (task, output) != (example.task, example.output):
        _check_length(Wording(task, output), example)
        old = drop(actor, example)
        kept = {name: getattr(old, name) for name in ("rule", "correction", "agent", "task_key", "task_hash")}
        example = Example.objects.create(task=task, output=output, reworded=reworded, **kept)
        audit.record(actor, "example.edited", example, replaces=old.pk)
    return confirm(actor, example) if confirmed and not example.confirmed_by else example


@transaction.atomic
def confirm_waiting(actor: Actor, rule: Rule, corrections: QuerySet[Correction]) -> None:
    for example in waiting().filter(rule=rule, correction__in=corrections):
        confirm(actor, example)


def _check_length(wording: Wording, before: Example | None = None) -> None:
    """Marks may have made an example longer than the limit, and an edit of it may be as long."""
    for name, longest in (("task", LONGEST_TASK), ("output", LONGEST_OUTPUT)):
        if not 0 < len(getattr(wording, name)) <= max(longest, len(getattr(before, name, ""))):
            raise Invalid(f"Give a text of up to {longest:,} characters.", name)


def outcome(example: Example | None) -> str:
    """A sentence on what became of a correction's example, if it has one."""
    if example is None:
        return ""
    if example.dropped:
        return "No task is shown its example."
    if example.rule_id is None:
        return "Its example is kept for when it reaches a rule." if example.confirmed_by else ""
    if example.confirmed_by:
        return f"Other tasks of {example.agent} can be shown its example."
    return "Its example waits in the inbox until a person has read it."


def standing(rule_ids: Iterable[int]) -> QuerySet[Example]:
    """Confirmed or waiting, and of any agent."""
    return Example.objects.filter(
        rule__in=list(rule_ids), dropped=False, correction__withdrawn=False
    ).order_by("-pk")


def waiting() -> QuerySet[Example]:
    """Those that a task could be shown once someone confirms them."""
    return Example.objects.filter(
        Q(rule__agent="") | Q(rule__agent=F("agent")),
        rule__status__in=[Rule.Status.ACTIVE, Rule.Status.DRAFT],
        confirmed_by="",
        dropped=False,
        correction__withdrawn=False,
    )


def of_corrections(corrections: QuerySet[Correction]) -> list[Example]:
    found = Example.objects.filter(correction__in=corrections, dropped=False, correction__withdrawn=False)
    return list(found.order_by("-pk")[:_CONSIDERED])


def available(selection: Selection, agent: str) -> list[Example]:
    """The agent's examples of these rules. Waiting ones come last, and are there only to be counted."""
    found = standing(rule.id for rule in selection.rules).filter(agent=agent)
    waits = Case(When(confirmed_by="", then=1), default=0)
    return list(found.order_by(waits, "-pk")[:_CONSIDERED]) if selection.rules else []


def choose(
    offered: Sequence[Example],
    selection: Selection,
    agent: str,
    task: str,
    task_key: str,
    *,
    most: int,
    budget: int,
) -> list[Example]:
    """Those that break the fewest checks, and then the closest, in what the rules left of the budget.

    Every example in a prompt has come through here, so this is what keeps out waiting ones and other agents'.
    """
    offered = [example for example in offered if example.confirmed_by and example.agent == agent]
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
    return "\n\n".join([_HEADING, *map(as_shown, chosen)]) if chosen else ""


def as_shown(example: Example) -> str:
    return f"Task: {example.task}\nGood answer: {example.output}"


def _broken(checks: Sequence[Check], example: Example) -> int:
    """An example keeps no calls, tags or time, so a check that needs them can say nothing about it."""
    work = Work(example.output, said=[Said("user", example.task, 1)])
    fair = (check for check in checks if conditions.variables_of(check.conditions) <= {"answer", "user"})
    found = (matching.of_answer(check, work) for check in fair)
    return sum(bool(each and not matching.is_undecided(each)) for each in found)
