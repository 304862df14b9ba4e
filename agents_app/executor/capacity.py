"""How many runs a worker takes, and whose. It is all in this process's memory.

A worker executes THRICE_CONCURRENCY runs at once. A run that is stalled, waiting for a slow answer, counts
only against the agents that would wait for the same thing. The rest get threads from a reserve.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from django.conf import settings

from thrice.core import lanes
from thrice.llm import limits

STALLED_SECONDS = 2
# With the reserve, a worker has this many times THRICE_CONCURRENCY threads for runs.
THREADS_FACTOR = 3
# Something hangs if it has answered no run for this long, or for the shorter time while it holds others up.
SILENT_SECONDS, SILENT_SECONDS_WITH_A_QUEUE = 300, 30


@dataclass(eq=False)
class Seat:
    """A run's place on this worker."""

    agent: int
    # The run was cancelled or has passed to another worker, and its thread has yet to leave.
    lost: bool = False
    # What it is calling, as in "the model main", and since when on the monotonic clock.
    call: tuple[str, float] | None = None


@dataclass(frozen=True)
class Room:
    runs: int
    # What takes up most of the agent's share, unless that is runs at work.
    stalled_on: str | None = None


_seats: set[Seat] = set()
_own: ContextVar[Seat] = ContextVar("seat")
_answered: dict[str, float] = {}


@contextmanager
def seated(seat: Seat) -> Iterator[None]:
    before = _own.set(seat)
    _seats.add(seat)
    try:
        yield
    finally:
        _seats.discard(seat)
        _own.reset(before)


@contextmanager
def calling(callee: str) -> Iterator[Seat]:
    seat = _own.get()
    seat.call = callee, time.monotonic()
    try:
        yield seat
        _answered[callee] = time.monotonic()
    finally:
        seat.call = None


def in_hand() -> Counter[int]:
    """How many runs of each agent."""
    return Counter(seat.agent for seat in _seats.copy())


def model_named(provider: str) -> str:
    return f"the model {provider}"


def room_for(agent: int, provider: str, max_concurrent: int | None) -> Room:
    return room_among(list(_seats.copy()), time.monotonic(), agent, model_named(provider), max_concurrent)


def room_among(seats: Sequence[Seat], now: float, agent: int, model: str, model_limit: int | None) -> Room:
    """An agent would wait for its model, and for whatever one of its runs is stalled on."""
    live = [(seat.agent, seat.call) for seat in seats if not seat.lost]
    stalled = [(whose, call[0]) for whose, call in live if call and now - call[1] >= STALLED_SECONDS]
    needed = {model} | {callee for whose, callee in stalled if whose == agent}
    ahead = Counter(callee for _, callee in stalled if callee in needed)
    if model_limit and ahead[model] >= model_limit:
        return Room(0, model)
    at_work, most = len(live) - len(stalled), settings.THRICE_CONCURRENCY
    counted = at_work + ahead.total()
    runs = max(0, lanes.share(most, THREADS_FACTOR * most - len(seats) + counted) - counted)
    return Room(runs, ahead.most_common(1)[0][0] if ahead.total() > at_work else None)


def hanging(holding_up: set[str]) -> list[str]:
    """`holding_up` are those that queued runs wait behind."""
    now = time.monotonic()
    calls = [call for seat in _seats.copy() if (call := seat.call)]
    # These include fallbacks, the review model and the embedding provider.
    calls += [(model_named(provider), since) for provider, since in limits.under_way()]
    silent = {
        callee
        for callee, since in calls
        if now - max(since, _answered.get(callee, since))
        >= (SILENT_SECONDS_WITH_A_QUEUE if callee in holding_up else SILENT_SECONDS)
    }
    return sorted(silent)
