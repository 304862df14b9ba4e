"""How soon Chromium shows the list of runs, with nothing in its cache, and how much JavaScript that takes.

Both servers hold the same 500 traces, and have served the page once. The clock runs from the start of
navigation until the newest trace's question is visible: on `/runs`, and on the Traces tab of MLflow's
experiment. The figure is the median of five new browser contexts. JavaScript is every script fetched by
then, each gzipped here. The browser can reach nothing but loopback.
"""

import gzip
import json
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import httpx
from playwright.sync_api import sync_playwright

from tests.bench.speed import peers, traces
from tests.bench.speed.figures import Figure
from tests.support.stack import Stack, eventually

TRACES = 500
_ROUNDS = 5
_OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# Asked at every frame, inside the page, so that the time holds no round trip to the test.
_SHOWN_AT = "words => document.body?.innerText.includes(words) && performance.now()"


def _fill(client, url):
    """Returns the first words of the newest trace's question."""
    for request in traces.requests(TRACES):
        headers = {"Content-Type": "application/x-protobuf"}
        client.post(url, content=request.SerializeToString(), headers=headers).raise_for_status()
    root = request.resource_spans[0].scope_spans[0].spans[-1]
    [asked] = [each.value.string_value for each in root.attributes if each.key == "gen_ai.input.messages"]
    return json.loads(asked)[0]["parts"][0]["content"][:40].strip()


def _view(browser, url, words, state):
    with browser.new_context(viewport={"width": 1280, "height": 900}, storage_state=state) as context:
        page, scripts = context.new_page(), []
        page.on("request", lambda sent: sent.resource_type == "script" and scripts.append(sent.url))
        # A new page's process takes a moment to start.
        time.sleep(0.5)
        page.goto(url, wait_until="commit")
        return page.wait_for_function(_SHOWN_AT, arg=words, timeout=120_000).json_value(), set(scripts)


def _views(browser, url, words, state=None):
    times, scripts = zip(*[_view(browser, url, words, state) for _ in range(1 + _ROUNDS)][1:], strict=True)
    own = [script for script in set().union(*scripts) if script.startswith("http://127.0.0.1:")]
    return median(times), sum(len(gzip.compress(httpx.get(script).content)) for script in own) / 1000


def _thrice(browser):
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        stack.up()
        words = _fill(stack.api, f"{stack.url}/v1/traces")
        with browser.new_context() as context:
            context.new_page().goto(stack.link)
            signed_in = context.storage_state()
        return _views(browser, f"{stack.url}/runs", words, signed_in)


def _mlflow(browser, python):
    with (
        peers.mlflow(python) as (url, _),
        httpx.Client(base_url=url, headers={"x-mlflow-experiment-id": "0"}, timeout=120) as client,
    ):

        def healthy():
            with suppress(httpx.TransportError):
                return client.get("/health").is_success

        eventually(healthy, what="MLflow")
        return _views(browser, f"{url}/#/experiments/0/traces", _fill(client, "/v1/traces"))


def measure(options):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        print("There is no chromium on the PATH, so the first view is not measured.")
        return []
    python = peers.python_with("mlflow")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)
        own, other = _thrice(browser), _mlflow(browser, python) if python else (None, None)
    return [
        Figure("Run list visible, cold", own[0], "ms", "MLflow", other[0]),
        Figure("JavaScript, gzipped", own[1], "KB", "MLflow", other[1]),
    ]
