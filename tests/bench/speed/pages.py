"""Times lists, searches and grouping at two sizes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.bench.speed.figures import Figure, p95
from tests.support.stack import Stack

# A word of every run, of one run, of none, and of one run in 80 in Chinese and in Persian.
_WORDS = ("customer", "ticket-777", "absent", "退款", "سفارش")
PAGES = """
    / /inbox /inbox?kind=failed /inbox?kind=pattern /inbox?agent=agent-3 /inbox?assignee=nobody /inbox?snoozed=1
    /inbox?q=customer /inbox?q=absent /inbox/decisions
    /runs /runs?cursor=500 /runs?agent=agent-3&status=failed /runs?status=errored /runs?unreviewed=1
    /runs?tag=topic-3 /runs?tag=absent /runs?task_key=ticket-777 /runs?q=cust /runs?q=customer+asks
    /runs?q=customer&agent=agent-3&status=failed /runs?q=customer&status=errored /runs?q=customer&cursor=500
    /runs/500 /runs/500/correct /runs/new /runs/batches/new /runs/import
    /reflections /reflections?agent=agent-3 /reflections?status=succeeded /reflections?q=missed
    /reflections?q=absent /patterns /patterns?agent=agent-3 /patterns?q=check /patterns/1
    /rules /rules?agent=agent-3 /rules?tag=topic-3 /rules?q=check /rules/1 /rules/1/edit /rules/1/check /rules/new
    /rules/similar?text=check+the+order /rules/prune /rules/history /rules/import /rules/export
    /agents /agents/agent-3 /agents/agent-3/edit /agents/agent-3/memory /agents/agent-3/notes /memory/night
    /outcomes /outcomes?q=absent /outcomes/analysis /actions /heartbeat /heartbeat/agents /heartbeat/channels
    /trials /trials/new /trials/suites /playbooks /documents /tools /panels /pipelines /schedules /folders
    /models /people /people/tokens /people/retention /people/audit /people/audit?q=reported
    /api/v1/runs /api/v1/runs/500 /api/v1/reflections /api/v1/patterns /api/v1/rules /api/v1/inbox /api/v1/stats
    /api/v1/agents/agent-3/context?task=refund&tags=topic-3
""".split() + [f"/runs?q={word}" for word in _WORDS]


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
