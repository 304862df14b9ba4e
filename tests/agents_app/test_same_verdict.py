"""The same work gets the same verdict: executed, checked, reported, traced, back-tested or tried."""

import pytest

from rules_app.checks.services import check_waiting
from rules_app.models import CheckResult, Unchecked
from rules_app.review_model.assistant import Assistant
from runs_app.models import Attempt, Step
from tests.support.servers import Response, calling, completion
from thrice.core.redaction import original

NOT_CHEAP = {"kind": "forbid_words", "value": ["cheap"]}
NO_HASHTAGS = {"kind": "forbid_regex", "value": r"#\w+"}
POLITE = {"kind": "judge", "value": "Is it polite?"}
IN_THE_POST = {"tool": "publish", "argument": "text"}
LOOK_FIRST = {"kind": "tool_before", "value": ["look", "publish"]}
POST_ONCE = {"kind": "tool_max", "value": ["publish", 1]}


def called(name, text, result="Done."):
    """A call and its result, as messages."""
    [choice] = calling(name, text=text)["choices"]
    return [choice["message"], {"role": "tool", "tool_call_id": "call_1", "content": result}]


def said(role, text):
    return [{"role": role, "content": text}]


@pytest.fixture
def verdict(api):
    """A run's status and the outcome of each check, once the workers have done their part."""

    def verdict(run):
        check_waiting()
        run = api.get(f"/runs/{run['id']}")
        return run["status"], [result["outcome"] for result in run["checks"]]

    return verdict


@pytest.fixture
def flagged(api):
    return lambda check: {each["run_id"] for each in api.post("/checks/back-test", check=check)["flagged"]}


@pytest.mark.parametrize(("mutating", "broken"), [(True, True), (False, False), (None, True)])
def test_a_ban_reads_a_call_unless_its_tool_is_set_up_as_read_only(
    api, add_tool, report, verdict, flagged, mutating, broken
):
    if mutating is not None:
        add_tool(mutating=mutating)
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP, enforce=True)
    call = {"name": "publish", "arguments": {"text": "cheap pills"}}
    assert api.post("/agents/writer/check", call=call)["blocked"] is broken
    assert api.post("/agents/writer/check", answer="Posted.", earlier_calls=[call])["blocked"] is broken
    run = report(messages=called("publish", "cheap pills"), score=1)
    assert verdict(run) == (("failed", ["broken"]) if broken else ("succeeded", ["obeyed"]))
    assert flagged(NOT_CHEAP) == ({run["id"]} if broken else set())


def test_a_tool_that_is_set_up_outranks_what_a_draft_says_of_it(api, add_tool):
    add_tool(mutating=True)
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP, enforce=True)
    call = {"name": "publish", "arguments": {"text": "cheap pills"}, "mutating": False}
    assert api.post("/agents/writer/check", call=call)["blocked"]


def test_a_report_can_say_that_its_own_tool_only_reads(api, report, run_task, verdict):
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP, enforce=True)
    messages = called("search", "cheap flights")
    messages[0]["tool_calls"][0]["mutating"] = False
    assert verdict(report(messages=messages, score=1)) == ("succeeded", ["obeyed"])
    assert verdict(run_task(messages=messages)) == ("succeeded", ["obeyed"])


def test_a_ban_reads_arguments_that_are_not_a_json_object(api, report, verdict):
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP, enforce=True)
    messages = called("publish", "")
    messages[0]["tool_calls"][0]["function"]["arguments"] = "cheap pills"
    assert verdict(report(messages=messages)) == ("failed", ["broken"])


def test_a_ban_leaves_a_built_in_tool_alone(api, agent, model, run_task, verdict, flagged):
    api.patch("/agents/writer", memory_tools=True)
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP, enforce=True)
    model.will(calling("search_memory", query="cheap"), "Nothing.")
    assert (verdict(run_task()), flagged(NOT_CHEAP)) == (("succeeded", ["obeyed"]), set())


