"""Building a check, back-testing it, and what it records."""

import re
from datetime import timedelta

import pytest

from rules_app.checks import services as checks
from rules_app.models import CheckResult, Delivery, Unchecked
from rules_app.review_model.assistant import Assistant
from tests.support.clients import Api, Pages
from tests.support.servers import calling
from thrice.core import clock

NO_HASHTAGS = {"kind": "forbid_regex", "value": r"#\w+"}
EXACT = {"kind": "forbid_marks", "value": ["hashtags"]}
ANY_ADDRESS = {"kind": "forbid_regex", "value": r"https?://\S+"}
POLITE = {"kind": "judge", "value": "Is it polite?"}


@pytest.fixture
def rule(api):
    return api.post("/rules", text="Never use hashtags.", agent="writer")


@pytest.fixture
def scored(api):
    def scored(run):
        checks.check_waiting()
        run = api.get(f"/runs/{run['id']}")
        return run["status"], [result["outcome"] for result in run["checks"]]

    return scored


@pytest.mark.parametrize(
    ("fields", "check"),
    [
        ({"value": "280"}, {"kind": "max_chars", "value": 280}),
        (
            {"value": 'cheap, "Hi, there"、安い'},
            {"kind": "forbid_words", "value": ["cheap", "Hi, there", "安い"]},
        ),
        ({"value": '{"type": "array"}'}, {"kind": "json_schema", "value": {"type": "array"}}),
        ({"value": "look", "second": "pay"}, {"kind": "tool_before", "value": ["look", "pay"]}),
        ({"value": "pay", "second": "2"}, {"kind": "tool_max", "value": ["pay", 2]}),
        ({"value": "Is it polite?", "trajectory": "on"}, POLITE | {"trajectory": True}),
        (
            {"value": r"#\w+", "tool": "post", "argument": "text", "replacement": "-"},
            NO_HASHTAGS | {"tool": "post", "argument": "text", "replacement": "-"},
        ),
    ],
)
def test_a_reviewer_builds_a_check_in_the_form_and_can_save_it_again(api, rule, fields, check):
    reviewer, path = Pages("reviewer"), f"/rules/{rule['id']}/check"
    reviewer.submit(path, kind=check["kind"], enforce="on", version=1, **fields)
    form = reviewer.client.get(path).context["form"]
    reviewer.submit(path, **{field.name: field.value() for field in form if field.value()})
    saved = api.get(f"/rules/{rule['id']}")
    assert (saved["check"], saved["enforce"], saved["version"]) == (check, True, 2)
    reviewer.submit(f"{path}/remove")
    assert api.get(f"/rules/{rule['id']}")["check"] is None


def test_the_form_refuses_a_bad_or_stale_check_and_keeps_what_was_typed(api, pages, rule):
    path = f"/rules/{rule['id']}/check"
    bad = pages.submit(path, kind="forbid_regex", value="(typed", version=1).text
    assert ("not a valid regular expression" in bad, "(typed" in bad) == (True, True)
    api.patch(f"/rules/{rule['id']}", text="No hashtags.")
    stale = pages.submit(path, kind="ends_with", value="typed end", version=1).text
    assert ("saved version 2" in stale, "typed end" in stale) == (True, True)
    assert Pages("operator").submit(path, kind="max_chars", value="5").status_code == 403
    assert api.get(f"/rules/{rule['id']}")["check"] is None


def test_a_correction_suggests_its_check(api, pages, report):
    run = report(output="It is here. #new")
    made = api.post(
        f"/runs/{run['id']}/corrections", note="Cleaner.", corrected_output="It is here.", make_rule=True
    )
    assert api.get(f"/rules/{made['rule_id']}/suggested-check") == {"check": EXACT}
    assert 'value="hashtags" id="id_value_0" checked' in pages.read(f"/rules/{made['rule_id']}/check")


