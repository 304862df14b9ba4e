"""Past every limit, a real server with little memory to spare names the limit and carries on."""

import gzip
import json
import re
import resource
import socket
import sys
from itertools import repeat
from pathlib import Path

import httpx
import pytest

from tests.support.stack import Stack

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It caps another process's memory.")
MB = 1024**2
SPARE_MEMORY, LARGEST_FILE = 400 * MB, 300 * MB
RUN = {"agent": "bot", "task": "Post.", "output": "Out."}
REPORT, TRACES, MCP = "/api/v1/runs/report", "/v1/traces", "/mcp"
JSON, PROTOBUF = {"Content-Type": "application/json"}, {"Content-Type": "application/x-protobuf"}
GZIP = {"Content-Encoding": "gzip"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
FILES = {"Content-Type": "multipart/form-data; boundary=cut"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    # Otherwise glibc keeps what each thread has freed, and the cap counts it.
    returning = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": str(MB)}
    with Stack(tmp_path_factory.mktemp("limits"), **returning) as stack:
        pid = stack.web().pid
        headers = {"Authorization": stack.api.headers["Authorization"]}
        with httpx.Client(base_url=stack.url, headers=headers, timeout=120) as client:
            client.get(stack.run("link", "--port", stack.port).stdout.strip(), follow_redirects=True)
            client.headers["X-CSRFToken"] = client.cookies["thrice_csrf"]
            # Loads the MCP SDK.
            client.post(MCP, json={})
            used = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
            resource.prlimit(pid, resource.RLIMIT_DATA, (used + SPARE_MEMORY,) * 2)
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (LARGEST_FILE,) * 2)
            yield client


def field(number, content):
    """A protobuf field that holds bytes or a message."""
    size, written = len(content), bytearray([number << 3 | 2])
    while size > 127:
        written.append(size & 127 | 128)
        size >>= 7
    return bytes([*written, size]) + content


def attribute(number, name, value):
    return field(number, field(1, name) + field(2, value))


def request(spans, of_resource=b""):
    return field(1, field(1, of_resource) + field(2, spans))


def span(content=b"", number=1):
    return field(2, field(1, b"t" * 16) + field(2, number.to_bytes(8)) + content)


def nested_value(depth):
    return field(5, field(1, nested_value(depth - 1))) if depth else b""


def upload(size):
    yield b'--cut\r\nContent-Disposition: form-data; name="agent"\r\n\r\nbot\r\n'
    yield b'--cut\r\nContent-Disposition: form-data; name="files"; filename="runs.json"\r\n\r\n'
    yield from repeat(b" " * MB, size)
    yield b"\r\n--cut--\r\n"


def written(**body):
    return json.dumps(body).encode()


def packed(body):
    return gzip.compress(body, 1)


def tiny_values():
    return b"[" + b"[]," * 10 * MB + b"[]]"


def shared_label():
    spans = b"".join(span(number=number) for number in range(1, 5000))
    return request(spans, attribute(1, b"thrice.task", field(1, b"x" * MB)))


# What is sent, where, with which headers; the status and the words of the answer.
AT_EVERY_DOOR = {
    "long": (JSON, lambda: b" " * (32 * MB + 1), 413, "32 MB"),
    "in chunks": (JSON, lambda: repeat(b" " * MB, 40), 413, "32 MB"),
    "2 GB inflated": (JSON | GZIP, lambda: packed(b" " * MB) * 2048, 413, "32 MB"),
    "deep": (JSON | GZIP, lambda: packed(b"[" * 30 * MB), None, "100 levels"),
    "tiny values": (JSON | GZIP, lambda: packed(tiny_values()), 413, "JSON values"),
}
CASES = {
    **{
        f"{path}, {name}": (path, *case)
        for path in (REPORT, TRACES, MCP)
        for name, case in AT_EVERY_DOOR.items()
    },
    "more than the server may write to disk": (REPORT, JSON, lambda: repeat(b" " * MB, 320), 413, "32 MB"),
    "steps": (
        REPORT,
        JSON,
        lambda: written(**RUN, messages=[{"role": "user", "content": "Hm."}] * 90_000),
        413,
        "10,000 steps",
    ),
    "rule": ("/api/v1/rules", JSON, lambda: written(text="a b " * 7 * MB), None, "4,000"),
    "playbook": ("PUT /api/v1/playbooks/long", JSON, lambda: written(body="# a\n" * 6 * MB), 413, "2 MB"),
    "empty spans": (
        TRACES,
        PROTOBUF | GZIP,
        lambda: packed(request(field(2, b"") * 15 * MB)),
        413,
        "50,000 spans",
    ),
    "empty events": (
        TRACES,
        PROTOBUF | GZIP,
        lambda: packed(request(span(field(11, b"") * 15 * MB))),
        413,
        "1,500,000 values",
    ),
    "deep protobuf": (
        TRACES,
        PROTOBUF,
        lambda: request(span(attribute(9, b"deep", nested_value(200)))),
        400,
        "not an Export",
    ),
    "a label for every span": (TRACES, PROTOBUF, shared_label, 413, "each of its spans"),
    "form": ("/rules/new", FORM, lambda: b"text=" + b"a" * 32 * MB, 413, "32 MB"),
    "form of many fields": ("/rules/new", FORM, lambda: b"a=&" * 10 * MB, 400, "1,000 fields"),
    "JSON in a form": (
        "/new/tool",
        FORM,
        lambda: b"parameters=" + tiny_values()[: 9 * MB],
        422,
        "1,500,000 values",
    ),
    "file in a form": ("/rules/import", FILES, lambda: upload(40), 413, "32 MB"),
    "imported file": ("/runs/import", FILES, lambda: upload(257), 413, "256 MB at most"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_limit_is_named_to_what_is_past_it(server, case):
    address, headers, body, status, words = CASES[case]
    method, _, path = address.rpartition(" ")
    response = server.request(method or "POST", path, content=body(), headers=headers)
    assert response.status_code in ([status] if status else [400, 413, 422]), response.text[:500]
    assert words in response.text
    assert server.get("/api/v1/stats").json()["runs"] == 0


@pytest.mark.parametrize(
    ("path", "heading", "body", "answer"),
    [
        (REPORT, f"Content-Length: {33 * MB}", "", "413 .*32 MB"),
        (REPORT, f"Content-Length: {10**12}\r\nExpect: 100-continue", "", "413 .*32 MB"),
        ("/runs/import", f"Content-Length: {1025 * MB}", "", "413 .*1 GB together"),
        (REPORT, "Transfer-Encoding: chunked", "1" * (64 * 1024 + 1), "400 .*64 KB"),
    ],
    ids=["body", "expected", "upload", "chunk"],
)
def test_the_answer_does_not_wait_for_the_body(server, path, heading, body, answer):
    sent = f"Authorization: {server.headers['Authorization']}\r\nContent-Type: {FILES['Content-Type']}"
    with socket.create_connection((server.base_url.host, server.base_url.port), timeout=60) as connection:
        connection.sendall(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{sent}\r\n{heading}\r\n\r\n{body}".encode()
        )
        assert re.match(f"HTTP/1.1 {answer}", connection.makefile().read(), re.DOTALL)


@pytest.mark.database
def test_a_large_request_within_the_limits_is_taken_under_the_same_cap(server):
    attributes = b"".join(attribute(9, b"http.header.%d" % each, field(1, b"value")) for each in range(30))
    spans = b"".join(span(attributes + b"\x39" + bytes(8), number) for number in range(1, 8193))
    response = server.post(TRACES, content=request(spans), headers=PROTOBUF)
    assert (response.status_code, response.content) == (200, b"")
    whole = written(answer="Out.").ljust(32 * MB)
    assert server.post("/api/v1/agents/bot/check", content=iter([whole]), headers=JSON).json()["ok"]
