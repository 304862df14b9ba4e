"""A decision's summary as a person reads it.

The stored summary names records by id, so that it holds nothing to erase. Their present words are looked up
when it is shown. A decision on several items has a headline, and then a line for each.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.apps import apps
from django.db.models import Value

from rules_app.inbox.wording import mentions
from rules_app.language.headings import under
from rules_app.models import Decision, Rule
from thrice.core.fields import Head
from thrice.core.text import headline

# By the noun that a summary uses: the model, and the field that is quoted.
_QUOTED = {
    "rule": ("rules_app.Rule", "text"),
    "draft": ("rules_app.Rule", "text"),
    "pattern": ("rules_app.Pattern", "text"),
    "group": ("rules_app.FailureGroup", "label"),
    "example": ("rules_app.Example", "output"),
    "run": ("runs_app.Run", "task"),
    "entry": ("agents_app.MemoryEntry", "text"),
    "decision": ("agents_app.PanelDecision", "question"),
    "file": ("agents_app.SyncedFile", "path"),
}
UNDONE = "Undone. This no longer holds:"
_LENGTH = 100
_LINES_WITH_QUOTES = 21


@dataclass(frozen=True)
class Quote:
    # Empty if the line names no other record.
    name: str
    words: str

    def __str__(self) -> str:
        return f"{self.name} “{self.words}”".lstrip()


@dataclass(frozen=True)
class Line:
    text: str
    quotes: list[Quote]

    def __str__(self) -> str:
        return " ".join([self.text, *map(str, self.quotes)])


def lines_of(decisions: Sequence[Decision]) -> list[list[Line]]:
    """For each decision, in one query for each kind of record that they name."""
    summaries = [
        [
            (text, mentions(text) if number < _LINES_WITH_QUOTES else [])
            for number, text in enumerate(decision.summary.split("\n"))
        ]
        for decision in decisions
    ]
    words = _words({record for lines in summaries for _, named in lines for record in named})
    return [[Line(text, _quotes(named, words)) for text, named in lines] for lines in summaries]


def message_of(decision: Decision, lines: list[Line] | None = None) -> str:
    said = "\n".join(map(str, lines or lines_of([decision])[0]))
    return f"{UNDONE} {said}" if decision.undone_by else said


def _quotes(named: list[tuple[str, int]], words: dict[tuple[str, int], str]) -> list[Quote]:
    return [
        Quote(f"{noun.capitalize()} {pk}:" if len(named) > 1 else "", words[noun, pk])
        for noun, pk in named
        if words.get((noun, pk))
    ]


def _words(records: set[tuple[str, int]]) -> dict[tuple[str, int], str]:
    wanted = defaultdict(list)
    for noun, pk in records:
        wanted[noun].append(pk)
    words: dict[tuple[str, int], str] = {}
    for noun, ids in wanted.items():
        model, field = _QUOTED[noun]
        found = apps.get_model(model)._base_manager.filter(pk__in=ids)
        above = Head("heading", 300) if found.model is Rule else Value("")
        for pk, heading, head in found.values_list("pk", above, Head(field, 300)):
            words[noun, pk] = under(heading, headline(head, _LENGTH))
    return words
