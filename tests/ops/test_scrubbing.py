"""After a scrub, the removed words are in no table, index or file."""

import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.apps import apps
from django.conf import settings
from django.db import OperationalError, connection, connections, transaction
from django.db.models import F, Sum
from django.utils import timezone

from agents_app.executor import leases
from agents_app.models import Execution
from runs_app.models import Run, Step
from runs_app.runs import rollups
from tests.support.threads import together
from thrice.core import erasures, workspace
from thrice.core.derived import full_text
from thrice.ops.erasure import postgresql_files, scrubbing, sqlite_files

pytestmark = pytest.mark.django_db(transaction=True)
on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="It is about SQLite's files.")
on_postgresql = pytest.mark.skipif(connection.vendor == "sqlite", reason="It is about PostgreSQL.")
# FTS5 stores only the part of a word that differs from the word before it, so the search is for its end.
NAME, END = "zwolinskaja", "linskaja"
_SEARCH = (
    "import sys; print(*(p for p in sys.argv[2:] if sys.argv[1].encode() in open(p, 'rb').read()), sep='\\n')"
)


def files_holding(word):
    """In another process, because closing the database's file would drop this one's locks on it."""
    files = [str(path) for path in settings.THRICE_HOME.rglob("*") if path.is_file()]
    return subprocess.check_output(
        [sys.executable, "-I", "-S", "-c", _SEARCH, word, *files], text=True
    ).split()


def rows(sql, *values):
    with connection.cursor() as cursor:
        cursor.execute(sql, values or None)
        return cursor.fetchall() if cursor.description else []


def places_holding(word):
    if connection.vendor == "sqlite":
        return files_holding(word)
    return [
        table
        for table in [*connection.introspection.table_names(), "pg_stats"]
        if rows(f"SELECT 1 FROM {table} AS each WHERE each::text LIKE %s", f"%{word}%")
    ]


def new_run(word, filler=""):
    run = Run.objects.create(
        agent=word, task=f"Refund {word}. {filler}", task_key=word, tags=[word], status="succeeded"
    )
    Step.objects.create(run=run, position=1, attempt=1, kind="user", text=f"{filler} For {word}.")
    return run


def erase(word):
    with erasures.exclusive():
        Step.objects.filter(run__agent=word).delete()
        Run.objects.filter(agent=word).update(agent="other", task="", task_key="", tags=[], output="")


def scrub():
    return scrubbing.scrub(apps.get_models())


def let_a_worker_finish():
    erasures.record().update(until=F("until") - timedelta(minutes=1))
    scrubbing.finish()


