"""Saving corrections. A reviewer's can become a rule at once; any other is evidence for a pattern."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from django.db import transaction
from django.http import Http404

from rules_app import signals
from rules_app.corrections import selectors
from rules_app.models import DATA_POINTS_NEEDED, Correction, Pattern, Rule
from rules_app.patterns import counts, placement
from rules_app.patterns.selectors import current as current_pattern
from rules_app.rules import examples
from rules_app.rules import services as rules
from runs_app.models import Run
from runs_app.runs import services as runs
from thrice.core import audit, json_tree, limits, locks
from thrice.core.errors import Conflict, Invalid
from thrice.core.fields import parse_tags
from thrice.core.masked_edits import keep_secrets
from thrice.core.queue import wake
from thrice.core.redaction import mask_secrets, stored, warnings_for
from thrice.core.roles import Actor, Right
from thrice.core.text import parse_json

# A pattern's id, or "new" for a pattern of the correction's own.
PatternChoice = int | Literal["new"]
NEEDS_WORDS = "A rule needs words. Say what the agent should do next time, on any task."


@dataclass(frozen=True)
class Entry:
    """What the correction form or the API sends. All but `pattern` are the arguments of `correct`."""

    note: str = ""
    corrected_output: str | None = None
    step: int | None = None
    rule: Mapping[str, Any] | None = None
    strengthens: int | None = None
    # With no choice, a worker groups the correction.
    pattern: PatternChoice | None = None
    example: examples.Choice | None = None
    call: int | None = None


@dataclass(frozen=True)
class Saved:
    correction: Correction
    # Whether its rule was there already.
    strengthened: bool
    # What happened, for the person who saved it.
    message: str


def text_at(run: Run, step: int | None, call: int | None = None) -> str:
    """What a correction edits: the run's output, one step, or the arguments of one of its calls."""
    if step is None:
        if call is not None:
            raise Invalid("Name the step that makes the call.", "step")
        return run.output
    found = run.steps.filter(position=step).first()
    if found is None:
        raise Invalid(f"This run has no step {step}.", "step")
    arguments: list[str] = [each["arguments"] for each in found.data.get("calls", [])]
    if call is None:
        return found.text or "\n".join(arguments)
    if not 0 < call <= len(arguments):
        made = {0: "no calls", 1: "one call"}.get(len(arguments), f"{len(arguments)} calls")
        raise Invalid(f"Step {step} has no call {call}. It makes {made}, counted from 1.", "call")
    return json_tree.indented(arguments[call - 1])


def as_arguments(edited: str, original: str) -> str:
    """A call's edited arguments, laid out like the original so that only real changes show."""
    if (before := json_tree.parse(original)) is None:
        return edited
    try:
        parse_json(edited)
    except Invalid as error:
        raise Invalid(error.message, "corrected_output") from error
    changes = list(json_tree.differences(before, json_tree.parse(edited)))
    return json_tree.indented(edited) if changes else original


