"""The values that checks take: how each is validated, asked for in the form, and shown."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rules_app.checks import conditions, marks
from thrice.core import regexes, schemas
from thrice.core.errors import Invalid

_MOST_WORDS = 200
_MOST_TOOLS = 100
_LONGEST = 1000
_LONGEST_PHRASE = 100
# A phrase in quotes may hold a comma.
_PHRASE = re.compile(r'\s*(?:"([^"]+)"|([^,，、\n]+))')


@dataclass(frozen=True)
class Value:
    # Returns the value as it is stored, or raises `Invalid` with a message that says what is needed.
    parse: Callable[[Any], Any]
    # The form's inputs, as the placeholder for each label. A value with two inputs is a list of two.
    inputs: dict[str, str]
    # How it reads in a sentence, and how it is typed into the form.
    shown: Callable[[Any], str] = str
    typed: Callable[[Any], Any] = str
    # If there are any, the form has a box to tick for each.
    choices: tuple[str, ...] = ()


def text(value: Any) -> str:
    if not isinstance(value, str) or not 0 < len(value.strip()) <= _LONGEST:
        raise Invalid(f"Give a text of up to {_LONGEST:,} characters.")
    return value.strip()


def _number(value: Any) -> int:
    written = str(value).strip()
    if not (written.isdecimal() and len(written) < 10):
        raise Invalid("Give a whole number, 0 or more.")
    return int(written)


def _phrases(value: Any) -> list[str]:
    listed = ["".join(found) for found in _PHRASE.findall(value)] if isinstance(value, str) else value
    phrases = [text(each) for each in listed if str(each).strip()] if isinstance(listed, list) else []
    if not 0 < len(phrases) <= _MOST_WORDS or max(map(len, phrases)) > _LONGEST_PHRASE:
        raise Invalid(
            f"Give from 1 to {_MOST_WORDS} words or phrases, of up to {_LONGEST_PHRASE} characters."
        )
    return phrases


def tools(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or len(value) > _MOST_TOOLS:
        raise Invalid(f"Give `tools` as a list of up to {_MOST_TOOLS} names.")
    return tuple(dict.fromkeys(map(text, value)))


def _marks(value: Any) -> list[str]:
    given = [each.strip().lower().replace(" ", "_") for each in _phrases(value)] if value else []
    if not given or set(given) - marks.FINDERS.keys():
        raise Invalid(f"Give one or more of {', '.join(marks.FINDERS)}.")
    return [name for name in marks.FINDERS if name in given]


def _expression(value: Any) -> Any:
    text(value)
    if regexes.matches_empty(value):
        raise Invalid("This regular expression matches an empty text, so it would match everything.")
    return value


def _schema(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict) or not value:
        raise Invalid("Give a JSON Schema, as an object.")
    if problem := schemas.problem_with(value):
        raise Invalid(problem)
    if any(schemas.values_of("patternProperties", value)):
        raise Invalid("patternProperties cannot be run in bounded time.")
    return value


def _tool_and(second: Callable[[Any], Any], needed: str) -> Callable[[Any], list[Any]]:
    def parse(value: Any) -> list[Any]:
        if not isinstance(value, list) or len(value) != 2 or value[0] == value[1]:
            raise Invalid(needed)
        return [text(value[0]), second(value[1])]

    return parse


NUMBER = Value(_number, {"How many": "280"})
TEXT = Value(text, {"Text": "- Team Acme"}, "“{}”".format)
QUESTION = Value(text, {"A question to which yes is right": "Is the tone calm and polite?"}, TEXT.shown)
EXPRESSION = Value(_expression, {"Regular expression": r"\bORD-\d+"})
MARKS = Value(
    _marks,
    {"Forbid": ""},
    shown=lambda names: " or ".join(names).replace("_", " "),
    typed=list,
    choices=tuple(marks.FINDERS),
)
WORDS = Value(
    _phrases,
    {"Words or phrases, separated by commas": "guarantee, risk-free"},
    shown=lambda words: ", ".join(map(TEXT.shown, words)),
    typed=lambda words: ", ".join(f'"{word}"' if set(word) & set(",，、") else word for word in words),
)
COMMANDS = Value(
    _phrases,
    {"Commands, separated by commas": "npm, git push --force"},
    shown=lambda commands: " or ".join(map(TEXT.shown, commands)),
    typed=WORDS.typed,
)
SCHEMA = Value(
    _schema,
    {"JSON Schema": '{"type": "object", "required": ["title"]}'},
    typed=lambda schema: json.dumps(schema, indent=2, ensure_ascii=False),
)
CONDITION = Value(conditions.checked, {"Condition, in CEL": "args.amount <= 100"})
TOOL = Value(text, {"Tool": "delete_account"})
TWO_TOOLS = Value(
    _tool_and(text, "Give two different tools, the earlier first."),
    {"First this tool": "get_order", "Only then this one": "refund_order"},
)
TOOL_AND_TIMES = Value(
    _tool_and(_number, "Give a tool and a number."), {"Tool": "search", "How many times": "3"}
)