@contextmanager
def long_read():
    reader = connections.create_connection("default")
    try:
        with reader.cursor() as cursor:
            cursor.execute("BEGIN" if reader.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
            cursor.execute("SELECT count(*) FROM runs_app_run")
            yield
            cursor.execute("COMMIT")
    finally:
        reader.close()


@pytest.fixture
def erased():
    for _ in range(3):
        new_run(NAME)
    full_text.catch_up_all()
    if connection.vendor == "postgresql":
        rows("ANALYZE")
    return lambda: erase(NAME)


def test_a_scrub_leaves_the_words_nowhere_and_the_counts_and_search_right(erased, api):
    kept = new_run("bystander")
    erased()
    assert places_holding(END)
    assert scrubbing.unfinished()
    assert scrub().finished
    assert (places_holding(END), scrubbing.unfinished()) == ([], False)
    counted = rollups.RunCount.objects.values_list("agent").annotate(Sum("runs"))
    assert dict(counted) == {"other": 3, "bystander": 1}
    assert [run["id"] for run in api.items("/runs?q=bystander")] == [kept.pk]


@on_postgresql
def test_samples_of_an_emptied_table_and_words_of_the_gin_index_go_too(erased):
    def in_the_index():
        rows("CHECKPOINT")
        path = "pg_relation_filepath('derived_run_words_terms_idx')"
        return rows(f"SELECT position(%s::bytea IN pg_read_binary_file({path})) > 0", END)[0][0]

    erased()
    rows("VACUUM ANALYZE")
    assert in_the_index()
    assert "pg_stats" in places_holding(END)
    assert scrub().finished
    assert (in_the_index(), places_holding(END)) == (False, [])


def test_a_long_read_is_reported_and_a_worker_finishes_after_it(erased, monkeypatch):
    with long_read(), monkeypatch.context() as impatient:
        for files in (sqlite_files, postgresql_files):
            impatient.setattr(files, "_READERS_SECONDS", 0.1)
        erased()
        assert not scrub().finished
        let_a_worker_finish()
        assert scrubbing.unfinished()
        assert places_holding(END)
    let_a_worker_finish()
    assert (places_holding(END), scrubbing.unfinished()) == ([], False)


def test_a_large_database_is_left_to_a_worker(erased, monkeypatch):
    monkeypatch.setattr(scrubbing, "_MOST_BYTES_AT_ONCE", 1)
    erased()
    assert not scrub().finished
    let_a_worker_finish()
    assert (places_holding(END), scrubbing.unfinished()) == ([], False)


def test_other_files_in_the_data_folder_are_named(erased, settings, tmp_path):
    settings.THRICE_HOME = tmp_path
    for name in ("secret_key", "replaced-20260101-120000.backup"):
        (tmp_path / name).touch()
    erased()
    assert scrub().copies == ["replaced-20260101-120000.backup"]


@on_sqlite
@pytest.mark.parametrize("secure_delete", ["ON", "OFF"])
def test_no_history_of_inserts_and_updates_leaves_an_erased_word_in_the_files(secure_delete):
    chance, words = random.Random(15), [f"{letter}name{letter * 6}" for letter in "bcdfghjk"]
    rows(f"PRAGMA secure_delete = {secure_delete}")
    try:
        while words:
            for _ in range(4):
                with transaction.atomic():
                    for _ in range(15):
                        new_run(chance.choice(words), "word " * chance.choice([0, 10, 100, 2000]))
                    for pk, word in chance.sample(list(Run.objects.values_list("pk", "agent")), 10):
                        Run.objects.filter(pk=pk).update(output=f"{word} " * chance.choice([1, 30, 600]))
                full_text.catch_up_all()
            word = words.pop(chance.randrange(len(words)))
            erase(word)
            assert files_holding(word[1:])
            assert scrub().finished
            assert files_holding(word[1:]) == []
        assert rows("PRAGMA integrity_check") == [("ok",)]
    finally:
        connection.close()


@on_sqlite
@pytest.mark.parametrize("in_a_transaction", [True, False])
def test_a_writer_that_times_out_during_upkeep_waits_for_its_end(in_a_transaction, monkeypatch):
    timed_out, database = threading.Event(), type(connections["default"])
    outwait = database._outwait_upkeep
    monkeypatch.setattr(database, "_outwait_upkeep", lambda self: timed_out.set() or outwait(self))
    workspace.put("written", 0)
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.5)

    def write():
        if in_a_transaction:
            return workspace.put("written", 1)
        return rows("UPDATE core_setting SET value = '1' WHERE name = 'written'")

    with ThreadPoolExecutor() as pool:
        with connection.upkeep(), transaction.atomic():
            writing = pool.submit(together, write, [()])
            assert timed_out.wait(30)
        writing.result()
        assert workspace.get("written") == 1
        # With no upkeep to blame, a time-out is still an error.
        with transaction.atomic(), pytest.raises(OperationalError, match="locked"):
            pool.submit(together, write, [()]).result()


@on_sqlite
def test_a_run_keeps_its_lease_for_as_long_as_the_file_is_rewritten(api, agent):
    run = api.post("/runs", agent="writer", task="Write.")

    def left():
        return Execution.objects.get().lease_until - timezone.now()

    with leases.claim(run["id"]) as lease:
        with leases.prolonged(3600):
            leases.heartbeat()
            with lease.writing():
                assert left() > timedelta(minutes=30)
        assert left() < timedelta(minutes=1)
