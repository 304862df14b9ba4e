import json
import sqlite3
import threading
from contextlib import closing, suppress

import httpx

from tests.support.images import picture, showing
from tests.support.stack import Stack, eventually

PASSING = {"core_lock", "core_process", "core_queuemessage", "core_signinlink", "django_session"}
OURS = ("core_", "llm_", "runs_", "rules_", "agents_")


def read(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def plain(value):
    """PostgreSQL keeps an object's keys in an order of its own."""
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value


def contents(path):
    """Every lasting table's rows, read without the product."""
    names = [name for (name,) in read(path, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    return {
        name: [list(map(plain, row)) for row in read(path, f"SELECT * FROM {name} ORDER BY 1")]
        for name in names
        if name.startswith(OURS) and name not in PASSING
    }


def succeeds(result):
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    return result.stderr


def refusal(result):
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    return line


def test_every_row_survives_a_restore_and_a_second_backup(stack, demo_backup):
    succeeds(stack.run("restore", demo_backup))
    succeeds(stack.run("backup", "again"))
    before, after = contents(demo_backup), contents(stack.folder / "again")
    assert sum(map(bool, before.values())) > 15
    for table in ("core_auditentry", "core_setting"):
        added_to = after.pop(table)
        assert all(row in added_to for row in before.pop(table))
    assert after == before
    assert (stack.folder / "again").stat().st_mode & 0o777 == 0o600
    stack.web()
    new = stack.post("/runs/report", agent="writer", task="Next", output="Done")
    assert new["id"] > max(row[0] for row in before["runs_app_run"])


def test_an_image_survives_a_backup_and_a_restore(stack):
    image = picture()
    stack.web()
    run = stack.post(
        "/runs/report", agent="writer", task="Look", output="", messages=[showing("Look", image)]
    )
    succeeds(stack.run("backup", "with-image"))
    stack.post(f"/runs/{run['id']}/erase")
    succeeds(stack.run("restore", "with-image", "--replace"))
    succeeds(stack.run("backup", "again"))
    joined = "SELECT run_id, data FROM runs_app_attachment JOIN runs_app_image ON image_id = digest"
    assert read(stack.folder / "again", joined) == [(run["id"], image)]


def test_a_backup_made_under_load_holds_whole_runs_and_its_restore_pauses_unfinished_work(stack, tmp_path):
    stack.web()
    stack.add_agent("http://127.0.0.1:1/v1")
    queued = stack.post("/runs", agent="writer", task="Waits for a worker")
    done, acknowledged = threading.Event(), []

    def report():
        while not done.is_set():
            acknowledged.append(stack.post("/runs/report", agent="outside", task="Hi\0", output="你好")["id"])

    reporter = threading.Thread(target=report)
    reporter.start()
    try:
        before = list(eventually(lambda: acknowledged))
        succeeds(stack.run("backup", "live"))
    finally:
        done.set()
        reporter.join()
    backup = stack.folder / "live"
    assert set(before) <= {pk for (pk,) in read(backup, "SELECT id FROM runs_app_run")}
    assert read(backup, "PRAGMA foreign_key_check") == []
    assert read(backup, "SELECT id FROM runs_app_run WHERE id NOT IN (SELECT run_id FROM runs_app_step)") == [
        (queued["id"],)
    ]
    assert read(backup, "SELECT * FROM core_queuemessage") == []

    (tmp_path / "other").mkdir()
    with Stack(tmp_path / "other") as other:
        other.web()
        assert "All agents are paused" in succeeds(other.run("restore", backup))
        old_token = httpx.get(f"{other.url}/api/v1/runs/{before[0]}", headers=stack.api.headers)
        assert old_token.json()["output"] == "你好"
        assert other.get("/pause")["paused"]


def test_a_restore_replaces_data_only_when_told_to_and_keeps_what_it_replaced(stack, demo_backup):
    (stack.folder / "run.json").write_text('[{"role": "user", "content": "Mine"}]')
    assert stack.run("import", "runs", "run.json", "--agent", "mine").returncode == 0
    assert "pass --replace" in refusal(stack.run("restore", demo_backup))
    succeeds(stack.run("restore", demo_backup, "--replace"))
    [kept] = (stack.folder / "home").glob("replaced-*")
    assert read(kept, "SELECT agent, task FROM runs_app_run") == [("mine", "Mine")]


def test_a_restore_stops_a_folders_schedule_and_counts_a_document_as_data(stack):
    (stack.folder / "notes/documents").mkdir(parents=True)
    (stack.folder / "notes/documents/plan.md").write_text("Ship it.")
    assert stack.run("sync", "notes", "--schedule", "* * * * *").returncode == 0
    succeeds(stack.run("backup", "before"))
    assert "pass --replace" in refusal(stack.run("restore", "before"))
    assert "notes is no longer synced" in succeeds(stack.run("restore", "before", "--replace"))
    succeeds(stack.run("backup", "after"))
    assert read(stack.folder / "after", "SELECT cron, due_at FROM agents_app_folder") == [("", None)]


def test_a_file_that_cannot_be_restored_is_named_with_the_cause(stack, demo_backup):
    whole = demo_backup.read_bytes()
    for name, data in {"cut": whole[: len(whole) // 2], "empty": b"", "later": whole}.items():
        (stack.folder / name).write_bytes(data)
    with closing(sqlite3.connect(stack.folder / "later")) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (999, 'runs_app', '9999_next', '2030-01-01')")
    assert "damaged" in refusal(stack.run("restore", "cut"))
    assert "not a backup" in refusal(stack.run("restore", "empty"))
    assert "later version" in refusal(stack.run("restore", "later"))
    assert "No such file" in refusal(stack.run("restore", "missing"))
    assert "No such file" in refusal(stack.run("backup", "missing/folder"))
