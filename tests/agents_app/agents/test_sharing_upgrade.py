"""What the upgrade does to notes that quote their tasks, and to checklists that an agent edited."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from agents_app.models import Checklist, Note
from tests.support.servers import calling

pytestmark = pytest.mark.database
migration = import_module("agents_app.migrations.0007_sharing_between_tasks")
NOTES = {
    "Run 1 succeeded: “Refund Ann.”": "Run 1 succeeded.",
    "Run 2 stopped on an outside fault: “Say “hi” Called Ann.”": "Run 2 stopped on an outside fault.",
    "Run 3 failed: “Ann…” Called publish ×2, ask_Ann, take_note. It failed on: Rule 7, Expected answer.": (
        "Run 3 failed. Called publish ×2, take_note. It failed on: Rule 7, Expected answer."
    ),
    "Run 4 failed: “Hi.” Called x. It failed on: Ann. It failed on: Stuck.": "Run 4 failed.",
    "Run 5 finished: “Hi.” Called “Ann” Lee.": "Run 5 finished.",
    "[erased]": "[erased]",
}


def test_automatic_notes_lose_their_tasks(api, add_tool):
    add_tool()
    typed = api.post("/agents/writer/notes", text="Run 9 failed: “Typed by a reviewer.”")["text"]
    Note.objects.bulk_create(Note(agent="writer", kind=Note.Kind.DID, text=text) for text in NOTES)
    migration.unquote_notes(apps, SimpleNamespace(connection=connection))
    assert list(Note.objects.order_by("pk").values_list("text", flat=True)) == [typed, *NOTES.values()]


def test_only_what_an_agent_added_since_the_last_save_waits(api, agent, model, run_task):
    api.put("/agents/writer/checklist", body="- One\n")
    api.put("/agents/writer/checklist", body="- One\n- Two\n", agent_edits="always")
    model.will(calling("edit_checklist", add="Three"))
    run_task()
    Checklist.objects.update(seen_version=0)
    migration.find_seen_versions(apps, SimpleNamespace(connection=connection))
    assert api.get("/agents/writer/checklist")["waiting"] == ["Three"]
