"""Guesses what would give an erased run's customer away elsewhere, for the search that ends an erasure."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from django.db.models import Q, QuerySet

from rules_app.language import particulars
from runs_app.models import Outcome, Run, Step
from thrice.ops.erasure.terms import Term, folded, is_erased, squeezed

_MOST_CLUES = 50
_MOST_STEPS = 200
_SENTENCE = range(30, 300)
_MOST_SENTENCES = 4
# Most ids and addresses in a tool's result are those of products, flights and shops.
_FROM_TOOLS = ("email", "phone", "iban", "card", "name")
_FROM_PEOPLE = (*_FROM_TOOLS, "address", "id", "url")
# A guess is tried on the agent's latest runs. If more other tasks than this have it, it is a city, a flight
# or a stock phrase. One customer may come back often, so a full name or a long id is allowed more.
_RUNS_TRIED = 300
_TASKS_WITH_A_WEAK_CLUE, _TASKS_WITH_A_STRONG_CLUE = 2, 20


def of(runs: list[int]) -> list[str]:
    own = Run.everything.filter(pk__in=runs, erased_at=None).exclude(source=Run.Source.TRIAL)
    keys = [key for row in own.values_list("user", "session", "task_key") for key in row]
    # What the agent is told on every task, such as its company's name, is no one customer's.
    told = squeezed(" ".join(_steps(own, kind=Step.Kind.SYSTEM, name__in=["", "prompt", "sections"])))
    guesses = {Term(" ".join(text.split())): strong for text, strong in _guesses(own)}
    wanted = [term for term in guesses if term.searchable and term.letters not in told]
    tasks = _other_tasks_with(wanted, own)
    rare = [
        term.text
        for term in sorted(wanted, key=lambda term: not guesses[term])
        if len(tasks[term]) <= (_TASKS_WITH_A_STRONG_CLUE if guesses[term] else _TASKS_WITH_A_WEAK_CLUE)
    ]
    distinct: dict[str, str] = {}
    for text in [*keys, *_own_tags(runs), *rare]:
        if Term(text).searchable and not is_erased(text):
            distinct.setdefault(squeezed(text), text)
    return list(distinct.values())[:_MOST_CLUES]


def _guesses(own: QuerySet[Run]) -> Iterator[tuple[str, bool]]:
    """Each guess, and whether it is strong enough to point to one person."""
    texts = [text for row in own.values_list("task", "output") for text in row]
    said, returned = [*texts, *_steps(own, kind=Step.Kind.USER)], _steps(own, kind=Step.Kind.TOOL)
    for source, kinds in ((said, _FROM_PEOPLE), (returned, _FROM_TOOLS)):
        for text in dict.fromkeys(source):
            found = [each for each in particulars.find(text) if each.kind in kinds]
            for each in found:
                yield each.text, " " in each.text if each.kind == "name" else len(each.text) >= 8
            # A record gives the first and the last name in fields of their own.
            names = [each.text for each in found if each.kind == "name" and " " not in each.text]
            yield from ((" ".join(pair), True) for pair in pairwise(names))
    lines = [line for text in texts for line in text.splitlines() if len(line) in _SENTENCE]
    yield from ((line, False) for line in lines[:_MOST_SENTENCES])


def _steps(runs: QuerySet[Run], **kind: Any) -> list[str]:
    return list(Step.objects.filter(run__in=runs, **kind).values_list("text", flat=True)[:_MOST_STEPS])


def _other_tasks_with(wanted: list[Term], own: QuerySet[Run]) -> dict[Term, set[str]]:
    others = Run.objects.filter(agent__in=own.values("agent")).exclude(task_key__in=own.values("task_key"))
    keys = dict(others.order_by("-pk").values_list("pk", "task_key")[:_RUNS_TRIED]) if wanted else {}
    tasks: dict[Term, set[str]] = defaultdict(set)
    steps = Step.objects.filter(run__in=list(keys)).exclude(kind=Step.Kind.SYSTEM)
    for run, text in steps.values_list("run", "text").iterator():
        plain, letters = folded(text), squeezed(text)
        for term in wanted:
            if term.key in letters and any(match.whole for match in term.matches(text, plain)):
                tasks[term].add(keys[run])
    return tasks


def _own_tags(runs: list[int]) -> list[str]:
    """The tags that no other run or outcome has."""
    tagged: list[tuple[QuerySet[Any], Q]] = [
        (Run.everything.all(), Q(pk__in=runs)),
        (Outcome.objects.all(), Q(run__in=runs)),
    ]
    lists = [tags for rows, own in tagged for tags in rows.filter(own).values_list("tags", flat=True)]
    return [
        tag
        for tag in sorted(set().union(*lists))
        if not any(rows.exclude(own).filter(tags__has=tag).exists() for rows, own in tagged)
    ]
