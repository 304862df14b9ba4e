"""Times lists, searches and grouping at two sizes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.bench.speed.figures import Figure, p95
from tests.support.stack import Stack

PAGES = [
    *("/", "/inbox", "/inbox?kind=failed", "/runs", "/runs?agent=agent-3&status=failed", "/runs?tag=topic-3"),
    *("/runs/500", "/reflections", "/patterns", "/patterns/1", "/rules", "/rules/1", "/rules/prune"),
    *("/agents", "/agents/agent-3", "/outcomes", "/actions", "/heartbeat", "/people/audit"),
    # A word of every run, of one run, of none, and of one run in 80 in Chinese and in Persian.
    *(f"/runs?q={word}" for word in ("customer", "ticket-777", "absent", "退款", "سفارش")),
    *("/reflections?q=missed", "/inbox?q=customer", "/rules?q=check", "/people/audit?q=reported"),
]


def _at(runs, times):
    """By name, the 95th percentile in milliseconds."""
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        inside = [sys.executable, "-m", "tests.bench.speed.services", str(runs), str(times)]
        figures = json.loads(subprocess.check_output(inside, env=stack.environment))
        stack.web()
        with httpx.Client(base_url=stack.url, timeout=120) as browser:
            browser.get(stack.run("link", "--port", stack.port).stdout.strip())
            for path in PAGES:
                figures[path] = p95(lambda path=path: browser.get(path).raise_for_status(), times)
    return figures


def measure(options):
    small, large = (_at(runs, options.times) for runs in (options.runs // 10, options.runs))
    return [Figure(f"{name}, p95", large[name], "ms", "a tenth of the size", small[name]) for name in large]
