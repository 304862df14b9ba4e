import copy
from datetime import date
from typing import Annotated, Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Schema

from thrice.core.api import Body, Limit, Listing, ModelBody, ModelOut, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right
from thrice.llm import catalogue, connection_test, services, spending
from thrice.llm.models import Provider, Spending

router = Router()

Kind = Literal["openai", "responses", "anthropic"]


class ProviderChange(ModelBody, model=Provider, exclude=["created_at"]):
    kind: Kind | None = None
    fallback: str | None = None


class ProviderIn(ProviderChange):
    name: str
    kind: Kind
    base_url: str
    model: str


class ProviderOut(ModelOut, model=Provider, exclude=["created_at"]):
    fallback: str | None

    @staticmethod
    def resolve_fallback(provider: Provider) -> str | None:
        return provider.fallback.name if provider.fallback else None


class ConnectionTestOut(Schema):
    ok: bool = Field(description="The server refused nothing.")
    answers: bool = Field(description="Agents without tools can use the model.")
    calls_tools: bool = Field(description="The model called a tool and took its result.")
    message: str
    seconds: float


class ModelServerIn(Body):
    kind: Kind
    base_url: str
    api_key_env: str = ""


class ServerModelOut(Schema):
    id: str


class CapIn(Body):
    daily_cap: float | None


class TodayOut(Schema):
    day: date
    spent: float
    assumed: float
    daily_cap: float | None
    reached: bool
    unpriced: list[str]


class LedgerLineOut(ModelOut, model=Spending, exclude=["id"]):
    pass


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
    return connection_test.run(get_object_or_404(Provider, pk=id))


@router.route("POST", "/providers/models", Right.ADMINISTER, Listing[ServerModelOut], keyed=False)
def list_server_models(request: Request, body: ModelServerIn) -> Any:
    """The models of a server that need not be connected yet, all in one page."""
    return _models_of(catalogue.server(body.kind, body.base_url, body.api_key_env))


@router.route("GET", "/providers/{int:id}/models", Right.ADMINISTER, Listing[ServerModelOut])
def list_provider_models(request: Request, id: int) -> Any:
    return _models_of(get_object_or_404(Provider, pk=id))


def _models_of(provider: Provider) -> dict[str, Any]:
    return {"items": [{"id": name} for name in catalogue.model_names(provider)], "next": None}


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
