"""What a file stands for in Thrice, and what a sync has to say about it."""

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
    # Some of the file has no place in Thrice.
    partly: bool = False
    conflict: str = ""


class Mirror:
    path: str
    # What the file should say, or None while Thrice has no such thing. `load` sets it.
    text: str | None = None
    read_back = True
    # Edits are taken one by one, so both sides may change. `basis` records what the file is written from.
    merges = False
    basis: Any = None
    # If so, only the block between them is Thrice's.
    marks: Marks | None = None

    def load(self) -> None:
        raise NotImplementedError

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        """Saves the file's edits. It raises `Stale` if Thrice's side has changed since `load`."""
        raise NotImplementedError

    def once_said(self, text: str) -> bool:
        """Whether this is an earlier state, and so holds nothing that Thrice lacks."""
        return False
