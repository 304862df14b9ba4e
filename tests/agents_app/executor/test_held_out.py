"""A rule in a rollout stops a call only on the side that has it."""

import pytest

from tests.support.servers import calling

AFTER_LOOKING = {"kind": "condition", "tools": ["publish"], "value": 'calls.exists(c, c.tool == "look")'}


@pytest.mark.parametrize("review", [False, True])
def test_a_held_out_call_is_sent_and_its_result_is_kept_apart(
    api, model, add_tool, tool_server, run_task, review
):
    add_tool(mutating=True)
    check = AFTER_LOOKING | {"review": review}
    rule = api.post("/rules", text="Look first.", check=check, enforce=True, share=50)
    sides = {}
    for key in map(str, range(10)):
        sides[api.get(f"/agents/writer/context?task_key={key}")["rollouts"][0]["side"]] = key
    for side, sent in (("with", 0), ("without", 1)):
        model.script[:] = [calling("publish", text="Hi")]
        run = run_task(task_key=sides[side])
        asked = api.post("/agents/writer/check", call={"name": "publish"}, task_key=sides[side])
        assert (len(tool_server.requests), asked["blocked"]) == (sent, not sent)
    assert run["status"] == "succeeded"
    assert [(each["outcome"], each["kept_untold"]) for each in run["checks"]] == [("not_applicable", False)]
    assert api.get(f"/rules/{rule['id']}/rollout")["without_rule"]["checked"] == 1
