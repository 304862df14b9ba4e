"""An erased run's words: those that go with it wherever Thrice quoted them, and those to search for next."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Min, Model, Q, QuerySet

from agents_app.models import Effect, Hold, MemoryEntry, Note, Notification, PanelDecision, PipelineRun
from rules_app.delivery.selectors import SEARCH_MEMORY
from rules_app.language import particulars
from rules_app.models import Correction, Decision, Example, Pattern, Receipt, RuleVersion
from runs_app.models import Attempt, Outcome, Reflection, Run, Step
from thrice.core.models import AnsweredRequest, AuditEntry
from thrice.ops.erasure import columns
from thrice.ops.erasure.reach import Reach
from thrice.ops.erasure.terms import ERASED, Term, squeezed
from thrice.ops.erasure.writings import SHORTEST

_QUOTED: list[type[Model]] = [
    *(Run, Attempt, Reflection, Correction, Example, Pattern, Effect, Hold),
    *(Note, MemoryEntry, PanelDecision, PipelineRun),
]
# The kinds of particular that point to one person, unlike a date or an amount.
_PERSONAL = ("name", "email", "phone", "iban", "card")
_MOST_CLUES = 50
_MOST_STEPS = 200
_SENTENCE = range(30, 300)


def quoted(reach: Reach) -> list[tuple[list[Term], list[QuerySet[Any]]]]:
    """Texts of the runs, each group with the rows in which Thrice itself may have repeated them.

    A quote anywhere else could be another person's own words, so it is left for the admin to judge.
    """
    since = reach.rows(Run).aggregate(first=Min("created_at"))["first"]
    later = Run.everything.filter(Q(finished_at=None) | Q(finished_at__gte=since))
    # These two parts of a prompt hold the instructions, playbooks and rules, which stay.
    recalled = Q(kind=Step.Kind.SYSTEM) & ~Q(name__in=["prompt", "sections"]) | Q(name=SEARCH_MEMORY)
    executed = later.filter(source__in=[Run.Source.EXECUTED, Run.Source.QUIET, Run.Source.TRIAL])
    records: list[QuerySet[Any]] = [
        Step.objects.filter(recalled, run__in=executed),
        # A trial's run has its prompt among its messages.
        later.filter(source=Run.Source.TRIAL),
        Receipt.objects.filter(run__in=later),
        *(
            model._base_manager.filter(created_at__gte=since)
            for model in (AuditEntry, Decision, Notification)
        ),
        AnsweredRequest.objects.all(),
    ]
    # Other runs read the lines that these wrote in documents, and repeat them when they rewrite one.
    lines = {text for writing in reach.written for text in writing.texts()}
    readers = [Step.objects.filter(run__in=executed), executed]
    staying = list(RuleVersion.objects.filter(rule__in=reach.rules()).values_list("text", flat=True))
    own = {text for text in _texts(reach) if not any(text in rule for rule in staying)}
    return [(_long(own | lines), records), (_long(lines), readers)]


def clues(runs: list[int]) -> list[str]:
    """What would give these runs' customer away elsewhere, the surest first."""
    own = Run.everything.filter(pk__in=runs, erased_at=None).exclude(source=Run.Source.TRIAL)

    def steps(**kind: Any) -> list[str]:
        return list(Step.objects.filter(run__in=own, **kind).values_list("text", flat=True)[:_MOST_STEPS])

    keys = [key for row in own.values_list("user", "session", "task_key") for key in row]
    texts = [text for row in own.values_list("task", "output") for text in row]
    personal = [
        *_particulars([*texts, *steps(kind=Step.Kind.USER)], (*_PERSONAL, "address", "id", "url")),
        # Most ids and addresses in a tool's result are those of products, flights and shops.
        *_particulars(steps(kind=Step.Kind.TOOL), _PERSONAL),
    ]
    lines = [line for text in texts for line in text.splitlines() if len(line) in _SENTENCE]
    # What the agent is told on every task, such as its company's name, is no one customer's.
    told = squeezed(" ".join(steps(kind=Step.Kind.SYSTEM, name__in=["", "prompt", "sections"])))
    guessed = [text for text in [*personal, *_own_tags(runs), *lines[:4]] if squeezed(text) not in told]
    distinct: dict[str, str] = {}
    for text in [*keys, *guessed]:
        if (term := Term(" ".join(text.split()))).searchable and not _is_erased(text):
            distinct.setdefault(term.letters, term.text)
    return list(distinct.values())[:_MOST_CLUES]


def _particulars(texts: list[str], kinds: tuple[str, ...]) -> list[str]:
    found = [each for text in dict.fromkeys(texts) for each in particulars.find(text)]
    return [each.text for kind in kinds for each in found if each.kind == kind]


def _own_tags(runs: list[int]) -> list[str]:
    """The tags that no other run or outcome has."""
    tagged = [(Run.everything.all(), Q(pk__in=runs)), (Outcome.objects.all(), Q(run__in=runs))]
    tags = {
        tag
        for rows, own in tagged
        for tags in rows.filter(own).values_list("tags", flat=True)
        for tag in tags
    }
    return [
        tag
        for tag in sorted(tags)
        if not any(rows.exclude(own).filter(tags__has=tag).exists() for rows, own in tagged)
    ]


def _texts(reach: Reach) -> Iterator[str]:
    for model in _QUOTED:
        yield from columns.prose_in(reach.rows(model))
    yield from (key for row in reach.rows(Run).values_list("user", "session", "task_key") for key in row)


def _long(texts: set[str]) -> list[Term]:
    """A shorter text turns up in other texts by chance."""
    long = (Term(text) for text in sorted(texts) if len(text) >= SHORTEST and not _is_erased(text))
    return [term for term in long if term.searchable]


def _is_erased(text: str) -> bool:
    return text == ERASED or text.startswith("erased-")
