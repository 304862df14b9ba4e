"""The product as separate processes, on a data folder, database and queue of their own.

They use PostgreSQL if THRICE_TEST_DATABASE_URL names a server, and the broker in THRICE_TEST_BROKER_URL.
"""

import os
import random
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from collections import deque
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest

ROOT = Path(__file__).resolve().parents[2]
FINISHED = {"succeeded", "failed", "errored", "cancelled", "unscored"}
# Below those that the system gives to connections and to servers that ask for any port.
_PORTS = range(20_000, 32_000)
_claims = deque()


def eventually(condition, seconds=120, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"Gave up waiting for {what}.")
        # More slowly after a while, so as not to take the processor from what is being waited for.
        time.sleep(0.05 if deadline - time.monotonic() > seconds - 3 else 0.3)
    return result


def free_port():
    """A port that stays free while other tests run: holding its number in UDP keeps them off it."""
    if len(_claims) > 50:
        _claims.popleft().close()
    for port in random.SystemRandom().sample(_PORTS, 100):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return port
    raise OSError("No port is free.")


class Stack:
    def __init__(self, folder, command=(sys.executable, "-m", "thrice"), **environment):
        self.folder, self.command, self.port = folder, list(command), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / "log.txt"
        self._server, self._database = os.environ.get("THRICE_TEST_DATABASE_URL"), f"stack_{uuid.uuid4().hex}"
        own = {
            "THRICE_HOME": str(folder / "home"),
            "PYTHONPATH": str(ROOT),
            "CELERY_BROKER_URL": os.environ.get("THRICE_TEST_BROKER_URL", ""),
            "THRICE_QUEUE": self._database,
        }
        self.environment = {**os.environ, **own, **environment}
        for name in ("DJANGO_SETTINGS_MODULE", "DJANGO_ALLOW_ASYNC_UNSAFE"):
            self.environment.pop(name, None)
        self.processes = []

    def __enter__(self):
        if self._server:
            self._administer(f"CREATE DATABASE {self._database}")
            self.environment["DATABASE_URL"] = urlsplit(self._server)._replace(path=self._database).geturl()
        self.log.touch()
        return self

    def __exit__(self, *_):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if self._server:
            self._administer(f"DROP DATABASE {self._database} WITH (FORCE)")
        print(self.log.read_text())

    def run(self, *arguments):
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, cwd=self.folder, capture_output=True, text=True, timeout=120
        )

    def start(self, *arguments, **environment):
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [*self.command, *map(str, arguments)],
                env=self.environment | environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def up(self, *flags):
        """Starts `thrice up`, and keeps the link that it prints in `link`."""
        before = len(self.log.read_text())
        process = self.start("up", "--port", self.port, *flags)
        printed = eventually(
            lambda: re.search(r"http://\S+/sign-in/\S+", self.log.read_text()[before:]), what="the link"
        )
        self.link = printed[0]
        return process

    def members(self, process):
        """The command line of each living process in its group, by id."""
        table = subprocess.check_output(["ps", "-Aww", "-o", "pid=,pgid=,stat=,args="], text=True)
        rows = (line.split(maxsplit=3) for line in table.splitlines())
        return {
            int(pid): line
            for pid, group, state, line in rows
            if int(group) == process.pid and state[0] != "Z"
        }

    def web(self):
        process = self.start("web", "--port", self.port)
        eventually(self.healthy, what="the web server")
        return process

    def healthy(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz").status_code == 200

    @cached_property
    def api(self):
        token = self.run("token", "create", "tests", "--role", "admin").stdout.strip()
        return httpx.Client(
            base_url=f"{self.url}/api/v1", headers={"Authorization": f"Bearer {token}"}, timeout=60
        )

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def post(self, path, **body):
        response = self.api.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def add_agent(self, model_url, slug="writer", **options):
        self.post("/providers", name=slug, kind="openai", base_url=model_url, model="test-model")
        return self.post("/agents", slug=slug, provider=slug, **options)

    def reached(self, run, statuses=FINISHED, seconds=120):
        def arrived():
            current = self.get(f"/runs/{run['id']}")
            return current["status"] in statuses and current

        return eventually(arrived, seconds, f"run {run['id']} to be {' or '.join(sorted(statuses))}")

    def connect(self):
        """A connection of its own to the database that the processes use."""
        if self._server:
            return psycopg.connect(self.environment["DATABASE_URL"], autocommit=True)
        return sqlite3.connect(Path(self.environment["THRICE_HOME"]) / "thrice.sqlite3", timeout=60)

    def _administer(self, statement):
        with psycopg.connect(self._server, autocommit=True) as connection:
            connection.execute(statement)
