"""Erasing a run changes nothing that another task was asked to do."""

from tests.support.servers import calling
from tests.support.storage import holding

LIMIT = "You are Acme support. Never refund more than 50 euros."


def test_erasing_a_run_leaves_the_system_message_that_others_were_sent_too(
    api, model, add_tool, run_task, hold_of, carry_on
):
    add_tool(mutating=True, needs_approval=True)
    system = [{"role": "system", "content": LIMIT}]
    erased = run_task("I am Odile Quillfeather.", messages=system)
    model.will(calling("publish", text="Hi."), "Done.")
    waiting = run_task("I am Cy Third.", messages=system)
    api.post(f"/runs/{erased['id']}/erase")
    api.post(f"/holds/{hold_of(waiting)['id']}/approve")
    carry_on(waiting)
    assert LIMIT in model.requests[-1].system


def test_a_trial_loses_the_erased_runs_example_and_keeps_its_own_task(api, model, run_task, finish):
    erased = run_task("Where is my order?")
    made = {"note": "Be brief.", "corrected_output": "It left our zorblat depot.", "keep_example": True}
    rule = api.post(f"/runs/{erased['id']}/corrections", make_rule=True, **made)["rule_id"]
    api.patch(f"/rules/{rule}", check={"kind": "max_chars", "value": 50})
    trial = api.post("/trials", agent="writer", rule=rule, tasks=["Where is my order? I paid twice."])
    assert "runs_app_run.messages" in holding("zorblat")
    api.post(f"/runs/{erased['id']}/erase")
    finish(trial)
    assert (model.requests[-1].last, holding("zorblat")) == ("Where is my order? I paid twice.", set())
