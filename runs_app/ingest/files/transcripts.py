"""Chat transcripts: messages, Responses items or ShareGPT's turns, bare or inside a record."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

from runs_app.ingest.files import columns, labels, sharegpt, tau_bench
from runs_app.ingest.files.columns import Role
from runs_app.ingest.files.documents import Entry, Problem, plain
from runs_app.ingest.files.scanner import LongList
from runs_app.runs import messages, responses, toolsets
from runs_app.runs.blocks import as_list, as_object, as_text, first, text_of
from runs_app.runs.records import SCALE, AttemptRecord, RunRecord, StepRecord, Tools
from runs_app.runs.scores import UNIT, as_scale
from thrice.core.errors import Invalid, Refusal
from thrice.core.text import fingerprint, parse_json
from thrice.llm.usage import stated_in

_MESSAGES = ("messages", "traj", "trajectory", "conversation")
_KEYS = ("task_key", "task_id", "instance_id", "custom_id")
# An outright yes or no comes first, since a score beside it may be on any scale.
_OUTRIGHT = ("success", "is_success", "passed", "resolved")
_SCORES = (*_OUTRIGHT, "score", "reward")
_WRAPPERS = ("runs", "results", "simulations", "conversations", "data", "items")
# A logged call or a line of a batch holds its messages one level down.
_REQUESTS = ("request", "params", "body")
_CALL_PARTS = ("input", "output", "instructions", "response", *_REQUESTS)
_THREADS = ("conversation_id", "session_id", "thread_id")
_SESSIONS = ("session", *_THREADS, "conversationId", "sessionId", "threadId")
_STARTS = ("started_at", "start_time", "timestamp", "created_at", "created")
_ENDS = ("finished_at", "ended_at", "end_time")
_COMMENTS = ("comment", "comments")
_USERS = ("user", "user_id", "userId")


def split(
    name: str, head: list[Entry | Problem], entries: Iterable[Entry | Problem]
) -> Iterator[Entry | Problem]:
    """One entry a conversation, whether the file lists conversations, wraps them, or is a single one."""
    opening: Any = next((entry.value for entry in head if isinstance(entry, Entry)), None)
    if _is_turn(opening) and first(opening, *_MESSAGES) is None:
        yield from _threads(name, plain(entries))
        return
    for entry in entries:
        if isinstance(entry, Entry) and (wrapped := _unwrap(entry.value)):
            records = enumerate(tau_bench.with_tasks(entry.value, wrapped), 1)
            yield from (Entry(f"{entry.where}, record {number}", value) for number, value in records)
        else:
            yield entry


def recognises(value: Any) -> bool:
    """Whether the record holds a conversation, and is not just a row of a table."""
    fields = as_object(value)
    names = (*_MESSAGES, "conversations")
    return (
        isinstance(value, list)
        or any(first(each, *names) is not None for each in (fields, *(_inner(fields, n) for n in _REQUESTS)))
        or _are_turns(fields.get("items"))
        or bool(_responses_call(fields))
    )


def fill(rows: list[Any]) -> bool:
    """Whether a sheet has a message in each row, or a conversation as JSON, and no column for an output."""
    if not rows or Role.OUTPUT in columns.named(list(rows[0])):
        return False
    return all(
        {"role", "content"} <= row.keys() or as_text(first(row, *_MESSAGES)).lstrip()[:1] == "["
        for row in rows
    )


def is_report(value: Any) -> bool:
    return isinstance(as_object(value).get("task"), str) and "output" in value


def go_turn_by_turn(values: Iterable[Any]) -> bool:
    """Whether a file's records are the turns of sessions, as one shows by repeating another's answer."""
    answered: set[tuple[str, str]] = set()
    quoted: set[tuple[str, str]] = set()
    for fields in map(as_object, values):
        if _named(_SESSIONS, [fields, *(_inner(fields, name) for name in _REQUESTS)]) and recognises(fields):
            with suppress(Refusal):
                record = read(fields, as_turn=True)
                answer = record.attempts[0].output
                answered.add((record.session, answer))
                earlier = {step.text for step in record.history("reported") if step.kind == "assistant"}
                quoted |= {(record.session, text) for text in earlier - {answer, ""}}
    return bool(answered & quoted)


def read(value: Any, *, as_turn: bool = False) -> RunRecord:
    fields: dict[str, Any] = {"messages": value} if isinstance(value, list) else dict(as_object(value))
    identity = fingerprint(fields)
    for name in _REQUESTS:
        if first(fields, *_MESSAGES) is None and "messages" in _inner(fields, name):
            fields = fields.pop(name) | fields
    if call := _responses_call(fields):
        fields = {name: each for name, each in fields.items() if name not in _CALL_PARTS} | call
    turns = _plain_exchange(fields) or _turns(fields)
    steps = messages.checked_steps(turns)
    if system := text_of(fields.pop("system", None) or None):
        steps.insert(0, StepRecord("system", system))
    if (policy := tau_bench.policy(value)) and not any(step.kind == "system" for step in steps):
        steps.insert(0, StepRecord("system", policy))
    session = _named(_SESSIONS, [fields, *turns])
    # Beside a session, a bare `id` names one turn of it and not the task.
    task_key = messages.as_key(_take(fields, _KEYS if session else (*_KEYS, "id")))
    known_as = task_key or messages.as_key(fields.get("id"))
    task = _text(fields, "task")
    if not task.strip():
        request = messages.last_request if as_turn and session else messages.first_request
        task = request(steps) or (known_as and f"Task {known_as}")
    if not task:
        raise Invalid("The transcript has no user message, `task` or `task_id`.")
    tags = _take(fields, ("tags",)) or []
    outright = any(fields.get(name) in (0, 1) for name in _OUTRIGHT)
    score = _take(fields, _SCORES)
    if score is None:
        score = _inner(fields, "reward_info").get("reward")
    output = _text(fields, "output") or messages.last_answer(steps)
    if output and not turns:
        steps.append(StepRecord("user", task))
    attempt = AttemptRecord(
        messages.with_answer(steps, output),
        output,
        messages.as_score(score),
        _texts(_take(fields, ("reflections",)) or []),
        scale=UNIT if outright else messages.scale_of(score) or as_scale(fields.get(SCALE)),
    )
    title, notes = _reviewed(fields)
    scale = attempt.scale or columns.scale_in(title)
    if score is None and (label := labels.score(fields.get(title), columns.meanings_under(title), scale)):
        attempt.score, attempt.scale = label[0], label[1] or scale
    user = _named(_USERS, [fields, _inner(fields, "metadata"), _inner(_inner(fields, "info"), "task")])
    metadata = fields.pop("metadata") if _inner(fields, "metadata") else {}
    times = [moment for turn in turns if (moment := _time(turn, _STARTS))]
    record = RunRecord(
        task,
        [attempt],
        task_key=task_key,
        session=session,
        user=user,
        metadata=metadata,
        started_at=_time(fields, _STARTS) or next(iter(times), None),
        finished_at=_time(fields, _ENDS) or next(reversed(times), None),
        comments=[
            text for text in [*notes, *_texts(_take(fields, _COMMENTS) or [])] if labels.is_comment(text)
        ],
        identity=identity,
        tags=_texts(tags),
        expected_calls=_take(fields, ("expected_calls",)) or tau_bench.expected_calls(value),
        tools=_tools(fields),
        model=_text(fields, "model") or as_text(_inner(fields, "response").get("model")),
        cost=messages.as_amount(first(fields, "cost", "total_cost", "agent_cost")),
        extra=fields,
    )
    record.count(stated_in(_inner(fields, "usage") or _inner(fields, "response").get("usage")))
    record.forget_usage_of_history("imported")
    return record


def _tools(fields: dict[str, Any]) -> Tools:
    """It takes out the definitions that it can read. Anything else under their names stays with the run."""
    for name in toolsets.FIELDS:
        if (found := toolsets.read(fields.get(name))).digest:
            del fields[name]
            return found
    return Tools()


def _reviewed(fields: dict[str, Any]) -> tuple[str, list[str]]:
    """The name of a record's label, and its comments, which it takes out. Both go by a table's titles."""
    cells = {
        title: [cell]
        for title, cell in fields.items()
        # A logged call's `status` says only that the server answered.
        if isinstance(cell, str | int | float) and not title.lower().endswith(("status", "result"))
    }
    roles = columns.assign(cells, {})[0].items()
    notes = [title for title, role in roles if role == Role.COMMENT and isinstance(fields[title], str)]
    label = next((title for title, role in roles if role == Role.LABEL), "kto_tag")
    return label, [fields.pop(title) for title in notes]


def _time(fields: dict[str, Any], names: tuple[str, ...]) -> datetime | None:
    return messages.as_time(first(fields, *names))


def _responses_call(fields: dict[str, Any]) -> dict[str, Any]:
    """A logged call of the Responses API as a transcript's fields, or nothing if the record is none."""
    request = next((each for name in _REQUESTS if "input" in (each := _inner(fields, name))), fields)
    response = _inner(_inner(fields, "response"), "body") or _inner(fields, "response") or fields
    asked, items = request.get("input"), as_list(response.get("output"))
    is_call = _are_turns(items) or any(map(responses.is_item, as_list(asked)))
    if not is_call or first(fields, *_MESSAGES) is not None:
        return {}
    before = asked if isinstance(asked, list) else [{"role": "user", "content": asked}] if asked else []
    names = ("model", "usage", "created_at", "metadata", "user", "previous_response_id", "error", "tools")
    return {
        **{name: found for name in names if (found := response.get(name) or request.get(name))},
        "messages": [*before, *items],
        "system": request.get("instructions") or response.get("instructions"),
        "output": "" if items else as_text(response.get("output")),
    }


