"""A table with a run in each row: an input, an output, and perhaps a label and a comment."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from runs_app.ingest.files import columns, labels
from runs_app.ingest.files.columns import Choices, Role
from runs_app.ingest.otlp import dialogue
from runs_app.runs import messages
from runs_app.runs.blocks import as_object, as_text
from runs_app.runs.records import AttemptRecord, RunRecord, StepRecord
from runs_app.runs.scores import Scale
from thrice.core import dates
from thrice.core.errors import Invalid
from thrice.core.fields import parse_tags
from thrice.core.text import fingerprint, shorten

Row = dict[str, Any]
# A row is known by these, so that it is the same run once it has been labelled or commented on.
_KNOWN_BY = (Role.INPUT, Role.OUTPUT, Role.SYSTEM, Role.TASK_KEY, Role.SESSION, Role.USER, Role.MODEL)
_LABELS_NAMED = 10


class Table:
    """The first rows show what the columns are."""

    def __init__(self, head: Sequence[Row], choices: Choices, scale: Scale | None) -> None:
        self.head, self.is_partial = head, False
        self.cells: dict[str, list[Any]] = {}
        for row in head:
            for title, cell in row.items():
                self.cells.setdefault(title, []).extend([cell] if _is_filled(cell) else [])
        self.roles, self.refusal = columns.assign(self.cells, choices.columns)
        label = next((title for title, role in self.roles.items() if role == Role.LABEL), "")
        self.meanings = {**columns.meanings_under(label), **choices.labels}
        self.scale = scale or columns.scale_in(label)
        self._date_order = dates.order_shown(as_text(cell)[:100] for cell in self.column(Role.TIME))
        self._seen: Counter[str] = Counter()
        self._unknown: Counter[str] = Counter()

    def column(self, role: Role) -> list[Any]:
        return [cell for title, its in self.roles.items() if its == role for cell in self.cells[title]]

    def read(self, row: Row) -> RunRecord:
        held: dict[Role, Row] = {role: {} for role in Role}
        for title, cell in row.items():
            if title not in self.roles:
                self._add_column(title)
            if _is_filled(cell):
                held[self.roles[title]][title] = cell
        one = {role: next(iter(cells.values()), None) for role, cells in held.items()}
        kept = held[Role.METADATA] | held[Role.LABEL]
        if isinstance(inner := dialogue.parsed(kept.get("metadata")), dict):
            kept = inner | {title: cell for title, cell in kept.items() if title != "metadata"}
        steps = [step for cell in held[Role.INPUT].items() for step in _steps(*cell, "user", kept)]
        if len(held[Role.INPUT]) > 1 and all(step.kind == "user" for step in steps):
            steps = [StepRecord("user", _joined([step.text for step in steps]))]
        if not (task := messages.last_request(steps)):
            raise Invalid("It has no input.")
        replies = [step for cell in held[Role.OUTPUT].items() for step in _steps(*cell, "assistant", kept)]
        # A graph's output is its whole state, which begins with the input.
        steps = replies if replies[: len(steps)] == steps else steps + replies
        steps[:0] = [StepRecord("system", as_text(cell)) for cell in held[Role.SYSTEM].values()]
        started_at = self._time(one[Role.TIME])
        attempt = AttemptRecord(messages.name_results(steps), messages.last_answer(replies))
        attempt.score, attempt.scale = self._score(one[Role.LABEL])
        comments = (as_text(each).strip() for cell in held[Role.COMMENT].values() for each in _listed(cell))
        return RunRecord(
            task,
            [attempt],
            task_key=messages.as_id(one[Role.TASK_KEY]),
            session=messages.as_id(one[Role.SESSION]),
            user=messages.as_id(one[Role.USER]),
            identity=self._identity(held, started_at),
            tags=_tags(held[Role.TAGS], kept),
            metadata=kept | ({} if started_at else held[Role.TIME]),
            started_at=started_at,
            model=as_text(one[Role.MODEL]),
            comments=[text for text in comments if labels.is_comment(text)],
            relabels=True,
        )

    @property
    def warning(self) -> str:
        if not self._unknown:
            return ""
        named = ", ".join(f"“{shorten(label, 40)}”" for label, _ in self._unknown.most_common(_LABELS_NAMED))
        return (
            f"Rows whose label has no plain meaning got no score: {self._unknown.total():,}, with {named}. "
            "Import it again and say what each means. The command takes that as --label LABEL=failed."
        )

    def _add_column(self, title: str) -> None:
        """In JSON Lines, the first comment may come after thousands of rows."""
        usual = Role(columns.named([title])[0] or Role.METADATA)
        is_free = usual in (Role.COMMENT, Role.LABEL) and usual not in self.roles.values()
        self.roles[title] = usual if is_free else Role.METADATA

    def _score(self, label: Any) -> tuple[float | None, Scale | None]:
        if (found := labels.score(label, self.meanings, self.scale)) is None:
            self._unknown[messages.as_key(label)[:100]] += 1
        return found or (None, None)

    def _time(self, cell: Any) -> datetime | None:
        with suppress(ValueError, OverflowError):
            return messages.as_time(cell) or dates.parse_moment(as_text(cell), self._date_order)
        return None

    def _identity(self, held: dict[Role, Row], started_at: datetime | None) -> str:
        """Equal rows are as many runs, as when an agent gave one answer twice."""
        cells = [
            [" ".join(messages.as_key(cell).split()) for cell in held[role].values()] for role in _KNOWN_BY
        ]
        mark = fingerprint("row", cells, str(started_at))
        self._seen[mark] += 1
        return fingerprint(mark, self._seen[mark])


def _joined(inputs: list[str]) -> str:
    """Images go under the words, as those of a message do."""
    images = [text for text in inputs if text.startswith(columns.IMAGE)]
    return "\n".join(filter(None, ["\n\n".join(text for text in inputs if text not in images), *images]))


def _is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell not in (None, [], {})


def _listed(cell: Any) -> list[Any]:
    return found if isinstance(found := dialogue.parsed(cell), list) else [cell]


def _steps(title: str, cell: Any, role: str, kept: Row) -> list[StepRecord]:
    """A cell may hold messages. A question among other inputs is picked out, and the rest is kept."""
    value = dialogue.parsed(cell)
    said = as_object(value).get("messages", value)
    listed = said if isinstance(said, list) else [said]
    if listed and all(map(messages.is_message, listed)):
        with suppress(Invalid):
            return messages.checked_steps(listed)
    if isinstance(cell, dict) or (role == "user" and isinstance(value, dict)):
        words = dialogue.words_in(value, dialogue.ASKED if role == "user" else dialogue.ANSWERED)
        if words and (role == "user" or len(value) == 1):
            kept |= {title: value} if len(value) > 1 else {}
            return [StepRecord(role, words)]
    return [StepRecord(role, as_text(cell))]


def _tags(cells: Row, kept: Row) -> list[str]:
    """Cells that make no tags are kept as they are, so that their row is not refused."""
    try:
        return parse_tags(
            re.sub("[;|]", ",", as_text(tag)) for cell in cells.values() for tag in _listed(cell)
        )
    except Invalid:
        kept |= cells
        return []
