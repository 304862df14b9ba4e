"""Calls to other servers: one address, no redirects, a capped reply, a deadline, and no secret in sight."""

import functools
import json
import os
import re
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from django.core.exceptions import ValidationError
from django.db import connection

from thrice.core.signals import about_to_wait
from thrice.core.text import storable

T = TypeVar("T")
OWN_KEY_PREFIX = "THRICE_KEY_"
_OWN_KEY = re.compile(OWN_KEY_PREFIX + "[A-Z0-9_]+")
# Read a little past the cap, so that a secret lying across it is still recognised and masked.
_MASKING_ROOM = 4096
_POLL_SECONDS = 0.2
_unwanted: ContextVar[Callable[[], bool]] = ContextVar("unwanted", default=lambda: False)


class Unreachable(Exception):
    """No whole answer came. `sent` is false only when the server cannot have seen the request."""

    def __init__(self, message: str, *, sent: bool, timed_out: bool = False) -> None:
        super().__init__(message)
        self.sent, self.timed_out = sent, timed_out


class Interrupted(BaseException):
    """The call was ended because its answer is no longer wanted. `sent` is as in `Unreachable`.

    Like asyncio's `CancelledError` it is no `Exception`, so nothing takes it for a fault and tries again.
    """

    def __init__(self, *, sent: bool = True) -> None:
        super().__init__("The call was interrupted.")
        self.sent = sent


class MissingSecret(Exception):
    pass


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx.Headers
    text: str
    cut: bool
    # As it came, so with any secret that the server echoed.
    data: bytes = field(repr=False)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


def validate_address(url: str) -> None:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise ValidationError(f"This is not a valid address: {error}") from error
    if parsed.scheme not in ("http", "https") or not parsed.host or re.search(r"\s", url):
        raise ValidationError("Give a full address that starts with http:// or https://.")
    if parsed.userinfo:
        raise ValidationError("Keep credentials out of the address; name an environment variable instead.")


def is_own_key(name: str) -> bool:
    return bool(_OWN_KEY.fullmatch(name))


def read_secret(name: str) -> str:
    """The variable's value, or "" if no variable is named."""
    value = os.environ.get(name, "").strip() if name else ""
    if name and not value:
        raise MissingSecret(f"The environment variable {name} is not set. Set it and restart Thrice.")
    if not (value.isascii() and value.isprintable()):
        raise MissingSecret(f"The environment variable {name} holds characters that cannot be sent.")
    return value


def hide(text: str, secrets: Iterable[str]) -> str:
    """Masks secrets that a server echoed, also where JSON or an address escaped them."""
    for secret in filter(None, secrets):
        escaped = json.dumps(secret)[1:-1]
        for form in (secret, escaped, escaped.replace("/", r"\/"), quote(secret, safe="")):
            text = text.replace(form, "[hidden]")
    return text


def release_database() -> None:
    """Gives a pooled connection back before a slow call, so that many runs can share a few."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()
    about_to_wait.send(None)


@contextmanager
def interrupted_when(unwanted: Callable[[], bool]) -> Iterator[None]:
    """Calls inside raise `Interrupted` once `unwanted` says so. It is asked often, so it must be cheap."""
    before = _unwanted.set(unwanted)
    try:
        yield
    finally:
        _unwanted.reset(before)


def is_unwanted() -> bool:
    return _unwanted.get()()


def wait_for(call: Callable[[], T], seconds: float) -> T:
    """Makes the call on a thread of its own, so that the wait can end wherever the call is stuck.

    After `TimeoutError` or `Interrupted` the call is still going, and the caller must close its connection.
    """
    deadline = time.monotonic() + seconds
    outcome: Future[T] = Future()

    def make() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    if is_unwanted():
        raise Interrupted(sent=False)
    threading.Thread(target=copy_context().run, args=[make], daemon=True).start()
    while not wait([outcome], min(_POLL_SECONDS, deadline - time.monotonic())).done:
        if is_unwanted():
            raise Interrupted
        if time.monotonic() >= deadline:
            raise TimeoutError
    return outcome.result()


def post(
    url: str,
    body: Any,
    headers: Mapping[str, str],
    *,
    seconds: float,
    most_bytes: int,
    secrets: Iterable[str] = (),
    method: str = "POST",
    more_room: Callable[[bytes], int] = lambda start: 0,
) -> Answer:
    """Sends bytes as they are, and anything else as JSON.

    `more_room` is shown the start of an answer that passes `most_bytes`, and may give it a higher cap.
    """
    release_database()
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    # Without compression the cap also bounds memory.
    sent = {"Content-Type": "application/json", "Accept-Encoding": "identity", **headers}
    timeout = httpx.Timeout(seconds, connect=min(seconds, 10))
    received, line = bytearray(), _Line()

    def exchange() -> httpx.Response:
        nonlocal most_bytes
        with _client().stream(
            method, url, content=content, headers=sent, timeout=timeout, extensions={"trace": line.follow}
        ) as response:
            for chunk in response.iter_bytes():
                received.extend(chunk)
                if len(received) > most_bytes:
                    most_bytes = max(most_bytes, more_room(bytes(received[:most_bytes])))
                if len(received) > most_bytes + _MASKING_ROOM:
                    break
        return response

    try:
        with closing(line):
            response = wait_for(exchange, seconds)
    except Interrupted:
        raise Interrupted(sent=line.used) from None
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
        raise Unreachable(hide(f"Could not connect: {error}", secrets), sent=False) from None
    except (httpx.TimeoutException, TimeoutError):
        failed = "No answer" if line.used else "Could not connect"
        raise Unreachable(f"{failed} within {seconds:g} seconds.", sent=line.used, timed_out=True) from None
    except httpx.HTTPError as error:
        raise Unreachable(hide(f"The connection broke: {error}", secrets), sent=True) from None
    text = hide(storable(received.decode("utf-8", "replace")), secrets)
    cut = len(received) > most_bytes
    kept = text.encode()[:most_bytes].decode(errors="ignore") if cut else text
    return Answer(response.status_code, response.headers, kept, cut, bytes(received))


class _Line:
    """One request's connection, which another thread can close, even before it has been opened."""

    def __init__(self) -> None:
        # Whether the request began to leave. Once the line is closed, false means that it never will.
        self.used = False
        self._socket: socket.socket | None = None
        self._closed = False
        self._lock = threading.Lock()

    def follow(self, event: str, details: dict[str, Any]) -> None:
        """httpcore's `trace` extension."""
        if event.endswith(".send_request_headers.started"):
            self.used = True
        elif event.endswith(".connect_tcp.complete"):
            with self._lock:
                # A copy, because starting TLS takes the descriptor away from the original.
                self._socket = details["return_value"].get_extra_info("socket").dup()
                if self._closed:
                    self._hang_up()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._hang_up()

    def _hang_up(self) -> None:
        if self._socket:
            with self._socket, suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


@functools.cache
def _client() -> httpx.Client:
    # A reused connection may have been closed by the server, which would make "was it sent?" unknowable.
    return httpx.Client(
        follow_redirects=False,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
    )
