"""A reported run that no model may judge neither passes nor fails, and is judged once one may."""

import pytest

from rules_app.checks.services import check_waiting, jobs
from rules_app.models import Unchecked
from rules_app.review_model.assistant import Assistant
from rules_app.review_model.selectors import review_models
from runs_app.models import Attempt
from tests.rules_app.conftest import days_on
from thrice.ops import retention

POLITE = {"kind": "judge", "value": "Is it polite?"}


@pytest.fixture
def rule(api):
    return api.post("/rules", text="Be polite.", agent="writer", check=POLITE, enforce=True)


@pytest.fixture
def state(api, provider):
    """Once the workers are done: a run's status, whether it gives a reason, and its checks' outcomes."""

    def state(run):
        check_waiting()
        Assistant().work()
        run = api.get(f"/runs/{run['id']}")
        return run["status"], bool(run["reason"]), [result["outcome"] for result in run["checks"]]

    return state


@pytest.fixture
def choose(api, provider):
    return lambda model="provider:loopback": api.put("/agents/writer/review-model", model=model)


@pytest.mark.parametrize(
    ("score", "reply", "meanwhile", "at_last"),
    [
        (1, "yes", ("unscored", True, []), ("succeeded", False, ["obeyed"])),
        (1, "no", ("unscored", True, []), ("failed", False, ["broken"])),
        (None, "yes", ("unscored", True, []), ("unscored", False, ["obeyed"])),
        (0, "yes", ("failed", False, []), ("failed", False, ["obeyed"])),
    ],
)
def test_it_waits_and_is_then_judged(rule, model, report, state, choose, score, reply, meanwhile, at_last):
    passed = {"succeeded": True, "failed": False, "unscored": None}
    run, model.default = report(score=score), reply
    assert (run["status"], state(run), model.requests) == (meanwhile[0], meanwhile, [])
    assert Attempt.objects.get().passed is passed[meanwhile[0]]
    choose()
    assert (state(run), Attempt.objects.get().passed) == (at_last, passed[at_last[0]])


def test_it_stays_unscored_until_the_last_question_is_answered(api, rule, model, report, choose):
    api.post("/rules", text="Be true.", check={"kind": "judge", "value": "Is it true?"}, enforce=True)
    run, model.default = report(score=1), "yes"
    choose()
    statuses = []
    while job := next(jobs(review_models()), None):
        job.save("yes", "")
        statuses.append(api.get(f"/runs/{run['id']}")["status"])
    assert statuses == ["unscored", "succeeded"]


def test_another_enforced_check_fails_it_at_once(api, rule, report, state):
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 3}, enforce=True)
    assert state(report(score=1)) == ("failed", False, ["broken"])


def test_a_question_that_cannot_fail_it_does_not_hold_it(api, report, state):
    api.post("/rules", text="Be polite.", check=POLITE)
    api.post(
        "/rules", text="Post politely.", check=POLITE | {"tool": "post", "argument": "text"}, enforce=True
    )
    assert state(report(score=1))[:2] == ("succeeded", False)


def test_it_is_held_if_the_model_goes_before_it_has_judged(rule, report, state, choose):
    choose()
    run = report(score=1)
    choose("none")
    assert (run["status"], state(run)) == ("succeeded", ("unscored", True, []))


def test_a_verdict_outranks_the_wait_and_the_judge(api, rule, model, report, state, choose):
    run, model.default = report(score=1), "yes"
    api.post(f"/runs/{run['id']}/verdict", good=False)
    choose()
    assert state(run) == ("failed", False, ["obeyed"])
    assert api.post(f"/runs/{run['id']}/verdict", good=None)["status"] == "succeeded"


def test_waiting_keeps_no_steps_past_retention(api, pages, rule, model, report, state, choose):
    run = report(score=1)
    api.put("/retention", days=30)
    with days_on(31):
        assert retention.sweep() == 1
    choose()
    assert (state(run), model.requests, Unchecked.objects.count()) == (("unscored", True, []), [], 0)
    assert "before its steps were removed" in pages.read(f"/runs/{run['id']}")


def test_the_rule_the_agent_and_the_run_say_what_is_needed(api, pages, report, choose):
    rule = api.post("/rules", text="Be polite.", agent="writer")
    saved = pages.submit(f"/rules/{rule['id']}/check", version=1, enforce="on", **POLITE)
    assert "This check needs a review model" in saved.text
    assert "needs a review model to judge" in pages.read("/agents/writer")
    run = report(score=1)
    assert "1 run waits to be judged" in pages.read("/agents/writer")
    assert "no review model has read this run" in pages.read(f"/runs/{run['id']}")
    choose()
    assert "needs a review model" not in pages.read(f"/rules/{rule['id']}") + pages.read("/agents/writer")


def test_a_rule_for_an_agent_that_only_runs_here_needs_none(agent, rule, pages):
    assert "needs a review model" not in pages.read(f"/rules/{rule['id']}") + pages.read("/agents/writer")


def test_saving_a_rule_says_whether_an_agent_has_no_judge(api, rule, report, choose):
    assert rule["needs_review_model"] is True
    for agent in ("writer", "support"):
        report(agent=agent)
    choose()
    assert api.get(f"/rules/{rule['id']}")["needs_review_model"] is False
    assert api.patch(f"/rules/{rule['id']}", agent="")["needs_review_model"] is True
    assert api.patch(f"/rules/{rule['id']}", check=None, enforce=False)["needs_review_model"] is False
