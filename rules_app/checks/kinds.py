"""The kinds of check, and what a valid one looks like."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from thrice.core import regexes, schemas
from thrice.core.errors import Invalid
from thrice.core.text import shorten

Takes = Literal["number", "words", "expression", "text", "schema", "two tools", "tool", "tool and times"]
_MOST_WORDS = 200
_LONGEST = 1000
_LONGEST_PHRASE = 100
# A phrase in quotes may hold a comma.
_PHRASE = re.compile(r'\s*(?:"([^"]+)"|([^,，、\n]+))')


@dataclass(frozen=True)
class Kind:
    group: str
    label: str
    takes: Takes
    says: str
    repairable: bool = False


def _counts(group: str, unit: str, shown: str) -> dict[str, Kind]:
    bounds = {f"max_{unit}": "At most", f"min_{unit}": "At least"} | (
        {} if unit in ("chars", "words") else {unit: "Exactly"}
    )
    return {
        name: Kind(group, f"{bound} … {shown}", "number", f"{bound} {{}} {shown}")
        for name, bound in bounds.items()
    }


TOOLS = "Tools"
KINDS: dict[str, Kind] = {
    **_counts("Length", "chars", "characters"),
    **_counts("Length", "words", "words"),
    **_counts("Length", "items", "list items"),
    "forbid_words": Kind("Wording", "None of these words", "words", "Never contains {}", repairable=True),
    "require_words": Kind("Wording", "All of these words", "words", "Contains {}"),
    "forbid_regex": Kind(
        "Wording", "No match for a regular expression", "expression", "Never matches {}", repairable=True
    ),
    "require_regex": Kind("Wording", "A match for a regular expression", "expression", "Matches {}"),
    "starts_with": Kind("Wording", "Starts with …", "text", "Starts with {}", repairable=True),
    "ends_with": Kind("Wording", "Ends with …", "text", "Ends with {}", repairable=True),
    **_counts("Structure", "sections", "sections"),
    "json_schema": Kind("Structure", "JSON that fits a schema", "schema", "Is JSON that fits the schema"),
    "tool_before": Kind(TOOLS, "One tool before another", "two tools", "Calls {} before {}"),
    "tool_never": Kind(TOOLS, "Never calls a tool", "tool", "Never calls {}"),
    "tool_max": Kind(TOOLS, "Calls a tool at most … times", "tool and times", "Calls {} at most {} times"),
    "judge": Kind("Judged by a model", "A model answers yes to a question", "text", "A model judges: {}"),
}


@dataclass(frozen=True)
class Check:
    """It looks at the final answer, unless it names a tool's argument or is about the trajectory."""

    kind: str
    value: Any
    tool: str = ""
    argument: str = ""
    # For a judge: read all the steps, and not only the answer.
    trajectory: bool = False
    # What a repair puts in the place of a forbidden word or match.
    replacement: str = ""
    answer_only: bool = False

    @property
    def on_answer(self) -> bool:
        return not (self.tool or self.trajectory or KINDS[self.kind].group == TOOLS)

    @property
    def bans(self) -> bool:
        """It forbids something, so it makes sense of any text, and an absent text passes it."""
        return self.kind in ("forbid_words", "forbid_regex", "max_chars", "max_words")

    @property
    def guards_calls(self) -> bool:
        """Enforced, a ban on the answer also stops a mutating call that would send what it bans."""
        return self.on_answer and self.bans and not self.answer_only

    @property
    def repairable(self) -> bool:
        return KINDS[self.kind].repairable

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value or name == "value"}

    def __str__(self) -> str:
        kind = KINDS[self.kind]
        shown: dict[Takes, Any] = {
            "words": lambda: [", ".join(f"“{word}”" for word in self.value)],
            "text": lambda: [f"“{self.value}”"],
        }
        parts = (
            self.value
            if kind.takes in ("two tools", "tool and times")
            else shown.get(kind.takes, lambda: [self.value])()
        )
        return kind.says.format(*parts) + (f", in {self.tool}’s {self.argument}" if self.tool else "")


def parse(given: Any) -> Check:
    """Raises `Invalid` with a message that says what a check of that kind needs."""
    if not isinstance(given, dict) or not isinstance(given.get("kind"), str) or given["kind"] not in KINDS:
        raise Invalid(f"Give {{kind, value}} with a kind of {', '.join(KINDS)}.", "check")
    if unknown := given.keys() - Check.__dataclass_fields__.keys():
        raise Invalid(f"A check has no {shorten(', '.join(sorted(unknown)), 100)}.", "check")
    kind = KINDS[given["kind"]]
    try:
        tool, argument, replacement = (
            _text(given[name]) if given.get(name) else "" for name in ("tool", "argument", "replacement")
        )
        check = Check(
            given["kind"],
            _value(kind.takes, given.get("value")),
            tool,
            argument,
            given.get("trajectory") is True,
            replacement,
            given.get("answer_only") is True,
        )
    except Invalid as problem:
        raise Invalid(problem.message, "check") from problem
    mistakes = {
        "To check an argument, name both the tool and the argument.": bool(tool) != bool(argument),
        "This kind looks at the calls themselves, not at an argument.": kind.group == TOOLS and tool,
        "Only a judge can be pointed at the trajectory, and then not at an argument.": check.trajectory
        and (check.kind != "judge" or tool),
        "Only forbidden words and matches can be replaced.": replacement
        and not check.kind.startswith("forbid_"),
    }
    if mistake := next((message for message, made in mistakes.items() if made), None):
        raise Invalid(mistake, "check")
    return check


def _value(takes: Takes, value: Any) -> Any:
    if takes == "number":
        return _number(value)
    if takes == "words":
        return _phrases(value)
    if takes == "expression":
        _text(value)
        if regexes.matches_empty(value):
            raise Invalid("This regular expression matches an empty text, so it would match everything.")
        return value
    if takes == "schema":
        if not isinstance(value, dict) or not value:
            raise Invalid("Give a JSON Schema, as an object.")
        if problem := schemas.problem_with(value) or (
            "patternProperties cannot be run in bounded time."
            * any(schemas.values_of("patternProperties", value))
        ):
            raise Invalid(problem)
        return value
    if takes in ("two tools", "tool and times"):
        if not isinstance(value, list) or len(value) != 2 or value[0] == value[1]:
            raise Invalid(
                "Give two different tools, the earlier first."
                if takes == "two tools"
                else "Give a tool and a number."
            )
        return [_text(value[0]), _text(value[1]) if takes == "two tools" else _number(value[1])]
    return _text(value)


def _phrases(value: Any) -> list[str]:
    listed = ["".join(found) for found in _PHRASE.findall(value)] if isinstance(value, str) else value
    phrases = [_text(each) for each in listed if str(each).strip()] if isinstance(listed, list) else []
    if not 0 < len(phrases) <= _MOST_WORDS or max(map(len, phrases)) > _LONGEST_PHRASE:
        raise Invalid(
            f"Give from 1 to {_MOST_WORDS} words or phrases, of up to {_LONGEST_PHRASE} characters."
        )
    return phrases


def _number(value: Any) -> int:
    written = str(value).strip()
    if not (written.isdecimal() and len(written) < 10):
        raise Invalid("Give a whole number, 0 or more.")
    return int(written)


def _text(value: Any) -> str:
    if not isinstance(value, str) or not 0 < len(value.strip()) <= _LONGEST:
        raise Invalid(f"Give a text of up to {_LONGEST:,} characters.")
    return value.strip()
