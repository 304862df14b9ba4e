"""Runs Waitress, with four changes.

On being told to stop, it answers the requests that have begun, which Waitress would cut off.

Waitress holds a thread for as long as a client leaves a large answer unread. Here that thread gets a
stand-in, and a client that reads nothing for a minute is cut off.

Waitress receives a whole body before the application sees the request, so this stops reading at the size
limit. Such a request is passed on with its length and no body, and its view then refuses it as too large.

Waitress also spools a large body to the disk, whoever sends it. So this pauses while the body is still in
memory, and shows the application the request without it. If the sender is not admitted, the body is discarded
and the request is passed on in the same way, to get its refusal.
"""

import copy
import signal
import socket
import threading
import time
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.conf import settings
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import WSGITask
from waitress.utilities import BadRequest

from thrice.core import bodies, outbound
from thrice.core.errors import Invalid
from thrice.management.supervisor import Child
from thrice.management.web_threads import Threads, TooManyWaiting

EVERYWHERE = ("0.0.0.0", "::")
SHUTDOWN_SECONDS = 30
_LINGER_SECONDS = 30
_STALL_SECONDS = 60
_LONGEST_LINE = 64 * 1024


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="port to listen on (default: %(default)s)")


def bind(host: str, port: int) -> socket.socket:
    if not 0 < port < 65536:
        raise Invalid(f"The port must be between 1 and 65535, not {port}.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise Invalid(
            f"Cannot listen on {host}:{port}: {reason}. Choose another with --port or --host."
        ) from error


def children(host: str, port: int, listener: socket.socket) -> list[Child]:
    """The web processes, which take callers from one socket."""
    arguments = ["web", "--host", host, "--port", str(port), "--listener", str(listener.fileno())]
    return [Child(arguments, listener) for _ in range(settings.THRICE_WEB_PROCESSES)]


def host_name(host: str) -> str:
    """The name by which a browser on this machine reaches the server."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"[{host}]" if ":" in host else host


def public_address(host: str, port: int) -> str:
    return str(settings.THRICE_URL or f"http://{host_name(host)}:{port}")


def serve(server: Any) -> None:
    server.channel_class, server.threads = Channel, Threads(server.task_dispatcher)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    def poll(seconds: float) -> None:
        wasyncore.loop(seconds, use_poll=True, map=server._map, count=1)

    while not stop.is_set():
        poll(0.25)
    # A new caller is refused at once, and can go to another server. A second Ctrl-C does not wait.
    server.del_channel()
    server.socket.close()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    while server.active_channels and time.monotonic() < deadline:
        poll(0.05)
        for channel in list(filter(_is_idle, server.active_channels.values())):
            channel.handle_close()


def _is_idle(channel: HTTPChannel) -> bool:
    """Nothing is being received, worked on or sent."""
    return not (channel.request or channel.requests or channel.total_outbufs_len)


class _Parser(HTTPRequestParser):
    cut_short = held_back = False
    # Whether the sender may send a large body. None until the application has been asked.
    admitted: bool | None = None

    @property
    def size(self) -> int:
        return max(self.content_length, len(self.body_rcv or ()))

    def without_body(self) -> "_Parser":
        bare = copy.copy(self)
        bare.body_rcv, bare.held_back = None, True
        bare.headers = {**self.headers, "CONTENT_LENGTH": str(self.size)}
        return bare

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        # Waitress keeps a chunk's unfinished heading, or the trailer, in memory however long it grows.
        if any(len(getattr(self.body_rcv, part, "")) > _LONGEST_LINE for part in ("control_line", "trailer")):
            self.error, self.completed = BadRequest("A chunk's heading or the trailer is over 64 KB."), True
        size, self.held_back = self.size, self.admitted is False
        if not (self.held_back or bodies.too_large(getattr(self, "path", ""), size)):
            return consumed
        self.close()
        self.body_rcv = self.error = None
        self.headers = {**self.headers, "CONTENT_LENGTH": str(size), "CONNECTION": "close"}
        self.completed, self.cut_short, self.expect_continue = True, True, False
        return len(data)


class _Task(WSGITask):
    def get_environment(self) -> dict[str, Any]:
        environ = super().get_environment()
        environ[bodies.HELD_BACK] = self.request.held_back  # type: ignore[attr-defined]
        return environ


class _Admission:
    """Asks whether a request may send its body. It runs in one of the server's threads, as a request does."""

    def __init__(self, channel: Any, request: _Parser) -> None:
        self._channel, self._request = channel, request
        self._bare: Any = request.without_body()

    def service(self) -> None:
        environ: dict[str, Any] = {}
        try:
            environ = _Task(self._channel, self._bare).get_environment()
            self._channel.server.application(environ, lambda *_: None).close()
        finally:
            self._request.admitted = environ.get(bodies.ADMITTED, False)
            self._channel.paused = False
            self._channel.server.pull_trigger()

    def cancel(self) -> None:
        self._channel.cancel()


class _Linger(wasyncore.dispatcher):
    """Discards what a client is still sending. Closing on it would reset the connection, answer and all."""

    def __init__(self, connection: socket.socket, sockets: Any) -> None:
        super().__init__(connection, sockets)
        self.connected, self.until = True, time.monotonic() + _LINGER_SECONDS

    def writable(self) -> bool:
        return False

    def handle_read(self) -> None:
        self.recv(1024**2)

    def readable(self) -> bool:
        if time.monotonic() > self.until:
            self.close()
        return self.connected

    def handle_close(self) -> None:
        self.close()


class Channel(HTTPChannel):
    parser_class = _Parser
    task_class = _Task
    _unread = _dropped = paused = False
    _drained_at = 0.0

    def readable(self) -> bool:
        return not self.paused and super().readable()

    def received(self, data: bytes) -> bool:
        taken = super().received(data)
        request: Any = self.request
        if request and request.admitted is None and len(request.body_rcv or ()) > bodies.MOST_UNCHECKED:
            self.paused = True
            self.server.add_task(_Admission(self, request))  # type: ignore[arg-type]
        return taken

    def service(self) -> None:
        self._unread = self.requests[0].cut_short  # type: ignore[attr-defined]
        with self.server.threads.serving():  # type: ignore[attr-defined]
            super().service()

    def _flush_outbufs_below_high_watermark(self) -> None:
        if self.total_outbufs_len > self.adj.outbuf_high_watermark:
            try:
                outbound.release_database()
            except TooManyWaiting:
                self._dropped = True
                self.server.pull_trigger()
        super()._flush_outbufs_below_high_watermark()  # type: ignore[misc]

    def writable(self) -> bool:
        """Asked in every round of the server's loop. A stalled socket has no event that could close it."""
        if not self.total_outbufs_len:
            self._drained_at = time.time()
        elif self._dropped or time.time() - max(self._drained_at, self.last_activity) > _STALL_SECONDS:
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)  # type: ignore[union-attr]
        return super().writable()

    def handle_close(self) -> None:
        if self._unread and self.socket:
            self._unread = False
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_WR)
                _Linger(self.socket.dup(), self._map)  # type: ignore[attr-defined]
        super().handle_close()
