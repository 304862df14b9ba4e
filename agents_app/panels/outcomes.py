"""What really came of a decision, and the trust and experience that its panel learns from that.

An outcome comes from a person, an evaluator or a metric, never from the panel itself. It can be
corrected later, so every change of trust is kept, and the later ones can be worked out again.
"""

from django.db import transaction
from django.db.models import Case, F, Q, Value, When

from agents_app.models import DecisionOutcome, PanelDecision, Protocol, Seat, TrustChange
from agents_app.panels import experiences, selectors
from agents_app.panels.protocols import learning, quorum, votes
from rules_app.models import Pattern
from runs_app.models import PANEL_TAG, Outcome
from runs_app.outcomes import selectors as outcome_selectors
from thrice.core import audit, set_aside
from thrice.core.errors import Conflict, Invalid
from thrice.core.models import Loop
from thrice.core.roles import Actor, Right

PASS, FAIL = "pass", "fail"
SUPPORT, OPPOSE = "support", "oppose"
Source, Status = DecisionOutcome.Source, PanelDecision.Status
_ENDED = (Status.DECIDED, Status.ESCALATED)


@transaction.atomic
def record(
    actor: Actor,
    decision: PanelDecision,
    source: str = Source.PERSON,
    *,
    choice: str | None = None,
    success: float | None = None,
) -> PanelDecision:
    """`choice` is the answer that proved right; `success` is how well the decision's own choice worked."""
    actor.require(Right.CURATE if source == Source.PERSON else Right.OPERATE)
    decision = selectors.lock_decision(decision.pk)
    if (choice is None) == (success is None):
        raise Invalid("Give either the `choice` that was right, or the decision’s `success` from 0 to 1.")
    if success is not None and not 0 <= success <= 1:
        raise Invalid("Give a number from 0 to 1.", "success")
    if decision.status not in _ENDED:
        raise Conflict(f"This decision is {decision.status}, so it has no outcome.")
    if success is not None and decision.status != Status.DECIDED:
        raise Conflict("Nothing was chosen, so nothing can have worked. Give the `choice` that was right.")
    right = "" if choice is None else votes.checked_choice(choice, decision.options)
    store(decision, source, actor.name, choice=right, success=success)
    audit.record(actor, "panel.outcome", decision, source=source, success=success)
    return decision


def store(
    decision: PanelDecision, source: str, by: str, *, choice: str = "", success: float | None = None
) -> None:
    """Replaces this source's outcome, or with neither value withdraws it. Hold the decision's lock."""
    before = _effective(decision)
    decision.outcomes.filter(source=source).delete()
    if choice or success is not None:
        decision.outcomes.create(source=source, choice=choice, success=success, recorded_by=by[:200])
    # Learning the same again would freshen its experience, or bring back one that a person removed.
    if _effective(decision) != before:
        learn(decision)


def learn(decision: PanelDecision) -> None:
    """Brings trust and experience into line with the outcome that stands, so a decision counts only once."""
    if decision.status not in _ENDED:
        return
    selectors.lock_panel(decision.panel_id)
    outcome = decision.outcome
    update_trust(decision, outcome)
    if not decision.advisory:
        experiences.remember(decision, _lessons(decision, outcome) if outcome else {})


def update_trust(decision: PanelDecision, outcome: DecisionOutcome | None) -> None:
    """Scores each member's vote against the outcome, replacing any earlier score. Hold the panel's lock."""
    first = _independent_votes(decision)
    known = {change.seat_id: change for change in decision.trust_changes.all()}
    for seat in decision.panel.seats.filter(agent__slug__in=first).select_related("agent"):
        success = None
        if outcome:
            action = outcome.choice or decision.choice
            success = learning.success_of(first[seat.agent.slug], action, outcome.success, decision.options)
        change = known.get(seat.pk)
        if success == (change.success if change else None):
            continue
        change = change or TrustChange(seat=seat, decision=decision, trust=0)
        if success is None:
            TrustChange.objects.filter(pk=change.pk).delete()
        else:
            change.success = success
            change.save()
        _recompute_trust(seat, change.pk)


