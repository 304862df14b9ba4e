"""A run as plain data: what a report, a trace or a file is parsed into before it is stored."""

import unicodedata
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple
from uuid import UUID

from runs_app.images.files import File
from runs_app.runs.scores import UNIT, Scale
from runs_app.sessions.turns import RunFields, history_length
from thrice.core.errors import Invalid
from thrice.core.redaction import mask_identifier, mask_secrets, remembering
from thrice.core.text import fingerprint, storable
from thrice.llm.usage import Usage

PASSING_SCORE = 0.5
MAX_KEY_LENGTH = 200
# The form of a task key that nobody gave, which is a hash of the task's words.
HASHED_KEY = "^[0-9a-f]{16}$"
MAX_ATTEMPTS = 1000
MAX_STEPS = 10_000
TOO_MANY_STEPS = f"A run may have {MAX_STEPS:,} steps at most."
MAX_CALLS = 1000
MAX_REFLECTIONS = 1000
MAX_FEEDBACK = 50
MAX_COMMENT = 10_000
# The key in `extra` for how many lines of a growing log the run holds.
LINES = "lines"
# The key in `extra` for the earlier session that a log carries on under a new id.
RESUMES = "resumes"
# The name under which a record states the scale of its score, and `extra` keeps it.
SCALE = "score_scale"


@dataclass(frozen=True)
class Finding:
    """What one evaluator concluded about an attempt."""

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
    cost: float | None = None
    # What `costs.price` reads besides the tokens. Neither is stored.
    model: str = field(default="", compare=False)
    usage: Usage | None = field(default=None, compare=False)

    def count(self, used: Usage | None, model: str = "") -> None:
        """Notes what the call of a model that wrote it used. Logs write a cost of 0 where they know none."""
        if used:
            self.input_tokens, self.output_tokens = used.input_tokens, used.output_tokens
            self.usage, self.model, self.cost = used, model, used.reported_cost or None

    def mask(self) -> None:
        # A mask can be longer than what it hides.
        self.name = self.name and mask_secrets(self.name)[:200]
        self.text, self.data = mask_secrets(self.text), self.data and mask_secrets(self.data)


@dataclass
class AttemptRecord:
    steps: list[StepRecord] = field(default_factory=list)
    output: str = ""
    score: float | None = None
    reflections: list[str] = field(default_factory=list)
    # Only an export has these. For other records they are worked out from the score and the reflections.
    judged: bool | None = None
    findings: list[Finding] = field(default_factory=list)
    lessons: dict[str, str] = field(default_factory=dict)
    wrong_steps: dict[str, int] = field(default_factory=dict, kw_only=True)
    # The score's scale, if it was stated. Otherwise it is taken to be 0 to 1, unless that is in doubt.
    scale: Scale | None = None
    in_doubt: bool = False

    @property
    def share(self) -> float | None:
        """The score between 0 and 1, if it can be told."""
        if self.score is None or (self.in_doubt and not self.scale):
            return None
        return (self.scale or UNIT).share(self.score)

    @property
    def stored_score(self) -> float | None:
        return self.score if self.share is None or not self.scale else self.share

    @property
    def passed(self) -> bool | None:
        if self.judged is not None:
            return self.judged
        return None if self.share is None else self.share >= PASSING_SCORE

    @property
    def why_unscored(self) -> str:
        """Empty unless it has a score that could not be used."""
        if self.score is None or self.passed is not None:
            return ""
        if self.scale:
            return f"The score {self.score:g} was not used, since it is off its scale of {self.scale}."
        if self.score == 1:
            return (
                "The score 1 was not used, since its scale is unknown and it may be the worst mark. "
                "Send it with a score_scale, such as [1, 5] or [0, 1]."
            )
        return (
            f"The score {self.score:g} was not used, since its scale is unknown. "
            "Send every score between 0 and 1, or with a score_scale such as [1, 5]."
        )

    @property
    def evaluation(self) -> list[Finding]:
        if self.passed is None or self.judged is not None:
            return self.findings
        scale = "" if self.scale in (None, UNIT) else f", on a scale of {self.scale}"
        said = f"The run came with a score of {self.score:g}{scale}."
        return [Finding("scalar", "Reported score", self.passed, said, self.stored_score)]


@dataclass
class FeedbackRecord:
    good: bool
    comment: str = ""
    withdrawn: bool = False
    created_at: datetime | None = None


class Tools(NamedTuple):
    """Runs name their tools by the digest, so that one copy is stored for all of them."""

    digest: str = ""
    # Each is `{name, description, parameters}`, masked. Empty if they are known to be stored already.
    definitions: tuple[dict[str, Any], ...] = ()


