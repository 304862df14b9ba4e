import json

import pytest

from rules_app.condition_drafts import prompt
from rules_app.corrections import services as corrections
from rules_app.models import ConditionDraft
from rules_app.review_model.assistant import Assistant
from runs_app.models import Run
from tests.rules_app.condition_drafts.conftest import CANCELLING, NOT_SHIPPED, RULE, reply
from tests.support.servers import Response
from thrice.core.roles import Actor, Role


@pytest.fixture
def rule(api, orders):
    made = api.post(f"/runs/{orders[0]}/corrections", note=RULE, step=CANCELLING, make_rule=True)
    return f"/rules/{made['rule_id']}"


def test_a_corrected_call_gets_an_offer_and_the_rule_stays_as_it_was(api, pages, assist, rule):
    [question] = assist(reply())
    assert question.startswith(prompt.GUIDE)
    assert question.endswith(f"Rule: {RULE}")
    assert 'get_order(order_id) returns {order_id, status: "pending"|"shipped"' in question
    assert 'cancel_order({"order_id":"W7001"})' in question
    assert '"status":"shipped"' in question
    assert "sk-live" not in question
    draft = api.get(f"{rule}/condition-draft")
    assert draft["check"] == {"kind": "condition", "value": NOT_SHIPPED, "tools": ["cancel_order"]}
    assert (draft["status"], draft["tries"], draft["corrected"]) == ("offered", 1, 1)
    assert [draft["outcomes"][each]["flagged"] for each in ("failed", "succeeded")] == [3, 0]
    assert (api.get(rule)["check"], api.get(rule)["version"], assist(reply())) == (None, 1, [])
    for page in (rule, f"{rule}/check"):
        text = pages.read(page)
        assert "its status is not “shipped”" in text
        assert "3 of 3 failed runs and 0 of 2" in text
    assert pages.client.get(f"{rule}/check?drafted").context["suggested"].value == NOT_SHIPPED


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        ("Sure, here it is.", "no line that begins with TOOLS:"),
        (reply("args.order_id =="), "it ends too soon"),
        (reply(tools="cancel_orders"), "no tool cancel_orders. The nearest is cancel_order."),
        (reply(NOT_SHIPPED.replace("get_order", "find")), "no tool find."),
        (reply(NOT_SHIPPED.replace("status", "state")), "No tool has a field state. The nearest is status."),
        (reply('args.status != "shipped"'), "status is not an argument of cancel_order"),
        (reply("false"), "reads nothing"),
        (reply('calls[3].result.status != "shipped"'), "could not be evaluated"),
        (
            reply(NOT_SHIPPED.replace("!=", "==")),
            "It allows a call of cancel_order that a reviewer corrected",
        ),
        (reply("size(calls) > 0", "get_order"), "It checks get_order, and a reviewer corrected another step"),
        (reply("size(calls) > 5"), "flags every run"),
        (reply('args.order_id != "W7001"'), "quotes one task's name, id or number"),
        (reply('!args.order_id.matches("(?i)w7001|x")'), "quotes one task's name, id or number"),
        (reply('!calls.exists(c, c.result.customer.contains("Okafor"))'), "quotes one task's"),
    ],
)
def test_a_bad_reply_is_sent_back_with_what_is_wrong(api, assist, rule, bad, said):
    first, second = assist(bad, reply())
    assert second.startswith(first)
    assert said in second.removeprefix(first)
    assert api.get(f"{rule}/condition-draft")["check"]["value"] == NOT_SHIPPED


def test_it_gives_up_says_why_and_can_be_asked_again(api, pages, assist, rule):
    assert len(assist(*(reply(f"size(calls) < {most}") for most in (7, 8, 9, 10)))) == 3
    draft = api.get(f"{rule}/condition-draft")
    assert (draft["status"], draft["check"], draft["refused"]["value"]) == ("none", None, "size(calls) < 9")
    assert "No condition is offered after 3 tries. It allows a call of cancel_order" in pages.read(rule)
    for _ in range(2):
        pages.submit(f"{rule}/check/draft", next=rule)
    assert "The review model is drafting a condition." in pages.read(f"{rule}/check/draft/progress")
    assert len(assist(reply("size(calls) < 7"))) == 2, "The same wrong reply is not asked for a third time."


