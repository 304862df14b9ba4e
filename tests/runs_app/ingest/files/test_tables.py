"""Tables of inputs, outputs, labels and comments, through the command, the API and the page."""

import base64
import csv
import io
import json
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given
from hypothesis import strategies as st

from rules_app.models import Correction, Rule
from runs_app.ingest import uploads
from runs_app.ingest.files import rows
from runs_app.models import Run, Upload, UploadPiece
from tests.runs_app.shapes import chat, lines, read, told
from tests.support.clients import Api, Pages
from tests.support.images import data_url, picture
from tests.support.workbooks import xlsx
from thrice.core import clock

CASE = Path(__file__).parent / "cases" / "runs.csv"
OWN = "Frage;Antwort;Urteil;Kanal\nWo, bitte?;In Lyon.;naja;chat\nWann?;Heute.;gut;mail\n"


def stored(*names):
    return list(Run.objects.order_by("pk").values_list(*names))


def test_a_comment_is_one_correction_however_often_it_comes(api, command, write):
    assert command(CASE)[0] == "1 run added, 1 comment kept as evidence."
    Correction.objects.update(note="Edited since.")
    assert command(CASE)[0] == "0 runs added, 1 already imported."
    later = write(
        "later.csv",
        "label,input,output,comments,notes\nbad,List the files.,There is one file.,Name the file.,Be brief.",
    )
    assert command(later)[0] == "0 runs added, 1 brought up to date, 1 comment kept as evidence."
    assert command(CASE)[0] == "0 runs added, 1 already imported."
    assert stored("status") == [("failed",)]
    assert list(Correction.objects.values_list("by_person", "rule")) == [(False, None)] * 2
    assert {each["source"] for each in api.items("/corrections?agent=bot")} == {"import"}


def test_three_comments_are_a_pattern_that_waits(api, group):
    said = "".join(
        f"Refund order {n}.,Done.,fail,Always ask for the receipt before a refund.\n" for n in "ABC"
    )
    Api("operator").post("/runs/import", agent="bot", csv=f"input,output,label,comment\n{said}")
    group()
    assert [each["data_points"] for each in api.items("/patterns?agent=bot")] == [3]
    assert not Rule.objects.exists()


def test_an_erased_run_takes_no_comment(command, write):
    command(write("a.csv", "input,output\nList the files.,There is one file."))
    Run.objects.update(erased_at=clock.now(), steps_removed_at=clock.now())
    assert command(CASE)[0] == "0 runs added, 1 already imported."


@pytest.mark.parametrize(
    "data",
    [
        'User Query,Model Response,Pass/Fail,Release\r\n"Café, où?","Ici\nou là",PASS,1.2\r\n'.encode(
            "utf-8-sig"
        ),
        'Review\n\nQuestion;Answer;Verdict;Release\nCafé, où?;"Ici\nou là";good;1.2\n;;;\n'.encode(),
        '\tprompt\tcompletion\tfeedback\tRelease\n\tCafé, où?\t"Ici\nou là"\t👍🏽\t1.2\n'.encode("utf-16"),
        xlsx(Runs=[["input", "output", "correct", "Release"], ["Café, où?", "Ici\nou là", True, "1.2"]]),
        lines(
            [
                {
                    "inputs": {"question": "Café, où?"},
                    "outputs": {"answer": "Ici\nou là"},
                    "thumbs": 1,
                    "Release": "1.2",
                }
            ]
        ).encode(),
    ],
    ids=["excel", "semicolons", "utf-16", "workbook", "json lines"],
)
def test_usual_names_need_no_assigning(data, tmp_path, command):
    (path := tmp_path / "table.csv").write_bytes(data)
    assert command(path)[0] == "1 run added."
    [(task, output, status, metadata)] = stored("task", "output", "status", "metadata")
    assert (task, output, status, metadata["Release"]) == ("Café, où?", "Ici\nou là", "succeeded", "1.2")


@pytest.mark.parametrize(
    ("label", "passed"),
    [
        *((label, True) for label in ("Pass", "thumbs_up", "✅ Correct", "TRUE", "1", "4/5", "80%", "0,9")),
        *(
            (label, False)
            for label in ("FAIL", "Thumbs-Down", "👎", "no", "0", "-1", "1 of 5", "not helpful")
        ),
        *((label, None) for label in ("", "n/a", "partly", "👍 no", "7")),
    ],
)
def test_what_a_label_means(label, passed):
    [run], _ = read(lines([{"input": "a", "output": "b", "label": label}]))
    assert run.attempts[0].passed is passed


