"""Forms of settings: a newer edit is not undone unasked, and a choice is not sent half made."""

import pytest
from playwright.sync_api import expect

from thrice.core.models import AuditEntry


@pytest.fixture
def admin(browser, live_server, pages):
    with browser.new_context(base_url=live_server.url) as context:
        context.add_cookies([pages.cookie_for(live_server.url)])
        yield context.new_page()


def save(page):
    with page.expect_navigation() as navigation:
        page.locator("form .button.primary", has_text="Save").click()
    return navigation.value.status


def test_both_edits_survive_and_a_contested_field_shows_the_other_value(admin, api, agent):
    api.put("/playbooks/voice", body="Be brief.")
    admin.goto("/agents/writer/edit")
    admin.get_by_label("Instructions").fill("Mine.")
    api.patch("/agents/writer", instructions="Theirs.", reflection=False, playbooks=["voice"], max_attempts=7)

    assert save(admin) == 409
    expect(admin.get_by_role("alert")).to_contain_text("“Instructions”, “Shared playbooks”, “Attempts”")
    expect(admin.locator(".errorlist")).to_contain_text("It is now “Theirs.”")
    assert api.get("/agents/writer")["instructions"] == "Theirs."

    assert save(admin) == 200
    saved = api.get("/agents/writer")
    kept = [saved[name] for name in ("instructions", "reflection", "playbooks", "max_attempts")]
    assert kept == ["Mine.", False, ["voice"], 7]


def test_every_form_of_settings_keeps_the_newer_edit(admin, api, agent, provider, model):
    api.post("/agents", slug="editor", provider="loopback")
    api.post("/tools", name="publish", description="Publish it.", mutating=True, url=model.url)
    api.post("/schedules", slug="brief", agent="writer", task="Brief us.", cron="0 9 * * *")
    api.post("/panels", slug="board", members=["writer", "editor"])
    api.post("/channels", name="team", kind="slack", secret_env="THRICE_KEY_SLACK")
    for page, route, change in [
        ("/tools/publish/edit", "/tools/publish", {"daily_cap": 5}),
        ("/schedules/brief/edit", "/schedules/brief", {"tags": ["news"]}),
        ("/panels/board/edit", "/panels/board", {"max_rounds": 2}),
        ("/heartbeat/channels/team/edit", "/channels/team", {"digest_hour": 3}),
        (f"/models/{provider['id']}", f"/providers/{provider['id']}", {"model": "newer"}),
    ]:
        admin.goto(page)
        api.patch(route, **change)
        assert [save(admin), save(admin)] == [409, 200], page
        assert change.items() <= api.patch(route).items()


def test_stepping_through_roles_by_keyboard_changes_nothing_until_enter(admin, api):
    api.post("/people", username="bo", role="viewer")
    admin.goto("/people")
    admin.get_by_label("Role of bo").focus()
    for key in ("ArrowDown", "ArrowDown"):
        admin.keyboard.press(key)
    wanted = admin.get_by_label("Role of bo").input_value()
    with admin.expect_navigation():
        admin.keyboard.press("Enter")
    with admin.expect_navigation():
        admin.get_by_label("Role of bo").select_option("viewer")
    changes = AuditEntry.objects.filter(action="person.changed").order_by("pk")
    assert [entry.details["role"] for entry in changes] == [f"viewer → {wanted}", f"{wanted} → viewer"]
