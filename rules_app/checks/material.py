"""What a judge is shown: a call or an answer, and the conversation that led to it. No database here.

It holds nothing that depends on where the work was found, such as a step's position, a call's id or the
system prompt. So the executor, `/check`, a report and a back-test all write the same prompt.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rules_app.checks import judge
from rules_app.checks.work import Said, ToolUse, Work
from rules_app.review_model.transcripts import Clues, Conversation
from runs_app.images import markers
from runs_app.images import records as image_records
from runs_app.runs.blocks import as_text
from runs_app.runs.records import StepRecord
from thrice.core.redaction import mask_secrets
from thrice.core.text import estimate_tokens, fingerprint

# The most that one question costs, whatever the model's context.
MOST_TOKENS = 8000
_ABRIDGED = "The conversation is too long to show whole. Do not take what is left out for something undone."
# A customer or a web page could otherwise close a marker, or pose as another speaker.
_MARKER = re.compile(r"<(?=\s*/?\s*(?:task|conversation|work|images)\s*>)", re.IGNORECASE)
_LABEL = re.compile(r"\[(user|agent|(?:result of|error from|left out:) [^\[\]\n]{0,200})\]", re.IGNORECASE)


class _Message(NamedTuple):
    # `user`, `assistant`, `call`, `result` or `error`.
    kind: str
    text: str
    tool: str
    images: list[markers.Mention]
    digest: str


@dataclass(frozen=True)
class Material:
    """Two are equal if one verdict holds for both."""

    conversation: tuple[_Message, ...] = field(compare=False)
    # One sentence on what the work is.
    about: str
    work: str
    images: tuple[str, ...]
    # The run's task, if none of the user's messages holds it. `/check` need not be told it.
    task: str = field(default="", compare=False)
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        vars(self)["digest"] = fingerprint("".join(message.digest for message in self.conversation))

    def key(self, question: str) -> str:
        """What a verdict on it is remembered by."""
        return fingerprint(self.digest, self.about, self.work, self.images, mask_secrets(question))

    def prompt(self, question: str, tokens: int = MOST_TOKENS) -> str:
        work = _cut(self.work, min(judge.LONGEST, tokens * 3 // 2))
        task = self.task and f"<task>\n{_cut(self.task, tokens // 2)}\n</task>"

        def written(conversation: str, note: str) -> str:
            told = conversation and f"<conversation>\n{conversation}\n</conversation>"
            parts = [task, told, note, self.about, f"<work>\n{work}\n</work>"]
            return judge.question(question, "\n".join(filter(None, parts)), self.images)

        steps = dict(enumerate(map(_step, self.conversation), 1))
        # Consent is in the user's last message, and what it was given to is in the one before.
        last = max((at for at, step in steps.items() if step.kind == "user"), default=0)
        conversation = Conversation(steps, Clues([last - 1, last], question, work), numbered=False)
        transcript = conversation.within(tokens - estimate_tokens(written(" ", _ABRIDGED)))
        return written(transcript.text, transcript.left_out and _ABRIDGED)


# A question, and what it is asked of.
Asked = tuple[str, Material]


def of_call(before: Work, call: ToolUse, argument: str = "") -> Material:
    """The words that came with the call are left out: no user has read them, and `/check` may not be told."""
    told = [
        each
        for each in before.conversation
        if not (isinstance(each, Said) and each.role == "assistant" and each.step == call.step)
    ]
    if argument:
        about = f"The work is the `{argument}` that the agent now wants to send to the tool {call.name}."
        work = as_text(call.arguments.get(argument))
    else:
        about = "The work is the tool call that the agent now wants to make. It has not been made yet."
        work = f"{call.name}({_json(call.arguments)})"
    messages, work = _messages(before, told), _inert(work)
    return Material(messages, _inert(about), work, _images(messages, work), _task(before))


def of_answer(work: Work, *, with_calls: bool) -> Material:
    told = [
        each
        for each in work.conversation
        if not isinstance(each, Said) or work.step is None or each.step < work.step
    ]
    messages, text = _messages(work, told), _inert(str(work) if with_calls else work.answer)
    images = tuple(work.images) or _images(messages, text)
    if with_calls:
        return Material(
            messages, "The work is the agent's tool calls and its answer.", text, images, _task(work)
        )
    spoken = tuple(each for each in messages if not each.tool)
    about = "The work is the agent's answer." + " Its tool calls are not shown." * (spoken != messages)
    return Material(spoken, about, text, images, _task(work))


def _messages(work: Work, told: Iterable[Said | ToolUse]) -> tuple[_Message, ...]:
    """Each is written once, however many of the later calls are judged."""
    found = [] if work.user or not work.task else [_message("user", work.task)]
    for each in told:
        if work.after_outside_turns and each.step is not None and each.step < 1:
            continue
        if id(each) not in work.written:
            # The entry holds on to the message, so that nothing else can take its id.
            work.written[id(each)] = each, list(_written(each))
        found += work.written[id(each)][1]
    return tuple(found)


def _written(each: Said | ToolUse) -> Iterator[_Message]:
    if isinstance(each, ToolUse):
        tool = _inert(each.name) or "a tool"
        yield _message("call", _json(each.arguments), tool)
        if each.result is not None:
            yield _message("error" if each.failed else "result", each.result, tool)
    elif each.role != "system" and each.text.strip():
        yield _message(each.role, each.text)


def _message(kind: str, text: str, tool: str = "") -> _Message:
    text = _inert(text.strip())
    # Whether a result stands for a stopped call may become known only when its run is reported.
    digest = fingerprint("result" if kind == "error" else kind, text, tool)
    return _Message(kind, text, tool, markers.find(text), digest)


def _step(message: _Message) -> StepRecord:
    kind, text, tool, *_ = message
    if kind == "call":
        return StepRecord("assistant", "", data={"calls": [{"id": "", "name": tool, "arguments": text}]})
    return StepRecord("tool" if tool else kind, text, tool, is_error=kind == "error")


def _images(messages: Iterable[_Message], work: str) -> tuple[str, ...]:
    showing = [
        StepRecord(_step(each).kind, "", data={"images": each.images}) for each in messages if each.images
    ]
    return tuple(image_records.listed("", showing, work))


def _task(work: Work) -> str:
    words = markers.words(work.task).strip()
    return _inert(work.task.strip()) if work.user and not any(words in text for text in work.user) else ""


def _json(arguments: dict[str, Any]) -> str:
    return json.dumps(mask_secrets(arguments), ensure_ascii=False, sort_keys=True)


def _inert(text: str) -> str:
    return _LABEL.sub(r"(\1)", _MARKER.sub("&lt;", mask_secrets(text)))


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}\n[Left out: {len(text) - length:,} characters]"
