"""Codex CLI's rollouts. The conversation is their Responses items, which most events only repeat."""

import re
from datetime import UTC
from typing import Any

from runs_app.ingest.files.documents import Problem
from runs_app.ingest.files.session_logs import Log, peeled
from runs_app.runs import messages
from runs_app.runs.blocks import as_list, as_object, as_text, first, text_of
from runs_app.runs.records import RunRecord, StepRecord
from thrice.core.errors import Invalid
from thrice.core.text import parse_json
from thrice.llm.usage import stated_in

_WRAPPED = ("session_meta", "response_item", "event_msg", "turn_context")
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions.*?(?:</INSTRUCTIONS>|\Z)|Warning: apply_patch was requested.*"
    r"|<(\w{1,40}[_ ](?:context|instructions|notification)|turn_aborted|user_shell_command|user_action|skill"
    r"|hook_prompt|recommended_plugins)\b.*?</\1>)",
    re.DOTALL,
)
# An editor puts its open files and the selection before the person's words.
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_IMAGE_TAG = re.compile(r"</?image(?: [^>]{0,2000})?>")
# How a failed call's result begins. A command's exit code is in a few lines above its output.
_FAILED = re.compile(
    r"(?:(?!Output:)[^\n]{0,200}\n){0,4}?(?:Exit code:|Process exited with code) -?[1-9]"
    r"|(?:Wall time[^\n]*\n)?aborted\b|(?:exec command|patch) rejected"
    r"|[\w ]{0,40} failed(?::|\n| in sandbox)|failed (?:in sandbox|to parse function arguments)"
    r"|unsupported (?:custom tool )?call|execution error|err: "
)
_SPEAKERS = {"user_message": "user", "agent_message": "assistant"}


