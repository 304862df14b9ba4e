from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules_app.checks import evaluation
from rules_app.checks.kinds import Check
from rules_app.checks.work import Work
from rules_app.delivery.selection import RuleSnapshot
from runs_app.models import Run
from tests.support.clients import Api

NO_TAGS = {"kind": "forbid_regex", "value": r"#\w+"}
SIGNED = {"kind": "ends_with", "value": "- Acme"}


@pytest.fixture
def check(db):
    bot = Api("agent", agent="bot")
    return lambda **draft: bot.post("/agents/bot/check", **draft)


@pytest.fixture
def rule(api):
    return lambda spec, **fields: api.post("/rules", text=f"Mind {spec['kind']}.", check=spec, **fields)["id"]


def broken(review):
    return [problem["rule_id"] for problem in review["problems"]]


def test_an_answer_gets_its_problems_and_a_repair(check, rule):
    tags, signed = rule(NO_TAGS, enforce=True), rule(SIGNED)
    review = check(answer="Dark mode is out #launch")
    assert (review["ok"], review["blocked"], broken(review)) == (False, True, [tags, signed])
    assert review["problems"][0]["problem"] == "It contains “#launch”."
    mended = {"answer": "Dark mode is out - Acme", "arguments": None, "repaired": [tags, signed]}
    assert review["repair"] == mended | {"problems": []}
    assert check(answer="Unsigned")["blocked"] is False
    assert check(answer=mended["answer"]) == {
        "ok": True,
        "blocked": False,
        "message": "",
        "hold": None,
        "problems": [],
        "repair": None,
        "unchecked": [],
        "warnings": [],
    }
    assert not Run.objects.exists()


def test_a_repair_that_breaks_another_rule_says_so(check, rule):
    short, _ = rule({"kind": "max_chars", "value": 10}), rule(SIGNED)
    assert broken(check(answer="Ten chars.")["repair"]) == [short]


def test_only_the_agents_active_rules_in_scope_apply(api, check, rule):
    rule(NO_TAGS, status="draft"), rule(NO_TAGS, agent="other"), rule(NO_TAGS, expires_on="2020-01-01")
    api.post(f"/rules/{rule(NO_TAGS)}/retire")
    receipt = api.get("/agents/bot/context?tags=post")["receipt"]
    tagged = rule(NO_TAGS, tags=["post"])
    assert check(answer="#one")["ok"]
    assert (
        broken(check(answer="#one", tags=["post"]))
        == broken(check(answer="#one", receipt=receipt))
        == [tagged]
    )


def test_a_call_is_held_to_the_order_of_calls(check, rule):
    order = rule({"kind": "tool_before", "value": ["look_up", "refund"]}, enforce=True)
    once = rule({"kind": "tool_max", "value": ["refund", 1]})
    rule(SIGNED, enforce=True)
    look_up, refund = {"name": "look_up"}, {"name": "refund", "arguments": {"order": 7}}
    assert broken(check(call=refund)) == [order]
    assert check(call=refund, earlier_calls=[look_up])["ok"]
    assert broken(check(call=refund, earlier_calls=[look_up, refund])) == [once]
    assert broken(check(answer="Done - Acme", earlier_calls=[refund])) == [order]


def test_only_an_argument_that_a_check_names_is_repaired(check, rule):
    signed, tags = rule(SIGNED | {"tool": "post", "argument": "text"}), rule(NO_TAGS, enforce=True)
    call = {"name": "post", "arguments": {"text": "Out now", "link": "/news#dark"}}
    review = check(call=call)
    assert broken(review) == [signed, tags]
    assert review["repair"]["arguments"] == {"text": "Out now - Acme", "link": "/news#dark"}
    assert broken(review["repair"]) == [tags]
    assert check(call=call | {"name": "search", "mutating": False})["ok"]


def test_a_judges_question_is_handed_back(check, rule):
    polite = rule({"kind": "judge", "value": "Is it polite?"}, enforce=True)
    review = check(answer="No.")
    assert [(each["rule_id"], each["question"]) for each in review["unchecked"]] == [
        (polite, "Is it polite?")
    ]
    assert check(call={"name": "post"})["unchecked"] == []


@pytest.mark.parametrize("draft", [{}, {"answer": "", "call": {"name": "post"}}])
def test_a_draft_is_an_answer_or_a_call(api, draft):
    assert api.refused("POST", "/agents/bot/check", tags=[], **draft) == (
        422,
        "Give either an answer or a call.",
    )


@given(st.text("ab #.\n-Acme", max_size=30))
def test_a_repair_reports_just_what_checking_it_again_would(answer):
    checks = [Check(**NO_TAGS), Check(**SIGNED), Check("max_chars", 20)]
    rules = [RuleSnapshot(pk, 1, "", date.min, check=check) for pk, check in enumerate(checks)]
    if repair := evaluation.review(rules, Work(answer)).repair:
        assert evaluation.review(rules, Work(repair.answer)).problems == repair.problems
        assert not set(repair.repaired) & {problem.rule_id for problem in repair.problems}
