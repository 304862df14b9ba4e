"""Spans a second, from the first request until the last trace is listed.

One client posts 2,000 traces of ten spans as protobuf, 50 traces to a request, to `thrice up` on an empty
database and to MLflow with one worker. Each is first sent one request to warm it up. Once the clock has
stopped, the traces are counted. The figure is the median of three fresh starts.
"""

import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import httpx

from tests.bench.speed import peers, traces
from tests.bench.speed.figures import Figure
from tests.support.stack import Stack, eventually

TRACES = 2000
_WARM_UP = 50
_ROUNDS = 3


def measure(options):
    python = peers.python_with("mlflow")
    rounds = [(_thrice(), _mlflow(python) if python else 0) for _ in range(_ROUNDS)]
    own, other = map(median, zip(*rounds, strict=True))
    return [Figure("OTLP, until committed and listed", own, "spans/s", "MLflow", other or None)]


def _rate(client, url, is_listed, count):
    def send(bodies):
        for body in bodies:
            headers = {"Content-Type": "application/x-protobuf"}
            client.post(url, content=body, headers=headers).raise_for_status()

    send(request.SerializeToString() for request in traces.requests(_WARM_UP))
    requests = list(traces.requests(TRACES))
    bodies = [request.SerializeToString() for request in requests]
    last = requests[-1].resource_spans[0].scope_spans[0].spans[-1]
    start = time.perf_counter()
    send(bodies)
    eventually(lambda: is_listed(last), what="the last trace")
    seconds = time.perf_counter() - start
    assert count() == _WARM_UP + TRACES
    return TRACES * traces.SPANS_EACH / seconds


def _thrice():
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        stack.up()
        eventually(stack.healthy, what="the web server")

        def is_listed(root):
            [asked] = [each.value for each in root.attributes if each.key == "gen_ai.input.messages"]
            return any(run["task"] in asked.string_value for run in stack.get("/runs?limit=50")["items"])

        return _rate(stack.api, f"{stack.url}/v1/traces", is_listed, lambda: stack.get("/stats")["runs"])


def _mlflow(python):
    with (
        peers.mlflow(python) as (url, _),
        httpx.Client(base_url=url, headers={"x-mlflow-experiment-id": "0"}, timeout=120) as client,
    ):

        def healthy():
            with suppress(httpx.TransportError):
                return client.get("/health").is_success

        def page(size, token=None):
            place = {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": "0"}}
            asked = {"locations": [place], "max_results": size, "page_token": token}
            return client.post("/api/3.0/mlflow/traces/search", json=asked).raise_for_status().json()

        def is_listed(root):
            return any(root.trace_id.hex() in trace["trace_id"] for trace in page(50).get("traces", []))

        def count(token=None):
            found = page(500, token)
            following = found.get("next_page_token")
            return len(found.get("traces", [])) + (count(following) if following else 0)

        eventually(healthy, what="MLflow")
        return _rate(client, "/v1/traces", is_listed, count)
