import json
from datetime import timedelta
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image as Pillow

from agents_app.executor.loop import execute
from rules_app.checks import judge
from rules_app.checks import services as checks
from rules_app.models import CheckResult
from rules_app.review_model import reflections
from rules_app.review_model.assistant import Assistant
from runs_app.models import Image, Reflection, Run
from tests.runs_app import spans
from tests.support.images import data_url, encoded, has_base64, marker, picture, sent_in, showing, words_in
from tests.support.servers import Response, calling
from tests.support.workers import drain
from thrice.core import clock
from thrice.ops import tasks as ops_tasks

PNG, CHART = picture(), picture(1, (300, 300))
ASKED = "What is this?"
YES, NO = json.dumps({"answer": "yes"}), json.dumps({"answer": "no", "reason": "No logo."})
BLIND = "The model did not see an image: the model takes no images."
LOGO = {"kind": "judge", "value": "Does the picture show our logo?"}


@pytest.fixture
def look(run_task):
    return lambda *images, **options: run_task(ASKED, messages=[showing(ASKED, *images)], **options)


@pytest.fixture
def blind(api, provider):
    api.patch(f"/providers/{provider['id']}", refuses_images=True)


@pytest.mark.parametrize("words", [ASKED, ""])
def test_an_attached_image_reaches_the_model_with_its_task_in_one_message(model, run_task, steps_of, words):
    run = run_task(ASKED, messages=[showing(words, PNG)])
    assert (run["status"], run["task"]) == ("succeeded", f"{ASKED}\n{marker(PNG)}")
    assert (sent_in(model.requests[0]), len(model.requests[0].body["messages"])) == ([PNG], 2)
    assert [step["images"] for step in steps_of(run) if step["kind"] == "user"] == [
        [{"name": marker(PNG)[7:-1]}]
    ]
    assert not has_base64([steps_of(run), Run.objects.get().messages, words_in(model.requests[0])])


def test_a_task_has_one_key_whether_it_is_executed_or_reported(look, report):
    assert look(PNG)["task_key"] == report(ASKED, messages=[showing(ASKED, PNG)])["task_key"]


def test_the_page_takes_an_upload_and_names_a_file_that_it_cannot(pages, agent, model):
    def start(*files):
        uploads = [SimpleUploadedFile(name, data) for name, data in files]
        return pages.submit("/runs/new", agent="writer", task=ASKED, images=uploads).text

    assert "b.png cannot be attached: it is not a PNG, JPEG" in start(("a.png", PNG), ("b.png", b"<svg/>"))
    assert "?small" in start(("a.png", PNG), ("b.txt", CHART))
    execute(Run.objects.get().pk)
    assert sent_in(model.requests[0]) == [PNG, CHART]


@pytest.mark.parametrize("mutating", [False, True])
@pytest.mark.parametrize(
    "answer",
    [Response(CHART), {"png": encoded(CHART), "after": "kept"}, {"url": data_url(CHART), "after": "kept"}],
    ids=["bytes", "base64", "data-url"],
)
def test_a_tools_image_reaches_the_model_as_an_image(
    model, run_task, add_tool, tool_server, answer, mutating
):
    add_tool("plot", mutating=mutating)
    tool_server.will(answer)
    model.will(calling("plot"))
    assert run_task()["status"] == "succeeded"
    assert sent_in(model.requests[1]) == [CHART]
    result = model.requests[1].body["messages"][-2]["content"]
    assert result == marker(CHART) or list(json.loads(result).values()) == [marker(CHART), "kept"]


@pytest.mark.parametrize(
    ("body", "told", "status"),
    [
        (b"%PDF-1.7\n" + CHART[100:], f"[application/pdf, {len(CHART) - 91:,} bytes, not kept]", "succeeded"),
        (bytes(range(256)), "[binary data, 256 bytes, not kept]", "succeeded"),
        ("Käse".encode("latin-1") + b" kaufen", "K\ufffdse kaufen", "succeeded"),
        (CHART[:9000], "[image not kept: it is broken or cut short]", "unscored"),
        (PNG + bytes(17 * 2**20), "[image not kept: it is larger than 10 MB]", "unscored"),
    ],
    ids=["pdf", "unknown", "old-text", "broken", "huge"],
)
def test_a_tools_other_bytes_leave_a_note(model, run_task, add_tool, tool_server, body, told, status):
    add_tool("fetch")
    tool_server.will(Response(body))
    model.will(calling("fetch"))
    assert (run_task()["status"], model.requests[1].last.partition("\n")[0]) == (status, told)


