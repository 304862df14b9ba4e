"""Under load, each part fails in turn. Nothing acknowledged is lost, and work resumes with nobody's help."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.crash import services
from tests.crash.load import Load
from tests.support.stack import Stack, eventually, free_port

# These bring their own servers, so a second pass on other servers would only repeat them.
pytestmark = pytest.mark.skipif(
    bool(os.environ.get("THRICE_TEST_DATABASE_URL")), reason="They run in the pass on SQLite."
)


def started(stack, model):
    supervisor = stack.up()
    stack.add_agent(model.url)
    return supervisor


def test_killing_each_process_and_filling_the_disk(tmp_path, model):
    with (
        services.small_disk(tmp_path / "home") as disk,
        Stack(tmp_path, THRICE_LEASE_SECONDS="6", THRICE_CONCURRENCY="4") as stack,
    ):
        supervisor = started(stack, model)
        with Load(stack) as load:
            for kind in ("web", "worker", "beat"):

                def child(kind=kind):
                    return {
                        pid for pid, line in stack.members(supervisor).items() if f"thrice {kind}" in line
                    }

                [victim] = child()
                # Callers wait for a new web process, so only those that this one holds go without an answer.
                os.kill(victim, signal.SIGSTOP)
                time.sleep(1)
                os.kill(victim, signal.SIGKILL)
                eventually(lambda victim=victim: child() - {victim}, what=f"a new {kind}")
                load.moves_on()
            assert load.retried["no answer"]
            with services.filled(disk):
                load.is_refused()
                assert stack.api.get(f"/runs/{load.reported[0]}").status_code == 200
                assert load.browser.get("/runs").status_code == 200
            load.moves_on()
        load.check_that_everything_is_there_once()


def test_crashing_postgresql_and_restarting_and_flushing_redis(tmp_path, model):
    port = free_port()
    with services.Postgres() as postgres, services.redis(port, tmp_path) as first, ExitStack() as later:
        servers = {"DATABASE_URL": postgres.url, "CELERY_BROKER_URL": f"redis://127.0.0.1:{port}/0"}
        with Stack(tmp_path, THRICE_LEASE_SECONDS="6", THRICE_CONCURRENCY="4", **servers) as stack:
            supervisor = started(stack, model)
            with Load(stack) as load:
                processes = stack.members(supervisor)
                postgres.crash()
                load.is_refused()
                assert not stack.healthy()
                postgres.start()
                load.moves_on()
                subprocess.run(["redis-cli", "-p", str(port), "flushall"], check=True)
                load.moves_on()
                first.kill()
                first.wait()
                later.enter_context(services.redis(port, tmp_path))
                load.moves_on()
            load.check_that_everything_is_there_once()
            assert stack.members(supervisor).keys() == processes.keys()


def test_filling_the_disk_under_postgresql(tmp_path, model):
    with (
        tempfile.TemporaryDirectory() as folder,
        services.small_disk(Path(folder, "disk"), megabytes=128) as disk,
    ):
        os.chmod(folder, 0o755)
        with (
            services.Postgres(disk) as postgres,
            Stack(
                tmp_path, THRICE_LEASE_SECONDS="6", THRICE_CONCURRENCY="4", DATABASE_URL=postgres.url
            ) as stack,
        ):
            started(stack, model)
            with Load(stack) as load:
                with services.filled(disk):
                    # A small row may go on finding room in its table's last page.
                    load.is_refused(["api", "otlp"])
                load.moves_on()
            load.check_that_everything_is_there_once()
