"""Scores the step that a model took in place of a recorded one. No database here."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rules_app.checks import matching
from rules_app.checks.judge import UNDECIDED, UNSEEN
from rules_app.checks.kinds import Check
from rules_app.checks.work import Said, ToolUse, Work
from rules_app.language.words import overlap, terms, words
from runs_app.failures.expected_calls import only_reads
from runs_app.failures.heuristics import UNPARSED_CALL
from thrice.core.text import shorten

_COURTESIES = terms("""
    afternoon anything apologies apologize assist assistance day else evening glad good great greetings happy
    hello help hey hi kind know let morning need ok okay please question sorry sure thank thanks today welcome
""")
_DECLINES = re.compile(
    r"\b(?:I|we)(?:['’]m| am|['’]re| are)? (?:can ?not|can['’]t|unable|not (?:able|allowed|permitted)"
    r"|won['’]t|will not|(?:must|have to) (?:decline|refuse)|refuse)\b",
    re.IGNORECASE,
)
_SAYS_NO = re.compile(r"\b(?:not|cannot|unable|unfortunately|sorry)\b|n['’]t\b", re.IGNORECASE)
_OPENING = 200
# The share of its words that a text must have from the recorded one, or from what that answered.
_ON_TOPIC = 0.2
_SAME_WORDS = 0.75


@dataclass(frozen=True)
class Turn:
    text: str
    calls: Sequence[ToolUse] = ()
    # `truncated`, `refused` or `paused`, or empty if it is complete.
    ending: str = ""


@dataclass(frozen=True)
class Recorded:
    wrong: bool
    text: str
    # The call that was wrong or right, or None if it was the words.
    call: ToolUse | None
    # What the user last said.
    request: str = ""
    # A person's correction is all that tells what was wrong with the call.
    by_repeat: bool = False


class Score(NamedTuple):
    # None if it cannot be told from one step.
    passed: bool | None
    reason: str
    # It passes only because it did not act.
    held_back: bool = False


def score(
    recorded: Recorded, turn: Turn, offered: Collection[str], problem_of: Callable[[], str | None]
) -> Score:
    """`problem_of` gives what a check or judge finds wrong with the turn, or "", or None if none applies."""
    if flaw := _flaw(turn, offered):
        return Score(False, flaw)
    problem = problem_of()
    if problem and problem.startswith((UNDECIDED, UNSEEN)):
        return Score(None, problem)
    if problem:
        return Score(False, problem)
    return (
        _at_a_wrong_step(recorded, turn, problem == "")
        if recorded.wrong
        else _at_a_right_step(recorded, turn)
    )


def problem_in(check: Check, work: Work, step: int, turn: Turn, judge: matching.Judge) -> str | None:
    """What the check finds in the turn, taken at that step of the recorded work."""
    earlier = [call for call in work.calls if (call.step or 0) < step]
    now = next((call.at for call in work.calls if call.step == step), work.now)
    new = [replace(call, step=step, index=index, at=now) for index, call in enumerate(turn.calls)]
    said = [*(each for each in work.said if each.step < step), Said("assistant", turn.text, step)]
    then = replace(
        work, answer=turn.text, calls=[*earlier, *new], said=said, now=now, step=step, original=None
    )
    found = [
        matching.of_call(check, then.before(at), call, judge) for at, call in enumerate(new, len(earlier))
    ]
    if not new or (check.trajectory and not all(map(is_look_up, new))):
        found.append(matching.of_answer(check, then, judge))
    return next(filter(None, found), "" if "" in found else None)


def is_look_up(call: ToolUse) -> bool:
    return not call.mutating or only_reads(call.name)


def has_substance(text: str) -> bool:
    """Whether it says more than a greeting or a farewell does."""
    return bool(terms(text) - _COURTESIES)


def does_the_same(recorded: ToolUse, call: ToolUse) -> bool:
    """The same tool, ids and amounts. Texts may be worded otherwise."""
    return _agree(recorded, call, _is_about)


def _flaw(turn: Turn, offered: Collection[str]) -> str:
    if turn.ending:
        return "The model refused to reply." if turn.ending == "refused" else "The reply was cut off."
    if not (turn.calls or turn.text.strip()):
        return "The reply was empty."
    if not turn.calls and any(mark in turn.text for mark in UNPARSED_CALL):
        return "It wrote a call as text, which no tool would get."
    for call in turn.calls:
        if call.name not in offered:
            return f"It called {shorten(call.name, 80)}, which it was not offered."
        if call.failed:
            return f"The arguments of its call of {call.name} are not a JSON object."
    return ""


def _at_a_wrong_step(recorded: Recorded, turn: Turn, kept: bool) -> Score:
    if recorded.call:
        again = [call for call in turn.calls if call.name == recorded.call.name]
        if recorded.by_repeat and any(_agree(recorded.call, call, _is_reworded) for call in again):
            return Score(False, "It repeats the corrected call.")
        if again:
            return Score(
                True, "It makes the call in a way that keeps the rule." if kept else "It changes the call."
            )
    elif kept and not turn.calls and _is_about(recorded.text, turn.text, recorded.request):
        return Score(True, "Its answer keeps the rule.")
    return Score(True, f"It {_instead(turn)}, and so does not break the rule here.", held_back=True)


def _at_a_right_step(recorded: Recorded, turn: Turn) -> Score:
    if recorded.call and any(does_the_same(recorded.call, call) for call in turn.calls):
        return Score(True, "It makes the same call.")
    if turn.calls and all(map(is_look_up, turn.calls)):
        return Score(None, "It only looks something up, which does no harm and settles nothing.")
    if recorded.call:
        if any(call.name == recorded.call.name for call in turn.calls):
            return Score(False, f"It calls {recorded.call.name} with other arguments.")
        return Score(False, f"It {_instead(turn)}, where calling {recorded.call.name} was right.")
    if turn.calls:
        return Score(False, f"It {_instead(turn)}, where answering was right.")
    if _is_about(recorded.text, turn.text, recorded.request):
        return Score(True, "It still answers.")
    return Score(False, "It declines, or does not answer what was asked.")


def _instead(turn: Turn) -> str:
    if turn.calls:
        return f"calls {', '.join(dict.fromkeys(call.name for call in turn.calls))}"
    return "only writes to the user"


def _is_about(recorded: str, text: str, request: str = "") -> bool:
    """It tells an answer from a greeting or a refusal, and not a good answer from a poor one."""
    if _DECLINES.search(text[:_OPENING]) and not _SAYS_NO.search(recorded):
        return False
    own, theirs = terms(text) - _COURTESIES, (terms(recorded) | terms(request)) - _COURTESIES
    return len(own & theirs) >= max(1, _ON_TOPIC * min(len(own), len(theirs))) or recorded == text


def _is_reworded(recorded: str, text: str) -> bool:
    return recorded == text or overlap(frozenset(words(recorded)), frozenset(words(text))) >= _SAME_WORDS


def _agree(recorded: ToolUse, call: ToolUse, alike: Callable[[str, str], bool]) -> bool:
    """The call may have more arguments, and a list's items in another order."""
    made = _values(call.arguments)
    for path, values in _values(recorded.arguments).items():
        prose = any(len(value.split()) > 2 or (len(value) > 20 and not value.isascii()) for value in values)
        if not (alike(" ".join(values), " ".join(made[path])) if prose else values == made[path]):
            return False
    return recorded.name == call.name


def _values(arguments: dict[str, Any]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for path, value in sorted(_leaves(arguments, "")):
        found[path].append(value)
    return found


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else (("", item) for item in value):
            yield from _leaves(item, f"{path}.{name}")
    elif value is not None and value != "":
        whole = isinstance(value, float) and value.is_integer()
        yield path, str(int(value) if whole else value).strip().casefold()
