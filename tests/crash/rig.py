"""A web server, wrapped workers and their world, with the means to kill workers and judge what is left."""

import os
import signal
import sqlite3
import sys
from collections import Counter
from contextlib import ExitStack, closing, contextmanager

import psycopg

from tests.crash.world import KINDS, TOOLS, World
from tests.support.servers import ModelServer, Server
from tests.support.stack import Stack, eventually

FULL = os.environ.get("THRICE_TEST_CRASH") == "full"
# No lease runs out by itself, however slow the machine. The test ends a dead worker's with `expire`.
LONG_LEASE = 3600
PATIENCE = 900 if FULL else 240


class Rig:
    def __init__(self, folder):
        self.stack = Stack(folder, (sys.executable, "-m", "tests.crash.wrapper"))
        self.world = World(lambda *where: self.passing(*where))
        # Called at each point that a worker passes. It returns true if it has killed the worker.
        self.passing = lambda point, pid, run: False
        self.ready, self.stopping, self.killed, self.ended = [], [], [], {}
        # By run and fence: the steps that were in the database at each claim, and who still has it.
        self.recorded, self.holders = {}, {}
        self.settled = Counter()
        self.started = 0

    def __enter__(self):
        with ExitStack() as parts:
            self.model = parts.enter_context(ModelServer())
            self.model.default = self.world.model
            tools = parts.enter_context(Server(self.world.tool))
            self._port = parts.enter_context(Server(self._hear)).server_port
            parts.enter_context(self.stack).web()
            for name, options in TOOLS.items():
                fields = {"description": name, "parameters": {"type": "object"}, "url": f"{tools.url}/{name}"}
                self.stack.post("/tools", name=name, **fields, **{"mutating": False} | options)
            self.stack.add_agent(
                self.model.url, tools=list(TOOLS), planning=True, self_evaluation="always", memory_size=0
            )
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_):
        self._parts.close()

    def start_workers(self, count=1, lease=LONG_LEASE, threads=8, commits=False):
        """Returns their ids once they are ready."""
        before = len(self.ready)
        for _ in range(count):
            self.stack.start(
                "worker",
                CRASH_PORT=str(self._port),
                CRASH_AT_COMMITS="1" if commits else "",
                THRICE_LEASE_SECONDS=str(lease),
                THRICE_CONCURRENCY=str(threads),
            )
        eventually(lambda: len(self.ready) >= before + count, PATIENCE, "the workers to start")
        return self.ready[before:]

    def start_run(self):
        self.started += 1
        run = self.stack.post("/runs", agent="writer", task=f"Order {self.started}: charge and announce it.")
        assert run["id"] == self.started
        return run["id"]

    def run(self, run):
        return self.stack.get(f"/runs/{run}")

    def held_by(self, pid):
        return {run for (run, _), holder in self.holders.copy().items() if holder == pid}

    def kill(self, pid):
        if pid not in self.killed:
            self.killed.append(pid)
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: pid in self.ended, PATIENCE, "the worker to die")
        return True

    def expire(self, pid):
        """Backdates the leases of a worker that has died."""
        with self.database() as database:
            database.execute(
                "UPDATE agents_app_execution SET lease_until = '2000-01-01 00:00:00' "
                f"WHERE lease_until IS NOT NULL AND worker LIKE '%:{pid}'"
            )

    @contextmanager
    def database(self):
        """A transaction, which on SQLite holds the write lock."""
        if url := self.stack.environment["DATABASE_URL"]:
            with psycopg.connect(url) as database:
                yield database
        else:
            path = self.stack.folder / "home/thrice.sqlite3"
            with closing(sqlite3.connect(path, timeout=PATIENCE)) as database, database:
                database.execute("BEGIN IMMEDIATE")
                yield database

    def operate(self):
        """Settles each unknown outcome truthfully. Returns how many runs are still to end."""
        for hold in self.stack.get("/holds?limit=500")["items"]:
            assert (hold["kind"], hold["tool"]) == ("unknown", "post")
            fence = max(fence for run, fence in self.recorded.copy() if run == hold["run_id"])
            happened = self.world.was_posted(hold["run_id"], fence)
            self.stack.post(f"/holds/{hold['id']}/settle", happened=happened)
            self.settled[happened] += 1
        with self.database() as database:
            unfinished = "SELECT COUNT(*) FROM runs_app_run WHERE status IN ('queued', 'running', 'waiting')"
            return database.execute(unfinished).fetchone()[0]

    def finish(self):
        eventually(lambda: not self.operate(), PATIENCE, "every run to end")

    def check(self, runs=None):
        """The promise: no run lost, each effect once, and no recorded step asked for again."""
        for run in runs or range(1, self.started + 1):
            effects = {name: self.world.applied[run, name] for name in ("charge", "post")}
            assert effects == {"charge": 1, "post": 1}, f"Run {run} has an effect doubled or missing."
            assert [len(self.world.keys[run, name]) for name in effects] == [1, 1]
            ended = self.run(run)
            assert (ended["status"], ended["output"]) == ("succeeded", f"Order {run} is confirmed."), ended
            steps = self.stack.get(f"/runs/{run}/steps")["items"]
            done = [step for step in steps if step["kind"] not in ("system", "user")]
            assert [(step["attempt"], step["kind"]) for step in done] == KINDS
            assert not any(step["is_error"] for step in done)
            assert ended["output_tokens"] == sum(step["output_tokens"] for step in steps)
        for (run, fence), asked in self.world.received.items():
            assert asked == sorted(set(asked)), f"One worker asked twice for a step of run {run}."
            assert asked[0] >= self.recorded[run, fence], f"A recorded step of run {run} was asked for again."

    def repeats(self):
        """How many requests the servers received more than once."""
        asked = [(run, step) for (run, _), steps in self.world.received.items() for step in steps]
        return len(asked) - len(set(asked))

    def _hear(self, request):
        said = request.body
        match said["event"]:
            case "ready":
                self.ready.append(said["pid"])
            case "stopping":
                self.stopping.append(said["pid"])
            case "ended":
                self.ended[said["pid"]] = said["status"]
            case "claimed":
                self.recorded[said["run"], said["fence"]] = said["recorded"]
                self.holders[said["run"], said["fence"]] = said["pid"]
            case "left":
                del self.holders[said["run"], said["fence"]]
            case point:
                self.passing(point, said["pid"], said["run"])
        return ""
