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
from thrice.llm import images, usage
from thrice.llm.chat import Ending, ModelFault
from thrice.llm.models import Provider

MOST_BYTES = 16 * 1024 * 1024
# A shorter key is a placeholder such as "ollama". Masking it in a good reply would damage the reply.
_SHORTEST_SECRET = 12
_ENDPOINT = re.compile(r"/(chat/completions|responses|embeddings|messages)$")
_OVERFLOW = re.compile(
    "context_length_exceeded|exceed_context_size_error|(prompt|input) is too long"
    "|(exceeds?|longer than|greater than) the (model's |available )?context|input token count.{0,20} exceeds"
    "|maximum (context|prompt) length|reduce the length of the messages",
    re.IGNORECASE,
)
# OpenAI says this with a 429, for a request that alone is over the account's tokens a minute.
_OVER_THE_RATE = "Request too large"
_NO_QUOTA = re.compile("insufficient_quota|credit balance is too low|API usage limits|spend_limit_reached")
# A path into a request's conversation or tools, as in `messages.3.content` or `'tools[0]'`.
_PART_OF_REQUEST = re.compile(r"""\b(messages|input|system|tools)(\[|\.\d|:|['"`])""")
_BAD_REQUEST = (400, 422)
_HINTS = {
    "temperature": "If the model takes no temperature, say so in the provider's advanced settings.",
    "max_completion_tokens": "Check the name of the length setting in the provider's advanced settings.",
}
# Some servers send an error with status 200. These types of error are not worth another try.
_STATUS_OF = {"invalid_request_error": 400, "authentication_error": 401, "permission_error": 403}
# Of the reasons for which a response can have the status `failed`, only these may pass.
_PASSING_FAILURES = ("server_error", "rate_limit_exceeded", "vector_store_timeout", None)


def api_key(provider: Provider) -> str:
    try:
        return outbound.read_secret(provider.api_key_env)
    except outbound.MissingSecret as error:
        raise ModelFault(str(error)) from None


def address(provider: Provider, path: str) -> str:
    """The endpoint's address, whether or not the provider's own ends in a part of this path, or another."""
    base = httpx.URL(provider.base_url)
    root = _ENDPOINT.sub("", base.path.rstrip("/")).removesuffix(path.rpartition("/")[0])
    return str(base.copy_with(path=root + path))


def send(
    provider: Provider,
    path: str,
    body: dict[str, Any],
    headers: Mapping[str, str],
    most_bytes: int = MOST_BYTES,
) -> dict[str, Any]:
    with _reaching(provider) as secrets, usage.sending(body):
        answer = outbound.post(
            address(provider, path),
            body,
            headers,
            seconds=provider.timeout_seconds,
            most_bytes=most_bytes,
            secrets=secrets,
        )
    parsed = _parsed(answer)
    usage.answered(body, answer.status, parsed)
    return _accepted(provider, answer, parsed, most_bytes)


def fetch(provider: Provider, path: str, query: dict[str, str], headers: Mapping[str, str]) -> dict[str, Any]:
    """Gets a list. One that comes bare is put under `data`, where most servers have it."""
    with _reaching(provider) as secrets:
        answer = outbound.post(
            str(httpx.URL(address(provider, path)).copy_merge_params(query)),
            b"",
            headers,
            seconds=provider.timeout_seconds,
            most_bytes=MOST_BYTES,
            secrets=secrets,
            method="GET",
        )
    parsed = _parsed(answer)
    return _accepted(provider, answer, {"data": parsed} if isinstance(parsed, list) else parsed, MOST_BYTES)


@contextmanager
def _reaching(provider: Provider) -> Iterator[list[str]]:
    """Gives the secrets to mask in the answer, and turns a failure to get one into a fault."""
    key = api_key(provider)
    try:
        yield [key] if len(key) >= _SHORTEST_SECRET else []
    except outbound.Unreachable as error:
        host = httpx.URL(provider.base_url).netloc.decode()
        said = f"{host}: {outbound.hide(str(error), [key])}"
        raise ModelFault(said, passing=True, too_long=error.sent and error.timed_out) from None


