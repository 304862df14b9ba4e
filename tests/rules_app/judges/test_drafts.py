"""`/check` asks a judge."""

import threading
from datetime import timedelta

import pytest
from django.db import connection

from rules_app.checks.services import check_waiting
from rules_app.judges import services
from rules_app.models import Judgement
from rules_app.review_model.assistant import Assistant
from tests.rules_app.conftest import days_on
from tests.rules_app.judges.conversations import AGREED, CANCEL, called, judge, said, up_to_the_call, whole
from tests.support.clients import Api
from tests.support.images import picture, sent_in, showing
from tests.support.servers import Hanging, Response
from thrice.core import clock
from thrice.core.signals import about_to_wait

POLITE = {"kind": "judge", "value": "Is it polite?"}
NO = "The judge model answered no. Nobody agreed."


@pytest.fixture
def rule(api, model):
    model.default = judge
    return lambda check=AGREED, **more: api.post("/rules", text=check["value"], check=check, **more)["id"]


@pytest.fixture
def check(db):
    token = Api("agent", "writer")

    def check(user="No.", by=token, **more):
        return by.post("/agents/writer/check", call=CANCEL, messages=up_to_the_call(user), **more)

    return check


def problems(review):
    return [each["problem"] for each in review["problems"]]


def test_an_enforced_judge_stops_a_call_over_http_and_mcp(api, review_model, rule, check):
    rule(enforce=True)
    assert [(each["blocked"], problems(each), each["unchecked"]) for each in (check(), check("Yes."))] == [
        (True, [NO], []),
        (False, [], []),
    ]
    over_mcp = api.tool("check_draft", agent="writer", call=CANCEL, messages=up_to_the_call("Wait."))
    assert (over_mcp["blocked"], problems(over_mcp)) == (True, [NO])


def test_when_spares_the_question(review_model, model, rule, check):
    rule(AGREED | {"when": "!args.refund"}, enforce=True)
    assert (check()["ok"], check()["unchecked"], model.requests) == (True, [], [])


@pytest.mark.parametrize(
    ("enforce", "sent", "asked"),
    [
        (True, {}, False),
        (True, {"messages": said("user", "Hi")}, True),
        (True, {"messages": said("user", "Hi"), "judges": "none"}, False),
        (True, {"judges": "enforced"}, True),
        (False, {"messages": said("user", "Hi")}, False),
        (False, {"judges": "enforced"}, False),
        (False, {"judges": "all"}, True),
    ],
)
def test_which_judges_of_an_answer_are_asked(api, review_model, model, rule, enforce, sent, asked):
    rule(POLITE, enforce=enforce)
    review = api.post("/agents/writer/check", answer="Go away.", **sent)
    assert (len(model.requests), len(review["unchecked"]), review["ok"]) == (asked, not asked, not asked)
    assert review["blocked"] is (asked and enforce)


def test_the_model_that_an_agent_runs_on_is_not_sent_a_draft(agent, model, rule, check):
    rule(enforce=True)
    [question] = (review := check())["unchecked"]
    assert (review["blocked"], model.requests, question["why"][:15]) == (False, [], "No review model")


def test_a_viewer_spends_nothing(review_model, model, rule, check):
    rule(enforce=True)
    viewer = Api("viewer")
    for review in (check(by=viewer), viewer.tool("check_draft", agent="writer", call=CANCEL)):
        assert "viewer" in review["unchecked"][0]["why"]
    assert model.requests == []


@pytest.mark.parametrize(("first", "later", "outcome"), [("yes", "no", "obeyed"), ("no", "yes", "broken")])
def test_a_verdict_is_neither_paid_for_again_nor_contradicted(
    api, review_model, model, rule, check, report, first, later, outcome
):
    rule(enforce=True)
    model.will(first)
    model.default = later
    assert check("Fine.")["ok"] is check("Fine.")["ok"] is (first == "yes")
    run = report("Fine.", output="Done.", messages=whole("Fine."), score=1)
    assert ([each["outcome"] for each in run["checks"]], len(model.requests)) == ([outcome], 1)


@pytest.mark.parametrize("told", ["message", "Not sent: Did the user agree to it?", "Error: no."])
def test_a_call_that_is_stopped_and_then_agreed_to_takes_two_questions_in_all(
    api, review_model, model, rule, check, report, told
):
    rule(enforce=True)
    result = check("Hm.").get(told, told)
    messages = up_to_the_call("Hm.") + called("cancel", result, **CANCEL["arguments"])
    messages += said("assistant", "May I?") + said("user", "Yes.")
    assert api.post("/agents/writer/check", call=CANCEL, messages=messages)["ok"]
    messages += called("cancel", "Cancelled.", **CANCEL["arguments"])
    assert api.post("/agents/writer/check", answer="Done.", messages=messages)["ok"]
    run = report("Can I cancel B1?", output="Done.", messages=messages, score=1)
    assert (run["status"], run["checks"][0]["outcome"], len(model.requests)) == ("succeeded", "stopped", 2)


def test_a_verdict_holds_for_a_turn_that_is_reported_without_its_history(
    api, review_model, model, rule, report
):
    rule(enforce=True)
    before = up_to_the_call("Yes.")
    report("Can I cancel B1?", output="You can. Shall I?", messages=before[:-1], session="chat")
    assert api.post("/agents/writer/check", call=CANCEL, messages=before)["ok"]
    run = report("Yes.", output="Done.", messages=whole("Yes.")[len(before) - 1 :], session="chat")
    assert ([each["outcome"] for each in run["checks"]], len(model.requests)) == (["obeyed"], 1)


