"""A conversation written out for a model: whole if it fits, and otherwise the passages that matter most."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

from rules_app.language import sections
from rules_app.language.sections import Section
from runs_app.images import markers
from runs_app.runs.messages import exchanges
from runs_app.runs.records import StepRecord
from thrice.core.text import shorten

_SPEAKERS = {"system": "System prompt", "user": "User", "assistant": "Agent", "tool": "Result"}
KINDS = tuple(_SPEAKERS)
# Each kind of step has a share of the room, so that long tool results cannot crowd out the policy.
# What one kind does not need goes to the others.
_SHARES = {"system": 0.3, "user": 0.1, "assistant": 0.3, "tool": 0.3}
# A passage scores up to 1 for each of three queries, and up to 1 for being near a suspect step.
# The suspect steps themselves, the first request and the last answer outrank that.
_NEEDED = 5
_TITLES_NAMED = 8


@dataclass(frozen=True)
class Clues:
    """What is known of the failure."""

    # The positions at which something went wrong.
    suspects: Collection[int] = ()
    # What it was about, such as a tool's name or a user's complaint. This finds the instructions that apply.
    subject: str = ""
    # The ids and values that were involved. These find the results that decided the case.
    details: str = ""


@dataclass(frozen=True)
class Transcript:
    text: str
    # One sentence, or "" if it is whole.
    left_out: str = ""


@dataclass(frozen=True)
class _Passage:
    position: int
    kind: str
    section: Section
    # It is the start of its step, or of a call.
    opens: bool


class Conversation:
    """`steps` are by position. Those of a session's earlier turns have negative ones.

    Unless it is `numbered`, the text names no position.
    """

    def __init__(self, steps: dict[int, StepRecord], clues: Clues, *, numbered: bool = True) -> None:
        self._numbered = numbered
        self._steps, self._clues, self._suspects = steps, clues, sorted(set(clues.suspects) & steps.keys())
        positions = {id(step): position for position, step in steps.items()}
        # By the position of a result, the call that it answers.
        self._calls = {positions[id(result)]: call for call, result in exchanges(steps.values())}

    @cached_property
    def whole(self) -> str:
        steps = self._steps.items()
        return "\n\n".join(f"{self._label(at)}\n{''.join(_blocks(step)).strip()}" for at, step in steps)

    def within(self, tokens: int) -> Transcript:
        if markers.tokens(self.whole) <= tokens:
            return Transcript(self.whole)
        passages = self._passages()
        wanted = self._by_importance(passages)

        def cost(count: int) -> int:
            return markers.tokens(self._written(passages, set(wanted[:count])))

        kept = set(wanted[: max(bisect_right(range(len(wanted) + 1), tokens, key=cost) - 1, 0)])
        return Transcript(self._written(passages, kept), self._left_out(passages, kept))

    def agent_step(self, position: int | None) -> int | None:
        """The agent's step at that position, or the one that called for the result there."""
        if position is None or position < 0:
            return None
        if position in self._calls:
            return max(at for at, step in self._steps.items() if at < position and step.kind == "assistant")
        return position if position in self._steps and self._steps[position].kind == "assistant" else None

    def _label(self, position: int) -> str:
        step, place = self._steps[position], f"[Step {position}]" if position > 0 else "[Earlier turn]"
        speaker = _SPEAKERS[step.kind]
        if step.kind == "tool":
            speaker = f"{'Error from' if step.is_error else 'Result of'} {step.name or 'a tool'}"
        return f"{place} {speaker}:" if self._numbered else f"[{speaker}]"

    def _passages(self) -> list[_Passage]:
        found: list[_Passage] = []
        for position, step in self._steps.items():
            # A result is about whatever its call asked for, also in those of its parts that do not say so.
            about = (_call(self._calls[position])[:300],) if position in self._calls else ()
            for block in list(_blocks(step)) or [""]:
                if step.kind == "system" and block.strip():
                    cut = [(each.path, each.text) for each in sections.split(block)]
                else:
                    cut = [(about, part) for part in sections.parts(block)] or [((), "")]
                for index, (path, text) in enumerate(cut):
                    found.append(_Passage(position, step.kind, Section(len(found), path, text), index == 0))
        return found

    def _by_importance(self, passages: list[_Passage]) -> list[int]:
        """Their numbers. The kinds take turns, each as far as its share has come."""
        turns: dict[int, float] = {}
        for kind, share in _SHARES.items():
            own = [passage for passage in passages if passage.kind == kind]
            scores = self._scores(own)
            best = sorted((passage.section for passage in own), key=lambda each: -scores[each.number])
            spent = accumulate((markers.tokens(each.text) + 8 for each in best), initial=0)
            turns |= {each.number: before / share for each, before in zip(best, spent, strict=False)}
        return sorted(turns, key=turns.__getitem__)

    def _scores(self, passages: list[_Passage]) -> dict[int, float]:
        suspect = [self._steps[position] for position in self._suspects]
        details = "\n".join([self._clues.details, *("".join(_blocks(step))[:1000] for step in suspect)])
        asked = "\n".join(step.text[:1000] for step in self._steps.values() if step.kind == "user")
        own = [passage.section for passage in passages]
        matches = [_relevance(own, query) for query in (self._clues.subject, details, asked)]
        # With no suspect, the end is where a failure shows.
        marks = self._suspects or list(self._steps)[-1:]
        requests = [at for at, step in self._steps.items() if step.kind == "user"]
        answers = [at for at, step in self._steps.items() if step.kind == "assistant"]
        needed = {*self._suspects, *requests[:1], *answers[-1:]}
        scores = {}
        for passage in passages:
            number, after = passage.section.number, bisect_right(marks, passage.position)
            distance = min(abs(mark - passage.position) for mark in marks[max(after - 1, 0) : after + 1])
            scores[number] = sum(relevance[number] for relevance in matches)
            if passage.opens and passage.kind != "system":
                scores[number] += _NEEDED if passage.position in needed else 1 / (1 + distance / 4)
        return scores

    def _written(self, passages: list[_Passage], kept: set[int]) -> str:
        shown = {passages[number].position for number in kept}
        written = []
        stretches = groupby(passages, lambda passage: (passage.position in shown, passage.position < 0))
        for (is_shown, is_earlier), stretch in stretches:
            by_step = {at: list(own) for at, own in groupby(stretch, lambda passage: passage.position)}
            if is_shown:
                written += [f"{self._label(at)}\n{_abridged(own, kept)}" for at, own in by_step.items()]
            elif not self._numbered:
                written.append(f"[Left out: {len(by_step):,} message{'s' * (len(by_step) > 1)}]")
            elif is_earlier:
                written.append("[Left out: part of the earlier turns]")
            else:
                first, last = min(by_step), max(by_step)
                steps = f"step {first}" if first == last else f"steps {first} to {last}"
                written.append(f"[Left out: {steps}]")
        return "\n\n".join(written)

    def _left_out(self, passages: list[_Passage], kept: set[int]) -> str:
        shown = {passages[number].position for number in kept}
        cut = {passage.position for passage in passages if passage.section.number not in kept} & shown
        return (
            f"Of {len(self._steps):,} steps, it read {len(shown - cut):,} whole, {len(cut):,} in part "
            f"and {len(self._steps) - len(shown):,} not at all."
        )


