"""The list of runs as its page shows it: in order of time, counted, and with what tells the runs apart."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, Q, Subquery, Sum

from runs_app.failures import selectors as failures
from runs_app.failures.expected_calls import only_reads
from runs_app.models import Feedback, Run, Sign, Status
from runs_app.runs import selectors, snippets
from runs_app.runs.rollups import run_counts
from thrice.core.derived.hits import first_keys, newest, walked
from thrice.core.redaction import mask_identifier
from thrice.core.search import check_status

Filters = dict[str, Any]
# How a row names what went wrong with a tool.
_FAULTS = {
    Sign.Kind.MISSING_CALL: "missed",
    Sign.Kind.UNEXPECTED_CALL: "unexpected",
    Sign.Kind.WRONG_ARGUMENTS: "wrong arguments",
    Sign.Kind.TOOL_ERROR: "error",
}
_MOST_TOOLS = 2


@dataclass
class Details:
    """What a row shows besides the run's own columns."""

    # Each with what went wrong with it, if anything did.
    tools: list[tuple[str, str]] = field(default_factory=list)
    thumb: bool | None = None
    found: Sequence[snippets.Snippet] = ()
    # The step that the filters are about.
    step: int | None = None


def counts(filters: Filters) -> dict[str, int]:
    """By status, the runs that the other filters match. A status that none of them has is left out."""
    check_status(filters.get("status", ""), Status.values)
    others = {name: value for name, value in filters.items() if value and name != "status"}
    kept = run_counts(mask_identifier(others.get("agent", ""))).values_list("status").annotate(Sum("runs"))
    found = {status: runs for status, runs in kept if runs}
    if others.keys() - {"agent"}:
        runs = walked(selectors.runs(**others), narrow=_narrow(others))
        found = runs.aggregate(**{status: Count("pk", filter=Q(status=status)) for status in found})
    return {status: int(found[status]) for status in Status.values if found.get(status)}


def ids(filters: Filters, after: int, count: int) -> list[int]:
    """The latest first, from below the run `after`. An imported run takes its place by its own time."""
    rows = selectors.runs(**filters)
    if after:
        began = Subquery(Run.everything.filter(pk=after).values("created_at"))
        rows = rows.filter(Q(created_at__lt=began) | Q(pk__lt=after), created_at__lte=began)
    return first_keys(rows.order_by("-created_at", "-pk"), count, narrow=_narrow(filters))


def ids_by_arrival(filters: Filters, after: int, count: int) -> list[int]:
    """For the API, where a program that polls must find whatever is new at the top."""
    rows = selectors.runs(**filters).values_list("pk", flat=True)
    return newest(rows.filter(pk__lt=after) if after else rows, count)


def _narrow(filters: Filters) -> bool:
    """Each of these leaves only a few runs."""
    return any(filters.get(name) for name in ("task_key", "session", "user"))


def details(runs: Sequence[int], filters: Filters) -> dict[int, Details]:
    found = {run: Details() for run in runs}
    for run, good in Feedback.standing.filter(run__in=runs).values_list("run", "good"):
        found[run].thumb = good
    for run, matches in snippets.of(runs, filters.get("q", "")).items():
        found[run].found = matches
    signs = defaultdict(list)
    for sign in (
        failures.signs()
        .filter(run__in=runs)
        .values_list("run", "kind", "subject", "step", "status", named=True)
    ):
        signs[sign.run].append(sign)
    asked = [(kind, str(filters[name])) for name, kind in selectors.SHOWN.items() if filters.get(name)]
    usual = Counter(sign.subject for some in signs.values() for sign in some if sign.kind == Sign.Kind.CALLED)
    for run, some in signs.items():
        found[run].tools = _tools(some, usual)[:_MOST_TOOLS]
        found[run].step = next((sign.step for sign in some if (sign.kind, sign.subject) in asked), None)
    return found


def _tools(signs: list[Any], usual: Counter[str]) -> list[tuple[str, str]]:
    """What went wrong in a run that did not succeed, and then the tools that the other rows call least."""
    tools: dict[str, str] = {}
    for kind, fault in _FAULTS.items():
        for sign in signs:
            if sign.kind == kind and sign.status != Status.SUCCEEDED:
                tools.setdefault(sign.subject, fault)
    # A task can often be done with other look-ups than those expected, so faults of changes come first.
    tools = dict(sorted(tools.items(), key=lambda each: only_reads(each[0])))
    called = [sign.subject for sign in signs if sign.kind == Sign.Kind.CALLED and sign.subject not in tools]
    return [*tools.items(), *((name, "") for name in sorted(called, key=lambda name: (usual[name], name)))]