def test_a_task_stands_for_the_users_message(api, review_model, model, rule, report):
    rule(POLITE, enforce=True)
    api.post("/agents/writer/check", answer="A post.", task="Write a post.", judges="all")
    assert ([each["outcome"] for each in report()["checks"]], len(model.requests)) == (["broken"], 1)
    assert "[User]\nWrite a post.\n" in model.requests[0].last


def test_a_judge_is_shown_an_image_that_came_with_the_draft(api, review_model, model, rule):
    rule(enforce=True)
    model.will("yes")
    assert api.post("/agents/writer/check", call=CANCEL, messages=[showing("This one.", picture())])["ok"]
    assert sent_in(model.requests[0]) == [picture()]


def test_nor_is_one_on_an_answer(api, review_model, model, rule, report):
    rule(POLITE, enforce=True)
    model.will("yes")
    assert api.post("/agents/writer/check", answer="Done.", messages=whole("Fine.")[:-1])["ok"]
    run = report("Fine.", output="Done.", messages=whole("Fine."), score=1)
    assert ([each["outcome"] for each in run["checks"]], len(model.requests)) == (["obeyed"], 1)


def test_another_agent_gets_a_verdict_of_its_own(api, review_model, model, rule, check, report):
    rule(enforce=True)
    check("Yes.")
    report("Yes.", agent="other", output="Done.", messages=whole("Yes."), score=1)
    check_waiting()
    Assistant().work()
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("reply", "why"), [(Response({"error": "Not this one."}, 400), "Not this one."), ("Hm.", "no yes or no")]
)
def test_a_judge_that_fails_blocks_only_if_enforced_and_is_asked_again(
    api, review_model, model, rule, check, reply, why
):
    pk, model.default = rule(enforce=True), reply
    review = check()
    assert (review["blocked"], why in problems(review)[0]) == (True, True)
    api.patch(f"/rules/{pk}", enforce=False)
    review = check(judges="all")
    assert (review["ok"], why in review["unchecked"][0]["why"]) == (True, True)
    model.default = judge
    assert problems(check(judges="all")) == [NO]


def test_a_judge_that_hangs_is_given_up(api, rule, check):
    rule(enforce=True)
    with Hanging() as server:
        api.post("/providers", name="slow", kind="openai", base_url=server.url, model="m")
        api.put("/review-model", model="provider:slow")
        review = check(judge_seconds=0.3)
    assert (review["blocked"], "slow did not answer within 0.3 seconds" in problems(review)[0]) == (
        True,
        True,
    )


def test_the_spending_cap_holds(api, review_model, model, rule, check):
    rule(enforce=True)
    api.put("/spending", daily_cap=0)
    assert ("daily spending cap" in problems(check())[0], model.requests) == (True, [])


def test_nothing_is_asked_for_a_paused_agent(api, agent, review_model, model, rule, check):
    rule(enforce=True)
    api.put("/agents/writer/pause", paused=True)
    assert ("paused" in problems(check())[0], model.requests) == (True, [])


def test_a_token_may_ask_only_so_many_in_an_hour(api, review_model, model, rule, check, settings):
    rule(enforce=True)
    settings.THRICE_JUDGEMENTS_AN_HOUR = 2
    reviews = [check(f"Yes {number}") for number in (1, 2, 3, 1)]
    assert ([each["blocked"] for each in reviews], len(model.requests)) == ([False, False, True, False], 2)
    assert "2 questions to a judge within an hour" in problems(reviews[2])[0]
    assert check("Yes 4", by=api)["ok"]
    Judgement.objects.update(created_at=clock.now() - timedelta(minutes=61))
    assert check("Yes 3")["ok"]


def test_a_model_with_a_short_context_gets_a_shorter_prompt(review_model, model, rule, check):
    rule(enforce=True)
    refusal = Response({"error": {"message": "This model's maximum context length is 4096 tokens."}}, 400)
    model.default = lambda request: refusal if len(request.last) > 16_000 else judge(request)
    assert check("Yes. " + "It is a long story. " * 3000)["ok"]


def test_questions_are_asked_at_once_and_the_request_holds_nothing(
    transactional_db, review_model, model, rule, check
):
    for number in range(3):
        rule(AGREED | {"value": f"Is part {number} agreed?"}, enforce=True)
    together, held, request_thread = threading.Barrier(3, timeout=20), [], threading.get_ident()

    def note(**_):
        if threading.get_ident() == request_thread:
            held.append(connection.vendor == "postgresql" and connection.connection is not None)

    about_to_wait.connect(note)
    model.default = lambda request: together.wait() * 0 or ("no" if "part 1" in request.last else "yes")
    assert [each["rule"] for each in check()["problems"]] == ["Is part 1 agreed?"]
    assert held == [False]


def test_a_repair_does_not_clear_a_judges_objection(api, review_model, rule):
    rule(POLITE, enforce=True)
    api.post("/rules", text="Sign off.", check={"kind": "ends_with", "value": "- Acme"})
    repair = api.post("/agents/writer/check", answer="Go.", judges="all")["repair"]
    assert (repair["answer"], problems(repair)) == ("Go. - Acme", [NO])


def test_a_reason_goes_with_an_erased_run_and_a_verdict_after_a_day(api, review_model, rule, check, report):
    rule(enforce=True)
    check()
    api.post(f"/runs/{report()['id']}/erase")
    assert problems(check()) == ["The judge model answered no."]
    with days_on(2):
        services.forget_old()
    assert not Judgement.objects.exists()
