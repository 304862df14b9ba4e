"""Finds the files to import, detects the format of each, and has that format's module read its runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from runs_app.ingest.files import (
    atif,
    claude_code,
    documents,
    exported,
    langfuse,
    programming,
    reflexion,
    rows,
    scales,
    session_logs,
    side_files,
    swe_agent,
    traces,
    transcripts,
)
from runs_app.ingest.files.codex import Codex
from runs_app.ingest.files.columns import NO_CHOICES, Choices
from runs_app.ingest.files.cursor import Cursor
from runs_app.ingest.files.documents import MOST_BAD_IN_A_ROW, Entry, NoLog, NoMessages, Problem, plain
from runs_app.ingest.files.gemini import Gemini
from runs_app.ingest.files.openclaw import OpenClaw
from runs_app.ingest.files.spools import Spool
from runs_app.ingest.files.tables import Table
from runs_app.runs.records import RunRecord
from runs_app.runs.scores import Scale
from thrice.core.errors import Invalid, Refusal
from thrice.core.text import decode, encoding_warnings

MAX_FILE_BYTES = 256 * 1024 * 1024
TOO_LARGE = "An imported file may be 256 MB at most."
SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj", *rows.SUFFIXES)
_LOGS = (Codex, Gemini, OpenClaw, Cursor)
_NO_FORMAT = (
    "This is neither a chat transcript nor another log that Thrice imports, so it was read as a table."
)
_SIDE_FILE = "It is a side file of a coding agent, and holds no conversation."
# A file's format is told from its first records: so many, or as many as reach this length.
_HEAD_RECORDS, _HEAD_LENGTH = 1000, 4 * 1024**2
# Validates a run and returns it as it is to be stored, or raises a `Refusal`.
Check = Callable[[RunRecord], RunRecord]
Warn = Callable[[str], None]
Entries = Iterable[Entry | Problem]
Reader = Callable[[Entries], Iterator[RunRecord | Problem]]
T = TypeVar("T")


@dataclass(frozen=True)
class File:
    name: str
    size: int
    read: Callable[[], bytes]
    # Its path in the folder that it was found in, unless it was named outright.
    within: Path | None = None

    @property
    def is_likely_aside(self) -> bool:
        return side_files.is_likely(self.within) if self.within else side_files.has_the_name(self.name)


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
    # A file that is no log, and whose being among the others is no error.
    skipped: Problem | None = None


@dataclass
class _Format:
    read: Reader
    # An agent's own log, which has side files around it.
    is_log: bool = False
    table: Table | None = None


def gather(paths: Sequence[Path]) -> tuple[list[File], list[Path]]:
    """The files named and those in the folders named that may hold runs, and the folders' other files."""
    wanted: dict[Path, File] = {}
    ignored: list[Path] = []
    for path in paths:
        if not path.exists():
            raise Invalid(f"{path} does not exist.")
        for found in sorted(path.rglob("*")) if path.is_dir() else [path]:
            within = None if found == path else found.relative_to(path)
            if within and (not found.is_file() or any(part.startswith(".") for part in within.parts)):
                continue
            # OpenClaw renames a session that was reset.
            if not within or found.suffix.lower() in SUFFIXES or ".jsonl.reset." in found.name:
                file = File(str(found), found.stat().st_size, found.read_bytes, within)
                wanted.setdefault(found.resolve(), file)
            else:
                ignored.append(found)
    if not wanted:
        raise Invalid(f"There is no {', '.join(SUFFIXES)} file in {', '.join(map(str, paths))}.")
    return list(wanted.values()), ignored


