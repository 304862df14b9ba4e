"""Reads OpenAI's or Anthropic's chat messages and Responses items into steps, and the values beside them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from typing import Any, Protocol, TypeVar

from runs_app.images import markers, parts
from runs_app.runs import blocks, responses, stopped
from runs_app.runs.blocks import as_list, as_object, as_text
from runs_app.runs.records import MAX_CALLS, MAX_KEY_LENGTH, MAX_STEPS, TOO_MANY_STEPS, StepRecord
from runs_app.runs.scores import UNIT, Scale
from thrice.core.errors import Invalid, TooLarge
from thrice.core.text import fingerprint
from thrice.llm.usage import stated_in

_KINDS = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "customer": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "agent": "assistant",
    "bot": "assistant",
    "chatbot": "assistant",
    "tool": "tool",
    "function": "tool",
    "notice": "notice",
}
_LANGCHAIN_ROLE = re.compile("(system|human|ai|tool)(?:message(?:chunk)?)?")


class Turn(Protocol):
    """A stored step, or the record of one."""

    @property
    def kind(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def data(self) -> Any: ...
    @property
    def is_error(self) -> bool: ...


S = TypeVar("S", bound=Turn)


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or responses.is_item(value))


def unwrapped(message: Any) -> Any:
    """A message of LangChain's as a plain one, however it was written out. Any other value stays as it is."""
    if not isinstance(message, dict) or "role" in message:
        return message
    inner = as_object(message.get("kwargs" if "lc" in message else "data")) or message
    # In JavaScript only the class, which ends its id, says who speaks.
    kind = inner.get("type") or next(reversed(as_list(message.get("id"))), "")
    found = _LANGCHAIN_ROLE.fullmatch(as_text(kind).lower()) if "content" in inner else None
    return inner | {"role": found[1]} if found else message


def to_steps(messages: Iterable[Any]) -> list[StepRecord]:
    return _steps(messages, limited=False)


def checked_steps(messages: Iterable[Any]) -> list[StepRecord]:
    """For messages as they arrive. It stops at the first that is past a limit."""
    return _steps(messages, limited=True)


def _steps(messages: Iterable[Any], *, limited: bool) -> list[StepRecord]:
    steps: list[StepRecord] = []
    after_item = has_items = False
    for number, message in enumerate(map(unwrapped, messages), 1):
        said, is_item = steps_of(message, number), responses.is_item(message)
        if (is_item or after_item) and steps and responses.join(steps[-1], said[0]):
            said[0] = steps.pop()
        steps += limit_calls(said) if limited else said
        used = blocks.first(message, "usage", "usage_metadata")
        if used and (reply := next((step for step in said if step.kind == "assistant"), None)):
            model = message.get("model") or as_object(message.get("response_metadata")).get("model_name")
            reply.count(stated_in(used), as_text(model))
            reply.cost = reply.cost or as_amount(message.get("cost")) or None
        if limited and len(steps) > MAX_STEPS:
            raise TooLarge(TOO_MANY_STEPS)
        after_item, has_items = is_item, has_items or is_item
    if has_items:
        # Reasoning that is encrypted leaves an empty step.
        steps = results_by_their_calls([step for step in steps if step.text or step.data])
    stopped.mark(exchanges(steps))
    return name_results(steps)


def limit_calls(steps: list[StepRecord]) -> list[StepRecord]:
    for step in steps:
        if (count := len(step.data.get("calls", ()))) > MAX_CALLS:
            raise TooLarge(f"A step may have {MAX_CALLS:,} tool calls at most; this one has {count:,}.")
    return steps


def steps_of(message: Any, number: int = 1) -> list[StepRecord]:
    """One step, and one more for each tool result that the message's content holds."""
    if responses.is_item(message):
        return [step for each in responses.as_messages(message) for step in steps_of(each, number)]
    if not is_message(message):
        raise Invalid(f"Message {number} is not an object with a role.")
    kind = _KINDS.get(as_text(message["role"]).strip().lower())
    if kind is None:
        raise Invalid(f"Message {number} has the unknown role {as_text(message['role'])[:40]!r}.")
    held = (message.get(name) for name in ("content", "parts", "text", "refusal"))
    steps = blocks.read(kind, next((content for content in held if content or content == 0), None))
    calls = _calls(message, number)
    if step := next((step for step in reversed(steps) if step.kind == kind and not _is_result(step)), None):
        step.name = as_text(message.get("name"))[:200]
        if attached := parts.beside(message):
            step.text = "\n".join(filter(None, [step.text, *attached]))
        if kind == "tool":
            ids = message.get("tool_call_ids")
            first = ids[0] if isinstance(ids, list) and ids else message.get("id")
            failed = (
                True in (message.get("is_error"), message.get("error")) or message.get("status") == "error"
            )
            result = blocks.result(message.get("tool_call_id", first), step.text, step.name, failed=failed)
            result.data |= stopped.notes({}) if message.get("stopped") is True else {}
            return [result]
        if calls and not step.data.get("calls"):
            step.data["calls"] = calls
        if kind != "assistant":
            # A simulated user can have tools of its own. Those calls are shown, but are not the agent's.
            shown = [f"{call['name']}({call['arguments']})" for call in step.data.get("calls", [])]
            step.text, step.data = "\n".join([step.text, *shown]).strip() if shown else step.text, {}
        elif reasoning := as_text(message.get("reasoning_content") or message.get("reasoning")):
            step.data["reasoning"] = reasoning
    return steps


def _is_result(step: StepRecord) -> bool:
    return "call_id" in step.data