@dataclass
class RunRecord:
    task: str
    attempts: list[AttemptRecord]
    task_key: str = ""
    session: str = ""
    user: str = ""
    # As on a run.
    earlier_turns: int = 0
    ending: str = ""
    # What an import knows it by. It is the same however the file was named or saved.
    identity: str = ""
    tags: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    # Its own times, if its log gives them.
    started_at: datetime | None = None
    finished_at: datetime | None = None
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    extra: dict[str, Any] = field(default_factory=dict)
    # Empty unless it is not the one that the last attempt implies.
    status: str = ""
    reason: str = ""
    cost: float = 0
    unpriced_tokens: int = 0
    # The tokens in more detail, for `costs.price`.
    usage: Usage | None = None
    seconds: float = 0
    messages: list[Any] = field(default_factory=list)
    expected: Any = None
    expected_calls: list[dict[str, Any]] | None = None
    tools: Tools = field(default_factory=Tools)
    scripted: bool = False
    # What its user said of it. It is stored with a new run, and not when one grows.
    feedback: list[FeedbackRecord] = field(default_factory=list)
    # By name, the images that have been taken out of its texts.
    images: dict[str, File] = field(default_factory=dict)
    extracted: bool = False
    # A longer log of the same identity replaces it.
    grows: bool = False
    # A record of the same identity with another score replaces it, as when a table's row is labelled later.
    relabels: bool = False
    # What people wrote about it. An import makes each a correction that is evidence.
    comments: list[str] = field(default_factory=list)
    # For a trace: the agent that its spans name, and the id of the run that its earlier spans made.
    agent: str = ""
    run_id: int | None = None
    # For an export: its id and intent, by which the Thrice that wrote it knows it.
    original: tuple[int, UUID] | None = None
    # Masking is slow, so it is done once. A trace is put together from spans that are masked already.
    masked: bool = False

    @property
    def bare_score(self) -> float | None:
        """The last attempt's score, if it came from outside with no scale."""
        last = self.attempts[-1]
        return None if last.scale or self.original else last.score

    @property
    def steps(self) -> list[StepRecord]:
        return [step for attempt in self.attempts for step in attempt.steps]

    def history(self, source: str) -> list[StepRecord]:
        """The steps that only repeat its session's earlier turns."""
        steps = self.attempts[0].steps
        return steps[: history_length(RunFields(self.task, self.session, source, self.earlier_turns), steps)]

    def forget_usage_of_history(self, source: str) -> None:
        """An application that keeps each reply's usage in its history sends that again with every turn."""
        for step in self.history(source):
            step.input_tokens, step.output_tokens, step.cost, step.usage = 0, 0, None, None

    def count(self, used: Usage | None) -> None:
        """Notes what the whole run used."""
        if used:
            self.usage, self.input_tokens, self.output_tokens = used, used.input_tokens, used.output_tokens
            self.cost = self.cost or used.reported_cost or 0

    @remembering()
    def mask(self) -> None:
        if self.masked:
            return
        for name in ("task_key", "session", "user"):
            setattr(self, name, mask_identifier(getattr(self, name)))
        for name in ("task", "tags", "model", "extra", "reason", "messages", "expected", "comments"):
            setattr(self, name, mask_secrets(getattr(self, name)))
        self.metadata, self.expected_calls = mask_secrets(self.metadata), mask_secrets(self.expected_calls)
        for said in self.feedback:
            said.comment = mask_secrets(said.comment)
        for step in self.steps:
            step.mask()
        for attempt in self.attempts:
            for name in ("output", "reflections", "lessons"):
                setattr(attempt, name, mask_secrets(getattr(attempt, name)))
            attempt.findings = [Finding(**mask_secrets(asdict(finding))) for finding in attempt.findings]
        self.masked = True


def checked_id(given: str, field: Literal["session", "user"]) -> str:
    if len(given := mask_identifier(given.strip())) > MAX_KEY_LENGTH:
        raise Invalid(f"A {field} may be {MAX_KEY_LENGTH} characters at most.", field)
    return given


def task_key_for(task: str, given: str | None = None, session: str = "") -> str:
    """The given key, else the session, else a hash that ignores the task's case, spacing and Unicode form."""
    given = mask_identifier((given or "").strip())
    if len(given) > MAX_KEY_LENGTH:
        raise Invalid(f"A task key may be {MAX_KEY_LENGTH} characters at most.", "task_key")
    if given or session:
        return given or session
    # Masked, so that a task has one key whether it is executed or reported.
    return fingerprint(unicodedata.normalize("NFKC", storable(mask_secrets(task))).casefold().split())[:16]