def read(
    files: Sequence[File], check: Check, warn: Warn, scale: Scale | None = None, choices: Choices = NO_CHOICES
) -> Iterator[Batch]:
    """Reflexion's trial files come last, since one experiment's runs are spread over several of them.

    So do the files that are no log, since they are no error if there are an agent's logs beside them.
    """
    series: dict[str, list[tuple[reflexion.Trial, int]]] = {}
    strays: list[tuple[File, NoLog]] = []
    results = {path.parent: file for file in files if (path := Path(file.name)).name == "result.json"}
    beside_logs = False
    for file in sorted(files, key=lambda file: file.is_likely_aside):
        entries = _entries(file, warn, choices)
        head = _head(entries) or [NoLog(file.name, "The file holds no records.")]
        if reflexion.recognises(plain(head)):
            trial = reflexion.trial(
                file.name, _until_hopeless(file.name, reflexion.results(plain(chain(head, entries))))
            )
            series.setdefault(trial.series, []).append((trial, file.size))
            continue
        found = _format(file.name, head, check, scale, choices)
        if beside_logs and file.within and file.is_likely_aside and not found.is_log:
            strays.append((file, NoLog(file.name, _SIDE_FILE)))
            continue
        beside_logs |= found.is_log
        scores = scales.Scores(found.table.scale, rated=True) if found.table else scales.Scores(scale)
        items = found.read(chain(head, entries))
        if (path := Path(file.name)).match(atif.IN_A_TRIAL) and (result := results.get(path.parent.parent)):
            items = _judged(items, result, check)
        batch = _batch(file.name, items, file.size, scores)
        for warning in filter(None, (scores.warning, found.table and found.table.warning)):
            warn(f"{file.name}: {warning}")
        # They hold the file's text.
        del head, entries, found, items
        if not batch.runs and batch.problems == 1 and isinstance(only := next(batch.items), Problem):
            if isinstance(only, NoLog):
                strays.append((file, only))
                continue
            batch = replace(batch, items=iter([only]))
        yield batch
    for name, trials in series.items():
        items = (_checked(name, item, check) for item in reflexion.read([trial for trial, _ in trials]))
        yield _batch(name, items, sum(size for _, size in trials), None)
    yield from (_stray(file, problem, beside_logs) for file, problem in strays)


def first_table(file: File, choices: Choices, scale: Scale | None) -> Table | None:
    """The file's first rows, if it is a table."""
    head = _head(entries := _entries(file, lambda _: None, choices))
    if reflexion.recognises(plain(head)):
        return None
    table = _format(file.name, head, lambda record: record, scale, choices).table
    if not table or (table.refusal and (file.is_likely_aside or len(table.cells) < 2)):
        return None
    table.is_partial = len(table.head) == _HEAD_RECORDS or next(entries, None) is not None
    return table


def _judged(
    items: Iterator[RunRecord | Problem], result: File, check: Check
) -> Iterator[RunRecord | Problem]:
    """The first run is the trial's, and any others are its sub-agents'."""
    said = next(_entries(result, lambda _: None, NO_CHOICES), None)
    for item in islice(items, 1):
        if isinstance(item, RunRecord) and isinstance(said, Entry):
            yield _checked(result.name, atif.judged(item, said.value), check)
        else:
            yield item
    yield from items


def _stray(file: File, problem: NoLog, beside_logs: bool) -> Batch:
    is_known = side_files.has_the_name(file.name)
    problem = NoLog(file.name, _SIDE_FILE) if is_known else problem
    is_known |= isinstance(problem, NoMessages)
    is_sheet = Path(file.name).suffix.lower() in rows.SUFFIXES
    if (is_known or beside_logs or is_sheet) if file.within else (is_known and beside_logs):
        why = problem.message if is_known or is_sheet else "It is in no format that holds runs."
        return Batch(iter(()), 0, 0, file.size, skipped=Problem(file.name, f"Skipped. {why}"))
    return Batch(iter([problem]), 0, 1, file.size)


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


def _entries(file: File, warn: Warn, choices: Choices) -> Iterator[Entry | Problem]:
    if file.size > MAX_FILE_BYTES:
        yield Problem(file.name, TOO_LARGE)
        return
    is_sheet = False
    try:
        data = file.read()
        if is_sheet := rows.are_in(file.name, data):
            entries = rows.entries(file.name, data, choices.no_header, warn)
        else:
            entries = documents.entries(file.name, _text(file.name, data, warn))
        del data
        yield from entries
    except OSError as error:
        yield Problem(file.name, f"It cannot be read: {error.strerror}.")
    except Refusal as error:
        yield (NoLog if is_sheet else Problem)(file.name, error.message)


