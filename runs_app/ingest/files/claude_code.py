"""Claude Code's session files and `stream-json` output: a line for each event, and a run for each session."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from runs_app.ingest.files.documents import Entry, NoMessages, Problem
from runs_app.ingest.files.session_logs import Stopwatch
from runs_app.runs import messages
from runs_app.runs.blocks import as_object, as_text, first
from runs_app.runs.records import (
    LINES,
    MAX_STEPS,
    RESUMES,
    TOO_MANY_STEPS,
    AttemptRecord,
    RunRecord,
    StepRecord,
)
from thrice.core.errors import Invalid, TooLarge
from thrice.core.text import fingerprint
from thrice.llm.usage import stated_in

_SPOKEN = ("user", "assistant")
_MARKS = {"sessionId", "session_id", "uuid", "leafUuid", "messageId"}
# A file may hold nothing but these.
_SIDE_NOTES = (
    "summary",
    "queue-operation",
    "file-history-snapshot",
    "custom-title",
    "ai-title",
    "last-prompt",
)
# Written by the program in the user's name.
_INJECTED = ("<local-command-", "<bash-std", "<task-notification>", "Caveat: The messages below")
_ASIDE = re.compile(r"\s*<(system-reminder|ide_\w{1,30})>.*?</\1>\s*", re.DOTALL)
_COMMAND = re.compile(r"<command-(name|args)>([^<]*)")
_DETAILS = {
    "cwd": "folder",
    "gitBranch": "branch",
    "version": "version",
    "agentId": "subagent",
    **dict.fromkeys(("summary", "aiTitle", "customTitle"), "title"),
}
_LABELS = ("folder", "branch", "version")


def recognises(entries: Iterable[Entry | Problem]) -> bool:
    lines = (entry.value for entry in entries if isinstance(entry, Entry) and isinstance(entry.value, dict))
    return any(
        (line.get("type") in _SPOKEN and messages.is_message(line.get("message")))
        or ("type" in line and bool(line.keys() & _MARKS) and line["type"] in _SIDE_NOTES)
        for line in lines
        if not line.keys() & {"role", "messages"}
    )


def read(name: str, entries: Iterable[Entry | Problem]) -> Iterator[RunRecord | Problem]:
    current, known = _Session(), set()
    for entry in entries:
        if isinstance(entry, Problem):
            yield entry
            continue
        line = entry.value
        if not isinstance(as_object(line).get("type"), str):
            yield Problem(entry.where, "A line of a Claude Code transcript is an object with a `type`.")
            continue
        session = as_text(first(line, "sessionId", "session_id"))
        # A new id means a resumed session, unless its first line has no parent: then two files were joined.
        if session and "leafUuid" not in line and line["type"] in (*_SPOKEN, "system", "attachment"):
            if session not in known and not line.get("parentUuid") and current.steps and _opens(line):
                yield current.result(name)
                current = _Session()
            known.add(session)
        try:
            if not current.too_large:
                current.add(line, session)
        except TooLarge as error:
            current.too_large = error.message
        except Invalid as error:
            yield Problem(entry.where, error.message.replace("Message 1", "Its message"))
    yield current.result(name)


def _opens(line: dict[str, Any]) -> bool:
    return not line.get("logicalParentUuid") and ("parentUuid" in line or line.get("subtype") == "init")


class _Session:
    def __init__(self) -> None:
        self.steps: list[StepRecord] = []
        # The limit that it has passed. Its further lines are not kept.
        self.too_large = ""
        self._seen: set[str] = set()
        self._opening = self._id = self._first_id = ""
        # One reply is written as a line for each of its blocks, and each line repeats its usage.
        self._replies: dict[str, StepRecord] = {}
        # A reply that a prompt interrupts is two steps, and the first has its usage.
        self._counted: dict[str, StepRecord] = {}
        self._models: Counter[str] = Counter()
        self._unread: Counter[str] = Counter()
        self._details: dict[str, Any] = {}
        self._totals: dict[str, Any] = {}
        self._clock = Stopwatch()

    def add(self, line: dict[str, Any], session: str) -> None:
        self._details |= {name: line[key] for key, name in _DETAILS.items() if line.get(key)}
        attached = as_object(line.get("attachment"))
        if attached.get("type") == "queued_command":
            # Typed while the agent was working.
            line = line | {"type": "user", "message": {"content": attached.get("prompt")}}
        if line["type"] not in _SPOKEN:
            self._totals = line if line["type"] == "result" and "subtype" in line else self._totals
            self._unread[line["type"][:60]] += 1
            return
        message = as_object(line.get("message"))
        if not isinstance(message.get("content"), str | list):
            raise Invalid(f"A line of type `{line['type']}` needs a `message` with `content`.")
        mark = fingerprint(line.get("uuid") or len(self._seen), message["content"])
        if mark in self._seen:
            return
        steps = messages.checked_steps([{"role": line["type"], "content": _said(message["content"])}])
        self._seen.add(mark)
        self._clock.note(line.get("timestamp"))
        self._opening, self._id = self._opening or mark, session or self._id
        forked_from = as_text(as_object(line.get("forkedFrom")).get("sessionId"))
        self._first_id = self._first_id or forked_from or session
        for step in steps:
            if step.kind != "tool" and (line.get("isSidechain") or line.get("parent_tool_use_id")):
                step.name = "subagent"
            if step.kind == "assistant":
                self._reply(line, message, step, as_text(message.get("id")) or mark)
            else:
                self.steps.append(self._prompt(line, step) if step.kind == "user" else step)
                self._clock.time(step)
        if len(self.steps) > MAX_STEPS:
            raise TooLarge(TOO_MANY_STEPS)

    def result(self, name: str) -> RunRecord | Problem:
        if self.too_large:
            return Problem(name, self.too_large)
        return (
            self._record() if self.steps else NoMessages(name, "This Claude Code session holds no messages.")
        )

    def _record(self) -> RunRecord:
        steps = messages.name_results(messages.results_by_their_calls(self.steps))
        if all(step.name for step in steps if step.kind == "assistant"):
            # A sub-agent's own file.
            for step in steps:
                step.name = step.name if step.kind == "tool" else ""
        title = as_text(self._details.get("title")) or f"Claude Code session {self._id}".strip()
        own = [step for step in steps if not step.name]
        output = self._totals.get("result")
        session, first_id = messages.as_id(self._id), messages.as_id(self._first_id)
        return RunRecord(
            _task(steps) or title,
            [AttemptRecord(steps, output if isinstance(output, str) else messages.last_answer(own))],
            # A resumed session repeats the lines of the one that it began as, so it is the same task.
            task_key=first_id,
            session=session,
            identity=fingerprint("claude-code", self._id, self._opening),
            model=next((model for model, _ in self._models.most_common(1)), ""),
            cost=messages.as_amount(self._totals.get("total_cost_usd")),
            seconds=messages.as_amount(self._totals.get("duration_ms")) / 1000,
            metadata={"program": "Claude Code"}
            | {name: self._details.pop(name) for name in _LABELS if name in self._details},
            started_at=self._clock.first,
            finished_at=self._clock.last,
            extra={
                "session": self._id,
                **({RESUMES: first_id} if first_id != session else {}),
                **self._details,
                LINES: len(self._seen),
                "other_lines": dict(self._unread),
            },
            grows=True,
        )

    def _prompt(self, line: dict[str, Any], step: StepRecord) -> StepRecord:
        text = step.text.lstrip()
        if line.get("isMeta") or line.get("isCompactSummary") or text.startswith(_INJECTED):
            step.kind = "system"
        elif text.startswith("<command-") and (parts := dict(_COMMAND.findall(text))).get("name"):
            step.text = f"/{parts['name'].strip().lstrip('/')} {parts.get('args', '')}".strip()
        if step.kind == "user" and not step.name:
            self._replies.clear()
        return step

    def _reply(self, line: dict[str, Any], message: dict[str, Any], step: StepRecord, reply: str) -> None:
        model = as_text(message.get("model"))
        if line.get("isApiErrorMessage") or model == "<synthetic>":
            self.steps.append(StepRecord("notice", step.text, is_error=bool(line.get("isApiErrorMessage"))))
            return
        self._models.update([model] if model else [])
        whole = self._replies.setdefault(reply, step)
        self._clock.time(whole)
        # While a reply streams its counts grow, so the largest are the true ones.
        counted, used = self._counted.setdefault(reply, whole), stated_in(message.get("usage"))
        if used and used.input_tokens + used.output_tokens > counted.input_tokens + counted.output_tokens:
            counted.count(used, model)
        if whole is step:
            self.steps.append(step)
            return
        whole.text = "\n".join(filter(None, [whole.text, step.text]))
        if calls := step.data.get("calls"):
            whole.data.setdefault("calls", []).extend(calls)
            messages.limit_calls([whole])
        if reasoning := step.data.get("reasoning"):
            whole.data["reasoning"] = f"{whole.data.get('reasoning', '')}\n{reasoning}".strip()


def _said(content: Any) -> Any:
    """A `fallback` block only notes a change of model."""
    if isinstance(content, str):
        return content
    return [block for block in content if as_object(block).get("type") != "fallback"]


def _task(steps: list[StepRecord]) -> str:
    """The first prompt. A command such as /clear is the task only if the agent answered it."""
    command = ""
    for step in steps:
        if step.kind == "assistant" and command:
            break
        if step.kind == "user":
            text, at = step.text, 0
            while aside := _ASIDE.match(text, at):
                at = aside.end()
            text = text[at:].strip()
            if text and not re.match(r"/[\w:-]+(?:\s|$)", text):
                return text
            command = text or command
    return command
