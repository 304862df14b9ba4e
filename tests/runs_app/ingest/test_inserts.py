from django.db import connection
from django.utils import timezone

from runs_app.ingest import inserts
from runs_app.models import Run, Step
from runs_app.runs.records import StepRecord


def test_rows_are_stored_as_the_orm_would_store_them(db, monkeypatch):
    monkeypatch.setattr(inserts, "_ROWS_AT_ONCE", 4)
    values = [None, 0, False, 0.0, "", [], {}, 1, True, 1.0, {"a": 1}, {"a": True}, "nul \0", ["\ud800"]]
    same = {
        "agent": "shop",
        "intent": Run().intent,
        **dict.fromkeys(["created_at", "arrived_at"], timezone.now()),
    }
    ours, theirs = (
        [Run(**same, task=f"{value}", tags=["b", "A"][:n], expected=value) for n, value in enumerate(values)]
        for _ in range(2)
    )
    inserts.insert(ours)
    Run.objects.bulk_create(theirs)
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM runs_app_run")
        stored = {row[0]: row[1:] for row in cursor.fetchall()}
    assert [stored[run.pk] for run in ours] == [stored[run.pk] for run in theirs]


def test_a_step_is_made_storable(db):
    run = Run.objects.create(agent="shop", task="Task")
    inserts.insert_steps([(run.pk, 1, 1, StepRecord("tool", "a\0", "b\ud800", {"c": ["\0", float("nan")]}))])
    assert list(Step.objects.values_list("text", "name", "data")) == [
        ("a\ufffd", "b\ufffd", {"c": ["\ufffd", None]})
    ]
