"""Learns from a server's refusals how it wants to be asked, so that no table of models is needed.

Only what Thrice chose by itself is changed. What an agent's settings ask for is sent as it is.
"""

import re
from dataclasses import replace

from thrice.core.text import fingerprint
from thrice.llm import anthropic, history, images
from thrice.llm.chat import ModelFault, ModelRequest, Quirk, Reply
from thrice.llm.models import Provider

# What this process knows. Another one finds it out by the same refusal, which is not billed.
_known: dict[tuple[object, ...], tuple[Quirk, ...]] = {}
# Stale reasoning belongs to one conversation. It is kept here only until that has a turn to note it in.
_stale: set[str] = set()


def kind_for(provider: Provider, request: ModelRequest) -> str:
    return Provider.Kind.RESPONSES if Quirk.RESPONSES in request.quirks else provider.kind


def applied(provider: Provider, request: ModelRequest) -> ModelRequest:
    """The request as this provider is known to want it."""
    known, settings = _known.get(_key(provider), ()), request.settings
    messages = history.without_stale_reasoning(request.messages, provider.source)
    if _stale and _conversation(provider, request) in _stale:
        known, messages = (*known, Quirk.STALE_REASONING), [replace(turn, raw=None) for turn in messages]
    sees = not (provider.refuses_images or provider.scripted or Quirk.NO_IMAGES in known)
    messages = images.for_model(messages, sees=sees, fetches=provider.fetches_images)
    if Quirk.THINKS in known and request.purpose != "act":
        settings = replace(settings, max_tokens=None)
    return replace(request, messages=messages, settings=settings, quirks=known)


def remedy(provider: Provider, sent: ModelRequest, fault: ModelFault) -> Quirk | None:
    """None if the refusal names nothing that can still be changed."""
    for quirk, (could_help, sign) in _remedies(provider, sent).items():
        most = len(anthropic.LENGTHS) - 1 if quirk == Quirk.SHORTER else 1
        if could_help and sent.quirks.count(quirk) < most and re.search(sign, fault.refusal, re.IGNORECASE):
            return quirk
    return None


def learn(provider: Provider, sent: ModelRequest, quirk: Quirk) -> None:
    if quirk == Quirk.STALE_REASONING:
        _stale.add(_conversation(provider, sent))
    else:
        _known[_key(provider)] = (*(each for each in sent.quirks if each != Quirk.STALE_REASONING), quirk)


def forget(provider: Provider) -> None:
    _known.pop(_key(provider), None)


def noted(provider: Provider, sent: ModelRequest, reply: Reply) -> Reply:
    """Marks a turn that was written without the reasoning before it."""
    if Quirk.STALE_REASONING not in sent.quirks:
        return reply
    _stale.discard(_conversation(provider, sent))
    return replace(reply, raw=reply.raw and reply.raw | {history.AFRESH: True})


def _remedies(provider: Provider, request: ModelRequest) -> dict[Quirk, tuple[bool, str]]:
    """For each quirk, whether it would change this request, and how a refusal points to it."""
    kind, limited = kind_for(provider, request), bool(request.settings.max_tokens)
    chat, claude = kind == Provider.Kind.OPENAI, kind == Provider.Kind.ANTHROPIC
    turns = [message for message in request.messages if message.role == "assistant"]
    return {
        Quirk.RESPONSES: (chat, r"/responses\b|responses (api|endpoint)|not a chat model"),
        Quirk.MAX_COMPLETION_TOKENS: (
            chat and limited and provider.max_tokens_field == "max_tokens",
            "max_completion_tokens",
        ),
        Quirk.ALL_REASONING: (
            chat and bool(turns),
            r"reasoning_content.*(passed back|missing|required)|missing.*reasoning_content",
        ),
        Quirk.NO_REASONING: (chat and any(turn.reasoning for turn in turns), "reasoning_content"),
        Quirk.NO_ENCRYPTED_REASONING: (
            kind == Provider.Kind.RESPONSES,
            r"\binclude\b|encrypted.content is not supported",
        ),
        Quirk.STALE_REASONING: (
            not chat and any(turn.raw for turn in turns),
            r"thinking.{0,2} block|signature|encrypted.content|\brs_\w",
        ),
        Quirk.SHORTER: (claude and not limited, "max_tokens"),
        Quirk.NO_IMAGES: (any(map(images.sent, request.messages)), images.REFUSAL.pattern),
    }


def _conversation(provider: Provider, request: ModelRequest) -> str:
    return fingerprint(provider.source, [call.id for turn in request.messages for call in turn.calls])


def _key(provider: Provider) -> tuple[object, ...]:
    return provider.pk, provider.created_at, provider.kind, provider.source
