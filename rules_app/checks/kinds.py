"""The kinds of check. To add one, write its test here and give it a row in `KINDS`.

The form, the API, repairs, conflicts and every way of evaluating work read that row, and nothing depends on
its name or place. A test returns what is wrong, or "".
"""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rules_app.checks import clauses, commands, conditions, counting, cuts, marks, sequences, values
from rules_app.checks.phrases import searchable
from rules_app.checks.work import ToolUse, Work
from thrice.core import schemas
from thrice.core.errors import Invalid
from thrice.core.text import parse_json, shorten


@dataclass(frozen=True)
class Kind:
    group: str
    label: str
    takes: values.Value
    # The check as a sentence, with a gap for the value.
    says: str
    # A kind has one of three tests, unless a model judges it. This one gets the check's value and a text.
    in_text: Callable[[Any, str], str] | None = None
    # This one is of the order or number of calls, as in `sequences`.
    before_call: Callable[[Any, Sequence[str], Work, ToolUse], str | None] | None = None
    # This one gets the value, the work so far, and the next call or else None for the answer.
    in_context: Callable[[Any, Work, ToolUse | None], str] | None = None
    # It forbids something, so work that has nothing for it to read obeys it.
    bans: bool = False

    # Either of these makes it repairable. From the value, a text and the replacement, what to cut out.
    removes: Callable[[Any, str, str], Iterable[marks.Cut]] | None = None
    # From the value and a text that breaks it, that text with what it lacks.
    adds: Callable[[Any, str], str] | None = None

    # The rest show that two checks cannot both pass. The unit of which the value is a lower or upper bound.
    at_least: str = ""
    at_most: str = ""
    # From the value, the texts that must be present, and that a ban must therefore allow.
    requires: Callable[[Any], list[str]] = lambda value: []
    # By another kind's name, whether this value and that one contradict each other.
    contradicts: Mapping[str, Callable[[Any, Any], bool]] = field(default_factory=dict)

    @property
    def judged(self) -> bool:
        return not (self.in_text or self.before_call or self.in_context)

    @property
    def repairable(self) -> bool:
        return bool(self.removes or self.adds)


def _forbid_words(phrases: list[str], text: str) -> str:
    find = searchable(text).phrase
    found = [phrase for phrase in phrases if any(find(phrase))]
    return f"It contains {values.WORDS.shown(found)}." if found else ""


def _require_words(phrases: list[str], text: str) -> str:
    find = searchable(text).phrase
    missing = [phrase for phrase in phrases if not any(find(phrase))]
    return f"It lacks {values.WORDS.shown(missing)}." if missing else ""


def _forbid_marks(names: list[str], text: str) -> str:
    found = next((cut for name in names for cut in marks.FINDERS[name](text)), None)
    return _contains(text[found.start : found.end].strip()) if found else ""


def _forbid_regex(expression: str, text: str) -> str:
    found = next(searchable(text).matches(expression), None)
    return _contains(text[slice(*found)]) if found else ""


def _contains(match: str) -> str:
    return f"It contains “{shorten(match, 80) or match}”."


def _require_regex(expression: str, text: str) -> str:
    return "" if any(searchable(text).matches(expression)) else f"Nothing in it matches {expression}"


def _starts_with(start: str, text: str) -> str:
    found = text.startswith(start) or searchable(text).edge(start, at_end=False)
    return "" if found else f"It does not start with “{start}”."


def _ends_with(end: str, text: str) -> str:
    found = text.endswith(end) or searchable(text).edge(end, at_end=True)
    return "" if found else f"It does not end with “{end}”."


def _add_start(start: str, text: str) -> str:
    """One that is there in another case is put right, and not said twice. So is an end."""
    nearly = searchable(text).edge(start, at_end=False, any_case=True)
    return text[: nearly[0]] + start + text[nearly[1] :] if nearly else start + _gap(text) + text


def _add_end(end: str, text: str) -> str:
    nearly = searchable(text).edge(end, at_end=True, any_case=True)
    return text[: nearly[0]] + end + text[nearly[1] :] if nearly else text + _gap(text) + end


def _gap(text: str) -> str:
    return "\n\n" if "\n" in text or counting.begins_with_block(text) else " "


def _fits_schema(schema: dict[str, Any], text: str) -> str:
    return schemas.violations(parse_json(text, exact=True), schema, "the JSON")


