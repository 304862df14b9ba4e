"""Clients that stop reading and servers that never answer, beside requests that must go on."""

import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx

from tests.support.stack import Stack, eventually
from thrice.management.web_threads import WORKING

# More than the web server has threads, and than it has connections to PostgreSQL.
MANY = WORKING + 6


def thrice_with(*changes):
    imports = "from thrice import cli; from thrice.management import web_server, web_threads"
    return sys.executable, "-c", "; ".join([imports, *changes, "cli.main()"])


def fill(stack):
    """More than the sockets' buffers take."""
    for number in range(25):
        stack.post("/runs/report", agent="writer", task=f"Task {number}", output=f"{number}{' ' * 200_000}.")


def stalled_download(stack):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(120)
    client.connect(("127.0.0.1", stack.port))
    token = stack.api.headers["Authorization"]
    client.sendall(
        f"GET /api/v1/runs/export HTTP/1.1\r\nHost: localhost\r\nAuthorization: {token}\r\n"
        "Connection: close\r\n\r\n".encode()
    )
    assert client.recv(12) == b"HTTP/1.1 200"
    return client


def arrives_whole(client):
    received = b""
    with suppress(ConnectionError):
        while more := client.recv(2**20):
            received = (received + more)[-16:]
    return received.endswith(b"\r\n0\r\n\r\n")


def is_cut_off(client):
    """Tells without reading."""
    try:
        client.send(b"\n")
    except ConnectionError:
        return True


def others_are_served(stack):
    assert httpx.get(f"{stack.url}/healthz", timeout=60).status_code == 200
    assert stack.post("/runs/report", agent="other", task="Write.", output="A post.")["id"]


def test_stalled_downloads_hold_up_nothing_and_can_still_finish(tmp_path):
    with Stack(tmp_path, thrice_with("web_server._STALL_SECONDS = 600")) as stack, ExitStack() as clients:
        stack.web()
        fill(stack)
        stalled = [clients.enter_context(stalled_download(stack)) for _ in range(MANY)]
        others_are_served(stack)
        assert arrives_whole(stalled[0])
        assert stack.log.read_text() == ""


def test_a_download_that_nobody_reads_is_cut_off_and_gives_its_place_back(tmp_path, model):
    patched = thrice_with("web_server._STALL_SECONDS = 1", "web_threads.MOST_WAITING = 1")
    with Stack(tmp_path, patched) as stack:
        stack.web()
        fill(stack)
        provider = stack.post("/providers", name="model", kind="openai", base_url=model.url, model="test")
        test = f"/providers/{provider['id']}/test"
        with stalled_download(stack) as client:
            eventually(lambda: is_cut_off(client), what="the download to be cut off")
            eventually(lambda: stack.api.post(test).status_code == 200, what="its place to be free")
            assert not arrives_whole(client)


def test_hanging_connection_tests_hold_up_nothing_and_have_a_limit(tmp_path, model):
    answer = threading.Event()
    model.default = lambda _: answer.wait(120) and "Done."
    patched = thrice_with(f"web_threads.MOST_WAITING = {MANY}")
    with Stack(tmp_path, patched) as stack, ThreadPoolExecutor(MANY) as callers:
        stack.web()
        provider = stack.post("/providers", name="slow", kind="openai", base_url=model.url, model="test")
        test = f"/providers/{provider['id']}/test"
        try:
            hanging = [callers.submit(stack.api.post, test) for _ in range(MANY)]
            eventually(lambda: len(model.requests) == MANY)
            others_are_served(stack)
            refused = stack.api.post(test)
            assert not any(each.done() for each in hanging)
        finally:
            answer.set()
        assert (refused.status_code, refused.json()["detail"][:12]) == (503, f"{MANY} downloads")
        assert {each.result().status_code for each in hanging} == {200}
        assert stack.api.post(test).status_code == 200
