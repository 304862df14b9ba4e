from playwright.sync_api import expect

from tests.runs_app.shapes import using


def test_a_cause_becomes_a_rule_in_two_keys_and_opens_its_runs(stack, tab):
    stack.up()
    tab.goto(stack.link)
    run = {"agent": "shop", "output": "Done.", "score": 0, "messages": using(("cancel", {"order": 7}, "ok"))}
    for task in ("Cancel it.", "Stop it."):
        stack.post("/runs/report", **run, task=task, expected_calls=[])
    stack.post("/runs/report", **run, task="Swap it.", expected_calls=[{"name": "cancel"}, {"name": "send"}])
    tab.goto(f"{stack.url}/agents/shop")
    tab.keyboard.press("2")
    tab.keyboard.type(" Send the new one first.")
    tab.keyboard.press("Control+Enter")
    expect(tab.locator("#why li").nth(1)).to_contain_text("Rule 1, active")
    [rule] = stack.api.get("/rules").json()["items"]
    assert (rule["text"][:13], rule["text"][-14:]) == ("Call send for", "new one first.")
    tab.keyboard.press("u")
    expect(tab.locator("#why li").nth(1)).to_contain_text("Rule 1, retired")
    tab.keyboard.press("j")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Called cancel when it should not have")
    tab.keyboard.press("p")
    expect(tab.get_by_role("link", name="Pattern 1")).to_be_visible()
    tab.keyboard.press("o")
    tab.wait_for_url("**/runs/2?step=2*")
