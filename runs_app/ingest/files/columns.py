"""Decides what each column of a table of runs is, from what a person has said and else from its title."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from runs_app.ingest.files import labels
from runs_app.ingest.files.labels import Meaning
from runs_app.runs.scores import Scale, as_scale
from thrice.core import sheets
from thrice.core.errors import Invalid
from thrice.core.text import shorten


class Role(StrEnum):
    INPUT = "input"
    OUTPUT = "output"
    LABEL = "label"
    COMMENT = "comment"
    SYSTEM = "system"
    TASK_KEY = "task_key"
    SESSION = "session"
    USER = "user"
    TAGS = "tags"
    TIME = "time"
    MODEL = "model"
    METADATA = "metadata"
    IGNORED = "ignored"

    @property
    def label(self) -> str:
        names = {"system": "System prompt", "metadata": "Keep as metadata", "ignored": "Leave out"}
        return names.get(self, self.replace("_", " ").capitalize())


@dataclass(frozen=True)
class Choices:
    """What a person has said about a table."""

    # By a column's title, or by "column 3".
    columns: Mapping[str, Role] = field(default_factory=dict)
    labels: Mapping[str, Meaning] = field(default_factory=dict)
    # The first row is no header.
    no_header: bool = False

    def name_columns_of(self, record: Any) -> bool:
        """Then it is a row, whatever other format it looks like."""
        if not (self.columns and isinstance(record, dict)):
            return False
        return {name.casefold() for name in self.columns} <= {title.casefold() for title in record}

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Choices":
        """From plain data, as `asdict` writes it."""
        return cls(
            {title: Role(role) for title, role in given.get("columns", {}).items()},
            {labels.spelled(label): Meaning(meaning) for label, meaning in given.get("labels", {}).items()},
            given.get("no_header", False),
        )


NO_CHOICES = Choices()


def _titles(listed: str) -> tuple[str, ...]:
    return tuple(listed.split(", "))


_ANSWERS = ", ".join(
    f"{whose} {what}"
    for whose in ("generated", "model", "actual", "agent", "assistant", "ai", "bot", "chatbot", "llm")
    for what in ("answer", "response", "reply", "output", "message")
)
TITLES: dict[str, tuple[str, ...]] = {
    Role.INPUT: _titles(
        "input, user input, query, user query, question, user question, user message, customer message, "
        "user prompt, prompt, task, request, instruction, input text, inputs, user text, user request, "
        "customer query, customer question, customer request, input message, input prompt"
    ),
    Role.OUTPUT: _titles(
        "output, actual output, model output, agent output, llm output, response, model response, "
        "agent response, assistant response, ai response, bot response, llm response, completion, "
        f"{_ANSWERS}, prediction, answer, reply, "
        "assistant, output text, outputs, response text, generated text"
    ),
    Role.LABEL: _titles(
        "label, human label, verdict, pass fail, passed, pass, success, correct, is correct, good bad, "
        "thumbs, thumb, rating, user rating, stars, grade, score, reward"
    ),
    Role.SYSTEM: _titles("system prompt, system, system message"),
    Role.TASK_KEY: _titles("task key, task id, ticket id, id"),
    Role.SESSION: _titles("session, session id, conversation id, thread id"),
    Role.USER: _titles("user id, user"),
    Role.TAGS: _titles("tags, tag"),
    Role.TIME: _titles("timestamp, created at, started at, start time, date, time"),
    Role.MODEL: _titles("model, model name"),
}
_COMMENT = re.compile(r"(?:\w+ )?(?:comments?|notes?|critique|remarks?|feedback)(?: text)?")
# A column under such a title is the label if its cells are plain labels.
_MAYBE_LABEL = re.compile(
    r"(?:\w+ )?(?:feedback(?: type)?|result|outcome|status|judge?ment|evaluation|review)|(?:\w+ ){0,3}helpful"
)
# Under any other title, these may be the class that an answer was put in.
_OPINION = re.compile("feedback|rating|thumb|vote")
_OPINIONS = {"positive": Meaning.SUCCEEDED, "negative": Meaning.FAILED, "neutral": Meaning.UNSCORED}
# As in "Rating (1-5)".
_RANGE = re.compile(r"[(\[ ](\d{1,3} ?(?:-|–|to) ?\d{1,3})[)\]]?$")
# A data URL, or bare base64 of a PNG or a JPEG.
IMAGE = ("data:image/", "iVBORw0KGgo", "/9j/")
_MADE = re.compile("output|generated|result|expected|reference")
ASSIGN = "Say which column holds the"
_SEVERAL = (Role.INPUT, Role.COMMENT, Role.TAGS, Role.METADATA, Role.IGNORED)


def named(titles: Sequence[str]) -> list[str]:
    """The role that each title usually has, or ""."""
    words = [_words(_RANGE.sub("", title[:200].strip())) for title in titles]
    roles = sheets.columns(words, TITLES)
    if "user" in words and "assistant" in words and Role.INPUT not in roles:
        roles[words.index("user")] = Role.INPUT
    for at, title in enumerate(words):
        # Alpaca's data sets have an instruction, and an input that it works on.
        roles[at] = Role.INPUT if title == "instruction" else roles[at]
        roles[at] = roles[at] or (Role.COMMENT if _COMMENT.fullmatch(title) else "")
    return roles


def assign(cells: Mapping[str, Sequence[Any]], chosen: Mapping[str, Role]) -> tuple[dict[str, Role], str]:
    """Each title's role, given some of its cells, and why the table cannot be read so, if it cannot."""
    titles = list(cells)
    known = {f"column {at}": title for at, title in enumerate(titles, 1)}
    known |= {title.strip().casefold(): title for title in reversed(titles)}
    known |= {title: title for title in titles}
    found = {name: known.get(name) or known.get(name.strip().casefold()) for name in chosen}
    said = {title: chosen[name] for name, title in found.items() if title is not None}
    usual = dict(zip(titles, named(titles), strict=True))
    for title, filled in cells.items():
        is_plain = filled and all(
            labels.plain_meaning(cell)
            or labels.spelled(cell) in ("1", "0", "-1", "1.0", "0.0", *meanings_under(title))
            for cell in filled
        )
        if is_plain and _MAYBE_LABEL.fullmatch(_words(title)):
            usual[title] = "" if Role.LABEL in usual.values() else Role.LABEL
        # Beside a session, a bare id names one turn and not the task.
        if _words(title) == "id" and Role.SESSION in [*usual.values(), *said.values()]:
            usual[title] = ""
    taken = {"", *said.values()} - {Role.COMMENT}
    roles = {
        title: said.get(title) or Role(Role.METADATA if role in taken else role)
        for title, role in usual.items()
    }
    # An image beside the request came with it.
    for title, filled in cells.items() if Role.INPUT in roles.values() else ():
        are_images = filled and all(isinstance(cell, str) and cell.startswith(IMAGE) for cell in filled)
        if are_images and title not in said and not (usual[title] or _MADE.search(_words(title))):
            roles[title] = Role.INPUT
    return roles, _refusal(roles, [name for name, title in found.items() if title is None])


def meanings_under(title: str) -> Mapping[str, Meaning]:
    return _OPINIONS if _OPINION.search(_words(title)) else {}


def scale_in(title: str) -> Scale | None:
    with suppress(Invalid):
        return as_scale(found[1]) if (found := _RANGE.search(title[:200].strip())) else None
    return None


def _refusal(roles: dict[str, Role], unknown: list[str]) -> str:
    has = f"Its columns are: {shorten(', '.join(roles), 500)}."
    if unknown:
        return f"It has no column named “{shorten(unknown[0], 100)}”. {has}"
    if missing := [role for role in (Role.INPUT, Role.OUTPUT) if role not in roles.values()]:
        return f"{ASSIGN} {' and which the '.join(missing)}. {has}"
    for role in Role:
        if role not in _SEVERAL and list(roles.values()).count(role) > 1:
            return f"Only one column can be the {role.label.lower()}."
    return ""


def _words(title: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", title[:200]).lower()))