def as_typed(text: str) -> str:
    """Without what a text box changes by itself: line endings and the space around the text."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


@transaction.atomic
def correct(
    actor: Actor,
    run: Run,
    note: str,
    *,
    corrected_output: str | None = None,
    step: int | None = None,
    call: int | None = None,
    original: str | None = None,
    rule: Mapping[str, Any] | None = None,
    strengthens: int | None = None,
    example: examples.Choice | None = None,
) -> Correction:
    """Saves a correction. `rule` asks for a rule too, by default with the note's words, for the run's agent.

    `strengthens` names a rule that says the same, to which the correction is added instead.
    `original` is the text that was edited, if that was only a part of the step.
    """
    actor.require(Right.PROPOSE)
    actor.require_agent(run.agent)
    run.refuse_if_erased("corrected")
    if step is None and not run.finished:
        raise Conflict(f"This run is still {run.status}. Correct it when it has ended.")
    whole = text_at(run, step, call)
    limits.check("note", note, limits.NOTE)
    limits.check("corrected_output", corrected_output, limits.TASK, whole)
    if not actor.may(Right.CURATE):
        note, corrected_output = mask_secrets(note), mask_secrets(corrected_output)
    if call and original is None and corrected_output is not None:
        corrected_output = as_arguments(corrected_output, whole)
    original = whole if original is None else original
    edited = corrected_output is not None and as_typed(corrected_output) != as_typed(original)
    if not (note.strip() or edited):
        raise Invalid("Say what was wrong, or edit the output.", "note")
    correction = Correction(
        run=run,
        step=step,
        call=call,
        note=note.strip(),
        original_output=original if edited else "",
        corrected_output=(corrected_output or "") if edited else "",
        author=actor.name,
        by_person=actor.may(Right.CURATE),
    )
    if strengthens:
        correction.rule = rules.strengthen_rule(actor, strengthens, run.agent)
    elif rule is not None and correction.by_person:
        content = {"text": correction.note, "agent": run.agent, **rule}
        if not content["text"].strip():
            raise Invalid(NEEDS_WORDS, "note")
        correction.rule = rules.create_rule(actor, **content)
    correction.save()
    if edited and correction.by_person and (correction.rule or example):
        examples.settle(actor, correction, example)
    audit.record(actor, "correction.created", correction, run=run.pk, rule=correction.rule_id)
    signals.correction_created.send(Correction, correction=correction)
    if correction.by_person and run.finished:
        runs.mark_reviewed(actor, run)
    wake("rules.group")
    return correction


@transaction.atomic
def submit(
    actor: Actor, run: Run, entry: Entry, before_strengthening: Callable[[int], object] | None = None
) -> Saved:
    """`correct` for the form and the API: it also places the correction, and never duplicates a rule.

    `before_strengthening` is given the id of an existing rule just before that is changed.
    """
    if entry.pattern is not None and (entry.rule is not None or entry.strengthens):
        raise Invalid("A correction goes to a rule or to a pattern, not to both.", "pattern")
    duplicate = None
    if entry.rule is not None and not entry.strengthens and actor.may(Right.CURATE):
        # The run is locked first, as the inbox does, so that the two cannot wait for each other.
        Run.everything.select_for_update(no_key=True).filter(pk=run.pk).values("pk").first()
        duplicate = _duplicate({"text": entry.note, "agent": run.agent, **entry.rule})
    strengthens = entry.strengthens or duplicate
    if strengthens and before_strengthening:
        before_strengthening(rules.to_strengthen(strengthens).pk)
    correction = correct(
        actor,
        run,
        entry.note,
        corrected_output=entry.corrected_output,
        step=entry.step,
        call=entry.call,
        rule=entry.rule,
        strengthens=strengthens,
        example=entry.example,
    )
    if entry.pattern is not None:
        place(actor, correction, entry.pattern)
    if strengthens:
        return _saved(correction, True, _strengthened(strengthens, entry.rule if duplicate else None))
    return _saved(correction, False, outcome(correction))


def place(actor: Actor, correction: Correction, choice: PatternChoice) -> None:
    actor.require(Right.CURATE)
    try:
        pattern = None if choice == "new" else current_pattern(choice)
    except Http404 as error:
        raise Invalid(str(error), "pattern") from error
    placement.place(actor, correction, pattern)


@transaction.atomic
def promote(
    actor: Actor,
    correction: Correction,
    *,
    strengthens: int | None = None,
    example: examples.Choice | None = None,
    **content: Any,
) -> Saved:
    """Makes a rule of a correction that was saved without one. `content` overrides its own instruction."""
    correction = Correction.objects.select_for_update().get(pk=correction.pk)
    correction.run.refuse_if_erased("learned from")
    if correction.rule_id:
        raise Conflict(f"This correction has already become rule {correction.rule_id}.")
    if correction.withdrawn or not correction.by_person:
        raise Conflict(
            "Only a reviewer's standing correction becomes a rule at once. Others count towards a pattern."
        )
    draft = selectors.own_draft(correction, stored(correction.note))
    content = {"text": draft, "agent": correction.run.agent} | content
    content["text"] = keep_secrets(content["text"], correction.note)
    if not (strengthens or content["text"].strip()):
        raise Invalid(NEEDS_WORDS, "text")
    duplicate = None if strengthens else _duplicate(content)
    if existing := strengthens or duplicate:
        # A duplicate may be another agent's, if the reviewer asked for a rule for that agent.
        agent = content["agent"] if duplicate else correction.run.agent
        correction.rule = rules.strengthen_rule(actor, existing, agent)
    else:
        correction.rule = rules.create_rule(actor, **content)
    correction.matched = False
    correction.save(update_fields=["rule", "matched"])
    if example:
        examples.settle(actor, correction, example)
    examples.keep(correction.rule, [correction])
    counts.retally(Pattern.objects.filter(evidence__correction=correction))
    if existing:
        return _saved(correction, True, _strengthened(existing, content if duplicate else None))
    return _saved(correction, False, outcome(correction))


def outcome(correction: Correction) -> str:
    """What became of a correction that has just been saved."""
    if correction.rule:
        warnings = warnings_for(correction.rule.text)
        return " ".join([f"Rule {correction.rule_id} is active. The next run will read it.", *warnings])
    return f"Correction saved as evidence. {whereabouts(correction)}"


def whereabouts(correction: Correction) -> str:
    """A sentence on the pattern that a correction with no rule is in."""
    evidence = selectors.evidence_of(correction)
    if evidence is None or (evidence.waiting and evidence.pattern is None):
        return "It is in no pattern yet; a worker will look for one."
    if (pattern := evidence.pattern) is None:
        return "It names nothing to do differently, so it joins no pattern."
    if evidence.opposes:
        return f"It says the opposite of pattern {pattern.pk}, so it counts against that."
    if evidence.unsure:
        return f"It is shown in pattern {pattern.pk}, uncounted. {evidence.get_unsure_display()}"
    joined = "joined" if pattern.evidence.exclude(pk=evidence.pk).exists() else "started"
    if pattern.status == Pattern.Status.GATHERING:
        state = f"has {pattern.data_points} of {DATA_POINTS_NEEDED} data points"
    else:
        state = "is ready for approval" if pattern.undecided else f"was already {pattern.status}"
    return f"It {joined} pattern {pattern.pk}, which {state}."


def _saved(correction: Correction, strengthened: bool, said: str) -> Saved:
    example = examples.current(correction) if correction.edited else None
    return Saved(correction, strengthened, f"{said} {examples.outcome(example)}".strip())


def _duplicate(content: Mapping[str, Any]) -> int | None:
    """The id of the rule that this content would repeat. The lock stops two callers both missing it."""
    locks.take_turn("corrections.rule")
    wanted = Rule(text=content["text"], agent=content["agent"], tags=parse_tags(content.get("tags", [])))
    same = selectors.duplicated_by(wanted)
    return same.pk if same else None


def _strengthened(rule_id: int, repeated: Mapping[str, Any] | None) -> str:
    """`repeated` is the new rule that was asked for, if that turned out to be a duplicate."""
    if repeated is None:
        return f"The correction strengthens rule {rule_id}. No new rule was made."
    unused = " Its check is unchanged." if repeated.get("check_spec") else ""
    return f"Rule {rule_id} already says this, so the correction strengthens it.{unused}"