def _blocks(step: StepRecord) -> Iterator[str]:
    """What was said, and then each call."""
    if step.text.strip():
        yield f"{step.text.strip()}\n"
    yield from (f"Calls {_call(call)}\n" for call in step.data.get("calls", []))


def _call(call: dict[str, str]) -> str:
    return f"{call['name']}({call['arguments']})"


def _relevance(own: Sequence[Section], query: str) -> dict[int, float]:
    """From 0 to 1, by section number."""
    ranked = sections.ranked(own, query)
    best = ranked[0][1] if ranked else 0
    return {section.number: score / (best or 1) for section, score in ranked}


def _abridged(passages: list[_Passage], kept: set[int]) -> str:
    written = []
    for is_kept, stretch in groupby(passages, lambda passage: passage.section.number in kept):
        own = [passage.section for passage in stretch]
        titles = [*dict.fromkeys(each.path[-1] for each in own if each.path)]
        if is_kept:
            written.append("".join(each.text for each in own).strip())
        elif passages[0].kind == "system" and titles:
            named = ", ".join(shorten(title, 40) for title in titles[:_TITLES_NAMED])
            written.append(f"[Left out: text under {named}{' and more' * (len(titles) > _TITLES_NAMED)}]")
        else:
            written.append(f"[Left out: {sum(len(each.text) for each in own):,} characters]")
    return "\n".join(written)