def test_a_loose_expression_stays_as_it_is_and_damages_nothing(api, pages):
    rule = api.post("/rules", text="No hashtags.", check=NO_HASHTAGS, fix=True)
    api.post("/rules", text="Do not link to competitors.", check=ANY_ADDRESS, fix=True)
    for answer, repaired in {"Hi #new": "Hi", "Order #4417": None, "See https://acme.com": None}.items():
        said = api.post("/agents/writer/check", answer=answer)
        assert (said["ok"], said["repair"] and said["repair"]["answer"]) == (False, repaired)
    path = f"/rules/{rule['id']}"
    assert "Try that check" in pages.read(path)
    assert "Try that check" not in Pages("viewer").read(path)
    assert "nothing is repaired" in pages.read(f"/rules/{rule['id'] + 1}")
    assert (api.get(path)["check"], api.get(f"{path}/suggested-check")["check"]) == (NO_HASHTAGS, EXACT)
    pages.submit(f"{path}/check?suggested", kind="forbid_marks", value=["hashtags"], version=1)
    assert api.get(path)["check"] == EXACT


def test_ticked_marks_survive_a_stale_save(api, pages):
    path = f"/rules/{api.post('/rules', text='Be plain.', check=EXACT)['id']}"
    api.patch(path, enforce=True)
    shown = pages.submit(f"{path}/check", kind="forbid_marks", value=["emoji", "links"], version=1).text
    assert re.findall(r'name="value" value="(\w+)"[^>]* checked', shown) == ["emoji", "links"]
    assert api.get(path)["check"] == EXACT


def test_a_back_test_shows_each_repair(api, pages, rule, report):
    call = calling("post", text="Out now #ad")["choices"][0]["message"]
    run = report(output="Order #4417 is here. #new", messages=[call])
    report(output="#only #tags")
    assert api.post("/checks/back-test", check=EXACT)["repairs"] == [
        {"run_id": run["id"], "before": "Order #4417 is here. #new", "after": "Order #4417 is here."}
    ]
    [repair] = api.post("/checks/back-test", check=EXACT | {"tool": "post", "argument": "text"})["repairs"]
    assert repair["after"] == "Out now"
    shown = pages.submit(f"/rules/{rule['id']}/check/back-test", **EXACT).text
    assert ("here.<del> #new</del>" in shown, shown.count("No safe repair")) == (True, 1)


def test_a_back_test_flags_stored_runs_in_scope_and_changes_nothing(api, pages, rule, report):
    flagged = report(output="Hi #new", tags=["social"])
    report(output="Hi")
    report(output="Hi #new", agent="other")
    tested = Api("reviewer").post("/checks/back-test", check=NO_HASHTAGS, agent="writer")
    assert (tested["runs"], [(each["run_id"], each["problem"]) for each in tested["flagged"]]) == (
        2,
        [(flagged["id"], "It contains “#new”.")],
    )
    assert api.post("/checks/back-test", check=NO_HASHTAGS, tags=["social"])["runs"] == 1
    shown = pages.submit(f"/rules/{rule['id']}/check/back-test", **NO_HASHTAGS).text
    assert ("It flags 1 of 2 unscored runs" in shown, f'href="/runs/{flagged["id"]}?' in shown) == (
        True,
        True,
    )
    assert api.post("/checks/back-test", check=POLITE)["status"] == "estimated"
    assert not CheckResult.objects.exists()


def test_a_back_test_reads_tool_calls(api, report):
    called = report(messages=[calling("post", text="Hi #new")["choices"][0]["message"]])
    report()
    tested = api.post("/checks/back-test", check=NO_HASHTAGS | {"tool": "post", "argument": "text"})
    assert ([each["run_id"] for each in tested["flagged"]], tested["not_applicable"]) == ([called["id"]], 1)


def test_a_reported_run_is_scored_once_by_the_checks_in_force_when_it_came(api, pages, report, scored):
    rule = api.post("/rules", text="No hashtags.", check=NO_HASHTAGS)
    for elsewhere in ({"status": "draft"}, {"agent": "other"}, {"tags": ["legal"]}):
        api.post("/rules", text="No hashtags here.", check=NO_HASHTAGS, enforce=True, **elsewhere)
    broken, obeyed = report(output="Hi #new", score=1), report(output="Hi", score=1)
    api.post(f"/rules/{rule['id']}/retire")
    assert [scored(broken), scored(obeyed)] == [("succeeded", ["broken"]), ("succeeded", ["obeyed"])]
    assert "Checked afterwards" in pages.read(f"/runs/{broken['id']}")
    assert not Unchecked.objects.exists()


