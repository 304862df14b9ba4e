"""Finds the files to import, detects the format of each, and has that format's module read its runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeVar

from runs_app.ingest.files import (
    claude_code,
    documents,
    exported,
    programming,
    reflexion,
    scales,
    swe_agent,
    traces,
    transcripts,
)
from runs_app.ingest.files.documents import MOST_BAD_IN_A_ROW, Entry, Problem, plain
from runs_app.ingest.files.spools import Spool
from runs_app.runs.records import RunRecord
from runs_app.runs.scores import Scale
from thrice.core.errors import Invalid, Refusal
from thrice.core.text import decode, encoding_warnings

MAX_FILE_BYTES = 256 * 1024 * 1024
TOO_LARGE = "An imported file may be 256 MB at most."
SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")
# A file's format is told from its first records: so many, or as many as reach this length.
_HEAD_RECORDS, _HEAD_LENGTH = 1000, 4 * 1024**2
# Validates a run and returns it as it is to be stored, or raises a `Refusal`.
Check = Callable[[RunRecord], RunRecord]
T = TypeVar("T")


@dataclass(frozen=True)
class File:
    name: str
    size: int
    read: Callable[[], bytes]


@dataclass(frozen=True)
class Batch:
    """What came out of one file, or one set of trial files, and how many bytes went in."""

    items: Iterator[RunRecord | Problem]
    runs: int
    problems: int
    size: int
    # For Reflexion's trial files, to whose runs a later import can add attempts: the same runs, as often as
    # they are gone through.
    experiment: Iterable[RunRecord | Problem] = ()


def gather(paths: Sequence[Path]) -> tuple[list[File], list[Path]]:
    """The files named and the JSON files in the folders named, and the other files in those folders."""
    wanted: dict[Path, Path] = {}
    ignored: list[Path] = []
    for path in paths:
        if not path.exists():
            raise Invalid(f"{path} does not exist.")
        for found in sorted(path.rglob("*")) if path.is_dir() else [path]:
            hidden = any(part.startswith(".") for part in found.relative_to(path).parts)
            if found == path or (found.is_file() and not hidden and found.suffix.lower() in SUFFIXES):
                wanted.setdefault(found.resolve(), found)
            elif found.is_file() and not hidden:
                ignored.append(found)
    if not wanted:
        raise Invalid(f"There is no {', '.join(SUFFIXES)} file in {', '.join(map(str, paths))}.")
    return [File(str(path), path.stat().st_size, path.read_bytes) for path in wanted.values()], ignored


def read(
    files: Sequence[File], check: Check, warn: Callable[[str], None], scale: Scale | None = None
) -> Iterator[Batch]:
    """Reflexion's trial files come last, since one experiment's runs are spread over several of them."""
    series: dict[str, list[tuple[reflexion.Trial, int]]] = {}
    for file in files:
        entries = _entries(file, warn)
        head = _head(entries) or [Problem(file.name, "The file holds no records.")]
        if reflexion.recognises(plain(head)):
            trial = reflexion.trial(
                file.name, _until_hopeless(file.name, reflexion.results(plain(chain(head, entries))))
            )
            series.setdefault(trial.series, []).append((trial, file.size))
            continue
        scores = scales.Scores(scale)
        batch = _batch(file.name, _records(file.name, head, chain(head, entries), check), file.size, scores)
        # They hold the file's text.
        del head, entries
        if scores.warning:
            warn(f"{file.name}: {scores.warning}")
        yield batch
    for name, trials in series.items():
        items = (_checked(name, item, check) for item in reflexion.read([trial for trial, _ in trials]))
        yield _batch(name, items, sum(size for _, size in trials), None)


def _batch(name: str, items: Iterable[RunRecord | Problem], size: int, scores: scales.Scores | None) -> Batch:
    """Reads to the end first, since any record can show the scale of the scores. An experiment has none."""
    spool, runs, problems = Spool[RunRecord | Problem](), 0, 0
    for item in _until_hopeless(name, items):
        spool.append(item)
        runs, problems = runs + isinstance(item, RunRecord), problems + isinstance(item, Problem)
        if scores and isinstance(item, RunRecord):
            scores.note(item)
    settled = (scores.settle(item) if scores and isinstance(item, RunRecord) else item for item in spool)
    return Batch(settled, runs, problems, size, () if scores else spool)


def _until_hopeless(name: str, items: Iterable[T | Problem]) -> Iterator[T | Problem]:
    bad = 0
    for item in items:
        if (bad := bad + 1 if isinstance(item, Problem) else 0) > MOST_BAD_IN_A_ROW:
            said = (
                f"{MOST_BAD_IN_A_ROW:,} records in a row were rejected, so the rest of the file was left out."
            )
            yield Problem(name, said)
            return
        yield item


def _entries(file: File, warn: Callable[[str], None]) -> Iterator[Entry | Problem]:
    if file.size > MAX_FILE_BYTES:
        yield Problem(file.name, TOO_LARGE)
        return
    try:
        yield from documents.entries(file.name, _text(file, warn))
    except OSError as error:
        yield Problem(file.name, f"It cannot be read: {error.strerror}.")
    except Invalid as error:
        yield Problem(file.name, error.message)


def _head(entries: Iterator[Entry | Problem]) -> list[Entry | Problem]:
    head, length = [], 0
    for entry in entries:
        head.append(entry)
        length += entry.size if isinstance(entry, Entry) else 0
        if len(head) == _HEAD_RECORDS or length > _HEAD_LENGTH:
            break
    return head


def _text(file: File, warn: Callable[[str], None]) -> str:
    data = file.read()
    for warning in encoding_warnings(data):
        warn(f"{file.name}: {warning}")
    return decode(data)


def _records(
    name: str, head: list[Entry | Problem], entries: Iterable[Entry | Problem], check: Check
) -> Iterator[RunRecord | Problem]:
    """In some formats a run is spread over the file, and in the others each record is one."""
    if traces.recognises(head):
        return (_checked(name, item, check) for item in traces.read(name, entries))
    if claude_code.recognises(plain(head)):
        return (_checked(name, item, check) for item in claude_code.read(name, plain(entries)))
    return (_record(name, entry, check) for entry in plain(transcripts.split(name, head, entries)))


def _record(name: str, entry: Entry | Problem, check: Check) -> RunRecord | Problem:
    if isinstance(entry, Problem):
        return entry
    value = entry.value
    try:
        if swe_agent.recognises(value):
            return check(swe_agent.read(value, name))
        reader = next((each for each in (exported, programming) if each.recognises(value)), transcripts)
        return check(reader.read(value))
    except Refusal as refusal:
        return Problem(entry.where, refusal.message)


def _checked(where: str, item: RunRecord | Problem, check: Check) -> RunRecord | Problem:
    try:
        return item if isinstance(item, Problem) else check(item)
    except Refusal as refusal:
        return Problem(where, refusal.message)
