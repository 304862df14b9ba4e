from playwright.sync_api import expect

from tests.browser.test_loop import press


def test_a_reviewer_back_tests_a_check_and_proves_the_rule_with_one_click(stack, model, tab):
    model.default = lambda request: "It is here." if "hashtags" in request.system else "It is here. #launch"
    stack.up()
    stack.add_agent(model.url)
    for number in range(6):
        output = "It is here." + " #launch" * (number < 2) + " #1" * (number == 2)
        stack.post("/runs/report", agent="writer", task=f"Announce feature {number}.", output=output)
    rule = stack.post("/rules", text="Never use hashtags.")
    tab.goto(stack.link)
    tab.goto(f"{stack.url}/rules/{rule['id']}")

    press(tab, "Add a check")
    expect(tab.locator("#back-test")).to_contain_text("It flags 2 of 6 unscored runs")
    expect(tab.locator(".diff del")).to_have_text([" #launch"] * 2)
    tab.get_by_label("The check").select_option("forbid_words")
    tab.get_by_label("Words or phrases").fill("#launch, #1")
    expect(tab.locator("#back-test")).to_contain_text("It flags 3 of 6 unscored runs")
    tab.get_by_label("Repair violations").check()
    press(tab, "Save check")

    expect(tab.locator("#check")).to_contain_text("Never contains “#launch”")
    tab.locator("#trials").scroll_into_view_if_needed()
    expect(tab.locator("#trials")).to_contain_text("6 tasks of writer: 18 runs")
    press(tab, "Run a trial")
    expect(tab.locator("#result")).to_contain_text(
        "It fixes more tasks than chance explains.", timeout=90_000
    )
    expect(tab.get_by_text("It is here. #launch")).to_have_count(6)