def test_a_reported_run_that_breaks_an_enforced_check_fails_unless_a_person_says_otherwise(
    api, report, scored
):
    api.post("/rules", text="No hashtags.", check=NO_HASHTAGS, enforce=True, fix=True)
    failed, excused = report(output="Hi #new", score=1), report(output="Hi #new", score=1)
    api.post(f"/runs/{excused['id']}/verdict", good=True)
    assert [scored(failed), scored(excused)] == [("failed", ["broken"]), ("succeeded", ["broken"])]
    assert [item["key"] for item in api.items("/inbox")] == [f"failed-{failed['id']}"]
    assert api.post(f"/runs/{excused['id']}/verdict", good=None)["status"] == "failed"


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        ("yes", ("succeeded", ["obeyed"])),
        ("no", ("failed", ["broken"])),
        ("Hm.", ("failed", ["broken"])),
    ],
)
def test_the_review_model_judges_a_reported_run(api, review_model, model, report, scored, reply, result):
    api.post("/rules", text="Be polite.", check=POLITE, enforce=True)
    run = report(output="Go away.", score=1)
    assert scored(run) == ("succeeded", [])
    model.will(reply)
    for _ in range(2):
        Assistant().work()
    assert scored(run) == result
    asked = sum("Is it polite?" in request.last and "Go away." in request.last for request in model.requests)
    assert asked == (2 if reply == "Hm." else 1)


def test_a_rule_shows_its_counts_over_time(api, pages, model, run_task):
    rule = api.post("/rules", text="No hashtags.", check=NO_HASHTAGS, fix=True)
    model.will(*["Hi #new"] * 4, "#only", *["Hi"] * 5)
    for _ in range(5):
        run_task()
    for recorded in (CheckResult, Delivery):
        recorded.objects.update(created_at=clock.now() - timedelta(weeks=3))
    for _ in range(5):
        run_task()
    record = api.get(f"/rules/{rule['id']}/obedience")
    counts = [
        [each[name] for name in ("delivered", "obeyed", "repaired", "broken")]
        for each in (record, record["weeks"][-4], record["weeks"][-1])
    ]
    assert (counts, record["trend"]) == ([[10, 5, 4, 1], [5, 0, 4, 1], [5, 5, 0, 0]], "rising")
    assert "5 delivered, 0 obeyed, 0 retried, 4 repaired, 0 stopped, 1 broken" in pages.read(
        f"/rules/{rule['id']}"
    )


def test_a_rule_that_is_corrected_again_and_again_says_so_and_offers_a_check(
    api, pages, rule, run_task, group
):
    for number in range(3):
        run = run_task(f"Write post {number}.")
        api.post(f"/runs/{run['id']}/corrections", note="Never use hashtags.")
    group()
    page = pages.read(f"/rules/{rule['id']}")
    assert ("still broken in 3 runs" in page, "Add a check" in page, "Suggested:" in page) == (True,) * 3


def test_a_rule_that_fails_its_check_again_and_again_says_so_only_if_it_was_delivered(
    api, pages, model, run_task
):
    rule = api.post("/rules", text="No hashtags. " * 100, check=NO_HASHTAGS)
    model.default = "Hi #new"
    for budget, said in ((100, False), (4000, True)):
        api.patch("/agents/writer", rule_budget=budget)
        for _ in range(3):
            run_task()
        page = pages.read(f"/rules/{rule['id']}")
        assert ("still broken in 3 runs" in page, "Enforce its check" in page) == (said, said)


@pytest.mark.parametrize(
    ("first", "second", "conflict"),
    [
        (("max_chars", 100), ("min_chars", 200), True),
        (("items", 3), ("items", 4), True),
        (("ends_with", "- Acme"), ("ends_with", "Bye"), True),
        (("ends_with", "#acme"), ("forbid_regex", r"#\w+"), True),
        (("require_words", ["refund"]), ("forbid_words", ["Refund"]), True),
        (("tool_before", ["a", "b"]), ("tool_before", ["b", "a"]), True),
        (("max_chars", 100), ("max_chars", 200), False),
        (("ends_with", "Acme"), ("ends_with", "- Team Acme"), False),
        (("ends_with", "Acme"), ("forbid_regex", "^Acme"), False),
    ],
)
def test_checks_that_cannot_both_pass_are_a_conflict(api, group, first, second, conflict):
    for text, (kind, value) in (("Mind the house style.", first), ("Legal asked for this.", second)):
        api.post("/rules", text=text, check={"kind": kind, "value": value})
    group()
    assert ["cannot both pass" in each["reason"] for each in api.items("/conflicts")] == [True] * conflict
