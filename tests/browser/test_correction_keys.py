import pytest
from playwright.sync_api import expect

RULE, PATTERN = "Never use hashtags in a post.", "Gave a partial list of gyms"
DESCRIPTION = "Gave a partial list of bars"


@pytest.fixture
def desk(site, tab, api, pages, report):
    """Opens a failed run's correction form, for an agent that has one rule and one pattern."""
    api.post("/rules", text=RULE)
    api.post(f"/runs/{report('First')['id']}/corrections", note=PATTERN, pattern="new")
    run = report(score=0)["id"]
    tab.context.add_cookies([pages.cookie_for(site)])

    class Desk:
        url = f"{site}/runs/{run}"

        def write(self, note, place="run"):
            tab.goto(self.url if place == "run" else f"{site}/inbox?item=failed-{run}")
            tab.keyboard.press("c")
            tab.keyboard.type(note)

        def save(self, said):
            tab.keyboard.press("Control+Enter")
            expect(tab.locator(".messages")).to_contain_text(said)

    return Desk()


def match(tab, text):
    return tab.locator("label.match").filter(has_text=text).get_by_role("radio")


@pytest.mark.parametrize("place", ["run", "inbox"])
def test_one_key_says_same_as_this_without_leaving_the_note(desk, tab, place):
    desk.write(DESCRIPTION, place)
    expect(match(tab, PATTERN)).to_be_visible()
    tab.keyboard.press("Alt+1")
    with tab.expect_response("**/preview"):
        tab.keyboard.type(" too")
    expect(tab.locator("[name=note]")).to_have_value(f"{DESCRIPTION} too")
    expect(match(tab, PATTERN)).to_be_checked()
    desk.save("which has 2 of 3 data points")


def test_one_key_says_new_and_the_keys_are_listed(desk, tab):
    desk.write(DESCRIPTION)
    expect(match(tab, PATTERN)).to_be_visible()
    for key in ("Alt+0", "Escape", "?"):
        tab.keyboard.press(key)
    expect(tab.get_by_role("dialog")).to_contain_text("Alt 0")
    tab.keyboard.press("Escape")
    tab.locator("[name=note]").focus()
    desk.save("It started pattern")


def test_unticking_the_box_takes_back_the_choice_of_a_rule(desk, tab):
    desk.write("Never use hashtags.", "inbox")
    expect(match(tab, RULE)).to_be_visible()
    tab.keyboard.press("Alt+1")
    expect(tab.get_by_role("button", name="Strengthen the rule")).to_be_visible()
    tab.keyboard.press("Alt+r")
    expect(match(tab, RULE)).not_to_be_checked()
    desk.save("saved as evidence")


def test_a_description_is_saved_with_no_more_keys_and_its_pattern_then_appears(desk, tab, group):
    desk.write(PATTERN)
    desk.save("It is in no pattern yet")
    group()
    expect(tab.get_by_role("img", name="2 data points")).to_be_visible()


def test_a_description_becomes_a_rule_once_the_reviewer_words_it(desk, tab, api):
    desk.write(DESCRIPTION)
    expect(tab.get_by_text("Thrice found no general instruction")).to_be_visible()
    expect(tab.get_by_label("Make this a rule now")).not_to_be_checked()
    tab.keyboard.press("Alt+r")
    tab.keyboard.type("List every result.")
    desk.save("is active")
    assert len(api.items("/rules?q=result")) == 1


def test_removing_a_name_offers_its_rule_and_leaves_the_box_unticked(desk, tab, site, report, api):
    run = report("I am Maria Gonzalez.", output="It is late. Maria Gonzalez")
    tab.goto(f"{site}/runs/{run['id']}")
    tab.keyboard.press("c")
    tab.locator("[name=corrected_output]").fill("It is late.")
    expect(tab.locator("[name=text]")).to_have_value("Leave out the customer’s name.")
    expect(tab.get_by_label("Make this a rule now")).not_to_be_checked()
    tab.keyboard.press("Alt+r")
    desk.save("is active")
    assert len(api.items("/rules?q=customer")) == 1


def test_the_form_works_with_no_javascript(desk, browser, pages, site):
    with browser.new_context(java_script_enabled=False) as context:
        context.add_cookies([pages.cookie_for(site)])
        tab = context.new_page()
        tab.goto(desk.url)
        tab.get_by_role("link", name="Correct", exact=True).click()
        tab.locator("[name=note]").fill(DESCRIPTION)
        tab.get_by_role("button", name="Find similar").click()
        match(tab, PATTERN).check()
        tab.get_by_role("button", name="Add to the pattern").click()
        expect(tab.locator(".messages")).to_contain_text("which has 2 of 3 data points")