class Codex(Log):
    program = "Codex"

    def __init__(self, file: str) -> None:
        super().__init__(file)
        # What the events say was said, for a rollout that has no items.
        self._told: list[dict[str, Any]] = []
        self._failed: set[str] = set()
        # The kind of line that gave the latest usage, with its counts.
        self._last: tuple[str, Any] = ("", None)
        self._total: Any = None
        # Usage that has no step yet.
        self._waiting: Any = None

    @staticmethod
    def recognises(line: dict[str, Any]) -> bool:
        """The first versions wrote bare items under a header, or one object with the `items`."""
        return (
            (line.get("type") in _WRAPPED and isinstance(line.get("payload"), dict))
            or line.get("record_type") == "state"
            or {"id", "timestamp", "instructions"}
            <= line.keys()
            <= {"id", "timestamp", "instructions", "git"}
            or (isinstance(line.get("items"), list) and "instructions" in as_object(line.get("session")))
        )

    def is_followed_by(self, line: dict[str, Any]) -> bool:
        """A fork repeats the headers of the sessions that it came from, which began earlier."""
        header = as_object(line.get("payload")) if line.get("type") == "session_meta" else {}
        began = messages.as_time(header.get("timestamp"), UTC)
        return bool(began and self.clock.first and began > self.clock.first and header.get("id") != self.id)

    def add(self, line: dict[str, Any]) -> None:
        kind, payload = as_text(line.get("type")), as_object(line.get("payload"))
        self.clock.note(line.get("timestamp"))
        if kind == "session_meta" or (not kind and "id" in line and "role" not in line):
            self._header(payload or line)
        elif "items" in line:
            self._header(as_object(line.get("session")))
            for item in as_list(line["items"]):
                self.lines += 1
                self._item(as_object(item))
        elif kind == "turn_context":
            self.model = as_text(payload.get("model")) or self.model
        elif kind == "event_msg":
            self._event(as_text(payload.get("type")), payload)
        elif kind == "token_usage_record":
            self._count(kind, payload.get("usage"))
        elif kind == "compacted":
            self.notice(f"The conversation was compacted.\n\n{as_text(payload.get('message'))}".strip())
        else:
            self._item(payload if kind == "response_item" else line)

    def divide(self, text: str) -> tuple[str, str]:
        if _IMAGE_TAG.fullmatch(text):
            return "", ""
        if found := _REQUEST.search(text):
            return text[: found.start()], text[found.end() :]
        return peeled(text, _INJECTED)

    def record(self) -> RunRecord | Problem:
        if not self.opening:
            self.steps[:0] = messages.to_steps(self._told)
        self._flush()
        for step in self.steps:
            step.is_error |= step.kind == "tool" and step.data["call_id"] in self._failed
        return super().record()

    def _header(self, header: dict[str, Any]) -> None:
        if self.id:
            return
        self.id, git = as_text(header.get("id")), as_object(header.get("git"))
        spawn = as_object(as_object(as_object(header.get("source")).get("subagent")).get("thread_spawn"))
        self.parent = as_text(first(header | spawn, "parent_thread_id"))
        self.forked_from = as_text(header.get("forked_from_id"))
        self.clock.note(header.get("timestamp"))
        self.note(folder=header.get("cwd"), branch=git.get("branch"), version=header.get("cli_version"))
        if instructions := as_text(as_object(header.get("base_instructions")).get("text")):
            self.steps.append(StepRecord("system", instructions))

    def _item(self, item: dict[str, Any]) -> None:
        if item.get("type") == "agent_message" and "content" in item:
            # Another agent's message to this one.
            words = [block for block in as_list(item["content"]) if "text" in as_object(block)]
            item = {"role": "user", "name": item.get("author"), "content": words}
        if isinstance(content := item.get("content"), list):
            item = item | {"content": [block for block in content if not _is_blank_image(as_object(block))]}
        if not messages.is_message(item):
            self.unread[as_text(first(item, "type", "record_type"))[:60]] += 1
            return
        for step in self.say(item, joining=True):
            if step.kind == "tool":
                step.text, failed = _outcome(step.text)
                step.is_error |= failed
            elif step.kind == "assistant" and self._waiting:
                step.count(self._waiting, self.model)
                self._waiting = None

    def _event(self, kind: str, event: dict[str, Any]) -> None:
        result = as_object(event.get("result"))
        if kind == "token_count":
            info = as_object(event.get("info"))
            # The same counts are written again whenever the rate limits change.
            if (total := info.get("total_token_usage")) and total != self._total:
                self._total = total
                self._count(kind, info.get("last_token_usage"))
        elif kind in _SPEAKERS:
            self._told += [] if self.opening else [{"role": _SPEAKERS[kind], "content": event.get("message")}]
        elif kind == "error" or (kind == "task_complete" and event.get("error")):
            error = as_object(event.get("error")) or event
            self.notice(as_text(first(error, "message", "error")) or "The turn failed.", failed=True)
        elif kind == "turn_aborted":
            self.notice(f"The turn was stopped: {as_text(event.get('reason')) or 'interrupted'}.")
        elif kind == "thread_rolled_back":
            self.notice(f"The user took back the latest turns: {as_text(event.get('num_turns'))}.")
        elif kind == "thread_name_updated":
            self.title = as_text(event.get("thread_name"))
        elif event.get("success") is False or "Err" in result or as_object(result.get("Ok")).get("isError"):
            self._failed.add(as_text(event.get("call_id")) or "?")
        elif as_object(event.get("item")).get("status") == "failed":
            self._failed.add(as_text(event["item"].get("id")) or "?")

    def _count(self, source: str, usage: Any) -> None:
        """Usage follows its turn's items. Old versions wrote it before them, and new ones write it twice."""
        used = stated_in(usage)
        tokens = used and (used.input_tokens, used.output_tokens)
        if not used or not used.input_tokens or (self._last[1] == tokens and self._last[0] != source):
            return
        self._last = source, tokens
        turn = next((step for step in reversed(self.steps) if step.kind in ("user", "assistant")), None)
        if turn and turn.kind == "assistant" and not turn.input_tokens:
            turn.count(used, self.model)
        else:
            self._flush()
            self._waiting = used

    def _flush(self) -> None:
        if self._waiting:
            self.notice("A call of the model that left no message.")
            self.steps[-1].count(self._waiting, self.model)
            self._waiting = None


def _is_blank_image(block: dict[str, Any]) -> bool:
    return block.get("type") == "input_image" and not first(block, "image_url", "file_id")


def _outcome(text: str) -> tuple[str, bool]:
    """A result's words, and whether the call failed. Older versions wrap a command's output in JSON."""
    if text.startswith('{"output":'):
        try:
            held = parse_json(text)
        except Invalid:
            held = {}
        if "exit_code" in as_object(held.get("metadata")):
            code, output = held["metadata"]["exit_code"], text_of(held["output"])
            return (f"Exit code: {code}\n{output}", True) if code else (output, False)
    return text, bool(_FAILED.match(text))
