"""Thrice's own export, a run to a line. These models write it as well as read it."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from runs_app.images.extraction import Extractor
from runs_app.ingest.files import tau_bench
from runs_app.runs import messages, toolsets
from runs_app.runs.records import MAX_COMMENT, AttemptRecord, FeedbackRecord, Finding, RunRecord, StepRecord
from thrice.core.errors import Invalid
from thrice.core.text import fingerprint

FORMAT = "thrice.run.1"
Name = Annotated[str, Field(max_length=200)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Total = Annotated[int, Field(ge=0, lt=2**63)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Score = Annotated[float, Field(allow_inf_nan=False)] | None


class Call(BaseModel):
    id: str
    # Of any length, since a model can make one up.
    name: str
    arguments: str
    stopped: bool | None = None


class StepData(BaseModel):
    """The rest of a step's data cites rules, people and providers that another Thrice does not have."""

    calls: list[Call] | None = None
    call_id: str | None = None
    reasoning: str | None = None
    ending: str | None = None
    problem: str | None = None
    plan: str | None = None
    original: str | None = None
    # Only that its call was stopped, and not by which rules.
    stopped: Annotated[dict[str, str], AfterValidator(lambda _: {})] | None = None
    not_made: bool | None = None


class Step(BaseModel):
    kind: Literal[
        "system", "user", "assistant", "tool", "plan", "evaluation", "reflection", "repair", "notice"
    ]
    name: Name = ""
    text: str = ""
    data: StepData = StepData()
    is_error: bool = False
    input_tokens: Count = 0
    output_tokens: Count = 0
    seconds: Amount | None = None
    cost: Amount | None = None


class Reflection(BaseModel):
    text: str
    lesson: str = ""
    step: Count | None = None


class Attempt(BaseModel):
    output: str = ""
    passed: bool | None = None
    score: Score = None
    findings: list[Finding] = []
    steps: list[Step] = []
    reflections: list[Reflection] = []


class Correction(BaseModel):
    step: Count | None = None
    call: Count | None = None
    note: str = ""
    corrected_output: str | None = None
    author: str = ""
    by_person: bool = True
    withdrawn: bool = False
    rule_id: Total | None = None
    created_at: datetime | None = None


class Feedback(BaseModel):
    good: bool
    comment: Annotated[str, Field(max_length=2 * MAX_COMMENT)] = ""
    withdrawn: bool = False
    created_at: datetime | None = None


class RuleRead(BaseModel):
    id: Total
    version: Count
    text: str


class Receipt(BaseModel):
    """Without what the run read of memory, which quotes other runs."""

    rules: list[RuleRead] = []
    omitted: list[dict[str, Any]] = []
    rollouts: list[dict[str, Any]] = []
    playbooks: list[dict[str, Any]] = []


class Run(BaseModel):
    format: Literal["thrice.run.1"]
    id: Total
    intent: UUID
    # What an imported run was first known by, so that it is known again after any number of exports.
    identity: Annotated[str, Field(max_length=64)] = ""
    agent: str
    task: Annotated[str, Field(min_length=1)]
    task_key: str = ""
    session: str = ""
    earlier_turns: Count = 0
    user: str = ""
    metadata: dict[str, Any] = {}
    tags: list[str] = []
    status: Literal["succeeded", "failed", "errored", "cancelled", "unscored"]
    reason: str = ""
    output: str = ""
    verdict: bool | None = None
    verdict_by: str = ""
    model: str = ""
    scripted: bool = False
    input_tokens: Total = 0
    output_tokens: Total = 0
    cost: Amount = 0
    unpriced_tokens: Total = 0
    seconds: Amount = 0
    created_at: datetime | None = None
    # An imported run that lacks this had no times of its own, and `created_at` is that of its import.
    finished_at: datetime | None = None
    messages: list[Any] = []
    expected: dict[str, Any] | None = None
    expected_calls: list[Any] | None = None
    tools: list[Any] | None = None
    extra: dict[str, Any] = {}
    attempts: list[Attempt] = []
    corrections: list[Correction] | None = None
    feedback: list[Feedback] | None = None
    receipt: Receipt | None = None
    # Data URLs. An image's name comes from its bytes, so the markers in the texts find them again.
    images: list[str] | None = None


def recognises(value: Any) -> bool:
    return isinstance(value, dict) and str(value.get("format")).startswith("thrice.run")


def read(value: dict[str, Any]) -> RunRecord:
    try:
        run = Run.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        raise Invalid(f"`{'.'.join(map(str, problem['loc']))}`: {problem['msg']}.") from error
    messages.to_steps(run.messages)
    attempts = [_attempt(attempt) for attempt in run.attempts] or [AttemptRecord()]
    attempts[-1].output = run.output
    same = ("task", "task_key", "tags", "status", "reason", "model", "scripted", "messages", "expected")
    # Only a person here can give a verdict or a correction, and a receipt cites another Thrice's rules.
    # So these are kept as notes, and a verdict shows only in the status that it gave.
    noted = {"id", "agent", "created_at", "verdict", "verdict_by", "corrections", "receipt"}
    source = run.model_dump(mode="json", include=noted, exclude_defaults=True)
    extractor = Extractor()
    extractor.json(run.images)
    return RunRecord(
        images=extractor.files,
        attempts=attempts,
        identity=run.identity or fingerprint(run.id, str(run.intent)),
        extra={"exported_from": source} | run.extra,
        expected_calls=tau_bench.expected_calls(run.extra)
        if run.expected_calls is None
        else run.expected_calls,
        metadata=run.metadata,
        tools=toolsets.read(run.tools),
        feedback=[FeedbackRecord(**dict(said)) for said in run.feedback or []],
        started_at=run.created_at if run.finished_at or not run.identity else None,
        finished_at=run.finished_at,
        original=(run.id, run.intent),
        earlier_turns=run.earlier_turns,
        unpriced_tokens=run.unpriced_tokens,
        **run.model_dump(
            include={*same, "session", "user", "input_tokens", "output_tokens", "cost", "seconds"}
        ),
    )


def _attempt(attempt: Attempt) -> AttemptRecord:
    steps = [StepRecord(**step.model_dump(exclude_none=True)) for step in attempt.steps]
    lessons = {reflection.text: reflection.lesson for reflection in attempt.reflections}
    texts = [reflection.text for reflection in attempt.reflections]
    return AttemptRecord(
        steps,
        attempt.output,
        attempt.score,
        texts,
        attempt.passed,
        attempt.findings,
        lessons,
        in_doubt=attempt.passed is None,
        wrong_steps={each.text: each.step for each in attempt.reflections if each.step},
    )
