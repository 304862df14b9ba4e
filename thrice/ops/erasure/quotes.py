"""Finds and removes an erased run's texts where Thrice copied them with no link back to the run.

A quote may be whole or cut short with an ellipsis, and spaced in any way. `places` lists where to search.
"""

import json
import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from agents_app.heartbeat.services import EDIT_CHECKLIST
from agents_app.memory.tools import WRITE_DOCUMENT
from agents_app.models import Action, Firing, Incident, Notification, PanelDecision, Turn
from rules_app.delivery.selectors import READ_DOCUMENT, SEARCH_MEMORY
from rules_app.models import Comment, Comparison, Decision, Evidence, Receipt, Trial
from runs_app.models import Run, Step
from thrice.core.errors import Invalid
from thrice.core.models import AnsweredRequest, AuditEntry
from thrice.core.text import parse_json

ERASED = "[erased]"
# Anything shorter turns up in other texts by chance.
SHORTEST = 12
# The actions whose entries can quote a run. The record of set-up and of rules is never rewritten.
_QUOTING = r"^(correction|decision|evidence|experience|item|memory|note|panel|pattern|pipelinerun|trial)\."
# To replace a document or take out an item, an agent repeats lines that others wrote.
_REWRITING = (WRITE_DOCUMENT, EDIT_CHECKLIST)


