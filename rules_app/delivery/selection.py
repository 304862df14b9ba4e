"""Chooses the rules for a task and words them for the prompt. No database here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import chain
from typing import Any

from rules_app.checks.kinds import Check
from rules_app.language.headings import as_label, under
from rules_app.language.ngrams import rank
from rules_app.rollouts.sides import ALL, Side, Split
from runs_app.runs.records import task_key_for
from thrice.core.text import estimate_tokens

DEFAULT_BUDGET = 4000
DEFAULT_EXAMPLES = 2
# Why a rule is left out. Receipts store the code.
OVER_BUDGET, EXPIRED, OTHER_TAGS = "over_budget", "expired", "other_tags"
TRUNCATED = "truncated"
HELD_OUT, NO_TASK_KEY = "held_out", "no_task_key"
# By the side of a rollout.
NOT_GIVEN = {"without": HELD_OUT, "none": NO_TASK_KEY}
REASONS = {
    OVER_BUDGET: "over the token budget",
    EXPIRED: "expired",
    OTHER_TAGS: "meant for other tags",
    TRUNCATED: "the server cut the prompt short",
    HELD_OUT: "held out of its rollout",
    NO_TASK_KEY: "in a rollout, and no task was named",
}

_HEADINGS = {
    False: "# Rules\nYour team wrote these rules. Follow every one.",
    True: "# Learned rules\nFollow these too. If one conflicts with your team's rules, theirs win.",
}


@dataclass(frozen=True)
class RuleSnapshot:
    """One version of a rule as plain data: what a prompt shows, and what a run is checked against.

    A pattern's draft or a check that is being back-tested has no stored rule, and its id is 0.
    """

    id: int
    version: int
    text: str
    date: date = date.min
    tags: Sequence[str] = ()
    pinned: bool = False
    learned: bool = False
    expired: bool = False
    check: Check | None = None
    enforce: bool = False
    fix: bool = False
    heading: str = ""
    globs: Sequence[str] = ()
    share: int = ALL
    # The run was not given it, so its check is only there to compare with.
    held_out: bool = False
    # The primary key of its version, if that was at hand.
    version_id: int | None = field(default=None, compare=False)

    @property
    def judged(self) -> bool:
        return self.check is not None and self.check.judged

    @property
    def sends_to_review(self) -> bool:
        return self.check is not None and self.check.review

    @property
    def full_text(self) -> str:
        return under(self.heading, self.text)

    @cached_property
    def lead_in(self) -> str:
        """The line that the rule is listed under in a prompt, if it has globs or a heading."""
        files = ", ".join(f"`{glob}`" for glob in self.globs)
        said = ". ".join(filter(None, [files and f"Only for the files {files}", self.heading]))
        return said and f"- {as_label(said)}"

    @property
    def list_key(self) -> tuple[object, ...]:
        """Rules with the same key are listed together, so that their lead-in is said and paid for once."""
        return *place_in_prompt(self)[:-1], self.lead_in

    @property
    def line(self) -> str:
        # Indented, so that a rule of several lines stays one item.
        indent = "  " if self.lead_in else ""
        return f"{indent}- [{self.date}] " + self.text.replace("\n", f"\n{indent}  ")

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(self.line)

    def side(self, split: Split) -> Side | None:
        """None unless it is in a rollout."""
        return split.side(self.id, self.version, self.share) if self.share < ALL else None

    def is_for(self, tags: Collection[str]) -> bool:
        return not self.tags or not set(self.tags).isdisjoint(tags)

    def stored(self) -> dict[str, Any]:
        """What a trial's run keeps in order to be scored, however the rule is edited in the meantime."""
        check = self.check and self.check.stored()
        text = self.full_text
        return {"id": self.id, "text": text, "check": check, "enforce": self.enforce, "fix": self.fix}

    @classmethod
    def from_stored(cls, kept: dict[str, Any]) -> "RuleSnapshot":
        check = kept["check"] and Check(**kept["check"])
        return cls(kept["id"], 0, kept["text"], check=check, enforce=kept["enforce"], fix=kept["fix"])


