"""What model calls cost, the ledger of it, and the workspace's daily cap."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet, Sum

from thrice.core import audit, clock, workspace
from thrice.core.errors import Invalid
from thrice.core.roles import Actor
from thrice.llm.chat import Busy, Reply
from thrice.llm.models import Provider, Spending

BAD_CAP = "The daily cap is a number of dollars from 0 to 1,000,000,000, or empty for none."
_CAP = "daily_spending_cap"
_LOOK_AGAIN_SECONDS = 30


@dataclass(frozen=True)
class Today:
    day: date
    spent: float
    daily_cap: float | None

    @property
    def reached(self) -> bool:
        return self.daily_cap is not None and self.spent >= self.daily_cap

    @property
    def unpriced(self) -> list[str]:
        """The providers whose calls the cap cannot count in full."""
        real = Provider.objects.exclude(kind=Provider.Kind.SCRIPTED).order_by("name")
        return [provider.name for provider in real if not provider.priced]


def cost(provider: Provider, reply: Reply) -> float:
    plain = provider.input_price or 0
    parts = [
        (max(0, reply.input_tokens - reply.cached_tokens - reply.cache_write_tokens), plain),
        (reply.cached_tokens, provider.cached_input_price),
        (reply.cache_write_tokens, provider.cache_write_price),
        (reply.output_tokens, provider.output_price or 0),
    ]
    return sum(tokens * (plain if price is None else price) for tokens, price in parts) / 1_000_000


def dollars(amount: float) -> str:
    """In cents, or finer for an amount that cents would misstate."""
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}".removesuffix("0").removesuffix("0") if amount < 0.1 else f"${amount:,.2f}"


def today() -> Today:
    return _today(workspace.get(_CAP))


def _today(cap: float | None) -> Today:
    day = clock.today()
    spent = Spending.objects.filter(day=day).aggregate(spent=Sum("cost"))["spent"] or 0.0
    # Without rounding, ten calls at $0.10 would fall just short of a cap of $1.
    return Today(day, round(spent, 9), cap)


def ledger(days: int) -> QuerySet[Spending]:
    return Spending.objects.filter(day__gt=clock.today() - timedelta(days=days))


def check_cap() -> None:
    cap = workspace.get(_CAP)
    if cap is not None and _today(cap).reached:
        raise Busy(
            f"The daily spending cap of {dollars(cap)} is reached. "
            "Model calls go on tomorrow, or once an admin raises it.",
            _LOOK_AGAIN_SECONDS,
        )


@transaction.atomic
def set_cap(actor: Actor, cap: float | None) -> None:
    if cap is not None and not 0 <= cap <= 1e9:
        raise Invalid(BAD_CAP, "daily_cap")
    if cap != (old := workspace.get(_CAP)):
        workspace.put(_CAP, cap)
        before, after = ("none" if amount is None else dollars(amount) for amount in (old, cap))
        audit.record(actor, "spending_cap.changed", "Daily spending cap", daily_cap=f"{before} → {after}")


def record(reply: Reply, purpose: str) -> None:
    """Adds a call to today's line of the ledger. The database does the sums, since workers share a line."""
    key: dict[str, Any] = {"day": clock.today(), "provider": reply.provider, "purpose": purpose}
    sums = {name: F(name) + getattr(reply, name) for name in ("input_tokens", "output_tokens", "cost")}
    sums["calls"] = F("calls") + 1
    line = Spending.objects.filter(**key)
    if not line.update(**sums):
        Spending.objects.get_or_create(**key)
        line.update(**sums)
