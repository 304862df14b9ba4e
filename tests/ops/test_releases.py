"""`releases` holds a database for each release, with that release's demo in it. Never replace one."""

import lzma
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from tests.ops.test_backups import OURS, PASSING, plain, read, succeeds

RELEASES = sorted(Path(__file__).with_name("releases").glob("*.sqlite3.xz"))


def cells(path):
    """Each stored value, by its table, the key of its row, and its column."""
    with closing(sqlite3.connect(path)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        found = {}
        for table in (name for name in tables if name.startswith(OURS) and name not in PASSING):
            [(key,)] = database.execute("SELECT name FROM pragma_table_info(?) WHERE pk", [table])
            rows = database.execute(f'SELECT "{key}", * FROM {table}')
            columns = [column for column, *_ in rows.description[1:]]
            for pk, *row in rows:
                for column, value in zip(columns, row, strict=True):
                    found[table, pk, column] = plain(value)
    return found


@pytest.mark.parametrize("restored", [True, False], ids=["restored", "in place"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_database_opens_whole(stack, release, restored):
    if stack.environment.get("DATABASE_URL") and not restored:
        pytest.skip("The file can only be restored into PostgreSQL.")
    old = stack.folder / "old"
    old.write_bytes(lzma.decompress(release.read_bytes()))
    stored = cells(old)
    if restored:
        succeeds(stack.run("restore", old))
    else:
        stack.environment["DATABASE_URL"] = f"sqlite:///{old}"
    succeeds(stack.run("backup", "new"))
    opened = cells(stack.folder / "new")
    assert len(stored) > 10_000
    notes = {place: text for place, text in stored.items() if place[::2] == ("agents_app_note", "text")}
    stored |= {place: re.sub(": “.*”", ".", text) for place, text in notes.items()}
    # This example names a customer, so one without the name takes its place.
    stored["rules_app_example", 2, "dropped"] = plain(True)
    # A person created each document, so it is locked, and its latest version says so.
    latest = "SELECT document_id, max(id) FROM agents_app_documentversion GROUP BY document_id"
    for document, version in read(old, latest):
        stored["agents_app_document", document, "locked"] = plain(True)
        stored["agents_app_documentversion", version, "locked"] = plain(True)
    # The earlier default, which is too short for a model that thinks.
    assert stored["llm_provider", 1, "timeout_seconds"] == plain(300)
    stored["llm_provider", 1, "timeout_seconds"] = plain(600)
    assert [place for place, value in stored.items() if opened.get(place, ...) != value] == []

    stack.web()
    runs = [pk for (pk,) in read(old, "SELECT id FROM runs_app_run WHERE source NOT IN ('trial', 'quiet')")]
    assert stack.get("/stats")["runs"] == len(runs)
    assert stack.get("/runs?q=post")["items"]
    assert {each["slug"]: each["agents"] for each in stack.get("/documents")["items"]} == {
        **{slug: ["content-editor"] for slug in ("changelog", "published-posts")},
        **{slug: [] for slug in ("content-calendar", "knowledge-base")},
    }
    with httpx.Client(base_url=stack.url, timeout=60) as browser:
        browser.get(stack.run("link", "--port", stack.port).stdout.strip())
        lists = ("/", "/inbox", "/playbooks", "/documents", "/panels")
        records = (
            f"/runs/{min(runs)}",
            f"/runs/{max(runs)}",
            "/rules/1",
            "/trials/1",
            "/pipelines/daily-post",
        )
        for path in (*lists, *records):
            assert browser.get(path).status_code == 200, path
