"""Model calls a second when one worker has 32 runs at once and the model takes 1 s. The ideal is 32.

The runs are queued while the agent is paused. The clock runs from the model's first request until the last
run has ended. Model and tool are HTTP servers on loopback, and Thrice is `thrice up`. A run with tools makes
four model calls: two that call a tool, the answer and its self-evaluation. A plain run makes the last two.
Meanwhile a visitor opens the overview, the run list, a run or the inbox four times a second.
"""

import itertools
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import quantiles

import httpx

from tests.bench.speed.figures import Figure
from tests.support.servers import ModelServer, Server, calling
from tests.support.stack import Stack

AT_ONCE = 32
_IDEAL_SECONDS = 20
_PAGES = ["/", "/runs", "/runs/1", "/inbox"]


def _load(stack, browser, slug, tools):
    """Returns the calls a second, and each page's time."""
    calls_each, arrivals = 2 + 2 * len(tools), []

    def answer(request):
        arrivals.append(time.time())
        time.sleep(1)
        if '"score"' in request.last:
            return '{"score": 9, "reason": "It answers the question."}'
        results = sum(message["role"] == "tool" for message in request.body["messages"])
        return calling(tools[0], page=results) if tools and results < 2 else "It ships on Monday."

    with ModelServer() as model:
        model.default = answer
        stack.add_agent(model.url, slug, tools=tools, self_evaluation="always")
        stack.api.put(f"/agents/{slug}/pause", json={"paused": True}).raise_for_status()
        count = AT_ONCE * _IDEAL_SECONDS // calls_each
        for number in range(count):
            last = stack.post("/runs", agent=slug, task=f"When does order {number} ship?")
        stack.api.put(f"/agents/{slug}/pause", json={"paused": False}).raise_for_status()
        pages, deadline = [], time.monotonic() + 10 * _IDEAL_SECONDS
        for path in itertools.cycle(_PAGES):
            if len(arrivals) >= count * calls_each or time.monotonic() > deadline:
                break
            pages.append(1000 * browser.get(path).raise_for_status().elapsed.total_seconds())
            time.sleep(0.25)
        time.sleep(2)
        runs = [stack.reached({"id": last["id"] - back}) for back in range(count)]
    assert ({run["status"] for run in runs}, len(arrivals)) == ({"succeeded"}, count * calls_each)
    ended = max(datetime.fromisoformat(run["finished_at"]).timestamp() for run in runs)
    return len(arrivals) / (ended - arrivals[0]), pages


def measure(options):
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(Path(folder), THRICE_CONCURRENCY=str(AT_ONCE)) as stack,
        Server({"ships": "Monday"}) as tool,
        httpx.Client(base_url=stack.url, timeout=120) as browser,
    ):
        stack.up()
        browser.get(stack.link)
        schema = {"type": "object", "properties": {"page": {"type": "integer"}}}
        stack.post(
            "/tools",
            name="look_up",
            description="Finds an order.",
            url=tool.url,
            parameters=schema,
            mutating=False,
        )
        with_tools, pages = _load(stack, browser, "clerk", ["look_up"])
        plain, more = _load(stack, browser, "writer", [])
    return [
        Figure("32 runs with tools at once", with_tools, "calls/s", "ideal", AT_ONCE),
        Figure("32 plain runs at once", plain, "calls/s", "ideal", AT_ONCE),
        Figure("Pages meanwhile, p95", quantiles(pages + more, n=20, method="inclusive")[-1], "ms"),
    ]