def follow_verdicts(latest: int | None = None) -> None:
    """A person's verdict on a judged run, or decision on a pattern, is the outcome. Either may change.

    It looks at all decisions, or only at so many of the `latest`.
    """
    judged = Q(attempt=F("run__attempt_count"))
    verdict = Case(
        When(judged & Q(run__verdict=True), then=Value(PASS)),
        When(judged & Q(run__verdict=False), then=Value(FAIL)),
        When(pattern__status=Pattern.Status.APPROVED, then=Value(SUPPORT)),
        When(pattern__status=Pattern.Status.REJECTED, then=Value(OPPOSE)),
        default=Value(""),
    )
    about = PanelDecision.objects.filter(Q(run__isnull=False) | Q(pattern__isnull=False), status__in=_ENDED)
    if latest:
        about = about.filter(pk__in=PanelDecision.objects.order_by("-pk").values("pk")[:latest])
    about = set_aside.skip(Loop.VERDICTS, about)
    changed = about.annotate(verdict=verdict).exclude(verdict_seen=F("verdict")).order_by("pk")
    for pk, said, of_run, of_pattern in changed.values_list(
        "pk", "verdict", "run__verdict_by", "pattern__decided_by"
    ):
        with set_aside.on_error(Loop.VERDICTS, PanelDecision, pk), transaction.atomic():
            decision = selectors.lock_decision(pk)
            PanelDecision.objects.filter(pk=pk).update(verdict_seen=said)
            by = (of_run or of_pattern or "") if said else decision.ruled_by
            store(decision, Source.PERSON, by, choice=said or decision.ruling)


def follow_measurement(reading: Outcome) -> None:
    """A run's measured result is an outcome for each panel that learns from that metric.

    It goes to the panel's latest decision that judged the run, or was made on its task before it began.
    """
    run, metric = reading.run, reading.metric
    judged = Q(run=run, attempt=run.attempt_count)
    led_to = Q(run=None, pattern=None, settled_at__lte=run.created_at)
    found = PanelDecision.objects.filter(
        judged | led_to, task_key=run.task_key, status=Status.DECIDED, panel__metric=metric.name
    )
    latest = dict(found.order_by("pk").values_list("panel", "pk"))
    if not latest or PANEL_TAG in run.tags:
        return
    values = list(outcome_selectors.standing().filter(run=run, metric=metric).values_list("value", flat=True))
    # To avoid deadlocks, all decisions are locked before `store` locks any panel.
    for decision in [selectors.lock_decision(pk) for _, pk in sorted(latest.items())]:
        if not values:
            store(decision, Source.METRIC, metric.name)
            continue
        mean, target = sum(values) / len(values), decision.panel.metric_target
        met, by = mean <= target if metric.lower_is_better else mean >= target, f"{metric} of run {run.pk}"
        if decision.run_id:
            store(decision, Source.METRIC, by, choice=PASS if met else FAIL)
        else:
            store(decision, Source.METRIC, by, success=float(met))


def _effective(decision: PanelDecision) -> tuple[str, float | None] | None:
    outcome = decision.outcome
    return (outcome.choice, outcome.success) if outcome else None


def _lessons(decision: PanelDecision, outcome: DecisionOutcome) -> dict[str, float]:
    """How well each answer did, from 0 to 1."""
    if outcome.success is not None:
        return {decision.choice: outcome.success}
    mistaken = decision.choice and not votes.same(decision.choice, outcome.choice)
    return {outcome.choice: 1.0} | ({decision.choice: 0.0} if mistaken else {})


def _independent_votes(decision: PanelDecision) -> dict[str, str]:
    """Each member's first choice, unless it had by then read another's."""
    cast = list(selectors.own_votes(decision).select_related("round"))
    if decision.protocol == Protocol.QUORUM:
        alone = [
            turn
            for turn in cast
            if turn.member == turn.round.proposer
            or not quorum.shows_proposal(decision.terms, turn.round.number)
        ]
    else:
        alone = [turn for turn in cast if turn.round_id == cast[0].round_id]
    return {turn.member: turn.choice for turn in reversed(alone)}


def _recompute_trust(seat: Seat, since: int) -> None:
    before = seat.changes.filter(pk__lt=since).order_by("pk").last()
    seat.trust = before.trust if before else learning.FIRST_TRUST
    later = list(seat.changes.filter(pk__gte=since).order_by("pk"))
    for change in later:
        seat.trust = change.trust = learning.trust_after(seat.trust, change.success)
    TrustChange.objects.bulk_update(later, ["trust"], batch_size=200)
    seat.save(update_fields=["trust"])