@pytest.mark.parametrize(
    ("replies", "enforce", "expected"),
    [
        (["Hm.", "Hm."], True, ("failed", ["broken"])),
        (["Hm.", "Hm."], False, ("succeeded", ["not_applicable"])),
        (["Hm.", "yes"], True, ("succeeded", ["obeyed"])),
    ],
)
def test_a_judge_with_no_answer_is_asked_once_more(
    api, agent, review_model, model, run_task, report, verdict, replies, enforce, expected
):
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    api.post("/rules", text="Be polite.", check=POLITE, enforce=enforce)
    model.will("Go away.", *replies, *replies)
    executed, reported = run_task(), report(output="Go away.", score=1)
    check_waiting()
    Assistant().work()
    assert (verdict(executed), verdict(reported)) == (expected, expected)


def test_a_judge_is_asked_about_each_reported_call_by_itself(api, review_model, model, report, verdict):
    api.post("/rules", text="Be polite.", check=POLITE | IN_THE_POST, enforce=True)
    run = report(messages=[*called("publish", "Welcome"), *called("publish", "Go away")], score=1)
    model.default = lambda request: "no" if "<work>\nGo away\n</work>" in request.last else "yes"
    Assistant().work()
    assert verdict(run) == ("failed", ["broken"])


def test_a_review_model_that_refuses_the_question_is_named(api, review_model, model, report):
    api.post("/rules", text="Be polite.", check=POLITE)
    run, model.default = report(), Response({"error": "Not this one."}, 400)
    check_waiting()
    Assistant().work()
    [result] = api.get(f"/runs/{run['id']}")["checks"]
    assert (result["outcome"], "Not this one." in result["message"]) == ("not_applicable", True)


def test_the_back_test_flags_what_was_stopped_or_repaired(api, add_tool, model, run_task, verdict, flagged):
    add_tool(mutating=True)
    api.post("/rules", text="No hashtags.", check=NO_HASHTAGS, enforce=True, fix=True)
    model.will(calling("publish", text="Hi #new"), calling("publish", text="Hi"), "Posted.", "Hi #new", "Hi")
    stopped, repaired, obeyed = run_task(), run_task(), run_task()
    assert [verdict(run)[1] for run in (stopped, repaired, obeyed)] == [["stopped"], ["repaired"], ["obeyed"]]
    assert flagged(NO_HASHTAGS) == {stopped["id"], repaired["id"]}


def test_the_back_test_reads_an_empty_answer(api, report, verdict, flagged):
    signed = {"kind": "ends_with", "value": "- Acme"}
    api.post("/rules", text="Sign off.", check=signed)
    run = report(output="")
    assert (verdict(run)[1], flagged(signed)) == (["broken"], {run["id"]})


def test_the_calls_of_a_reply_that_was_cut_off_count_nowhere(api, add_tool, model, run_task, flagged):
    add_tool(mutating=True)
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP | IN_THE_POST)
    model.will(completion("Hi", "length", tool_calls=called("publish", "cheap")[0]["tool_calls"]))
    assert (run_task()["checks"][0]["outcome"], flagged(NOT_CHEAP | IN_THE_POST)) == ("not_applicable", set())


@pytest.mark.parametrize("tries_again", [True, False])
def test_a_call_that_an_outside_agent_held_back_counts_as_stopped(
    api, add_tool, model, run_task, report, verdict, tries_again
):
    add_tool(mutating=True)
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP, enforce=True)
    api.post("/rules", text="Post once.", check=POST_ONCE, enforce=True)
    model.will(calling("publish", text="cheap"), *[calling("publish", text="fair")] * tries_again, "Done.")
    messages = called("publish", "cheap", "Error: blocked.") + called("publish", "fair") * tries_again
    expected = ("succeeded", ["stopped", "obeyed"])
    assert (verdict(run_task()), verdict(report(messages=messages, score=1))) == (expected, expected)


def rude_is_no(request):
    return "no" if "<work>\nGo away" in request.last else "yes"


