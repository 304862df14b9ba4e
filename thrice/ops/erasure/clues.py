"""Guesses what would give an erased run's customer away elsewhere, for the search that ends an erasure."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Q, QuerySet

from rules_app.language import particulars
from runs_app.models import Attachment, Outcome, Run, Step
from thrice.ops.erasure.terms import Term, folded, is_erased, squeezed

_Tasks = dict[Term, set[str]]
_MOST_CLUES = 50
_MOST_STEPS = 200
_SENTENCE = range(30, 300)
_MOST_SENTENCES = 4
# Most ids in a tool's result are those of products and flights.
_FROM_TOOLS = ("email", "phone", "iban", "card", "name", "address")
_FROM_PEOPLE = (*_FROM_TOOLS, "id", "url")
_NEXT_FIELD = re.compile(r"""\\*["'],[^{}]{0,80}""")
_BIRTH = re.compile(r"(?i)(?:\bdob|birth\w*|born(?: on)?)(?: is)?\W{1,6}$")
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
    tasks, sources = _other_tasks_with(wanted, own)
    strong = [term for term in wanted if guesses[term] and len(tasks[term]) <= _TASKS_WITH_A_STRONG_CLUE]
    # What a person or a tool said in another customer's task is not this customer's alone.
    same_customer = set().union(*(tasks[term] for term in strong))
    weak = [
        term
        for term in wanted
        if not guesses[term]
        and len(tasks[term]) <= _TASKS_WITH_A_WEAK_CLUE
        and sources[term] <= same_customer
    ]
    parts = {word for term in strong for word in term.name_parts}
    rare = [term.text for term in [*strong, *weak] if term.text not in parts]
    distinct: dict[str, str] = {}
    for text in [*keys, *_own_tags(runs), *rare, *_shared_images(runs)]:
        if Term(text).searchable and not is_erased(text):
            distinct.setdefault(squeezed(text), text)
    return list(distinct.values())[:_MOST_CLUES]


def _shared_images(runs: list[int]) -> list[str]:
    """The names of the runs' images that a few others hold too. One that many hold is a logo or its like."""
    others = Attachment.objects.filter(image__attachments__run__in=runs).exclude(run__in=runs)
    tasks = others.values("name").annotate(tasks=Count("run__task_key", distinct=True))
    return [row["name"] for row in tasks.filter(tasks__lte=_TASKS_WITH_A_STRONG_CLUE).order_by("name")]


def _guesses(own: QuerySet[Run]) -> Iterator[tuple[str, bool]]:
    """Each guess, and whether it is strong enough to point to one person."""
    texts = [text for row in own.values_list("task", "output") for text in row]
    said, returned = [*texts, *_steps(own, kind=Step.Kind.USER)], _steps(own, kind=Step.Kind.TOOL)
    for source, kinds in ((said, _FROM_PEOPLE), (returned, _FROM_TOOLS)):
        for text in dict.fromkeys(source):
            found = [each for each in particulars.find(text) if _is_personal(each, text, kinds)]
            # A record has a field for each part of a name. The people after the first are others.
            names = [each for each in found if each.kind == "name" and " " not in each.text][:2]
            if len(names) == 2 and _NEXT_FIELD.fullmatch(text, names[0].end, names[1].start):
                yield f"{names[0].text} {names[1].text}", True
            for each in found:
                is_long = len(each.text) >= 8 and (each.kind != "address" or len(each.text.split()) > 2)
                yield each.text, " " in each.text if each.kind == "name" else is_long
    lines = [line for text in texts for line in text.splitlines() if len(line) in _SENTENCE]
    lines = [line for line in lines if particulars.suspects(line)]
    yield from ((line, False) for line in lines[:_MOST_SENTENCES])


def _is_personal(found: particulars.Particular, text: str, kinds: tuple[str, ...]) -> bool:
    if found.kind == "date":
        return bool(_BIRTH.search(text[max(0, found.start - 30) : found.start]))
    return found.kind in kinds and found.mark != "place"


def _steps(runs: QuerySet[Run], **kind: Any) -> list[str]:
    return list(Step.objects.filter(run__in=runs, **kind).values_list("text", flat=True)[:_MOST_STEPS])


def _other_tasks_with(wanted: list[Term], own: QuerySet[Run]) -> tuple[_Tasks, _Tasks]:
    """The keys of the tasks that hold each term, and of those in which it did not come from the agent."""
    others = Run.objects.filter(agent__in=own.values("agent")).exclude(task_key__in=own.values("task_key"))
    keys = dict(others.order_by("-pk").values_list("pk", "task_key")[:_RUNS_TRIED]) if wanted else {}
    tasks: _Tasks = defaultdict(set)
    sources: _Tasks = defaultdict(set)
    steps = Step.objects.filter(run__in=list(keys)).exclude(kind=Step.Kind.SYSTEM)
    for run, kind, text in steps.values_list("run", "kind", "text").iterator():
        plain, letters = folded(text), squeezed(text)
        for term in wanted:
            if term.key in letters and any(match.whole for match in term.matches(text, plain)):
                tasks[term].add(keys[run])
                if kind in (Step.Kind.USER, Step.Kind.TOOL):
                    sources[term].add(keys[run])
    return tasks, sources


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
