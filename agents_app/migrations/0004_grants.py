"""Documents and playbooks name the agents that they are granted to, and a person's document is locked.

A document goes to an agent if that is the only agent that has written in it, and to none if several have. One that only
people have written goes to the agents that have read it. So none carries one agent's text to another.
"""

from collections import defaultdict

from django.db import migrations
from django.db.models.functions import Left

from agents_app.versions.grants import AgentSlugs
from thrice.core.fields import Line

# The writer behind a token that is not limited to one agent.
ANY_AGENT = ""


def grant_and_lock(apps, schema_editor):
    """Only the latest version gets the settings, since the earlier ones were saved without them."""

    def rows(model):
        return apps.get_model(model)._base_manager.using(schema_editor.connection.alias)

    for pk, version in rows("agents_app.Playbook").values_list("pk", "version"):
        rows("agents_app.PlaybookVersion").filter(playbook=pk, number=version).update(outside_agents=[])
    documents = list(rows("agents_app.Document").filter(version__gt=0).defer("body"))
    if not documents:
        return
    agent_by_author, readers = authors(rows), readers_by_slug(rows)
    unlocked = set(rows("core.AuditEntry").filter(action="document.unlocked").values_list("subject", flat=True))
    for document in documents:
        versions = rows("agents_app.DocumentVersion").filter(document=document).order_by("number")
        saved = list(versions.values("author", "by_person", "locked", "run__agent"))
        # None for a person, and for the synced folder.
        writers = [
            None if each["by_person"] else each["run__agent"] or agent_by_author.get(each["author"]) for each in saved
        ]
        creator, others = writers[0], set(writers) - {None}
        if others:
            agents = others if len(others) == 1 else set()
        else:
            agents = readers[document.slug]
        was_unlocked = f"document:{document.pk}" in unlocked or any(each["locked"] for each in saved)
        settings = {
            "agents": sorted(agents - {ANY_AGENT}),
            "locked": document.locked or (creator is None and not was_unlocked),
        }
        names = {each["author"] for each, writer in zip(saved, writers) if writer is not None}
        own_token = saved[0]["author"] if creator == ANY_AGENT and len(names) == 1 else ""
        rows("agents_app.Document").filter(pk=document.pk).update(own_token=own_token, **settings)
        versions.filter(number=document.version).update(**settings)


def authors(rows):
    """The agent behind each name that agents have written under. Tokens of different agents can share a name."""
    found = defaultdict(set)
    for name, agent in rows("core.Token").filter(role="agent").values_list("name", "agent"):
        found[f"{name} (token)"].add(agent)
    by_token = {author: agents.pop() if len(agents) == 1 else ANY_AGENT for author, agents in found.items()}
    return by_token | {slug: slug for slug in rows("agents_app.Agent").values_list("slug", flat=True)}


def readers_by_slug(rows):
    """What `read_document` answers begins with "SLUG, version N"."""
    steps = rows("runs_app.Step").filter(kind="tool", name="read_document", is_error=False, run__source="executed")
    found = defaultdict(set)
    for agent, start in steps.order_by().values_list("run__agent", Left("text", 110)).distinct().iterator():
        found[start.partition(", version ")[0]].add(agent)
    return found


class Migration(migrations.Migration):
    dependencies = [("agents_app", "0003_versioned_settings"), ("core", "0001_initial")]

    operations = [
        migrations.AddField("document", "agents", AgentSlugs(blank=True, default=list)),
        migrations.AddField("document", "own_token", Line(blank=True, max_length=200)),
        migrations.AddField("documentversion", "agents", AgentSlugs(null=True)),
        migrations.AddField("playbook", "outside_agents", AgentSlugs(blank=True, default=list)),
        migrations.AddField("playbookversion", "outside_agents", AgentSlugs(null=True)),
        migrations.RunPython(grant_and_lock, migrations.RunPython.noop, elidable=True),
    ]
