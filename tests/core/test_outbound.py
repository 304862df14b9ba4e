"""A call ends at its deadline or when it is no longer wanted, wherever the server has left it."""

import socket
import threading

import pytest

from tests.support.servers import Hanging
from tests.support.stack import eventually
from thrice.core import outbound

STALLS = {
    "silence": {},
    "dripped headers": {"opening": b"HTTP/1.1 200 OK\r\nX-Slow: ", "drip": b"a"},
    "endless 1xx": {"drip": b"HTTP/1.1 102 Processing\r\n\r\n"},
    "dripped body": {"opening": b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n", "drip": b" "},
    "body without a length": {"opening": b"HTTP/1.1 200 OK\r\n\r\n", "drip": b" "},
}


def post(url, seconds=600):
    return outbound.post(url, {}, {}, seconds=seconds, most_bytes=99999)


@pytest.mark.parametrize("stall", STALLS)
def test_the_deadline_holds_and_closes_the_connection(stall):
    with Hanging(**STALLS[stall]) as server:
        with pytest.raises(outbound.Unreachable, match=r"within 0\.5 seconds"):
            post(server.url, 0.5)
        eventually(lambda: not server.open, 10)


@pytest.mark.parametrize(("scheme", "sent"), [("http", True), ("https", False)])
def test_an_unwanted_call_is_closed_and_says_whether_it_had_left(scheme, sent):
    with Hanging() as server:
        with outbound.interrupted_when(lambda: server.open), pytest.raises(outbound.Interrupted) as ended:
            post(server.url.replace("http", scheme))
        assert ended.value.sent is sent
        eventually(lambda: not server.open, 10)


def test_a_call_that_is_interrupted_while_it_connects_never_leaves(monkeypatch):
    connect, connecting, ended = socket.create_connection, threading.Event(), threading.Event()

    def slowly(*arguments, **options):
        connecting.set()
        ended.wait(30)
        return connect(*arguments, **options)

    monkeypatch.setattr(socket, "create_connection", slowly)
    with socket.create_server(("127.0.0.1", 0)) as server:
        with outbound.interrupted_when(connecting.is_set), pytest.raises(outbound.Interrupted) as error:
            post(f"http://127.0.0.1:{server.getsockname()[1]}")
        ended.set()
        with server.accept()[0] as accepted:
            assert (error.value.sent, accepted.recv(100)) == (False, b"")
