"""A task is on one side wherever the rule acts."""

import pytest

from rules_app.checks.services import check_waiting
from rules_app.models import Assignment
from runs_app.models import Run
from tests.runs_app import spans
from tests.support.clients import Api, section

TEXT, TAGGED = "Never use hashtags.", "A post. #new"


def side_of(found):
    [side] = found["rollouts"]
    return side["side"]


def left_out(comparison):
    return {each["reason"]: each["runs"] for each in comparison["left_out"]}


def test_a_context_names_the_rule_on_both_sides(rule, context, given_key, held_key):
    given, held = context(task_key=given_key), context(task_key=held_key)
    named = {"id": rule["id"], "version": 1}
    assert TEXT in given["prompt"]
    assert given["rollouts"] == [named | {"share": 50, "side": "with"}]
    assert TEXT not in held["prompt"]
    assert held["rollouts"] == [named | {"share": 50, "side": "without"}]
    assert (held["rules"], held["omitted"]) == ([], [named | {"reason": "held_out"}])
    assert [side_of(context(session=key)) for key in (given_key, held_key)] == ["with", "without"]


def test_a_task_with_no_key_goes_by_its_words_as_its_run_does(rule, context, report, compared):
    sides = set()
    for number in range(12):
        fetched = context(task=f"Post  {number}")
        assert fetched == context(task=f"post {number}")
        sides.add(side_of(report(f"Post {number}", receipt=fetched["receipt"])["receipt"]))
    assert sides == {"with", "without"}
    assert compared()["with_rule"]["tasks"] + compared()["without_rule"]["tasks"] == 12


def test_a_context_for_no_task_lacks_the_rule_and_says_so(pages, rule, context, report, compared):
    fetched = context()
    assert (fetched["rules"], side_of(fetched)) == ([], "none")
    assert "task_key" in fetched["warnings"][0]
    assert report(receipt=fetched["receipt"], output=TAGGED, score=1)["status"] == "succeeded"
    assert left_out(compared()) == {"no_key": 1}
    assert "Most runs cannot be split" in section(pages.read(f"/rules/{rule['id']}"), "rollout")


def test_an_etag_holds_only_for_its_own_task(api, rule, given_key, held_key):
    def fetch(key, etag=""):
        return api.client.get(
            f"/api/v1/agents/writer/context?task_key={key}", headers={"If-None-Match": etag}
        )

    etag = fetch(held_key)["ETag"]
    assert [fetch(key, etag).status_code for key in (held_key, given_key)] == [304, 200]
    api.post(f"/rules/{rule['id']}/rollout", share=90)
    assert TEXT in fetch(held_key, etag).json()["prompt"]


def test_a_held_out_task_is_not_stopped(api, context, given_key, held_key):
    def check(**fields):
        return api.post("/agents/writer/check", answer=TAGGED, **fields)

    for key, blocked in ((given_key, True), (held_key, False)):
        receipt = api.tool("get_rules", agent="writer", task="Post.", task_key=key)["receipt"]
        over_mcp = api.tool("check_draft", agent="writer", answer=TAGGED, receipt=receipt)
        for found in (check(receipt=receipt), check(task_key=key), check(session=key), over_mcp):
            assert (found["blocked"], len(found["problems"]), found["warnings"]) == (blocked, blocked, [])
    unknown = check()
    assert not unknown["blocked"]
    assert "in a rollout" in unknown["warnings"][0]


def test_a_check_goes_by_the_side_that_the_agent_was_given_until_the_rule_is_for_all(
    api, rule, context, held_key
):
    receipt = context(task_key=held_key)["receipt"]
    for share, blocked in ((90, False), (100, True)):
        api.post(f"/rules/{rule['id']}/rollout", share=share)
        assert api.post("/agents/writer/check", answer=TAGGED, receipt=receipt)["blocked"] == blocked


def test_a_held_out_result_is_recorded_and_is_no_disobedience(
    api, pages, rule, work, report, held_key, compared
):
    run = work(held_key, output=TAGGED, score=1)
    unproved = report(task_key=held_key, output=TAGGED, score=1)
    check_waiting()
    for each in (run, unproved):
        stored = api.get(f"/runs/{each['id']}")
        [result] = stored["checks"]
        assert (stored["status"], result["outcome"], result["kept_untold"]) == (
            "succeeded",
            "not_applicable",
            False,
        )
    assert api.items(f"/runs?broke={rule['id']}") == []
    assert compared()["without_rule"] == {"tasks": 1, "runs": 1, "checked": 1, "kept": 0}
    assert left_out(compared()) == {"no_receipt": 1}
    receipt = section(pages.read(f"/runs/{run['id']}"), "receipt")
    assert "held out of its rollout" in receipt
    assert "Would have broken it" in receipt


