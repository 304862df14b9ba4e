"""No page enforces a check before its back-test has been shown."""

import html
import json
import re

import pytest

from rules_app.models import Rule
from tests.rules_app.back_tests.conftest import SMALL
from tests.rules_app.back_tests.pages import asks, confirmed

NEVER = {"kind": "tool_never", "value": "refund"}


@pytest.fixture(autouse=True)
def history(refunded):
    refunded(500, score=0, tags=["vip"]), refunded(5, score=1, tags=["vip"])


@pytest.fixture
def rule(api):
    def rule(text="Refund at most 100.", **fields):
        return f"/rules/{api.post('/rules', text=text, **{'check': SMALL} | fields)['id']}"

    return rule


def figures(pages, response):
    """What the page loads for each of its checks."""
    asked = [json.loads(html.unescape(each)) for each in re.findall(r'hx-vals="([^"]*)"', response.text)]
    shown = [pages.client.post("/rules/back-tests/pending", each).text for each in asked]
    return [re.search(r"It flags (.*?successful run)", each)[1] for each in shown]


def test_the_checks_form_saves_at_once_if_its_panel_showed_that_check(api, pages, rule):
    path, form = rule(), NEVER | {"enforce": "on", "version": 1}

    def mark(**changed):
        panel = pages.submit(f"{path}/check/back-test", **form | changed).text
        return re.search(r'name="back_tested" value="(\w+)"', panel)[1]

    answer = pages.submit(f"{path}/check", **form, back_tested=mark(value="other"))
    assert (asks(answer), "is saved in version" in answer.text, api.get(path)["version"]) == (True, False, 1)
    assert "is saved in version" not in pages.read(path)
    assert figures(pages, answer) == ["1 of 1 failed run and 1 of 1 successful run"]
    pages.submit(f"{path}/check", **form, back_tested=mark())
    assert (api.get(path)["enforce"], api.get(path)["check"]) == (True, NEVER)


def test_one_click_beside_the_figure_enforces(api, pages, rule):
    path = rule()
    address = re.search(r'action="([^"]*)"', pages.read(f"{path}/check/figure"))[1]
    assert "is enforced." in pages.submit(html.unescape(address)).text
    assert api.get(path)["enforce"]


def test_a_draft_is_activated_in_one_click_from_its_own_page(api, pages, rule):
    path = rule(status="draft", enforce=True)
    pages.submit(html.unescape(re.search(r'action="([^"]*/activate[^"]*)"', pages.read(path))[1]))
    assert api.get(path)["status"] == "active"


def test_confirming_leads_back_to_the_page_that_the_form_was_on(api, pages, rule):
    path = rule(enforce=True)
    api.post(f"{path}/retire")
    answer = pages.client.post(
        f"{path}/restore", {"form_key": "k"}, headers={"Referer": f"http://testserver{path}"}
    )
    assert api.get(path)["status"] == "retired"
    assert confirmed(pages, answer).redirect_chain[-1][0].endswith(path)
    confirmed(pages, answer)
    assert (api.get(path)["status"], api.get(path)["version"]) == ("active", 3)


def test_drafts_activated_together_show_every_figure_on_one_page(pages, rule):
    rule(status="draft", enforce=True), rule("Never refund.", status="draft", enforce=True, check=NEVER)
    rule("Be kind.", status="draft")
    answer = pages.submit("/rules/activate", drafts=[f"{each.pk}:1" for each in Rule.objects.all()])
    assert figures(pages, answer) == [f"1 of 1 failed run and {n} of 1 successful run" for n in (0, 1)]
    assert not Rule.objects.filter(status="active").exists()
    confirmed(pages, answer)
    assert Rule.objects.filter(status="active").count() == 3


def test_reverting_to_another_enforced_check_asks(api, pages, rule):
    path = rule(enforce=True)
    api.patch(path, check=NEVER)
    answer = pages.submit(f"{path}/revert/1")
    assert (figures(pages, answer), api.get(path)["check"]) == (
        ["1 of 1 failed run and 0 of 1 successful run"],
        NEVER,
    )


def test_an_imported_file_that_enforces_asks(pages):
    text = 'text,check,enforce,fix\nNever refund.,"' + json.dumps(NEVER).replace('"', '""') + '",true,false\n'
    answer = pages.submit(
        "/rules/import", text=text, name="rules.csv", previewed="1", rows="0", save="active"
    )
    assert (len(figures(pages, answer)), Rule.objects.count()) == (1, 0)
    confirmed(pages, answer)
    assert Rule.objects.get().enforce


@pytest.mark.parametrize(
    ("change", "asked"),
    [({"tags": ""}, True), ({"agent": "writer"}, False), ({"text": "Refund 100 at most."}, False)],
)
def test_an_edit_asks_only_if_it_widens_what_is_stopped(api, pages, rule, change, asked):
    path = rule(enforce=True, tags=["vip"])
    form = {"text": "Refund at most 100.", "tags": "vip", "version": 1} | change
    assert (asks(pages.submit(f"{path}/edit", **form)), api.get(path)["version"]) == (asked, 2 - asked)


def test_nothing_is_asked_with_no_runs_to_show_or_over_the_api(api, pages, rule):
    path = rule(agent="new")
    assert not asks(pages.submit(f"{path}/check/enforce"))
    assert api.get(path)["enforce"]
    assert api.patch(rule("Never refund.", check=NEVER), enforce=True)["enforce"]
