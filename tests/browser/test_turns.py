from playwright.sync_api import expect


def test_a_long_session_is_read_judged_and_corrected_on_its_page(site, tab, pages, api, report):
    runs = [report(f"Question {number}?", session="a/b")["id"] for number in range(1, 24)]
    tab.context.add_cookies([pages.cookie_for(site)])
    tab.goto(f"{site}/runs/{runs[0]}")
    tab.keyboard.press("w")
    tab.get_by_role("link", name="Later turns").scroll_into_view_if_needed()
    turn = tab.get_by_role("region", name="Turn 22")
    turn.get_by_role("button", name="Bad").click()
    expect(turn.get_by_text("Failed")).to_be_in_viewport()

    correct = turn.get_by_role("link", name="Correct", exact=True)
    note = tab.locator("form.correction [name=note]")
    correct.click()
    tab.get_by_role("link", name="Cancel").click()
    expect(note).to_be_hidden()
    correct.click()
    expect(note).to_be_focused()
    tab.keyboard.type("It did not say why.")
    tab.keyboard.press("Control+Enter")
    expect(tab.locator(".session").get_by_role("heading", name="Corrections")).to_be_in_viewport()
    assert [each["run_id"] for each in api.items("/corrections")] == [runs[21]]
