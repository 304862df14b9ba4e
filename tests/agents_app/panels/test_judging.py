"""A panel as an agent's evaluator, and as a second opinion on a pattern."""

import pytest

from agents_app.executor.loop import execute
from agents_app.models import Execution
from agents_app.panels.outcomes import follow_verdicts
from agents_app.trials.services import conclude_finished
from runs_app.models import Run
from tests.support.clients import Api, Pages
from tests.support.panels import vote

PASS, FAIL = vote("pass"), vote("fail", reason="It names no date.")


@pytest.fixture
def judged(api, agent, add_panel):
    """Starts a run of an agent that the members judge."""

    def judged(*scripts, agent="writer", panel=None, **run):
        add_panel(*scripts, max_rounds=1, **(panel or {}))
        assert api.put(f"/agents/{agent}/evaluator-panel", panel="board") == {"panel": "board"}
        return f"/runs/{api.post('/runs', agent=agent, task='Announce the launch.', **run)['id']}"

    return judged


def trust(api):
    return pytest.approx(list(api.get("/panels/board")["trust"].values()))


def test_the_run_gives_up_its_worker_and_learns_from_the_panels_reasons(api, judged, work, model, members):
    run = judged([FAIL, PASS], [FAIL, PASS])
    execute(api.get(run)["id"])
    assert (api.get(run)["status"], Execution.objects.exclude(lease_until=None).count()) == ("queued", 0)
    work()
    assert (api.get(run)["status"], api.get(run)["attempts"]) == ("succeeded", 2)
    [failure] = [each for each in api.items(f"{run}/attempts")[0]["findings"] if not each["passed"]]
    assert failure["message"].endswith("It names no date.")
    assert any(
        "It names no date." in each.last and "You write posts." in each.system for each in model.requests
    )
    assert all(part in members.asked["a"][0].last for part in ("Announce the launch.", "You write posts."))
    assert trust(api) == [0.5, 0.5]


def test_looking_again_asks_no_second_time(api, judged):
    pk = api.get(judged(PASS, PASS))["id"]
    for _ in range(2):
        Execution.objects.filter(pk=pk).update(due_at=Run.objects.get(pk=pk).created_at)
        execute(pk)
    assert len(api.items("/decisions")) == 1


def test_a_member_that_is_judged_by_its_own_panel_starts_no_recursion(api, judged, work):
    run = judged(PASS, PASS, agent="a")
    work()
    assert (api.get(run)["status"], len(api.items("/decisions")), Run.objects.count()) == ("succeeded", 1, 3)


def test_without_agreement_the_run_waits_for_a_ruling(api, judged, work):
    run = judged(PASS, FAIL)
    work()
    [item] = api.items("/inbox?agent=writer")
    assert api.get(run)["status"] == "waiting"
    api.post(f"/decisions/{item['id']}/ruling", choice="pass")
    work()
    assert (api.get(run)["status"], trust(api)) == ("succeeded", [0.525, 0.475])


def test_an_attempt_stays_with_the_panel_that_it_was_put_to(api, judged, work):
    api.patch("/agents/writer", max_attempts=1)
    run = judged(FAIL, FAIL)
    work(skip=["a"])
    api.put("/agents/writer/evaluator-panel", panel=None)
    work()
    assert api.get(run)["status"] == "failed"


def test_a_dismissal_errors_the_run_and_resuming_asks_again(api, judged, work):
    run = judged(PASS, [FAIL, PASS])
    work()
    api.post(f"/inbox/items/{api.items('/inbox')[0]['key']}/decide", action="reject")
    work()
    assert api.get(run)["status"] == "errored"
    api.post(f"{run}/resume")
    work()
    assert (api.get(run)["status"], api.get(run)["attempts"]) == ("succeeded", 1)


def test_cancelling_the_run_withdraws_its_question(api, judged, work):
    run = judged(PASS, FAIL)
    work()
    api.post(f"{run}/cancel")
    work()
    assert (api.items("/decisions")[0]["status"], api.items("/inbox")) == ("cancelled", [])


def test_another_evaluator_a_metric_and_a_verdict_are_outcomes(api, judged, work):
    api.patch("/agents/writer", max_attempts=1)
    run = judged(PASS, PASS, expected="Tuesday", panel={"metric": "likes"})
    work()
    assert (api.get(run)["status"], trust(api)) == ("failed", [0.475] * 2)
    api.post(f"{run}/outcomes", metric="likes", value=4)
    assert trust(api) == [0.525] * 2
    for good, expected, source in [(False, 0.475, "person"), (None, 0.525, "metric")]:
        api.post(f"{run}/verdict", good=good)
        follow_verdicts()
        assert (trust(api), api.items("/decisions")[0]["outcome"]["source"]) == ([expected] * 2, source)


