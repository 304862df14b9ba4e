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
