"""The one way to call a model: under the spending cap and the provider's limits, with retries."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from django.db import transaction

from thrice.core import outbound
from thrice.core.text import fingerprint
from thrice.llm import anthropic, limits, openai, scripted, setbacks, spending, usage
from thrice.llm.chat import Busy, ModelFault, ModelRequest, Purpose, Reply
from thrice.llm.models import Provider, Slot

TRIES = 5
# No further try begins once a provider's have taken this long, so the default time-out is sat out only twice.
LONGEST_TRYING = 15 * 60
# Instead of waiting longer than this, `Busy` is raised, so that the caller can free its worker meanwhile.
SHORT_WAIT = 5
# A server whose Retry-After is longer than this counts as down.
LONGEST_RETRY_AFTER = 15 * 60
# However far off a limit's next opening is, look again this soon: someone may have raised the limit.
_LONGEST_POSTPONEMENT = 60
_CLIENTS: dict[str, Callable[[Provider, ModelRequest], Reply]] = {
    Provider.Kind.OPENAI: openai.complete,
    Provider.Kind.ANTHROPIC: anthropic.complete,
    Provider.Kind.SCRIPTED: scripted.complete,
}
Wait = Callable[[float], object]


def complete(
    provider: Provider, request: ModelRequest, *, tries: int = TRIES, wait: Wait = time.sleep
) -> Reply:
    """Asks the model, then its fallbacks. Raises `Busy` or `ModelFault`. `wait` may raise, to give up."""

    def send(to: Provider) -> Reply:
        # Extra settings are written for one API, and the other would refuse them.
        settings = request.settings if to.kind == provider.kind else replace(request.settings, extra={})
        return _CLIENTS[to.kind](to, replace(request, settings=settings))

    call = _Call(fingerprint(provider.pk, repr(request)), request.purpose, send, tries, wait)
    faults: list[tuple[Provider, ModelFault]] = []
    with call.counting_tries():
        for candidate in provider.with_fallbacks():
            try:
                return call.ask(candidate)
            except ModelFault as fault:
                faults.append((candidate, fault))
                if not fault.own:
                    break
        (_, first), *later = faults
        told = "".join(f" The fallback {name} failed too: {fault}" for name, fault in later)
        raise ModelFault(
            f"{first}{told}", passing=first.passing, retry_after=first.retry_after, own=first.own
        )


def embed(
    provider: Provider, texts: Sequence[str], *, tries: int = TRIES, wait: Wait = time.sleep
) -> list[list[float]]:
    """A vector for each text, from one request. No fallback: another model's vectors would not compare."""
    if provider.kind != Provider.Kind.OPENAI:
        raise ModelFault(f"{provider} cannot embed text. That takes an OpenAI-compatible provider.")
    vectors: list[list[float]] = []

    def send(to: Provider) -> Reply:
        vectors[:], reply = openai.embed(to, texts)
        return reply

    if texts:
        call = _Call(fingerprint(provider.pk, list(texts)), "embed", send, tries, wait)
        with call.counting_tries():
            call.ask(provider)
    return vectors


def backoff(attempt: int) -> float:
    return float(min(SHORT_WAIT, 0.5 * 2 ** (attempt - 1)) * random.uniform(0.75, 1))


@dataclass
class _Call:
    """One request, through all its tries."""

    # The same for identical requests, so that one that was postponed is recognised when it returns.
    key: str
    purpose: Purpose
    send: Callable[[Provider], Reply]
    tries: int
    wait: Wait
    # Failed tries by provider id, including those from before a postponement.
    failed: dict[int, int] = field(default_factory=dict)
    # What its tries have cost so far, those that failed included.
    cost: float = 0.0

    @contextmanager
    def counting_tries(self) -> Iterator[None]:
        try:
            yield
        except Busy as busy:
            if self.failed:
                setbacks.remember(self.key, self.failed, busy.seconds)
            raise
        except ModelFault:
            setbacks.forget(self.key)
            raise
        setbacks.forget(self.key)

    def ask(self, provider: Provider) -> Reply:
        give_up_at = time.monotonic() + LONGEST_TRYING
        while True:
            try:
                return self._try(provider)
            except ModelFault as fault:
                failed = (self.failed.get(provider.pk) or setbacks.recall(self.key, provider)) + 1
                if time.monotonic() >= give_up_at:
                    failed = self.tries
                self.failed[provider.pk] = min(failed, self.tries)
                seconds = backoff(failed) if fault.retry_after is None else fault.retry_after
                if not fault.passing or failed >= self.tries or seconds > LONGEST_RETRY_AFTER:
                    raise
                if seconds > SHORT_WAIT:
                    raise Busy(f"{provider} asked for a pause of {seconds:.0f} s. {fault}", seconds) from None
            self._pause(seconds)

    def _try(self, provider: Provider) -> Reply:
        slot = self._admit(provider)
        with usage.metered() as meter:
            try:
                with limits.kept(slot):
                    reply = self.send(provider)
            except BaseException:
                self._settle(provider, slot, meter.used, None)
                raise
        self._settle(
            provider, slot, meter.used or usage.Usage(reply.input_tokens, reply.output_tokens), reply
        )
        return replace(reply, cost=self.cost, provider=provider.name)

    def _settle(
        self, provider: Provider, slot: Slot | None, used: usage.Usage | None, reply: Reply | None
    ) -> None:
        """Frees the slot and records the cost together, so that the slot's next user sees the cost."""
        if used is None:
            limits.release(slot)
            return
        charged = spending.charge(provider, used, reply.model if reply else "")
        self.cost += charged.cost
        with transaction.atomic():
            limits.release(slot)
            spending.record(provider, self.purpose, used, charged, failed=reply is None)

    def _admit(self, provider: Provider) -> Slot | None:
        waited = 0.0
        while True:
            spending.check_cap()
            try:
                slot = limits.take(provider)
                break
            except Busy as busy:
                # A slot can come free at any moment, so poll for one, less often as the wait goes on.
                poll = random.uniform(0.5, 1) * min(0.4, 0.04 + waited / 4)
                seconds = poll if isinstance(busy, limits.Full) else max(busy.seconds, 0.005)
                if (waited := waited + seconds) > SHORT_WAIT:
                    raise Busy(str(busy), min(busy.seconds, _LONGEST_POSTPONEMENT)) from None
            self._pause(seconds)
        try:
            # The call that gave up this slot may just have reached the cap.
            if slot:
                spending.check_cap()
        except Busy:
            limits.release(slot)
            raise
        return slot

    def _pause(self, seconds: float) -> None:
        outbound.release_database()
        self.wait(seconds)
