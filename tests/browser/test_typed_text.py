"""What is typed stays until it is saved or given up, whatever becomes of its page."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from tests.support.clients import Pages
from tests.support.servers import calling

NOTE, PASSWORD = "Never promise Maria a date.", "a long enough phrase"


@pytest.fixture
def page(browser, site, pages):
    """Unlike `tab`, it lets the server refuse a request."""
    errors = []
    with browser.new_context(base_url=site) as context:
        context.add_cookies([pages.cookie_for(site)])
        context.on("weberror", lambda fault: errors.append(str(fault.error)))
        yield context.new_page()
    assert errors == []


def field(page, name):
    return page.locator(f"main [name={name}]:visible")


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name, exact=True)).first.click()


def says(page, text):
    expect(page.get_by_role("main")).to_contain_text(text)


def renew_token(page, site):
    """As signing in again in another tab does."""
    page.context.add_cookies([{"name": "thrice_csrf", "value": "renewed" * 4 + "1234", "url": site}])


def stored(page):
    return page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_a_correction_outlasts_a_verdict_and_goes_once_saved_or_cancelled(page, api, report):
    other, run = report("Other", score=0)["id"], report(score=0)["id"]
    page.goto("/inbox")
    page.keyboard.press("e")
    field(page, "note").fill(NOTE)
    field(page, "corrected_output").fill("A better post.")
    page.get_by_text("Edit the example").click()
    field(page, "example_task").fill("Write.")
    page.keyboard.press("Alt+r")
    page.keyboard.press("Escape")
    page.keyboard.press("b")
    expect(page.locator(".unsaved")).to_contain_text(f"Correction of run {run}")
    expect(page.locator("#item")).to_contain_text(f"Run {other}")
    expect(page.locator("[name=note]")).to_have_value("")

    press(page, "Open")
    press(page, "Good")
    says(page, "judged this good")
    for name, typed in {"note": NOTE, "corrected_output": "A better post.", "example_task": "Write."}.items():
        expect(field(page, name)).to_have_value(typed)
    expect(field(page, "make_rule")).not_to_be_checked()
    press(page, "Save as evidence")
    says(page, "saved as evidence")
    assert [each["note"] for each in api.items(f"/runs/{run}/corrections")] == [NOTE]
    assert NOTE not in stored(page)

    page.get_by_title("Correct this step").click()
    field(page, "note").fill("On one step.")
    press(page, "Bad")
    says(page, "judged this bad")
    expect(field(page, "note")).to_have_value("On one step.")
    with page.expect_response(f"**/runs/{run}"):
        page.locator("form:has(.restored)").get_by_text("Cancel").click()
    expect(field(page, "note")).to_have_count(0)
    assert "On one step." not in stored(page)


def test_an_edit_outlasts_assigning_a_failed_request_and_a_refresh(
    page, site, api, report, group, model, run_task
):
    for number in range(3):
        report(f"Task {number}", reflections=["Never use hashtags in a post."])
    group()
    page.goto("/inbox?kind=pattern")
    field(page, "text").fill("No hashtags, ever.")
    field(page, "comment").fill("Look at this")
    page.locator("#assignee").select_option("admin")
    says(page, "assigned to admin")
    for fail in (lambda route: route.fulfill(status=500, body="Broken"), lambda route: route.abort()):
        page.route("**/decide", fail)
        with page.expect_request("**/decide"):
            press(page, "Approve as a rule")
        expect(page.locator("#item")).to_have_count(0)
        page.unroute("**/decide")
        page.goto("/inbox?kind=pattern")
    expect(field(page, "text")).to_have_value("No hashtags, ever.")
    renew_token(page, site)
    press(page, "Approve as a rule")
    press(page, "Send it as new")
    says(page, "is active")
    assert [rule["text"] for rule in api.items("/rules")] == ["No hashtags, ever."]
    expect(page.locator(".unsaved summary")).to_contain_text("Look at this")
    press(page, "Discard")
    expect(page.locator(".unsaved")).to_have_count(0)

    api.post("/tools", name="publish", url=f"{model.url}/publish", mutating=True, needs_approval=True)
    api.patch("/agents/writer", tools=["publish"])
    model.will(calling("publish", text="Hello"))
    run = run_task()
    page.goto(f"/runs/{run['id']}")
    field(page, "note").fill("Too short.")
    page.locator("h1").click()
    page.route("**/runs/*?seen=*", lambda route: route.continue_(url=route.request.url.partition("?")[0]))
    expect(page.locator("#hold .restored")).to_be_visible()
    expect(field(page, "note")).to_have_value("Too short.")


def test_a_draft_outlasts_its_session_is_still_stale_and_stays_with_its_person(page, site, api, pages):
    pages.person.set_password(PASSWORD)
    pages.person.save()
    api.put("/playbooks/voice", body="Be brief.")

    def sign_in():
        field(page, "username").fill("ADMIN")
        field(page, "password").fill(PASSWORD)
        assert PASSWORD not in stored(page)
        press(page, "Sign in")

    page.goto("/playbooks/voice/edit")
    sign_in()
    field(page, "body").fill("Be brief. Mine.")
    Session.objects.all().delete()
    field(page, "body").press_sequentially(" More.")
    says(page, "Your session has ended")
    api.put("/playbooks/voice", body="Theirs.", base_version=1)
    press(page, "Sign in again")
    sign_in()
    says(page, "The saved text has changed since")
    press(page, "Save playbook")
    says(page, "saved version 2 after the version 1")
    press(page, "Runs")
    press(page, "Open")
    expect(field(page, "body")).to_have_value("Be brief. Mine. More.")
    renew_token(page, site)
    press(page, "Save playbook")
    press(page, "Send it as new")
    says(page, "saved as version 3")
    assert "Mine" not in stored(page)

    page.goto("/rules/new")
    field(page, "text").fill(NOTE)
    press(page, "Cancel")
    page.go_back()
    expect(field(page, "text")).to_have_value("")
    field(page, "text").fill(NOTE)
    second = page.context.new_page()
    second.goto("/account")
    assert NOTE in stored(page)
    press(second, "Sign out")
    page.wait_for_function("(note) => !JSON.stringify(sessionStorage).includes(note)", arg=NOTE)

    page.reload()
    sign_in()
    field(page, "text").fill(NOTE)
    page.context.add_cookies([Pages("reviewer").cookie_for(site)])
    page.reload()
    expect(field(page, "text")).to_have_value("")
    assert NOTE not in stored(page)


def test_forms_that_change_their_fields_come_back_whole_and_show_hidden_errors(page, api, agent, model):
    page.goto(f"/rules/{api.post('/rules', text='Be kind.')['id']}/check")
    field(page, "kind").select_option("forbid_words")
    field(page, "replacement").fill("good value")
    field(page, "value").fill("cheap")
    page.reload()
    expect(field(page, "replacement")).to_have_value("good value")
    press(page, "Discard")
    expect(field(page, "value")).to_have_value("")

    api.post(
        "/tools",
        name="find",
        mutating=False,
        description="Finds a post.",
        parameters={},
        url=f"{model.url}/find",
    )
    page.goto("/new/pipeline")
    first, second = (page.get_by_role("region", name=f"Stage {number}") for number in (1, 2))
    first.get_by_label("Name").fill("publish")
    press(page, "Add a stage")
    second.get_by_label("Name").fill("draft")
    second.get_by_role("button", name="Move up").click()
    expect(second.get_by_label("Name")).to_have_value("publish")
    press(page, "Runs")
    press(page, "Open")
    expect(second.get_by_label("Name")).to_have_value("publish")
    expect(first.get_by_label("Name")).to_have_value("draft")
    field(page, "slug").fill("daily")
    for stage in (first, second):
        stage.get_by_label("Done by").select_option("writer")
    first.get_by_label("Verify with").select_option("find")
    first.get_by_label("Arguments").fill("no equals sign")
    first.get_by_label("Verify with").select_option("")
    press(page, "Save pipeline")
    expect(page.get_by_text("Write each argument once")).to_be_visible()
    expect(first.get_by_label("Arguments")).to_have_value("no equals sign")
    press(page, "Cancel")

    page.goto("/rules/import")
    field(page, "text").fill("- Never shout.")
    press(page, "Preview")
    says(page, "Nothing is saved yet")
    page.locator("form:has([name=previewed]) .button.primary").first.click()
    expect(page.locator(".messages .success")).to_be_visible()
    assert '"drafts\\":{}' in stored(page)

    page.goto("/models/new")
    for name, typed in {
        "name": "m",
        "base_url": "http://127.0.0.1",
        "model": "m",
        "api_key_env": "sk-9",
    }.items():
        field(page, name).fill(typed)
    page.get_by_text("Advanced").click()
    field(page, "timeout_seconds").fill("0")
    page.get_by_text("Advanced").click()
    page.locator("form .button.primary").click()
    expect(field(page, "timeout_seconds")).to_be_focused()
    assert "sk-9" not in stored(page)

    page.goto("/people/forget")
    field(page, "terms").fill("Maria")
    assert "Maria" not in stored(page)


def test_ticks_last_and_the_keys_cross_pages(page, api, report):
    runs = [report(f"Ticket {number}.", score=0)["id"] for number in range(52)][::-1]
    ticked, item = page.locator(".queue .list :checked"), page.locator("#item h2").first

    def goes(keys, to):
        page.keyboard.type(keys)
        expect(item).to_have_text(f"Run {runs[to]}")

    page.goto(f"/inbox?item=failed-{runs[47]}")
    goes("vjvj", to=49)
    goes("j", to=50)
    expect(page.locator(".queue .item")).to_have_count(2)
    goes("k", to=49)
    goes("a", to=50)
    expect(page.locator(".queue [aria-current]")).to_contain_text("Ticket 1.")
    page.keyboard.press("o")
    page.wait_for_url("**/runs/*")
    page.go_back()
    expect(ticked).to_have_count(2)
    page.locator(".bulk").get_by_role("button", name="Assign").click()
    says(page, "assigned to admin")
    expect(ticked).to_have_count(0)
    assert len(api.items("/inbox?assignee=admin")) == 2

    page.goto("/runs")
    page.locator("a.title").last.focus()
    for key, task in (("j", "Ticket 1."), ("j", "Ticket 0."), ("k", "Ticket 1."), ("k", "Ticket 2.")):
        page.keyboard.press(key)
        expect(page.locator("a.title:focus")).to_have_text(task)
