"""Editing and withdrawing a saved correction. Neither rewords a rule, which has versions of its own."""

from django.db import transaction

from rules_app.corrections import selectors, services
from rules_app.corrections.services import PatternChoice, as_typed
from rules_app.models import Correction, Pattern, Repeat, Rule
from rules_app.patterns import counts, intake, placement
from rules_app.rules import examples
from rules_app.rules import services as rules
from runs_app.models import Run
from thrice.core import audit, limits
from thrice.core.errors import Conflict, Forbidden, Invalid, Stale
from thrice.core.masked_edits import keep_secrets
from thrice.core.queue import wake
from thrice.core.redaction import mask_secrets
from thrice.core.roles import Actor, Right


def original_of(correction: Correction) -> str:
    """The text that the correction edits."""
    if correction.edited:
        return correction.original_output
    return services.text_at(correction.run, correction.step, correction.call)


def require_editor(actor: Actor, correction: Correction) -> None:
    """Its words stand under its author's name, so another reviewer may withdraw it but not reword it."""
    if not (_is_author(actor, correction) or actor.may(Right.ADMINISTER)):
        raise Forbidden(f"Only {correction.author} or an admin can edit this correction.")
    if correction.run.erased_at:
        raise Conflict("This run was erased, and its corrections with it.")


@transaction.atomic
def edit(
    actor: Actor,
    correction: Correction,
    revision: str,
    *,
    note: str | None = None,
    corrected_output: str | None = None,
    pattern: PatternChoice | None = None,
    example: examples.Choice | None = None,
) -> str:
    """Changes what is given, and returns a message. `revision` is the one that the editor started from."""
    correction = _locked(actor, correction)
    require_editor(actor, correction)
    if correction.withdrawn:
        raise Conflict("This correction was withdrawn. Write a new one on its run.")
    if pattern is not None and correction.rule_id:
        raise Invalid(
            f"This correction belongs to rule {correction.rule_id}, so it joins no pattern.", "pattern"
        )
    old_revision, old_text = selectors.revision_of(correction), intake.text_of(correction)
    old_note, old_output = correction.note, correction.corrected_output
    _reword(actor, correction, note, corrected_output)
    changed = selectors.revision_of(correction) != old_revision
    reworded = intake.text_of(correction) != old_text
    pattern = _destination(correction, pattern, reworded)
    output_changed = correction.corrected_output != old_output
    # A refusal below takes this back with the rest.
    of_example = _renew_example(actor, correction, example) if output_changed or example else []
    if not (changed or of_example) and pattern is None:
        return "Nothing was changed."
    if revision != old_revision:
        raise Stale("This correction was edited after you opened it.")
    correction.matched &= not reworded
    correction.save(update_fields=["note", "original_output", "corrected_output", "matched"])
    # The earlier wording is kept nowhere, since the edit may be meant to take a name out.
    note_changed = correction.note != old_note
    audit.record(
        actor, "correction.edited", correction, note_changed=note_changed, output_changed=output_changed
    )

    said = ["Correction updated."]
    if pattern is not None:
        services.place(actor, correction, pattern)
    elif reworded:
        placement.read_again(correction)
    if correction.rule_id:
        said.append(f"Rule {correction.rule_id} keeps its wording; change that on the rule’s page.")
    elif reworded or pattern is not None:
        said.append(services.whereabouts(correction))
    said += of_example
    if reworded and Repeat.objects.filter(correction=correction).delete()[0]:
        said.append("It will be compared with the rules again.")
    wake("rules.group")
    return " ".join(filter(None, said))


@transaction.atomic
def withdraw(actor: Actor, correction: Correction, *, retire_rule: bool = False) -> str:
    """The correction stays on its run and counts for nothing. Returns a message for the person."""
    correction = _locked(actor, correction)
    if not (_is_author(actor, correction) or actor.may(Right.CURATE)):
        raise Forbidden(f"Only {correction.author} or a reviewer can withdraw this correction.")
    if correction.withdrawn:
        return "This correction was already withdrawn."
    said = ["Correction withdrawn."]
    if correction.examples.filter(dropped=False, rule__isnull=False).exists():
        said.append("Its edit is no longer shown as an example.")
    if Repeat.objects.filter(correction=correction).exclude(cause=Repeat.Cause.CONTRADICTS).exists():
        said.append("It no longer counts as a repeated mistake.")
    # Examples, repeats and daily notes all leave out a withdrawn correction when they are read.
    correction.withdrawn = correction.matched = True
    correction.save(update_fields=["withdrawn", "matched"])
    audit.record(actor, "correction.withdrawn", correction, run=correction.run_id)
    after_withdrawal(correction.run)
    if (piece := selectors.evidence_of(correction)) and piece.pattern_id:
        counts.regrouped(counts.locked(piece.pattern_id))
        said.append(f"It no longer counts in pattern {piece.pattern_id}.")
    if (rule := correction.rule) and rule.status == Rule.Status.ACTIVE:
        if retire_rule:
            rules.retire_rule(actor, rule)
        said.append(f"Rule {rule.pk} {'is retired' if retire_rule else 'stays active until you retire it'}.")
    return " ".join(said)


