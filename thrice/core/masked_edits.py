"""Saves an edit of a text that was shown with `[masked]` in it, without losing the secrets behind that."""

from collections import defaultdict
from itertools import product
from typing import Any, TypeVar, cast

from thrice.core.redaction import MASK, Masked, marked, masked, secrets_in
from thrice.core.text import shared_start

T = TypeVar("T")
# How many characters on either side of a mask are compared.
_CONTEXT = 80
_MOST_COMPARED = 100
Surroundings = tuple[str, str]


def keep_secrets(edited: T, before: Any) -> T:
    """The edited text or JSON data, in which each `[masked]` that was left stands for its secret again.

    `before` is the masked value that was edited. The result is masked too.
    """
    if isinstance(edited, str):
        return cast(T, _in_text(edited, before) if isinstance(before, Masked) else edited)
    if isinstance(edited, dict) and isinstance(before, dict):
        names = {name: name for name in before}
        return cast(
            T, {names.get(name, name): keep_secrets(item, before.get(name)) for name, item in edited.items()}
        )
    if isinstance(edited, list) and isinstance(before, list) and secrets_in(before):
        pairs = _paired([_described(item) for item in edited], [_described(item) for item in before])
        return cast(
            T,
            [
                keep_secrets(item, before[pairs[at]]) if at in pairs else item
                for at, item in enumerate(edited)
            ],
        )
    return edited


def _in_text(edited: str, before: Masked) -> str:
    if isinstance(edited, Masked) or MASK not in edited:
        return edited
    if edited == before:
        return before
    parts = edited.split(MASK)
    pairs = _paired(_surroundings(parts), _surroundings(before.split(MASK)))
    secrets = [before.hidden[pairs[at]] if at in pairs else MASK for at in range(len(parts) - 1)]
    text = masked(_joined(parts, secrets))
    if text == edited:
        return text
    # The edit may have removed the name that gave a secret away, and that must not reveal it.
    return masked(_joined(parts, [secret if secret == MASK else marked(secret) for secret in secrets]))


def _joined(parts: list[str], between: list[str]) -> str:
    return "".join(piece for pair in zip(parts, [*between, ""], strict=True) for piece in pair)


def _surroundings(parts: list[str]) -> list[Surroundings]:
    """For each mask, the text before it read backwards, and the text after it."""
    return [(parts[at][: -_CONTEXT - 1 : -1], parts[at + 1][:_CONTEXT]) for at in range(len(parts) - 1)]


def _described(item: Any) -> Surroundings:
    return str(item), str(item)[::-1]


def _paired(new: list[Surroundings], old: list[Surroundings]) -> dict[int, int]:
    """For each place in `new`, the place in `old` that is most like it, as lines may have been moved."""
    places = defaultdict(list)
    for at, around in reversed(list(enumerate(old))):
        places[around].append(at)
    pairs = {at: places[around].pop() for at, around in enumerate(new) if places[around]}
    moved = [at for at in range(len(new)) if at not in pairs]
    free = sorted(at for left in places.values() for at in left)
    if max(len(moved), len(free)) > _MOST_COMPARED:
        return pairs | dict(zip(moved, free, strict=False))

    def likeness(pair: tuple[int, int]) -> tuple[int, ...]:
        # What comes before a secret names it, so that counts first.
        return tuple(shared_start(*sides) for sides in zip(new[pair[0]], old[pair[1]], strict=True))

    for here, there in sorted(product(moved, free), key=likeness, reverse=True):
        if here not in pairs and there in free:
            pairs[here] = there
            free.remove(there)
    return pairs
