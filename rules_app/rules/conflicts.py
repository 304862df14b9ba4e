"""Settling two rules that cannot both be followed. Only a person does."""

from collections.abc import Sequence
from datetime import date

from django.db import transaction
from django.db.models import Q, QuerySet

from rules_app.models import Rule, RulePair
from rules_app.rules import scopes, services
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Invalid, Stale
from thrice.core.roles import Actor, Right

_UNSETTLED = (~Q(reason="") | Q(model_sees_conflict=True)) & Q(both_kept=False)


def live_pairs(today: date | None = None) -> QuerySet[RulePair]:
    """Pairs that one run can still be given together."""
    today = today or clock.today()
    return (
        _active_pairs()
        .exclude(older__expires_on__lt=today)
        .exclude(newer__expires_on__lt=today)
        .select_related("older", "newer")
    )


def open_conflicts() -> QuerySet[RulePair]:
    return live_pairs().filter(_UNSETTLED)


def unsettled() -> QuerySet[RulePair]:
    """`open_conflicts`, and those of rules that have expired."""
    return _active_pairs().filter(_UNSETTLED)


def conflicts_of(rule: Rule) -> QuerySet[RulePair]:
    return open_conflicts().filter(Q(older=rule) | Q(newer=rule))


def locked(pair: RulePair, versions: Sequence[int] = ()) -> RulePair:
    """`versions` are those of the older and the newer rule that the person was shown."""
    list(
        Rule.objects.select_for_update(no_key=True)
        .filter(pk__in=[pair.older_id, pair.newer_id])
        .order_by("pk")
        .only("pk")
    )
    current = open_conflicts().filter(pk=pair.pk).first()
    if current is None:
        decided_by = RulePair.objects.get(pk=pair.pk).decided_by
        raise Conflict(
            f"{decided_by} has already settled this conflict."
            if decided_by
            else "These rules no longer conflict."
        )
    if versions and list(versions) != [current.older.version, current.newer.version]:
        raise Stale("One of these rules changed after you opened the conflict. Look at it again.")
    return current


@transaction.atomic
def supersede(actor: Actor, pair: RulePair, winner_id: int | None = None) -> Rule:
    """Retires the other rule, and returns it. By default the higher-ranking rule wins."""
    pair = locked(pair)
    winner, loser = _sides(pair, winner_id)
    _settled(actor, pair, "superseded", by=winner.pk)
    return services.retire_rule(actor, loser)


@transaction.atomic
def merge(actor: Actor, pair: RulePair, text: str) -> Rule:
    pair = locked(pair)
    _settled(actor, pair, "merged")
    return services.merge_rules(actor, *pair.ranked, text)


@transaction.atomic
def narrow(actor: Actor, pair: RulePair, scopes_by_rule: dict[int, dict[str, object]]) -> None:
    pair = locked(pair)
    older, newer = (
        services.edit_rule(actor, rule, None, **scopes_by_rule.get(rule.pk, {}))
        for rule in (pair.older, pair.newer)
    )
    if scopes.overlap(older, newer):
        raise Invalid(
            "Some runs would still be given both. Give them different agents or different tags, or keep both."
        )
    pair.overlaps = False
    _settled(actor, pair, "narrowed")


@transaction.atomic
def keep_both(actor: Actor, pair: RulePair) -> None:
    """It comes back only if the wording of either rule changes."""
    pair = locked(pair)
    pair.both_kept = True
    _settled(actor, pair, "kept")


def _active_pairs() -> QuerySet[RulePair]:
    active = Rule.Status.ACTIVE
    return RulePair.objects.filter(overlaps=True, older__status=active, newer__status=active)


def _sides(pair: RulePair, winner_id: int | None) -> tuple[Rule, Rule]:
    first, second = pair.ranked
    if winner_id not in (None, first.pk, second.pk):
        raise Invalid(f"Choose rule {first.pk} or rule {second.pk}.", "rule")
    return (second, first) if winner_id == second.pk else (first, second)


def _settled(actor: Actor, pair: RulePair, how: str, **details: object) -> None:
    actor.require(Right.CURATE)
    pair.decided_by = actor.name
    pair.save(update_fields=["overlaps", "both_kept", "decided_by"])
    audit.record(actor, f"conflict.{how}", pair, **details)
