from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from rules_app.corrections import edits, selectors, services
from rules_app.models import Correction, Example
from rules_app.patterns.api import ApprovalIn
from rules_app.rules import examples
from rules_app.rules.api import KEEP_EXAMPLE, Draft, ExampleOut, MadeRuleOut
from runs_app.models import Run
from thrice.core.api import Body, Count, Limit, Listing, Router, listing
from thrice.core.errors import Invalid
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


PatternIn = Count | Literal["new"] | None
_PATTERN = "The id of the pattern that it is the same as, or `new`. Without it, a worker groups the note."
_CALL = "Which of the step's calls, from 1. `corrected_output` then holds its arguments, as JSON text."


class CorrectionIn(Body):
    note: str = ""
    corrected_output: str | None = None
    make_rule: bool | None = None
    rule_text: str | None = Field(None, description="Asks for a rule in these words, not the note's.")
    step: Count | None = None
    call: Count | None = Field(None, description=_CALL)
    strengthens: Count | None = None
    pattern: PatternIn = Field(None, description=_PATTERN)
    keep_example: bool | None = Field(None, description=KEEP_EXAMPLE)


class CorrectionChange(Body):
    revision: str = Field(description="The correction's `revision` as you read it.")
    note: str | None = None
    corrected_output: str | None = Field(None, description="Null takes the edit away.")
    pattern: PatternIn = Field(None, description=_PATTERN)
    keep_example: bool | None = Field(None, description=KEEP_EXAMPLE)


class WithdrawalIn(Body):
    retire_rule: bool | None = None


class CorrectionOut(Schema):
    id: int
    run_id: int
    rule_id: int | None
    pattern_id: int | None
    step: int | None
    call: int | None
    note: str
    source: str = Field(description="`reviewer`, `agent` for an `agent` token's, or `import` for a file's.")
    corrected_output: str | None
    author: str
    withdrawn: bool
    revision: str
    created_at: datetime

    @staticmethod
    def resolve_corrected_output(correction: Correction) -> str | None:
        return correction.corrected_output if correction.edited else None

    @staticmethod
    def resolve_pattern_id(correction: Correction) -> int | None:
        return correction.evidence.pattern_id if hasattr(correction, "evidence") else None

    @staticmethod
    def resolve_revision(correction: Correction) -> str:
        return selectors.revision_of(correction)


class SavedCorrectionOut(CorrectionOut):
    message: str
    example: ExampleOut | None

    @staticmethod
    def resolve_example(correction: Correction) -> Example | None:
        return examples.current(correction)


def _saved(pk: int, message: str) -> Correction:
    """The correction as it now stands, with the words that a page would show."""
    correction = Correction.objects.select_related("evidence").get(pk=pk)
    vars(correction)["message"] = message
    return correction


@router.route(
    "POST", "/runs/{int:id}/corrections", Right.PROPOSE, SavedCorrectionOut, status=201, per_agent=True
)
def correct_run(request: Request, id: int, body: CorrectionIn) -> Correction:
    """Asking for a rule that is already active strengthens that rule.

    An `agent` token's correction is always evidence for a pattern: its `rule_id` and `example` are null.
    """
    rule: dict[str, str] | None = {} if body.make_rule else None
    if body.rule_text is not None:
        request.actor.require(Right.CURATE)
        if body.make_rule is False or body.strengthens:
            raise Invalid("This is the wording of a new rule, and none was asked for.", "rule_text")
        if not body.rule_text.strip():
            raise Invalid(services.NEEDS_WORDS, "rule_text")
        rule = {"text": body.rule_text}
    example = examples.choice_of(body.keep_example)
    entry = services.Entry(
        body.note, body.corrected_output, body.step, rule, body.strengthens, body.pattern, example, body.call
    )
    saved = services.submit(request.actor, get_object_or_404(Run, pk=id), entry)
    return _saved(saved.correction.pk, saved.message)


@router.route("GET", "/corrections", Right.READ, Listing[CorrectionOut])
def list_all_corrections(request: Request, agent: str = "", limit: Limit = 50) -> Any:
    """Newest first, with those that were withdrawn."""
    return listing(request, selectors.find(agent), limit)


@router.route("GET", "/runs/{int:id}/corrections", Right.READ, Listing[CorrectionOut])
def list_corrections(request: Request, id: int, limit: Limit = 50) -> Any:
    return listing(request, get_object_or_404(Run, pk=id).corrections.select_related("evidence"), limit)


@router.route("PATCH", "/corrections/{int:id}", Right.PROPOSE, SavedCorrectionOut, per_agent=True)
def edit_correction(request: Request, id: int, body: CorrectionChange) -> Correction:
    """For its author or an admin. A stale `revision` is refused with 409. Its rule keeps its wording."""
    correction, changes = get_object_or_404(Correction, pk=id), body.given()
    if changes.get("corrected_output", "") is None and correction.edited:
        changes["corrected_output"] = correction.original_output
    if changes.get("note", "") is None:
        changes["note"] = ""
    example = examples.choice_of(changes.pop("keep_example", None))
    return _saved(id, edits.edit(request.actor, correction, example=example, **changes))


@router.route("POST", "/corrections/{int:id}/withdraw", Right.PROPOSE, SavedCorrectionOut, per_agent=True)
def withdraw_correction(request: Request, id: int, body: WithdrawalIn | None = None) -> Correction:
    """For its author or a reviewer. Its rule stays active, unless `retire_rule` is set."""
    correction = get_object_or_404(Correction, pk=id)
    return _saved(id, edits.withdraw(request.actor, correction, retire_rule=bool(body and body.retire_rule)))


@router.route("GET", "/corrections/{int:id}/draft", Right.READ, Draft)
def get_draft(request: Request, id: int) -> Any:
    """`text` is empty if the correction holds no general instruction."""
    return selectors.draft_of(get_object_or_404(Correction, pk=id))


@router.route("POST", "/corrections/{int:id}/rule", Right.CURATE, MadeRuleOut, status=201)
def promote_correction(request: Request, id: int, body: ApprovalIn | None = None) -> Any:
    """Makes a rule of a correction that was saved without one. Give `text` if its note is no instruction."""
    correction, values = get_object_or_404(Correction, pk=id), body.stated() if body else {}
    example = examples.choice_of(values.pop("keep_example", None))
    return services.promote(request.actor, correction, example=example, **values).correction.rule
