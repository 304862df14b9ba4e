"""Saves an edit of a text that was shown with `[masked]` in it, without losing the secrets behind that."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any, TypeVar, cast

from thrice.core.errors import Invalid
from thrice.core.redaction import MASK, Masked, marked, masked, secrets_in
from thrice.core.text import shared_start

T = TypeVar("T")
# How many characters on either side of a mask are compared.
_CONTEXT = 80
_MOST_COMPARED = 100
# One word in common, such as the TOKEN of PROD_TOKEN and STAGING_TOKEN, shows nothing.
_TELLING = 2
# The edge of a line counts as a word.
_WORD = re.compile(r"[^\W_]+|\n(?!\n)")
_UNCLEAR = (
    f"Thrice cannot tell which of several secrets a {MASK} in this edit stands for. "
    "Type the secret in its place, or keep the words in front of it as they were."
)
Surroundings = tuple[str, str]


def keep_secrets(edited: T, before: Any) -> T:
    """The edited text or JSON data, in which each `[masked]` that was left stands for its secret again.

    `before` is the masked value that was edited. The result is masked too. It refuses to guess between
    secrets.
    """
    if isinstance(edited, str):
        return cast(T, _in_text(edited, before) if isinstance(before, Masked) else edited)
    if isinstance(edited, dict) and isinstance(before, dict):
        names = {name: name for name in before}
        return cast(
            T, {names.get(name, name): keep_secrets(item, before.get(name)) for name, item in edited.items()}
        )
    if isinstance(edited, list) and isinstance(before, list) and secrets_in(before):
        return cast(T, _in_list(edited, before))
    return edited


def _in_list(edited: list[Any], before: list[Any]) -> list[Any]:
    # An item that still carries its secrets needs none back.
    new = {at: item for at, item in enumerate(edited) if MASK in str(item) and not secrets_in(item)}
    old = [item for item in before if MASK in str(item)]
    hidden = ["\n".join(secrets_in(item)) or MASK for item in old]
    pairs = _paired([*map(_described, new.values())], [*map(_described, old)], hidden)
    was = {at: old[pairs[number]] for number, at in enumerate(new) if number in pairs}
    return [keep_secrets(item, was.get(at)) for at, item in enumerate(edited)]


def _in_text(edited: str, before: Masked) -> str:
    if isinstance(edited, Masked) or MASK not in edited:
        return edited
    if edited == before:
        return before
    parts = edited.split(MASK)
    pairs = _paired(_surroundings(parts), _surroundings(before.split(MASK)), before.hidden)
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
    return [
        (parts[at][: -_CONTEXT - 1 : -1] + "\n", parts[at + 1][:_CONTEXT]) for at in range(len(parts) - 1)
    ]


def _described(item: Any) -> Surroundings:
    return str(item), str(item)[::-1]


def _paired(new: list[Surroundings], old: list[Surroundings], hidden: Sequence[str]) -> dict[int, int]:
    """For each place in `new`, the place in `old` that is most like it, as lines may have been moved.

    `hidden` has what each place in `old` stands for.
    """
    places = defaultdict(list)
    for at, around in reversed(list(enumerate(old))):
        places[around].append(at)
    pairs = {at: places[around].pop() for at, around in enumerate(new) if places[around]}
    moved = [at for at in range(len(new)) if at not in pairs]
    free = sorted(at for left in places.values() for at in left)
    while moved and len({hidden[at] for at in free} - {MASK}) > 1:
        clear = _clear_pairs({at: new[at] for at in moved}, {at: old[at] for at in free}, hidden)
        if not clear:
            raise Invalid(_UNCLEAR)
        pairs |= clear
        moved, free = [at for at in moved if at not in clear], sorted({*free} - {*clear.values()})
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


def _clear_pairs(
    new: dict[int, Surroundings], old: dict[int, Surroundings], hidden: Sequence[str]
) -> dict[int, int]:
    """The places in `new` whose words fit one secret's place better than any other secret's."""
    if max(len(new), len(old)) > _MOST_COMPARED:
        return {}
    # Once a secret has been deleted, the text that followed it may follow another.
    sides = 1 if len(new) < len(old) else 2
    new_words, old_words = (
        {at: [_WORD.findall(side) for side in around[:sides]] for at, around in places.items()}
        for places in (new, old)
    )
    clear = []
    for here, words in new_words.items():
        fits = {there: list(map(shared_start, words, theirs)) for there, theirs in old_words.items()}
        best = max(fits.values())
        fitting = [there for there, fit in fits.items() if fit == best]
        if max(best) >= _TELLING and len({hidden[there] for there in fitting}) == 1:
            clear.append((best, fitting[0], here))
    # Where two places claim one secret, the better fit gets it.
    claims = {there: here for _, there, here in sorted(clear)}
    return {here: there for there, here in claims.items()}
