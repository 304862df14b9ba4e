"""What the review model writes, and what happens without one."""

import json

import pytest
from django.core.management import call_command

from rules_app.review_model.assistant import Assistant
from runs_app.models import Run
from tests.rules_app.conftest import LESSON, days_on
from tests.support.clients import Api, Pages
from tests.support.servers import Response, completion

REFLECTION = json.dumps({"cause": "It had hashtags.", "lesson": LESSON})
DRAFT = json.dumps({"rule": "Leave hashtags out.", "category": "style"})


@pytest.fixture
def assist(review_model, model, no_backoff):
    """Does the worker's asking, and returns how many requests the model has had."""
    assistant = Assistant()

    def assist():
        assistant.work()
        return len(model.requests)

    return assist


@pytest.fixture
def lessons(api):
    return lambda: [reflection["lesson"] for reflection in api.items("/reflections")]


def test_failures_and_bad_verdicts_get_one_reflection_each(api, model, assist, report, group, lessons):
    model.default = REFLECTION
    report("A", score=0)
    report("B", score=1)
    bad = report("C", score=1)
    api.post(f"/runs/{bad['id']}/verdict", good=False)
    api.post(f"/runs/{report('D', score=0)['id']}/corrections", note="Sign as Acme.", make_rule=True)
    assert (assist(), assist(), lessons()) == (2, 2, [LESSON] * 2)
    assert group()[0]["data_points"] == 2
    api.post(f"/runs/{bad['id']}/verdict", good=None)
    assert group()[0]["data_points"] == 1


def test_an_earlier_attempts_reflection_does_not_explain_a_bad_verdict(api, model, assist, tmp_path, lessons):
    for trial, solved in enumerate([False, True]):
        tasks = [{"name": "env_1", "memory": ["Open the drawer first."], "is_success": solved}]
        (tmp_path / f"env_results_trial_{trial}.json").write_text(json.dumps(tasks))
    call_command("import", "runs", str(tmp_path), agent="writer")
    [run] = api.items("/runs")
    Run.objects.update(output="Done.")
    api.post(f"/runs/{run['id']}/verdict", good=False)
    model.default = REFLECTION
    assert (assist(), assist(), lessons()) == (1, 1, [LESSON, "Open the drawer first."])


def test_a_large_import_waits_to_be_asked_for(api, model, assist, tmp_path, lessons):
    talk = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "#hello"}]
    runs = [{"task_id": number, "trial": 0, "reward": 0.0, "traj": talk} for number in range(26)]
    (tmp_path / "runs.json").write_text(json.dumps(runs))
    call_command("import", "runs", str(tmp_path / "runs.json"), agent="writer")
    model.default, reviewer = REFLECTION, Pages("reviewer")
    with days_on(1):
        assert assist() == 0
        assert "26 failed runs came without a reflection" in reviewer.read("/agents/writer")
        assert Api("viewer").refused("POST", "/agents/writer/reflections")[0] == 403
        reviewer.submit("/agents/writer/reflections")
        assert (assist(), len(lessons())) == (26, 26)
        assert "came without a reflection" not in reviewer.read("/agents/writer")


def test_the_spending_cap_stops_it(api, provider, model, assist, report):
    api.patch(f"/providers/{provider['id']}", input_price=100_000, output_price=0)
    api.put("/spending", daily_cap=1.5)
    model.default = REFLECTION
    for _ in range(5):
        report(score=0)
    assert (assist(), assist()) == (2, 2)
    api.put("/spending", daily_cap=None)
    Assistant().work()
    assert len(model.requests) == 5


@pytest.mark.parametrize("switch", ["/agents/writer/pause", "/pause"])
def test_nothing_is_asked_for_a_paused_agent(api, agent, assist, report, switch):
    report(score=0)
    api.put(switch, paused=True)
    assert assist() == 0
    api.put(switch, paused=False)
    assert assist() == 1


def test_only_an_admin_chooses_the_review_model_and_none_asks_nothing(api, pages, assist, report):
    report(score=0)
    assert Api("reviewer").refused("PUT", "/review-model", model="none")[0] == 403
    assert api.refused("PUT", "/review-model", model="provider:nobody")[0] == 422
    pages.submit("/models/review", model="none")
    assert (assist(), api.refused("POST", "/agents/writer/reflections")[0]) == (0, 409)
    api.put("/review-model", model="provider:loopback")
    assert assist() == 1


