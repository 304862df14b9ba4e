"""What one long trace costs when it is sent as it happens, and how long it keeps another writer waiting.

One client posts a trace of 200 spans, and then one of 2,000, in protobuf requests of ten spans, as fast as
they are answered. Calls of a model and of a tool take turns, and each model span repeats the whole history.
CPU time is that of the web process. The small trace's is the median of five.

Meanwhile a worker checks the growing run against a rule, and a second web process on the same database is
sent a report every 50 ms. The wait is the longest that any of these took to be answered.
"""

import os
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median

import httpx

from tests.bench.speed import traces
from tests.bench.speed.figures import Figure
from tests.support.stack import Stack, eventually, free_port

SHORT, LONG = 200, 2000
_REPORT = {"agent": "other", "task": "Say hello.", "output": "Hello."}


def measure(options):
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack, ThreadPoolExecutor(1) as pool:
        web, port, done = stack.web(), free_port(), threading.Event()
        stack.start("web", "--port", port)
        stack.start("worker")
        stack.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 280})
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=stack.api.headers, timeout=60
        ) as other:
            eventually(lambda: _report(other), what="the second web server")
            waits = pool.submit(_keep_reporting, other, done)
            try:
                short = [_send(stack, web, SHORT) for _ in range(5)]
                seconds, sent = _send(stack, web, LONG)
            finally:
                done.set()
            longest = max(waits.result())
    short_seconds, short_sent = map(median, zip(*short, strict=True))
    return [
        Figure(f"A live trace of {LONG:,} spans, CPU", seconds, "s", f"{SHORT} spans", short_seconds),
        Figure(f"A live trace of {LONG:,} spans, sent", sent, "MB", f"{SHORT} spans", short_sent),
        Figure("The longest wait of another writer meanwhile", 1000 * longest, "ms"),
    ]


def _send(stack, web, count):
    """The seconds of CPU that it took, and the megabytes that were sent."""
    bodies = [request.SerializeToString() for request in traces.conversation(count)]
    before = _cpu(web)
    for body in bodies:
        headers = {"Content-Type": "application/x-protobuf"}
        answer = stack.api.post(f"{stack.url}/v1/traces", content=body, headers=headers)
        assert (answer.status_code, answer.content) == (200, b"")
    spent = _cpu(web) - before
    assert stack.get("/runs?agent=bookings&limit=1")["items"][0]["tool_calls"] == count // 2
    return spent, sum(map(len, bodies)) / 1e6


def _cpu(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _report(client):
    with suppress(httpx.ConnectError):
        return client.post("/api/v1/runs/report", json=_REPORT).raise_for_status().elapsed.total_seconds()


def _keep_reporting(client, done):
    waits = []
    while not done.is_set():
        waits.append(_report(client))
        time.sleep(0.05)
    return waits
