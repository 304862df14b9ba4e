"""Tries a provider as a run would use it: a request with a tool, the tool's result, and the answer."""

import copy
import re
import time
from dataclasses import dataclass

from thrice.core.text import shorten
from thrice.llm import calls
from thrice.llm.chat import Busy, Message, ModelFault, ModelRequest, ModelSettings, Reply, ToolSpec
from thrice.llm.models import Provider

# For all the requests together.
SECONDS = 60
_SETTINGS = ModelSettings(max_tokens=2048)
_TOOL = ToolSpec(
    "get_word",
    "Returns the word that is kept under a name.",
    {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
)
_TASK = Message("user", 'Call get_word with the name "test". Then reply with the word that it returns.')
_PLAIN = Message("user", "Reply with the word: ready")
_WITHOUT_TOOLS = "Agents without tools can use it."


@dataclass(frozen=True)
class ConnectionTest:
    # The server refused nothing.
    ok: bool
    message: str
    seconds: float = 0
    # The model answered, so agents without tools can use it.
    answers: bool = False
    # It called the tool, and took the result.
    calls_tools: bool = False


def run(provider: Provider) -> ConnectionTest:
    """With no retries and no fallback. The provider need not be saved."""
    provider = copy.copy(provider)
    provider.fallback = None
    started = time.monotonic()

    def keep_to_time(_: float = 0) -> None:
        provider.timeout_seconds = min(provider.timeout_seconds, round(started + SECONDS - time.monotonic()))
        if provider.timeout_seconds < 1:
            raise Busy(f"The test was stopped after {SECONDS} seconds.", 0)

    def wait(seconds: float) -> None:
        time.sleep(seconds)
        keep_to_time()

    def ask(*messages: Message, tools: tuple[ToolSpec, ...] = (_TOOL,)) -> Reply:
        keep_to_time()
        request = ModelRequest(list(messages), "test", _SETTINGS, tools)
        return calls.complete(provider, request, tries=1, wait=wait)

    def result(ok: bool, message: str, *, answers: bool = True, calls_tools: bool = False) -> ConnectionTest:
        return ConnectionTest(ok, message, time.monotonic() - started, answers, calls_tools)

    try:
        first = ask(_TASK)
    except Busy as busy:
        return result(False, str(busy), answers=False)
    except ModelFault as fault:
        if not re.search("tool|function", str(fault), re.IGNORECASE):
            return result(False, str(fault), answers=False)
        try:
            plain = _answered(ask(_PLAIN, tools=()))
        except (Busy, ModelFault):
            return result(False, str(fault), answers=False)
        return result(False, f"{plain} {_WITHOUT_TOOLS} A request with a tool failed: {fault}")
    if not first.calls:
        return result(
            True, f"{_answered(first)} It did not call the tool that it was asked to. {_WITHOUT_TOOLS}"
        )
    turn = Message("assistant", first.text, first.calls, raw=first.raw)
    try:
        last = ask(_TASK, turn, *(Message("tool", "ready", call_id=call.id) for call in first.calls))
    except Busy as busy:
        return result(True, f"{first.model} called a tool, but the result could not be sent: {busy}")
    except ModelFault as fault:
        return result(False, f"{first.model} called a tool, but sending it the result failed: {fault}")
    return result(True, _answered(last, "called a tool, took its result and answered"), calls_tools=True)


def _answered(reply: Reply, did: str = "answered") -> str:
    said = shorten(reply.text, 80)
    stop = "" if said.endswith((".", "!", "?", "…")) else "."
    return f"{reply.model} {did} “{said}”{stop}" if said else f"{reply.model} {did}."
