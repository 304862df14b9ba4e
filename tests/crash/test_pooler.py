"""Behind PgBouncer in transaction mode, where each transaction may get another of the server's sessions."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest

from tests.crash.services import Postgres, pgbouncer
from tests.support.stack import Stack


@pytest.fixture
def pooled(tmp_path, monkeypatch):
    monkeypatch.delenv("THRICE_TEST_DATABASE_URL", raising=False)
    with Postgres() as server, pgbouncer(server) as url, Stack(tmp_path, DATABASE_URL=url) as stack:
        yield server, stack


def test_everything_works_and_no_session_is_left_with_a_lock_or_a_setting(pooled, model, tmp_path):
    server, stack = pooled
    with ThreadPoolExecutor() as starters:
        made = starters.map(lambda name: stack.run("token", "create", name, "--role", "viewer"), "abc")
        assert [(each.returncode, each.stderr) for each in made] == [(0, "")] * 3

    up = stack.up()
    stack.add_agent(model.url)
    run = stack.reached(stack.post("/runs", agent="writer", task="Write to Maya Okafor."))
    assert run["status"] == "succeeded"
    browser = httpx.Client(base_url=stack.url, follow_redirects=True, timeout=60)
    browser.get(stack.link)
    # Django reads a form's choices through a cursor.
    assert browser.get("/new/agent").status_code == 200
    assert stack.post(f"/runs/{run['id']}/erase")
    assert stack.run("backup", tmp_path / "backup").returncode == 0
    up.terminate()
    assert up.wait(60) == 0
    assert "Traceback" not in stack.log.read_text()

    with psycopg.connect(server.url) as direct:
        assert direct.execute("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'").fetchone() == (0,)
    with psycopg.connect(stack.environment["DATABASE_URL"], autocommit=True, prepare_threshold=None) as each:
        limits = {each.execute("SHOW idle_in_transaction_session_timeout").fetchone() for _ in range(8)}
    assert limits == {("0",)}
