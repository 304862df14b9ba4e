"""Asks whether a note teaches the same lesson as the rest of its pattern.

A no takes the note's data point away until a reviewer decides. A yes adds nothing.
A note is judged against the pattern's other notes and never against the draft, which may be the note's own.
"""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q, QuerySet

from rules_app.language.ngrams import similarity
from rules_app.language.words import words
from rules_app.models import DATA_POINTS_NEEDED, Evidence, Pattern
from rules_app.patterns import counts, evidence
from rules_app.review_model import lessons
from rules_app.review_model.jobs import Job, quoted, readable, recent_notes
from rules_app.review_model.selectors import ReviewModels
from thrice.core import set_aside
from thrice.core.models import Loop
from thrice.llm.replies import YES_OR_NO, read_verdict

# How many of a pattern's data points are asked about, those already vetoed included.
MOST_CHECKED = 12
# How many of a pattern's first notes are searched for those points.
_SEARCHED = 60
# A note is shown beside two others, so that a single odd one cannot get it vetoed.
_COMPARED_WITH = 2
_LONGEST_NOTE = 400
_OPEN = (Pattern.Status.GATHERING, Pattern.Status.READY)
_QUESTION = """\
Reviewers commented on an AI agent's work. Does the new comment teach the same lesson as an earlier one? \
Wording, language and the details of the task do not matter.
Reply {{"same": true}} if it does or if you are unsure. Reply {{"same": false}} if it is clearly about \
another kind of mistake, or asks for the opposite. Reply with nothing else.

{others}
New: {note}"""


def jobs(models: ReviewModels, language: str) -> Iterator[Job]:
    """For each agent, its newest note, so that a pattern's first is judged when most is known."""
    newest = dict(due(models, language).order_by("pk").values_list("agent", "pattern"))
    for pk in newest.values():
        job = None
        with set_aside.catching(Loop.REVIEW, Pattern, pk):
            if pattern := Pattern.objects.defer("summary").filter(pk=pk).first():
                job = _next_in(pattern, models, language)
        if job:
            yield job


def due(models: ReviewModels, language: str) -> QuerySet[Evidence]:
    """In a pattern of two notes only the later is due, since comparing them once is enough."""
    supporting = Evidence.objects.filter(pattern=OuterRef("pattern"), opposes=False)
    return (
        set_aside.skip(Loop.REVIEW, recent_notes(models), "pattern", Pattern)
        .filter(
            Q(pattern__data_points__gte=DATA_POINTS_NEEDED)
            | Exists(supporting.filter(Q(pk__lt=OuterRef("pk")) | Q(unsure=Evidence.Unsure.VETOED))),
            model_checked=False,
            placed_by="",
            unsure="",
            opposes=False,
            pattern__status__in=_OPEN,
            pattern__data_points__gte=2,
        )
        .exclude(pattern__in=lessons.unfinished(models, language).values("pattern"))
    )


def _next_in(pattern: Pattern, models: ReviewModels, language: str) -> Job:
    unchecked = list(due(models, language).filter(pattern=pattern).values_list("pk", flat=True))
    points = _points(pattern, models)
    asked = [note for note in points if note.pk in unchecked and not _needs_no_asking(note, points)]
    if asked:
        return _job(asked[-1], points)

    def pass_over(reply: str, problem: str) -> None:
        pattern.evidence.filter(pk__in=unchecked).update(model_checked=True)

    return Job(pattern.agent, (Pattern, pattern.pk), "draft", lambda: None, pass_over)


def _points(pattern: Pattern, models: ReviewModels) -> list[Evidence]:
    """The first readable notes that count for the lesson, or would but for a veto."""
    notes = readable(models).filter(pattern=pattern)
    tasks = notes.order_by("pk").values("task_key")[:_SEARCHED]
    allowed = set(notes.filter(task_key__in=tasks).values_list("pk", flat=True))
    return [
        row.evidence
        for row in evidence.weigh_all([pattern], Q(task_key__in=tasks))[pattern.pk]
        if row.evidence.pk in allowed
        and row.evidence.kind in Evidence.NOTES
        and not row.evidence.opposes
        and row.why_not in ("", Evidence.Unsure.VETOED.label)
    ][:MOST_CHECKED]


def _needs_no_asking(note: Evidence, points: list[Evidence]) -> bool:
    others = _standing_for_the_lesson(note, points)
    return not others or any(words(note.quote) == words(other.quote) for other in others if not other.unsure)


def _standing_for_the_lesson(note: Evidence, points: list[Evidence]) -> list[Evidence]:
    """Other tasks' notes: those that a person placed, then the most typical, and vetoed ones last."""

    def rank(other: Evidence) -> tuple[bool, bool, float, str]:
        typical = sum(similarity(other.wording, each.wording) for each in points)
        return bool(other.unsure), not other.placed_by, -round(typical, 6), other.wording

    distinct: dict[str, Evidence] = {}
    for other in sorted((each for each in points if each.task_key != note.task_key), key=rank):
        distinct.setdefault(other.wording, other)
    return list(distinct.values())[:_COMPARED_WITH]


def _job(note: Evidence, points: list[Evidence]) -> Job:
    others = _standing_for_the_lesson(note, points)

    def question() -> str:
        # The note goes in its author's words, so that a wrong translation can be caught too.
        return _QUESTION.format(
            others="\n".join(f"Earlier: {quoted(other.wording, _LONGEST_NOTE)}" for other in others),
            note=quoted(note.quote, _LONGEST_NOTE),
        )

    def save(reply: str, problem: str) -> None:
        still_open = Pattern.objects.filter(pk=note.pattern_id or 0, status__in=_OPEN)
        pattern = still_open.select_for_update().first()
        if pattern is None or not _are_unchanged([note, *others]):
            return
        pattern.evidence.filter(pk=note.pk).update(model_checked=True)
        if read_verdict(reply, "same", YES_OR_NO)[0] is False:
            _veto(pattern, note, points)

    return Job(note.agent, (Pattern, note.pattern_id or 0), "draft", question, save, steady=True)


def _are_unchanged(notes: list[Evidence]) -> bool:
    columns = ("pk", "pattern_id", "text", "lesson", "opposes", "unsure", "placed_by")
    stored = Evidence.objects.filter(pk__in=[note.pk for note in notes]).exclude(correction__withdrawn=True)
    return set(stored.values_list(*columns)) == {
        tuple(getattr(note, name) for name in columns) for note in notes
    }


def _veto(pattern: Pattern, note: Evidence, points: list[Evidence]) -> None:
    held = pattern.evidence.filter(placed_by="")
    # Another note on the same task would count in its place, so that one is asked about next.
    held.filter(task_key=note.task_key, unsure="").exclude(pk=note.pk).update(model_checked=False)
    held.filter(pk=note.pk).update(unsure=Evidence.Unsure.VETOED)
    if note == points[0]:
        # The second note may have been vetoed for differing from this one alone, so it gets a new hearing.
        held.filter(pk=points[1].pk, unsure=Evidence.Unsure.VETOED).update(unsure="", model_checked=False)
    pattern.forget_draft()
    counts.tally(pattern)
