"""A model's wording of a pattern as a rule."""

from collections.abc import Iterator

from django.db.models import Q

from rules_app import rules
from rules_app.assistance.jobs import Job
from rules_app.language.conflicts import conflict
from rules_app.models import DATA_POINTS_NEEDED, Pattern
from rules_app.patterns import evidence
from rules_app.patterns import selectors as patterns
from runs_app.advice import is_empty_advice
from runs_app.messages import as_text
from thrice.core.text import shorten
from thrice.llm.replies import find_json

_LONGEST = 400
_QUESTION = """\
An AI agent keeps making one mistake. These notes describe it:
{notes}

Write the rule that would prevent it: one general, imperative sentence. Name no particular customer or task.

Reply with one JSON object and nothing else. It has two keys:
"rule": the sentence
"category": one or two words{categories}"""


def jobs() -> Iterator[Job]:
    """A pattern is drafted when it starts, and again once it is ready."""
    grown = Q(data_points__gte=DATA_POINTS_NEEDED, drafted_at_points__lt=DATA_POINTS_NEEDED)
    due = patterns.find(status="open").filter(
        Q(drafted_at_points=0) | grown, data_points__gt=0, scripted=False, measured=False
    )
    for agent in due.order_by("agent").values_list("agent", flat=True).distinct():
        if pattern := due.filter(agent=agent).first():
            yield _job(pattern)


def read(reply: str, lesson: str) -> tuple[str, str] | None:
    """The rule and its category, unless the reply is unusable or turns the lesson round."""
    said = find_json(reply, "rule") or {}
    text, category = (
        " ".join(value.split()) if isinstance(value := said.get(key), str) else ""
        for key in ("rule", "category")
    )
    usable = text and len(text) <= _LONGEST and not is_empty_advice(text) and not conflict(text, lesson)
    return (text, category[:1].upper() + category[1:] if len(category) <= 40 else "") if usable else None


def _job(pattern: Pattern) -> Job:
    def question() -> str:
        supporting = [
            row.evidence for row in evidence.weigh(pattern) if not row.evidence.opposes and not row.why_not
        ]
        notes = "\n".join(
            f"- {lesson}"
            for lesson in list(dict.fromkeys(shorten(piece.lesson, 400) for piece in supporting))[:6]
        )
        known = rules.categories()[:20]
        return _QUESTION.format(notes=notes, categories=f", such as {as_text(known)}" if known else "")

    def save(reply: str, problem: str) -> None:
        unchanged = patterns.find(status="open").filter(pk=pattern.pk)
        drafted = read(reply, pattern.text)
        note = "" if drafted else problem or f"Its reply was not a usable rule: {shorten(reply, 200)}"
        wording = (
            {"text": drafted[0], "category": drafted[1] or pattern.category, "drafted_by_model": True}
            if drafted
            else {}
        )
        unchanged.update(drafted_at_points=pattern.data_points, draft_problem=note, **wording)

    return Job(pattern.agent, "draft", question, save)