def after_withdrawal(run: Run) -> None:
    """A verdict or a correction on the run was withdrawn. It stays reviewed only while another stands."""
    # A note on a held call was written before there was a result to review.
    reviews = run.corrections.filter(by_person=True, created_at__gte=run.finished_at or run.created_at)
    standing = reviews.filter(withdrawn=False).order_by("pk").last()
    when, who = (standing.created_at, standing.author) if standing else (None, "")
    if run.finished:
        Run.everything.filter(pk=run.pk, verdict=None).update(reviewed_at=when, reviewed_by=who)
    # The whole task is recounted, since a person's word on a run also decides whether an echo counts.
    counts.retally(Pattern.objects.filter(evidence__agent=run.agent, evidence__task_key=run.task_key))


def _locked(actor: Actor, correction: Correction) -> Correction:
    actor.require(Right.PROPOSE)
    actor.require_agent(correction.run.agent)
    return Correction.objects.select_for_update(no_key=True).get(pk=correction.pk)


def _is_author(actor: Actor, correction: Correction) -> bool:
    # Two tokens can share a name, and an agent's must never pass for a reviewer's.
    return actor.name == correction.author and actor.may(Right.CURATE) == correction.by_person


def _reword(actor: Actor, correction: Correction, note: str | None, corrected_output: str | None) -> None:
    limits.check("note", note, limits.NOTE, correction.note)
    limits.check("corrected_output", corrected_output, limits.TASK, correction.corrected_output)
    if not actor.may(Right.CURATE):
        note, corrected_output = mask_secrets(note), mask_secrets(corrected_output)
    if note is not None and as_typed(note) != as_typed(correction.note):
        correction.note = keep_secrets(note.strip(), correction.note)
    if corrected_output is not None:
        original = original_of(correction)
        if correction.call:
            corrected_output = services.as_arguments(corrected_output, original)
        if as_typed(corrected_output) == as_typed(original):
            correction.original_output = correction.corrected_output = ""
        elif not correction.edited or as_typed(corrected_output) != as_typed(correction.corrected_output):
            correction.original_output = original
            correction.corrected_output = keep_secrets(corrected_output, correction.corrected_output)
    if not (correction.note or correction.edited):
        raise Invalid("Say what was wrong or edit the output, or else withdraw the correction.", "note")


def _destination(
    correction: Correction, choice: PatternChoice | None, reworded: bool
) -> PatternChoice | None:
    """Where the correction must be placed, or None if there is no choice or it is there already."""
    piece = selectors.evidence_of(correction) if choice is not None else None
    if piece is None or piece.pattern is None:
        return choice
    alone = piece.pattern.undecided and piece.pattern.evidence.count() == 1
    if choice != piece.pattern_id and not (choice == "new" and alone):
        return choice
    return piece.pattern_id if reworded else None


def _renew_example(actor: Actor, correction: Correction, choice: examples.Choice | None) -> list[str]:
    """An example follows the edit, unless a reviewer has reworded it, perhaps to take out a name."""
    if not correction.by_person:
        return []
    old = examples.current(correction)
    examples.settle(actor, correction, choice)
    new = examples.current(correction)
    if new is None:
        return []
    named = f"The example of rule {new.rule_id}" if new.rule_id else "Its example"
    if old and (old.pk, old.status) == (new.pk, new.status):
        stays = new.reworded and not (new.dropped or choice)
        return [f"{named} was edited by hand, and stays as it is."] if stays else []
    if new.dropped:
        return [f"{named} is dropped."]
    follows = old and old.pk != new.pk and new.confirmed_by and not new.reworded
    return [f"{named} now shows this edit." if follows else examples.outcome(new)]
