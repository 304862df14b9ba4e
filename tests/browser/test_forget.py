import pytest
from playwright.sync_api import expect

from tests.support.storage import holding

NAME = "Odile Quillfeather"


@pytest.fixture
def admin(tab, site, pages):
    tab.context.add_cookies([pages.cookie_for(site)])
    tab.on("dialog", lambda dialog: dialog.accept())
    return tab


def test_erasing_a_run_and_then_forgetting_what_is_left(admin, site, api, report):
    run = report(f"My name is {NAME}.")
    report("Who called?", output=f"It was {NAME}.")
    api.put("/playbooks/voice", body=f"Be kind to {NAME}.")
    admin.goto(f"{site}/runs/{run['id']}/erase")
    admin.get_by_role("button", name="Erase for good").click()

    expect(admin.get_by_role("heading", name="Found in 2 places")).to_be_visible()
    expect(admin.locator("[name=places]:checked")).to_have_count(0)
    admin.get_by_label("Tick all places").check()
    admin.get_by_role("button", name="Remove from the ticked places").click()

    expect(admin.get_by_text("A new search found it nowhere.")).to_be_visible()
    assert holding("quillfeather") == set()
