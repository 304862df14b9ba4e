"""What a try at a model used, read from a Chat Completions, Responses or Anthropic Messages answer.

A client passes its reply through `counted`. A try that ends with no reply may be billed all the same, so
`wire.send` also tells the `Meter` of the try in progress what it sent and what came back.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from thrice.core.outbound import Interrupted, Unreachable
from thrice.core.text import estimate_tokens
from thrice.llm import images
from thrice.llm.chat import Reply

# A model that never answered is taken to have written at this pace for as long as it was waited for, up to
# the length of a long reply. More would let a server that hangs use up the cap for every other.
TOKENS_A_SECOND, MOST_GUESSED = 50, 4096
_LENGTH_SETTINGS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# A gateway that stopped waiting. The model behind it may have gone on.
_GATEWAY_TIMEOUTS = (504, 524)
# xAI states a cost in these.
_TICKS_A_DOLLAR = 10**10
# What Gemini, Vercel, LangChain, Codex and pydantic-ai call the counts. The input includes the cache.
_OTHER_NAMES = {
    "prompt_tokens": ("promptTokenCount", "prompt_token_count", "inputTokens", "promptTokens"),
    "completion_tokens": (
        *("candidatesTokenCount", "candidates_token_count", "outputTokens", "completionTokens"),
    ),
    "total_tokens": ("totalTokenCount", "total_token_count", "totalTokens"),
    "cached_tokens": (
        *("cachedContentTokenCount", "cached_content_token_count", "cachedInputTokens"),
        *("inputTokenDetails.cacheReadTokens", "input_token_details.cache_read"),
        *("cached_input_tokens", "cache_read_tokens"),
    ),
    "cache_write_tokens": ("inputTokenDetails.cacheWriteTokens", "input_token_details.cache_creation"),
}


@dataclass(frozen=True)
class Usage:
    # All input, cached or not, and all output, reasoning included.
    input_tokens: int = 0
    output_tokens: int = 0
    # The parts of the input that were read from, and written to, the provider's cache.
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    # The part of the writes that is kept for an hour, which costs more.
    cache_write_1h_tokens: int = 0
    web_searches: int = 0
    service_tier: str = ""
    speed: str = ""
    # In dollars, if the server says what it charged.
    reported_cost: float | None = None
    estimated: bool = False


@dataclass
class Meter:
    """`used` stays None if the try cannot have cost anything."""

    used: Usage | None = None
    started: float = field(default_factory=time.monotonic)


_meter: ContextVar[Meter] = ContextVar("meter")


@contextmanager
def metered() -> Iterator[Meter]:
    before = _meter.set(meter := Meter())
    try:
        yield meter
    finally:
        _meter.reset(before)


def counted(reply: Reply, body: dict[str, Any], answer: dict[str, Any]) -> Reply:
    """The reply with its token counts, from the whole answer of any of the APIs to the request `body`."""
    written = reply.reasoning + reply.text + "".join(call.arguments for call in reply.calls)
    used = _meter.get(Meter()).used = read(answer, body, estimate_tokens(written))
    return replace(
        reply,
        input_tokens=used.input_tokens,
        output_tokens=used.output_tokens,
        cached_tokens=used.cached_tokens,
        cache_write_tokens=used.cache_write_tokens,
        estimated=used.estimated,
    )


@contextmanager
def sending(body: dict[str, Any]) -> Iterator[None]:
    """Counts a request that left and then timed out, broke off or was cancelled."""
    try:
        yield
    except (Interrupted, Unreachable) as error:
        if error.sent:
            _count_without_reply(body, None)
        raise


def answered(body: dict[str, Any], status: int, answer: Any) -> None:
    """Counts an answer that may prove unusable. A refusal is free, unless it says what it used."""
    stated = answer if isinstance(answer, dict) else {}
    accepted = 200 <= status < 300 and not stated.get("error")
    if accepted or status in _GATEWAY_TIMEOUTS or stated.get("usage"):
        _count_without_reply(body, stated)


def _count_without_reply(body: dict[str, Any], answer: Any) -> None:
    meter = _meter.get(Meter())
    limits = [most for name in _LENGTH_SETTINGS if (most := count(body, name))]
    paced = int((time.monotonic() - meter.started) * TOKENS_A_SECOND)
    meter.used = read(answer, body, min(paced, MOST_GUESSED, *limits))


def read(answer: Any, body: dict[str, Any], likely_output: int) -> Usage:
    """What the answer says that it used. A count that it leaves out is estimated."""
    stated = _at(answer, "usage")
    cached = _most(
        stated,
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "cache_read_input_tokens",
        "prompt_cache_hit_tokens",
        "cached_tokens",
    )
    stored = _most(
        stated,
        "prompt_tokens_details.cache_write_tokens",
        "prompt_tokens_details.cache_creation_tokens",
        "prompt_tokens_details.cache_creation_input_tokens",
        "input_tokens_details.cache_write_tokens",
        "cache_creation_input_tokens",
        "cache_write_tokens",
    )
    taken, written, total = _totals(stated)
    estimated = [taken, written, total].count(None) > 1
    if written is None:
        written = likely_output if total is None else min(likely_output, max(0, total - (taken or 0)))
    if taken is None:
        taken = max(0, total - written) if total else _likely_input(body)
    # Gemini and xAI leave reasoning out of the output, and bill it as output.
    written = max(written, (total or 0) - taken)
    cached = min(cached, taken)
    stored = min(stored, taken - cached)
    return Usage(
        input_tokens=taken,
        output_tokens=written,
        cached_tokens=cached,
        cache_write_tokens=stored,
        cache_write_1h_tokens=min(stored, _most(stated, "cache_creation.ephemeral_1h_input_tokens")),
        web_searches=_most(stated, "server_tool_use.web_search_requests"),
        service_tier=str(_at(answer, "service_tier") or ""),
        speed=str(_at(stated, "speed") or ""),
        reported_cost=_reported_cost(stated),
        estimated=estimated,
    )


def stated_in(usage: Any) -> Usage | None:
    """What a log says that a call used, with nothing estimated. None if it says nothing."""
    if not isinstance(usage, dict):
        return None
    usage = {name: found for name, paths in _OTHER_NAMES.items() if (found := _most(usage, *paths))} | usage
    taken, written, total = _totals(usage)
    if taken is None and written is None:
        cost = _reported_cost(usage)
        return Usage(reported_cost=cost) if cost else None
    if taken is None and not total:
        usage["prompt_tokens"] = 0
    return replace(read({"usage": usage, "service_tier": usage.get("service_tier")}, {}, 0), estimated=False)


def _likely_input(body: dict[str, Any]) -> int:
    text, shown = images.without_bytes(json.dumps(body, ensure_ascii=False))
    return estimate_tokens(text) + shown


def _totals(stated: Any) -> tuple[int | None, int | None, int | None]:
    """The input, cached or not, the output and their total, where they are stated."""
    taken, total = count(stated, "prompt_tokens"), count(stated, "total_tokens") or None
    if (written := count(stated, "completion_tokens")) is None:
        written = count(stated, "output_tokens")
    if taken is None and (taken := count(stated, "input_tokens")) is not None:
        # Anthropic's input leaves out the cache. The Responses API's, which has details, includes it.
        apart = _most(stated, "cache_read_input_tokens") + _most(stated, "cache_creation_input_tokens")
        taken += 0 if _at(stated, "input_tokens_details") else apart
    # No request is empty, so zeros are a server's way of not counting.
    return (taken, written, total) if taken or written else (None, None, total)


def _reported_cost(stated: Any) -> float | None:
    if ticks := _amount(stated, "cost_in_usd_ticks", _TICKS_A_DOLLAR):
        return ticks
    cost = _amount(stated, "cost.total_cost" if isinstance(_at(stated, "cost"), dict) else "cost")
    if _at(stated, "is_byok") is not True:
        return cost
    # With the customer's own key, OpenRouter's cost is only its fee.
    upstream = _amount(stated, "cost_details.upstream_inference_cost")
    return None if upstream is None else upstream + (cost or 0)


def count(stated: Any, *path: str) -> int | None:
    """The number of tokens at that place, if it is a believable one."""
    found = _at(stated, ".".join(path))
    return int(found) if type(found) in (int, float) and 0 <= found < 2**29 and found % 1 == 0 else None


def _most(stated: Any, *paths: str) -> int:
    return max(count(stated, path) or 0 for path in paths)


def _amount(stated: Any, path: str, per_dollar: int = 1) -> float | None:
    found = _at(stated, path)
    return found / per_dollar if type(found) in (int, float) and 0 <= found < 10**6 * per_dollar else None


def _at(value: Any, path: str) -> Any:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value
