"""Detects each file's format and reads it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runs_app.ingest.files import (
    claude_code,
    documents,
    exported,
    programming,
    reflexion,
    swe_agent,
    traces,
    transcripts,
)
from runs_app.ingest.files.documents import Problem
from runs_app.runs.records import RunRecord
from thrice.core.errors import Invalid, Refusal
from thrice.core.text import decode

MAX_FILE_BYTES = 256 * 1024 * 1024
TOO_LARGE = "An imported file may be 256 MB at most."
SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")
Check = Callable[[RunRecord], RunRecord]


@dataclass(frozen=True)
class File:
    name: str
    size: int
    read: Callable[[], bytes]


@dataclass(frozen=True)
class Batch:
    """What came out of one file, or one set of trial files, and how many bytes went in."""

    items: list[RunRecord | Problem]
    size: int
    # Trial files, whose runs a later import can extend.
    is_experiment: bool = False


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


def read(files: Sequence[File], check: Check) -> Iterator[Batch]:
    series: dict[str, list[tuple[reflexion.Trial, int]]] = {}
    for file in files:
        entries = _entries(file)
        if reflexion.recognises(entries):
            trial = reflexion.Trial(file.name, entries, reflexion.number_in(file.name) or 0)
            series.setdefault(trial.series, []).append((trial, file.size))
        else:
            yield Batch(_records(file.name, entries, check), file.size)
    for name, trials in series.items():
        items = reflexion.read([trial for trial, _ in trials])
        checked = [item if isinstance(item, Problem) else _checked(name, item, check) for item in items]
        yield Batch(checked, sum(size for _, size in trials), is_experiment=True)


def _entries(file: File) -> list[documents.Entry | Problem]:
    if file.size > MAX_FILE_BYTES:
        return [Problem(file.name, TOO_LARGE)]
    try:
        text = decode(file.read())
    except OSError as error:
        return [Problem(file.name, f"It cannot be read: {error.strerror}.")]
    entries = documents.entries(file.name, text)
    return entries or [Problem(file.name, "The file holds no records.")]


def _records(name: str, entries: list[documents.Entry | Problem], check: Check) -> list[RunRecord | Problem]:
    """In some formats a run is spread over the file, and in the others each record is one."""
    for spread in (traces, claude_code):
        if spread.recognises(entries):
            items = spread.read(name, entries)
            return [item if isinstance(item, Problem) else _checked(name, item, check) for item in items]
    return [_record(name, entry, check) for entry in transcripts.split(name, entries)]


def _record(name: str, entry: documents.Entry | Problem, check: Check) -> RunRecord | Problem:
    if isinstance(entry, Problem):
        return entry
    value = entry.value
    try:
        if swe_agent.recognises(value):
            return _checked(entry.where, swe_agent.read(value, name), check)
        reader = next((each for each in (exported, programming) if each.recognises(value)), transcripts)
        return _checked(entry.where, reader.read(value), check)
    except Refusal as refusal:
        return Problem(entry.where, refusal.message)


def _checked(where: str, record: RunRecord, check: Check) -> RunRecord | Problem:
    try:
        return check(record)
    except Refusal as refusal:
        return Problem(where, refusal.message)