def test_a_large_image_is_stored_whole_and_sent_smaller(model, look):
    look(wide := picture(size=(2400, 12)))
    assert Pillow.open(BytesIO(sent_in(model.requests[0])[0])).size == (2000, 10)
    assert bytes(Image.objects.get().data) == wide


def test_a_resume_a_rerun_and_a_follow_up_all_send_them_again(
    api, model, look, add_tool, tool_server, carry_on
):
    add_tool("plot", mutating=True)
    tool_server.will(Response(CHART))
    model.will(calling("plot"), Response({"error": "The key was refused."}, 401))
    run = look(PNG)
    assert run["status"] == "errored"
    carry_on(api.post(f"/runs/{run['id']}/resume"))
    assert sent_in(model.requests[-1]) == [PNG, CHART]
    carry_on(api.post(f"/runs/{run['id']}/follow-up", task="Sure?"))
    assert sent_in(model.requests[-1]) == [PNG, CHART]
    model.will(calling("plot"))
    carry_on(api.post(f"/runs/{run['id']}/rerun"))
    assert (sent_in(model.requests[-1]), len(tool_server.requests)) == ([PNG, CHART], 1)
    assert Image.objects.count() == 2


def test_a_rerun_of_a_reported_run_has_its_image(api, agent, model, report, carry_on):
    run = report("Caption.", messages=[showing("Write a caption for this.", PNG)])
    carry_on(api.post(f"/runs/{run['id']}/rerun"))
    assert sent_in(model.requests[0]) == [PNG]


def test_both_arms_of_a_trial_and_their_judge_see_the_tasks_image(api, model, look, finish):
    look(PNG)
    rule = api.post("/rules", text="Say whether our logo is there.", status="draft", check=LOGO)
    finish(api.post(f"/rules/{rule['id']}/trials", agent="writer"))
    assert [sent_in(request) for request in model.requests[1:]] == [[PNG]] * 4


def test_a_later_stage_sees_the_image_that_an_earlier_one_hands_on(api, model, add_tool, tool_server):
    add_tool("plot")
    tool_server.will(Response(CHART))
    model.will(calling("plot"), f"Here: {marker(CHART)}")
    stages = [{"name": name, "agent": "writer", "instructions": name} for name in ("draw", "check")]
    api.post("/pipelines", slug="daily", task="Plot sales.", stages=stages)
    api.post("/pipelines/daily/runs")
    drain()
    assert sent_in(model.requests[2]) == [CHART]


def test_another_tasks_marker_brings_no_image(model, look, run_task):
    look(PNG)
    run = run_task(f"Describe {marker(PNG)}")
    assert (sent_in(model.requests[1]), run["status"]) == ([], "unscored")


def test_a_rerun_after_retention_says_that_its_image_is_gone(api, look, carry_on):
    api.put("/retention", days=30)
    run = look(PNG)
    with clock.at(clock.now() + timedelta(days=31)):
        ops_tasks.retain()
    again = carry_on(api.post(f"/runs/{run['id']}/rerun"))
    assert again["reason"] == "The model did not see an image: it is no longer stored."


@pytest.mark.parametrize(
    ("expected", "status"), [(None, "unscored"), ("Done.", "succeeded"), ("A cat.", "failed")]
)
def test_a_run_whose_model_takes_no_images_says_so_and_needs_an_outside_score(
    api, pages, model, look, blind, expected, status
):
    api.patch("/agents/writer", self_evaluation="fallback", max_attempts=1)
    run = look(PNG, expected=expected)
    assert (run["status"], run["reason"]) == (status, BLIND)
    assert f"You cannot see {marker(PNG)}: the model takes no images." in model.requests[0].last
    assert BLIND in pages.read(f"/runs/{run['id']}")


def test_only_the_callers_own_address_goes_to_a_provider_that_may_fetch(
    api, provider, model, look, add_tool, tool_server
):
    address = f"{tool_server.url}/cat.png"
    assert (look(address)["status"], sent_in(model.requests[0])) == ("unscored", [])
    api.patch(f"/providers/{provider['id']}", fetches_images=True)
    add_tool("find")
    tool_server.will(f"[image at {tool_server.url}/other.png]")
    model.will(calling("find"))
    look(address)
    assert sent_in(model.requests[-1]) == [address]
    assert [request.path for request in tool_server.requests] == ["/find"]


