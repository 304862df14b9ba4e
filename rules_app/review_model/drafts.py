"""A model's wording of a pattern as a rule."""

from collections.abc import Iterator

from django.db.models import Q

from rules_app.language.conflicts import conflict
from rules_app.language.identification import READABLE, is_in, language_of
from rules_app.language.lessons import general_instruction, turns_round
from rules_app.models import DATA_POINTS_NEEDED, Evidence, Pattern, Rule
from rules_app.patterns import drafts, evidence
from rules_app.patterns import selectors as patterns
from rules_app.review_model import lessons, vetoes
from rules_app.review_model.jobs import Job, readable, recent_evidence
from rules_app.review_model.selectors import ReviewModels, workspace_language
from runs_app.runs.blocks import as_text
from thrice.core import set_aside
from thrice.core.models import Loop
from thrice.core.text import shorten
from thrice.llm.replies import find_json

_LONGEST = 400
_NOTES_SHOWN = 6
_QUESTION = """\
An AI agent keeps making one mistake, which the notes below describe. Write the rule that would prevent it: \
one general, imperative sentence in {language}. Name no particular customer, task or step.

Reply with one JSON object and nothing else. It has two keys:
"rule": the sentence, in {language}
"category": one or two words{categories}

The notes:
{notes}"""


def jobs(models: ReviewModels, language: str) -> Iterator[Job]:
    """A pattern is drafted when it starts, and again once it is ready, each time after its notes are read."""
    grown = Q(data_points__gte=DATA_POINTS_NEEDED, drafted_at_points__lt=DATA_POINTS_NEEDED)
    undrafted = patterns.find(status="open").filter(
        Q(drafted_at_points=0) | grown, data_points__gt=0, scripted=False, measured=False
    )
    due = list(
        set_aside.skip(Loop.REVIEW, undrafted).filter(pk__in=recent_evidence(models).values("pattern"))
    )
    if not due:
        return
    unread = {
        *lessons.unfinished(models, language).values_list("pattern", flat=True),
        *vetoes.due(models, language).values_list("pattern", flat=True),
    }
    first: dict[str, Pattern] = {}
    for pattern in due:
        if pattern.pk not in unread:
            first.setdefault(pattern.agent, pattern)
    for pattern in first.values():
        yield _job(pattern, models, language)


def read(reply: str, lesson: str, language: str) -> tuple[str, str] | None:
    """The rule and its category, if it is a general instruction in the language and keeps to the lesson."""
    said = find_json(reply, "rule") or {}
    text, category = (
        " ".join(value.split()) if isinstance(value := said.get(key), str) else ""
        for key in ("rule", "category")
    )
    rule = general_instruction(text) if len(text) <= _LONGEST else ""
    if not rule or not is_in(rule, language) or conflict(rule, lesson):
        return None
    if language_of(lesson) != language and turns_round(rule, lesson):
        return None
    return rule, category[:1].upper() + category[1:] if len(category) <= 40 else ""


def _job(pattern: Pattern, models: ReviewModels, language: str) -> Job:
    shown: dict[str, Evidence] = {}

    def question() -> str | None:
        allowed = set(readable(models).filter(pattern=pattern).values_list("pk", flat=True))
        for row in evidence.weigh(pattern):
            piece = row.evidence
            if piece.pk in allowed and not (piece.opposes or row.why_not) and len(shown) < _NOTES_SHOWN:
                shown.setdefault(shorten(piece.distilled if piece.translated else piece.lesson, 400), piece)
        if not shown:
            return None
        its_rules = Rule.objects.filter(agent__in=["", pattern.agent]).order_by("category")
        known = list(its_rules.values_list("category", flat=True).distinct()[:20])
        return _QUESTION.format(
            language=READABLE[language],
            categories=f", such as {as_text(known)}" if known else "",
            notes="\n".join(f"- {lesson}" for lesson in shown),
        )

    def save(reply: str, problem: str) -> None:
        still_open = patterns.find(status="open").filter(pk=pattern.pk)
        if not still_open.select_for_update().first() or workspace_language() != language:
            return
        there = pattern.evidence.filter(pk__in=[piece.pk for piece in shown.values()])
        if set(there.values_list("pk", "lesson")) != {(piece.pk, piece.lesson) for piece in shown.values()}:
            # A note was edited, erased or moved meanwhile, so the pattern is drafted from what it holds now.
            return
        rule, category = read(reply, pattern.text, language) or ("", "")
        if drafted := drafts.for_pattern(pattern, rule):
            category = category if drafts.for_pattern(pattern, category) == category else ""
            still_open.update(text=drafted, category=category or pattern.category, drafted_by_model=True)
        note = "" if drafted else problem or f"Its reply was not a usable rule: {shorten(reply, 200)}"
        still_open.update(drafted_at_points=pattern.data_points, draft_problem=note)

    return Job(
        pattern.agent,
        (Pattern, pattern.pk),
        "draft",
        question,
        save,
        skipped="It may read none of the notes that count.",
    )