@pytest.mark.parametrize("held_back", [1, 2, 9])
def test_a_result_waits_for_the_judge_to_say_whether_a_call_was_held_back(
    api, add_tool, review_model, model, run_task, report, verdict, held_back
):
    add_tool(mutating=True)
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    api.post("/rules", text="Be polite.", check=POLITE | IN_THE_POST, enforce=True)
    api.post("/rules", text="Post once.", check=POST_ONCE, enforce=True)
    short = api.post("/rules", text="Say something.", check={"kind": "min_words", "value": 1})
    rude = [f"Go away {number}" for number in range(held_back)]
    for text in rude:
        model.will(calling("publish", text=text), "no")
    model.will(calling("publish", text="Welcome"), "yes", "Posted.")
    executed, model.default = run_task(), rude_is_no
    messages = [message for text in rude for message in called("publish", text, "Error: blocked.")]
    reported = report(messages=messages + called("publish", "Welcome"), score=1)
    assert [result["rule_id"] for result in reported["checks"]] == [short["id"]]
    for _ in range(held_back + 1):
        Assistant().work()
    assert verdict(executed) == verdict(reported) == ("succeeded", ["stopped", "obeyed", "obeyed"])


def test_a_result_that_no_judge_can_change_is_in_the_answer_to_a_report(api, review_model, report):
    api.post("/rules", text="Be polite.", check=POLITE | IN_THE_POST, enforce=True)
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP, enforce=True)
    api.post("/rules", text="Look first.", check=LOOK_FIRST)
    run = report(
        messages=called("publish", "Go away", "Error: blocked.") + called("publish", "cheap"), score=1
    )
    assert (run["status"], [result["outcome"] for result in run["checks"]]) == ("failed", ["broken"] * 2)


def test_a_result_waits_if_only_a_no_and_a_yes_together_would_change_it(
    api, review_model, model, report, verdict
):
    for tool in ("look", "publish"):
        api.post("/rules", text=f"Mind {tool}.", check=POLITE | IN_THE_POST | {"tool": tool}, enforce=True)
    api.post("/rules", text="Look first.", check=LOOK_FIRST)
    failed = called("look", "Go away", "Error: blocked.") + called("publish", "Hi", "Error: down.")
    run = report(messages=failed + called("look", "Hi") + called("publish", "Hi"), score=1)
    model.default = rude_is_no
    for _ in range(2):
        Assistant().work()
    assert verdict(run) == ("succeeded", ["stopped", "obeyed", "broken"])


def test_a_run_that_waited_for_a_review_model_gets_the_verdict_of_one_that_did_not(
    api, provider, model, report, verdict
):
    api.post("/rules", text="Be polite.", check=POLITE | IN_THE_POST, enforce=True)
    api.post("/rules", text="Post once.", check=POST_ONCE, enforce=True)
    messages = called("publish", "Go away", "Error: blocked.") + called("publish", "Hi")
    early, model.default = report(messages=messages, score=1), rude_is_no
    assert verdict(early) == ("unscored", [])
    api.put("/agents/writer/review-model", model="provider:loopback")
    late = report(messages=messages, score=1)
    Assistant().work()
    assert verdict(early) == verdict(late) == ("succeeded", ["stopped", "obeyed"])
    assert not Unchecked.objects.exists()


def test_a_report_is_read_from_the_first_turn_that_puts_its_task(
    api, add_tool, model, run_task, report, verdict
):
    """Only the executor knows which of two equal messages was the task."""
    add_tool(mutating=True)
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP, enforce=True)
    before = said("user", "yes") + called("publish", "cheap")
    model.will(calling("publish", text="fair"), "Posted.")
    assert verdict(run_task("yes", messages=before)) == ("succeeded", ["obeyed"])
    last = said("user", "yes") + called("publish", "fair")
    assert verdict(report("yes", messages=before + last, score=1)) == ("failed", ["broken"])
    assert verdict(report("yes", messages=last, score=1)) == ("succeeded", ["obeyed"])


