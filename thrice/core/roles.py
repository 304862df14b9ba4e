"""Who may do what."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from django.db import models

from thrice.core.errors import Forbidden


class Role(models.TextChoices):
    VIEWER = "viewer"
    REVIEWER = "reviewer"
    OPERATOR = "operator"
    ADMIN = "admin"
    AGENT = "agent"


PERSON_ROLES = [(role.value, role.label) for role in Role if role != Role.AGENT]


class Right(Enum):
    READ = "read this"
    READ_RULES = "read rules"
    PROPOSE = "write corrections"
    CURATE = "review runs and change rules"
    TRIAGE = "snooze, assign or comment on inbox items"
    TRY = "run trials or change task suites"
    REPORT = "report runs"
    MEASURE = "record outcomes"
    DOCUMENT = "write shared documents"
    IMPORT = "import runs"
    OPERATE = "start or stop runs"
    ADMINISTER = "change agents, models, playbooks or people"


_READER = {Right.READ, Right.READ_RULES}
_CONTRIBUTOR = {Right.MEASURE, Right.DOCUMENT}
RIGHTS: dict[str, set[Right]] = {
    Role.VIEWER: _READER,
    Role.REVIEWER: _READER
    | _CONTRIBUTOR
    | {Right.TRIAGE, Right.TRY, Right.PROPOSE, Right.CURATE, Right.IMPORT},
    Role.OPERATOR: _READER
    | _CONTRIBUTOR
    | {Right.TRIAGE, Right.TRY, Right.REPORT, Right.OPERATE, Right.IMPORT},
    Role.ADMIN: set(Right),
    Role.AGENT: _CONTRIBUTOR | {Right.READ_RULES, Right.REPORT, Right.PROPOSE},
}


def roles_with(right: Right) -> list[str]:
    return [str(role) for role, rights in RIGHTS.items() if right in rights]


@dataclass(frozen=True)
class Actor:
    """Whoever a change is attributed to: a person, a token, the command line or Thrice itself."""

    name: str
    role: str
    key: str = ""
    # The one agent that a token is limited to, if it is.
    agent: str = ""

    def may(self, right: Right) -> bool:
        return right in RIGHTS[self.role]

    def require(self, right: Right) -> None:
        if not self.may(right):
            allowed = " or ".join(roles_with(right))
            raise Forbidden(f"The {self.role} role cannot {right.value}. That takes the {allowed} role.")

    def require_agent(self, slug: str) -> None:
        if self.agent and slug != self.agent:
            raise Forbidden(f"This token is limited to the agent {self.agent}.")

    def agent_filter(self, slug: str = "") -> str:
        """The agent to filter by: the one asked for, or else the one that the token is limited to."""
        self.require_agent(slug or self.agent)
        return slug or self.agent

    @cached_property
    def can(self) -> dict[str, bool]:
        """For templates: `request.actor.can.curate`."""
        return {right.name.lower(): self.may(right) for right in Right}


COMMAND_LINE = Actor("command line", Role.ADMIN)
# Background work can operate runs, but never activate a rule.
SYSTEM = Actor("Thrice", Role.OPERATOR)
# The author of what is read back from a synced folder.
FOLDER_SYNC = "folder sync"
