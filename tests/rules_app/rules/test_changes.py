"""Every field of a rule is shown wherever it changes, and none is wiped by someone who has not seen it."""

from dataclasses import dataclass
from datetime import timedelta

import pytest

from rules_app.checks.kinds import Check
from rules_app.models import CONTENT_FIELDS
from rules_app.rules import differences
from tests.rules_app.conftest import days_on
from tests.support.clients import Api, form_values, section
from thrice.core import clock

EIGHTY = {"kind": "max_words", "value": 80}
TEXT = "Use at most 80 words."


@dataclass
class Case:
    change: dict
    before: str
    after: str


CASES = [
    Case({"pinned": True}, "Pinned No", "Yes"),
    Case({"expires_on": "2999-01-01"}, "Last day None", "2999-01-01"),
    Case({"enforce": True}, "Enforced No", "Yes"),
    Case({"category": "Length"}, "Category General", "Length"),
    Case({"heading": "Length"}, "Heading None", "Length"),
    Case({"agent": "writer"}, "Agent All agents", "writer"),
    Case({"tags": ["blog"]}, "Only for runs tagged Any run", "blog"),
    Case({"globs": ["*.md"]}, "Files All files", "*.md"),
    Case({"check": {"kind": "ends_with", "value": "Bye"}}, "Check At most 80 words", "Ends with “Bye”"),
]
every_field = pytest.mark.parametrize("case", CASES, ids=lambda case: next(iter(case.change)))


@pytest.fixture
def path(api):
    with days_on(-7):
        return f"/rules/{api.post('/rules', text=TEXT, check=EIGHTY)['id']}"


def said(response):
    return " ".join(map(str, response.context["messages"]))


def test_the_comparison_has_every_field_of_a_rule():
    assert set(differences.FIELDS) == set(CONTENT_FIELDS)


def test_checks_that_differ_in_any_part_read_differently():
    check = {"kind": "forbid_words", "value": ["cheap"]}
    parts = {"tool": "mail", "trajectory": True, "replacement": "fair", "answer_only": True}
    parts |= {"tools": ["mail", "post"], "when": '"vip" in tags', "review": True}
    assert set(Check.__dataclass_fields__) == {*check, *parts, "argument"}
    variants = [check, *(check | {name: value} for name, value in parts.items())]
    assert len(set(map(differences.check_in_words, variants))) == len(variants)


@every_field
def test_a_stale_edit_shows_the_other_change_and_saving_again_keeps_it(api, pages, path, case):
    opened = form_values(pages.client.get(f"{path}/edit"))
    api.patch(path, **case.change)
    refused = pages.submit(f"{path}/edit", **opened | {"text": f"{TEXT} Be kind."})
    assert refused.status_code == 409
    assert f"{case.before} → {case.after}" in section(refused.text, "theirs")
    assert "→" not in section(refused.text, "yours")
    pages.submit(f"{path}/edit", **form_values(refused))
    saved = api.get(path)
    assert (saved["text"], saved | case.change) == (f"{TEXT} Be kind.", saved)


@every_field
def test_so_does_a_stale_edit_of_the_check(api, pages, path, case):
    opened = form_values(pages.client.get(f"{path}/check"))
    api.patch(path, **case.change)
    mine = {"enforce": "on"} if "check" in case.change else {"value": "79"}
    refused = pages.submit(f"{path}/check", **opened | mine)
    assert f"{case.before} → {case.after}" in section(refused.text, "theirs")
    pages.submit(f"{path}/check", **form_values(refused))
    saved = api.get(path)
    assert saved | case.change == saved
    assert saved["enforce"] if "check" in case.change else saved["check"]["value"] == 79


def test_a_field_that_both_changed_is_shown_from_both_sides(api, pages, path):
    opened = form_values(pages.client.get(f"{path}/edit"))
    api.patch(path, expires_on="2999-01-01")
    refused = pages.submit(f"{path}/edit", **opened | {"expires_on": "2998-01-01"})
    assert "Last day 2999-01-01 → 2998-01-01" in section(refused.text, "yours")


def test_a_check_that_was_removed_meanwhile_comes_back_only_in_plain_sight(api, pages, path):
    opened = form_values(pages.client.get(f"{path}/check"))
    api.patch(path, check=None)
    refused = pages.submit(f"{path}/check", **opened, enforce="on")
    assert "Check None → At most 80 words" in section(refused.text, "yours")


@pytest.mark.parametrize("button", ["retire", "restore", "activate", "revert/1", "check/remove"])
def test_a_button_on_an_outdated_page_is_refused(api, pages, path, button):
    api.patch(path, enforce=True)
    assert "saved version 2 after the version 1" in said(pages.submit(f"{path}/{button}?base=1"))
    assert api.get(path)["version"] == 2


def test_the_pages_buttons_name_the_version_that_they_were_shown_with(api, pages, path):
    api.patch(path, enforce=True)
    assert f"{path}/retire?base=2" in pages.read(path)
    assert f"{path}/check/remove?base=2" in pages.read(f"{path}/check")
    assert f"{path}/revert/1?base=2" in pages.read(f"{path}/compare?against=2&version=1")
    assert api.refused("POST", f"{path}/revert", version=1, base_version=1)[0] == 409


@every_field
def test_history_and_the_rule_set_show_each_change(api, pages, path, case):
    api.patch(path, **case.change)
    shown = f"{case.before} → {case.after}"
    assert shown in section(pages.read(path), "history")
    assert shown in section(pages.read(f"/rules/history?day={clock.today() - timedelta(days=1)}"), "changes")
    [row] = api.items(f"/rule-set/differences?earlier={clock.today() - timedelta(days=1)}")
    assert [f"{each['label']} {each['before']} → {each['after']}" for each in row["changes"]] == [shown]


