from django.db import models
from django.urls import reverse

from agents_app.playbooks.patches import Patch
from agents_app.versions.grants import AgentSlugs
from agents_app.versions.models import Setting, Version, VersionedText
from rules_app.models import Pattern
from runs_app.models import Run
from thrice.core import clock
from thrice.core.changes import listed
from thrice.core.fields import Line, Tags, Text

MAX_PLAYBOOK_BYTES = 2 * 1024 * 1024


class Playbook(VersionedText):
    settings = {
        "owner": Setting("Who may read it", lambda owner: f"Private to {owner}" if owner else "Shared"),
        "outside_agents": Setting("Given to outside agents", listed("None")),
        "tags": Setting("Only for runs tagged", listed("Any run"), restored=True),
    }

    slug = Line(max_length=100, unique=True)
    body = Text(blank=True)
    # Empty for all of an agent's runs; otherwise a run needs one of them.
    tags = Tags(default=list, blank=True)
    # The slug of the one agent that reads it, if it is private. That agent may run elsewhere.
    owner = Line(max_length=100, blank=True)
    # Agents that have no set-up to tick it in. Setting one up here moves the playbook into its set-up.
    outside_agents = AgentSlugs(default=list, blank=True)

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("playbook", args=[self.slug])

    @property
    def readers(self) -> list[str]:
        """The slugs of the agents that it was given to."""
        return sorted([*(agent.slug for agent in self.agents.all()), *self.outside_agents])

    def open_to(self, agent: str) -> bool:
        return self.owner in ("", agent)


class PlaybookVersion(Version):
    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="versions", db_index=False)
    body = Text(blank=True)
    tags = Tags(default=list, blank=True)
    owner = models.CharField(max_length=100, blank=True, null=True)  # noqa: DJ001
    outside_agents = AgentSlugs(null=True)  # type: ignore[misc]

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["playbook", "number"], name="playbook_version_numbered_once")
        ]


class PlaybookProposal(models.Model):
    """An edit that waits for an admin."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        APPROVED = "approved"
        REJECTED = "rejected"
        WITHDRAWN = "withdrawn"

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="proposals")
    base_version = models.PositiveIntegerField()
    find = Text(blank=True)
    replace = Text(blank=True)
    section = Line(max_length=200, blank=True)
    reason = Text()
    agent = Line(max_length=100, blank=True)
    author = Line(max_length=200)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    pattern = models.ForeignKey(Pattern, models.PROTECT, null=True, related_name="playbook_edits")
    status = Line(max_length=20, choices=Status.choices, default=Status.WAITING, db_index=True)
    # The version that approving it made.
    version = models.PositiveIntegerField(null=True)
    decided_by = Line(max_length=200, blank=True)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return f"Edit {self.pk} of {self.playbook}"

    def get_absolute_url(self) -> str:
        return f"{reverse('inbox')}?item=edit-{self.pk}"

    @property
    def patch(self) -> Patch:
        return Patch(self.find, self.replace, self.section)
