"""What the readers of agents' session logs share. Each turns its lines into chat messages for a `Log`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, ClassVar

from runs_app.ingest.files.documents import Entry, NoMessages, Problem
from runs_app.runs import messages, responses
from runs_app.runs.blocks import as_object, as_text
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

# A command such as /model is the task only if the person asked nothing else.
_COMMAND = re.compile(r"/[\w:-]+\s*$")


class Stopwatch:
    """Works out from the times of a log's lines how long the session, each reply and each call took."""

    def __init__(self) -> None:
        self.first: datetime | None = None
        self.last: datetime | None = None
        # Of the current line, of the latest step, and of the latest reply.
        self._now: datetime | None = None
        self._said: datetime | None = None
        self._replied: datetime | None = None

    def note(self, given: Any) -> None:
        self._now = messages.as_time(given, UTC)
        if now := self._now:
            self.first, self.last = min(self.first or now, now), max(self.last or now, now)

    def time(self, step: StepRecord) -> None:
        """A reply that is written as several lines is timed at each."""
        since = {"assistant": self._said, "tool": self._replied}.get(step.kind)
        if self._now and since and self._now > since:
            step.seconds = (step.seconds or 0) + (self._now - since).total_seconds()
        self._said = self._now
        self._replied = self._now if step.kind == "assistant" else self._replied


class Log:
    """One session. A subclass knows one program's lines."""

    program: ClassVar[str]

    def __init__(self, file: str) -> None:
        self.file = file
        self.steps: list[StepRecord] = []
        self.id = self.user = self.model = self.title = ""
        # The session that it was forked from, and the one whose sub-agent it is.
        self.forked_from = self.parent = ""
        # With the id, it tells this log from any other, however far it has grown.
        self.opening = ""
        self.metadata: dict[str, Any] = {}
        self.clock = Stopwatch()
        self.lines = 0
        self.unread: Counter[str] = Counter()
        self._models: Counter[str] = Counter()

    @staticmethod
    def recognises(line: dict[str, Any]) -> bool:
        raise NotImplementedError

    def add(self, line: dict[str, Any]) -> None:
        raise NotImplementedError

    def is_followed_by(self, line: dict[str, Any]) -> bool:
        """Whether the line opens another session, as when files were joined."""
        return False

    def divide(self, text: str) -> tuple[str, str]:
        """Of a text in the user's name, what the program put there and what the person wrote."""
        return "", text

    def say(self, message: dict[str, Any], *, joining: bool = False) -> list[StepRecord]:
        """Adds a chat message or a Responses item. With `joining`, it may go on with the turn before it."""
        if message.get("role") == "user":
            context, message = self._divided(message)
            self._keep([StepRecord("system", text) for text in context])
        steps = messages.checked_steps([message])
        for step in steps:
            if step.kind == "assistant" and self.model:
                self._models[self.model] += 1
        self.opening = self.opening or fingerprint(message)
        said = [step for step in steps if step.text or step.data or step.kind == "assistant"]
        if joining and said and self.steps and responses.join(self.steps[-1], said[0]):
            del said[0]
            messages.limit_calls(self.steps[-1:])
            self.clock.time(self.steps[-1])
        self._keep(said)
        return said

    def notice(self, text: str, *, failed: bool = False) -> None:
        self._keep([StepRecord("notice", text, is_error=failed)])

    def note(self, **details: Any) -> None:
        self.metadata |= {
            name: value for name, value in details.items() if value and name not in self.metadata
        }

    def record(self) -> RunRecord | Problem:
        kept = [step for step in self.steps if step.text or step.data or step.input_tokens]
        if not any(step.kind in ("user", "assistant") for step in kept):
            return NoMessages(self.file, f"This {self.program} session holds no messages.")
        steps = messages.name_results(messages.results_by_their_calls(kept))
        asked = [step for step in steps if step.kind == "user" and not _COMMAND.match(step.text)]
        task = messages.first_request(asked) or messages.first_request(steps)
        session, earlier = messages.as_id(self.parent or self.id), messages.as_id(self.forked_from)
        resumes = {RESUMES: earlier} if earlier and not self.parent else {}
        return RunRecord(
            task or self.title or f"{self.program} session {self.id}".strip(),
            [AttemptRecord(steps, messages.last_answer(steps))],
            task_key=resumes.get(RESUMES, session),
            session=session,
            user=messages.as_id(self.user),
            identity=fingerprint(self.program, self.id, self.opening),
            metadata={
                "program": self.program,
                **self.metadata,
                **({"title": self.title} if self.title else {}),
            },
            started_at=self.clock.first,
            finished_at=self.clock.last,
            model=next((model for model, _ in self._models.most_common(1)), self.model),
            extra={**resumes, LINES: self.lines, "other_lines": dict(self.unread)},
            grows=True,
        )

    def _keep(self, steps: list[StepRecord]) -> None:
        self.steps += steps
        for step in steps:
            self.clock.time(step)
        if len(self.steps) > MAX_STEPS:
            raise TooLarge(TOO_MANY_STEPS)

    def _divided(self, message: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
        content, context = message.get("content"), []
        own: list[Any] = []
        for block in content if isinstance(content, list) else [as_text(content)]:
            text = block if isinstance(block, str) else as_object(block).get("text")
            if isinstance(text, str):
                put, written = self.divide(text)
                context += [put.strip()] if put.strip() else []
                own += [{"type": "text", "text": written.strip()}] if written.strip() else []
            else:
                own.append(block)
        return context, message | {"content": own}


def recognises(kind: type[Log], head: Iterable[Entry | Problem]) -> bool:
    return any(kind.recognises(as_object(entry.value)) for entry in head if isinstance(entry, Entry))


def read(kind: type[Log], name: str, entries: Iterable[Entry | Problem]) -> Iterator[RunRecord | Problem]:
    log, too_large = kind(name), ""
    for entry in entries:
        if isinstance(entry, Problem):
            yield entry
            continue
        try:
            if not isinstance(line := entry.value, dict):
                raise Invalid(f"A line of a session of {kind.program} is an object.")
            if log.is_followed_by(line):
                yield Problem(name, too_large) if too_large else log.record()
                log, too_large = kind(name), ""
            if not too_large:
                log.lines += 1
                log.add(line)
        except TooLarge as error:
            too_large = error.message
        except Invalid as error:
            yield Problem(entry.where, error.message.replace("Message 1", "Its message"))
    yield Problem(name, too_large) if too_large else log.record()


def peeled(text: str, pattern: re.Pattern[str]) -> tuple[str, str]:
    """The matches that a text begins with, and the rest of it."""
    at = 0
    while (found := pattern.match(text, at)) and found.end() > at:
        at = found.end()
    return text[:at], text[at:]