def test_reverting_names_all_that_it_changes_before_and_after(api, pages, path):
    api.patch(path, check=None, text="Be brief.")
    api.patch(path, check=EIGHTY, enforce=True, pinned=True)
    assert f"{path}/revert" not in pages.read(path)
    before = section(pages.read(f"{path}/compare?against=3&version=2"), "changes")
    assert "Pinned Yes → No Check At most 80 words → None Enforced Yes → No" in before
    after = said(pages.submit(f"{path}/revert/2?base=3"))
    assert "Pinned: Yes → No. Check: At most 80 words → None. Enforced: Yes → No." in after
    back = api.post(f"{path}/revert", version=3)["changes"]
    assert [row["field"] for row in back] == ["pinned", "check_spec", "enforce"]


def test_any_two_versions_are_compared(api, pages, path):
    for change in ({"pinned": True}, {"category": "Length"}, {"pinned": False, "enforce": True}):
        api.patch(path, **change)
    assert [row["field"] for row in api.items(f"{path}/differences?earlier=1")] == ["category", "enforce"]
    assert [row["after"] for row in api.items(f"{path}/differences?earlier=3&later=1")] == ["General", "No"]
    assert "General → Length Pinned No → Yes" in section(
        pages.read(f"{path}/compare?against=1&version=3"), "changes"
    )
    assert api.refused("GET", f"{path}/differences?earlier=5")[0] == 422
    assert Api("agent").refused("GET", f"{path}/differences?earlier=1")[0] == 403
    assert pages.client.get(f"{path}/compare?version=5").status_code == 404


@pytest.mark.parametrize(("choice", "value"), [(0, 120), (1, 80), (2, None)])
def test_rewording_a_rule_against_its_check_asks_what_becomes_of_the_check(api, pages, path, choice, value):
    typed = form_values(pages.client.get(f"{path}/edit")) | {"text": "Use at most 120 words."}
    asked = pages.submit(f"{path}/edit", **typed)
    assert (asked.status_code, api.get(path)["version"]) == (422, 1)
    assert "Change it to: At most 120 words" in asked.text
    key = asked.context["form"].fields["check"].widget.choices[choice][0]
    pages.submit(f"{path}/edit", **form_values(asked) | {"check": key})
    saved = api.get(path)
    assert (saved["text"], saved["check"]) == (typed["text"], value and EIGHTY | {"value": value})


def test_a_rule_whose_check_has_another_limit_says_so(api, pages, path):
    assert api.get(path)["warnings"] == []
    [warning] = api.patch(path, text="Use at most 120 words.")["warnings"]
    assert warning == "Its check has another limit than its words: At most 80 words."
    assert warning in pages.read(path)


def test_nothing_says_that_an_expired_rule_will_be_read(api, pages):
    yesterday = clock.today() - timedelta(days=1)
    unread = f"Its last day was {yesterday}, so no run will read it."
    path = f"/rules/{api.post('/rules', text=TEXT, status='draft', expires_on=str(yesterday))['id']}"
    assert said(pages.submit(f"{path}/activate")).endswith(f"is active. {unread}")
    assert api.get(path)["warnings"] == [unread]
    api.post(f"{path}/retire")
    assert said(pages.submit(f"{path}/restore")).endswith(f"is active again. {unread}")
    api.patch(path, expires_on=None)
    assert unread in said(pages.submit(f"{path}/revert/1"))
    assert unread in said(pages.submit("/rules/new", text="Be kind.", expires_on=yesterday))


def test_an_expired_rule_is_not_listed_as_active_and_is_not_rolled_back(api, pages, reviewer):
    with days_on(-7):
        day, last = clock.today(), clock.today() + timedelta(days=2)
        api.post("/rules", text=TEXT, expires_on=str(last))
    listed = [len(api.items(f"/rule-set?day={last + timedelta(days=days)}")) for days in (0, 1)]
    assert listed == [1, 0]
    assert [row["change"] for row in api.items(f"/rule-set/differences?earlier={day}")] == ["removed"]
    page = pages.read(f"/rules/history?day={day}")
    assert "Expired" in section(page, "changes")
    assert "Roll back" not in page
    assert "already as they were" in reviewer.roll_back(day)


def test_rolling_back_returns_each_rule_to_the_status_that_it_had(api, pages, reviewer):
    with days_on(-7):
        day = clock.today()
        draft, retired = (
            api.post("/rules", text=text, status="draft")["id"] for text in ("Be brief.", "Sign.")
        )
        api.post(f"/rules/{retired}/activate")
        api.post(f"/rules/{retired}/retire")
        lapsed = api.post("/rules", text="Mention the sale.", expires_on=str(day - timedelta(days=1)))["id"]
    new_draft = api.post("/rules", text="Be kind.", status="draft")["id"]
    new = api.post("/rules", text="Cite a source.")["id"]
    for rule, change in ((draft, "activate"), (retired, "restore"), (new_draft, "activate")):
        api.post(f"/rules/{rule}/{change}")
    api.patch(f"/rules/{lapsed}", expires_on=None)
    shown = section(pages.read(f"/rules/history?day={day}"), "changes")
    assert [shown.count(what) for what in ("makes it a draft again", "retires it", "lets it expire")] == [
        2,
        2,
        1,
    ]
    assert reviewer.roll_back(day) == ""
    statuses = {rule["id"]: rule["status"] for rule in api.items("/rules")}
    assert statuses == {
        draft: "draft",
        retired: "retired",
        lapsed: "active",
        new_draft: "draft",
        new: "retired",
    }
    assert api.items(f"/rule-set?day={clock.today()}") == []
