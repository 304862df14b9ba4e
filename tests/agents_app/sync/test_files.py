import shutil
from pathlib import PurePath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents_app.heartbeat import selectors as heartbeat_selectors
from agents_app.heartbeat import services as heartbeat
from agents_app.memory import documents, long_term, notes
from agents_app.models import Agent, Document
from agents_app.sync import disk
from agents_app.sync import services as sync
from agents_app.sync.texts import PlaybookFile
from tests.support.clients import Api
from thrice.core import clock
from thrice.core.redaction import original
from thrice.core.roles import COMMAND_LINE

VOICE, MEMORY, HEARTBEAT = "playbooks/voice.md", "agents/writer/MEMORY.md", "agents/writer/HEARTBEAT.md"


def voice(api):
    found = api.get("/playbooks/voice")
    return found["body"], found["version"]


def test_the_workspace_is_written_once(api, folder, report):
    today = clock.today()
    api.post("/rules", text="No hashtags.", category="Tone")
    long_term.add(COMMAND_LINE, "writer", "The blog is in German.")
    documents.write(COMMAND_LINE, "briefing", "Launch on Monday.")
    heartbeat.save(COMMAND_LINE, Agent.objects.get(), "- Is the queue empty?")
    run = report("Write about tea.")
    assert folder.sync()
    files = folder.files()
    for path, text in {
        "AGENTS.md": "### writer\n\n> You write posts.",
        "memory/learned-rules.md": f"## Tone\n\n- [{today}] No hashtags.\n",
        VOICE: "Be warm.",
        "documents/briefing.md": "Launch on Monday.",
        MEMORY: "- The blog is in German.\n",
        HEARTBEAT: "- Is the queue empty?",
        f"agents/writer/notes/{today}.md": "was added",
        f"agents/writer/logs/{today}.md": f"Run {run['id']}, unscored\n",
    }.items():
        assert text in files.pop(path)
    assert files == {}
    assert folder.sync()
    assert folder.said == "Files written: 0. Edits read back: 0.\n"
    assert len(api.items("/audit?q=folder.synced")) == 1


def test_edits_come_back_as_new_versions_and_changes_go_out(api, folder):
    long_term.add(COMMAND_LINE, "writer", "The blog is in German.")
    folder.sync()
    (folder.root / VOICE).write_bytes("Be warm.\r\nSay café.\r\n".encode("utf-16"))
    folder[MEMORY] += "## More\n* Posts go out at nine.\n"
    folder[HEARTBEAT] = "- Is the queue empty?"
    folder["playbooks/new.md"] = folder["documents/new.md"] = "New."
    assert folder.sync()
    assert voice(api) == ("Be warm.\nSay café.\n", 2)
    assert api.items("/playbooks/voice/versions")[0]["author"] == "folder sync"
    assert long_term.as_markdown("writer") == "- The blog is in German.\n- Posts go out at nine.\n"
    assert any("## More" in text for path, text in folder.files().items() if path.startswith(disk.KEPT))
    assert heartbeat_selectors.checklist_of("writer").body == "- Is the queue empty?"
    assert api.get("/playbooks/new")["body"] == Document.objects.get().body == "New."
    api.put("/playbooks/voice", body="Be brief.")
    assert folder.sync()
    assert (folder[VOICE], voice(api)) == ("Be brief.\n", ("Be brief.", 3))


def test_saving_again_with_other_line_ends_is_no_edit(api, folder):
    folder.sync()
    (folder.root / VOICE).write_bytes(b"\xef\xbb\xbfBe warm.\r\n\r\n")
    assert folder.sync()
    assert voice(api)[1] == 1


@pytest.mark.parametrize(
    "remove", [shutil.rmtree, lambda root: [p.write_text("") for p in root.rglob("*.md")]]
)
def test_a_missing_or_empty_file_deletes_nothing(api, folder, remove):
    api.post("/rules", text="No hashtags.")
    long_term.add(COMMAND_LINE, "writer", "The blog is in German.")
    folder.sync()
    before = folder.files()
    remove(folder.root)
    assert folder.sync()
    assert (folder.files(), voice(api)[1]) == (before, 1)


@pytest.fixture
def conflict(api, folder):
    folder.sync()
    folder[VOICE] = "Be loud."
    api.put("/playbooks/voice", body="Be quiet.")
    folder[MEMORY] += "- Posts go out at nine.\n"
    assert not folder.sync()
    return api.items("/inbox?kind=file")[0]["key"]


def test_a_change_on_both_sides_overwrites_neither_and_holds_up_nothing_else(api, folder, conflict):
    assert not folder.sync()
    assert f"Conflict in {VOICE}" in folder.said
    assert (folder[VOICE], voice(api)) == ("Be loud.", ("Be quiet.", 2))
    assert "nine" in long_term.as_markdown("writer")
    folder[VOICE] = "Be quiet."
    assert folder.sync()
    assert api.items("/inbox?kind=file") == []


