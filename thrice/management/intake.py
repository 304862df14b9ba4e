"""Waitress receives a whole body before the application sees the request. This stops it at the limit.

A request past its limit goes on with no body and with its length, so each door refuses it in its own words.
"""

import socket
import time
from contextlib import suppress
from typing import Any

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import BadRequest

from thrice.core import bodies

_LINGER_SECONDS = 30
_LONGEST_LINE = 64 * 1024


class _Parser(HTTPRequestParser):
    cut_short = False

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        # Waitress keeps a chunk's unfinished heading, or the trailer, in memory however long it grows.
        if any(len(getattr(self.body_rcv, part, "")) > _LONGEST_LINE for part in ("control_line", "trailer")):
            self.error, self.completed = BadRequest("A chunk's heading or the trailer is over 64 KB."), True
        size = max(self.content_length, len(self.body_rcv or ()))
        if not bodies.too_large(getattr(self, "path", ""), size):
            return consumed
        self.close()
        self.body_rcv = self.error = None
        self.headers = {**self.headers, "CONTENT_LENGTH": str(size), "CONNECTION": "close"}
        self.completed, self.cut_short, self.expect_continue = True, True, False
        return len(data)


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
    _unread = False

    def service(self) -> None:
        self._unread = self.requests[0].cut_short  # type: ignore[attr-defined]
        super().service()

    def handle_close(self) -> None:
        if self._unread and self.socket:
            self._unread = False
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_WR)
                _Linger(self.socket.dup(), self._map)  # type: ignore[attr-defined]
        super().handle_close()
