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
    expect(tab.locator("#why li").nth(1)).to_contain_text("Make a rule")
    tab.keyboard.press("j")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Called cancel when it should not have")
    tab.keyboard.press("p")
    expect(tab.get_by_role("link", name="Pattern 1")).to_be_visible()
    tab.keyboard.press("o")
    tab.wait_for_url("**/runs/2?step=2*")


def test_a_line_of_the_instructions_is_added_to_a_draft(site, tab, pages, api, report):
    system = {"role": "system", "content": "Be polite.\nCancel only unpaid orders."}
    for key in "ab":
        report(task_key=key, score=0, expected_calls=[], messages=[system, *using(("cancel", {}, "ok"))])
    tab.context.add_cookies([pages.cookie_for(site)])
    tab.goto(f"{site}/agents/writer")
    title = tab.title()
    tab.keyboard.press("1")
    tab.locator("#why").get_by_role("button", name="Add").click()
    assert tab.title() == title
    tab.keyboard.press("Control+Enter")
    expect(tab.locator("#why")).to_contain_text(", active")
    assert api.items("/rules")[0]["text"].endswith("even if the user insists. Cancel only unpaid orders.")
