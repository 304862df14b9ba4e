"""Times every page, search and list of the API at two sizes, and the work that no page shows.

One client asks two real web servers over loopback, in turn. Each size is filled on SQLite, and for PostgreSQL
it is then backed up and restored.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import httpx
import psycopg

from tests.bench.speed.figures import Figure, p95_in_turn
from tests.support.stack import Stack

# Searches are for a word of every run, of one run, of none, and of one run in 80 in Chinese and in Persian.
_LINES = Path(__file__).with_name("pages.txt").read_text(encoding="utf-8").splitlines()
# With the most queries that tests/test_query_counts.py allows each.
PAGES = {path: int(queries) for queries, path in map(str.split, _LINES)}


def measure(options):
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        kept, stacks = (options.keep or Path(scratch)).resolve(), []
        for runs in options.runs, options.runs // 10:
            stacks.append(running.enter_context(Stack(Path(tempfile.mkdtemp(dir=scratch)))))
            _load(stacks[-1], _filled(stacks[-1], runs, kept))
        large, small = (
            json.loads(python(stack.environment, "tests.bench.speed.services", options.times))
            for stack in stacks
        )
        visitors = [running.enter_context(visiting(stack)) for stack in stacks]
        for path in PAGES:
            large[path], small[path] = p95_in_turn(
                [partial(visit, path) for visit in visitors], options.times
            )
    return [Figure(f"{name}, p95", large[name], "ms", "a tenth of the size", small[name]) for name in large]


@contextmanager
def visiting(stack):
    def visit(path):
        (stack.api if path.startswith("/api/") else browser).get(stack.url + path).raise_for_status()

    stack.web()
    with httpx.Client(timeout=120) as browser:
        browser.get(stack.run("link", "--port", stack.port).stdout.strip())
        yield visit


def _filled(stack, runs, kept):
    home, unfinished = kept / str(runs), kept / f"{runs}.unfinished"
    if not home.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        python(_on_sqlite(stack, unfinished), "tests.bench.speed.filling", runs)
        unfinished.rename(home)
    python(_on_sqlite(stack, home), "thrice", "migrate")
    return home


def _load(stack, home):
    if not (database := stack.environment.get("DATABASE_URL")):
        shutil.copytree(home, stack.environment["THRICE_HOME"])
        return
    backup = stack.folder / "backup"
    python(_on_sqlite(stack, home), "thrice", "backup", backup)
    python(stack.environment, "thrice", "restore", backup)
    with psycopg.connect(database, autocommit=True) as connection:
        # What autovacuum would have done over the 90 days.
        connection.execute("VACUUM ANALYZE")


def _on_sqlite(stack, home):
    return stack.environment | {"THRICE_HOME": str(home), "DATABASE_URL": "", "CELERY_BROKER_URL": ""}


def python(environment, *arguments):
    return subprocess.check_output([sys.executable, "-m", *map(str, arguments)], env=environment)