def _head(entries: Iterator[Entry | Problem]) -> list[Entry | Problem]:
    head, length = [], 0
    for entry in entries:
        head.append(entry)
        length += entry.size if isinstance(entry, Entry) else 0
        if len(head) == _HEAD_RECORDS or length > _HEAD_LENGTH:
            break
    return head


def _text(name: str, data: bytes, warn: Warn) -> str:
    for warning in encoding_warnings(data):
        warn(f"{name}: {warning}")
    return decode(data)


def _format(
    name: str, head: list[Entry | Problem], check: Check, scale: Scale | None, choices: Choices
) -> _Format:
    """In some formats a run is spread over the file, and in the others each record is one."""

    def whole(read: Reader) -> Reader:
        return lambda entries: (_checked(name, item, check) for item in read(entries))

    if traces.recognises(head):
        return _Format(whole(partial(traces.read, name)))
    if claude_code.recognises(plain(head)):
        return _Format(whole(lambda entries: claude_code.read(name, plain(entries))), is_log=True)
    if kind := next((kind for kind in _LOGS if session_logs.recognises(kind, plain(head))), None):
        return _Format(whole(lambda entries: session_logs.read(kind, name, plain(entries))), is_log=True)
    is_assigned = any(choices.name_columns_of(entry.value) for entry in head[:1] if isinstance(entry, Entry))
    if langfuse.recognises(head) and not (is_assigned or rows.are_reviewed(head)):
        return _Format(whole(partial(langfuse.read, name)))
    sheet = [entry.value for entry in head if isinstance(entry, rows.Row)]
    is_sheet = bool(sheet) and bool(choices.columns or not transcripts.fill(sheet))
    split: Callable[[Entries], Entries] = iter if is_sheet else partial(transcripts.split, name, head)
    values = [each.value for each in islice(plain(split(head)), _HEAD_RECORDS) if isinstance(each, Entry)]

    def is_row(value: Any) -> bool:
        return is_sheet or _is_row(choices, value)

    listed = [value for value in values if is_row(value)]
    table = Table(listed, choices, scale) if 2 * len(listed) > len(values) else None
    if (
        table
        and table.refusal
        and any(isinstance(value, dict | list) and not is_row(value) for value in values)
    ):
        # They are bad records among runs, and each is reported by itself.
        table = None
    elif table and table.refusal:
        said = table.refusal if is_sheet else f"{_NO_FORMAT} {table.refusal}"
        return _Format(lambda _: iter([NoLog(name, said)]), table=table)

    as_turns = transcripts.go_turn_by_turn(value for value in values if not is_row(value))

    def records(entries: Entries) -> Iterator[RunRecord | Problem]:
        for entry in plain(split(entries)):
            if isinstance(entry, Problem):
                yield entry
            else:
                yield from _records(name, entry, table if is_row(entry.value) else None, check, as_turns)

    return _Format(records, any(map(atif.recognises, values)), table)


def _is_row(choices: Choices, value: Any) -> bool:
    if not isinstance(value, dict) or any(
        each.recognises(value) for each in (atif, swe_agent, exported, programming)
    ):
        return False
    return choices.name_columns_of(value) or not (
        transcripts.recognises(value) or (transcripts.is_report(value) and not choices.labels)
    )


def _records(
    name: str, entry: Entry, table: Table | None, check: Check, as_turn: bool
) -> list[RunRecord | Problem]:
    value = entry.value
    try:
        if table:
            return [check(table.read(value))]
        if atif.recognises(value):
            return [check(record) for record in atif.read(value)]
        if swe_agent.recognises(value):
            return [check(swe_agent.read(value, name))]
        reader = next((each for each in (exported, programming) if each.recognises(value)), None)
        return [check(reader.read(value) if reader else transcripts.read(value, as_turn=as_turn))]
    except Refusal as refusal:
        return [Problem(entry.where, refusal.message)]


def _checked(where: str, item: RunRecord | Problem, check: Check) -> RunRecord | Problem:
    try:
        return item if isinstance(item, Problem) else check(item)
    except Refusal as refusal:
        return Problem(where, refusal.message)
