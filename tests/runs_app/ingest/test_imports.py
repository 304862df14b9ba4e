import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from runs_app.ingest import services as ingest
from runs_app.ingest import uploads
from runs_app.ingest.files import detection
from runs_app.models import Run, Step, Upload, UploadPiece
from tests.runs_app.shapes import chat, lines, read, records, trials
from thrice.core import clock, locks
from thrice.core.models import Lock


@pytest.fixture
def log(write):
    def log(solved_at, count, folder="log"):
        paths = [write(f"{folder}/{name}", results) for name, results in trials(solved_at, count).items()]
        return paths[0].parent

    return log


def curve(api):
    return api.get("/agents/bot/curve")["solved_by_attempt"]


def test_importing_again_adds_nothing_however_the_file_was_saved(api, write, command, upload):
    assert command(write("a.json", records(3)))[0] == "3 runs added."
    assert command(write("b.jsonl", lines(records(4))))[0] == "1 run added, 3 already imported."
    assert upload(write("c.json", json.dumps(records(4), indent=2))).tally["known"] == 4
    assert command(write("a.json", records(3)), agent="other")[0] == "3 runs added."
    assert api.get("/stats?agent=bot")["runs"] == 4


def test_the_command_keeps_good_records_and_names_bad_ones_and_skipped_files(write, command):
    path = write("runs.jsonl", lines(records(1)) + "{broken\n" + lines(records(2)[1:]))
    write("notes.txt", "Hello")
    out, err = command(path.parent)
    assert out == "2 runs added, 1 rejected."
    assert "runs.jsonl, line 2: Not valid JSON" in err
    assert "notes.txt: Skipped" in err


def test_the_command_fails_with_the_cause(tmp_path, write, command):
    with pytest.raises(SystemExit, match=r"There is no \.json"):
        command(tmp_path)
    with pytest.raises(SystemExit, match="does not exist"):
        command(tmp_path / "missing")
    with pytest.raises(SystemExit, match="lower-case"):
        command(write("a.json", records(1)), agent="My Bot")
    with pytest.raises(SystemExit, match="Nothing was imported"):
        command(write("b.json", {"name": "settings"}))
    with pytest.raises(SystemExit, match="1 of the files"):
        command(tmp_path)
    assert Run.objects.count() == 1


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(detection.MAX_FILE_BYTES + 1)
    [batch] = detection.read(detection.gather([tmp_path])[0], ingest.check, pytest.fail)
    assert "256 MB" in str(next(batch.items))


def test_later_trials_extend_the_same_runs_and_a_verdict_stands(api, log, command):
    command(log([0, 2, 3], 2))
    [run] = api.items("/runs?task_key=env_2")
    api.post(f"/runs/{run['id']}/verdict", good=False)
    assert (
        command(log([0, 2, 3], 4))[0] == "0 runs added, 2 extended with later attempts, 1 already imported."
    )
    assert (curve(api), api.get("/stats")["reflections"]) == ([1, 1, 2, 2], 5)
    assert api.post(f"/runs/{run['id']}/verdict", good=None)["status"] == "succeeded"
    assert command(log([0, 2, 3], 1, "shorter"))[0] == "0 runs added, 3 already imported."


def test_an_experiment_that_only_begins_like_another_gets_runs_of_its_own(api, log, command):
    command(log([0, 1, 9], 3))
    assert command(log([0, 2, 3], 3, "other"))[0] == "3 runs added."
    assert "1 extended" in command(log([0, 2, 3], 4, "other"))[0]
    assert command(log([0, 1, 9], 3))[0] == "0 runs added, 3 already imported."
    assert curve(api) == [2, 3, 4, 5]


def test_nul_and_lone_surrogates_are_stored_wherever_they_are(api, pages, write, command):
    odd = "a\x00b\ud800"
    fields = dict.fromkeys(["task_id", "model", "tags", "reflections", odd], odd)
    command(write("a.json", {"messages": chat(odd, odd), **fields}))
    [run] = api.items("/runs?q=a%00b")
    assert run["task"] == run["output"] == run["task_key"] == "a\ufffdb\ufffd"
    assert run["task"] in pages.read(f"/runs/{run['id']}")


def test_an_upload_shows_its_result_and_its_problems_and_keeps_no_file(pages, write, upload):
    done = upload(write("a.jsonl", lines([*records(2), "<b>"])), write("empty.json", ""))
    page = pages.read(done.get_absolute_url())
    for shown in ("2 runs added, 2 rejected.", "a.jsonl, line 3", "empty.json: The file holds no records."):
        assert shown in page
    assert (done.state, UploadPiece.objects.count()) == ("done", 0)
    assert upload(write("b.json", "nothing")).state == "failed"


def test_an_upload_with_a_bad_name_or_no_file_is_refused_and_one_sent_twice_is_one(pages):
    def send(agent):
        file = SimpleUploadedFile("a.json", json.dumps(chat()).encode())
        return pages.submit("/runs/import", agent=agent, files=[file], form_key="the-same").status_code

    assert pages.submit("/runs/import", agent="bot").status_code == 422
    assert [send("My Bot"), send("bot"), send("bot")] == [422, 200, 200]
    assert Upload.objects.count() == 1


