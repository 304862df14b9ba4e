"""An agent's search of the shared documents and of its own history."""

from typing import Any

from django.db.models import Case, Q, QuerySet, Value, When
from django.db.models.expressions import Combinable
from django.utils import timezone

from agents_app.agents import sharing
from agents_app.memory import copies, documents, long_term, notes
from agents_app.models import Note
from rules_app.language import sections
from rules_app.language.words import content_words, is_unspaced, stem, terms, words
from runs_app.models import OWN_WORK, REVIEWABLE, Run
from thrice.core.errors import Invalid
from thrice.core.fields import Head
from thrice.core.text import shorten, storable

_OF_EACH = 5
_MOST_WORDS = 12
_RUNS_SEARCHED = 2000


def search(run: Run, query: str) -> str:
    """A trial finds no notes and no runs, which would show one arm the other's work."""
    if not words(query):
        raise Invalid("Give a few words to look for.", "query")
    found = {
        "Documents": _in_documents(run.agent, query),
        "Long-term memory": _in_long_term(run.agent, query),
    }
    # Asked afresh, since a run that is under way keeps its tools, and a pipeline can verify with this one.
    if not run.in_trial and sharing.slugs().filter(slug=run.agent).exists():
        found |= {"Your notes": _in_notes(run.agent, query), "Your earlier runs": _in_runs(run, query)}
    text = "\n\n".join("\n".join([f"{title}:", *lines]) for title, lines in found.items() if lines)
    return copies.withhold(text, run.agent) or "Nothing matches. Try other words."


def _in_documents(agent: str, query: str) -> list[str]:
    wanted, lines = terms(query), []
    for document in _best(documents.of_agent(agent), query, "slug", "body"):
        for section, score in sections.ranked(sections.split(document.body), query)[:1]:
            passages = sorted(section.text.splitlines(), key=lambda line: -len(terms(line) & wanted))
            passage = shorten(passages[0] if score else section.text, 300)
            lines += [f"- {document}, section {section.number}:", f"  {passage}"]
    return lines


def _in_long_term(agent: str, query: str) -> list[str]:
    return [entry.line for entry in _best(long_term.find(agent), query, "text")]


def _in_notes(agent: str, query: str) -> list[str]:
    taken = notes.standing(agent).filter(kind=Note.Kind.NOTE)
    return [line for note in _best(taken, query, "text") for line in (f"- {note.day}:", f"  {note.text}")]


def searched_runs(agent: str) -> QuerySet[Run]:
    """Only runs executed here, since text from outside reaches an agent only once it is approved."""
    own = Run.objects.filter(OWN_WORK, agent=agent, source=Run.Source.EXECUTED, status__in=REVIEWABLE)
    return Run.objects.filter(pk__in=own.order_by("-pk").values("pk")[:_RUNS_SEARCHED])


def _in_runs(run: Run, query: str) -> list[str]:
    latest = searched_runs(run.agent)
    brief = latest.only("status", "created_at").annotate(asked=Head("task", 600), said=Head("output", 900))
    return [
        line
        for past in _best(brief, query, "task", "output")
        for line in (
            f"- Run {past.pk}, {timezone.localdate(past.created_at)}, {past.status}:",
            f"  Task: {shorten(past.asked, 200)}",
            f"  Answer: {shorten(past.said, 300)}",
        )
    ]


def _best(rows: QuerySet[Any], query: str, *fields: str) -> list[Any]:
    """The rows that hold most of the query's words, and among those the latest."""
    typed = storable(query).split()[:_MOST_WORDS]
    # The stem finds other forms of a word, and the word as typed those with accents, which a stem has lost.
    spellings = [
        {word.strip(".,;:!?\"'“”")[:100], *(piece if is_unspaced(piece) else stem(piece) for piece in pieces)}
        for word in typed
        if (pieces := content_words(word))
    ] or [{word[:100]} for word in typed]
    hits: Combinable = Value(0)
    for forms in spellings:
        anywhere = [(f"{field}__icontains", form) for field in fields for form in sorted(forms)[:8]]
        hits += Case(When(Q(*anywhere, _connector=Q.OR), then=1), default=0)
    return list(rows.alias(hits=hits).filter(Q(hits__gt=0)).order_by("-hits", "-pk")[:_OF_EACH])