def test_the_executor_splits_too_and_a_rerun_keeps_its_side(
    api, model, run_task, carry_on, given_key, held_key, compared
):
    model.default = TAGGED
    held = run_task(task_key=held_key)
    again = carry_on(api.post(f"/runs/{held['id']}/rerun"))
    assert not any(TEXT in request.system for request in model.requests)
    assert [(each["status"], side_of(each["receipt"])) for each in (held, again)] == [
        ("succeeded", "without")
    ] * 2
    given = run_task(task_key=given_key)
    assert (given["status"], side_of(given["receipt"])) == ("failed", "with")
    assert compared()["without_rule"] == {"tasks": 1, "runs": 2, "checked": 2, "kept": 0}


def test_a_held_out_task_is_shown_no_example_of_the_rule(api, report, context):
    made = api.post(
        f"/runs/{report(output=TAGGED)['id']}/corrections",
        **{
            "note": "Keep it plain.",
            "corrected_output": "A plain post.",
            "make_rule": True,
            "keep_example": True,
        },
    )
    api.post(f"/rules/{made['rule_id']}/rollout", share=50)
    fetched = [context(task="Write more.", task_key=f"t{number}") for number in range(10)]
    assert {(side_of(each), bool(each["examples"])) for each in fetched} == {
        ("with", True),
        ("without", False),
    }


def test_every_turn_stays_on_the_first_side_whatever_its_key_and_the_share(
    api, rule, work, given_key, held_key, compared
):
    turns = [work(held_key, "chat"), work(given_key, "chat")]
    api.post(f"/rules/{rule['id']}/rollout", share=90)
    turns.append(work(held_key, "chat"))
    assert [side_of(each["receipt"]) for each in turns] == ["without"] * 3
    assert (compared()["without_rule"]["tasks"], compared()["without_rule"]["runs"]) == (1, 3)
    assert side_of(work(held_key, "another")["receipt"]) == "with"
    assert (compared()["with_rule"]["tasks"], left_out(compared())) == (0, {"share_changed": 1})


def test_an_executed_conversation_stays_on_its_side_too(api, rule, run_task, held_key):
    run_task(session=held_key)
    api.post(f"/rules/{rule['id']}/rollout", share=90)
    assert side_of(run_task("And another.", session=held_key)["receipt"]) == "without"


def test_a_context_that_was_fetched_for_another_task_does_not_count(context, report, given_key, compared):
    cached = context(task_key=given_key)["receipt"]
    for key in ("a", given_key, "b"):
        report(task_key=key, receipt=cached)
    for turn in ("Hello.", "Cancel it."):
        report(turn, session="chat", receipt=context(task=turn)["receipt"])
    found = compared()
    assert (found["with_rule"]["runs"] + found["without_rule"]["runs"], left_out(found)) == (
        2,
        {"other_task": 3},
    )


def test_a_context_from_before_the_rollout_does_not_count(api, context, report):
    rule = api.post("/rules", text="Be brief.")
    receipt = context(task_key="a")["receipt"]
    api.post(f"/rules/{rule['id']}/rollout", share=10)
    report(task_key="a", receipt=receipt)
    assert left_out(api.get(f"/rules/{rule['id']}/rollout")) == {"stale_receipt": 1}


def test_a_trace_counts_once_however_often_it_is_sent(api, context, held_key, compared):
    labels = {"agent": "writer", "task_key": held_key, "receipt": context(task_key=held_key)["receipt"]}
    listed = spans.parcel(**labels)
    for part in (listed[-1:], listed):
        spans.send(api, part)
    check_waiting()
    assert (compared()["without_rule"], left_out(compared())) == (
        {"tasks": 1, "runs": 1, "checked": 1, "kept": 1},
        {},
    )


def test_an_agents_token_cannot_list_a_rule_in_a_rollout(rule):
    assert Api("agent").items("/rules") == []


def test_erasing_a_run_takes_the_hash_of_its_key(api, work, given_key):
    api.post(f"/runs/{work(given_key)['id']}/erase")
    assert not Assignment.objects.exists()


@pytest.mark.parametrize("share", [0, 101, 0.5, "half", True])
def test_a_share_is_a_whole_percentage(api, rule, share):
    status, message = api.refused("POST", f"/rules/{rule['id']}/rollout", share=share)
    assert status == 422
    assert "share" in message


def test_a_mistake_on_a_held_out_task_is_not_the_rule_being_ignored(api, work, report, held_key, group):
    for run in (work(held_key, output=TAGGED), report(task_key=held_key, output=TAGGED)):
        api.post(f"/runs/{run['id']}/corrections", note=TEXT)
    group()
    assert [each["cause"] for each in api.items("/repeats")] == ["held_out"] * 2


def test_a_trial_always_gives_the_rule_that_is_tried_and_keeps_other_rules_sides(api, agent, rule, context):
    tried = api.post("/rules", text="Be brief.", share=1)
    tasks = [f"Post {number}" for number in range(8)]
    api.post(f"/rules/{tried['id']}/trials", agent="writer", tasks=tasks)
    runs = Run.everything.filter(source="trial")
    assert sorted(run.task for run in runs if "Be brief." in str(run.messages)) == tasks
    given = {task for task in tasks if TEXT in context(task=task)["prompt"]}
    assert {run.task for run in runs if TEXT in str(run.messages)} == given != set(tasks)
    assert not Assignment.objects.exists()
