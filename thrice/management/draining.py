"""Serves until told to stop, and then answers the requests that have begun. Waitress would cut them off."""

import signal
import threading
import time
from typing import Any

from waitress import wasyncore
from waitress.channel import HTTPChannel

SECONDS = 30


def serve(server: Any) -> None:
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
    deadline = time.monotonic() + SECONDS
    while server.active_channels and time.monotonic() < deadline:
        poll(0.05)
        for channel in list(filter(_is_idle, server.active_channels.values())):
            channel.handle_close()


def _is_idle(channel: HTTPChannel) -> bool:
    """Nothing is being received, worked on or sent."""
    return not (channel.request or channel.requests or channel.total_outbufs_len)
