"""Finds patterns: by filter, by id, and by likeness to a note or to another pattern."""

from collections.abc import Collection

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.http import Http404

from rules_app.language.ngrams import rank
from rules_app.language.notes import gist
from rules_app.models import Comment, Correction, Evidence, Mark, NearMiss, Pattern
from thrice.core.errors import Conflict, Invalid
from thrice.core.search import matching

# The workspace setting that says why grouping is using n-grams, if it is.
FALLBACK_NOTE = "grouping_fallback"
_LISTED = (*Pattern.UNDECIDED, Pattern.Status.APPROVED, Pattern.Status.REJECTED)
_COMPARED = 2000
_NEAR = 0.15


def find(agent: str = "", status: str = "", q: str = "") -> QuerySet[Pattern]:
    """Those nearest to a decision come first. `open` stands for gathering and ready."""
    found = Pattern.objects.defer("summary").filter(**({"agent": agent} if agent else {}))
    if status == "open":
        found = found.filter(status__in=Pattern.UNDECIDED)
    elif status in _LISTED:
        found = found.filter(status=status)
    elif status:
        raise Invalid(f"Choose from open, {', '.join(_LISTED)}.", "status")
    # "ready" sorts after "gathering", and an index serves that order.
    ready_first = "-status" if status else Case(When(status=Pattern.Status.READY, then=0), default=1)
    return matching(found, q, "text").order_by(ready_first, "-data_points", "-pk")


def current(pk: int) -> Pattern:
    """The pattern with this id, or the one that its evidence has gone to."""
    pattern = Pattern.everything.filter(pk=pk).first()
    while pattern and pattern.status == Pattern.Status.MERGED:
        pattern = pattern.merged_into
    if pattern is None:
        raise Http404(f"There is no pattern {pk}.")
    return pattern


def unmerged(pk: int) -> Pattern:
    """For a change, which must not fall on another pattern than the one that was read."""
    if (pattern := current(pk)).pk != pk:
        raise Conflict(f"Pattern {pk} has been merged into pattern {pattern.pk}.")
    return pattern


def nearest(agent: str, text: str, limit: int = 3) -> list[Pattern]:
    """The agent's patterns that share most wording with a note, or its kind of fault. Best first."""
    found = list(_made_of_notes(agent)[:_COMPARED])
    note, gists = gist(text), [gist(each.text) for each in found]
    scores = {
        at: score + _NEAR * bool(note.faults & gists[at].faults)
        for at, score in rank(note.text, [each.text for each in gists])
    }
    return [found[at] for at in sorted(scores, key=lambda at: -scores[at])[:limit] if scores[at] >= _NEAR]


def neighbours(pattern: Pattern) -> list[Pattern]:
    """The agent's other patterns, most like this one first, as places to move evidence to."""
    others = list(_made_of_notes(pattern.agent).exclude(pk=pattern.pk)[:_COMPARED])
    return [others[at] for at, _ in rank(pattern.text, [other.text for other in others])[:40]]


def near_misses(pattern: Pattern) -> QuerySet[NearMiss]:
    """Notes in other open patterns that would add a point here, the most alike first."""
    return (
        pattern.near_misses.filter(
            Q(evidence__correction=None)
            | Q(evidence__correction__withdrawn=False, evidence__correction__rule=None),
            dismissed=False,
            evidence__pattern__status__in=Pattern.UNDECIDED,
        )
        .exclude(evidence__task_key__in=pattern.evidence.values("task_key"))
        .select_related("evidence")
        .defer("evidence__vector")
        .order_by("-score")[:3]
    )


def found_in_calls(patterns: Collection[Pattern]) -> set[int]:
    """The ids of those that Thrice drew from tool calls alone, and that no person has written or gathered."""
    others = Evidence.objects.filter(pattern=OuterRef("pk")).exclude(kind=Evidence.Kind.FINDING)
    own = Pattern.objects.filter(~Exists(others), pk__in=[each.pk for each in patterns], arranged=False)
    return set(own.values_list("pk", flat=True))


def touched(patterns: QuerySet[Pattern]) -> QuerySet[Pattern]:
    """Those on which a person has had a say. Grouping takes nothing out of them."""
    said = Q(decided_at__isnull=False) | Q(points_when_decided__gt=0) | Q(arranged=True)
    for about in (Comment, Mark):
        said |= Q(pk__in=about.objects.filter(kind="pattern").values("item_id"))
    for asked in ("trials", "opinions", "playbook_edits"):
        said |= Q(pk__in=patterns.filter(**{f"{asked}__isnull": False}).values("pk"))
    return patterns.filter(said)


def supporting_corrections(pattern: Pattern) -> QuerySet[Correction]:
    return (
        Correction.objects.filter(evidence__pattern=pattern, evidence__opposes=False, evidence__unsure="")
        .select_related("run")
        .order_by("pk")
    )


def _made_of_notes(agent: str) -> QuerySet[Pattern]:
    return (
        Pattern.objects.filter(agent=agent, measured=False).defer("summary").order_by("-data_points", "-pk")
    )