def _named(names: tuple[str, ...], holders: list[dict[str, Any]]) -> str:
    named = (holder[name] for holder in holders for name in names if name in holder)
    return next(filter(None, map(messages.as_id, named)), "")


def _threads(name: str, entries: Iterable[Entry | Problem]) -> Iterator[Entry | Problem]:
    """Bare messages are one conversation, unless they say which of several they belong to."""
    # They wait as JSON, which takes far less memory.
    threads: dict[str, bytearray] = {}
    thread = ""
    for entry in entries:
        if isinstance(entry, Problem):
            yield entry
            continue
        thread = messages.as_key(first(as_object(entry.value), *_THREADS)) or thread
        threads.setdefault(thread, bytearray()).extend(f",{json.dumps(entry.value)}".encode())
    for thread, written in threads.items():
        where = f"{name}, conversation {thread[:40]}" if thread else name
        try:
            yield Entry(where, parse_json(f"[{written.decode()[1:]}]"))
        except Invalid as error:
            yield Problem(where, error.message)


def _plain_exchange(fields: dict[str, Any]) -> list[Any]:
    """A record with no transcript may say just what was asked and answered, as a report does."""
    if first(fields, *_MESSAGES, "conversations") is not None or "task" not in fields:
        return []
    if not (isinstance(fields["task"], str) and fields["task"].strip()):
        raise Invalid("A record with no messages needs a text in `task`.")
    if fields.get("output") is None:
        raise Invalid("This record has a `task`, but neither an `output` nor a list under `messages`.")
    fields["output"] = as_text(fields["output"])
    return [{"role": "user", "content": fields["task"]}, {"role": "assistant", "content": fields["output"]}]


