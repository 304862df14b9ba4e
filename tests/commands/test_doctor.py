import shutil
import socket
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from thrice.core.models import Process
from thrice.ops import doctor


def levels():
    return {finding.check: finding.level for finding in doctor.examine()}


@pytest.mark.database
def test_an_empty_home_passes_and_a_broker_that_is_down_does_not(stack):
    fresh = stack.run("doctor")
    assert (fresh.returncode, fresh.stderr) == (0, "")
    assert "is now set up" in fresh.stdout
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        stack.environment["CELERY_BROKER_URL"] = f"redis://:s3cret@127.0.0.1:{deaf.getsockname()[1]}/0"
        down = stack.run("doctor")
    assert (down.returncode, down.stderr.count("\n")) == (1, 1)
    assert down.stderr.startswith("thrice: broker: redis://")
    assert "s3cret" not in down.stdout + down.stderr


def test_a_damaged_database_is_named(stack, tmp_path):
    (tmp_path / "broken.sqlite3").write_text("Not a database. " * 100)
    stack.environment["DATABASE_URL"] = f"sqlite:///{tmp_path}/broken.sqlite3"
    result = stack.run("doctor")
    assert (result.returncode, result.stderr) == (1, "thrice: database: file is not a database\n")
    assert "skipped  workers" in result.stdout


def test_a_tool_needs_its_key_only_once_an_agent_has_it(api, agent, model):
    api.post(
        "/tools",
        name="publish",
        description="Posts.",
        url=model.url,
        mutating=True,
        secret_env="THRICE_KEY_POSTS",
    )
    call_command("doctor")
    api.patch("/agents/writer", tools=["publish"])
    with pytest.raises(SystemExit, match=r"THRICE_KEY_POSTS \(for publish\)"):
        call_command("doctor")


def test_a_missing_key_is_named_and_a_set_one_never_shown(api, model, monkeypatch, capsys):
    api.post(
        "/providers", name="big", kind="openai", base_url=model.url, model="m", api_key_env="THRICE_KEY_BIG"
    )
    with pytest.raises(SystemExit, match=r"keys: .*THRICE_KEY_BIG \(for big\)"):
        call_command("doctor")
    monkeypatch.setenv("THRICE_KEY_BIG", "s3cret")
    call_command("doctor")
    assert "s3cret" not in capsys.readouterr().out
    with pytest.raises(SystemExit, match="None is running"):
        call_command("doctor", "--strict")


def test_a_half_running_system_a_full_disk_and_an_unknown_model_fail(db, settings, monkeypatch):
    Process.objects.create(name="a:1", kind="worker", seen_at=timezone.now().replace(year=2400, day=1))
    settings.THRICE_EMBEDDING_MODEL = "provider:gone"
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1))
    assert {check for check, level in levels().items() if level != "ok"} == {
        "beat",
        "disk",
        "embedding model",
    }
    assert set(levels().values()) == {"ok", "failed"}


def test_another_version_of_the_database_is_left_as_it_is(db):
    recorder = MigrationRecorder(connection)
    recorder.record_unapplied("sessions", "0001_initial")
    assert (levels()["migrations"], levels()["keys"]) == ("warning", "skipped")
    recorder.record_applied("core", "9999_later")
    assert levels()["migrations"] == "failed"