class Quotes:
    def __init__(self, texts: Iterable[str]) -> None:
        forms = {form for text in texts for form in (text, json.dumps(text, ensure_ascii=False)[1:-1])}
        lines = {" ".join(form.split()) for form in forms}
        # Longest first, so that a text goes before a part of it does.
        self._lines = sorted((line for line in lines if len(line) >= SHORTEST), key=len, reverse=True)

    def removed_from(self, value: Any) -> Any:
        """A copy of a text, or of JSON, with each quote replaced."""
        if isinstance(value, dict):
            return {name: self.removed_from(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.removed_from(item) for item in value]
        if isinstance(value, str):
            spaced = " ".join(value.split())
            for line in self._lines:
                if line[:SHORTEST].rstrip() in spaced:
                    value = _without(value, line)
        return value


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def _without(text: str, line: str) -> str:
    opening = re.compile(r"\s+".join(map(re.escape, line[:SHORTEST].split())))
    kept, done, at = [], 0, 0
    while found := opening.search(text, at):
        if end := _end_of_quote(text, found.start(), line):
            kept += [text[done : found.start()], ERASED]
            done = end
        at = end or found.start() + 1
    return "".join([*kept, text[done:]])


def _end_of_quote(text: str, at: int, line: str) -> int:
    """Where the quote of `line` that starts at `at` ends, or 0 if the text only begins like it."""
    for character in line:
        if character == " " and text[at : at + 1].isspace():
            while text[at : at + 1].isspace():
                at += 1
        elif text[at : at + 1] == character:
            at += 1
        else:
            return at + 1 if text[at : at + 1] == "…" else 0
    return at


@dataclass
class Place:
    """Columns that may hold a quote, and the ids of the rows in which one was `found`."""

    rows: QuerySet[Any]
    columns: tuple[str, ...]
    found: list[int] = field(default_factory=list)
    searched_to: int = 0

    def search(self, quotes: Quotes) -> None:
        """Goes on from where the last search ended."""
        while batch := list(self._read().filter(pk__gt=self.searched_to)[:500]):
            self.found += [pk for pk, *values in batch if self._cleaned(quotes, values) != values]
            self.searched_to = batch[-1][0]

    def clean(self, quotes: Quotes) -> None:
        for pk in self.found:
            row = self.rows.model._base_manager.filter(pk=pk)
            for values in row.select_for_update(no_key=True).values_list(*self.columns):
                row.update(**dict(zip(self.columns, self._cleaned(quotes, list(values)), strict=True)))

    def _read(self) -> QuerySet[Any, Any]:
        return self.rows.order_by("pk").values_list("pk", *self.columns)

    def _cleaned(self, quotes: Quotes, values: list[Any]) -> Any:
        return quotes.removed_from(values)


class StoredAnswers(Place):
    """The answers kept for idempotency keys. Those of the API are JSON in a text, and must stay valid."""

    def _cleaned(self, quotes: Quotes, values: list[Any]) -> Any:
        if not values[0].startswith(("{", "[")):
            return quotes.removed_from(values)
        answer = json.loads(values[0])
        cleaned = quotes.removed_from(answer)
        return values if cleaned == answer else [json.dumps(cleaned)]


class ToolCalls(Place):
    """The calls in a model's turn that rewrite a document or a checklist."""

    def _cleaned(self, quotes: Quotes, values: list[Any]) -> Any:
        [data] = values
        calls = [_call_without(quotes, call) for call in data["calls"]]
        if calls == data["calls"]:
            return values
        # The provider's own form of the turn repeats the calls, and a run can go on without it.
        return [{name: value for name, value in data.items() if name != "raw"} | {"calls": calls}]


class Conversations(Place):
    """The calls and results that a follow-up took over from the run before it."""

    def _cleaned(self, quotes: Quotes, values: list[Any]) -> Any:
        [messages] = deepcopy(values)
        for message in messages:
            if message["role"] == "tool":
                message["content"] = quotes.removed_from(message["content"])
            for call in message.get("tool_calls", []):
                call["function"] = _call_without(quotes, call["function"])
        return [messages]


def _call_without(quotes: Quotes, call: dict[str, Any]) -> dict[str, Any]:
    """Its arguments are JSON inside a text, and stay so."""
    if call["name"] not in _REWRITING:
        return call
    try:
        given = parse_json(call["arguments"])
    except Invalid:
        return call | {"arguments": quotes.removed_from(call["arguments"])}
    cleaned = quotes.removed_from(given)
    return call if cleaned == given else call | {"arguments": json.dumps(cleaned, ensure_ascii=False)}


def places(runs: list[int], since: datetime) -> list[Place]:
    later = Run.everything.filter(Q(finished_at=None) | Q(finished_at__gte=since)).exclude(pk__in=runs)
    # Thrice writes the tasks of heartbeats and of panels' members, and a trial's prompt is in its messages.
    generated = later.filter(Q(firing__schedule__heartbeat=True) | Q(pk__in=Turn.objects.values("run")))
    # The parts of a prompt that hold instructions, playbooks and rules are people's own words, and stay.
    prompts = Q(kind=Step.Kind.SYSTEM) & ~Q(name__in=["prompt", "sections"])
    results = Q(kind=Step.Kind.TOOL) & (
        Q(name__in=[SEARCH_MEMORY, READ_DOCUMENT, EDIT_CHECKLIST]) | Q(is_error=True)
    )
    rewrote = Q(data__calls__icontains=WRITE_DOCUMENT) | Q(data__calls__icontains=EDIT_CHECKLIST)
    executed = later.exclude(source=Run.Source.IMPORTED)
    return [
        Place(
            Step.objects.filter(
                prompts | results | Q(kind=Step.Kind.USER, run__in=generated), run__in=executed
            ),
            ("text",),
        ),
        ToolCalls(Step.objects.filter(rewrote, kind=Step.Kind.ASSISTANT, run__in=executed), ("data",)),
        Conversations(executed.exclude(follows=None), ("messages",)),
        Place(Run.everything.filter(pk__in=generated), ("task", "messages")),
        Place(later.filter(source=Run.Source.TRIAL), ("messages",)),
        Place(Receipt.objects.filter(run__in=later), ("memory",)),
        Place(Action.objects.filter(run__in=later), ("said",)),
        Place(Evidence.objects.filter(run__in=runs), ("text", "lesson", "distilled")),
        Place(Trial.objects.all(), ("title", "change")),
        Place(Comparison.objects.all(), ("title", "question")),
        Place(PanelDecision.objects.filter(created_at__gte=since), ("experiences",)),
        Place(Firing.objects.filter(created_at__gte=since), ("reason",)),
        Place(Incident.objects.all(), ("text",)),
        Place(Notification.objects.filter(created_at__gte=since), ("subject", "body")),
        Place(Comment.objects.filter(created_at__gte=since), ("text",)),
        Place(Decision.objects.filter(created_at__gte=since), ("summary", "changes")),
        Place(AuditEntry.objects.filter(created_at__gte=since, action__regex=_QUOTING), ("label", "details")),
        StoredAnswers(AnsweredRequest.objects.all(), ("answer",)),
    ]
