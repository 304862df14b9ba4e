"""The one way to call a model: under the spending cap and the provider's limits, with retries."""

import copy
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.db import transaction

from thrice.core import outbound
from thrice.core.text import fingerprint
from thrice.llm import (
    anthropic,
    images,
    limits,
    openai,
    quirks,
    responses,
    scripted,
    setbacks,
    spending,
    tool_schemas,
    truncation,
    usage,
)
from thrice.llm.chat import Busy, ModelFault, ModelRequest, PromptCut, Purpose, Quirk, Reply
from thrice.llm.models import Provider, Slot

TRIES = 5
# No further try begins once a provider's have taken this long, so the default time-out is sat out only twice.
LONGEST_TRYING = 15 * 60
_LONGEST_TRYING_WITH_A_FALLBACK = 5 * 60
# Grouping waits for these, and they take no thinking.
_LONGEST_EMBEDDING = 60
# Instead of waiting longer than this, `Busy` is raised, so that the caller can free its worker meanwhile.
SHORT_WAIT = 5
# A server whose Retry-After is longer than this counts as down.
LONGEST_RETRY_AFTER = 15 * 60
# However far off a limit's next opening is, look again this soon: someone may have raised the limit.
_LONGEST_POSTPONEMENT = 60
_CLIENTS: dict[str, Callable[[Provider, ModelRequest], Reply]] = {
    Provider.Kind.OPENAI: openai.complete,
    Provider.Kind.RESPONSES: responses.complete,
    Provider.Kind.ANTHROPIC: anthropic.complete,
    Provider.Kind.SCRIPTED: scripted.complete,
}
_OPENAI_KINDS = (Provider.Kind.OPENAI, Provider.Kind.RESPONSES)
Wait = Callable[[float], object]


def complete(
    provider: Provider, request: ModelRequest, *, tries: int = TRIES, wait: Wait = time.sleep
) -> Reply:
    """Asks the model, then its fallbacks. Raises `Busy` or `ModelFault`. `wait` may raise, to give up."""
    request = replace(request, tools=tuple(map(tool_schemas.fitted, request.tools)))
    call = _Call(
        fingerprint(provider.pk, repr(request)), request.purpose, partial(_send, request), tries, wait
    )
    faults: list[tuple[Provider, ModelFault]] = []
    with call.counting_tries():
        for candidate in provider.with_fallbacks():
            # Extra settings are written for one API, and another would refuse them.
            extra = request.settings.extra if candidate.kind == provider.kind else {}
            try:
                return _usable_reply(call, candidate, _with_settings(request, extra=extra))
            except ModelFault as fault:
                faults.append((candidate, fault))
                if fault.in_request:
                    break
        (_, first), *later = faults
        if not later:
            raise first
        told = "".join(f" The fallback {name} failed too: {fault}" for name, fault in later)
        kind = PromptCut if isinstance(later[-1][1], PromptCut) else ModelFault
        raise kind(
            f"{first}{told}",
            passing=first.passing,
            retry_after=first.retry_after,
            own=first.own,
            too_long=first.too_long,
        )


def _usable_reply(call: "_Call", provider: Provider, request: ModelRequest) -> Reply:
    """A reply to the whole prompt that is more than thinking. Any other would be blamed on the agent."""
    sent, reply = _accepted(call, provider, request)
    if provider.kind in _OPENAI_KINDS and truncation.suspected(sent, reply):
        probed = None
        with suppress(Busy, ModelFault):
            call.send = partial(_send, truncation.probe(sent))
            probed = call.ask(provider)
        if truncation.confirmed(sent, reply, probed):
            raise PromptCut(truncation.explanation(reply), in_request=True, too_long=True)
        reply = replace(reply, cost=call.cost)
    if not reply.only_thought:
        return truncation.noted(sent, quirks.noted(provider, sent, reply))
    limit = sent.settings.max_tokens
    if limit and request.purpose != "act":
        quirks.learn(provider, sent, Quirk.THINKS)
        return _usable_reply(call, provider, _with_settings(request, max_tokens=None))
    mend = "Raise or clear" if limit else "Ask for less reasoning effort, or set"
    raise ModelFault(
        f"The model used all {reply.output_tokens:,} tokens of its reply on thinking. "
        f"{mend} the agent's longest reply (max_tokens).",
        in_request=True,
    )


def _accepted(call: "_Call", provider: Provider, request: ModelRequest) -> tuple[ModelRequest, Reply]:
    """Asks in the way that the server's refusals call for. Each request counts against the limits."""
    refusals: list[ModelFault] = []
    while True:
        sent = quirks.applied(provider, request)
        call.send = partial(_send, sent)
        try:
            reply = call.ask(provider)
        except ModelFault as fault:
            quirk = quirks.remedy(provider, sent, fault)
            if not quirk or len(refusals) > len(Quirk):
                if fault.refusal:
                    # The server may have changed since it was last understood.
                    quirks.forget(provider)
                    fault.args = (" Asked otherwise, it said: ".join(map(str, [*refusals[-1:], fault])),)
                raise
            refusals.append(fault)
        else:
            if any("context" in each.refusal.lower() for each in refusals):
                # This conversation left little room, which is no reason to shorten the replies to others.
                quirks.forget(provider)
            return sent, replace(reply, unseen=images.unseen(sent.messages))
        quirks.learn(provider, sent, quirk)
        call.failed.pop(provider.pk, None)
        call.wait(0)


def _send(request: ModelRequest, provider: Provider) -> Reply:
    return _CLIENTS[quirks.kind_for(provider, request)](provider, request)


def _with_settings(request: ModelRequest, **settings: Any) -> ModelRequest:
    return replace(request, settings=replace(request.settings, **settings))


def embed(
    provider: Provider, texts: Sequence[str], *, tries: int = TRIES, wait: Wait = time.sleep
) -> list[list[float]]:
    """A vector for each text, from one request. No fallback: another model's vectors would not compare."""
    if provider.kind not in _OPENAI_KINDS:
        raise ModelFault(f"{provider} cannot embed text. That takes an OpenAI-compatible provider.")
    provider = copy.copy(provider)
    provider.timeout_seconds = min(provider.timeout_seconds, _LONGEST_EMBEDDING)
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
        longest = _LONGEST_TRYING_WITH_A_FALLBACK if provider.fallback_id else LONGEST_TRYING
        give_up_at = time.monotonic() + longest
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
                with limits.trying(provider), limits.kept(slot):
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
