"""Asks a server which models it has. Thrice ships no model names, since they are retired within months."""

import copy
import time
from typing import Any

from django.core.exceptions import ValidationError

from thrice.core import clock
from thrice.core.errors import Invalid
from thrice.llm import anthropic, openai, wire
from thrice.llm.chat import ModelFault
from thrice.llm.models import Provider

_SECONDS = 20
_MOST_PAGES = 100


def server(kind: str, base_url: str, api_key_env: str) -> Provider:
    """An unsaved provider that has no model yet."""
    provider = Provider(kind=kind, base_url=base_url.strip(), api_key_env=api_key_env.strip())
    try:
        provider.full_clean(exclude=["name", "model"])
    except ValidationError as error:
        field, problems = next(iter(error.message_dict.items()))
        raise Invalid(problems[0], field) from None
    return provider


def model_names(provider: Provider) -> list[str]:
    try:
        return [provider.model] if provider.scripted else _listed(provider)
    except ModelFault as fault:
        raise Invalid(f"The server gave no list of models. {fault}") from None


def _listed(provider: Provider) -> list[str]:
    provider, deadline = copy.copy(provider), time.monotonic() + min(provider.timeout_seconds, _SECONDS)
    claude = provider.kind == Provider.Kind.ANTHROPIC
    path, cursor = ("/v1/models", "after_id") if claude else ("/models", "after")
    headers = (anthropic if claude else openai).headers(provider)
    names: set[str] = set()
    query: dict[str, str] = {}
    for _ in range(_MOST_PAGES):
        provider.timeout_seconds = round(deadline - time.monotonic())
        if provider.timeout_seconds < 1:
            break
        answer = wire.fetch(provider, path, query, headers)
        with wire.reading(provider, answer, "list of models"):
            # Ollama lists null until a model has been pulled.
            page = answer["data"] or []
            names |= {model["id"].strip() for model in page if not _retired(model)}
            if not (answer.get("has_more") and page):
                return sorted(names, key=str.casefold)
            query = {cursor: answer.get("last_id") or page[-1]["id"]}
    raise ModelFault("Its pages did not come to an end.")


def _retired(model: dict[str, Any]) -> bool:
    last_day = model.get("shutdown_date")
    return model.get("lifecycle") == "retired" or bool(last_day and str(last_day) < str(clock.now().date()))