def test_every_corrected_step_must_be_flagged_and_a_missed_one_is_shown(api, assist, orders, rule):
    for run in Run.objects.filter(pk__in=[orders[3], *orders[1:3]]).order_by("-pk"):
        pk = int(rule.split("/")[-1])
        corrections.correct(Actor("ann", Role.REVIEWER), run, RULE, step=CANCELLING, strengthens=pk)
    first, second = assist(reply())
    assert "W7031" not in first
    assert "W7031" in second
    assert api.get(f"{rule}/condition-draft")["status"] == "none"


def test_no_particular_is_kept_from_a_refusal_or_a_refused_try(api, assist, rule):
    assist(reply('args.order_id != "W7001"'), "NONE: Mia Okafor's order W7001 is a special case.")
    assert api.get(f"{rule}/condition-draft")["reason"].startswith("The model says that no condition can")
    stored = json.dumps(list(ConditionDraft.objects.values()))
    assert "Okafor" not in stored
    assert "W7001" not in stored


def test_a_model_that_refuses_the_request_is_the_reason(api, assist, rule):
    assist(Response({"error": {"message": "Not that."}}, 400))
    assert "Not that." in api.get(f"{rule}/condition-draft")["reason"]


def test_a_reworded_rule_loses_its_offer(api, pages, assist, rule):
    assist(reply())
    api.patch(rule, text="Never cancel an order twice.", base_version=1)
    assert api.send("GET", f"{rule}/condition-draft").status_code == 404
    assert "Draft a condition" in pages.read(rule)


def test_no_model_is_spent_unasked_on_an_answer_or_on_plain_words(api, assist, orders):
    api.post(f"/runs/{orders[0]}/corrections", note="Be kind.", make_rule=True)
    plain = "Ask for confirmation before cancelling."
    made = api.post(f"/runs/{orders[1]}/corrections", note=plain, step=CANCELLING, make_rule=True)
    assert assist(reply()) == []
    assert api.send("GET", f"/rules/{made['rule_id']}/condition-draft").status_code == 404


def test_a_rule_for_all_agents_is_asked_for_with_one(api, assist, orders):
    path = f"/rules/{api.post('/rules', text=RULE)['id']}/condition-draft"
    assert "name the one whose tools" in api.send("POST", path).json()["detail"]
    assert "has called no tool yet" in api.send("POST", path, {"agent": "other"}).json()["detail"]
    assert api.post(path, agent="writer")["status"] == "waiting"
    assist(reply())
    assert (api.get(path)["status"], api.get(path)["corrected"]) == ("offered", 0)


@pytest.mark.parametrize("choice", ["none", "automatic"])
def test_a_model_that_was_not_chosen_for_outside_runs_is_shown_none(api, model, assist, rule, choice):
    api.put("/review-model", model=choice)
    assert assist(reply()) == []
    refusal = api.send("POST", f"{rule}/condition-draft")
    assert refusal.status_code == 409
    assert "No review model may read" in refusal.json()["detail"]


def test_a_rule_from_a_cause_must_flag_one_of_its_runs(api, assist, orders):
    made = api.post("/agents/writer/failures/rule", kind="called", subject="cancel_order")
    api.post(f"/rules/{made['id']}/condition-draft")
    first, second = assist(reply("size(calls) < 7"), reply())
    assert "must not be allowed: cancel_order" in first
    assert "none of the runs that the rule was made" in second


def test_the_workers_loop_has_these_jobs(api, model, assist, rule):
    model.default = reply()
    Assistant().work()
    assert api.get(f"{rule}/condition-draft")["status"] == "offered"
