"""Keeps an agent's measured patterns in step with its outcomes. Only workers import this: it needs numpy."""

from collections.abc import Callable
from functools import cache
from statistics import median

from django.db import transaction

from rules_app.language.rewording import singles_somebody_out
from rules_app.models import (
    CONFIDENCE_NEEDED,
    DATA_POINTS_NEEDED,
    Analysis,
    Evidence,
    Pattern,
    Rule,
    TagProposal,
    TagResult,
)
from rules_app.patterns import counts
from rules_app.patterns.analysis import contrasts, selectors
from rules_app.patterns.analysis.contrasts import Contrast, Reading
from runs_app.models import Metric, Status
from runs_app.outcomes import selectors as outcome_selectors
from runs_app.outcomes.readings import amount, is_dated
from thrice.core import audit, clock, locks, set_aside
from thrice.core.models import Loop
from thrice.core.roles import SYSTEM

CATEGORY = "What works"


def catch_up() -> None:
    """One worker does it at a time."""
    if not _waiting():
        return
    with locks.kept_alive("analysing") as renew:
        if renew:
            for agent in _waiting():
                with set_aside.on_error(Loop.ANALYSIS, Analysis, agent):
                    _analyse(agent, renew)


def _waiting() -> list[str]:
    agents = selectors.waiting()
    resting = set_aside.resting(Loop.ANALYSIS, Analysis) if agents else set()
    return [agent for agent in agents if agent not in resting]


def _analyse(agent: str, renew: Callable[[], bool]) -> None:
    # Read first, so that an outcome that arrives meanwhile is left for the next round.
    changes, lower = Analysis.objects.get(agent=agent).changes, selectors.reversed_metrics()
    proposals = list(
        TagProposal.objects.filter(pattern__agent=agent)
        .select_related("metric")
        .defer("tagged", "rest")
        .order_by("pk")
    )
    found = contrasts.compare(
        _readings(agent),
        tasks_needed=DATA_POINTS_NEEDED,
        confidence_needed=CONFIDENCE_NEEDED,
        lower_is_better=lower,
        known=[
            (each.metric.name, each.tag)
            for each in proposals
            if (each.higher != each.better) == (each.metric.name in lower)
        ],
    )
    metrics = Metric.objects.in_bulk(field_name="name")
    by_tag = {(contrast.metric, contrast.tag): contrast for contrast in found}
    with transaction.atomic():
        if not renew():
            return
        claims = {(each.metric.name, each.tag, each.higher, each.better): each for each in proposals}
        for contrast in found:
            is_new = contrast.stands_out and _claim(contrast) not in claims
            if is_new and not singles_somebody_out(_wording(contrast, metrics[contrast.metric])):
                claims[_claim(contrast)] = _propose(agent, contrast, metrics[contrast.metric])
        for (metric, tag, *_), proposal in claims.items():
            _update(proposal, by_tag.get((metric, tag)))
        TagResult.objects.filter(agent=agent).delete()
        TagResult.objects.bulk_create(
            _result(agent, contrast, metrics[contrast.metric], claims.get(_claim(contrast)))
            for contrast in found
        )
        Analysis.objects.filter(agent=agent).update(
            changes_seen=changes, reversed_metrics=lower, done_at=clock.now()
        )


def _readings(agent: str) -> list[Reading]:
    """An outcome with no tags of its own takes its run's. A date is no tag to prefer or avoid."""
    rows = (
        outcome_selectors.standing()
        .filter(agent=agent)
        .exclude(run__status=Status.ERRORED)
        .values_list("pk", "run", "run__task_key", "metric__name", "value", "tags", "run__tags")
    )
    usable = cache(lambda *tags: frozenset(tag for tag in tags if not is_dated(tag)))
    return [
        Reading(pk, run, key, metric, value, usable(*own) or usable(*inherited))
        for pk, run, key, metric, value, own, inherited in rows
    ]


def _claim(contrast: Contrast) -> tuple[str, str, bool, bool]:
    return contrast.metric, contrast.tag, contrast.higher, contrast.better


def _wording(contrast: Contrast, metric: Metric) -> str:
    name, _, value = contrast.tag.partition(":")
    what = f"the {name} “{value}”" if name and value else f"“{contrast.tag}”"
    verb, how = ("Prefer", "better") if contrast.better else ("Avoid", "worse")
    return f"{verb} {what}, which has done {how} than the rest on {metric}."


def _propose(agent: str, contrast: Contrast, metric: Metric) -> TagProposal:
    text = _wording(contrast, metric)
    pattern = Pattern.objects.create(agent=agent, text=text, category=CATEGORY, measured=True)
    audit.record(SYSTEM, "pattern.proposed", pattern, confidence=round(contrast.confidence, 3))
    return TagProposal.objects.create(
        pattern=pattern, metric=metric, tag=contrast.tag, higher=contrast.higher, better=contrast.better
    )


def _update(proposal: TagProposal, contrast: Contrast | None) -> None:
    """A decided pattern keeps the evidence that it was decided on, so a rejected one stays quiet."""
    pattern = counts.locked(proposal.pk)
    if not (pattern.undecided or (pattern.rule and pattern.rule.status == Rule.Status.RETIRED)):
        return
    holds = contrast and (contrast.higher, contrast.better) == (proposal.higher, proposal.better)
    pattern.confidence = contrast.confidence if contrast and holds else 0
    if contrast:
        proposal.compared = contrast.compared
        proposal.tagged, proposal.rest = (
            [(reading.run_id, reading.value) for reading in side.values()]
            for side in (contrast.sides.tagged, contrast.sides.rest)
        )
        proposal.save(update_fields=["compared", "tagged", "rest"])
        _cite(pattern, proposal, contrast)
    elif pattern.undecided:
        # Too few readings are left to compare.
        proposal.tagged, proposal.rest = [], []
        proposal.save(update_fields=["tagged", "rest"])
        pattern.evidence.all().delete()
    counts.tally(pattern)


def _cite(pattern: Pattern, proposal: TagProposal, contrast: Contrast) -> None:
    """Each tagged task is evidence for or against, unless it ties with the rest."""
    wanted = {
        (reading.id, (lean > 0) != proposal.higher): reading
        for reading, lean in contrast.sides.leanings()
        if lean
    }
    cited = {
        (outcome, opposes): pk
        for pk, outcome, opposes in pattern.evidence.values_list("pk", "outcome", "opposes")
    }
    Evidence.objects.filter(pk__in=[pk for key, pk in cited.items() if key not in wanted]).delete()
    Evidence.objects.bulk_create(
        Evidence(
            pattern=pattern,
            kind=Evidence.Kind.OUTCOME,
            outcome_id=outcome,
            run_id=reading.run_id,
            agent=pattern.agent,
            task_key=reading.task_key,
            text=f"{reading.metric}: {amount(reading.value)}",
            lesson=pattern.text,
            opposes=opposes,
        )
        for (outcome, opposes), reading in wanted.items()
        if (outcome, opposes) not in cited
    )


def _result(agent: str, contrast: Contrast, metric: Metric, proposal: TagProposal | None) -> TagResult:
    tagged, rest = contrast.sides.tagged.values(), contrast.sides.rest.values()
    return TagResult(
        agent=agent,
        metric=metric,
        tag=contrast.tag,
        better=contrast.better,
        tasks=len(tagged),
        tasks_in_rest=len(rest),
        median=median(reading.value for reading in tagged),
        median_of_rest=median(reading.value for reading in rest),
        confidence=contrast.confidence,
        explained=contrast.explained,
        stands_out=contrast.stands_out,
        pattern_id=proposal.pk if proposal else None,
    )
