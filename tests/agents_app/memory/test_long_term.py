"""Long-term memory, shared documents, and the page of layers."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agents_app.memory import long_term
from agents_app.models import MemoryEntry
from tests.support.clients import Api
from tests.support.threads import together
from thrice.core.errors import Stale
from thrice.core.roles import COMMAND_LINE
from thrice.core.text import estimate_tokens

ENTRIES = "/agents/writer/memory/entries"
FACT = "The staging server restarts every Tuesday at noon."


def test_an_entry_is_edited_by_version_and_a_stale_form_keeps_its_text(api, pages, agent):
    pages.submit("/agents/writer/remember", text=FACT)
    entry = api.post(ENTRIES, text=FACT)
    path = f"/memory/entries/{entry['id']}"
    api.patch(path, text="Theirs", base_version=1)
    assert api.refused("PATCH", path, text="Mine", base_version=1)[0] == 409
    refused = pages.submit(f"/memory/{entry['id']}/edit", text="Mine", version=1)
    assert (refused.status_code, "<del>Theirs</del><ins>Mine</ins>" in refused.text) == (409, True)
    pages.submit(f"/memory/{entry['id']}/edit", text="Mine", version=2)
    assert api.get("/agents/writer/context")["prompt"].endswith("- Mine")
    pages.submit(f"/memory/{entry['id']}/keep", keep="no")
    assert api.get("/agents/writer/context")["prompt"] == "You write posts."
    assert [row["text"] for row in api.items(f"{path}/versions")] == ["Mine", "Mine", "Theirs", FACT]
    assert "Mine" in pages.read("/agents/writer/memory?status=removed")
    assert "1,000" in api.refused("POST", ENTRIES, text="x" * 1001)[1]
    assert api.refused("POST", "/agents/nobody/memory/entries", text=FACT)[0] == 404


def test_entries_over_the_budget_are_left_out_whole_and_named(api, pages, model, run_task):
    api.patch("/agents/writer", long_term_budget=40)
    other, kept = (
        api.post(ENTRIES, text=text) for text in ("Invoices go out on the first of the month.", FACT)
    )
    run = run_task("When does staging restart?")
    assert (FACT in model.requests[0].system, "Invoices" in model.requests[0].system) == (True, False)
    assert run["receipt"]["memory"] == {
        "entries": [{"id": kept["id"], "version": 1}],
        "entries_left_out": [{"id": other["id"], "reason": "over the token budget"}],
    }
    assert f'{FACT}</a> <span class="muted small">v1' in pages.read(f"/runs/{run['id']}")
    assert f"Entry {other['id']} was left out" in pages.read(f"/runs/{run['id']}")


def test_a_copy_of_a_retired_rule_is_left_out_until_a_person_saves_it_again(api, pages, agent):
    text = "Never put hashtags in a LinkedIn post."
    entry, rule = api.post(ENTRIES, text=text), api.post("/rules", text=text)
    api.post(f"/rules/{rule['id']}/retire")
    assert "hashtags" not in api.get("/agents/writer/context")["prompt"]
    assert f"it repeats retired rule {rule['id']}" in pages.read("/agents/writer/memory")
    api.patch(f"/memory/entries/{entry['id']}", text=f"{text} Ever.")
    assert "hashtags" in api.get("/agents/writer/context")["prompt"]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from("ABCDE"), unique=True))
def test_markdown_changes_only_the_entries_that_differ(db, wanted):
    before = {entry.text: (entry.pk, entry.version) for entry in long_term.find("writer")}
    long_term.save_markdown(
        COMMAND_LINE, "writer", "# Memory\n\n" + "".join(f"* {text}\n" for text in wanted)
    )
    after = {entry.text: (entry.pk, entry.version) for entry in long_term.find("writer")}
    assert sorted(after) == sorted(wanted)
    assert all(after[text] == before[text] for text in before.keys() & after.keys())
    assert long_term.save_markdown(COMMAND_LINE, "writer", long_term.as_markdown("writer")) == 0


def test_markdown_from_an_older_text_is_refused(db):
    long_term.save_markdown(COMMAND_LINE, "writer", "- One\n  and more\n\nTwo", base="")
    with pytest.raises(Stale):
        long_term.save_markdown(COMMAND_LINE, "writer", "- Three", base="")
    assert [entry.text for entry in MemoryEntry.objects.order_by("pk")] == ["One and more", "Two"]


def test_the_layers_add_up_to_the_prompt(api, pages, run_task):
    api.put("/playbooks/voice", body="Be brief.", owner="writer")
    api.post("/rules", text="Never guess.")
    api.post(ENTRIES, text=FACT)
    api.put("/documents/kb", body="x" * 400, agents=["writer"])
    api.put("/documents/payroll", body="Not for the writer.")
    run_task()
    memory = api.get("/agents/writer/memory")
    layers = {layer["name"]: layer for layer in memory["layers"]}
    assert [layer["count"] for layer in layers.values()] == [1, 1, 1, 1, 2, 0, 1]
    assert (layers["documents"]["characters"], layers["documents"]["tokens"]) == (400, 0)
    assert memory["tokens"] == pytest.approx(
        estimate_tokens(api.get("/agents/writer/context")["prompt"]), abs=5
    )
    assert f"About {memory['tokens']} tokens a call" in pages.read("/agents/writer/memory")


def test_an_agent_that_runs_elsewhere_has_long_term_memory(api, pages, report):
    report()
    api.post(ENTRIES, text=FACT)
    assert FACT in Api("agent").get("/agents/writer/context")["prompt"]
    assert FACT in pages.read("/agents/writer/memory")


def test_a_document_has_history_and_a_stale_form_keeps_its_text(api, pages):
    pages.submit("/new/document", slug="calendar", body="First", version=0, agents="writer", locked=False)
    Api("agent", agent="writer").put("/documents/calendar", body="Theirs", base_version=1)
    refused = pages.submit("/documents/calendar/edit", body="Mine", version=1)
    assert (refused.status_code, "<del>Theirs</del><ins>Mine</ins>" in refused.text) == (409, True)
    pages.submit("/documents/calendar/restore/1")
    assert [row["body"] for row in api.items("/documents/calendar/versions")] == ["First", "Theirs", "First"]
    assert "Changes from version 1" in pages.read("/documents/calendar?version=2")
    assert ("calendar</a>" in pages.read("/documents?q=first"), api.items("/documents?q=zebra")) == (True, [])
    assert api.refused("PUT", "/documents/big", body="x" * (2**19 + 1))[0] == 413


def test_an_agent_token_neither_writes_nor_unlocks_a_locked_document(api):
    api.put("/documents/kb", body="Ours", agents=["*"])
    assert Api("agent").refused("PUT", "/documents/kb", body="Ours", locked=False)[0] == 409


def test_additions_at_the_same_time_are_all_kept(transactional_db, api):
    def add(client, line):
        return client.post("/documents/log/append", body=line)["version"]

    assert sorted(together(add, [(Api("agent"), line) for line in "abcd"])) == [1, 2, 3, 4]
    assert sorted(api.get("/documents/log")["body"].split()) == list("abcd")
