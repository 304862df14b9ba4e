"""Rounds a second of an agent that runs elsewhere: it fetches its context, checks its answer and reports.

One web process, a worker and beat run on an empty database with the 20 checked rules of `support_agent`,
five of them enforced. Each answer has 80 words and follows two tool calls, and one in ten breaks a rule.
Reports carry an `Idempotency-Key`. After a warm-up, one client makes 200 rounds over HTTP, and then four
clients make 200 between them. The clock stops when the last run has all its results.

Then the rules stop being enforced, so that a report is answered first and checked by the worker, and the four
clients make 200 more. CPU time is the process's own, without PostgreSQL's. The worker's includes its ticks,
and indexing the runs for search. Statements are counted afterwards, in a process of their own.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path

import django

from tests.bench.speed import support_agent
from tests.bench.speed.figures import Figure, cpu_seconds
from tests.support.stack import Stack, eventually

_ROUNDS = 200
_WARM_UP = 30
_CLIENTS = 4
_TARGET = 30


def measure(options):
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        processes = [stack.web(), stack.start("worker")]
        stack.start("beat")
        rules = [stack.post("/rules", **rule) for rule in support_agent.rules()]
        numbers = count(1)

        def load(rounds, clients):
            return _load(stack, processes, list(islice(numbers, rounds)), clients)

        load(_WARM_UP, _CLIENTS)
        _wait_until_quiet(processes[1])
        alone, web, worker = load(_ROUNDS, 1)
        together, _, _ = load(_ROUNDS, _CLIENTS)
        command = [sys.executable, "-m", __name__, stack.api.headers["Authorization"]]
        statements = json.loads(subprocess.check_output(command, env=stack.environment))
        for rule in rules:
            stack.api.patch(f"/rules/{rule['id']}", json={"enforce": False}).raise_for_status()
        _wait_until_quiet(processes[1])
        unenforced, _, checking = load(_ROUNDS, _CLIENTS)
    return [
        Figure("Rounds, one client", alone, "a second", "target", _TARGET),
        Figure(f"Rounds, {_CLIENTS} clients", together, "a second", "target", _TARGET),
        Figure("The web server's CPU", web, "ms a round"),
        Figure("The worker's CPU", worker, "ms a round"),
        *(Figure(f"Statements of a {name}", made, "statements") for name, made in statements.items()),
        Figure(f"Rounds, {_CLIENTS} clients, none enforced", unenforced, "a second", "target", _TARGET),
        Figure("The worker's CPU, none enforced", checking, "ms a round"),
    ]


def _load(stack, processes, numbers, clients):
    """Returns the rounds a second, and each process's milliseconds of CPU a round."""

    def send(method, path, body):
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        return stack.api.request(method, path, json=body, headers=headers).raise_for_status().json()

    def is_checked(run):
        return len(run["checks"] or stack.get(f"/runs/{run['id']}")["checks"]) == len(support_agent.rules())

    used, start = [*map(cpu_seconds, processes)], time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        runs = list(pool.map(lambda number: support_agent.one_round(send, number), numbers))
    eventually(lambda: is_checked(max(runs, key=lambda run: run["id"])), what="the last run's results")
    seconds = time.perf_counter() - start
    spent = [cpu_seconds(process) - before for process, before in zip(processes, used, strict=True)]
    eventually(lambda: all(map(is_checked, runs)), what="every run's results")
    return len(runs) / seconds, *(1000 * each / len(runs) for each in spent)


def _wait_until_quiet(worker):
    """New rules make it load the embedding model and compare them."""

    def quiet():
        before = cpu_seconds(worker)
        time.sleep(3)
        return cpu_seconds(worker) - before < 0.4

    eventually(quiet, what="the worker to be idle")


def _count_statements(authorization):
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    client, made = Client(headers={"Authorization": authorization, "Host": "localhost"}), {}

    def send(method, path, body):
        key = {"Idempotency-Key": uuid.uuid4().hex}
        with CaptureQueriesContext(connection) as queries:
            answer = client.generic(method, f"/api/v1{path}", json.dumps(body) if body else "", headers=key)
        made[path.partition("?")[0].rpartition("/")[2]] = len(queries)
        return answer.json()

    support_agent.one_round(send, 1)
    print(json.dumps(made))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "thrice.settings"
    django.setup()
    _count_statements(sys.argv[1])
