"""A run as plain data: what importers produce and what is stored. No database here."""

import unicodedata
from dataclasses import dataclass, field
from typing import Any, Literal

from thrice.core.errors import Invalid
from thrice.core.redaction import mask_in_text, mask_secrets
from thrice.core.text import fingerprint

PASSING_SCORE = 0.5
MAX_KEY_LENGTH = 200
MAX_ATTEMPTS = 1000
# The key in `extra` that tells how far a log that grows had got.
LINES = "lines"
# The key in `extra` for the earlier session that a log carries on under a new id.
RESUMES = "resumes"


@dataclass(frozen=True)
class Finding:
    """One evaluator's word on an attempt."""

    kind: Literal["scalar", "check", "heuristic", "self"]
    name: str
    passed: bool
    message: str
    score: float | None = None
    advice: list[str] = field(default_factory=list)


@dataclass
class StepRecord:
    kind: str
    text: str
    name: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    is_error: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float | None = None


@dataclass
class AttemptRecord:
    steps: list[StepRecord] = field(default_factory=list)
    output: str = ""
    score: float | None = None
    reflections: list[str] = field(default_factory=list)
    # An export says outright what other logs leave to the score and the reflection's text.
    judged: bool | None = None
    findings: list[Finding] = field(default_factory=list)
    lessons: dict[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> bool | None:
        if self.judged is not None:
            return self.judged
        return None if self.score is None else self.score >= PASSING_SCORE


@dataclass
class RunRecord:
    task: str
    attempts: list[AttemptRecord]
    task_key: str = ""
    session: str = ""
    # The same for the same record, however its file was named or saved.
    identity: str = ""
    tags: list[str] = field(default_factory=list)
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    extra: dict[str, Any] = field(default_factory=dict)
    # Empty unless it is not the one that the last attempt implies.
    status: str = ""
    reason: str = ""
    cost: float = 0
    seconds: float = 0
    messages: list[Any] = field(default_factory=list)
    expected: Any = None
    scripted: bool = False
    # A longer log of the same identity replaces it.
    grows: bool = False


def checked_session(session: str) -> str:
    if len(session := session.strip()) > MAX_KEY_LENGTH:
        raise Invalid(f"A session may be {MAX_KEY_LENGTH} characters at most.", "session")
    return session


def task_key_for(task: str, given: str | None = None, session: str = "") -> str:
    """The given key, else the session, else a hash that ignores the task's case, spacing and Unicode form."""
    given = (given or "").strip()
    if len(given) > MAX_KEY_LENGTH:
        raise Invalid(f"A task key may be {MAX_KEY_LENGTH} characters at most.", "task_key")
    return given or session or fingerprint(unicodedata.normalize("NFKC", task).casefold().split())[:16]


def mask_step(step: StepRecord) -> None:
    # A mask can be longer than what it hides.
    step.name = mask_in_text(step.name)[:200]
    step.text, step.data = mask_in_text(step.text), mask_secrets(step.data)
