import pytest

from rules_app.checks.services import check_waiting
from rules_app.review_model.assistant import Assistant
from tests.rules_app.judges.conversations import AGREED, CANCEL, judge, up_to_the_call, whole
from tests.support.servers import calling


def test_every_way_in_gives_the_judge_the_same_prompt(api, add_tool, review_model, model, run_task, report):
    add_tool("cancel", parameters={"type": "object"})
    secret = "Yes. My key is sk-abcdefghijklmnop1234567890ABCDEF"
    before = up_to_the_call(secret)
    api.post("/rules", text="Get a yes first.", check=AGREED, enforce=True)
    model.default = judge
    model.will(calling("cancel", **CANCEL["arguments"]), judge, "Done.")
    assert run_task(secret, messages=before[:-1])["status"] == "succeeded"
    report(secret, agent="reporter", output="Done.", messages=whole(secret), score=1)
    check_waiting()
    assert api.post("/agents/asker/check", call=CANCEL, messages=before)["ok"]
    api.post("/checks/back-test", check=AGREED, start=True)
    Assistant().work()
    prompts = [request.last for request in model.requests if AGREED["value"] in request.last]
    assert (len(prompts), len(set(prompts))) == (5, 1)
    assert "[User]\nYes. My key is [masked]\n" in prompts[0]


@pytest.mark.parametrize("reported", [False, True])
def test_an_agents_own_model_judges_with_earlier_turns_only_if_they_ran_here(
    api, model, run_task, report, reported
):
    (report if reported else run_task)("My name is Ada.", session="chat")
    api.post("/rules", text="Be polite.", check={"kind": "judge", "value": "Is it polite?"})
    model.will("Hello.", "yes")
    run_task("Greet me.", session="chat")
    asked = model.requests[-1].last
    assert ("Greet me." in asked, "Ada" in asked) == (True, not reported)