def _calls(message: dict[str, Any], number: int) -> list[dict[str, str]]:
    listed = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
    if not isinstance(listed, list) or not all(isinstance(call, dict) for call in listed):
        raise Invalid(f"Message {number} has tool calls that are not a list of objects.")
    return [blocks.call(call) for call in listed]


def name_results(steps: list[StepRecord]) -> list[StepRecord]:
    for call, step in exchanges(steps):
        step.name = step.name or call["name"]
    return steps


def results_by_their_calls(steps: list[StepRecord]) -> list[StepRecord]:
    """Moves each result up to the turn that called for it, past whatever was said while the tool ran."""
    turns: list[list[StepRecord]] = []
    callers: dict[str, list[StepRecord]] = {}
    for step in steps:
        if step.kind == "tool" and step.data["call_id"] in callers:
            callers.pop(step.data["call_id"]).append(step)
        else:
            turns.append([step])
            callers |= {call["id"]: turns[-1] for call in step.data.get("calls", []) if call["id"]}
    return [step for turn in turns for step in turn]


def to_messages(steps: Sequence[Any], *, with_reasoning: bool = False) -> list[dict[str, Any]]:
    """The spoken steps as messages again. Calls that got no result are left out, as providers require."""
    messages: list[dict[str, Any]] = []
    unanswered: list[dict[str, Any]] = []
    turn: dict[str, Any] = {}
    for step in steps:
        if step.kind == "tool" and (call := take_call(unanswered, step.data.get("call_id", ""))):
            function = {"name": call["name"], "arguments": call["arguments"]}
            turn.setdefault("tool_calls", []).append(
                {"id": call["id"], "type": "function", "function": function}
            )
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": step.text})
        elif step.kind in ("system", "user", "assistant"):
            turn, unanswered = {"role": step.kind, "content": step.text}, list(step.data.get("calls", []))
            if with_reasoning and (reasoning := _reasoning_content(step)):
                turn["reasoning_content"] = reasoning
            messages.append(turn)
    return messages


def _reasoning_content(step: Any) -> Any:
    """Of a turn that was written here, only what its server sent under that name, and so wants back."""
    raw = step.data.get("raw")
    return raw["message"].get("reasoning_content") if raw else step.data.get("reasoning")


def exchanges(steps: Iterable[S]) -> Iterator[tuple[dict[str, Any], S]]:
    """Each call that got a result, with the step that holds the result."""
    unanswered: list[dict[str, Any]] = []
    for step in steps:
        if step.kind == "assistant":
            unanswered = list(step.data.get("calls", []))
        elif step.kind == "tool" and (call := take_call(unanswered, step.data.get("call_id", ""))):
            yield call, step


def take_call(unanswered: list[dict[str, Any]], call_id: str) -> dict[str, Any] | None:
    """Removes and returns the call that a result answers. Ids repeat or go missing, so order decides."""
    index = next((index for index, call in enumerate(unanswered) if call["id"] == call_id), 0)
    return unanswered.pop(index) if unanswered else None


def first_request(steps: list[StepRecord]) -> str:
    return next((step.text for step in steps if step.kind == "user" and step.text.strip()), "")


def last_request(steps: list[StepRecord]) -> str:
    return first_request(steps[::-1])


def last_answer(steps: list[StepRecord]) -> str:
    return next((step.text for step in reversed(steps) if step.kind == "assistant" and step.text.strip()), "")


def with_answer(steps: list[StepRecord], output: str) -> list[StepRecord]:
    """Ends a conversation with the run's output, which messages that were logged before the reply lack."""
    missing = output and not markers.same_words(last_answer(steps), output)
    return [*steps, StepRecord("assistant", output)] if missing else steps


def lacks_request(steps: list[StepRecord], task: str, output: str) -> bool:
    """Whether a turn's messages are only its history: they end on an earlier answer."""
    last = steps[-1]
    answered = last.kind == "assistant" and not last.data.get("calls") and last.text.strip() != output.strip()
    return answered and task.strip() not in last_request(steps)


def as_key(value: Any) -> str:
    """An id as text. Data frames and spreadsheets write 17 as 17.0."""
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def as_id(value: Any) -> str:
    """A session's or user's id from a log. One that is too long is hashed, so that its run is still kept."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    key = as_key(value)
    return key if len(key) <= MAX_KEY_LENGTH else fingerprint(key)


def scale_of(score: Any) -> Scale | None:
    """True and false need no scale."""
    return UNIT if str(score).strip().lower() in ("true", "false") else None


def as_score(given: Any) -> float | None:
    if given is None or given == "":
        return None
    try:
        score = float({"true": 1, "false": 0}.get(str(given).strip().lower(), given))
    except (TypeError, ValueError, OverflowError):
        score = float("nan")
    if not abs(score) < float("inf"):
        raise Invalid(f"The score {as_text(given)[:40]!r} is not a number, true or false.")
    return score


def as_count(value: Any) -> int:
    """A number of tokens, or 0 for whatever cannot be one."""
    if isinstance(value, str) and value.isdecimal() and len(value) < 10:
        return int(value)
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**31 else 0


def as_time(value: Any, zone: tzinfo | None = None) -> datetime | None:
    """From ISO 8601, or from seconds or milliseconds since 1970. `zone` is for a time that names none."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdecimal():
            moment = datetime.fromisoformat(value.strip())
            return moment if moment.tzinfo else moment.replace(tzinfo=zone)
        seconds = float(value) / 1000 if float(value) > 1e11 else float(value)
        return datetime.fromtimestamp(seconds, UTC) if seconds > 9e8 else None
    except (TypeError, ValueError, OverflowError, OSError):
        return None


def as_amount(value: Any) -> float:
    """Dollars or seconds, or 0 for whatever cannot be either."""
    return float(value) if isinstance(value, int | float) and 0 <= value < 2**40 else 0