def _turns(fields: dict[str, Any]) -> list[Any]:
    other = next((name for name in ("conversations", "items") if _are_turns(fields.get(name))), None)
    turns = _take(fields, (*_MESSAGES, other or "conversations"))
    if isinstance(turns, str) and turns.lstrip().startswith("["):
        # Exports of tables hold the list as JSON text.
        turns = parse_json(turns)
    if not isinstance(turns, list):
        raise Invalid(
            "This is neither a chat transcript (a list under `messages` or `traj`), "
            "nor a `task` with its `output`, nor another format that Thrice imports."
        )
    # A pair of preferences ends with the better reply.
    turns = [*turns, fields.pop("chosen")] if sharegpt.is_turn(fields.get("chosen")) else turns
    turns = [
        each for turn in turns for each in (sharegpt.as_messages(turn) if sharegpt.is_turn(turn) else [turn])
    ]
    # A logged request ends before its answer, which is in the response beside it.
    response = _inner(fields, "response")
    choices = as_list(fields.get("choices") or response.get("choices"))
    opening = as_object(choices[0]) if choices else {}
    answer = _inner(opening, "message") or (response if response.get("role") == "assistant" else {})
    return [*turns, {"role": "assistant", **answer}] if answer and [answer] != turns[-1:] else turns


def _unwrap(value: Any) -> Iterable[Any] | None:
    if not isinstance(value, dict) or first(value, *_MESSAGES) is not None:
        return None
    wrapped = first(value, *_WRAPPERS)
    return wrapped if isinstance(wrapped, list | LongList) and not _are_turns([*islice(wrapped, 1)]) else None


def _are_turns(listed: Any) -> bool:
    """Some data sets use `conversations` for the turns of a single one."""
    opening = listed[0] if isinstance(listed, list) and listed else None
    return _is_turn(opening) and "messages" not in as_object(opening)


def _is_turn(value: Any) -> bool:
    return messages.is_message(messages.unwrapped(value)) or sharegpt.is_turn(value)


def _take(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields.pop(name) for name in names if fields.get(name) is not None), None)


def _text(fields: dict[str, Any], name: str) -> str:
    return str(fields.pop(name)) if isinstance(fields.get(name), str) else ""


def _texts(given: Any) -> list[str]:
    return [as_text(item) for item in (given if isinstance(given, list) else [given])]


def _inner(fields: dict[str, Any], name: str) -> dict[str, Any]:
    return as_object(fields.get(name))