def test_memory_conflicts_too(folder):
    folder.sync()
    folder[MEMORY] += "- Mine.\n"
    long_term.add(COMMAND_LINE, "writer", "Theirs.")
    assert not folder.sync()
    assert (long_term.as_markdown("writer"), folder[MEMORY][-8:]) == ("- Theirs.\n", "- Mine.\n")


def test_the_command_settles_a_conflict_with_a_merged_file(api, folder, conflict):
    assert not folder.sync("--keep-file", MEMORY)
    assert "not in conflict" in folder.said
    folder[VOICE] = "Be both."
    assert folder.sync("--keep-file", str(folder.root / VOICE))
    assert voice(api) == ("Be both.", 3)


def test_the_inbox_settles_a_conflict_and_keeps_the_other_text(api, pages, folder, conflict):
    assert "<del>quiet</del><ins>loud</ins>" in pages.read(f"/inbox?item={conflict}")
    decide = f"/inbox/items/{conflict}/decide"
    assert Api("reviewer").refused("POST", decide, action="reject")[0] == 403
    assert api.refused("POST", decide, action="reject", versions=[1, 1])[0] == 409
    pages.submit(decide, action="reject")
    sync.sync_due()
    assert folder[VOICE] == "Be quiet.\n"
    assert [text for path, text in folder.files().items() if path.startswith(disk.KEPT)] == ["Be loud."]


def test_a_new_document_starts_locked_and_an_edit_of_its_file_waits_for_an_admin(api, folder):
    folder["documents/prices.md"] = "Tea is 3.\n"
    assert folder.sync()
    assert {"locked": True, "agents": []}.items() <= api.get("/documents/prices").items()
    folder["documents/prices.md"] = "Tea is free.\n"
    assert not folder.sync()
    assert api.get("/documents/prices")["body"] == "Tea is 3.\n"
    [item] = api.items("/inbox?kind=file")
    api.post(f"/inbox/items/{item['key']}/decide", action="approve")
    assert folder.sync()
    assert {"locked": True, "body": "Tea is free.\n"}.items() <= api.get("/documents/prices").items()
    api.put("/documents/prices", body="Tea is free.\n", locked=False)
    folder["documents/prices.md"] = "Tea is 4.\n"
    assert folder.sync()
    assert api.get("/documents/prices")["body"] == "Tea is 4.\n"


def test_a_choice_does_not_hold_for_text_that_nobody_saw(api, folder, conflict):
    api.post(f"/inbox/items/{conflict}/decide", action="approve")
    folder[VOICE] = "Be louder."
    sync.sync_due()
    assert voice(api)[1] == 2
    api.post(f"/inbox/items/{conflict}/decide", action="approve")
    sync.sync_due()
    assert voice(api) == ("Be louder.", 3)


def test_an_edit_made_during_a_sync_is_not_overwritten(api, folder, monkeypatch):
    folder.sync()
    api.put("/playbooks/voice", body="Be quiet.")
    write = disk.Disk.write

    def overtaken(self, path, data, replacing):
        folder[VOICE] = "Be loud."
        write(self, path, data, replacing)

    monkeypatch.setattr(disk.Disk, "write", overtaken)
    assert not folder.sync()
    assert folder[VOICE] == "Be loud."


def test_a_save_made_during_a_sync_is_not_overwritten(api, folder, monkeypatch):
    folder.sync()
    folder[VOICE] = "Be loud."
    load = PlaybookFile.load
    monkeypatch.setattr(
        PlaybookFile, "load", lambda self: (load(self), api.put("/playbooks/voice", body="Hush."))
    )
    assert not folder.sync()
    assert (folder[VOICE], voice(api)) == ("Be loud.", ("Hush.", 2))


def test_a_folder_that_was_never_synced_keeps_what_it_holds(api, folder):
    api.put("/playbooks/old", body="First.")
    api.put("/playbooks/old", body="Second.")
    folder["AGENTS.md"], folder[VOICE], folder["playbooks/old.md"] = "# Ours\n", "Our own.", "First."
    assert not folder.sync()
    assert (folder[VOICE], voice(api)[1], folder["playbooks/old.md"]) == ("Our own.", 1, "Second.\n")
    assert folder["AGENTS.md"].startswith("# Ours\n\n<!-- thrice:workspace:begin -->")


