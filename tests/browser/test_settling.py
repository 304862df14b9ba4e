from playwright.sync_api import expect

from tests.support.stack import eventually

NOTE = "At step 15, the assistant incorrectly counted the t-shirts"
RULE = "Count only what is in stock."


def test_a_point_is_taken_out_by_key_and_the_rule_that_was_typed_stays(stack, tab):
    stack.up()
    tab.goto(stack.link)
    for task in "abcd":
        run = stack.post("/runs/report", agent="shop", task=task, output="Nine.")
        stack.post(f"/runs/{run['id']}/corrections", note=NOTE)

    def whole():
        return [each for each in stack.api.get("/patterns").json()["items"] if each["data_points"] == 4]

    [pattern] = eventually(whole)
    tab.goto(f"{stack.url}/patterns/{pattern['id']}")
    expect(tab.get_by_text("Write the rule")).to_be_visible()
    tab.keyboard.press("e")
    tab.keyboard.type(RULE)
    tab.keyboard.press("Escape")
    tab.keyboard.press("2")
    expect(tab.get_by_text("is ready, with 3 data points")).to_be_visible()
    expect(tab.locator("#id_text")).to_have_value(RULE)
    tab.keyboard.press("a")
    expect(tab.get_by_text("Rule 1 is active.")).to_be_visible()
