"""Cursor's agent transcripts. They hold calls, but mostly no results, and no model or tokens."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import PurePath
from typing import Any

from runs_app.ingest.files.documents import Problem
from runs_app.ingest.files.session_logs import Log, peeled
from runs_app.runs.blocks import as_object, as_text
from runs_app.runs.records import RunRecord
from thrice.core import dates
from thrice.core.text import fingerprint

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_INJECTED = re.compile(r"\s*<(timestamp|rules|[a-z]{1,30}(?:_[a-z]{1,30}){1,6})>.*?</\1>", re.DOTALL)
_TIME = re.compile(
    r"<timestamp>(?:\w+day, )?([^<(]{1,60}?) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>\s*"
)
# It stands for reasoning that Cursor does not show.
_HIDDEN = "[REDACTED]"


class Cursor(Log):
    program = "Cursor"

    def __init__(self, file: str) -> None:
        super().__init__(file)
        # Only the file's path names the session: ID/ID.jsonl, and ID/subagents/OTHER.jsonl.
        path = PurePath(file)
        self.id = found[0] if (found := _UUID.search(path.stem)) else ""
        if path.parent.name == "subagents" and _UUID.fullmatch(path.parent.parent.name):
            self.parent = path.parent.parent.name

    @staticmethod
    def recognises(line: dict[str, Any]) -> bool:
        inner = as_object(line.get("message"))
        return "role" in line and "content" in inner and not line.keys() & {"content", "messages", "uuid"}

    def add(self, line: dict[str, Any]) -> None:
        # Only a prompt has a time.
        self.clock.note(None)
        if "role" in line:
            message = as_object(line.get("message")) or line
            for step in self.say(message | {"role": line["role"]}):
                if step.kind == "assistant":
                    step.text = step.text.rstrip().removesuffix(_HIDDEN).rstrip()
        elif line.get("type") == "turn_ended" and line.get("status") not in ("success", None):
            said = as_text(line.get("error") or line["status"])
            self.notice(f"The turn ended early: {said}", failed="abort" not in said.lower())
        else:
            self.unread[as_text(line.get("type"))[:60]] += 1

    def divide(self, text: str) -> tuple[str, str]:
        if stamp := _TIME.search(text):
            self._note_stamp(stamp)
            text = text.replace(stamp[0], "", 1)
        before, opened, rest = text.partition("<user_query>")
        if not opened:
            return peeled(text, _INJECTED)
        words, closed, after = rest.rpartition("</user_query>")
        return (before + after, words) if closed else (before, rest)

    def record(self) -> RunRecord | Problem:
        if not self.id:
            # Many sessions begin with the same prompt, and few with the same reply too.
            reply = next((step for step in self.steps if step.kind == "assistant"), None)
            self.opening = fingerprint(self.opening, reply and (reply.text, reply.data.get("calls")))
        return super().record()

    def _note_stamp(self, stamp: re.Match[str]) -> None:
        offset = timedelta(hours=int(stamp[3] or 0), minutes=int(stamp[4] or 0))
        with suppress(ValueError, OverflowError):
            local: datetime = dates.parse_moment(stamp[1])
            self.clock.note(
                local.replace(tzinfo=timezone(-offset if stamp[2] == "-" else offset)).isoformat()
            )