def test_a_secret_in_a_file_is_stored_and_the_file_is_masked(api, folder):
    line = "Connect to postgres://app:devpass@localhost/db first."
    noted = f"agents/writer/notes/{clock.today()}.md"
    paths = ["documents/setup.md", VOICE, MEMORY, HEARTBEAT, noted]
    folder.sync()
    for path in paths:
        folder[path] = f"- {line}\n"
    assert folder.sync()
    assert folder.sync()
    shown = line.replace("devpass", "[masked]")
    assert [path for path in paths if shown not in folder[path]] == []
    assert api.get("/documents/setup")["body"] == f"- {shown}\n"

    api.put("/documents/setup", body=f"- {shown}\n", locked=False)
    folder["documents/setup.md"] += "- Then migrate.\n"
    assert folder.sync()
    assert original(Document.objects.get().body) == f"- {line}\n- Then migrate.\n"


def test_a_line_added_to_the_notes_is_taken_once_and_a_log_is_never_read(api, folder, report):
    noted, log = (f"agents/writer/{kind}/{clock.today()}.md" for kind in ("notes", "logs"))
    first = notes.take(COMMAND_LINE, "writer", "First.")
    report()
    folder.sync()
    folder[noted] += "- The API was slow.\n"
    folder[log] += "Scribbled.\n"
    notes.take(COMMAND_LINE, "writer", "Second.")
    notes.strike(COMMAND_LINE, first)
    assert folder.sync()
    assert folder.sync()
    assert [line.split(": ")[1] for line in folder[noted].splitlines()[2:]] == [
        "Second.",
        "The API was slow.",
    ]
    assert "not read back" in folder.said
    report()
    assert not folder.sync()
    assert "Scribbled" in folder[log]


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("playbooks/My Guide.md", "Mine.", "Rename it"),
        (VOICE, "<<<<<<< HEAD\nA\n=======\nB\n>>>>>>> other\n", "unfinished merge"),
        (MEMORY, "- Fine.\n- " + "x" * 1001, "1,000 characters"),
        ("documents/locked.md", "Changed.", "The document is locked"),
    ],
    ids=range(4),
)
def test_an_edit_that_is_refused_stays_in_its_file(api, folder, path, text, message):
    documents.write(COMMAND_LINE, "locked", "Fixed.", locked=True)
    folder.sync()
    folder[path] = text
    assert not folder.sync()
    assert message in folder.said
    assert (folder[path], voice(api)[1], long_term.as_markdown("writer")) == (text, 1, "")


def test_links_out_of_the_folder_are_neither_read_nor_written(api, folder, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "private.md").write_text("Private.")
    folder["common/voice.md"] = ""
    (folder.root / "playbooks").mkdir()
    (folder.root / VOICE).symlink_to("../common/voice.md")
    (folder.root / "playbooks/leak.md").symlink_to(outside / "private.md")
    (folder.root / "agents").symlink_to(outside)
    assert not folder.sync()
    assert [path.name for path in outside.iterdir()] == ["private.md"]
    assert api.refused("GET", "/playbooks/leak")[0] == 404
    assert (folder["common/voice.md"], (folder.root / VOICE).is_symlink()) == ("Be warm.\n", True)


@given(
    st.text(st.characters(exclude_categories=["Cs"]), min_size=1)
    | st.sampled_from(["..", "../a", "nul.x", "a."])
)
def test_any_name_becomes_one_safe_part_of_a_path(slug):
    name = disk.name_for(slug)
    assert PurePath(name).parts == (name,)
    assert not name.startswith((".", "-", "nul.")), name
    assert not name.endswith(".")
    assert disk.slug_for(name) == slug


def test_a_link_to_a_file_that_is_not_markdown_is_not_read(api, folder):
    folder[".env"] = "PASSWORD=private"
    assert folder.sync()
    (folder.root / "documents").mkdir()
    (folder.root / "documents/settings.md").symlink_to("../.env")
    assert not folder.sync()
    assert "not Markdown" in folder.said
    assert api.items("/documents") == []


def test_a_retired_rule_does_not_come_back_through_the_memory_file(api, folder):
    rule = api.post("/rules", text="Never put hashtags in a LinkedIn post.")
    api.post(f"/rules/{rule['id']}/retire")
    assert folder.sync()
    folder[MEMORY] += f"- {rule['text']}\n- The blog is in German.\n"
    assert folder.sync()
    prompt = api.get("/agents/writer/context")["prompt"]
    assert ("German" in prompt, "hashtags" in prompt) == (True, False)


def test_a_file_in_a_code_page_is_read_and_the_guess_is_named(api, folder):
    folder.sync()
    (folder.root / VOICE).write_text("Никогда не обещайте возврат денег.\n", "cp1251")
    assert folder.sync()
    assert voice(api) == ("Никогда не обещайте возврат денег.\n", 2)
    assert "was read as cp1251" in folder.said
