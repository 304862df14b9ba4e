"""Gemini CLI's sessions: one object with `messages`, or a line for each message and each change."""

import re
from collections import Counter
from typing import Any

from runs_app.ingest.files.documents import Problem
from runs_app.ingest.files.session_logs import Log, peeled
from runs_app.runs import messages
from runs_app.runs.blocks import as_list, as_object, as_text, first, text_of
from runs_app.runs.records import MAX_STEPS, TOO_MANY_STEPS, RunRecord
from thrice.core.errors import Refusal, TooLarge
from thrice.core.text import fingerprint

_INJECTED = re.compile(
    r"\s*(?:<(session_context|hook_context|state_snapshot)>.*?</\1>"
    r"|(?:This is the Gemini CLI\. We are setting up|Here is [a-z ]{0,30}the user's editor).*)",
    re.DOTALL,
)
# The contents of the files that a prompt names with @ follow it.
_FILES = "--- Content from referenced files ---"
_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_FAILED = ("error", "cancelled")
_NOTICES = ("info", "warning", "error")


class Gemini(Log):
    program = "Gemini CLI"

    def __init__(self, file: str) -> None:
        super().__init__(file)
        self._messages: dict[str, dict[str, Any]] = {}
        self._answered: set[str] = set()

    @staticmethod
    def recognises(line: dict[str, Any]) -> bool:
        listed = map(as_object, [line, *as_list(line.get("messages"))[:10]])
        has_reply = any(each.get("type") == "gemini" and "content" in each for each in listed)
        return has_reply or {"sessionId", "projectHash"} <= line.keys()

    def is_followed_by(self, line: dict[str, Any]) -> bool:
        return bool(self._messages) and "projectHash" in line and line.get("sessionId") != self.id

    def add(self, line: dict[str, Any]) -> None:
        if "$rewindTo" in line:
            said = "The user went back to an earlier point of the conversation."
            self._hold(f"rewind {self.lines}", {"type": "info", "content": said})
        elif "type" in line:
            self._hold(as_text(line.get("id")) or f"line {self.lines}", line)
        else:
            header = as_object(line.get("$set")) or line
            self.id = self.id or as_text(header.get("sessionId"))
            self.title = as_text(header.get("summary")) or self.title
            self.clock.note(header.get("startTime"))
            self.clock.note(header.get("lastUpdated"))
            for number, message in enumerate(map(as_object, as_list(header.get("messages")))):
                key = as_text(message.get("id")) or f"message {number}"
                # A checkpoint repeats the history as the model is sent it, with old results cut out.
                if key not in self._messages:
                    self._hold(key, message)

    def divide(self, text: str) -> tuple[str, str]:
        context, rest = peeled(text, _INJECTED)
        words, mark, files = rest.partition(_FILES)
        return context + mark + files, words

    def record(self) -> RunRecord | Problem:
        try:
            for message in self._messages.values():
                self._message(message)
        except Refusal as refusal:
            return Problem(self.file, refusal.message)
        # A file that is rewritten in place has no more lines when it has grown.
        self.lines = len(self.steps)
        self.opening = next(
            (fingerprint(key, each.get("timestamp")) for key, each in self._messages.items()), ""
        )
        if not self.id:
            self.opening = fingerprint(self.opening, [step.text for step in self.steps[:2]])
        return super().record()

    def _hold(self, key: str, message: dict[str, Any]) -> None:
        self._messages[key] = message
        if len(self._messages) > MAX_STEPS:
            raise TooLarge(TOO_MANY_STEPS)

    def _message(self, message: dict[str, Any]) -> None:
        kind, parts = message.get("type"), _parts(first(message, "content", "parts"))
        self.clock.note(message.get("timestamp"))
        if kind in _NOTICES:
            self.notice("".join(as_text(part.get("text")) for part in parts), failed=kind == "error")
        elif kind == "user":
            # Newer versions write results a second time, in the user's name.
            for held in (as_object(part["functionResponse"]) for part in parts if "functionResponse" in part):
                if as_text(held.get("id")) not in self._answered:
                    self._result(held, [])
            self.say({"role": "user", "content": _joined([p for p in parts if "functionResponse" not in p])})
        elif kind in ("gemini", "model"):
            self._reply(message, parts)
        else:
            self.unread[as_text(kind)[:60]] += 1

    def _reply(self, message: dict[str, Any], parts: list[dict[str, Any]]) -> None:
        calls = [as_object(call) for call in as_list(message.get("toolCalls"))]
        thoughts = (
            ": ".join(as_text(each[name]) for name in ("subject", "description") if each.get(name))
            for each in map(as_object, as_list(message.get("thoughts")))
        )
        self.model, tokens = as_text(message.get("model")) or self.model, as_object(message.get("tokens"))
        counts = Counter({name: messages.as_count(count) for name, count in tokens.items()})
        usage = {
            "prompt_tokens": counts["input"] + counts["tool"],
            "completion_tokens": counts["output"] + counts["thoughts"],
            "cached_tokens": counts["cached"],
        }
        said = {"content": parts, "tool_calls": calls, "reasoning": "\n".join(thoughts)}
        self.say({"role": "assistant", "model": self.model, "usage": usage, **said})
        for call in calls:
            self.clock.note(call.get("timestamp"))
            result = _parts(call.get("result"))
            held = [as_object(part["functionResponse"]) for part in result if "functionResponse" in part]
            # The results of a whole turn may be written under each of its calls.
            own = next((each for each in held if each.get("id") == call.get("id")), held[0] if held else None)
            if own is None:
                stopped = call.get("status") if call.get("status") in _FAILED else None
                own = {"response": {"output": text_of(result or call.get("resultDisplay") or stopped)}}
            if held or own["response"]["output"]:
                self._result(own | call, [part for part in result if "inlineData" in part])

    def _result(self, call: dict[str, Any], images: list[Any]) -> None:
        response = as_object(call.get("response"))
        output = first(response, "error", "output")
        text = as_text(response if output is None or len(response) > 1 else output)
        failed = call.get("status") in _FAILED or bool(response.get("error"))
        failed |= call.get("name") == "run_shell_command" and bool(_EXIT_CODE.search(text))
        content = [{"type": "text", "text": text}, *as_list(call.get("parts")), *images]
        self._answered.add(as_text(call.get("id")))
        self.say({"role": "tool", "tool_call_id": call.get("id"), "content": content, "is_error": failed})


def _parts(content: Any) -> list[dict[str, Any]]:
    listed = content if isinstance(content, list) else [content] if content else []
    return [part if isinstance(part, dict) else {"text": as_text(part)} for part in listed]


def _joined(parts: list[dict[str, Any]]) -> list[Any]:
    """A prompt's texts as one, since each file that it names is a part of its own."""
    texts = [as_text(part["text"]) for part in parts if "text" in part]
    return ["\n".join(texts), *(part for part in parts if "text" not in part)]
