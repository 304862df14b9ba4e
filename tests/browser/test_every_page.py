"""One walk over every page, with markup in every text: it stays text, and axe-core finds nothing serious."""

import socket
from pathlib import Path
from threading import current_thread, main_thread

import pytest
from django.conf import settings
from django.core.signals import request_started
from django.test.signals import template_rendered
from django.urls import get_resolver, resolve, reverse
from playwright.sync_api import expect

from rules_app.models import Example
from runs_app.models import Run
from tests.browser import tour
from tests.browser.furnishing import furnish
from tests.browser.inspection import Inspector
from tests.browser.planting import MARK, plant
from tests.browser.test_back_tests import enforce_a_check
from tests.support.servers import Response, Server
from thrice.core.middleware import POLICY

# They answer a GET, but not with a page.
NOT_PAGES = {
    "run-image",
    "agent-warning",
    *("rule-figure", "condition-draft-progress"),
    *("rule-before-and-after", "rule-rollout-card"),
    *("healthz", "metrics", "openapi", "runs-export", "rules-download", "run-text", "run-next"),
    *("run-steps", "correction-progress", "schedule-preview", "mcp", "otlp-traces", "otlp-logs"),
}


@pytest.fixture
def remote():
    """Stands for another site, and fails the test if anything has connected to it."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        listening.setblocking(False)
        with pytest.raises(BlockingIOError):
            listening.accept()


@pytest.fixture
def seen():
    """The paths that the browser asked for, and the templates that were rendered for it."""
    paths, templates = set(), set()

    def on_request(environ, **_):
        if current_thread() is not main_thread():
            paths.add(environ["PATH_INFO"])

    def on_render(template, **_):
        if current_thread() is not main_thread():
            templates.add(template.name)

    request_started.connect(on_request)
    template_rendered.connect(on_render)
    yield paths, templates
    request_started.disconnect(on_request)
    template_rendered.disconnect(on_render)


def test_every_page_is_accessible_and_shows_markup_as_text(
    browser, live_server, api, pages, agent, model, remote, seen, tmp_path, monkeypatch, no_backoff
):
    monkeypatch.setattr("thrice.management.base.migrate", lambda: None)
    with Inspector(browser, live_server.url) as inspector, Server() as tool_server:
        inspector.visit(reverse("sign-in"))
        inspector.visit(reverse("sign-in-link", args=["used"]), 410)
        inspector.visit("/nowhere", 404)
        inspector.context.add_cookies([pages.cookie_for(live_server.url)])
        inspector.visit("/")

        furnish(api, pages, model, tool_server, tmp_path / "synced")
        plant(remote)
        # Planting has limited it to an agent.
        api.token.save(update_fields=["agent"])
        inspector.visit("/", sidebar=True)
        expect(inspector.page.get_by_role("main")).to_contain_text(MARK)
        # Swagger UI draws this page, and test_api_docs.py tries it.
        inspector.page.goto(reverse("api-routes"))
        for address in tour.addresses(api):
            inspector.visit(address)
        type_and_press(inspector, api, model, remote)
        enforce_a_check(inspector, api)
    paths, templates = seen
    assert not inspector.findings, "\n".join(inspector.findings)

    visited = {resolve(path).url_name for path in paths if not path.startswith(("/static/", "/nowhere"))}
    assert names_that_answer_a_get(pages) - NOT_PAGES - visited == set(), "Add these to the tour."
    folder = Path(settings.TEMPLATES[0]["DIRS"][0])
    written = {path.relative_to(folder).as_posix() for path in folder.rglob("*.html")}
    assert written - templates == set(), "Have the tour show these."


def type_and_press(inspector, api, model, remote):
    """What only a form or a key brings up."""
    page, typed = inspector.page, f"Never say {MARK} ![image]({remote}/typed)"

    def shows(text):
        expect(page.get_by_role("main")).to_contain_text(text)
        inspector.inspect()

    page.goto(reverse("runs", query={"metadata": f"{MARK}={MARK}"}))
    page.keyboard.press("f")
    shows("Filter the runs")

    page.goto(reverse("run-correct", args=[Run.objects.earliest("pk").pk]))
    page.locator("[name=corrected_output]").fill(typed)
    expect(page.locator(".diff")).to_be_visible()
    inspector.inspect()

    page.goto(reverse("rule", args=[Example.objects.earliest("pk").rule_id]))
    page.locator("#trials").scroll_into_view_if_needed()
    expect(page.get_by_role("link", name="Options")).to_be_visible()
    page.keyboard.press("?")
    inspector.inspect()

    page.goto(reverse("playbook-new"))
    page.locator("[name=body]").fill(typed)
    shows("[image: image]")
    page.locator("[name=slug]").fill(MARK)
    page.get_by_role("button", name="Save playbook").click()
    expect(page.locator("[name=slug][aria-invalid]")).to_be_focused()
    inspector.inspect()

    api.put("/spending", daily_cap=None)
    page.goto(reverse("provider-new"))
    model.will(Response({"error": {"message": typed}}, 400))
    for field, value in {"name": "second", "base_url": f"{model.url}/v1", "model": "test-model"}.items():
        page.locator(f"[name={field}]").fill(value)
    page.get_by_role("button", name="Test connection").click()
    shows(f"HTTP 400: {typed}")
    model.will({"data": [{"id": typed}]})
    page.get_by_role("button", name="List models").click()
    shows("The server has 1 model")

    page.goto(reverse("rules-import"))
    page.locator("[name=text]").fill(f"# {MARK}\n\n- {typed}\n- {typed}\n")
    page.get_by_role("button", name="Preview").click()
    shows("Nothing is saved yet.")

    page.goto(reverse("outcomes-import"))
    sheet = f"run,metric,value,a{MARK}\n1,likes,a{MARK},a{MARK}".encode()
    page.locator("[name=file]").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": sheet})
    page.get_by_role("button", name="Preview").click()
    shows("Check the columns")

    page.goto("/inbox?kind=pattern")
    page.locator("#item [name=tags]").fill(typed * 3)
    page.get_by_role("button", name="Approve as a rule").click()
    shows("That was not saved")

    page.goto(reverse("tokens"))
    page.get_by_label("Name", exact=True).fill(MARK)
    page.get_by_label("For the agent").fill("writer")
    inspector.context.clear_cookies(name=settings.CSRF_COOKIE_NAME)
    page.get_by_role("button", name="Create token").click()
    shows("This form expired")
    page.get_by_role("button", name="Send it as new").click()
    shows("thrice_")

    page.goto(reverse("forget"))
    page.get_by_label("What to forget").fill("x-planted\nNever say")
    page.get_by_role("main").get_by_role("button", name="Search").click()
    shows("Found in")

    rule = api.post("/rules", text=f"{MARK} Sign in with api_key=zq7f3k9w2m5x8c1v4b6n0r7t.")
    page.goto(reverse("rule", args=[rule["id"]]))
    shows("looks like a secret")
    page.get_by_role("button", name="Reveal secrets").click()
    shows("zq7f3k9w")

    page.goto(reverse("rule-edit", args=[rule["id"]]))
    api.patch(f"/rules/{rule['id']}", category=MARK, text=typed)
    page.get_by_role("button", name="Save new version").click()
    shows("Changed by others")

    page.goto("/inbox?kind=conflict")
    page.get_by_role("button", name="Merge", exact=True).click()
    shows("Compared with rule")
    page.get_by_role("button", name="Keep both", exact=True).click()
    shows("Kept both")


def names_that_answer_a_get(pages):
    def named(patterns):
        for pattern in patterns:
            if not hasattr(pattern, "url_patterns"):
                yield pattern
            elif not pattern.namespace:
                yield from named(pattern.url_patterns)

    def answers(pattern):
        address = reverse(pattern.name, kwargs=dict.fromkeys(pattern.pattern.converters, 999_999))
        return pages.client.get(address).status_code != 405

    return {pattern.name for pattern in named(get_resolver().url_patterns) if answers(pattern)}


def test_the_inspection_notices_each_kind_of_fault(browser, remote):
    faulty = f"""<!doctype html><html lang="en"><title>Faulty</title><link rel="stylesheet" href="/sheet">
        <main><h1>Faulty</h1><p>{MARK}</x-planted></p><img alt="" src="{remote}"><input></main>"""
    sheet = ":root { color-scheme: light dark; background: light-dark(#fff, #000); color: #333 }"
    with Server() as site, Inspector(browser, site.url) as inspector:
        headers = {"Content-Security-Policy": POLICY, "Content-Type": "text/html"}
        inspector.page.route(f"{site.url}/", lambda route: route.fulfill(body=faulty, headers=headers))
        inspector.page.route("**/sheet", lambda route: route.fulfill(body=sheet, content_type="text/css"))
        inspector.visit("/")
    said = "\n".join(inspector.findings)
    for fault in ("injected into <p>", "policy violated: img-src", "light label", "dark color-contrast"):
        assert fault in said
    assert "light color-contrast" not in said
