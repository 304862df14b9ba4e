"""Masks API keys, tokens and passwords, in a text or anywhere in JSON data.

The database holds text as it came, and the `Text` and `Json` fields hand it out `masked`. So whatever shows,
exports or passes on a text is safe without doing anything, and only what executes asks for the `original`.
A masked string carries its secrets along, so saving it again or copying it to another row loses nothing.
A new string made from it, by joining or stripping, has lost them.

A secret is often recognised only by the name in front of it, which a model may leave out when it repeats the
secret. Within `remembering`, a secret that was found once is masked wherever it appears, and is stored
between two markers so that it stays masked.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from thrice.core import credentials
from thrice.core.credentials import Span
from thrice.core.text import fingerprint, shared_start

T = TypeVar("T")
MASK = "[masked]"
NOT_DELIVERED = (
    "This holds what looks like a secret. Agents read [masked] in its place. "
    "If one needs it, give it to a tool through an environment variable."
)
# Unicode keeps these two code points for a program's internal use.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
# The second alternative is for a text that was cut before its closing marker.
_MARKED = re.compile(rf"{_OPEN}(?:([^{_OPEN}{_CLOSE}]++){_CLOSE}|[^\s{_OPEN}]{{8,}}+\Z)")
# A password such as "postgres" is also a word, so only one with letters and digits is looked for elsewhere.
_DISTINCTIVE = re.compile(r"(?=\D*+\d)(?=[^A-Za-z]*+[A-Za-z])\S{8,}+")
_MOST_REMEMBERED = 200
_remembered: ContextVar[set[str] | None] = ContextVar("remembered_secrets", default=None)


class Masked(str):
    """A text in which something was masked."""

    # The text as the database holds it.
    stored: str
    # What each `[masked]` stands for, in order. One that the text came with stands for itself.
    hidden: list[str]


def masked(value: T) -> T:
    """A copy in which each string that holds a secret is `Masked`."""
    return _each_string(value, _masked)


def mask_secrets(value: T) -> T:
    """A copy without its secrets, which cannot be had back from it. JSON held as text stays valid."""
    return _each_string(value, _plain)


def original(value: T) -> T:
    """A copy with its secrets, as it came."""
    return _each_string(value, lambda text, _: _unmarked(text.stored) if isinstance(text, Masked) else text)


def stored(value: T) -> T:
    """A copy as the database holds it. Make new text from this if it is to be saved with its secrets."""
    return _each_string(value, _stored)


def secrets_in(value: Any) -> list[str]:
    """The different secrets that a masked value hides."""
    return list(dict.fromkeys(secret for _, secret in hidden_in(value)))


def hidden_in(value: Any) -> list[tuple[str, str]]:
    """Each secret that a masked value hides, after the text that leads up to it."""
    found = []

    def note(text: str, name: str) -> str:
        if isinstance(text, Masked):
            for before, secret in zip(text.split(MASK), text.hidden, strict=False):
                if secret != MASK:
                    found.append((before or (name and f"{name}: "), _unmarked(secret)))
        return text

    _each_string(value, note)
    return found


def head(text: str, length: int) -> str:
    """The masked start of a text. It knows what it hides, but saving it saves the masks."""
    whole = masked(text)
    start = whole[:length]
    return _carrying(start, start, whole.hidden[: start.count(MASK)]) if isinstance(whole, Masked) else start


def warnings_for(*delivered: Any) -> list[str]:
    """What to tell whoever saves these masked values, which agents are to read."""
    return [NOT_DELIVERED] if secrets_in(delivered) else []


def marked(secret: str) -> str:
    """The secret as it is stored where nothing else would give it away."""
    return f"{_OPEN}{_unmarked(secret)}{_CLOSE}"


def mask_identifier(text: str) -> str:
    """For a task key or a session. Two that differ only in a secret still differ afterwards."""
    shown = masked(text)
    if not isinstance(shown, Masked):
        return text
    return shown.replace(MASK, f"[masked {fingerprint(secrets_in(shown))[:10]}]")


@contextmanager
def remembering() -> Iterator[None]:
    token = _remembered.set(set())
    try:
        yield
    finally:
        _remembered.reset(token)


def _each_string(value: T, change: Callable[[str, str], str], name: str = "") -> T:
    """`change` gets each string, and its name if it is a value of an object."""
    if isinstance(value, str):
        return change(value, name)  # type: ignore[return-value]
    if isinstance(value, list | tuple):
        items = [_each_string(item, change) for item in value]
        return cast(T, items if isinstance(value, list) else tuple(items))
    if not isinstance(value, dict):
        return value
    changed: dict[Any, Any] = {}
    for key, item in value.items():
        new = change(key, "") if isinstance(key, str) else key
        # Two names that are both secrets must not become one.
        if new in changed:
            numbered = f"{new} {len(changed) + 1}"
            new = _carrying(numbered, new.stored, new.hidden) if isinstance(new, Masked) else numbered
        changed[new] = _each_string(item, change, str(key))
    return cast(T, changed)


def _masked(text: str, name: str) -> str:
    if isinstance(text, Masked):
        return text
    spans = credentials.find_in_field(name, text) if name else credentials.find(text)
    if _OPEN in text:
        spans += [found.span() for found in _MARKED.finditer(text)]
    known = _remembered.get()
    if not (spans or known):
        return text
    spans = _merged(spans)
    repeats = _repeats(text, spans, set() if known is None else known)
    if not (spans or repeats):
        return text
    found = _merged(spans + repeats)
    # What was found only by remembering, a later reader would not find.
    needs_markers = known is not None and found != spans
    shown, kept, hidden, at = [], [], [], 0
    for start, end in found:
        before, secret = text[at:start], marked(text[start:end]) if needs_markers else text[start:end]
        shown += [before, MASK]
        kept += [before, secret]
        hidden += [*[MASK] * before.count(MASK), secret]
        at = end
    rest = text[at:]
    return _carrying("".join([*shown, rest]), "".join([*kept, rest]), hidden + [MASK] * rest.count(MASK))


def _plain(text: str, name: str) -> str:
    return str(_masked(text, name))


def _carrying(shown: str, kept: str, hidden: list[str]) -> Masked:
    text = Masked(shown)
    text.stored, text.hidden = kept, hidden
    return text


def _repeats(text: str, spans: list[Span], known: set[str]) -> list[Span]:
    """Adds the text's own secrets to the known ones, and finds each of them, whole or cut off by "…"."""
    for start, end in spans:
        if len(known) < _MOST_REMEMBERED and _DISTINCTIVE.fullmatch(secret := _unmarked(text[start:end])):
            known.add(secret)
    repeats = []
    for secret in known:
        at = text.find(secret[:8])
        while at >= 0:
            end = at + shared_start(secret, text[at : at + len(secret)])
            if end - at == len(secret) or text.startswith("…", end):
                repeats.append((at, end))
            at = text.find(secret[:8], end)
    return repeats


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _stored(text: str, name: str) -> str:
    if _remembered.get():
        text = _masked(text, name)
    return text.stored if isinstance(text, Masked) else text


def _unmarked(text: str) -> str:
    return _MARKED.sub(lambda found: found[1] or found[0], text) if _OPEN in text else text
