"""What every API route shares: its token, role, idempotency key and errors. Each feature has a `Router`."""

import json
import re
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any, Generic, TypeVar

import ninja
from django.db import OperationalError
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.utils.text import camel_case_to_spaces
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Query, Schema
from ninja.decorators import decorate_view
from ninja.errors import ValidationError
from ninja.orm.fields import TYPES
from ninja.parser import Parser
from ninja.security import HttpBearer
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationInfo, field_validator

from thrice.core import addresses, bodies, erasures, idempotency, limits, paging
from thrice.core.accounts import services as accounts
from thrice.core.errors import Forbidden, Invalid, Refusal, TooLarge, Unauthenticated
from thrice.core.pages import Request
from thrice.core.roles import Actor, Right, roles_with

T = TypeVar("T")
Limit = Annotated[int, Query(ge=1, le=500)]
# Whole numbers that fit the databases' integer columns.
Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
# A key of the caller's own, such as a ticket number.
Key = Annotated[str, Field(coerce_numbers_to_str=True)]
_OUT_TYPES = TYPES | {"JSONField": dict[str, Any]}
_IN_TYPES = _OUT_TYPES | {"PositiveIntegerField": Count, "FloatField": FiniteFloat}
_KEY_HEADER = {
    "in": "header",
    "name": "Idempotency-Key",
    "description": "The same key and body get the first answer again.",
    "schema": {"type": "string"},
}


class Body(BaseModel):
    """A request body. An unknown field is refused, since ignoring it would drop it in silence."""

    model_config = ConfigDict(extra="forbid", protected_namespaces=())

    @field_validator("*", mode="before")
    @classmethod
    def _limit_lists(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, list) and len(value) > limits.ITEMS:
            said = f"A list may have {limits.ITEMS:,} items at most, and a run 10,000 steps."
            raise TooLarge(said, info.field_name)
        return value

    def given(self) -> dict[str, Any]:
        """The fields that the caller sent."""
        return self.model_dump(exclude_unset=True)

    def stated(self) -> dict[str, Any]:
        """The fields that have a value. When creating, null means the same as leaving a field out."""
        return {name: value for name, value in self.model_dump().items() if value is not None}

    def changes(self, model: type[Model]) -> dict[str, Any]:
        """The fields that the caller sent. When changing, null puts a field back to its default."""
        defaults = {field.name: field.get_default() for field in model._meta.fields}
        return {name: defaults.get(name) if value is None else value for name, value in self.given().items()}


class FieldChangeOut(Schema):
    """One field that differs between two versions, with both values in words."""

    field: str
    label: str
    before: str
    after: str


class ModelOut(Schema):
    """An answer with a model's columns: `class AgentOut(ModelOut, model=Agent, exclude=["created_at"])`.

    Ninja's `ModelSchema` would describe each column that is blank or has a default as optional.
    """

    def __init_subclass__(cls, model: type[Model] | None = None, exclude: Collection[str] = ()) -> None:
        if model:
            cls.__annotations__ = _column_types(model, exclude, _OUT_TYPES) | cls.__annotations__


class ModelBody(Body):
    """A request body in which each of a model's columns is optional. The model validates the values."""

    def __init_subclass__(cls, model: type[Model] | None = None, exclude: Collection[str] = ()) -> None:
        if model:
            columns = _column_types(model, ["id", *exclude], _IN_TYPES)
            optional = {name: type_ | None for name, type_ in columns.items()}
            for name in optional.keys() - cls.__annotations__.keys():
                setattr(cls, name, None)
            cls.__annotations__ = optional | cls.__annotations__


def _column_types(model: type[Model], exclude: Collection[str], types: dict[str, Any]) -> dict[str, Any]:
    """Relations are left to the schema, which also declares any JSON column that is not an object."""
    columns = [field for field in model._meta.fields if not field.is_relation and field.name not in exclude]
    plain = {field: types[field.get_internal_type()] for field in columns}
    return {field.name: type_ | None if field.null else type_ for field, type_ in plain.items()}


class Listing(Schema, Generic[T]):
    items: list[T]
    next: str | None


def listing(
    request: HttpRequest,
    rows: paging.Sliceable,
    limit: int,
    order: Callable[..., paging.Page[Any]] = paging.newest_first,
) -> dict[str, Any]:
    page = order(request, rows, limit)
    return {"items": page.items, "next": page.next and addresses.absolute(request, page.next)}


class _ParsedOnce(Parser):
    """Hands ninja the body that `_guard` has decompressed and parsed."""

    def parse_body(self, request: HttpRequest) -> Any:
        return request.json  # type: ignore[attr-defined]


class Bearer(HttpBearer):
    """Describes the scheme in the OpenAPI document; `_guard` has checked the token by now."""

    def authenticate(self, request: HttpRequest, token: str) -> Any:
        return getattr(request, "actor", None)


class _Api(NinjaAPI):
    def validation_error_from_error_contexts(self, error_contexts: list[Any]) -> ValidationError:
        wrong = sum(context.pydantic_validation_error.error_count() for context in error_contexts)
        # Describing each of them would take seconds.
        if wrong > 10_000:
            raise Invalid(f"{wrong:,} values are wrong. Send a few of them to learn why.")
        return super().validation_error_from_error_contexts(error_contexts)


