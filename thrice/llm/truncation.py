"""Notices a server that cuts a long prompt short without saying so, as Ollama does.

A low count of input tokens is only a suspicion, since tokenisers and caches differ. The proof is a second
request with words added at the start of the conversation: a server that reads them counts more.
"""

import math
import re
import secrets
from dataclasses import replace

from thrice.core.text import estimate_tokens
from thrice.llm import images
from thrice.llm.chat import OLLAMA, Message, ModelRequest, Reply

# Any other server that reports fewer tokens than this is taken not to be counting.
_SMALLEST_WINDOW = 1024
# Ollama's own choices of a window, and the round ones that people set, such as 64,000.
_USUAL_WINDOWS = sorted(unit << doublings for unit in (2000, 2048) for doublings in range(10))
# What a chat template puts around a message.
_FRAME = 16
# Tokenisers split text into such pieces before anything else, so each is a token or more. Scripts that are
# written without spaces are taken four letters at a time, which no tokeniser manages.
_PIECE = re.compile(
    r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{1,4}|[a-zA-Z\u00c0-\u0dff\uac00-\ud7ff]+|\d{1,3}"
)
_ADDED_WORDS = 64
# How far two counts of a cut prompt may differ: the probe also has a new first line.
_SLACK = 24
_SURPLUS = "surplus_tokens"


def fewest_tokens(request: ModelRequest) -> int:
    return len(_PIECE.findall(_text(request)))


def _text(request: ModelRequest) -> str:
    texts = [f"{tool.name} {tool.description}" for tool in request.tools]
    return "\n".join([*texts, *map(_said, request.messages)])


def suspected(request: ModelRequest, reply: Reply) -> bool:
    ollama, read = reply.fingerprint == OLLAMA, reply.input_tokens
    if reply.estimated or read < (1 if ollama else _SMALLEST_WINDOW):
        return False
    # One long message is cut to the window or to half of it, so the count is a round one and a few more.
    window, beyond = divmod(read, 512)
    round_count, usual = window > 0 and beyond <= 5, estimate_tokens(_text(request))
    usual += sum(map(_image_tokens, request.messages))
    if not ollama:
        # Here a probe costs money, and the count may leave out what came from a cache.
        at_window = round_count and window.bit_count() == 1 and read < usual
        return at_window or read + reply.cached_tokens < fewest_tokens(request)
    # Of several messages Ollama drops the oldest, and the count stops growing with the conversation.
    turns = (turn.raw for turn in reversed(request.messages) if turn.raw)
    surplus = next((raw.get(_SURPLUS, 0) for raw in turns), 0)
    too_few = (round_count and read < 4 * usual) or read < fewest_tokens(request) + surplus
    return too_few or _fills_a_window(request, read)


def _fills_a_window(request: ModelRequest, read: int) -> bool:
    """Whether one more of the early messages might not have fitted, as is so whenever one was dropped."""
    turns = [turn for turn in request.messages if turn.role != "system"]
    counted = max((at for at, turn in enumerate(turns) if _SURPLUS in (turn.raw or {})), default=0)
    # Only the turns that Ollama has not counted before can make up for a loss, and so hide it.
    hidden = sum(map(_most_tokens, turns[counted:]))
    room = next((window - read for window in _USUAL_WINDOWS if window >= read), math.inf)
    for turn in turns[:-1]:
        if (hidden := hidden - len(_PIECE.findall(_said(turn)))) < 0:
            return False
        if _most_tokens(turn) > room:
            return True
    return False


def _most_tokens(turn: Message) -> int:
    """A generous count. What is not a plain word, such as a digit or a bracket, may be a token by itself."""
    words = estimate_tokens(_said(turn)) + len(re.findall(r"[^a-z ]", _said(turn)))
    return _FRAME + words + 3 * _image_tokens(turn)


def _image_tokens(turn: Message) -> int:
    """One model counts 64 for an image and another 4,000, so `fewest_tokens` leaves images out."""
    return images.TOKENS * len(images.sent(turn))


def _said(turn: Message) -> str:
    return "\n".join([turn.text, *(call.arguments for call in turn.calls)])


def noted(request: ModelRequest, reply: Reply) -> Reply:
    """Stores by how much Ollama's count passed ours, so that the next turn is held to a closer figure."""
    if not (reply.raw and reply.fingerprint == OLLAMA):
        return reply
    return replace(reply, raw=reply.raw | {_SURPLUS: reply.input_tokens - fewest_tokens(request)})


def probe(request: ModelRequest) -> ModelRequest:
    """Its first line is new, so that no cache can lower the count."""
    messages = [Message("system", str(secrets.randbelow(10**6))), *request.messages]
    first = next((place for place, turn in enumerate(messages) if turn.role != "system"), len(messages))
    words = "and so " * (_ADDED_WORDS // 2)
    if first < len(messages) and messages[first].role == "user":
        messages[first] = replace(messages[first], text=words + messages[first].text)
    else:
        messages.insert(first, Message("user", words))
    return replace(request, messages=messages, settings=replace(request.settings, max_tokens=16))


def confirmed(request: ModelRequest, reply: Reply, probed: Reply | None) -> bool:
    # Ollama drops whole messages, so there even a small fall means that the probe pushed one out.
    fall = 2 if reply.fingerprint == OLLAMA else _SLACK
    if probed and (grown := probed.input_tokens - reply.input_tokens) >= -fall:
        return grown <= _SLACK
    # The probe failed, or its words pushed something out of a window that was nearly full.
    return reply.input_tokens < fewest_tokens(request)


def explanation(reply: Reply) -> str:
    return (
        f"The server cut the prompt short without saying so: it read only {reply.input_tokens:,} tokens, "
        "so its reply was not used. Give the model a longer context (for Ollama, set OLLAMA_CONTEXT_LENGTH "
        "and restart it), or shorten the prompt."
    )