@dataclass
class Selection:
    rules: list[RuleSnapshot] = field(default_factory=list)
    omitted: list[tuple[RuleSnapshot, str]] = field(default_factory=list)
    out_of_scope: list[tuple[RuleSnapshot, str]] = field(default_factory=list)
    # The task's side in each rollout, and the hash that chose them.
    sides: list[Side] = field(default_factory=list)
    draw: int | None = None

    @property
    def checked(self) -> list[RuleSnapshot]:
        """What `checks_for` will read from this selection's receipt."""
        cut = [rule for rule, why in self.omitted if why == OVER_BUDGET]
        held_out = [
            replace(rule, held_out=True, enforce=False, fix=False)
            for rule, why in self.omitted
            if why == HELD_OUT
        ]
        return sorted(
            (rule for rule in (*self.rules, *cut, *held_out) if rule.check), key=lambda rule: rule.id
        )

    @property
    def tokens(self) -> int:
        lead_ins = {rule.list_key: rule.lead_in for rule in self.rules}
        return sum(rule.tokens for rule in self.rules) + sum(map(estimate_tokens, lead_ins.values()))

    @property
    def prompt(self) -> str:
        sections: dict[bool, list[str]] = {learned: [] for learned in _HEADINGS}
        for rules in _lists(self.rules):
            sections[rules[0].learned] += filter(None, [rules[0].lead_in, *(rule.line for rule in rules)])
        return "\n\n".join(
            "\n".join([_HEADINGS[learned], *lines]) for learned, lines in sections.items() if lines
        )


def divide(rules: Sequence[RuleSnapshot], split: Split) -> Selection:
    """Leaves out those that are in a rollout, unless the task is on the side that gets them."""
    selection = Selection()
    for rule in rules:
        if side := rule.side(split):
            selection.sides.append(side)
            selection.draw = split.draw
        if side and side["side"] in NOT_GIVEN:
            selection.omitted.append((rule, NOT_GIVEN[side["side"]]))
        else:
            selection.rules.append(rule)
    return selection


def select(
    candidates: Sequence[RuleSnapshot],
    task: str,
    tags: Collection[str],
    budget: int,
    split: Split | None = None,
) -> Selection:
    """Whole rules while they fit: pinned ones, then people's, then learned ones, each by relevance."""
    in_scope = [rule for rule in candidates if rule.is_for(tags)]
    selection = divide([rule for rule in in_scope if not rule.expired], split or Split.of(task_key_for(task)))
    selection.out_of_scope = [(rule, OTHER_TAGS) for rule in candidates if not rule.is_for(tags)]
    selection.omitted += [(rule, EXPIRED) for rule in in_scope if rule.expired]
    fitting, selection.rules = selection.rules, []
    if Selection(fitting).tokens > budget:
        fitting = [fitting[index] for index, _ in rank(task, [rule.full_text for rule in fitting])]
    opened = set()
    for rule in sorted(fitting, key=lambda rule: (not rule.pinned, rule.learned)):
        cost = rule.tokens + (0 if rule.list_key in opened else estimate_tokens(rule.lead_in))
        if cost <= budget:
            selection.rules.append(rule)
            opened.add(rule.list_key)
            budget -= cost
        else:
            selection.omitted.append((rule, OVER_BUDGET))
    selection.rules = list(chain(*_lists(sorted(selection.rules, key=place_in_prompt))))
    return selection


def _lists(rules: Sequence[RuleSnapshot]) -> list[list[RuleSnapshot]]:
    lists: dict[tuple[object, ...], list[RuleSnapshot]] = {}
    for rule in rules:
        lists.setdefault(rule.list_key, []).append(rule)
    return list(lists.values())


def place_in_prompt(rule: RuleSnapshot) -> tuple[bool, bool, bool, int]:
    """It does not depend on the task, so that providers' caches hit."""
    return rule.learned, not rule.pinned, bool(rule.tags), rule.id
