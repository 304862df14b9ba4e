"""Corrections. A reviewer's can become a rule at once; any other is evidence for a pattern."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from rules_app import events, examples, rules
from rules_app.language.imperatives import as_imperative
from rules_app.models import Correction, Pattern, Rule
from rules_app.patterns import evidence
from rules_app.patterns import services as patterns
from runs_app import verdicts
from runs_app.credentials import mask_secrets
from runs_app.models import Run
from thrice.core import audit
from thrice.core.errors import Conflict, Invalid
from thrice.core.queue import wake
from thrice.core.roles import Actor, Right


def text_at(run: Run, step: int | None) -> str:
    """What a correction edits: the run's output, or one step."""
    if step is None:
        return run.output
    found = run.steps.filter(position=step).first()
    if found is None:
        raise Invalid(f"This run has no step {step}.", "step")
    return found.text or "\n".join(call["arguments"] for call in found.data.get("calls", []))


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
    original: str | None = None,
    rule: Mapping[str, Any] | None = None,
    strengthens: int | None = None,
) -> Correction:
    """`rule` asks for a rule and overrides its defaults, which are the note and the run's agent.

    `strengthens` names a rule that says the same, to which the correction is added instead.
    `original` is the text that was edited, if that was only a part of the step.
    """
    actor.require(Right.PROPOSE)
    actor.require_agent(run.agent)
    if step is None and not run.finished:
        raise Conflict(f"This run is still {run.status}. Correct it when it has ended.")
    if not actor.may(Right.CURATE):
        note, corrected_output = mask_secrets(note), mask_secrets(corrected_output)
    whole = text_at(run, step)
    original = whole if original is None else original
    edited = corrected_output is not None and as_typed(corrected_output) != as_typed(original)
    if not (note.strip() or edited):
        raise Invalid("Say what was wrong, or edit the output.", "note")
    correction = Correction(
        run=run,
        step=step,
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
            raise Invalid("A rule needs words. Say what the agent should do next time.", "note")
        correction.rule = rules.create_rule(actor, **content)
    correction.save()
    if correction.rule:
        examples.keep(correction.rule, [correction])
    audit.record(actor, "correction.created", correction, run=run.pk, rule=correction.rule_id)
    events.corrected(correction)
    if correction.by_person and run.finished:
        verdicts.mark_reviewed(actor, run)
    wake("rules.group")
    return correction


@transaction.atomic
def promote(actor: Actor, correction: Correction, *, strengthens: int | None = None, **content: Any) -> Rule:
    """Makes a rule of a correction that was saved without one. `content` overrides its own words."""
    correction = Correction.objects.select_for_update().get(pk=correction.pk)
    if correction.rule_id:
        raise Conflict(f"This correction has already become rule {correction.rule_id}.")
    if correction.withdrawn or not correction.by_person:
        raise Conflict(
            "Only a reviewer's standing correction becomes a rule at once. Others count towards a pattern."
        )
    if strengthens:
        correction.rule = rules.strengthen_rule(actor, strengthens, correction.run.agent)
    else:
        correction.rule = rules.create_rule(actor, **(_own_draft(correction) | content))
    correction.matched = False
    correction.save(update_fields=["rule", "matched"])
    examples.keep(correction.rule, [correction])
    patterns.retally(Pattern.objects.filter(evidence__correction=correction))
    return correction.rule


def draft(note: str, original: str, corrected: str) -> str:
    """A rule in the reviewer's own words or, with no note, in those of their edit."""
    return as_imperative(note.strip(), note) if note.strip() else evidence.describe_edit(original, corrected)


def draft_of(correction: Correction) -> dict[str, Any]:
    """A model's wording, if it has drafted the pattern that the correction supports."""
    drafted = Pattern.objects.filter(
        evidence__correction=correction, evidence__opposes=False, drafted_by_model=True
    ).first()
    if drafted:
        return {"text": drafted.text, "category": drafted.category, "agent": correction.run.agent}
    return _own_draft(correction)


def _own_draft(correction: Correction) -> dict[str, Any]:
    return {
        "text": draft(correction.note, correction.original_output, correction.corrected_output),
        "agent": correction.run.agent,
    }


def outcome(correction: Correction) -> str:
    if correction.rule:
        return f"Rule {correction.rule_id} is active. The next run will read it."
    return "Correction saved. It counts towards a pattern."