api = _Api(
    title="Thrice", version="1", urls_namespace="api", parser=_ParsedOnce(), auth=Bearer(), openapi_url=None
)


class Router(ninja.Router):
    """Ninja gives each router its own URL patterns, so all methods of one path must be on one router."""

    def route(
        self,
        method: str,
        path: str,
        right: Right,
        response: Any,
        *,
        status: int = 200,
        keyed: bool = True,
        per_agent: bool = False,
    ) -> Callable[[Callable[..., T]], Callable[..., T]]:
        """Adds a route. Pass `keyed=False` for a POST that saves nothing or calls the network.

        A token that is limited to one agent is refused unless `per_agent=True`, which says that the view
        itself keeps the token to its agent.
        """

        def register(view: Callable[..., T]) -> Callable[..., T]:
            writes_once = keyed and method != "GET"
            vars(view).update(right=right, keyed=writes_once, per_agent=per_agent)
            guarded = decorate_view(_guard(right, writes_once, per_agent))(view)
            self.api_operation(
                [method],
                path,
                response={status: response},
                operation_id=view.__name__,
                tags=[path.split("/")[1]],
                openapi_extra={
                    "x-roles": roles_with(right),
                    "parameters": [_KEY_HEADER] if writes_once else [],
                },
            )(guarded)
            return view

        return register


def _guard(right: Right, keyed: bool, per_agent: bool) -> Callable[..., Any]:
    def decorate(run: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
        @wraps(run)
        def guarded(request: Request, **kwargs: Any) -> HttpResponseBase:
            try:
                request.actor = admit(request, right, per_agent=per_agent)
                body = bodies.read(request)
                request.json = bodies.as_json(body) if body else {}
                # Ninja looks here to see whether a body was sent.
                request._body = body
                key = request.headers.get("Idempotency-Key")
                if not keyed:
                    return run(request, **kwargs)
                if not key:
                    return erasures.afresh(lambda: run(request, **kwargs))
                content = [request.method, request.get_full_path(), request.json]
                return idempotency.once(
                    request.actor, key, content, lambda: run(request, **kwargs), _remember
                )
            except Exception as error:
                return api.on_exception(request, error)

        return guarded

    return decorate


def token_required(
    method: str, right: Right, *, per_agent: bool = False
) -> Callable[[Callable[[Request], HttpResponse]], Callable[[Request], HttpResponse]]:
    """A view outside `/api/v1` that takes the same tokens, and refuses in the same way."""

    def decorate(view: Callable[[Request], HttpResponse]) -> Callable[[Request], HttpResponse]:
        @csrf_exempt
        @wraps(view)
        def guarded(request: Request) -> HttpResponse:
            try:
                request.actor = admit(request, right, per_agent=per_agent)
                if request.method != method:
                    detail = f"This address takes {method}, not {request.method}."
                    return _answer(request, 405, detail, Allow=method)
                return view(request)
            except (Refusal, OperationalError) as error:
                return api.on_exception(request, error)

        return guarded

    return decorate


def admit(request: HttpRequest, right: Right, *, per_agent: bool = False) -> Actor:
    """Checks the request's token, for a route or any other view that takes one."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    token = accounts.authenticate_token(secret.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        raise Unauthenticated("Send a token that has not been revoked, as `Authorization: Bearer TOKEN`.")
    token.actor.require(right)
    if token.agent and not per_agent:
        raise Forbidden(f"This token is limited to the agent {token.agent}, and this concerns every agent.")
    return token.actor


def _remember(response: HttpResponse) -> str | None:
    if response.status_code >= 300:
        return None
    answer = json.loads(response.content)
    # Secrets are stored only as hashes, so a replay cannot show one again.
    return json.dumps(answer | {"secret": None} if "secret" in answer else answer)


def _answer(request: HttpRequest, status: int, detail: str, **headers: str) -> HttpResponse:
    response = api.create_response(request, {"detail": detail}, status=status)
    for name, value in headers.items():
        response[name.replace("_", "-")] = value
    return response


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, error: Refusal) -> HttpResponse:
    challenge = {"WWW_Authenticate": "Bearer"} if isinstance(error, Unauthenticated) else {}
    return _answer(request, error.status, str(error), **challenge)


@api.exception_handler(Http404)
def _missing(request: HttpRequest, error: Http404) -> HttpResponse:
    named = re.fullmatch(r"No (\w+) matches the given query\.", str(error))
    return _answer(
        request,
        404,
        f"There is no such {camel_case_to_spaces(named[1])}." if named else str(error) or "Not found.",
    )


@api.exception_handler(ValidationError)
def _malformed(request: HttpRequest, error: ValidationError) -> HttpResponse:
    def place(location: list[Any]) -> str:
        # A body's location starts with "body" and the name of the view's parameter.
        return ".".join(map(str, location[2 if location[0] == "body" else 1 :])) or "body"

    problems = "; ".join(f"{place(problem['loc'])}: {problem['msg']}" for problem in error.errors[:10])
    return _answer(request, Invalid.status, problems)


@api.exception_handler(OperationalError)
def _unavailable(request: HttpRequest, error: OperationalError) -> HttpResponse:
    return _answer(request, 503, "The database is unavailable. Send the request again.", Retry_After="2")
