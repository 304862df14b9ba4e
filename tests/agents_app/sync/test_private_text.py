"""A folder gets a run's words only if an admin asks. An erasure takes them out, and none is read back."""

import shutil
import subprocess
from datetime import timedelta

import pytest

from agents_app.memory import notes
from agents_app.models import Document, Folder, Note, Playbook, SyncedFile
from agents_app.sync.disk import digest
from rules_app.models import Rule, RuleVersion
from runs_app.models import Run
from thrice.core import clock, erasures
from thrice.core.roles import COMMAND_LINE
from thrice.ops.erasure import services as erasure

NAME = "Quillfeather"
RULES, VOICE = "memory/learned-rules.md", "playbooks/voice.md"


def of_day(kind, back=0):
    return f"agents/writer/{kind}/{clock.today() - timedelta(days=back)}.md"


def long_ago():
    return clock.at(clock.now() - timedelta(days=90))


def holding(folder):
    return sorted(path for path, text in folder.files().items() if NAME.lower() in f"{path} {text}".lower())


def stored():
    models = (SyncedFile, Folder, Note, Rule, Document, Playbook)
    return str([list(model.objects.values()) for model in models]).lower()


def test_logs_quote_runs_only_while_an_admin_asks(api, pages, folder, report):
    run = report(f"Refund {NAME}.", output=f"Done, {NAME}.")["id"]
    folder.sync()
    assert (holding(folder), f"Run {run}, unscored\n" in folder[of_day("logs")]) == ([], True)
    folder.sync("--quote-runs")
    assert f"unscored: Refund {NAME}.\n  - Output: Done, {NAME}." in folder[of_day("logs")]
    [listed] = api.items("/folders")
    assert api.patch(f"/folders/{listed['id']}", quotes_runs=False)["quotes_runs"] is False
    folder.sync()
    assert holding(folder) == []
    pages.submit(f"/folders/{listed['id']}/settings", quotes_runs="on")
    folder.sync()
    assert holding(folder) == [of_day("logs")]


@pytest.mark.parametrize("known", [True, False])
def test_a_log_that_quoted_runs_is_rewritten_however_old(folder, report, known):
    with long_ago():
        report(f"Refund {NAME}.")
        folder.sync("--quote-runs")
    Folder.objects.update(quotes_runs=False)
    SyncedFile.objects.update(basis=None) if known else SyncedFile.objects.all().delete()
    assert folder.sync()
    assert (holding(folder), ", unscored" in folder[of_day("logs", 90)]) == ([], True)


def test_an_erasure_reaches_the_files_of_old_days(folder, report):
    with long_ago():
        report(f"Refund {NAME}.")
        notes.take(COMMAND_LINE, "writer", f"{NAME} called.")
        folder.sync("--quote-runs")
    folder.sync()
    assert holding(folder) == [of_day("logs", 90), of_day("notes", 90)]
    with erasures.exclusive():
        Run.objects.update(task="Refund [erased].")
        Note.objects.update(struck_by="admin")
    assert folder.sync()
    assert holding(folder) == []


def test_an_old_day_is_neither_read_again_nor_brought_back(folder, report):
    with long_ago():
        report()
        notes.take(COMMAND_LINE, "writer", "Slow day.")
        folder.sync()
    folder.sync()
    Run.objects.update(status="failed")
    (folder.root / of_day("notes", 90)).unlink()
    folder.sync()
    assert ("unscored" in folder[of_day("logs", 90)], of_day("notes", 90) in folder.files()) == (True, False)


def test_an_erased_note_is_not_taken_again_with_a_new_line(folder):
    notes.take(COMMAND_LINE, "writer", f"{NAME} called.")
    folder.sync()
    folder.replace(of_day("notes"), "called.", "called twice.\n- The API was slow.")
    with erasures.exclusive():
        Note.objects.update(text="[erased] called.")
    assert folder.sync()
    assert [note.text for note in Note.objects.order_by("pk")] == ["[erased] called.", "The API was slow."]
    assert (holding(folder), NAME.lower() in stored(), "were not read: 1" in folder.said) == ([], False, True)


@pytest.mark.parametrize("path", [RULES, VOICE])
def test_a_file_edited_before_an_erasure_is_set_aside_unread(api, folder, path):
    api.post("/rules", text=f"Never call {NAME} at night.")
    api.put("/playbooks/voice", body=f"Be warm to {NAME}.\n")
    folder.sync()
    folder[path] += "- Sign every post.\n"
    with erasures.exclusive():
        for rules in (Rule.objects, RuleVersion.objects):
            rules.update(text="Never call [erased] at night.")
        Playbook.objects.update(body="Be warm to [erased].\n")
    assert folder.sync()
    [copy] = holding(folder)
    assert (copy.startswith(".thrice/kept/"), copy in folder.said) == (True, True)
    assert ("Sign every post." in folder[copy], NAME.lower() in stored()) == (True, False)


def test_an_edit_is_read_after_an_erasure_that_did_not_touch_it(api, folder):
    folder.sync()
    folder[VOICE] += "Sign every post.\n"
    with erasures.exclusive():
        pass
    assert folder.sync()
    assert "Sign every post." in api.get("/playbooks/voice")["body"]


@pytest.mark.parametrize("edited", [False, True])
def test_a_document_whose_name_was_erased_does_not_come_back(api, folder, edited):
    slug = f"refund-{NAME.lower()}"
    api.put(f"/documents/{slug}", body="Paid.\n")
    folder.sync()
    folder[f"documents/{slug}.md"] += "Twice.\n" * edited
    with erasures.exclusive():
        Document.objects.update(slug="refund-erased")
        SyncedFile.objects.filter(digest=digest("Paid.")).update(path="documents/refund-erased.md")
    assert folder.sync()
    assert (holding(folder), NAME.lower() in stored(), Document.objects.count()) == ([], False, 1)
    assert any("Twice." in text for text in folder.files().values()) == edited


@pytest.mark.skipif(not shutil.which("git"), reason="There is no git on the PATH.")
def test_after_forget_the_next_commit_holds_the_name_nowhere(api, folder, report, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    with long_ago():
        report(f"Refund {NAME}.")
        notes.take(COMMAND_LINE, "writer", f"{NAME} called.")
        folder.sync("--quote-runs", "--git")
    api.post("/rules", text=f"Never call {NAME} at night.")
    api.put(f"/documents/refund-{NAME.lower()}", body=f"Paid to {NAME}.\n")
    notes.take(COMMAND_LINE, "writer", f"{NAME} called again.")
    folder.sync()
    assert len(holding(folder)) == 5
    places = erasure.search(COMMAND_LINE, [NAME]).places
    erasure.forget(COMMAND_LINE, [NAME], [place.id for place in places])
    assert folder.sync(), folder.said
    assert (holding(folder), erasure.search(COMMAND_LINE, [NAME]).places) == ([], [])
    committed = subprocess.check_output(["git", "archive", "HEAD"], cwd=folder.root)
    assert NAME.lower().encode() not in committed.lower()