def _count(group: str, bound: str, unit: str, counter: Callable[[str], int], *, bans: bool = False) -> Kind:
    fits = {"At most": operator.le, "At least": operator.ge, "Exactly": operator.eq}[bound]

    def test(wanted: int, text: str) -> str:
        count = counter(text)
        problem = f"It has {count:,} {unit}, and must have {bound.lower()} {wanted:,}."
        return "" if fits(count, wanted) else problem

    return Kind(
        group,
        f"{bound} … {unit}",
        values.NUMBER,
        f"{bound} {{}} {unit}",
        test,
        bans=bans,
        at_least="" if bound == "At most" else unit,
        at_most="" if bound == "At least" else unit,
    )


KINDS = {
    "max_chars": _count("Length", "At most", "characters", counting.characters, bans=True),
    "min_chars": _count("Length", "At least", "characters", counting.characters),
    "max_words": _count("Length", "At most", "words", counting.words, bans=True),
    "min_words": _count("Length", "At least", "words", counting.words),
    "max_items": _count("Length", "At most", "list items", counting.items),
    "min_items": _count("Length", "At least", "list items", counting.items),
    "items": _count("Length", "Exactly", "list items", counting.items),
    "forbid_words": Kind(
        "Wording",
        "None of these words",
        values.WORDS,
        "Never contains {}",
        _forbid_words,
        bans=True,
        removes=cuts.of_phrases,
    ),
    "require_words": Kind(
        "Wording", "All of these words", values.WORDS, "Contains {}", _require_words, requires=list
    ),
    "forbid_marks": Kind(
        "Wording",
        "No hashtags, emoji, exclamation marks or links",
        values.MARKS,
        "Never contains {}",
        _forbid_marks,
        bans=True,
        removes=cuts.of_marks,
    ),
    "forbid_regex": Kind(
        "Wording",
        "No match for a regular expression",
        values.EXPRESSION,
        "Never matches {}",
        _forbid_regex,
        bans=True,
        removes=cuts.of_expression,
    ),
    "require_regex": Kind(
        "Wording",
        "A match for a regular expression",
        values.EXPRESSION,
        "Matches {}",
        _require_regex,
        contradicts={"forbid_regex": operator.eq},
    ),
    "starts_with": Kind(
        "Wording",
        "Starts with …",
        values.TEXT,
        "Starts with {}",
        _starts_with,
        adds=_add_start,
        requires=lambda start: [start],
        contradicts={"starts_with": lambda a, b: not (a.startswith(b) or b.startswith(a))},
    ),
    "ends_with": Kind(
        "Wording",
        "Ends with …",
        values.TEXT,
        "Ends with {}",
        _ends_with,
        adds=_add_end,
        requires=lambda end: [end],
        contradicts={"ends_with": lambda a, b: not (a.endswith(b) or b.endswith(a))},
    ),
    "max_sections": _count("Structure", "At most", "sections", counting.sections),
    "min_sections": _count("Structure", "At least", "sections", counting.sections),
    "sections": _count("Structure", "Exactly", "sections", counting.sections),
    "json_schema": Kind(
        "Structure", "JSON that fits a schema", values.SCHEMA, "Is JSON that fits the schema", _fits_schema
    ),
    "tool_before": Kind(
        "Tools",
        "One tool before another",
        values.TWO_TOOLS,
        "Calls {} before {}",
        before_call=sequences.tool_before,
        contradicts={"tool_before": lambda a, b: a == b[::-1]},
    ),
    "tool_never": Kind(
        "Tools",
        "Never calls a tool",
        values.TOOL,
        "Never calls {}",
        before_call=sequences.tool_never,
        bans=True,
    ),
    "tool_max": Kind(
        "Tools",
        "Calls a tool at most … times",
        values.TOOL_AND_TIMES,
        "Calls {} at most {} times",
        before_call=sequences.tool_max,
        bans=True,
    ),
    "forbid_commands": Kind(
        "Tools",
        "Never runs a command",
        values.COMMANDS,
        "Never runs the command {}",
        before_call=commands.forbidden,
        bans=True,
    ),
    "condition": Kind(
        "Tools", "A condition on the conversation", values.CONDITION, "{}", in_context=conditions.problem
    ),
    "judge": Kind(
        "Judged by a model", "A model answers yes to a question", values.QUESTION, "A model judges: {}"
    ),
}


