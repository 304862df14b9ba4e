"""An erased run's texts, and the rows in which Thrice itself may have quoted them."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Min, Model, Q, QuerySet

from agents_app.models import Effect, Hold, MemoryEntry, Note, Notification, PanelDecision, PipelineRun
from rules_app.delivery.selectors import SEARCH_MEMORY
from rules_app.models import Correction, Decision, Example, Pattern, RuleVersion
from rules_app.rules import examples
from runs_app.models import Attempt, Feedback, Reflection, Run, Step
from thrice.core.models import AnsweredRequest, AuditEntry
from thrice.ops.erasure import columns
from thrice.ops.erasure.reach import Reach
from thrice.ops.erasure.terms import Term, is_erased
from thrice.ops.erasure.writings import SHORTEST

# The parts of a prompt that Thrice fills from other runs.
_RECALLED = ("notes", "memories", "long_term", "examples", "reflections", "effects")
_QUOTED: list[type[Model]] = [
    *(Run, Attempt, Reflection, Correction, Example, Pattern, Effect, Hold),
    *(Feedback, Note, MemoryEntry, PanelDecision, PipelineRun),
]


def quoted(reach: Reach) -> list[tuple[list[Term], list[QuerySet[Any]]]]:
    """A quote anywhere else could be another person's own words, so it is left for the admin to judge."""
    since = reach.rows(Run).aggregate(first=Min("arrived_at"))["first"]
    later = Run.everything.filter(Q(finished_at=None) | Q(finished_at__gte=since))
    recalled = Q(kind=Step.Kind.SYSTEM, name__in=_RECALLED) | Q(name=SEARCH_MEMORY)
    executed = later.filter(source__in=[Run.Source.EXECUTED, Run.Source.QUIET, Run.Source.TRIAL])
    records: list[QuerySet[Any]] = [
        Step.objects.filter(recalled, run__in=executed),
        Notification.objects.filter(created_at__gte=since),
        AnsweredRequest.objects.all(),
        # In the first format, these quoted notes and reasons.
        *(model._base_manager.filter(created_at__gte=since) for model in (AuditEntry, Decision)),
    ]
    # A trial's prompt is among its messages, beside another task's words. So only whole parts of it go.
    trials = later.filter(source=Run.Source.TRIAL)
    prompts = [trials, Step.objects.filter(kind=Step.Kind.SYSTEM, run__in=trials)]
    shown = {*map(examples.as_shown, reach.rows(Example)), *columns.prose_in(reach.rows(MemoryEntry))}
    # Other runs read the lines that these wrote in documents, and repeat them when they rewrite one.
    lines = {text for writing in reach.written for text in writing.texts()}
    readers = [Step.objects.filter(run__in=executed), executed]
    staying = list(RuleVersion.objects.filter(rule__in=reach.rules()).values_list("text", flat=True))
    own = {text for text in _texts(reach) if not any(text in rule for rule in staying)}
    return [(_long(own | lines), records), (_long(shown), prompts), (_long(lines), readers)]


def _texts(reach: Reach) -> Iterator[str]:
    for model in _QUOTED:
        yield from columns.prose_in(reach.rows(model))
    yield from (key for row in reach.rows(Run).values_list("user", "session", "task_key") for key in row)


def _long(texts: set[str]) -> list[Term]:
    """A shorter text turns up in other texts by chance."""
    long = (Term(text) for text in sorted(texts) if len(text) >= SHORTEST and not is_erased(text))
    return [term for term in long if term.searchable]