@pytest.mark.parametrize(("status", "requests"), [(503, 2), (401, 1), (400, 3)])
def test_a_provider_that_fails_is_left_alone_and_no_run_is_lost(
    api, pages, model, assist, report, lessons, status, requests
):
    model.default = Response({"error": {"message": "Not now."}}, status)
    for _ in range(6):
        report(score=0)
    assert [assist() for _ in range(3)] == [requests] * 3
    assert "Its last call failed" in pages.read("/models")
    model.default = REFLECTION
    api.post("/agents/writer/reflections")
    Assistant().work()
    assert (len(lessons()), "Its last call failed" in pages.read("/models")) == (6, False)


def test_a_reply_with_no_reflection_is_shown_and_not_asked_again(pages, model, assist, report):
    model.default = completion("<think>Hm.</think>")
    report(score=0)
    assert (assist(), assist()) == (1, 1)
    assert "The review model wrote no reflection" in pages.read("/inbox")


@pytest.mark.parametrize(
    "reply", [DRAFT, f"Notes {{on style}}: {DRAFT}", f"<think>{{}}</think>```json\n{DRAFT}\n```"]
)
def test_a_model_drafts_a_pattern_and_only_a_person_activates_it(
    api, model, assist, ready, group, active, reply
):
    key, model.default = ready(), reply
    assert group()[0]["text"] == LESSON
    assert (assist(), assist(), active()) == (1, 1, [])
    api.post(f"/inbox/items/{key}/decide", action="approve")
    assert [(rule["text"], rule["category"]) for rule in api.items("/rules")] == [
        ("Leave hashtags out.", "Style")
    ]


@pytest.mark.parametrize("reply", ["Sure!", '{"rule": "Use hashtags in a post."}', '{"rule": ["No."]}'])
def test_an_unusable_draft_leaves_the_lesson_and_says_so(pages, model, assist, ready, group, reply):
    ready()
    model.default = reply
    assert (assist(), assist(), group()[0]["text"]) == (1, 1, LESSON)
    assert "gave no draft" in pages.read("/inbox")


def test_a_correction_is_drafted_with_or_without_a_model(api, pages, model, assist, report, group):
    correction = api.post(f"/runs/{report()['id']}/corrections", note="You should have left hashtags out.")
    path = f"/corrections/{correction['id']}"
    assert api.get(f"{path}/draft")["text"] == "Leave hashtags out."
    group()
    model.default = '{"rule": "Never use hashtags.", "category": "Style"}'
    assist()
    assert "Never use hashtags." in pages.read(f"/runs{path}/rule")
    assert api.post(f"{path}/rule", **api.get(f"{path}/draft"))["category"] == "Style"
    assert api.refused("POST", f"{path}/rule")[0] == 409


def test_a_models_opinion_adds_a_conflict_and_never_removes_one(api, pages, model, assist, clash):
    api.post("/rules", text="Put the blue logo on invoices.")
    api.post("/rules", text="Put the green logo on invoices.")
    clash()
    model.default = lambda request: json.dumps(
        {"reason": "One logo fits.", "conflict": "logo" in request.last}
    )
    assert (len(api.items("/conflicts")), assist(), assist()) == (1, 2, 2)
    assert {row["model_sees_conflict"] for row in api.items("/conflicts")} == {True, False}
    assert "One logo fits." in pages.read("/inbox")


def test_a_similar_rule_is_strengthened_instead_of_copied(
    api, pages, reviewer, ready, active, waiting, last_decision
):
    key = ready()
    rule = api.post("/rules", text="Do not use hashtags.")
    elsewhere = api.post("/rules", text="Avoid hashtags.", agent="support")
    assert "Strengthen" in pages.read(f"/inbox?item={key}")
    [found] = api.items("/rules/similar?text=Use hashtags&agent=writer")
    assert (found["rule"]["id"], "forbids" in found["conflict"]) == (rule["id"], True)
    assert "Widen its scope first" in reviewer.decide(key, "approve", rule=elsewhere["id"])
    assert reviewer.decide(key, "approve", rule=rule["id"]) == ""
    assert (len(active()), waiting()) == (2, [])
    reviewer.undo(last_decision())
    assert (len(active()), waiting()) == (2, [key])
