from playwright.sync_api import expect

from tests.browser.inspection import Inspector
from tests.browser.planting import MARK


def enforce_a_check(inspector, api):
    """Every part of a back-test's pages. The walk over every page takes this way too."""
    page, panel = inspector.page, inspector.page.locator("#back-test")
    for number in range(12):
        output = f"{MARK} Version {number}."
        api.post(
            "/runs/report", agent="tested", task=f"{MARK} {number}", output=output, score=int(number < 2)
        )
    check = {"kind": "forbid_regex", "value": "Version"}
    rule = api.post("/rules", text=f"{MARK} No versions.", agent="tested", check=check, enforce=True)
    api.post(f"/rules/{rule['id']}/retire")
    page.goto(f"/rules/{rule['id']}")
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("main")).to_contain_text("10 of 10 failed runs and 2 of 2 successful runs")
    inspector.inspect()
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_contain_text("is active again")
    expect(page.locator("#figure")).to_contain_text("10 of 10 failed runs")
    inspector.inspect()

    page.get_by_role("link", name="Edit the check").click()
    panel.get_by_role("link", name="Older").click()
    expect(panel).to_contain_text("9–10 of 10")
    panel.get_by_role("link", name="Disturbed").click()
    expect(panel.get_by_role("link", name="Disturbed")).to_have_attribute("aria-current", "page")
    inspector.inspect()
    page.locator("[name=value]").fill("Version (")
    expect(page.locator("#back-test-problem p")).to_be_visible()
    expect(panel).to_contain_text("10 of 10 failed runs")
    inspector.inspect()
    page.locator("[name=value]").fill("Version [1-4][.]")
    expect(panel).to_contain_text("3 of 10 failed runs and 1 of 2 successful runs")
    expect(page.locator("#back-test-problem p")).to_have_count(0)
    expect(panel.locator(".item")).to_have_count(1)
    expect(page.locator("#back-test-gist")).to_contain_text("3 of 10 failed runs")
    expect(page.locator("#back-test-gist")).to_be_visible()
    page.get_by_role("button", name="Save check").click()
    expect(page.locator("#figure")).to_contain_text("3 of 10 failed runs")

    check = {"kind": "judge", "value": "Is it polite?"}
    page.goto(f"/rules/{api.post('/rules', text='Be polite.', agent='tested', check=check)['id']}/check")
    expect(panel).to_contain_text("it is tested on a sample")
    inspector.inspect()


def test_the_figure_follows_the_check_and_comes_before_enforcing(browser, live_server, api, pages):
    with Inspector(browser, live_server.url) as inspector:
        inspector.context.add_cookies([pages.cookie_for(live_server.url)])
        enforce_a_check(inspector, api)
    assert not inspector.findings, "\n".join(inspector.findings)