def test_the_frequent_look_for_verdicts_leaves_older_decisions_to_the_full_one(api, judged, work, decide):
    run = judged(PASS, PASS)
    work()
    decide(options=["pass", "fail"])
    api.post(f"{run}/verdict", good=False)
    for latest, expected in [(1, 0.5), (2, 0.475), (None, 0.475)]:
        follow_verdicts(latest)
        assert trust(api) == [expected] * 2


def test_a_trial_is_judged_but_asks_no_person_and_teaches_nothing(api, agent, add_panel, work):
    add_panel(PASS, lambda request: FAIL if "Hard" in request.last else PASS, max_rounds=1)
    api.put("/agents/writer/evaluator-panel", panel="board")
    rule = api.post("/rules", text="Be brief.", agent="writer", status="draft")
    trial = api.post(f"/rules/{rule['id']}/trials", agent="writer", tasks=["Easy.", "Hard."])
    work()
    conclude_finished()
    assert api.get(f"/trials/{trial['id']}")["status"] == "done"
    ended = set(Run.everything.filter(agent="writer").values_list("task", "status"))
    assert ended == {("Easy.", "succeeded"), ("Hard.", "errored")}
    assert (api.items("/inbox?kind=panel"), trust(api)) == ([], [0.5, 0.5])


@pytest.fixture
def pattern(report, group):
    for number in range(3):
        report(f"Post {number}", score=0, reflections=["Never use hashtags in a post."])
    [pattern] = group()
    return f"/patterns/{pattern['id']}"


def test_an_opinion_approves_nothing_and_the_reviewers_decision_is_its_outcome(
    api, add_panel, work, members, pattern, review_model
):
    add_panel(vote("support"), vote("support"))
    asked = Api("reviewer").post(f"{pattern}/opinions", panel="board")
    assert api.post(f"{pattern}/opinions", panel="board")["id"] == asked["id"]
    work()
    assert api.get(f"/decisions/{asked['id']}")["choice"] == "support"
    assert "Evidence for it, from 3 tasks" in members.asked["a"][0].last
    assert (api.get(pattern)["status"], api.items("/rules")) == ("ready", [])
    api.post(f"{pattern}/reject")
    follow_verdicts()
    assert (trust(api), api.items("/panels/board/experiences")) == ([0.475] * 2, [])
    assert api.refused("POST", f"{pattern}/opinions", panel="board")[0] == 409


def test_a_split_opinion_is_shown_on_its_pattern_and_adds_no_item(api, pages, add_panel, work, pattern):
    add_panel(vote("support"), vote("oppose", reason="Hashtags help on some sites."))
    pages.submit(f"{pattern}/opinions", panel="board")
    work()
    assert "Hashtags help on some sites." in pages.read(pattern)
    assert api.items("/inbox?kind=panel") == []
    assert (
        api.refused("POST", f"/decisions/{api.items('/decisions')[0]['id']}/ruling", choice="support")[0]
        == 409
    )


def test_an_opinion_is_asked_without_the_particulars_of_the_evidence(
    api, add_panel, work, members, report, group
):
    names = ["Ingrid Zorblat", "Pavel Quimby", "Marta Velloso"]
    for name in names:
        lesson = f"Always look up the order before you promise a refund to {name}."
        report(f"I am {name}. Refund me.", score=0, reflections=[lesson])
    add_panel(vote("support"), vote("support"))
    api.post(f"/patterns/{group()[0]['id']}/opinions", panel="board")
    work()
    sent = members.asked["a"][0].last
    assert sent.count("- Always look up the order") == 3
    assert [word for name in names for word in name.split() if word in sent] == []


def test_only_an_admin_asks_a_panel_whose_models_were_not_chosen_for_the_agent(
    api, model, add_panel, pattern
):
    add_panel(vote("support"), vote("support"))
    reviewer = Api("reviewer")

    def refusal():
        return reviewer.refused("POST", f"{pattern}/opinions", panel="board")

    assert (refusal()[0], "writer’s runs to loopback" in refusal()[1]) == (403, True)
    assert "An admin can ask" in Pages("reviewer").submit(f"{pattern}/opinions", panel="board").text
    api.post("/providers", name="other", kind="openai", base_url=f"{model.url}/v1", model="other")
    api.put("/agents/writer/review-model", model="provider:loopback")
    api.patch("/agents/b", provider="other")
    assert ("runs to other," in refusal()[1], api.items("/decisions")) == (True, [])
    api.patch("/agents/b", provider="loopback")
    assert reviewer.post(f"{pattern}/opinions", panel="board")["status"] == "running"


def test_a_reviewer_may_ask_a_panel_on_the_model_that_the_runs_were_executed_on(
    api, add_panel, run_task, group
):
    add_panel(vote("support"), vote("support"))
    api.post(f"/runs/{run_task()['id']}/corrections", note="Never use hashtags in a post.")
    assert (
        Api("reviewer").post(f"/patterns/{group()[0]['id']}/opinions", panel="board")["status"] == "running"
    )
