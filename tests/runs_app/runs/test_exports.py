import io
import json
from dataclasses import fields
from typing import get_args

import pytest
from django.core.management import call_command

from runs_app.ingest import services as ingest
from runs_app.ingest.files import exported
from runs_app.models import Run, Step
from runs_app.runs.records import AttemptRecord, RunRecord, StepRecord
from tests.runs_app.shapes import lines, read, trials
from tests.runs_app.spans import parcel, send
from tests.support.clients import Pages
from thrice.core.roles import SYSTEM


def export(*flags):
    out = io.StringIO()
    call_command("export", "runs", *flags, stdout=out)
    return out.getvalue()


def substance(text):
    own = ("id", "intent", "identity", "agent", "created_at", "extra", "verdict", "verdict_by", "receipt")
    return [
        {name: value for name, value in json.loads(line).items() if name not in own}
        for line in text.splitlines()
    ]


@pytest.fixture
def history(api, run_task, report, write, command):
    """Runs: executed, reported with a verdict, traced, of three attempts, and queued."""
    run_task("Écris\u2028un mot.", tags=["fr"], expected="Done.")
    api.post(f"/runs/{report(score=1, reflections=['Name the town.'])['id']}/verdict", good=False)
    send(api, parcel(agent="writer"))
    command(*(write(name, results) for name, results in trials([2], 3).items()), agent="writer")
    api.post("/runs", agent="writer", task="Wait.")


def test_export_then_import_gives_the_same_runs_once(history, write, command, pages):
    written = export()
    path = write("runs.jsonl", written)
    assert command(path, agent="writer")[0] == "0 runs added, 4 already imported."
    assert command(path, agent="copy")[0] == "4 runs added."
    copied = export("--agent", "copy")
    assert substance(copied.replace("\u2028", " ")) == substance(written.replace("\u2028", " "))
    assert command(path, write("again.jsonl", copied), agent="copy")[0] == "0 runs added, 8 already imported."
    copies = list(Run.objects.filter(agent="copy").order_by("pk"))
    assert [(run.status, run.attempt_count) for run in copies[1:]] == [
        ("failed", 1),
        ("unscored", 1),
        ("succeeded", 3),
    ]
    assert (copies[1].verdict, copies[1].extra["exported_from"]["verdict"]) == (None, False)
    assert "Done." in pages.read(copies[0].get_absolute_url())


def test_corrections_and_the_receipt_are_exported_and_come_back_as_notes(api, run_task, write, command):
    rule = api.post("/rules", text="Sign as Acme.")
    run = run_task()
    api.post(f"/rules/{rule['id']}/retire")
    api.post(f"/runs/{run['id']}/corrections", note="Name the town.", corrected_output="Done in Lyon.")
    line = json.loads(export())
    assert line["receipt"]["rules"] == [{"id": rule["id"], "version": 1, "text": "Sign as Acme."}]
    [correction] = line["corrections"]
    assert (correction["note"], correction["corrected_output"]) == ("Name the town.", "Done in Lyon.")

    command(write("runs.jsonl", export()), agent="copy")
    copy = Run.objects.get(agent="copy")
    noted = copy.extra["exported_from"]
    assert (noted["receipt"]["rules"], noted["corrections"][0]["note"]) == (
        line["receipt"]["rules"],
        "Name the town.",
    )
    assert (copy.corrections.count(), hasattr(copy, "receipt")) == (0, False)


def test_the_page_the_api_and_the_command_export_what_the_filters_match(history, api):
    viewer = Pages("viewer")
    assert 'href="/runs/export?status=failed"' in viewer.read("/runs?status=failed")
    for response in (
        viewer.client.get("/runs/export?status=failed"),
        api.send("GET", "/runs/export?status=failed"),
    ):
        assert response["Content-Disposition"].startswith("attachment")
        assert response.getvalue().decode() == export("--status", "failed")
    assert [run["output"] for run in substance(export("--status", "failed"))] == ["A post."]
    assert api.refused("GET", "/runs/export?status=odd")[0] == 422
    assert api.items("/audit?q=exported")[0]["details"] == {"runs": 1, "status": "failed"}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"status": "running"}, "`status`"),
        ({"format": "thrice.run.2"}, "`format`"),
        (
            {"attempts": [{"steps": [{"kind": "assistant", "data": {"calls": [1]}}]}]},
            "`attempts.0.steps.0.data.calls.0`",
        ),
    ],
)
def test_a_damaged_line_is_reported_and_the_rest_are_kept(report, change, said):
    report()
    good = json.loads(export())
    runs, [problem] = read(lines([good | change, good]))
    assert (len(runs), problem.startswith(f"f.json, line 1: {said}")) == (1, True)


def test_a_call_whose_name_a_model_made_up_at_length_does_not_end_the_export(report):
    report()
    Step.objects.update(data={"calls": [{"id": "c", "name": "look_up" * 40, "arguments": "{}"}]})
    [run], problems = read(export())
    assert (run.attempts[0].steps[0].data["calls"][0]["name"], problems) == ("look_up" * 40, [])


def test_every_column_and_kind_of_a_step_is_stored_and_exported(db):
    """Storing names the columns in SQL, and the export in a model of its own."""
    step = StepRecord("tool", "Lyon", "track", {"call_id": "c1"}, True, 3, 4, 0.5, 0.01)
    [run] = ingest.store(SYSTEM, "bot", Run.Source.IMPORTED, [RunRecord("Find it.", [AttemptRecord([step])])])
    [row] = Step.objects.values()
    # What only pricing reads is neither compared nor stored.
    kept = {each.name: getattr(step, each.name) for each in fields(step) if each.compare}
    assert row == kept | {"id": row["id"], "run_id": run.pk, "position": 1, "attempt": 1}
    assert json.loads(export())["attempts"][0]["steps"] == [kept]
    assert set(get_args(exported.Step.model_fields["kind"].annotation)) == set(Step.Kind.values)
