"""Judge a pair of rules by their wording. Every page that names a conflict or a duplicate asks here."""

from dataclasses import dataclass
from functools import lru_cache

from rules_app.language.conflicts import conflict
from rules_app.language.duplicates import say_the_same, says_more


@dataclass(frozen=True)
class Judgement:
    """At most one of these holds."""

    # Why the two cannot both be followed.
    conflict: str = ""
    duplicate: bool = False
    # The newer says all that the older does, and more.
    supersedes: bool = False

    def __bool__(self) -> bool:
        return bool(self.conflict or self.duplicate or self.supersedes)


# Cached, because each pair is judged twice: once for each of its rules.
@lru_cache(maxsize=16384)
def judge(older: str, newer: str) -> Judgement:
    if say_the_same(older, newer):
        return Judgement(duplicate=True)
    if reason := conflict(older, newer):
        return Judgement(conflict=reason)
    return Judgement(supersedes=says_more(newer, older))
