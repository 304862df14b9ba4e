"""What a file stands for in Thrice, and what a sync has to say about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rules_app.rule_files.formats.marked import Marks
from thrice.core.roles import FOLDER_SYNC, Actor, Role

# Whoever runs a sync, the edits are those of whoever can write to the folder.
SYNC = Actor(FOLDER_SYNC, Role.ADMIN)


class Event(NamedTuple):
    kind: Literal["written", "read", "remark", "conflict", "problem", "committed"]
    path: str
    message: str = ""

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


@dataclass
class Taken:
    """What came of reading an edited file."""

    done: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    # Part of the file could not be saved, so a copy of the file is kept.
    partly: bool = False
    conflict: str = ""


class Mirror:
    """Thrice's side of one file: what the file should say, and how an edit of it is saved."""

    path: str
    # What the file should say, or None while Thrice has no such thing. `load` sets it.
    text: str | None = None
    read_back = True
    # Edits are taken one by one, so both sides may change. `basis` records what the file is written from.
    merges = False
    basis: Any = None
    # Only added lines are read, so the file can be read even when its other lines are out of date.
    appended = False
    # It is about a day long past, and is left alone until there is an erasure or `basis` changes.
    archived = False
    # If set, only the block between these two marks is Thrice's, and the rest of the file is left alone.
    marks: Marks | None = None
    # What `text` leaves out, which every sync says.
    left_out: Sequence[str] = ()

    def load(self) -> None:
        raise NotImplementedError

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        """Saves the file's edits. It raises `Stale` if Thrice's side has changed since `load`.

        `insist` means that a person has settled a conflict in the file's favour.
        """
        raise NotImplementedError

    def once_said(self, text: str) -> bool:
        """Whether this is an earlier state, and so holds nothing that Thrice lacks."""
        return False