@dataclass(frozen=True)
class Check:
    """It looks at the final answer, unless it names tools or is about the trajectory."""

    kind: str
    value: Any
    # Another way to give `tools` one name. Read `tools`.
    tool: str = field(default="", compare=False)
    argument: str = ""
    # For a judge: read all the steps, and not only the answer.
    trajectory: bool = False
    # What a repair puts in the place of a forbidden word or match.
    replacement: str = ""
    answer_only: bool = False
    tools: Sequence[str] = ()
    # A condition. The check applies only to the calls or the answer of which it is true.
    when: str = ""
    # If it is enforced, a call that breaks it waits for a reviewer instead of being stopped.
    review: bool = False

    def __post_init__(self) -> None:
        tools = tuple(self.tools or filter(None, [self.tool]))
        vars(self).update(tools=tools, tool=self.tool if tools == (self.tool,) else "")

    @property
    def definition(self) -> Kind:
        return KINDS[self.kind]

    @property
    def judged(self) -> bool:
        return self.definition.judged

    @property
    def on_answer(self) -> bool:
        return not (self.tools or self.trajectory or self.definition.before_call)

    @property
    def guards_calls(self) -> bool:
        """A ban on the answer also applies to every text that a mutating call sends."""
        return self.on_answer and self.definition.bans and not self.answer_only

    @property
    def reads_calls(self) -> bool:
        return self.guards_calls or not self.on_answer

    @property
    def stops_reads(self) -> bool:
        """Enforced, it stops a call of a tool that it names even if that tool only reads."""
        return bool(self.tools and (self.judged or self.definition.in_context))

    @property
    def conditions(self) -> list[str]:
        return [*filter(None, [self.when, self.definition.in_context and self.value])]

    @property
    def reads_conversation(self) -> bool:
        return self.judged or bool(self.conditions)

    @property
    def reads_earlier_turns(self) -> bool:
        kind = self.definition
        looks_back = not conditions.variables_of(self.conditions).isdisjoint({"calls", "user"})
        return self.judged or looks_back or bool(kind.before_call and not kind.bans)

    @property
    def repairable(self) -> bool:
        return self.definition.repairable

    def stored(self) -> dict[str, Any]:
        fields = vars(self) | {"tools": [] if self.tool else list(self.tools)}
        return {name: value for name, value in fields.items() if value or name == "value"}

    def __str__(self) -> str:
        takes = self.definition.takes
        parts = self.value if len(takes.inputs) > 1 else [takes.shown(self.value)]
        tools, where = " or ".join(self.tools), ""
        when = self.when and f", when {clauses.described(self.when)}"
        if self.definition.in_context:
            return f"Before {tools or 'answering'}{when}: {clauses.described(self.value)}"
        if self.definition.before_call:
            where = tools and f", and likewise {tools}"
        elif tools:
            where = f", in {tools}’s {self.argument}" if self.argument else f", before each call of {tools}"
        return self.definition.says.format(*parts) + where + when


def parse(given: Any) -> Check:
    """Raises `Invalid` with a message that says what a check of that kind needs."""
    if not isinstance(given, dict) or not isinstance(given.get("kind"), str) or given["kind"] not in KINDS:
        raise Invalid(f"Give {{kind, value}} with a kind of {', '.join(KINDS)}.", "check")
    if unknown := given.keys() - Check.__dataclass_fields__.keys():
        raise Invalid(f"A check has no {shorten(', '.join(sorted(unknown)), 100)}.", "check")
    kind = KINDS[given["kind"]]
    try:
        tool, argument, replacement = (
            values.text(given[name]) if given.get(name) else ""
            for name in ("tool", "argument", "replacement")
        )
        check = Check(
            given["kind"],
            kind.takes.parse(given.get("value")),
            tool,
            argument,
            given.get("trajectory") is True,
            replacement,
            given.get("answer_only") is True,
            values.tools(given.get("tools") or ()),
            conditions.checked(given["when"]) if given.get("when") else "",
            review=given.get("review") is True,
        )
    except Invalid as problem:
        raise Invalid(problem.message, "check") from problem
    mistakes = {
        "Give `tool` or `tools`, and not both.": tool and check.tools != (tool,),
        "This kind looks at the calls themselves, not at an argument.": argument
        and (kind.before_call or kind.in_context),
        # Without an argument, a ban reads every text in the calls of its `tools`.
        "To check an argument, name both the tool and the argument.": not check.tools
        if argument
        else kind.in_text and (tool or (check.tools and not kind.bans)),
        "Only a judge can be pointed at the trajectory, and then not at an argument.": check.trajectory
        and (not kind.judged or check.tools),
        "Only a call can be sent to a reviewer, and this check looks at none.": check.review
        and (check.trajectory or not check.reads_calls),
        "Only forbidden words and matches can be replaced.": replacement and not kind.removes,
    }
    if mistake := next((message for message, made in mistakes.items() if made), None):
        raise Invalid(mistake, "check")
    return check