def test_an_upload_carries_on_from_where_its_worker_died(pages, write, upload, monkeypatch):
    waiting = upload(write("a.jsonl", "{broken\n" + lines(records(450))), process=False)
    store = ingest.store

    def die_in_the_second_chunk(*arguments):
        stored = store(*arguments)
        if Run.objects.count() > 200:
            raise SystemExit
        return stored

    monkeypatch.setattr(ingest, "store", die_in_the_second_chunk)
    with pytest.raises(SystemExit):
        uploads.process(waiting.pk)
    monkeypatch.undo()
    assert "199 runs added, 1 rejected." in pages.read(waiting.get_absolute_url())
    for _ in range(2):
        uploads.process(waiting.pk)
    assert "450 runs added, 1 rejected." in pages.read(waiting.get_absolute_url())
    assert (Run.objects.count(), Step.objects.count()) == (450, 900)


def test_an_upload_that_another_worker_holds_is_left_to_it(write, upload):
    waiting = upload(write("a.json", records(1)), process=False)
    with locks.holding(f"upload:{waiting.pk}"):
        uploads.process(waiting.pk)
    assert Run.objects.count() == 0


def test_a_large_upload_is_held_long_enough_to_be_parsed(write, upload, monkeypatch):
    waiting = upload(write("a.json", records(1)), process=False)
    Upload.objects.update(files=[{"name": "a.json", "size": detection.MAX_FILE_BYTES}])
    held_until = []
    monkeypatch.setattr(detection, "decode", lambda data: held_until.append(Lock.objects.get().until) or "")
    uploads.process(waiting.pk)
    assert held_until[0] > clock.now() + timedelta(minutes=5)


def test_the_sweep_wakes_unfinished_uploads_and_drops_abandoned_files(write, upload, monkeypatch):
    with clock.at(clock.now() - timedelta(hours=2)):
        uploads.stage([SimpleUploadedFile("abandoned.json", b"[]")])
        waiting = upload(write("a.json", records(1)), process=False)
    woken = []
    monkeypatch.setattr(uploads, "wake", lambda *message: woken.append(message))
    uploads.resume_all()
    assert woken == [("runs.import", waiting.pk)]
    assert UploadPiece.objects.get().batch == waiting.batch


@pytest.mark.parametrize("entry_point", ["command", "upload"])
@pytest.mark.parametrize(
    ("name", "counts", "solved"),
    [
        ("tau-bench-airline.json", (200, 50, 0, 1164), [84]),
        (
            "alfworld-reflexion",
            (134, 134, 200, 0),
            [84, 103, 111, 113, 117, 118, 123, 126, 128, 129, 130, 130, 131, 133, 134],
        ),
        ("alfworld-baseline", (134, 134, 163, 0), [84, 94, 97, 98, 100, 101, 101]),
    ],
)
def test_the_published_logs_give_their_published_figures(
    api, samples, command, upload, entry_point, name, counts, solved
):
    path = samples / "runs" / name
    for _ in range(2):
        if entry_point == "command":
            command(path)
        else:
            upload(*(path.iterdir() if path.is_dir() else [path]))
        stats, tasks = api.get("/stats"), Run.objects.values("task_key").distinct().count()
        assert (stats["runs"], tasks, stats["reflections"], stats["tool_calls"]) == counts
        assert (curve(api), stats["succeeded"]) == (solved, solved[-1])


def test_the_paper_and_its_baseline_share_a_first_trial_and_stay_apart(api, samples, command):
    for _ in range(2):
        command(*samples.glob("runs/alfworld-*"))
        assert (api.get("/stats")["runs"], api.get("/stats")["reflections"]) == (268, 363)


def test_the_papers_last_trial_alone_gives_the_runs_of_the_whole_log(samples):
    log = {path.name: path.read_bytes() for path in (samples / "runs/alfworld-reflexion").iterdir()}
    last = "env_results_trial_14.json"
    assert read({last: log[last]}) == read(log)


def test_an_upload_that_keeps_killing_its_worker_is_given_up_on(write, upload, monkeypatch):
    def die(*_):
        raise SystemExit

    waiting = upload(write("a.json", records(1)), process=False)
    monkeypatch.setattr(uploads, "import_runs", die)
    for _ in range(3):
        with pytest.raises(SystemExit):
            uploads.process(waiting.pk)
    uploads.process(waiting.pk)
    waiting.refresh_from_db()
    assert (waiting.state, "died 3 times" in waiting.tally["problems"][0]) == ("failed", True)


def test_a_file_in_a_code_page_is_read_and_the_guess_is_named(api, pages, tmp_path, command, upload):
    path, task = tmp_path / "runs.json", "Никогда не обещайте возврат денег без проверки заказа."
    path.write_text(json.dumps({"task": task, "output": task}, ensure_ascii=False), "cp1251")
    assert "runs.json: This file is not UTF-8, and was read as cp1251." in command(path)[1]
    assert api.items("/runs")[0]["task"] == task
    assert "was read as cp1251" in pages.client.get(upload(path).get_absolute_url()).text
