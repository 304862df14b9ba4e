"""The rules in force, for other tools to read."""

from pathlib import Path

from django.db.models import Count, QuerySet

from rules_app.models import Rule, RuleVersion
from rules_app.rule_files.formats import writer
from rules_app.rule_files.formats.found import FileRule
from rules_app.rules import selectors as rule_selectors
from thrice.core import clock, files
from thrice.core.errors import Invalid
from thrice.core.text import checked_slug

_MOST_MB = 256


def in_force(agent: str = "") -> list[Rule]:
    """Active and unexpired, by category and then by age. An agent's include those for all agents."""
    return sorted(_in_force(agent), key=lambda rule: (_name(rule.category), rule.date, rule.pk))


def preview(agent: str, most: int) -> tuple[list[FileRule], int]:
    """The first `most` rules that `exported` would give, and how many it would give in all."""
    found = _in_force(agent)
    categories = sorted(found.values_list("category").annotate(Count("pk")), key=lambda row: _name(row[0]))
    first: list[Rule] = []
    for category, _ in categories:
        if len(first) < most:
            first += found.filter(category=category).order_by("date", "pk")[: most - len(first)]
    return [for_file(rule) for rule in first], sum(count for _, count in categories)


def for_file(rule: Rule, version: RuleVersion | None = None) -> FileRule:
    same = ("text", "category", "globs", "agent", "tags", "pinned", "expires_on", "enforce", "fix")
    return FileRule(
        learned=rule.origin == Rule.Origin.LEARNED,
        date=rule.date,
        check=(version or rule).check_spec,
        **{name: getattr(version or rule, name) for name in same},
    )


def exported(agent: str = "") -> list[FileRule]:
    return [for_file(rule) for rule in in_force(agent)]


def write_into(path: Path, to: writer.Format, found: list[FileRule]) -> bool:
    """Says whether the file changed."""
    expected = writer.for_file(path)
    if expected is not to and expected in (writer.JSON, writer.CSV):
        raise Invalid(f"{path} is named as a {expected.name} file, and the format is {to.name}.")
    before = files.read(path, _MOST_MB) if path.is_file() else b""
    try:
        after = writer.as_file(found, to, before)
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from error
    if after != before:
        files.replace(path, after)
    return after != before


def _in_force(agent: str) -> QuerySet[Rule]:
    return rule_selectors.find(agent and checked_slug(agent), Rule.Status.ACTIVE).exclude(
        expires_on__lt=clock.today()
    )


def _name(category: str) -> tuple[str, str]:
    return category.casefold(), category
