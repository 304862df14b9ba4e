"""Keeps the particulars of a task out of the drafts that are made from its run."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, groupby
from typing import cast

from django.db.models import Case, Q, TextField, When
from django.utils.functional import SimpleLazyObject

from rules_app.language import facts, identifiers, particulars, rewording
from rules_app.language.common_words import GRAMMAR
from rules_app.language.drafts import instruction_in, representative
from rules_app.language.lessons import general_instruction
from rules_app.language.ngrams import similarity
from rules_app.language.words import fold
from rules_app.models import Correction, Evidence, Pattern
from runs_app.failures.advice import lesson_of
from runs_app.models import Run, Step
from runs_app.runs.selectors import material_of, said_elsewhere, standing_prompt_of

_ON_THE_LESSON = 0.4
# How many wordings are tried, in search of one that needs no gap.
_TRIED = 4
_NOTES_READ = 20


def own_and_known(runs: Iterable[Run]) -> tuple[list[str], list[str]]:
    """What the runs were told about their tasks, and what their agent is always told.

    Most drafts hold nothing that could be a particular, so neither list is read until it is needed.
    """
    own = SimpleLazyObject(lambda: [text for run in runs for text in (*material_of(run), _figures_of(run))])
    known = SimpleLazyObject(lambda: [text for run in runs for text in _instructions_of(run)])
    return cast(list[str], own), cast(list[str], known)


def said_in(run: Run) -> list[str]:
    """What the customer wrote."""
    asked = run.steps.filter(kind=Step.Kind.USER).values_list("text", flat=True)
    return [run.task, *asked, *said_elsewhere(run)]


def from_note(note: str, run: Run) -> str:
    """The instruction in a reviewer's note, or "" if it cannot do without its task's particulars."""
    order = instruction_in(note)
    draft = _reworded(order, [run], [note], [], strict=False, is_a_lesson=bool(order))
    return "" if draft != order and rewording.has_gaps(draft) else draft


def from_edit(original: str, corrected: str, run: Run) -> str:
    """A rule for an edit that only removes particulars. Any other edit's words belong to its task."""
    described = rewording.describe_edit(original, corrected, *own_and_known([run]))
    return described if rewording.only_leaves_out(described) else ""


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
    pieces = pattern.evidence.filter(opposes=False).defer("vector")
    draft = without_particulars(text, list(pieces.order_by("pk")))
    return "" if rewording.has_gaps(draft) else draft


def without_particulars(text: str, pieces: Sequence[Evidence]) -> str:
    """A sum, a place or a word is the lesson's if a reviewer wrote it or two tasks' notes have it."""
    if not pieces:
        return text
    instructs = bool(general_instruction(text))
    # A finding is Thrice's own advice, round an error message that tells nothing of a customer's life.
    is_a_lesson = instructs and any(each.kind != Evidence.Kind.FINDING for each in pieces)
    suspects = particulars.suspects(text)
    if not (suspects or is_a_lesson):
        return text
    notes = {piece: fold(f"{piece.text}\n{piece.lesson}\n{piece.distilled}") for piece in pieces}
    sources, corrections, of_one_task = set(), set(), set()
    for word in suspects | set(particulars.tokens(text)) - GRAMMAR:
        holders = _holders(word, notes) or pieces[:1]
        is_shared = any(piece.task_key != holders[0].task_key for piece in holders)
        of_one_task |= set() if is_shared else {word}
        if word in suspects or not is_shared:
            sources.add(holders[0].run_id)
            corrections |= {piece.correction_id for piece in holders[:_NOTES_READ] if piece.correction_id}
    runs = groupby(particulars.tokens(text), of_one_task.__contains__)
    shared = [" ".join(words) for alone, words in runs if not alone]
    typed = list(Correction.objects.filter(pk__in=corrections, by_person=True).values_list("note", flat=True))
    # The title of a pattern that has one task and no instruction is no draft, and keeps its rare words.
    strict = instructs or len({piece.task_key for piece in pieces}) > 1
    origins = Run.everything.filter(pk__in=sources)
    return _reworded(text, origins, typed, shared, strict=strict, is_a_lesson=is_a_lesson)


def _reworded(
    text: str, runs: Iterable[Run], typed: list[str], shared: list[str], *, strict: bool, is_a_lesson: bool
) -> str:
    own, known = own_and_known(runs)
    find = partial(
        particulars.in_draft, own=own, known=known, typed=typed, meant=typed, shared=shared, strict=strict
    )
    found = find(text)
    if is_a_lesson:
        said = (each for run in runs for each in said_in(run))
        reader = chain(typed, shared, known)
        lesson = facts.without(text, particulars.people_in(found), said, reader)
        text, found = lesson, found if lesson == text else find(lesson)
    return rewording.without(text, found)


def _holders(word: str, notes: dict[Evidence, str]) -> list[Evidence]:
    """The pieces whose notes have this word: "sons" has "son", but "reason" has not."""
    whole = re.compile(
        rf"(?<!\d){word}(?!\d)" if word.isdigit() else rf"(?<![a-z]){word}(?:e?[sd]|ing)?(?![a-z])"
    )
    return [piece for piece, note in notes.items() if word in note and whole.search(note)]


def _figures_of(run: Run) -> str:
    """The sums and dates that the agent worked out, which are its task's although it was not told them."""
    steps = run.steps.filter(kind=Step.Kind.ASSISTANT).values_list("text", "data")
    said = (part for text, data in steps for part in (text, json.dumps(data.get("calls", ""))))
    return identifiers.sums_and_dates(dict.fromkeys([run.output, *said]))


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
