import copy
from datetime import date
from typing import Annotated, Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Query, Schema
from pydantic import FiniteFloat

from thrice.core.api import Body, Count, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right
from thrice.llm import services, spending
from thrice.llm.models import Provider

router = Router()


Kind = Literal["openai", "anthropic"]


class ProviderOptions(Body):
    api_key_env: str | None = None
    max_tokens_field: str | None = None
    refuses_temperature: bool | None = None
    timeout_seconds: Count | None = None
    rate_limit: Count | None = None
    rate_window_seconds: Count | None = None
    max_concurrent: Count | None = None
    fallback: str | None = None
    input_price: FiniteFloat | None = None
    cached_input_price: FiniteFloat | None = None
    cache_write_price: FiniteFloat | None = None
    output_price: FiniteFloat | None = None


class ProviderIn(ProviderOptions):
    name: str
    kind: Kind
    base_url: str
    model: str


class ProviderChange(ProviderOptions):
    name: str | None = None
    kind: Kind | None = None
    base_url: str | None = None
    model: str | None = None


class ProviderOut(Schema):
    id: int
    name: str
    kind: str
    base_url: str
    model: str
    api_key_env: str
    max_tokens_field: str
    refuses_temperature: bool
    timeout_seconds: int
    rate_limit: int | None
    rate_window_seconds: int
    max_concurrent: int | None
    fallback: str | None
    input_price: float | None
    cached_input_price: float | None
    cache_write_price: float | None
    output_price: float | None

    @staticmethod
    def resolve_fallback(provider: Provider) -> str | None:
        return provider.fallback.name if provider.fallback else None


class ConnectionTestOut(Schema):
    ok: bool
    message: str
    seconds: float


class CapIn(Body):
    daily_cap: float | None


class TodayOut(Schema):
    day: date
    spent: float
    daily_cap: float | None
    reached: bool
    unpriced: list[str]


class LedgerLineOut(Schema):
    day: date
    provider: str
    purpose: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float


@router.route("GET", "/providers", Right.READ, Listing[ProviderOut])
def list_providers(request: Request, limit: Limit = 50) -> Any:
    return listing(request, Provider.objects.select_related("fallback"), limit)


@router.route("GET", "/providers/{int:id}", Right.READ, ProviderOut)
def get_provider(request: Request, id: int) -> Provider:
    return get_object_or_404(Provider, pk=id)


@router.route("POST", "/providers", Right.ADMINISTER, ProviderOut, status=201)
def create_provider(request: Request, body: ProviderIn) -> Provider:
    return services.save_provider(request.actor, Provider(), **body.stated())


@router.route("PATCH", "/providers/{int:id}", Right.ADMINISTER, ProviderOut)
def change_provider(request: Request, id: int, body: ProviderChange) -> Provider:
    provider = get_object_or_404(Provider, pk=id)
    return services.save_provider(request.actor, provider, **body.changes(Provider))


@router.route("DELETE", "/providers/{int:id}", Right.ADMINISTER, ProviderOut)
def delete_provider(request: Request, id: int) -> Any:
    provider = get_object_or_404(Provider, pk=id)
    answer = copy.copy(provider)
    services.delete_provider(request.actor, provider)
    return answer


@router.route("POST", "/providers/{int:id}/test", Right.ADMINISTER, ConnectionTestOut, keyed=False)
def test_provider(request: Request, id: int) -> Any:
    return services.test_connection(get_object_or_404(Provider, pk=id))


@router.route("GET", "/spending", Right.READ, TodayOut)
def get_spending(request: Request) -> spending.Today:
    return spending.today()


@router.route("PUT", "/spending", Right.ADMINISTER, TodayOut)
def set_spending_cap(request: Request, body: CapIn) -> spending.Today:
    spending.set_cap(request.actor, body.daily_cap)
    return spending.today()


@router.route("GET", "/spending/ledger", Right.READ, Listing[LedgerLineOut])
def list_ledger(request: Request, days: Annotated[int, Query(ge=1, le=3660)] = 30, limit: Limit = 50) -> Any:
    return listing(request, spending.ledger(days), limit)
