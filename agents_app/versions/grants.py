"""The list of agents that a document or a playbook is granted to. It names them by slug, as a run does."""

from collections.abc import Iterable
from typing import Any

from thrice.core.errors import Invalid
from thrice.core.fields import Tags
from thrice.core.roles import Actor
from thrice.core.text import checked_slug

EVERY_AGENT = "*"
_MOST = 500


class AgentSlugs(Tags):
    """Stored like tags, so that `__has` finds one. Slugs are longer than tags, and a column may be null."""

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        return self.to_python(value)

    def to_python(self, value: Any) -> Any:
        return [slug for slug in value.split(",") if slug] if isinstance(value, str) else value

    def get_prep_value(self, value: Any) -> Any:
        return None if value is None else f",{','.join(self.to_python(value))},"


def checked_slugs(slugs: Iterable[str], field: str) -> list[str]:
    found = sorted({checked_slug(slug, field) for slug in slugs})
    if len(found) > _MOST:
        raise Invalid(f"Name {_MOST} agents at most.", field)
    return found


def shown_to(actor: Actor, slugs: list[str]) -> list[str]:
    """A token for one agent is not told the names of the others."""
    return [slug for slug in slugs if not actor.agent or slug in (actor.agent, EVERY_AGENT)]


def wording(slugs: list[str]) -> str:
    return "Every agent" if EVERY_AGENT in slugs else ", ".join(slugs) or "No agent"