def test_a_rating_waits_for_its_scale(api):
    table = "input,output,rating\na,b,1\nc,d,3\n"
    [warning] = api.post("/runs/import", agent="bot", csv=table)["warnings"]
    assert ("scale is unknown" in warning, stored("status")) == (True, [("unscored",)] * 2)
    assert api.post("/runs/import", agent="bot", csv=table, score_scale=[1, 5])["grown"] == 2
    assert stored("status") == [("failed",), ("succeeded",)]


@pytest.mark.parametrize(
    ("title", "marks", "scores"),
    [("rating", "1 5", [0, 1]), ("Rating (0-10)", "1 5", [0.1, 0.5]), ("Stars 1 to 5", "1 1", [0, 0])],
)
def test_a_rating_is_read_on_the_scale_that_its_column_shows(command, write, title, marks, scores):
    path = write("a.csv", f"input,output,{title}\n" + "".join(f"a,b,{mark}\n" for mark in marks.split()))
    command(path)
    assert stored("score", "status") == [(each, "succeeded" if each >= 0.5 else "failed") for each in scores]
    assert command(path)[0] == "0 runs added, 2 already imported."


def test_a_column_of_images_goes_with_the_request(api):
    table = f'photo,question,chatbot answer\n"{data_url(picture())}",What is it?,A cup.\n,And now?,Nothing.'
    answer = api.post("/runs/import", agent="bot", csv=table)
    [image] = api.items(f"/runs/{Run.objects.earliest('pk').pk}/images")
    assert stored("task") == [(f"What is it?\n[image {image['name']}]",), ("And now?",)]
    assert answer["columns"][0]["samples"] == [f"[image {image['name']}]"]


def test_other_columns_say_whose_run_it_was_and_when():
    table = (
        "id,sessionId,userId,date,tags,model,system,input,output,metadata\n"
        '7,s1,ana,25/03/2026 14:30,"a; B",m,Be brief.,Hi,Hello,"{""release"": 2}"\n'
    )
    [run], _ = read(table)
    assert (run.session, run.task_key, run.user, run.tags, run.model) == ("s1", "s1", "ana", ["a", "b"], "m")
    assert (run.metadata, run.started_at.date().isoformat()) == ({"release": 2, "id": "7"}, "2026-03-25")
    assert told(run)[0] == ("system", "Be brief.")


def test_a_cell_may_hold_a_conversation_or_a_very_long_text():
    [run], _ = read(
        lines([{"prompt": [*chat(), {"role": "user", "content": "When?"}], "response": "Today."}])
    )
    assert (run.task, len(run.steps)) == ("When?", 4)
    [run], _ = read(f"input,output\na,{'b' * 200_000}\n")
    assert len(run.attempts[0].output) == 200_000


def test_no_row_is_dropped_in_silence():
    runs, problems = read("input,output\na,b\na,b\n,orphan\nc,d,e\nunanswered,\n")
    assert ([run.task for run in runs], len({run.identity for run in runs})) == (["a", "a", "unanswered"], 3)
    assert problems[0] == "f.json, line 4: It has no input."
    assert problems[1].startswith("f.json, line 5: It has more cells than the header")


CELLS = st.text("ab ,;\"\n'é", min_size=1, max_size=8).map(lambda text: f"x{text}y")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6), st.sampled_from(",;\t"), st.data())
def test_what_a_spreadsheet_writes_is_read_back_also_from_its_start(table, delimiter, data):
    csv.writer(written := io.StringIO(), delimiter=delimiter).writerows([("input", "output"), *table])
    whole = written.getvalue().encode()
    assert [(run.task, run.attempts[0].output) for run in read(whole)[0]] == table
    start = read(rows.whole_lines(whole[: data.draw(st.integers(14, len(whole)))]))[0]
    assert [(run.task, run.attempts[0].output) for run in start] == table[: len(start)]


def test_the_command_names_the_columns_and_takes_them(db, write, command):
    path = write("own.csv", OWN)
    err = io.StringIO()
    with pytest.raises(SystemExit, match="Nothing was imported"):
        command(path, err=err)
    assert "Its columns are: Frage, Antwort, Urteil, Kanal." in err.getvalue()
    chosen = ["--column=frage=input", "--column=column 2=output", "--column=Urteil=label"]
    out, said = command(path, *chosen)
    assert (out, "“naja”, “gut”" in said) == ("2 runs added.", True)
    assert command(path, *chosen, "--label=Gut=succeeded", "--label=naja=failed")[0].endswith(
        "2 brought up to date."
    )
    assert stored("task", "status") == [("Wo, bitte?", "failed"), ("Wann?", "succeeded")]
    with pytest.raises(SystemExit, match="--column takes a name"):
        command(path, "--column=Frage=question")


