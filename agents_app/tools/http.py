"""HTTP tools, and the Slack-compatible webhook, which is one with a secret address."""

import re
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

from agents_app.models import Endpoint, Tool
from agents_app.tools.results import MOST_BYTES, MOST_BYTES_READ, Fault, Result
from runs_app.images import files
from runs_app.images.extraction import Extractor, may_hold_binary
from thrice.core import outbound
from thrice.core.text import shorten
from thrice.llm.wire import retry_after

# Statuses by which a server says that it has not acted yet.
_NOT_YET = (408, 425, 429)
# After a POST, these redirects often mean that it worked.
_SEE_OTHER = (302, 303)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def secret_of(variable: str) -> str:
    try:
        return outbound.read_secret(variable)
    except outbound.MissingSecret as error:
        raise Fault(str(error), maybe_applied=False, passing=False) from None


def credentials(endpoint: Endpoint) -> tuple[dict[str, str], list[str]]:
    """The header that carries the secret, and the texts to hide."""
    secret = secret_of(endpoint.secret_env)
    if not secret:
        return {}, []
    bare = endpoint.secret_header.lower() == "authorization" and " " not in secret
    return {endpoint.secret_header: f"Bearer {secret}" if bare else secret}, [secret, secret.split()[-1]]


def call(tool: Tool, arguments: dict[str, Any], key: str, repeated: bool) -> Result:
    headers, secrets = credentials(tool)
    answer = post(
        tool.url,
        arguments,
        headers | ({"Idempotency-Key": key} if key else {}),
        tool.timeout_seconds,
        secrets,
    )
    if answer.status == 409 and repeated:
        raise Fault("The server is still working on the first try (HTTP 409).", maybe_applied=True)
    return _result(answer, tool.mutating)


def post_to_slack(tool: Tool, arguments: dict[str, Any], key: str, repeated: bool) -> Result:
    url = secret_of(tool.secret_env)
    try:
        outbound.validate_address(url)
    except ValidationError:
        raise Fault(
            f"{tool.secret_env} does not hold a web address.", maybe_applied=False, passing=False
        ) from None
    # Escaped, so that a model's text cannot become an @channel mention or a disguised link.
    text = arguments["text"].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    path = urlsplit(url).path
    secrets = [url, *(part for part in (path, path.rpartition("/")[2]) if len(part) >= 8)]
    answer = post(url, {"text": text}, {"Idempotency-Key": key}, tool.timeout_seconds, secrets)
    if answer.status in (403, 404, 410):
        raise Fault(
            f"The webhook is gone or locked: {_described(answer)}", maybe_applied=False, passing=False
        )
    return Result("Posted.") if answer.ok else _result(answer, mutating=True)


def post(url: str, body: Any, headers: dict[str, str], seconds: float, secrets: list[str]) -> outbound.Answer:
    """One try. Whatever is the server's trouble and not the caller's is raised as a `Fault`."""
    try:
        answer = outbound.post(
            url, body, headers, seconds=seconds, most_bytes=MOST_BYTES, secrets=secrets, more_room=_room
        )
    except outbound.Unreachable as error:
        raise Fault(str(error), maybe_applied=error.sent) from None
    if answer.status in _NOT_YET or answer.status >= 500:
        raise Fault(
            _described(answer), maybe_applied=answer.status >= 500, retry_after=retry_after(answer.headers)
        )
    if answer.status in (401, 407):
        raise Fault(f"The credential was refused: {_described(answer)}", maybe_applied=False, passing=False)
    return answer


def _room(start: bytes) -> int:
    """Only a reply that is a file, or that has come to one, is read further than a model would read it."""
    return MOST_BYTES_READ if _is_file(start) or may_hold_binary(start.decode(errors="replace")) else 0


def _is_file(data: bytes, stated: str = "") -> bool:
    """Bytes of no known kind may be text in an old encoding, which has few control characters if any."""
    if media_type := files.media_type_of(data):
        return media_type != "text/plain"
    return len(_CONTROL.findall(data[:2048])) > 16 and not stated.startswith("text/") and "json" not in stated


def _result(answer: outbound.Answer, mutating: bool) -> Result:
    if answer.ok or answer.status >= 400:
        extractor, stated = Extractor(), answer.headers.get("Content-Type", "").partition(";")[0].strip()
        is_file = _is_file(answer.data, stated)
        text = extractor.file(answer.data, stated) if is_file else answer.text
        text = text if answer.ok else f"Error: HTTP {answer.status}: {text}"
        return Result.of(text, extractor, is_error=not answer.ok, cut=answer.cut and not is_file)
    redirected = f"The server answered with a redirect (HTTP {answer.status}), which is not followed."
    if mutating and answer.status in _SEE_OTHER:
        raise Fault(redirected, maybe_applied=True, passing=False)
    return Result(f"Error: {redirected}", is_error=True, outside=True)


def _described(answer: outbound.Answer) -> str:
    return f"HTTP {answer.status} {shorten(answer.text, 300)}".strip()
