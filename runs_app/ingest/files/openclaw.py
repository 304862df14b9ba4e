"""OpenClaw's sessions, which are in the format of the pi coding agent: a header, then a tree of entries.

Entries are read in the order of their writing, so a branch that was given up can still be reviewed.
"""

import re
from pathlib import PurePath
from typing import Any

from runs_app.ingest.files.session_logs import Log, peeled
from runs_app.runs import messages
from runs_app.runs.blocks import as_object, as_text, first

# The gateway puts a chat's details, system events and the time before the words that someone sent.
_INJECTED = re.compile(
    r"\s*(?:[^\n]{1,100}(?:\(untrusted[^\n)]{0,100}\)|⟦openclaw:ctx⟧):?\s*```json\n.*?\n```"
    r"|System(?: \(untrusted\))?: \[[^\n]*|\[media attached[^\n]*|To send an image back[^\n]*"
    r"|\[[^\n\]]{0,200}\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\n\]]{0,30}\]|A new session was started via .*"
    r"|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"
    r"|<(relevant-memories|skill)\b.*?</\1>)",
    re.DOTALL,
)
_MESSAGE_ID = re.compile(r"\n\[message_id: [^\]\n]{1,100}\]\s*\Z")
_SENDER = re.compile(r'"sender_id": ?"([^"]{1,200})"')
_DELIVERY = re.compile(r"\A\s*\[\[reply_to[^\]]{0,100}\]\]\s*")
_SUMMARIES = {
    **dict.fromkeys(("compaction", "compactionSummary"), "The conversation was compacted."),
    **dict.fromkeys(("branch_summary", "branchSummary"), "A branch of the conversation was given up."),
}


class OpenClaw(Log):
    program = "OpenClaw"

    def __init__(self, file: str) -> None:
        super().__init__(file)
        # For each entry, how many steps there were after it.
        self._places: dict[str, int] = {}

    @staticmethod
    def recognises(line: dict[str, Any]) -> bool:
        if line.get("type") == "session":
            return {"id", "timestamp"} <= line.keys() and bool(line.keys() & {"cwd", "version"})
        return line.get("type") == "message" and "role" in as_object(line.get("message"))

    def is_followed_by(self, line: dict[str, Any]) -> bool:
        return bool(self.steps) and line.get("type") == "session" and line.get("id") != self.id

    def add(self, line: dict[str, Any]) -> None:
        kind, key = as_text(line.get("type")), as_text(line.get("id"))
        if key in self._places:
            return
        self.clock.note(line.get("timestamp"))
        after_parent = self._places.get(as_text(line.get("parentId")), len(self.steps))
        if kind == "message" and after_parent < len(self.steps):
            self.notice("The conversation goes on from an earlier point.")
        if kind == "session":
            self.id = key
            # A file is named ID.jsonl, or TIME_ID.jsonl.
            self.forked_from = PurePath(as_text(line.get("parentSession"))).stem.rpartition("_")[2]
            self.model = as_text(line.get("modelId"))
            self.note(folder=line.get("cwd"))
            return
        if kind == "message":
            self._message(as_object(line.get("message")))
        elif kind == "model_change":
            self.model = as_text(line.get("modelId"))
        elif kind == "session_info":
            self.title = as_text(line.get("name"))
        elif kind == "custom_message" or kind in _SUMMARIES:
            self._message(line | {"role": kind})
        else:
            self.unread[kind[:60]] += 1
        if key:
            self._places[key] = len(self.steps)

    def divide(self, text: str) -> tuple[str, str]:
        context, words = peeled(text, _INJECTED)
        if sender := _SENDER.search(context):
            self.user = self.user or sender[1]
        return context, _MESSAGE_ID.sub("", words)

    def _message(self, message: dict[str, Any]) -> None:
        role, content = as_text(message.get("role")), message.get("content")
        if role == "assistant":
            self._reply(message)
        elif role == "toolResult":
            code = as_object(message.get("details")).get("exitCode")
            failed = message.get("isError") is True or bool(code)
            result = {"tool_call_id": message.get("toolCallId"), "name": message.get("toolName")}
            self.say({"role": "tool", "content": content, "is_error": failed, **result})
        elif role == "bashExecution":
            said = f"The user ran: {as_text(message.get('command'))}\n{as_text(message.get('output'))}"
            self.say({"role": "system", "content": said})
        elif role in _SUMMARIES:
            self.notice(f"{_SUMMARIES[role]}\n\n{as_text(message.get('summary'))}".strip())
        else:
            by_the_program = role in ("custom", "custom_message", "hookMessage")
            self.say({"role": "system" if by_the_program else role, "content": content})

    def _reply(self, message: dict[str, Any]) -> None:
        reply = {"role": "assistant", "content": message.get("content")}
        if message.get("model") in ("delivery-mirror", "gateway-injected"):
            # The gateway's copy of what it sent to the chat.
            sent = messages.last_answer(messages.to_steps([reply]))
            if sent.strip() == messages.last_answer(self.steps).strip():
                return
        else:
            self.model = as_text(message.get("model")) or self.model
        used = as_object(message.get("usage"))
        usage = {
            "input_tokens": used.get("input"),
            "output_tokens": used.get("output"),
            "cache_read_input_tokens": used.get("cacheRead"),
            "cache_creation_input_tokens": used.get("cacheWrite"),
            "cost": as_object(used.get("cost")).get("total"),
        }
        for step in self.say(reply | {"usage": usage, "model": self.model}):
            step.text = _DELIVERY.sub("", step.text)
        if (ending := message.get("stopReason")) in ("error", "aborted"):
            self.notice(as_text(first(message, "errorMessage", "stopReason")), failed=ending == "error")
