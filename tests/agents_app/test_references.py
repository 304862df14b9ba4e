"""The audit log, batches and decisions refer to records by id, and hold none of their words."""

from django.core.files.uploadedfile import SimpleUploadedFile

from agents_app.models import Batch, Hold
from rules_app.models import Decision, Rule
from tests.support.servers import calling
from thrice.core import audit
from thrice.core.models import AuditEntry
from thrice.core.roles import SYSTEM

NAME = "quillfeather"


def stored():
    return str([list(model.objects.values()) for model in (AuditEntry, Batch, Decision)]).lower()


def test_no_feature_leaves_a_customers_words_in_them(api, pages, agent, report, group):
    named = {"task_key": NAME, "session": NAME, "user": NAME}
    run = report(f"Refund {NAME}.", score=0, tags=[NAME], **named)["id"]
    api.post(f"/inbox/items/failed-{run}/comments", text=f"{NAME} is upset.")
    api.post(f"/runs/{run}/outcomes", metric="clicks", value=1, tags=[NAME])
    batch = api.post("/batches", agent="writer", q=NAME, tag=NAME, **named)
    api.send("GET", f"/runs/export?q={NAME}&tag={NAME}&task_key={NAME}&user={NAME}")
    api.put(f"/documents/{NAME}", body="Paid.")
    api.post("/agents/writer/notes", text=f"{NAME} called.")
    api.post("/schedules", slug="weekly", agent="writer", cron="0 9 * * 1", task=f"Write to {NAME}.")
    chat = SimpleUploadedFile(f"{NAME}.json", b'[{"role": "user", "content": "Hi"}]')
    pages.submit("/runs/import", agent="writer", files=chat)
    for task in ("One", "Two", "Three"):
        api.post(f"/runs/{report(task)['id']}/corrections", note=f"Never write to {NAME} at night.")
    decision = api.post(f"/inbox/items/pattern-{group()[0]['id']}/decide", action="approve")
    api.post(f"/inbox/decisions/{decision['id']}/undo")
    assert NAME in Rule.objects.get().text.lower()
    assert NAME not in stored()
    assert batch["filters"] == {"agent": "writer"} | dict.fromkeys(["q", "tag", *named], True)
    assert "a search" in pages.read(Batch.objects.get().get_absolute_url())


def test_a_new_call_cannot_quote_by_accident(db):
    audit.record(SYSTEM, "letter.sent", f"{NAME}.txt", to=NAME, lines=[NAME], cc="", pages=2, runs=[3, 4])
    entry = AuditEntry.objects.get()
    assert (entry.subject, entry.label) == ("letter", "letter")
    assert entry.details == {"to": True, "lines": True, "cc": False, "pages": 2, "runs": "3, 4"}


def test_the_log_shows_and_finds_the_present_wording(api, pages):
    rule = api.post("/rules", text=f"Never call {NAME}.")["id"]
    assert [entry["label"] for entry in api.items(f"/audit?q={NAME}")] == [f"Never call {NAME}."]
    assert f'<a href="/rules/{rule}">Never call {NAME}.</a>' in pages.read("/people/audit")
    Rule.objects.update(text="Never call [erased].")
    assert (api.items("/audit")[0]["label"], api.items(f"/audit?q={NAME}")) == ("Never call [erased].", [])


def test_subjects_are_looked_up_in_one_query_a_model(api, report, django_assert_num_queries):
    for number in range(3):
        run = report(f"Task {number}")["id"]
        api.post(f"/runs/{run}/corrections", note=f"Note {number}.")
        api.post(f"/runs/{run}/outcomes", metric="clicks", value=number)
    entries = list(AuditEntry.objects.all())
    with django_assert_num_queries(2):
        audit.look_up(entries)
    assert {"Note 2.", f"clicks of run {run}", f"Run {run}"} <= {entry.label for entry in entries}


def test_a_subject_that_is_gone_keeps_its_number(api):
    audit.record(SYSTEM, "rule.retired", Rule(pk=77, text=NAME))
    assert api.items("/audit")[0]["label"] == "Rule 77"


def test_a_decision_keeps_no_copy_of_what_was_typed_and_can_be_undone(api, add_tool, model, run_task):
    add_tool(needs_approval=True)
    model.will(calling("publish", text=NAME))
    run_task()
    [item] = api.items("/inbox")
    typed = {"note": f"Spell {NAME} out.", "arguments": {"text": f"Dear {NAME}"}}
    decision = api.post(f"/inbox/items/{item['key']}/decide", action="approve", **typed)
    assert NAME not in stored()
    api.post(f"/inbox/decisions/{decision['id']}/undo")
    assert Hold.objects.values_list("note", "edited_arguments").get() == ("", None)