def test_the_api_previews_refuses_and_imports(db):
    reviewer = Api("reviewer")
    status, said = reviewer.refused("POST", "/runs/import", agent="bot", csv=OWN)
    assert (status, "Frage, Antwort, Urteil, Kanal" in said) == (422, True)
    assert (
        "no column named “Typo”"
        in reviewer.refused("POST", "/runs/import", agent="bot", csv=OWN, columns={"Typo": "input"})[1]
    )
    body = {"agent": "bot", "csv": OWN, "columns": {"Frage": "input", "Antwort": "output", "Urteil": "label"}}
    shown = reviewer.post("/runs/import", **body, labels={"gut": "succeeded"}, dry_run=True)
    assert [each["role"] for each in shown["columns"]] == ["input", "output", "label", "metadata"]
    assert [(each["label"], each["meaning"]) for each in shown["labels"]] == [
        ("gut", "succeeded"),
        ("naja", None),
    ]
    assert not Run.objects.exists()
    assert reviewer.post("/runs/import", **body)["added"] == 2
    book = base64.b64encode(xlsx(Runs=[["Why?", "Because."]])).decode()
    bare = {"no_header": True, "columns": {"column 1": "input", "column 2": "output"}}
    assert reviewer.post("/runs/import", agent="bot", xlsx=book, **bare)["added"] == 1
    assert reviewer.post("/runs/import", agent="bot", text=lines(chat()))["added"] == 1
    assert Api("agent").refused("POST", "/runs/import", **body)[0] == 403


def send(pages, text):
    return pages.submit("/runs/import", agent="bot", files=SimpleUploadedFile("own.csv", text.encode()))


def test_a_reviewer_assigns_the_columns_in_a_preview(db):
    reviewer = Pages("reviewer")
    page = send(reviewer, OWN)
    address = page.redirect_chain[-1][0]
    assert "Say which column holds the input and which the output." in page.text
    uploads.process((upload := Upload.objects.get()).pk)
    assert "Say which column" in reviewer.submit(address, save=1).text
    chosen = {
        "role:Frage": "input",
        "role:Antwort": "output",
        "role:Urteil": "label",
        "role:Kanal": "ignored",
    }
    assert "Import 2 rows" in reviewer.submit(address, **chosen).text
    assert "to check its columns" in Pages("viewer").read(upload.get_absolute_url())
    assert not Run.objects.exists()
    reviewer.submit(address, save=1, **chosen, **{"label:naja": "failed"})
    uploads.process(upload.pk)
    assert stored("status", "metadata") == [("failed", {"Urteil": "naja"}), ("unscored", {"Urteil": "gut"})]


def test_the_preview_suggests_a_scale_and_a_forgotten_one_is_deleted(pages):
    assert 'value="1 to 5"' in send(pages, "input,output,rating\na,b,2\nc,d,5\n").text
    UploadPiece.objects.update(created_at=clock.now() - timedelta(hours=2))
    uploads.resume_all()
    assert UploadPiece.objects.exists()
    Upload.objects.update(created_at=clock.now() - timedelta(days=2))
    uploads.resume_all()
    assert (Upload.objects.count(), UploadPiece.objects.count()) == (0, 0)


def test_negative_is_a_thumb_down_under_feedback_and_a_class_under_label():
    for title, passed in (("feedback", False), ("feedback_type", False), ("label", None)):
        [run], _ = read(f"input,output,{title}\na,b,negative\n")
        assert (run.attempts[0].passed, run.comments) == (passed, [])


def test_conversations_take_the_labels_and_comments_of_any_table(api):
    assert read(lines([{"messages": chat(), "status": "success"}]))[0][0].attempts[0].passed is None
    said = {"messages": chat(), "verdict": "fail", "critique": "Be brief."}
    sheet = io.StringIO()
    csv.writer(sheet).writerows([said, (said | {"messages": json.dumps(chat())}).values()])
    api.post("/runs/import", agent="bot", text=lines([said]))
    api.post("/runs/import", agent="other", csv=sheet.getvalue())
    assert stored("task", "status") == [(chat()[0]["content"], "failed")] * 2
    assert list(Correction.objects.values_list("note", flat=True)) == ["Be brief."] * 2


def test_a_sheet_may_have_a_message_in_each_row(api):
    table = "conversation_id,role,content\nc,user,Where?\nd,user,When?\nc,assistant,Lyon.\nd,assistant,Now."
    api.post("/runs/import", agent="bot", csv=table)
    assert stored("session", "task", "output") == [("c", "Where?", "Lyon."), ("d", "When?", "Now.")]
