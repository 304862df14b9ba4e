"""The manual against itself and against the code: links, settings, commands and routes."""

import argparse
import re
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from tests.support.stack import ROOT
from thrice.api import api

README = ROOT / "README.md"
SETTINGS = ROOT / "docs/reference/settings.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
PACKAGES = ("agents_app", "rules_app", "runs_app", "thrice")
# One that the supervisor sets for its children, and the start of the names that people choose.
NOT_SETTINGS = {"THRICE_SUPERVISED", "THRICE_KEY_"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """Each link within the project, as a path and an anchor."""
    for target in re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"https?://", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def settings_in(paths):
    pattern = r"\b(?:THRICE_(?!KEY_\w)\w+|DATABASE_URL|CELERY_BROKER_URL)\b"
    return {name for path in paths for name in re.findall(pattern, path.read_text())} - NOT_SETTINGS


def usages(words, parser):
    """Each command, down to its last subcommand, with the options that its help shows."""
    options = {
        option
        for action in parser._actions
        for option in action.option_strings
        if option.startswith("--") and option != "--help" and action.help != argparse.SUPPRESS
    }
    below = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not below:
        yield words, options
    for action in below:
        for name, child in action.choices.items():
            yield from ((each, options | more) for each, more in usages(f"{words} {name}", child))


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {README} - {path for path, _ in links(README)} == set()


@each_page
def test_files_that_a_page_names_exist(page):
    named = re.findall(rf"`((?:{'|'.join(PACKAGES)}|tests)/[\w/.]+)`", prose(page))
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_pages_that_the_code_names_exist():
    files = [ROOT / "compose.yaml", ROOT / "Dockerfile", *code(*PACKAGES, "tests")]
    named = {path for file in files for path in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text())}
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def code(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.py") if path != Path(__file__)]


def test_every_setting_is_documented():
    read = settings_in(code(*PACKAGES))
    assert "THRICE_HOME" in read
    assert read - settings_in([SETTINGS]) == set()


def test_the_manual_names_no_setting_that_nothing_reads():
    assert settings_in(PAGES) - settings_in(code(*PACKAGES, "tests")) == set()


@pytest.mark.parametrize("name", [name for name, app in get_commands().items() if app == "thrice"])
def test_every_command_is_documented_with_its_options(name):
    spans = re.findall(r"`(thrice [^`]+)`", prose(SETTINGS))
    parser = load_command_class("thrice", name).create_parser("thrice", name)
    for words, options in usages(f"thrice {name}", parser):
        shown = " ".join(span for span in spans if f"{span} ".startswith(f"{words} "))
        assert shown, words
        assert set(re.findall(r"--[\w-]+", shown)) == options, words


def test_routes_that_the_manual_names_exist():
    def shape(path):
        return re.sub(r"\{\w+\}", "{}", path.removeprefix("/api/v1"))

    paths = api.get_openapi_schema()["paths"]
    known = {(method.upper(), shape(path)) for path, methods in paths.items() for method in methods}
    known |= {("GET", "/healthz"), ("GET", "/metrics"), ("POST", "/mcp"), ("POST", "/v1/traces")}
    known.add(("POST", "/v1/logs"))
    named = {
        (method, shape(path))
        for page in PAGES
        for method, path in re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (/[\w/{}-]+)[`?]", prose(page))
    }
    assert named
    assert named - known == set()
