"""How the scopes of rules relate. No database here."""

from collections.abc import Collection
from typing import Protocol

from thrice.core.errors import Invalid

_MOST_GLOBS, _LONGEST_GLOB = 100, 300


class Scoped(Protocol):
    @property
    def agent(self) -> str: ...
    @property
    def tags(self) -> Collection[str]: ...


def fits(rule: Scoped, run: Scoped) -> bool:
    return rule.agent in ("", run.agent) and (not rule.tags or not set(rule.tags).isdisjoint(run.tags))


def overlap(a: Scoped, b: Scoped) -> bool:
    """Rules for different tags are taken to be apart, although one run could carry both tags."""
    agents = not a.agent or not b.agent or a.agent == b.agent
    return agents and (not a.tags or not b.tags or not set(a.tags).isdisjoint(b.tags))


def covers(wide: Scoped, narrow: Scoped) -> bool:
    return wide.agent in ("", narrow.agent) and (
        not wide.tags or (bool(narrow.tags) and set(narrow.tags) <= set(wide.tags))
    )


def union(a: Scoped, b: Scoped) -> dict[str, object]:
    """The narrowest scope that covers both."""
    return {
        "agent": a.agent if a.agent == b.agent else "",
        "tags": sorted({*a.tags, *b.tags}) if a.tags and b.tags else [],
    }


def checked_globs(globs: Collection[str]) -> list[str]:
    kept = list(dict.fromkeys(filter(None, map(str.strip, globs))))
    if len(kept) > _MOST_GLOBS or any(len(glob) > _LONGEST_GLOB or not glob.isprintable() for glob in kept):
        raise Invalid(
            f"Use at most {_MOST_GLOBS} globs, each one line of {_LONGEST_GLOB} characters.", "globs"
        )
    return kept
