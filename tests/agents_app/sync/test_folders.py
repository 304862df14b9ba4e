import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from agents_app.sync import services as sync
from thrice.core import clock, locks

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="There is no git on the PATH.")


@pytest.fixture
def git(folder, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return lambda *arguments: subprocess.check_output(["git", *arguments], cwd=folder.root, text=True)


def at(minute):
    return clock.at(datetime(2030, 1, 1, 9, minute, tzinfo=UTC))


def test_a_schedule_syncs_at_its_times_until_it_is_ended(api, folder):
    with at(1):
        assert not folder.sync("--schedule", "often")
        assert (api.items("/folders"), "five fields" in folder.said) == ([], True)
        assert folder.sync("--schedule", "*/15 * * * *")
    for minute, body, expected in ((14, "A", "Be warm."), (15, "B", "B"), (16, "C", "B"), (50, "D", "D")):
        api.put("/playbooks/voice", body=body)
        with at(minute):
            sync.sync_due()
        assert folder["playbooks/voice.md"] == f"{expected}\n"
    assert api.items("/folders")[0]["due_at"] == "2030-01-01T10:00:00Z"
    folder.sync("--schedule", "off")
    assert api.items("/folders")[0]["due_at"] is None


def test_the_page_and_the_api_manage_a_folder(api, pages, folder):
    assert "No folder is synced" in pages.read("/folders")
    folder.sync()
    path = f"/folders/{api.items('/folders')[0]['id']}"
    pages.submit(f"{path}/settings", cron="@hourly")
    assert "every hour" in pages.read("/folders")
    assert api.refused("PATCH", path, cron="61 * * * *")[0] == 422
    assert api.patch(path, cron=None)["due_at"] is None
    shutil.rmtree(folder.root)
    pages.submit(f"{path}/sync")
    sync.sync_due()
    assert "has no folder" in pages.read("/folders")
    assert (api.items("/folders")[0]["failed"], folder.root.exists()) == (True, False)
    assert api.send("DELETE", path).status_code == 200
    assert api.items("/folders") == []


def test_one_sync_of_a_folder_runs_at_a_time_and_a_request_is_not_lost(api, folder):
    folder.sync()
    pk = api.items("/folders")[0]["id"]
    api.put("/playbooks/voice", body="Be brief.")
    with locks.holding(f"sync-{pk}"):
        assert not folder.sync()
        api.post(f"/folders/{pk}/sync")
        sync.sync_due()
    assert folder["playbooks/voice.md"] == "Be warm.\n"
    sync.sync_due()
    assert folder["playbooks/voice.md"] == "Be brief.\n"


@needs_git
def test_only_synced_files_are_committed_and_only_when_they_change(folder, git):
    assert folder.sync("--git")
    folder["staged.md"] = folder["loose.md"] = "Mine."
    git("add", "staged.md")
    folder["playbooks/voice.md"] = "Be loud."
    assert folder.sync()
    assert folder.sync()
    assert git("log", "--format=%an") == "Thrice\nThrice\n"
    assert (
        git("show", "--name-only", "--format=%b").split("\n\n")[0]
        == "playbooks/voice.md: Saved as version 2."
    )
    assert git("status", "--porcelain") == "A  staged.md\n?? loose.md\n"


@needs_git
def test_a_failed_commit_is_reported_and_made_next_time(folder, git):
    folder[".gitignore"] = "agents/\n"
    git("init", "--quiet", "..")
    lock = folder.root.parent / ".git/index.lock"
    lock.touch()
    assert not folder.sync("--git")
    assert "Nothing was committed" in folder.said
    lock.unlink()
    assert folder.sync()
    assert git("ls-files").split() == ["AGENTS.md", "memory/learned-rules.md", "playbooks/voice.md"]


def test_a_line_appended_to_a_file_is_a_line_of_its_own(api, folder):
    api.put("/playbooks/voice", body="- Be brief.")
    folder.sync()
    folder["playbooks/voice.md"] += "- Be kind.\n"
    assert folder.sync()
    assert api.get("/playbooks/voice")["body"].splitlines() == ["- Be brief.", "- Be kind."]


def test_a_long_list_of_written_files_buries_no_conflict(api, folder):
    for number in range(21):
        api.put(f"/playbooks/book-{number}", body="Text.")
    folder["playbooks/voice.md"] = "Our own."
    assert not folder.sync()
    assert "Conflict in playbooks/voice.md" in folder.said
    assert "book-" not in folder.said
    api.put("/playbooks/book-1", body="More.")
    folder.sync()
    assert "playbooks/book-1.md: Written." in folder.said
