"""The one comparison of two rules, or of two versions of one. Every field of a rule's content is in it."""

from typing import Any

from rules_app.checks.kinds import Check
from rules_app.rollouts.sides import ALL
from thrice.core import changes
from thrice.core.changes import Content, FieldChange, Shown, listed, yes_or_no


def check_in_words(spec: dict[str, Any] | None) -> str:
    """With the options that a check's own sentence leaves out, so that two checks never read the same."""
    if not spec:
        return "None"
    check = Check(**spec)
    options = {
        "the judge also reads the tool calls": check.trajectory,
        "leaves tool calls alone": check.answer_only,
        "if enforced, sends the call to a reviewer": check.review,
        f"repaired with “{check.replacement}”": check.replacement,
    }
    chosen = "; ".join(words for words, is_set in options.items() if is_set)
    return f"{check} ({chosen})" if chosen else str(check)


FIELDS = {
    "text": Shown("Text", is_text=True),
    "heading": Shown("Heading", lambda heading: heading or "None"),
    "category": Shown("Category"),
    "agent": Shown("Agent", lambda agent: agent or "All agents"),
    "tags": Shown("Only for runs tagged", listed("Any run")),
    "globs": Shown("Files", listed("All files")),
    "status": Shown("Status", str.capitalize),
    "share": Shown("Given to", lambda share: "All tasks" if share == ALL else f"{share}% of tasks"),
    "pinned": Shown("Pinned", yes_or_no),
    "expires_on": Shown("Last day", lambda day: str(day or "None")),
    "check_spec": Shown("Check", check_in_words),
    "enforce": Shown("Enforced", yes_or_no),
    "fix": Shown("Repairs", yes_or_no),
}


def compare(before: Content, after: Content) -> list[FieldChange]:
    return changes.compare(FIELDS, before, after)


def between(before: object, after: object) -> list[FieldChange]:
    """For rules, versions, or anything else with some of their fields."""
    return compare(
        *({name: getattr(each, name) for name in FIELDS if hasattr(each, name)} for each in (before, after))
    )
