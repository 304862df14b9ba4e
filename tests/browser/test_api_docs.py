from playwright.sync_api import expect


def test_a_route_is_read_and_tried_without_signing_in(tab, site, api):
    """`tab` fails on a breach of the security policy, and on a request to another site."""
    api.post("/rules", text="Never use hashtags.")
    tab.goto(f"{site}/api/v1/docs")
    tab.locator("button.authorize").click()
    tab.locator(".modal-ux input").fill(api.secret)
    tab.get_by_role("button", name="Apply credentials").click()
    tab.get_by_role("button", name="Close").click()

    tab.locator("#operations-tag-rules").click()
    route = tab.locator("#operations-rules-list_rules")
    route.locator(".opblock-summary-control").click()
    expect(route).to_contain_text("Roles: viewer, reviewer, operator, admin")
    route.get_by_role("button", name="Try it out").click()
    route.get_by_role("button", name="Execute").click()
    expect(route.locator(".live-responses-table")).to_contain_text("Never use hashtags.")
