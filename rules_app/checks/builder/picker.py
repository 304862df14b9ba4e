"""One condition in the form: its rows and its CEL, and which of the two was edited last. No database here."""

from dataclasses import fields, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from django.http import QueryDict

from rules_app.checks import clauses, conditions
from rules_app.checks.builder import rows
from rules_app.checks.builder.choices import Choices, accept
from rules_app.checks.builder.rows import Row, Unfinished
from rules_app.checks.clauses import Clause
from thrice.core.errors import Invalid
from thrice.core.text import fingerprint, parse_json

MOST_ROWS = 25
_TEXTS = [each.name for each in fields(Row) if each.name not in ("number", "group", "keys")]


class Picker:
    """`name` is the field that holds the CEL. The rows' inputs in `data` begin with it."""

    def __init__(self, name: str, cel: str, data: QueryDict, choices: Choices) -> None:
        self.name, self.cel, self.choices = name, cel.replace("\r\n", "\n"), choices
        self.rows: list[Row] = []
        for place in data.getlist(f"{name}-row")[:MOST_ROWS]:
            self.rows.append(self._posted(data, place))
        groups = {0, *(row.group for row in self.rows)}
        self.needs = {at: "any" if data.get(f"{name}-needs-{at}") == "any" else "all" for at in groups}
        # The rows do not say what the CEL says. It is kept as it was typed, and they are set aside.
        self.by_hand = False
        # The row that was just added, which takes the focus.
        self.fresh: Row | None = None
        if data.get(f"{name}-drawn") == self.drawn:
            self._write()
        else:
            self._read()
        for request in [] if self.by_hand else data.getlist("do")[:MOST_ROWS]:
            self._do(*(*request.split(" ", 2), "", "")[:3])
        if not self.rows and not self.by_hand and name == "value":
            self.rows.append(Row(1))

    @property
    def drawn(self) -> str:
        """Stands for the CEL that the rows were drawn with. If another comes back, it was edited by hand."""
        return "" if self.by_hand else fingerprint(self.cel.strip())[:16]

    def _posted(self, data: QueryDict, place: str) -> Row:
        number, group = (_small(each) for each in place.partition(" ")[::2])
        names = {name: f"{self.name}-{number}-{name}" for name in _TEXTS}
        typed: dict[str, Any] = {name: data[key] for name, key in names.items() if key in data}
        row = Row(number, group, keys=data.getlist(f"{self.name}-{number}-keys"), **typed)
        return self._settled(row, new=not row.link)

    def _settled(self, row: Row, *, new: bool) -> Row:
        """One that has just come to read the same calls as the row above reads them in the same way."""
        self.choices.settle(row)
        if new and self.rows and row.link == self.rows[-1].link:
            row.which = self.rows[-1].which
        return row

    def _write(self) -> None:
        """CEL that already says what the rows say keeps its own spelling."""
        written, before = _cel(self.rows, self.needs), clauses.from_cel(self.cel)
        if not before or clauses.to_cel(before) != written:
            self.cel = written

    def _read(self) -> None:
        clause = clauses.from_cel(self.cel)
        laid, needs = rows.laid_out(clause) if clause else ([], {0: "all"})
        self.by_hand = len(laid) > MOST_ROWS or _cel(laid, needs) != (
            clauses.to_cel(clause) if clause else self.cel.strip()
        )
        if not self.by_hand:
            self.rows, self.needs = laid, needs
            for row in laid:
                accept(row)
        elif not _fault(self.cel):
            # CEL that does not compile is likely still being typed, so then the rows stay where they are.
            self.rows = []

    def _do(self, name: str, verb: str, detail: str) -> None:
        if name != self.name:
            return
        if verb == "remove":
            self.rows = [row for row in self.rows if row.number != _small(detail)]
        elif verb == "add" and _small(detail) in self.needs:
            self._add(Row(group=_small(detail)))
        elif verb == "group":
            group = max(self.needs) + 1
            self.needs[group] = "any" if self.needs[0] == "all" else "all"
            self._add(Row(group=group))
        elif verb == "pick":
            self._pick(detail)
        self._write()

    def _pick(self, detail: str) -> None:
        """A value beside the form was pressed. It fills an empty row if there is one."""
        picked = parse_json(detail)
        given: dict[str, Any] = picked if isinstance(picked, dict) else {}
        texts = {name: given[name] for name in _TEXTS if isinstance(given.get(name), str)}
        row = self._settled(Row(**texts), new=True)
        if empty := next((each for each in self.rows if not each.source), None):
            vars(empty).update(vars(replace(row, number=empty.number, group=empty.group)))
            self.fresh = empty
        else:
            self._add(row)

    def _add(self, row: Row) -> None:
        if len(self.rows) < MOST_ROWS:
            row.number = max((each.number for each in self.rows), default=0) + 1
            within = [at for at, each in enumerate(self.rows, 1) if row.group and each.group == row.group]
            self.rows.insert(max(within, default=len(self.rows)), row)
            self.fresh = row

    @property
    def several(self) -> bool:
        """There is more than one clause or group for all or any to choose among."""
        return len({row.group or -row.number for row in self.rows}) > 1

    @property
    def full(self) -> bool:
        return len(self.rows) >= MOST_ROWS

    @cached_property
    def problem(self) -> str:
        """Why its CEL does not compile."""
        return _fault(self.cel)

    @property
    def sentence(self) -> str:
        clause = None if self.problem else clauses.from_cel(self.cel)
        return clauses.sentence(clause) if clause else ""

    def refuse_if_unfinished(self) -> None:
        """The CEL leaves such a row out, so saving it would drop that row in silence."""
        for place, row in enumerate([] if self.by_hand else self.rows, 1):
            if row.source and isinstance(outcome := tried(row), Invalid):
                raise Invalid(f"Finish clause {place}, or remove it. {outcome.message}", self.name)


def tried(row: Row) -> Clause | Invalid:
    try:
        return row.clause() if row.source else Unfinished("Choose what to look at.")
    except Invalid as problem:
        return problem


def _cel(laid: list[Row], needs: dict[int, str]) -> str:
    """Of the rows that are finished."""
    parts: list[Clause] = []
    for group, run in groupby(laid, lambda row: row.group):
        finished = [each for each in map(tried, run) if not isinstance(each, Invalid)]
        parts += [rows.combined(needs[group], finished)] if group and finished else finished
    return clauses.to_cel(rows.combined(needs[0], parts)) if parts else ""


def _fault(cel: str) -> str:
    try:
        if cel.strip():
            conditions.checked(cel)
    except Invalid as problem:
        return problem.message
    return ""


def _small(written: str) -> int:
    return int(written) if written.isdecimal() and len(written) < 6 else 0
