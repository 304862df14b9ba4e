"""A real server writes a body to its disk only for a sender who may send it."""

import re
import socket
from pathlib import Path

import httpx
import pytest

from tests.core.test_limits_served import FILES, JSON, MB, upload
from tests.support.stack import Stack

pytestmark = pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="It counts what a process writes.")
CSRF = "a" * 32
PROXY = {
    "THRICE_TRUSTED_PROXIES": "127.0.0.1",
    "THRICE_PROXY_USER_HEADER": "X-User",
    "THRICE_PROXY_ROLE": "operator",
}


class Site:
    def __init__(self, stack):
        self.stack, self.pid = stack, stack.web().pid
        self.senders = {
            "nobody": {},
            "ended": {"Cookie": f"thrice_session={'b' * 32}; thrice_csrf={CSRF}"},
            "proxied": {"X-User": "paula"},
            "wrong token": {"Authorization": "Bearer wrong"},
        }
        for role in ("viewer", "operator"):
            person = stack.post("/people", username=role, role=role)
            link = stack.post(f"/people/{person['id']}/link")["secret"]
            session = httpx.get(link).cookies["thrice_session"]
            self.senders[role] = {"Cookie": f"thrice_session={session}; thrice_csrf={CSRF}"}
            secret = stack.post("/tokens", name=role, role=role)["secret"]
            self.senders[f"{role} token"] = {"Authorization": f"Bearer {secret}"}

    def post(self, sender, path, content, headers):
        """The answer, and how many whole megabytes the server wrote to files meanwhile."""
        headers = {"Cookie": f"thrice_csrf={CSRF}", "X-CSRFToken": CSRF, **headers, **self.senders[sender]}
        before = self._written()
        response = httpx.post(self.stack.url + path, content=content, headers=headers, timeout=120)
        return response, (self._written() - before) // MB

    def _written(self):
        return int(re.search(r"wchar: (\d+)", Path(f"/proc/{self.pid}/io").read_text())[1])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("spooling"), PYTHONDONTWRITEBYTECODE="1", **PROXY) as stack:
        yield Site(stack)


@pytest.mark.parametrize("chunked", [False, True], ids=["with a length", "in chunks"])
@pytest.mark.parametrize(
    ("sender", "path", "status"),
    [
        ("nobody", "/runs/import", 302),
        ("ended", "/runs/import", 302),
        ("viewer", "/runs/import", 403),
        ("operator token", "/runs/import", 302),
        ("operator", "/rules/import", 403),
        ("nobody", "/sign-in", 413),
        ("nobody", "/healthz", 413),
        ("operator", "/nowhere", 404),
        ("nobody", "/api/v1/runs/report", 401),
        ("wrong token", "/mcp", 401),
        ("viewer token", "/api/v1/runs/report", 403),
        ("viewer token", "/v1/traces", 403),
    ],
)
def test_nothing_is_written_for_a_sender_who_is_refused(site, sender, path, status, chunked):
    response, written = site.post(sender, path, upload(8) if chunked else b"".join(upload(8)), FILES)
    assert (response.status_code, written) == (status, 0)
    assert status != 302 or response.headers["Location"].startswith("/sign-in")


@pytest.mark.parametrize("sender", ["operator", "proxied"])
def test_an_operators_upload_is_taken(site, sender):
    response, written = site.post(sender, "/runs/import", upload(8), FILES)
    assert (response.status_code, written >= 8) == (302, True)
    assert re.fullmatch(r"/runs/import/\d+", response.headers["Location"])
    assert "ERROR" not in site.stack.log.read_text()


def test_a_large_report_is_stored_once(site):
    report = b'{"agent": "once", "task": "Post.", "output": "Out."}'.rjust(2 * MB)
    response, _ = site.post("operator token", "/api/v1/runs/report", report, JSON)
    assert (response.status_code, len(site.stack.get("/runs?agent=once")["items"])) == (201, 1)


def test_the_refusal_does_not_wait_for_the_rest(site):
    head = f"POST /runs/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: {900 * MB}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", site.stack.port), timeout=60) as connection:
        connection.sendall(head.encode() + bytes(MB))
        assert connection.makefile().read().startswith("HTTP/1.1 302")


def test_a_small_form_keeps_its_text_after_its_session_has_ended(site):
    headers = {"Sec-Fetch-Site": "same-origin", "Cookie": f"thrice_session={'b' * 32}"}
    response = httpx.post(f"{site.stack.url}/rules/new", data={"text": "Typed with care."}, headers=headers)
    assert (response.status_code, "Typed with care." in response.text) == (403, True)
