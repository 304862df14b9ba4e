"""What a model's tokens cost: by what its server reported, by an admin's prices, or by the price list.

The list is the one inside the genai-prices package. It is loaded when first needed and never fetched.
"""

import functools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from thrice.llm.usage import Usage

_MILLION = 1_000_000
# Few enough tokens to stay under every surcharge for a long prompt.
_SAMPLE = 1000
# No surcharge in the list begins below this, and its prices change only on the half hour.
_SHORT_PROMPT, _SAME_PRICE_SECONDS = 32_000, 1800
_LONGEST_NAME = 200
_USUAL_TIERS = ("", "auto", "default", "standard")


@dataclass(frozen=True)
class Charge:
    cost: float = 0.0
    # Tokens that no price is known for, and that `cost` therefore leaves out.
    unpriced_input_tokens: int = 0
    unpriced_output_tokens: int = 0


@dataclass(frozen=True)
class Rates:
    """Dollars per million tokens. None is unknown."""

    input: float | None = None
    output: float | None = None
    cached_input: float | None = None
    cache_write: float | None = None

    @property
    def known(self) -> bool:
        return self.input is not None and self.output is not None

    def charge(self, used: Usage) -> Charge:
        parts = [
            (used.input_tokens - used.cached_tokens - used.cache_write_tokens, self.input),
            (used.cached_tokens, self.cached_input),
            (used.cache_write_tokens, self.cache_write),
            (used.output_tokens, self.output),
        ]
        *unpriced_input, unpriced_output = (tokens if price is None else 0 for tokens, price in parts)
        cost = sum(tokens * (price or 0) for tokens, price in parts) / _MILLION
        return Charge(cost, sum(unpriced_input), unpriced_output)


def listed_cost(model: str, used: Usage, address: str = "", at: datetime | None = None) -> float | None:
    """One call's cost in dollars at the list prices of that moment, or None if the model is not listed.

    `address` is the server's. A vendor's own address picks its prices; otherwise the model's name does.
    """
    import genai_prices

    cached = min(used.cached_tokens, used.input_tokens)
    stored = min(used.cache_write_tokens, used.input_tokens - cached)
    counts = genai_prices.Usage(
        input_tokens=used.input_tokens,
        output_tokens=used.output_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=stored,
        cache_write_1h_tokens=min(used.cache_write_1h_tokens, stored),
        web_searches=used.web_searches,
    )
    tier = {"service_tier": used.service_tier, "speed": used.speed}
    for vendor, name in _listings(model.strip(), address):
        with suppress(LookupError, ValueError):
            price = genai_prices.calc_price(
                counts, name, provider_id=vendor, genai_request_timestamp=at, price_context=tier
            )
            return float(price.total_price)
    return None


def cost_by_name(
    model: str, used: Usage, at: datetime | None = None, *, one_call: bool = True
) -> float | None:
    """The listed cost of calls that were made elsewhere. Most are plain ones, which need only the rates."""
    moment = (at or datetime.now(UTC)).timestamp() // _SAME_PRICE_SECONDS * _SAME_PRICE_SECONDS
    if (found := _listed_rates(model[:_LONGEST_NAME], moment)) is None:
        return None
    usual = {used.service_tier, used.speed}.issubset(_USUAL_TIERS)
    plain = usual and not (used.cache_write_1h_tokens or used.web_searches)
    if one_call and not (plain and used.input_tokens < _SHORT_PROMPT):
        return listed_cost(model, used, at=at)
    fee, listed = found
    return fee + listed.charge(used).cost


@functools.lru_cache(1024)
def _listed_rates(model: str, moment: float) -> tuple[float, Rates] | None:
    """The fee for a request and the rates for its tokens."""
    at = datetime.fromtimestamp(moment, UTC)
    if not model or (fee := listed_cost(model, Usage(), at=at)) is None:
        return None
    listed = rates(Rates(), model, at=at)
    # The list has some models with no price at all, and those are unknown too.
    return (fee, listed) if fee or listed.input or listed.output or model.endswith(":free") else None


def _listings(model: str, address: str) -> Iterator[tuple[str | None, str]]:
    """The vendors and names under which the list may have the model, likeliest first."""
    prefix, _, name = model.rpartition("/")
    if vendor := _vendor_at(address):
        yield from ((vendor, model), (vendor, name))
    elif prefix:
        # Gateways write vendor/model, and Google writes models/model.
        yield from ((prefix.rpartition("/")[2], name), ("openrouter", model), (None, model), (None, name))
    elif ":" in model:
        # Bedrock's names end in a version. Any other is Ollama's name:size, which its maker does not bill.
        yield "aws", model
    else:
        yield from ((None, model), ("openai", model), ("aws", model))


@functools.lru_cache(256)
def _vendor_at(address: str) -> str | None:
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return get_snapshot().find_provider(None, None, address).id
    return None


def rates(own: Rates, model: str, address: str = "", at: datetime | None = None) -> Rates:
    """An admin's prices, with the empty ones filled in. A cache's keep their listed ratio to the input's."""

    def listed(**tokens: int) -> float | None:
        cost = listed_cost(model, Usage(**tokens), address, at)  # type: ignore[arg-type]
        return None if cost is None else cost * _MILLION / _SAMPLE

    # Whatever is charged for each request, as opposed to each token.
    if (fee := listed()) is None:
        plain = own.input
        return Rates(plain, own.output, _first(own.cached_input, plain), _first(own.cache_write, plain))
    plain, output, cached, stored = (
        round((listed(**tokens) or 0) - fee, 9)
        for tokens in (
            {"input_tokens": _SAMPLE},
            {"output_tokens": _SAMPLE},
            {"input_tokens": _SAMPLE, "cached_tokens": _SAMPLE},
            {"input_tokens": _SAMPLE, "cache_write_tokens": _SAMPLE},
        )
    )
    price = plain if own.input is None else own.input
    return Rates(
        price,
        _first(own.output, output),
        _first(own.cached_input, price * cached / plain if plain else price),
        _first(own.cache_write, price * stored / plain if plain else price),
    )


def charge(used: Usage, own: Rates, model: str, address: str = "", at: datetime | None = None) -> Charge:
    # A gateway that knows no price reports a cost of 0, so an admin's price outranks that.
    if used.reported_cost or (used.reported_cost == 0 and own == Rates()):
        return Charge(used.reported_cost)
    if own == Rates() and (cost := listed_cost(model, used, address, at)) is not None:
        return Charge(cost)
    if not own.known or used.cached_tokens or used.cache_write_tokens:
        own = rates(own, model, address, at)
    return own.charge(used)


def _first(price: float | None, otherwise: float | None) -> float | None:
    return otherwise if price is None else price
