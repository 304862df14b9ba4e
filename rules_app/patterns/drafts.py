"""Keeps the particulars of a task out of the drafts that are made from its run."""

from collections.abc import Iterable, Sequence
from typing import cast

from django.db.models import Case, Q, TextField, When
from django.utils.functional import SimpleLazyObject

from rules_app.language import particulars, rewording
from rules_app.language.drafts import instruction_in, representative
from rules_app.language.ngrams import similarity
from rules_app.language.words import fold
from rules_app.models import Correction, Evidence, Pattern
from runs_app.failures.advice import lesson_of
from runs_app.models import Run, Step
from runs_app.runs.selectors import material_of, standing_prompt_of

_ON_THE_LESSON = 0.4
# How many wordings are tried, in search of one that needs no gap.
_TRIED = 4
_NOTES_READ = 20


def own_and_known(runs: Iterable[Run]) -> tuple[list[str], list[str]]:
    """What the runs were told about their tasks, and what their agent is always told.

    Most drafts hold nothing that could be a particular, so neither list is read until it is needed.
    """
    own = SimpleLazyObject(lambda: [text for run in runs for text in material_of(run)])
    known = SimpleLazyObject(lambda: [text for run in runs for text in _instructions_of(run)])
    return cast(list[str], own), cast(list[str], known)


def from_note(note: str, run: Run) -> str:
    """The instruction in a reviewer's note, or "" if it cannot do without its task's particulars."""
    order = instruction_in(note)
    found = particulars.in_draft(order, *own_and_known([run]), typed=[note], meant=[note])
    draft = rewording.without(order, found)
    return "" if found and rewording.has_gaps(draft) else draft


def from_evidence(pieces: Sequence[Evidence]) -> str:
    """The wording that speaks for a pattern. One that is whole without its particulars comes first."""
    wordings = [_wording(piece) for piece in pieces]
    best = without_particulars(chosen := representative(wordings), pieces)
    text = best
    for _ in range(_TRIED):
        if text == chosen or not (rewording.has_gaps(text) and instruction_in(chosen)):
            return text
        wordings = [wording for wording in wordings if instruction_in(wording) not in ("", chosen)]
        if not wordings:
            break
        text = without_particulars(chosen := representative(wordings), pieces)
    return best


def for_pattern(pattern: Pattern, text: str) -> str:
    """A text that was drafted from the pattern's evidence, or "" if it cannot do without its particulars."""
    if not particulars.suspects(text):
        return text
    pieces = pattern.evidence.filter(opposes=False).defer("vector")
    draft = without_particulars(text, list(pieces.order_by("pk")))
    return "" if rewording.has_gaps(draft) else draft


def without_particulars(text: str, pieces: Sequence[Evidence]) -> str:
    """A sum, a place or a rare word is the lesson's if a reviewer wrote it or two tasks' notes have it."""
    if not (pieces and (suspects := particulars.suspects(text))):
        return text
    said = {piece: fold(f"{piece.text}\n{piece.lesson}\n{piece.distilled}") for piece in pieces}
    sources, corrections, meant = set(), set(), []
    for word in suspects:
        holders = [piece for piece, words in said.items() if word in words] or pieces[:1]
        sources.add(holders[0].run_id)
        corrections |= {piece.correction_id for piece in holders[:_NOTES_READ] if piece.correction_id}
        meant += [piece.text for piece in holders if piece.task_key != holders[0].task_key][:1]
    typed = list(Correction.objects.filter(pk__in=corrections, by_person=True).values_list("note", flat=True))
    own, known = own_and_known(Run.everything.filter(pk__in=sources))
    # With one task, nothing shows which of its rare words are the lesson's. Such a draft cannot be approved.
    strict = len({piece.task_key for piece in pieces}) > 1
    found = particulars.in_draft(text, own, known, typed=typed, meant=[*typed, *meant], strict=strict)
    return rewording.without(text, found)


def _instructions_of(run: Run) -> list[str]:
    """What a run was told that its agent's other tasks are told too: its prompt, and its tools' names."""
    steps = run.steps.filter(Q(kind=Step.Kind.TOOL) | Q(kind=Step.Kind.SYSTEM, name="prompt")).order_by()
    told = steps.values_list(
        Case(When(kind=Step.Kind.TOOL, then="name"), default="text", output_field=TextField()), flat=True
    )
    return [*told.distinct(), *standing_prompt_of(run)]


def _wording(piece: Evidence) -> str:
    """What a draft may be taken from. The author's own instruction comes before a model's."""
    own = piece.text if _gives_its_lesson_a_context(piece) else piece.lesson
    return piece.distilled if piece.translated or (piece.distilled and not instruction_in(own)) else own


def _gives_its_lesson_a_context(piece: Evidence) -> bool:
    """Whether a draft may use the whole note. A reflection may give advice besides the lesson that recurs."""
    if piece.kind == Evidence.Kind.CORRECTION:
        return True
    return (
        lesson_of(piece.text) == piece.lesson
        and similarity(instruction_in(piece.text), piece.lesson) >= _ON_THE_LESSON
    )
