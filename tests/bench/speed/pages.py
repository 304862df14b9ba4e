"""Times lists, searches and grouping at two sizes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.bench.speed.figures import Figure, p95
from tests.support.stack import Stack

# Searches are for a word of every run, of one run, of none, and of one run in 80 in Chinese and in Persian.
PAGES = Path(__file__).with_name("pages.txt").read_text(encoding="utf-8").split()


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