def test_the_plan_the_judge_the_self_evaluation_and_the_reflection_all_look(
    api, model, look, add_tool, tool_server
):
    api.patch("/agents/writer", planning=True, self_evaluation="always", reflection=True, max_attempts=1)
    api.post("/rules", text="Show our logo.", check=LOGO, enforce=True)
    add_tool("plot")
    tool_server.will({"log": "word " * 500, "png": encoded(CHART)})
    model.will("Plot it.", calling("plot"), "Done.", YES, json.dumps({"score": 3}))
    assert look(PNG)["status"] == "failed"
    assert [sent_in(request) for request in model.requests] == [[PNG]] * 2 + [[PNG, CHART]] * 4
    assert f"- {marker(CHART)}, returned by a tool" in words_in(model.requests[3])


def reported(api):
    answer = {"role": "assistant", "content": showing("Here.", CHART)["content"]}
    messages = [showing(ASKED, PNG), answer, {"role": "assistant", "content": "Done."}]
    api.post("/runs/report", agent="writer", task=ASKED, output="Done.", score=1, messages=messages)


def traced(api):
    blobs = [{"type": "blob", "modality": "image", "content": encoded(image)} for image in (PNG, CHART)]
    said = spans.model([spans.says("user", ASKED, blobs[0])], spans.says("assistant", "Done.", blobs[1]))
    spans.send(api, [spans.span(1, 0, said | {"thrice.agent": "writer", "thrice.score": 1})])


def executed(api):
    execute(
        api.post("/runs", agent="writer", task=ASKED, messages=[showing(ASKED, PNG, CHART)], expected="Done")[
            "id"
        ]
    )


@pytest.fixture(params=[executed, reported, traced])
def judged(request, api, agent, model, review_model):
    """The status, the check's outcome and its message, if the judge gives this reply."""

    def judged(reply, check=LOGO, enforce=True):
        api.patch("/agents/writer", max_attempts=1, reflection=False)
        api.post("/rules", text="Mind it.", check=check, enforce=enforce)
        model.default = lambda asked: reply if "Question:" in words_in(asked) else "Done."
        request.param(api)
        checks.check_waiting()
        Assistant(checks.jobs).work()
        return Run.objects.get().status, *CheckResult.objects.values_list("outcome", "message").get()

    return judged


@pytest.mark.parametrize(("reply", "verdict"), [(YES, ("succeeded", "obeyed")), (NO, ("failed", "broken"))])
def test_a_judge_sees_the_images_however_the_run_came(model, judged, reply, verdict):
    assert judged(reply)[:2] == verdict
    assert sent_in(model.requests[-1]) == [PNG, CHART]


def test_a_blind_judges_yes_does_not_pass_an_enforced_rule_about_a_picture(judged, blind):
    status, _, message = judged(YES)
    assert (status, message) == ("failed", f"{judge.UNSEEN} {BLIND.replace('an image', '2 images')}")


@pytest.mark.parametrize("reply", [YES, '{"needs_images": true, "answer": "yes"}'])
def test_a_blind_judges_yes_is_refused_whatever_the_questions_words(judged, blind, reply):
    status, _, message = judged(reply, {"kind": "judge", "value": "Is the man smiling?"})
    assert (status, message.startswith(judge.UNSEEN)) == ("failed", True)


def test_a_blind_judge_that_says_so_counts_neither_for_nor_against_advice(judged, blind):
    check = {"kind": "judge", "value": "Is the man smiling?"}
    assert judged('{"answer": "unseen"}', check, enforce=False)[:2] == ("succeeded", "not_applicable")


def test_a_blind_judge_still_settles_a_rule_about_words(judged, blind):
    reply = json.dumps({"reason": "The unseen image does not matter.", "needs_images": "no", "answer": "yes"})
    assert judged(reply, {"kind": "judge", "value": "Is the answer polite?"})[:2] == ("succeeded", "obeyed")


def test_the_review_model_reflects_with_the_images_in_sight_or_says_that_it_had_none(
    api, provider, model, review_model, report
):
    model.default = json.dumps({"cause": "It misread the chart.", "lesson": "Read the axis first."})
    for refuses in (False, True):
        api.patch(f"/providers/{provider['id']}", refuses_images=refuses)
        report(ASKED, task_key=str(refuses), score=0, messages=[showing(ASKED, PNG)])
        Assistant(reflections.jobs).work()
    assert [sent_in(request) for request in model.requests] == [[PNG], []]
    assert [each.left_out for each in Reflection.objects.order_by("pk")] == ["", BLIND]
