import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.stack import eventually


def refuses(port):
    try:
        socket.create_connection(("127.0.0.1", port)).close()
    except ConnectionError:
        return True


@pytest.mark.database
def test_a_web_server_that_is_told_to_stop_answers_the_requests_that_have_begun(stack, model):
    web, answer = stack.web(), threading.Event()
    model.default = lambda _: answer.wait(120) and "Done."
    provider = stack.post("/providers", name="slow", kind="openai", base_url=model.url, model="test-model")
    body = json.dumps({"agent": "writer", "task": "Write.", "output": "A post."}).encode()

    def slowly():
        yield body[:10]
        halfway.set()
        answer.wait(120)
        yield body[10:]

    halfway = threading.Event()
    with ThreadPoolExecutor() as callers, httpx.Client() as idle:
        sending = callers.submit(stack.api.post, "/runs/report", content=slowly())
        assert halfway.wait(120)
        working = callers.submit(stack.api.post, f"/providers/{provider['id']}/test")
        eventually(lambda: model.requests)
        assert idle.get(f"{stack.url}/healthz").status_code == 200
        web.terminate()
        try:
            eventually(lambda: refuses(stack.port), 30, "the port to close")
        finally:
            answer.set()
        assert working.result().status_code == 200
        assert sending.result().json()["output"] == "A post."
        # The connection that is merely open does not hold it up.
        assert web.wait(20) == 0
    assert stack.log.read_text() == ""
