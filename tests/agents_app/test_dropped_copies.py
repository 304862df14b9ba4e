"""The migrations that take copies of other records' words out of a workspace."""

from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from agents_app.models import Announcement, Batch, Folder, Handout, SyncedFile
from rules_app.models import Receipt
from runs_app.models import Run
from thrice.core import clock
from thrice.core.text import fingerprint


def migrate(name):
    [*_, conversion] = import_module(f"agents_app.migrations.{name}").Migration.operations
    conversion.code(apps, SimpleNamespace(connection=connection))


def test_batches_sent_webhooks_and_synced_notes_lose_their_copies(report):
    run = Run.objects.get(pk=report()["id"])
    Batch.objects.create(filters={"agent": "writer", "q": "Mia", "task_key": "mia-1"})
    for due_at in (None, clock.now()):
        Announcement.objects.create(run=run, body="Mia", due_at=due_at)
    path, line = "agents/writer/notes/2026-01-01.md", "- 10:00 admin noted: Mia called."
    SyncedFile.objects.create(folder=Folder.objects.create(path="/notes"), path=path, basis=[line])
    migrate("0005_fewer_copies")
    assert Batch.objects.get().filters == {"agent": "writer", "q": True, "task_key": True}
    assert [each.body for each in Announcement.objects.order_by("pk")] == ["", "Mia"]
    assert SyncedFile.objects.values_list("path_key", "basis").get() == (
        fingerprint(path),
        [fingerprint(line)],
    )


def test_receipts_and_handouts_keep_only_ids(api, run_task):
    run_task()
    api.get("/agents/writer/context")
    read = {
        "entries": [{"id": 1, "version": 2, "text": "Mia"}],
        "notes": [{"id": 3, "text": "Mia"}, {"id": 4}],
    }
    Receipt.objects.update(memory=read | {"notes_over_budget": 5})
    Handout.objects.update(also_read={"examples": [6], "memory": read})
    migrate("0008_memory_by_id")
    ids = {"entries": [{"id": 1, "version": 2}], "notes": [{"id": 3}, {"id": 4}]}
    assert Receipt.objects.get().memory == ids | {"notes_over_budget": 5}
    assert Handout.objects.get().also_read == {"examples": [6], "memory": ids}
