"""Times search, each filter and an agent's breakdown over many conversations, which `conversations` makes.

One client asks a real web server over loopback. A page of the list includes its counts and snippets. The
database is filled where it is measured, and `--keep` keeps it: in that folder, or on PostgreSQL's server as
`thrice_search_RUNS`.
"""

import os
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.bench.speed.figures import Figure, p95
from tests.bench.speed.pages import python, visiting
from tests.support.stack import Stack

QUERIES = {
    "No filter": "",
    "A word of every run": "q=flight",
    "Three words of most runs": "q=cancel+my+flight",
    "Another form of a word": "q=cancellations",
    "The start of a word": "q=reserv",
    "A tool's name": "q=cancel_reservation",
    "A word of corrections": "q=apologise",
    "An id": "q=R000777",
    "A word of no run": "q=absent",
    "A common phrase": 'q="full+refund"',
    "A rare phrase": "q=ticket-777",
    "Chinese": "q=退款",
    "A word, an agent and a status": "q=flight&agent=agent-0&status=failed",
    "A word, far down the list": "q=flight&cursor=500",
    "A tool of every run": "tool=get_user_details",
    "A rare tool": "tool=transfer_to_human_agents",
    "A broken rule": "broke=1",
    "A pattern": "pattern=1",
    "Feedback": "feedback=bad",
    "Common metadata": "metadata=channel=web",
    "Rare metadata": "metadata=release=1.0",
    "A tag": "tag=topic-3",
    "A session": "session=session-77",
    "A user and a word": "user=user_77&q=flight",
    "Dates": "since=2000-01-01&until=2999-01-01",
    "Unreviewed": "unreviewed=1",
    "A word, a tool and feedback": "q=refund&tool=cancel_reservation&feedback=bad",
}
OTHERS = {
    "Choices of filters": "/runs/filters",
    "Inbox, searched": "/inbox?q=flight",
    "An agent's page": "/agents/agent-0",
    "An agent's failures, in the API": "/api/v1/agents/agent-0/failures",
}
_SIZES = {
    False: "SELECT sum(pgsize) FROM dbstat WHERE name LIKE '{}'",
    True: "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relname LIKE '{}'",
}


def measure(options):
    server = os.environ.get("THRICE_TEST_DATABASE_URL")
    with tempfile.TemporaryDirectory() as scratch, Stack(Path(scratch)) as stack:
        if options.keep:
            _use_kept(stack, server, options.keep.resolve() / f"search-{options.runs}", options.runs)
        else:
            _fill(stack, options.runs)
        with visiting(stack) as visit:
            figures = [
                Figure(f"{name}, p95", p95(partial(visit, path), options.times), "ms")
                for name, path in _paths().items()
            ]
        with closing(stack.connect()) as database:
            words, steps = (
                float(database.execute(_SIZES[bool(server)].format(tables)).fetchone()[0]) / 1e6
                for tables in ("derived_run_words%", "runs_app_step")
            )
    return [*figures, Figure("The index of conversations", words, "MB", "their steps", steps)]


def _paths():
    ways = {"page": "/runs", "API": "/api/v1/runs", "count": "/api/v1/runs/count"}
    return {
        f"{name}, {way}": f"{path}?{query}" for name, query in QUERIES.items() for way, path in ways.items()
    } | OTHERS


def _use_kept(stack, server, home, runs):
    filled = home / ("filled-postgresql" if server else "filled")
    stack.environment["THRICE_HOME"] = str(home)
    if server:
        name = f"thrice_search_{runs}"
        stack.environment["DATABASE_URL"] = urlsplit(server)._replace(path=name).geturl()
    if filled.exists():
        python(stack.environment, "thrice", "migrate")
        return
    if server:
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS {name}")
            connection.execute(f"CREATE DATABASE {name}")
    else:
        for unfinished in home.glob("thrice.sqlite3*"):
            unfinished.unlink()
    _fill(stack, runs)
    filled.touch()


def _fill(stack, runs):
    python(stack.environment, "tests.bench.speed.conversations", runs)
    if stack.environment.get("DATABASE_URL"):
        with stack.connect() as database:
            # What autovacuum would have done over the 90 days.
            database.execute("VACUUM ANALYZE")