def _parsed(answer: outbound.Answer) -> Any:
    try:
        return parse_json(answer.text)
    except Invalid:
        return None


def _accepted(provider: Provider, answer: outbound.Answer, parsed: Any, most_bytes: int) -> dict[str, Any]:
    if answer.cut:
        raise ModelFault(f"The reply was larger than {most_bytes // 2**20} MB.")
    if answer.ok and isinstance(parsed, dict) and not parsed.get("error"):
        return parsed
    raise _fault(answer, parsed, api_key(provider))


@contextmanager
def reading(provider: Provider, answer: dict[str, Any], wanted: str) -> Iterator[None]:
    """Turns an answer of the wrong shape into a fault."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        shown = shorten(outbound.hide(json.dumps(answer), [api_key(provider)]), 300)
        raise ModelFault(f"The reply holds no {wanted}: {shown}", passing=True) from None


def ending(reason: Any, known: Mapping[str, Ending]) -> Ending:
    """A reply that stopped for any other reason may be half written, so no part of it is used."""
    if (found := known.get(str(reason).lower())) is None:
        said = f"The reply stopped for the reason “{shorten(str(reason), 60)}”, so it was not used."
        raise ModelFault(said, passing=True)
    return found


def model_name(provider: Provider, answer: dict[str, Any]) -> str:
    named = answer.get("model")
    return (shorten(named, 200) if isinstance(named, str) else "") or provider.model


def _fault(answer: outbound.Answer, parsed: Any, key: str) -> ModelFault:
    error = parsed.get("error") if isinstance(parsed, dict) else None
    details = error if isinstance(error, dict) else {"message": error}
    message = str(details.get("message") or answer.text or "an empty body")
    said = shorten(outbound.hide(message, [key]), 400)
    code, kind = details.get("code"), str(details.get("type"))
    signs = f"{code} {kind} {message} {details.get('details')}"
    if _OVERFLOW.search(signs):
        explained = f"The conversation no longer fits the model's context: {said}"
        return ModelFault(explained, in_request=True, refusal=said, too_long=True)
    if answer.status == 413 or (answer.status == 429 and _OVER_THE_RATE in message):
        # Waiting would not help, though another provider may take it.
        return ModelFault(f"HTTP {answer.status}: {said}", own=False, refusal=said, too_long=True)
    if _NO_QUOTA.search(signs):
        return ModelFault(f"The account is out of quota: {said}")
    if answer.ok and error and parsed.get("status") == "failed" and code not in _PASSING_FAILURES:
        return ModelFault(f"The response failed with {shorten(str(code), 60)}: {said}", in_request=True)
    status = answer.status
    if answer.ok:
        # An error inside a 200 may carry the status that it should have had.
        status = code if isinstance(code, int) and code >= 400 else _STATUS_OF.get(kind, 500)
    passing = {"true": True, "false": False}.get(
        answer.headers.get("x-should-retry", ""), status in (408, 409, 429) or status >= 500
    )
    # llama.cpp and Ollama answer 500 to an image that the model cannot take.
    passing = passing and not images.REFUSAL.search(message)
    hints = [hint for word, hint in _HINTS.items() if status in _BAD_REQUEST and word in message]
    if status in (404, 405) and not error:
        hints = ["Check the address. It usually ends in /v1."]
    if 300 <= status < 400:
        hints = ["Redirects are not followed; give the final address."]
    # Servers also answer 400 for a model that they lack, or an account at its limit, each in its own words.
    # So the request is blamed only if the server points to a part of it.
    part = details.get("param")
    own = passing or status not in _BAD_REQUEST or bool(hints) or part == "model" or code == "model_not_found"
    return ModelFault(
        " ".join([f"HTTP {answer.status}: {said}", *hints]),
        passing=passing,
        retry_after=retry_after(answer.headers),
        own=own,
        in_request=not own and bool(part or _PART_OF_REQUEST.search(message)),
        refusal="" if passing else said,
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
