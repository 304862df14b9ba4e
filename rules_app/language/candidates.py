"""Find the texts that are worth judging against one; thousands of rules make millions of pairs."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from functools import lru_cache

from rules_app.language.alternatives import values_of
from rules_app.language.duplicates import gists
from rules_app.language.opposites import scales_in
from rules_app.language.statements import statements
from rules_app.language.tokens import tokens
from rules_app.language.words import terms

# Of the statements that have a word, only so many are looked at: those nearest in the order of adding.
_MOST_PER_KEY = 200
_CLOSE = 0.2

Keys = frozenset[Hashable]


class TextIndex:
    """Texts in the order they were added. Adding one never changes a search among the earlier ones."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._statements_with: dict[Hashable, list[int]] = defaultdict(list)
        # For each statement, its text's position and how many keys it has.
        self._owners: list[int] = []
        self._sizes: list[int] = []
        self._count = 0
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        for keys in _keys(text):
            for key in keys:
                self._statements_with[key].append(len(self._owners))
            self._owners.append(self._count)
            self._sizes.append(len(keys))
        self._count += 1

    def near(self, text: str, position: int, *, later: bool = False) -> list[int]:
        """The positions before this one, or after it, whose texts have a close statement. Closest first."""
        boundary = bisect_left(self._owners, position + later)
        best: dict[int, float] = {}
        for keys in _keys(text):
            shared: Counter[int] = Counter()
            for key in keys:
                having = self._statements_with.get(key, [])
                at = bisect_left(having, boundary)
                shared.update(
                    having[at : at + _MOST_PER_KEY] if later else having[max(0, at - _MOST_PER_KEY) : at]
                )
            for statement, count in shared.items():
                closeness = count / (len(keys) * self._sizes[statement]) ** 0.5
                if closeness >= best.get(self._owners[statement], _CLOSE):
                    best[self._owners[statement]] = closeness
        return sorted(best, key=lambda owner: (-best[owner], abs(owner - position)))


@lru_cache(maxsize=8192)
def _keys(text: str) -> tuple[Keys, ...]:
    """For each statement its words, and the kinds of its values: "npm" and "pnpm" share no word."""
    found: list[Keys] = [frozenset({gists(text)})]
    for statement in statements(text):
        kinds = {value.kind for token in tokens(statement.text) for value in values_of(token.text)}
        found.append(frozenset({*terms(statement.prose), *kinds, *scales_in(statement.prose)}))
    return tuple(found)