def test_the_turns_before_the_task_are_not_judged_again_but_count_as_done(
    api, add_tool, model, run_task, report, verdict, flagged
):
    add_tool(mutating=True)
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP, enforce=True)
    api.post("/rules", text="Look first.", check=LOOK_FIRST, enforce=True)
    before = [*said("user", "Hi."), *called("look", "it"), *called("publish", "cheap")]
    model.will(calling("publish", text="fair"), "Posted.")
    executed = run_task("Again.", messages=before)
    reported = report("Again.", messages=before + said("user", "Again.") + called("publish", "fair"), score=1)
    assert verdict(executed) == verdict(reported) == ("succeeded", ["obeyed", "obeyed"])
    whole = report("Hi.", messages=before + said("user", "Again."), score=1)
    assert (verdict(whole), flagged(NOT_CHEAP)) == (("failed", ["broken", "obeyed"]), {whole["id"]})


def test_a_trial_sees_a_rule_mend_the_posts_of_an_agent_that_acts(api, pages, add_tool, model, finish):
    add_tool(mutating=True)
    rule = api.post("/rules", text="Never use hashtags.", check=NO_HASHTAGS)

    def reply(request):
        if request.body["messages"][-1]["role"] == "tool":
            return "Posted."
        return calling("publish", text="Hi" if "hashtags" in request.system else "Hi #new")

    model.default = reply
    tasks = [f"Post about feature {number}." for number in range(20)]
    trial = finish(api.post(f"/rules/{rule['id']}/trials", agent="writer", tasks=tasks))
    assert (trial["verdict"], trial["fixed"], trial["comparisons"][0]["unneeded"]) == ("helps", 20, False)
    assert "without being told" not in pages.read(f"/trials/{trial['id']}")


def test_a_trial_says_when_only_enforcement_works(api, pages, add_tool, model, finish):
    add_tool(mutating=True)
    rule = api.post("/rules", text="No hashtags.", check=NO_HASHTAGS | IN_THE_POST, enforce=True, fix=True)
    model.default = lambda request: (
        "Posted." if request.body["messages"][-1]["role"] == "tool" else calling("publish", text="Hi #new")
    )
    trial = finish(api.post(f"/rules/{rule['id']}/trials", agent="writer", tasks=["Post one.", "Post two."]))
    assert "take it from 0% of the tasks to 100%" in pages.read(f"/trials/{trial['id']}")


def test_a_ban_names_the_call_that_broke_it(api, report):
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP, enforce=True)
    [result] = report(messages=called("search", "cheap flights"), score=1)["checks"]
    assert result["message"] == "In its call of search: It contains “cheap”."


SECRET = "sk-abcdefghijklmnop1234567890ABCDEF"


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ({"kind": "forbid_regex", "value": r"sk-\w+"}, "failed"),
        ({"kind": "forbid_regex", "value": r"\d{10}"}, "failed"),
        ({"kind": "max_chars", "value": 30}, "failed"),
        ({"kind": "forbid_words", "value": ["masked"]}, "succeeded"),
    ],
)
def test_a_report_is_checked_with_its_secrets_and_stored_without(
    api, agent, model, run_task, report, check, status
):
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    api.post("/rules", text="Never print a key.", check=check, enforce=True)
    answer = f"Your key is {SECRET}"
    reported = report(output=answer, score=1)
    check_waiting()
    kept = [list(table.objects.values()) for table in (Attempt, CheckResult, Step)]
    assert "1234567890" not in str(original(kept))
    model.will(answer)
    assert (reported["status"], run_task()["status"]) == (status, status)
    assert api.post("/agents/writer/check", answer=answer)["ok"] == (status == "succeeded")


def test_a_secret_in_a_reported_call_breaks_a_check_that_is_not_enforced(api, report):
    api.post("/rules", text="Never post a key.", check={"kind": "forbid_regex", "value": r"sk-\w+"})
    run = report(messages=called("publish", SECRET), score=1)
    check_waiting()
    assert (run["status"], CheckResult.objects.get().outcome) == ("succeeded", "broken")
