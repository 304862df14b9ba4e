"""The sidebar."""

import re

import pytest

from tests.core.test_roles import page_entry_points
from tests.support.clients import Pages
from thrice.core import navigation
from thrice.core.roles import COMMAND_LINE

DAILY = ["Overview", "Inbox", "Agents", "Runs", "Patterns", "Rules", "Trials", "Playbooks"]
# The account has its own link, and the others show no page.
APART = {"/account", "/sign-out", "/pause", "/agent-warning"}


def sidebar(html):
    """Each link's label, and how it is marked."""
    nav = re.search(r'(?s)<nav aria-label="Main">.*?</nav>', html)[0]
    links = re.findall(r"<a ([^>]*)>(?:<svg.*?</svg>)?(\w+)", nav)
    return {label: "".join(re.findall(r'aria-current="(\w+)"', attributes)) for attributes, label in links}


@pytest.mark.parametrize(
    ("role", "more"),
    [("viewer", []), ("reviewer", []), ("operator", ["Automation"]), ("admin", ["Automation", "Settings"])],
)
def test_automation_and_settings_are_shown_to_those_who_use_them(db, role, more):
    assert list(sidebar(Pages(role).read("/rules"))) == DAILY + more


def test_an_open_section_lists_its_pages_and_marks_the_current_one(pages):
    shown = sidebar(pages.read("/new/tool"))
    assert list(shown)[-5:] == ["Settings", "Models", "Tools", "People", "API"]
    assert {label: mark for label, mark in shown.items() if mark} == {"Settings": "true", "Tools": "page"}


def test_a_viewer_reaches_the_other_pages_from_their_account(db):
    viewer = Pages("viewer")
    account = viewer.read("/account")
    assert ['href="/models"' in account, 'href="/panels"' in account] == [True, True]
    assert 'href="/people"' not in account
    assert list(sidebar(viewer.read("/models")))[-4:] == ["Settings", "Models", "Tools", "API"]


def test_every_page_belongs_to_one_entry():
    guarded = {path for path, view in page_entry_points() if "GET" in getattr(view, "methods", [])}
    for path in guarded - APART - {"/metrics"}:
        current = [entry for entry in navigation.entries(COMMAND_LINE, path) if entry.current]
        assert len(current) == 1, f"Give {path} a place in thrice/core/navigation.py."
