"""Takes the images out of a run that arrives from outside, or out of one step, and lists them."""

from collections.abc import Sequence
from itertools import groupby

from runs_app.images import markers
from runs_app.images.extraction import Extractor
from runs_app.images.files import MOST_IN_A_RUN, TOO_MANY
from runs_app.runs.messages import Turn
from runs_app.runs.records import RunRecord, StepRecord

_WHOSE = {"user": "from the user", "tool": "returned by a tool", "assistant": "from the agent"}


def extract(record: RunRecord) -> None:
    """Moves them into `record.images`, and leaves their markers. It is safe to repeat."""
    if record.extracted:
        return
    record.extracted, extractor = True, Extractor(record.images)
    # Masking comes after extraction, so such a record has only markers left to list. Most have none.
    if record.masked and not (record.images or markers.find(_all_text(record))):
        return
    record.task = extractor.text(record.task)
    shows_any = False
    for attempt in record.attempts:
        attempt.output = extractor.text(attempt.output)
        shown = [step for step in attempt.steps if extract_from(step, extractor)]
        shows_any |= bool(shown)
        if any(step.kind == "user" for step in shown) and attempt is record.attempts[0]:
            record.task = markers.with_those_of(record.task, *_asking(record.task, attempt.steps))
        answers = [step.text for step in shown[-1:] if step.kind == "assistant" and step is attempt.steps[-1]]
        if answers and markers.same_words(attempt.output, answers[0]):
            attempt.output = markers.with_those_of(attempt.output, *answers)
    for name in ("extra", "messages", "metadata", "expected", "expected_calls"):
        if value := getattr(record, name):
            setattr(record, name, extractor.json(value))
    if record.images or shows_any:
        _keep_the_first(record)


def extract_from(step: StepRecord, extractor: Extractor) -> bool:
    """Lists the step's images in its data, and says whether it has any. Steps may share their data."""
    step.text = extractor.text(step.text)
    texts = [step.text]
    if calls := step.data.get("calls"):
        texts += [extractor.text(call["arguments"]) for call in calls]
        if any(new is not call["arguments"] for call, new in zip(calls, texts[1:], strict=True)):
            taken = [call | {"arguments": new} for call, new in zip(calls, texts[1:], strict=True)]
            step.data = step.data | {"calls": taken}
    if found := markers.find(*texts):
        step.data = step.data | {"images": found}
    return bool(found)


def listed(task: str, steps: Sequence[Turn], answer: str = "") -> list[str]:
    """For a model that judges or reflects: a line for each image of an attempt, which says whose it is."""
    found = {markers.written(each): _WHOSE["user"] for each in markers.find(task)}
    for step in steps:
        for each in step.data.get("images", []) if step.kind in _WHOSE else []:
            found.setdefault(markers.written(each), _WHOSE[step.kind])
    for each in markers.find(answer):
        found.setdefault(markers.written(each), _WHOSE["assistant"])
    return [f"- {marker}, {whose}" for marker, whose in found.items()]


def _all_text(record: RunRecord) -> str:
    steps = record.steps
    arguments = [call["arguments"] for step in steps if step.data for call in step.data.get("calls", ())]
    return "\n".join([step.text for step in steps] + arguments)


def _keep_the_first(record: RunRecord) -> None:
    """Each span of a trace is held to the limit by itself, so together they can pass it."""
    in_order = markers.names(each for step in record.steps for each in step.data.get("images", []))
    late = set([*dict.fromkeys([*in_order, *record.images])][MOST_IN_A_RUN:])
    for name in late:
        record.images.pop(name, None)
    for step in record.steps if late else []:
        step.text = markers.dropped(step.text, late, TOO_MANY)
        extract_from(step, Extractor())


def _asking(task: str, steps: Sequence[StepRecord]) -> list[str]:
    """The user's messages that put the task, whose images belong to it. If none has its words, all did."""
    by_turn = groupby(steps, lambda step: step.kind == "user")
    turns = [[step.text for step in turn] for by_user, turn in by_turn if by_user]
    putting = [turn for turn in turns if any(markers.same_words(task, text) for text in turn)]
    if markers.find(task):
        return next((turn for turn in putting if task in turn), [])
    return putting[-1] if putting else [text for turn in turns for text in turn]
