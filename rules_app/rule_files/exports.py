"""The rules in force, for other tools to read."""

from pathlib import Path

from django.db.models import Count, QuerySet

from rules_app.models import Rule, RuleVersion
from rules_app.rollouts.sides import ALL
from rules_app.rule_files.formats import activation, front_matter, reader, writer
from rules_app.rule_files.formats.found import FileRule
from rules_app.rules import selectors as rule_selectors
from thrice.core import clock, files
from thrice.core.agent_names import agent_warnings
from thrice.core.errors import Conflict, Invalid, TooLarge
from thrice.core.text import checked_slug, decode, shorten

_MOST_MB = 256
_MOST_QUOTED = 20


def in_force(agent: str = "") -> list[Rule]:
    """Active, unexpired and for all tasks, by category and age. An agent's include those for all agents."""
    return sorted(_in_force(agent), key=lambda rule: (_name(rule.category), rule.heading, rule.date, rule.pk))


def preview(agent: str, most: int) -> tuple[list[FileRule], int]:
    """The first `most` rules that `exported` would give, and how many it would give in all."""
    found = _in_force(agent)
    categories = sorted(found.values_list("category").annotate(Count("pk")), key=lambda row: _name(row[0]))
    first: list[Rule] = []
    for category, _ in categories:
        if len(first) < most:
            first += found.filter(category=category).order_by("heading", "date", "pk")[: most - len(first)]
    return [for_file(rule) for rule in first], sum(count for _, count in categories)


def globs_in_force(agent: str) -> list[list[str]]:
    return list(_in_force(agent).values_list("globs", flat=True))


def for_file(rule: Rule, version: RuleVersion | None = None) -> FileRule:
    same = ("text", "heading", "category", "globs", "agent", "tags", "pinned", "expires_on", "enforce", "fix")
    return FileRule(
        learned=rule.origin == Rule.Origin.LEARNED,
        date=rule.date,
        check=(version or rule).check_spec,
        **{name: getattr(version or rule, name) for name in same},
    )


def exported(agent: str = "") -> list[FileRule]:
    return [for_file(rule) for rule in in_force(agent)]


def export_into(path: Path, to: writer.Format, agent: str = "", *, force: bool = False) -> list[str]:
    """Writes the rules in force into the file, and says what it did."""
    if to is writer.COPILOT and writer.for_file(path) is writer.COPILOT_WHOLE:
        to = writer.COPILOT_WHOLE
    found, before = exported(agent), decode(_content(path))
    lost = _unaccounted_for(before, to, found)
    if lost and not force:
        _refuse_a_slip(path, agent, found, lost)
    if not write_into(path, to, found):
        return [f"{path} is up to date."]
    said = [f"Wrote {_rules(len(found))} into {path}."]
    was, now = (activation.read(front_matter.keys_of(text)) for text in (before, decode(_content(path))))
    if before.strip() and was != now:
        said.append(f"Its header applied it {was}. To fit its rules, it now applies it {now}.")
    if lost:
        said.append(f"Took out {_rules(len(lost))} that this workspace has not retired or changed:")
        said += [f"- {shorten(text, 200)}" for text in lost[:_MOST_QUOTED]]
    return said


def _refuse_a_slip(path: Path, agent: str, found: list[FileRule], lost: list[str]) -> None:
    """A wrong data folder or a mistyped agent looks like a workspace that has dropped its rules."""
    unseen = [] if found and Rule.objects.filter(agent=agent).exists() else agent_warnings(agent)
    if found and not unseen:
        return
    empty = f"This workspace has no rule in force{agent and f' for {agent}'}. Check "
    cause = unseen[0] if unseen else f"{empty}{agent and '--agent, '}THRICE_HOME and DATABASE_URL."
    raise Conflict(
        f"{path} was left as it is, since it would lose {_rules(len(lost))} that nobody has retired here. "
        f"{cause} To write it anyway, pass --force."
    )


def _unaccounted_for(text: str, to: writer.Format, found: list[FileRule]) -> list[str]:
    """The texts that the export would take out of a file, other than by a change made in this workspace."""
    try:
        held = reader.read(writer.exported_part(text, to))
    except TooLarge:
        return [] if found else [text]
    except Invalid:
        # Writing refuses such a file, and says what is wrong with it.
        return []
    written = {rule.text for rule in found}
    gone = [rule for rule in held.rules if rule.text not in written]
    ever = set(RuleVersion.objects.values_list("text", flat=True)) if gone else set()
    standing = set(_in_force("").values_list("text", "agent")) if gone else set()
    lost = [rule for rule in gone if rule.text not in ever or (rule.text, rule.agent) in standing]
    return [rule.text for rule in lost] + [each.text for each in held.skipped]


def write_into(path: Path, to: writer.Format, found: list[FileRule]) -> bool:
    """Says whether the file changed."""
    expected = writer.for_file(path)
    if expected is not to and expected in (writer.JSON, writer.CSV):
        raise Invalid(f"{path} is named as a {expected.name} file, and the format is {to.name}.")
    before = _content(path)
    try:
        after = writer.as_file(found, to, before)
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from error
    if after != before:
        files.replace(path, after)
    return after != before


def _content(path: Path) -> bytes:
    return files.read(path, _MOST_MB) if path.is_file() else b""


def _rules(count: int) -> str:
    return f"{count:,} rule{'s' * (count != 1)}"


def left_out(agent: str = "") -> list[str]:
    """What to say of the rules in a rollout. A file cannot hold a share, so every task would read them."""
    found = list(_unexpired(agent).filter(share__lt=ALL).order_by("pk").values_list("pk", "share"))
    named = ", ".join(f"rule {pk} ({share}% of tasks)" for pk, share in found[:_MOST_QUOTED])
    more = f" and {len(found) - _MOST_QUOTED:,} more" * (len(found) > _MOST_QUOTED)
    return [f"Left out while in a rollout, since a file cannot hold a share: {named}{more}."] if found else []


def _in_force(agent: str) -> QuerySet[Rule]:
    return _unexpired(agent).filter(share=ALL)


def _unexpired(agent: str) -> QuerySet[Rule]:
    return rule_selectors.find(agent and checked_slug(agent), Rule.Status.ACTIVE).exclude(
        expires_on__lt=clock.today()
    )


def _name(category: str) -> tuple[str, str]:
    return category.casefold(), category
