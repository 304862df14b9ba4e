"""Outside agents, reviewers and operators, who go on through a fault and retry as they are told to."""

import itertools
import threading
import time
import uuid
from collections import Counter

import httpx

from tests.support.stack import eventually

PATIENCE = 180
_AHEAD = 8


class Load:
    def __init__(self, stack):
        self.stack = stack
        self.reported, self.traced, self.corrected, self.started = [], [], [], []
        self.browser = httpx.Client(base_url=stack.url, timeout=60)
        self.browser.get(stack.link)
        # Answers that a caller would retry, and those that it would not.
        self.retried, self.unexpected = Counter(), []
        self._done = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=[job], daemon=True)
            for job in (self._report, self._trace, self._correct, self._start)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.moves_on()
        return self

    def __exit__(self, failed, *_):
        self._done.set()
        for thread in self._threads:
            thread.join(0 if failed else PATIENCE)
        if not failed:
            self.browser.close()

    def moves_on(self):
        """Waits until each kind of work has been acknowledged again, and a new run has been executed."""
        kinds = self.reported, self.traced, self.corrected, self.started
        before = [len(kind) for kind in kinds]
        eventually(
            lambda: self.unexpected or all(len(kind) > was for kind, was in zip(kinds, before, strict=True)),
            PATIENCE,
            "the load to move on",
        )
        assert self.unexpected == []
        eventually(lambda: self._status(self.started[before[-1]]) == "succeeded", PATIENCE, "a run to end")

    def is_refused(self, entry_points=("api", "otlp", "page")):
        """Waits until each of these entry points has answered 503."""
        before = self.retried.copy()
        eventually(
            lambda: self.unexpected or set(entry_points) <= set(self.retried - before), PATIENCE, "refusals"
        )
        assert self.unexpected == []

    def check_that_everything_is_there_once(self):
        assert self.unexpected == []
        assert {self.stack.reached({"id": pk}, seconds=PATIENCE)["status"] for pk in self.started} == {
            "succeeded"
        }
        assert self._listed("/runs?agent=writer") == sorted(self.started)
        assert self._listed("/runs?agent=outside") == sorted(self.reported)
        assert self._listed("/runs?agent=traced", "task") == sorted(self.traced)
        stored = [note for run in self.reported for note in self._listed(f"/runs/{run}/corrections?", "note")]
        assert sorted(stored) == sorted(self.corrected)
        eventually(lambda: self.stack.get("/stats")["ungrouped"] == 0, PATIENCE, "grouping to catch up")

    def _listed(self, path, field="id"):
        page = self.stack.get(f"{path}&limit=500")
        found = [item[field] for item in page["items"]]
        while page["next"]:
            page = self.stack.get(page["next"])
            found += [item[field] for item in page["items"]]
        return sorted(found)

    def _status(self, run):
        try:
            return self.stack.api.get(f"/runs/{run}").json().get("status")
        except httpx.TransportError:
            return None

    def _repeat(self, job):
        for number in itertools.count():
            if self._done.wait(0.4) or self.unexpected:
                return
            job(number)

    def _report(self, number):
        body = {"agent": "outside", "task": f"Ticket {number}", "output": "An answer. " * 400}
        self._post("/runs/report", body, self.reported)

    def _start(self, number):
        """Only while the worker keeps up, so that a slow machine builds no backlog."""
        if len(self.started) >= _AHEAD and self._status(self.started[-_AHEAD]) in ("queued", "running"):
            return
        self._post("/runs", {"agent": "writer", "task": f"Post {number}"}, self.started)

    def _post(self, path, body, acknowledged):
        key = {"Idempotency-Key": uuid.uuid4().hex}
        if answer := self._send(
            "api", lambda: self.stack.api.post(path, json=body, headers=key), (200, 201, 202)
        ):
            acknowledged.append(answer.json()["id"])

    def _trace(self, number):
        said = {
            "openinference.span.kind": "AGENT",
            "agent.name": "traced",
            "input.value": f"Question {number}",
            "output.value": "An answer. " * 400,
        }
        span = {
            "traceId": uuid.uuid4().hex,
            "spanId": uuid.uuid4().hex[:16],
            "name": "answer",
            "startTimeUnixNano": str(time.time_ns()),
            "endTimeUnixNano": str(time.time_ns()),
            "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in said.items()],
        }
        body = {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}
        if self._send("otlp", lambda: self.stack.api.post(f"{self.stack.url}/v1/traces", json=body), [200]):
            self.traced.append(said["input.value"])

    def _correct(self, number):
        """On the page, sending the same form again as a reload does."""
        if self.reported:
            path, note = f"/runs/{self.reported[-1]}/correct", f"Greet customer {number} by name."
            if self._send("page", lambda: self.browser.get(path), [200]):
                form = {"note": note, "form_key": uuid.uuid4().hex}
                form["csrfmiddlewaretoken"] = self.browser.cookies["thrice_csrf"]
                if self._send("page", lambda: self.browser.post(path, data=form), [302]):
                    self.corrected.append(note)

    def _send(self, entry_point, request, acknowledging):
        while not self.unexpected:
            try:
                response = request()
            except httpx.TransportError:
                self.retried["no answer"] += 1
            else:
                if response.status_code in acknowledging:
                    return response
                if response.status_code != 503 or "Retry-After" not in response.headers:
                    return self.unexpected.append((response.url, response.status_code, response.text[:300]))
                self.retried[entry_point] += 1
            time.sleep(0.2)
        return None
