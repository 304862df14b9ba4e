"""Edits that an agent proposes, or that an approved pattern becomes. Only an admin applies one."""

import dataclasses

from django.db import transaction

from agents_app.models import Playbook, PlaybookProposal
from agents_app.playbooks import selectors, services
from agents_app.playbooks.patches import Patch
from agents_app.versions import services as versions
from rules_app.models import MAX_RULE_LENGTH, Pattern
from rules_app.patterns import services as patterns
from runs_app.models import Run
from thrice.core import audit
from thrice.core.errors import Conflict, Invalid, Stale
from thrice.core.redaction import mask_secrets
from thrice.core.roles import Actor, Right

LESSONS_HEADING = "Lessons learned"
_MOST_WAITING = 20
_LONGEST = {"find": MAX_RULE_LENGTH, "replace": MAX_RULE_LENGTH, "section": 200, "reason": 1000}
Status = PlaybookProposal.Status


@transaction.atomic
def propose(
    actor: Actor,
    playbook: Playbook,
    agent: str,
    *,
    reason: str,
    find: str = "",
    replace: str = "",
    section: str = "",
    run: Run | None = None,
) -> PlaybookProposal:
    """An edit that already waits is returned, and not filed again. An agent is shown only its own."""
    actor.require(Right.PROPOSE)
    if agent and not playbook.open_to(agent):
        raise Invalid(f"{playbook} is private to another agent.", "playbook")
    if not actor.may(Right.CURATE):
        replace, reason = mask_secrets(replace), mask_secrets(reason)
    playbook = versions.locked(Playbook, playbook.pk)
    waiting = playbook.proposals.filter(status=Status.WAITING)
    # Another author's reason may quote that author's run.
    readable = waiting if actor.may(Right.READ) else waiting.filter(author=actor.name, agent=agent)
    if same := readable.filter(find=find, replace=replace, section=section).first():
        return same
    if waiting.filter(author=actor.name).count() >= _MOST_WAITING:
        raise Conflict(f"{_MOST_WAITING} of your edits of {playbook} are waiting already.")
    return _file(actor, playbook, Patch(find, replace, section), reason, agent=agent, run=run)


@transaction.atomic
def from_pattern(
    actor: Actor, pattern: Pattern, slug: str, *, text: str = "", section: str = ""
) -> PlaybookProposal:
    """Approves the pattern as a new item in a playbook. The edit has still to be approved by an admin."""
    pattern = patterns.approve_without_rule(actor, pattern, text)
    playbook = selectors.of_agent(pattern.agent).filter(slug=slug).first()
    if playbook is None:
        raise Invalid(f"Choose a playbook that {pattern.agent} reads.", "playbook")
    patch = Patch(replace="- " + pattern.text.replace("\n", "\n  "), section=section or LESSONS_HEADING)
    reason = f"A lesson from {pattern.data_points} tasks."
    return _file(actor, playbook, patch, reason, agent=pattern.agent, pattern=pattern)


@transaction.atomic
def approve(actor: Actor, proposal: PlaybookProposal, replace: str | None = None) -> PlaybookProposal:
    """Applies it to the playbook as it stands. `replace` is the admin's own wording of the new text."""
    actor.require(Right.ADMINISTER)
    proposal = _still_waiting(proposal)
    playbook = versions.locked(Playbook, proposal.playbook_id)
    patch = proposal.patch
    if replace is not None and replace.split() != patch.replace.split():
        # A text box trims what is typed, and the space around the text belongs to the playbook.
        core = patch.replace.strip()
        reworded = patch.replace.replace(core, replace, 1) if core else replace
        patch = dataclasses.replace(patch, replace=reworded)
    _check(patch, proposal.reason)
    saved = services.save_playbook(actor, playbook.slug, patch.applied_to(playbook.body))
    proposal.replace, proposal.version = patch.replace, saved.version
    return _decide(actor, proposal, Status.APPROVED)


@transaction.atomic
def reject(actor: Actor, proposal: PlaybookProposal) -> PlaybookProposal:
    """A pattern that it came from waits for a decision again, so that its lesson is not lost."""
    actor.require(Right.CURATE)
    proposal = _still_waiting(proposal)
    if proposal.pattern:
        patterns.take_back_approval(actor, proposal.pattern)
    return _decide(actor, proposal, Status.REJECTED)


def preview(proposal: PlaybookProposal) -> tuple[str, str, str]:
    """The text before and after, and why the edit no longer applies, if it does not."""
    playbook, problem = proposal.playbook, ""
    if proposal.version:
        before, after = (playbook.versions.get(number=proposal.version - back).body for back in (1, 0))
        return before, after, ""
    if proposal.status == Status.WAITING:
        try:
            return playbook.body, proposal.patch.applied_to(playbook.body), ""
        except Stale as stale:
            problem = stale.message
    base = playbook.versions.get(number=proposal.base_version).body
    try:
        return base, proposal.patch.applied_to(base), problem
    except Stale:
        return proposal.find, proposal.replace, problem


def _file(actor: Actor, playbook: Playbook, patch: Patch, reason: str, **origin: object) -> PlaybookProposal:
    _check(patch, reason)
    patch.applied_to(playbook.body)
    proposal = PlaybookProposal.objects.create(
        playbook=playbook,
        base_version=playbook.version,
        reason=reason.strip(),
        author=actor.name,
        **vars(patch),
        **origin,
    )
    audit.record(actor, "playbook_edit.proposed", proposal)
    return proposal


def _check(patch: Patch, reason: str) -> None:
    for name, text in (vars(patch) | {"reason": reason}).items():
        if len(text) > _LONGEST[name]:
            raise Invalid(f"Use {_LONGEST[name]:,} characters at most.", name)
    if patch.find.split() == patch.replace.split():
        raise Invalid("This edit changes no word.", "replace")
    if not reason.strip():
        raise Invalid("Say why the playbook should change.", "reason")


def _still_waiting(proposal: PlaybookProposal) -> PlaybookProposal:
    proposal = PlaybookProposal.objects.select_for_update(no_key=True).get(pk=proposal.pk)
    if proposal.status != Status.WAITING:
        raise Conflict(f"This edit has already been {proposal.status}.")
    return proposal


def _decide(actor: Actor, proposal: PlaybookProposal, status: str) -> PlaybookProposal:
    proposal.status, proposal.decided_by = status, actor.name
    proposal.save()
    audit.record(actor, f"playbook_edit.{status}", proposal, version=proposal.version)
    return proposal
