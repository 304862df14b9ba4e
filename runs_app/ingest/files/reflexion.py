"""Reflexion trial logs: a file per trial, each listing every task's result and its reflections so far."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, NamedTuple

from runs_app.ingest.files.documents import Entry, Problem
from runs_app.runs.blocks import as_text
from runs_app.runs.messages import as_key
from runs_app.runs.records import MAX_ATTEMPTS, MAX_REFLECTIONS, AttemptRecord, RunRecord
from runs_app.runs.scores import UNIT
from thrice.core.text import fingerprint

_NUMBER = re.compile(r"trial\D?(\d{1,9})|(\d{1,9})\D*$", re.IGNORECASE)


def number_in(file: str) -> int | None:
    found = _NUMBER.search(PurePath(file).stem)
    return int(found[1] or found[2]) if found else None


class Result(NamedTuple):
    """One task in one trial."""

    where: str
    name: str
    passed: bool
    memory: tuple[str, ...]


@dataclass(frozen=True)
class Trial:
    file: str
    results: list[Result]
    # The first result of each name.
    named: dict[str, Result]
    problems: list[Problem]
    number: int
    # How many trials before it are to be worked out from its memory.
    implied: int = 0

    @property
    def series(self) -> str:
        """Shared by the files of one experiment: the same folder, and the same name but for the number."""
        path = PurePath(self.file)
        return str(path.with_name(_NUMBER.sub("*", path.stem, count=1)))


def recognises(entries: Iterable[Entry | Problem]) -> bool:
    return any(isinstance(entry, Entry) and _is_result(entry.value) for entry in entries)


def results(entries: Iterable[Entry | Problem]) -> Iterator[Result | Problem]:
    for entry in entries:
        if isinstance(entry, Problem):
            yield entry
        elif not _is_result(value := entry.value):
            yield Problem(
                entry.where, "A result needs a `name`, a `memory` list and true or false in `is_success`."
            )
        elif len(value["memory"] or []) > MAX_REFLECTIONS:
            yield Problem(entry.where, f"A run may have {MAX_REFLECTIONS:,} reflections at most.")
        else:
            # Each trial repeats the reflections of those before it, and one copy is enough.
            memory = tuple(sys.intern(text) for text in map(as_text, value["memory"] or []) if text.strip())
            yield Result(entry.where, as_key(value["name"]), bool(value["is_success"]), memory)


def trial(file: str, items: Iterable[Result | Problem]) -> Trial:
    made = Trial(file, [], {}, [], number_in(file) or 0)
    for item in items:
        if isinstance(item, Problem):
            made.problems.append(item)
            continue
        made.results.append(item)
        if made.named.setdefault(item.name, item) is not item:
            made.problems.append(
                Problem(item.where, f"{item.name} appears twice in this trial; the first was kept.")
            )
    return made


def read(trials: list[Trial]) -> Iterator[RunRecord | Problem]:
    """One run a task, with one attempt a trial until the task is solved."""
    first, *later = sorted(trials, key=lambda trial: trial.number)
    trials = [_from_the_start(first, alone=not later), *later]
    if problem := _incomplete(trials):
        yield problem
        return
    first = trials[0]
    opening = first.results
    if first.implied:
        opening = [_as_of(0, result) for result in first.named.values()]
    # The first trial names the experiment, so that its later trials extend these runs and another's do not.
    experiment = fingerprint(sorted(result[1:] for result in opening))
    for trial in trials:
        yield from trial.problems
    numbers = [*range(first.implied), *(trial.number for trial in trials)]
    for name in dict.fromkeys(name for trial in trials for name in trial.named):
        given = [trial.named.get(name) for trial in trials]
        earlier = [given[0] and _as_of(number, given[0]) for number in range(first.implied)]
        run = RunRecord(name, [], task_key=name, identity=fingerprint(experiment, name))
        yield from _attempts(run, [*earlier, *given], numbers)
        if run.attempts:
            yield run


def _attempts(run: RunRecord, history: list[Result | None], numbers: list[int]) -> Iterator[Problem]:
    """Gives the run its attempts from its result in each trial."""
    remembered: tuple[str, ...] = ()
    for tried, result in enumerate(history):
        if result is None:
            continue
        if not (run.attempts and run.attempts[-1].passed):
            if len(run.attempts) < tried:
                said = f"Trial {numbers[len(run.attempts)]} has no result for {result.name}"
                yield Problem(result.where, f"{said}, so its later ones are left out.")
                return
            run.attempts.append(AttemptRecord(score=float(result.passed), scale=UNIT))
        run.attempts[-1].reflections += _new(result.memory, remembered)
        remembered = result.memory


def _from_the_start(first: Trial, *, alone: bool) -> Trial:
    """The trials before the first one given are implied, if it has a reflection for every failure."""
    last = max((len(result.memory) + result.passed for result in first.results), default=0) - 1
    whole = all(result.passed or len(result.memory) == last + 1 for result in first.results)
    misnumbered = first.number != last and (_names_a_trial(first) or not alone)
    if misnumbered or not whole or not 0 < last < MAX_ATTEMPTS:
        return first
    return replace(first, number=last, implied=last)


def _as_of(number: int, result: Result) -> Result:
    return result._replace(passed=len(result.memory) <= number, memory=result.memory[: number + 1])


def _names_a_trial(trial: Trial) -> bool:
    """Any other number in a file's name may be a date or a seed."""
    found = _NUMBER.search(PurePath(trial.file).stem)
    return bool(found and found[1])


def _is_result(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and bool(as_text(value.get("name")).strip())
        and "memory" in value
        and isinstance(value["memory"], list | None)
        and value.get("is_success") in (True, False)
    )


def _new(memory: tuple[str, ...], before: tuple[str, ...]) -> tuple[str, ...]:
    """What follows the overlap, since memory is cumulative but may be a window of the last few."""
    overlap = next(
        size for size in range(len(before), -1, -1) if before[len(before) - size :] == memory[:size]
    )
    return memory[overlap:]


def _incomplete(trials: list[Trial]) -> Problem | None:
    """Attempts are counted by trial, so a missing or doubled trial would give a wrong curve."""
    first = trials[0]
    # Some logs count their trials from 1.
    remembers = any(len(result.memory) > 1 for result in first.results)
    starts_late = not first.implied and _names_a_trial(first) and (first.number > 1 or remembers)
    for expected, trial in enumerate(trials, 0 if starts_late else first.number):
        if trial.number < expected:
            return Problem(
                trial.file, f"Trial {trial.number} is given twice. Import one experiment at a time."
            )
        if trial.number > expected:
            return Problem(
                trial.file, f"Trial {expected} of this log is missing. Import all its trials together."
            )
    return None
