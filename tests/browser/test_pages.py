"""The demo's pages, by keyboard and on a phone."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support.stack import Stack


@pytest.fixture(scope="module")
def demo(browser, demo_backup, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("demo")) as stack:
        (stack.folder / "home").mkdir()
        shutil.copy(demo_backup, stack.folder / "home/thrice.sqlite3")
        stack.up("--demo")
        yield stack


@pytest.fixture
def admin(demo, tab):
    tab.goto(demo.run("link", "--port", demo.port).stdout.strip())
    return tab


def test_a_reviewer_works_through_runs_by_keyboard(demo, admin):
    def key(name):
        with admin.expect_navigation():
            admin.keyboard.press(name)

    waiting = demo.get("/runs?unreviewed=true&limit=500")["items"]
    *_, second, newest = sorted(waiting, key=lambda run: (run["created_at"], run["id"]))
    admin.goto(f"{demo.url}/runs?unreviewed=1")
    for name in "jjk":
        admin.keyboard.press(name)
    key("Enter")
    expect(admin).to_have_url(f"{demo.url}/runs/{newest['id']}?list=%2Fruns%3Funreviewed%3D1")

    admin.keyboard.press("?")
    expect(admin.get_by_role("dialog")).to_contain_text("Next run in the list")
    admin.keyboard.press("Escape")
    key("b")
    assert demo.get(f"/runs/{newest['id']}?list=%2Fruns%3Funreviewed%3D1")["verdict"] is False

    admin.keyboard.press("c")
    admin.keyboard.type("go on, be concise")
    key("Control+Enter")
    assert demo.get("/rules?q=concise")["items"][0]["text"] == "go on, be concise"
    assert demo.get(f"/runs/{newest['id']}?list=%2Fruns%3Funreviewed%3D1")["verdict"] is False

    key("n")
    expect(admin).to_have_url(f"{demo.url}/runs/{second['id']}?list=%2Fruns%3Funreviewed%3D1")
    key("g")
    assert demo.get(f"/runs/{second['id']}?list=%2Fruns%3Funreviewed%3D1")["verdict"] is True


def test_a_double_click_creates_one_token_and_still_shows_it(demo, admin):
    admin.goto(f"{demo.url}/people/tokens")
    admin.get_by_label("Name", exact=True).fill("twice")
    admin.get_by_label("For the agent").fill("bot")
    admin.get_by_role("button", name="Create token").dblclick()
    expect(admin.get_by_text(re.compile(r"thrice_[\w-]{43}"))).to_be_visible()
    assert [token["name"] for token in demo.get("/tokens")["items"]].count("twice") == 1


def test_no_page_is_wider_than_a_phone(demo, admin):
    admin.set_viewport_size({"width": 390, "height": 844})
    long = "unbroken" * 40
    report = demo.post(
        "/runs/report", agent="writer", task=long, output=f"{long}\n\n    {long}", reflections=[long]
    )
    rule = demo.post("/rules", text=long)
    rerun = next(run for run in demo.get("/runs?limit=500")["items"] if run["rerun_of"])
    waiting = ["/", f"/runs/{report['id']}", f"/rules/{rule['id']}", f"/runs/{rerun['id']}/compare"]
    kinds, too_wide = {"/"}, []
    for path in waiting:
        assert admin.goto(demo.url + path).ok, path
        if admin.evaluate("document.documentElement.scrollWidth") > 390:
            too_wide.append(path)
        links = "all => all.map(a => [a.pathname, a.search])"
        for link, query in admin.eval_on_selector_all("a[href]:not([download])", links):
            named = r"(?<=^/agents/)[^/]+|(?<=^/playbooks/)[^/]+|(?<=^/documents/)[^/]+|\d+"
            if (kind := re.sub(named, "N", link)) not in kinds and "/text/" not in link:
                kinds.add(kind)
                waiting.append(link + query)
    assert kinds >= {"/runs/N", "/patterns/N", "/rules/N/edit", "/people/audit"}
    assert too_wide == []
