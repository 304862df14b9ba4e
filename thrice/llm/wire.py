"""Sends a request to a provider and sorts what comes back into a JSON object or a fault."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from thrice.core import clock, outbound
from thrice.core.errors import Invalid
from thrice.core.text import parse_json, shorten
from thrice.llm import usage
from thrice.llm.chat import ModelFault
from thrice.llm.models import Provider

MOST_BYTES = 16 * 1024 * 1024
# A shorter key is a placeholder such as "ollama". Masking it in a good reply would damage the reply.
_SHORTEST_SECRET = 12
_OVERFLOW = re.compile("context_length_exceeded|exceed_context_size_error|prompt is too long")
_NO_QUOTA = re.compile("insufficient_quota|credit balance is too low")
_BAD_REQUEST = (400, 413, 422)
_QUIRKS = {
    "temperature": "If the model takes no temperature, say so in the provider's advanced settings.",
    "max_completion_tokens": "Check the name of the length setting in the provider's advanced settings.",
}
# Some servers send an error with status 200. These types of error are not worth another try.
_STATUS_OF = {"invalid_request_error": 400, "authentication_error": 401, "permission_error": 403}


def api_key(provider: Provider) -> str:
    try:
        return outbound.read_secret(provider.api_key_env)
    except outbound.MissingSecret as error:
        raise ModelFault(str(error)) from None


def address(provider: Provider, path: str) -> str:
    """The endpoint's address, whether or not the provider's own ends in the first parts of the path."""
    base = httpx.URL(provider.base_url)
    root = base.path.rstrip("/").removesuffix(path).removesuffix(path.rpartition("/")[0])
    return str(base.copy_with(path=root + path))


def send(
    provider: Provider,
    path: str,
    body: dict[str, Any],
    headers: Mapping[str, str],
    most_bytes: int = MOST_BYTES,
) -> dict[str, Any]:
    key = api_key(provider)
    try:
        with usage.sending(body):
            answer = outbound.post(
                address(provider, path),
                body,
                headers,
                seconds=provider.timeout_seconds,
                most_bytes=most_bytes,
                secrets=[key] if len(key) >= _SHORTEST_SECRET else [],
            )
    except outbound.Unreachable as error:
        host = httpx.URL(provider.base_url).netloc.decode()
        raise ModelFault(f"{host}: {outbound.hide(str(error), [key])}", passing=True) from None
    try:
        parsed = parse_json(answer.text)
    except Invalid:
        parsed = None
    usage.answered(body, answer.status, parsed)
    if answer.cut:
        raise ModelFault(f"The reply was larger than {most_bytes // 2**20} MB.")
    if answer.ok and isinstance(parsed, dict) and not parsed.get("error"):
        return parsed
    raise _fault(answer, parsed, key)


@contextmanager
def reading(provider: Provider, answer: dict[str, Any], wanted: str) -> Iterator[None]:
    """Turns an answer of the wrong shape into a fault."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        shown = shorten(outbound.hide(json.dumps(answer), [api_key(provider)]), 300)
        raise ModelFault(f"The reply holds no {wanted}: {shown}", passing=True) from None


def model_name(provider: Provider, answer: dict[str, Any]) -> str:
    named = answer.get("model")
    return (shorten(named, 200) if isinstance(named, str) else "") or provider.model


def _fault(answer: outbound.Answer, parsed: Any, key: str) -> ModelFault:
    error = parsed.get("error") if isinstance(parsed, dict) else None
    details = error if isinstance(error, dict) else {"message": error}
    message = str(details.get("message") or answer.text or "an empty body")
    said = shorten(outbound.hide(message, [key]), 400)
    code, kind = details.get("code"), str(details.get("type"))
    signs = f"{code} {kind} {message}"
    if _OVERFLOW.search(signs):
        return ModelFault(f"The conversation no longer fits the model's context: {said}", own=False)
    if _NO_QUOTA.search(signs):
        return ModelFault(f"The account is out of quota: {said}")
    status = answer.status
    if answer.ok:
        # An error inside a 200 may carry the status that it should have had.
        status = code if isinstance(code, int) and code >= 400 else _STATUS_OF.get(kind, 500)
    passing = {"true": True, "false": False}.get(
        answer.headers.get("x-should-retry", ""), status in (408, 409, 429) or status >= 500
    )
    hints = [hint for word, hint in _QUIRKS.items() if status in _BAD_REQUEST and word in message]
    if 300 <= status < 400:
        hints = ["Redirects are not followed; give the final address."]
    return ModelFault(
        " ".join([f"HTTP {answer.status}: {said}", *hints]),
        passing=passing,
        retry_after=retry_after(answer.headers),
        own=passing or status not in _BAD_REQUEST or bool(hints) or code == "model_not_found",
    )


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            seconds = float(headers[name]) / unit
        except (KeyError, ValueError):
            continue
        if math.isfinite(seconds):
            return max(0.0, seconds)
    try:
        return max(0.0, (parsedate_to_datetime(headers["retry-after"]) - clock.now()).total_seconds())
    except (KeyError, OverflowError, TypeError, ValueError):
        return None
