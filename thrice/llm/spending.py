"""What model calls cost, the ledger of it, and the workspace's daily cap."""

from dataclasses import asdict, dataclass
from datetime import date, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet, Sum

from thrice.core import audit, clock, workspace
from thrice.core.errors import Invalid
from thrice.core.roles import Actor
from thrice.llm import prices
from thrice.llm.chat import Busy
from thrice.llm.models import Provider, Spending
from thrice.llm.usage import Usage

BAD_CAP = "The daily cap is a number of dollars from 0 to 1,000,000,000, or empty for none."
# What the cap takes tokens without a price to cost: as much as a very expensive model's.
ASSUMED = prices.Rates(input=15, output=75)
CAP_PROBLEM = "spending-cap"
_CAP = "daily_spending_cap"
_LOOK_AGAIN_SECONDS = 30
_RECENT_DAYS = 7
_UNPRICED = Q(unpriced_input_tokens__gt=0) | Q(unpriced_output_tokens__gt=0)


@dataclass(frozen=True)
class Today:
    day: date
    spent: float
    daily_cap: float | None
    # What the cap counts, on top of `spent`, for the tokens that had no price.
    assumed: float

    @property
    def counted(self) -> float:
        # Without rounding, ten calls at $0.10 would fall just short of a cap of $1.
        return round(self.spent + self.assumed, 9)

    @property
    def reached(self) -> bool:
        return self.daily_cap is not None and self.counted >= self.daily_cap

    @property
    def summary(self) -> str:
        """Why calls wait, once the cap is reached."""
        cap = self.daily_cap or 0
        said = f"The daily spending cap of {dollars(cap)} is reached"
        if self.assumed:
            said += f": {dollars(self.spent)} was spent, and {dollars(self.assumed)} is assumed"
            return f"{said} for models that have no price."
        return f"{said}: {dollars(self.spent)} was spent." if self.spent > cap else f"{said}."

    @property
    def unpriced(self) -> list[str]:
        """The providers that have no price, less those whose servers have lately said what each call cost."""
        recent = ledger(_RECENT_DAYS).filter(calls__gt=F("failed_calls"))
        counted = recent.filter(cost__gt=0).exclude(provider__in=recent.filter(_UNPRICED).values("provider"))
        real = Provider.objects.exclude(kind=Provider.Kind.SCRIPTED).order_by("name")
        return [one.name for one in real.exclude(name__in=counted.values("provider")) if not one.priced]

    @property
    def assumed_for(self) -> list[str]:
        """The providers whose calls make up `assumed`."""
        lines = Spending.objects.filter(_UNPRICED, day=self.day)
        return sorted(set(lines.values_list("provider", flat=True)))


def charge(provider: Provider, used: Usage, model: str = "") -> prices.Charge:
    """`model` is the name that the server gave, which tells more than a deployment's name or an alias."""
    if provider.scripted:
        return prices.Charge()
    for name in dict.fromkeys([model or provider.model, provider.model]):
        found = prices.charge(used, provider.own_rates, name, provider.base_url, clock.now())
        if not (found.unpriced_input_tokens or found.unpriced_output_tokens):
            break
    return found


def dollars(amount: float, unpriced_tokens: int = 0) -> str:
    """In cents, or finer for an amount that cents would misstate."""
    if unpriced_tokens:
        return f"over {dollars(amount)}" if amount >= 0.0001 else "No price"
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}".removesuffix("0").removesuffix("0") if amount < 0.1 else f"${amount:,.2f}"


def today() -> Today:
    return _today(workspace.get(_CAP))


def _today(cap: float | None) -> Today:
    day = clock.today()
    sums = Spending.objects.filter(day=day).aggregate(
        spent=Sum("cost", default=0.0),
        taken=Sum("unpriced_input_tokens", default=0),
        written=Sum("unpriced_output_tokens", default=0),
    )
    assumed = ASSUMED.charge(Usage(sums["taken"], sums["written"])).cost
    return Today(day, round(sums["spent"], 9), cap, round(assumed, 9))


def ledger(days: int) -> QuerySet[Spending]:
    return Spending.objects.filter(day__gt=clock.today() - timedelta(days=days))


def check_cap() -> None:
    cap = workspace.get(_CAP)
    if cap is not None and (found := _today(cap)).reached:
        raise Busy(
            f"{found.summary} Model calls go on tomorrow, or once an admin raises the cap.",
            _LOOK_AGAIN_SECONDS,
        )


def problems() -> dict[str, str]:
    """What health says of the cap, by a key that stays the same. A cap of 0 is a deliberate stop."""
    if not (cap := workspace.get(_CAP)):
        return {}
    found, told = _today(cap), {}
    if found.reached:
        told[CAP_PROBLEM] = (
            f"{found.summary} Model calls wait until tomorrow, or until an admin raises the cap."
        )
    if found.assumed:
        told["unpriced-models"] = (
            f"No price is known for {', '.join(found.assumed_for)}, so the daily cap assumes a high one. "
            "Enter prices under Settings → Models, or 0 for a free model."
        )
    return told


@transaction.atomic
def set_cap(actor: Actor, cap: float | None) -> None:
    if cap is not None and not 0 <= cap <= 1e9:
        raise Invalid(BAD_CAP, "daily_cap")
    if cap != (old := workspace.get(_CAP)):
        workspace.put(_CAP, cap)
        before, after = ("none" if amount is None else dollars(amount) for amount in (old, cap))
        audit.record(actor, "spending_cap.changed", "Daily spending cap", daily_cap=f"{before} → {after}")


def record(provider: Provider, purpose: str, used: Usage, charged: prices.Charge, *, failed: bool) -> None:
    """Adds a try to today's line of the ledger. The database does the sums, since workers share a line."""
    key: dict[str, Any] = {"day": clock.today(), "provider": provider.name, "purpose": purpose}
    added = asdict(charged) | {
        "calls": 1,
        "failed_calls": int(failed),
        "estimated_calls": int(used.estimated),
        "input_tokens": used.input_tokens,
        "output_tokens": used.output_tokens,
    }
    sums = {name: F(name) + amount for name, amount in added.items() if amount}
    line = Spending.objects.filter(**key)
    if not line.update(**sums):
        Spending.objects.get_or_create(**key)
        line.update(**sums)


def settle(provider: Provider, former_name: str) -> None:
    """Gives today's unpriced tokens the prices that an admin has just entered, so the cap assumes no more."""
    if provider.input_price is not None and provider.output_price is not None:
        cost = F("unpriced_input_tokens") * provider.input_price
        cost += F("unpriced_output_tokens") * provider.output_price
        Spending.objects.filter(
            _UNPRICED, day=clock.today(), provider__in=[provider.name, former_name]
        ).update(cost=F("cost") + cost / 1e6, unpriced_input_tokens=0, unpriced_output_tokens=0)
