"""An agent's tasks are kept apart unless an admin lets them share, and automatic notes quote no task."""

import re

from django.db import migrations, models
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce

BUILT_IN_TOOLS = {
    *("edit_checklist", "free_targets", "propose_lesson", "propose_playbook_edit", "read_document"),
    *("read_playbook", "search_memory", "take_note", "write_document"),
}
QUOTING = re.compile(r"(Run \d+ [a-z ]+): “.*”(?: Called (.*?)\.)?(?: It failed on: (.*)\.)?", re.DOTALL)
OPENING = re.compile(r"(Run \d+ [a-z ]+): “")
CAUSE = re.compile(
    r"Rule \d+|its budget|Expected answer|HTTP evaluator|Panel|Self-evaluation|Verification|Cut off|Refused|Stuck"
    r"|Too many steps|No answer|Call as text|Repeated action|Identical retry"
)


def without_task(text, tools):
    """Keeps only known tools and causes, since any other name may be a customer's words."""
    if not (parts := QUOTING.fullmatch(text)):
        return f"{opening[1]}." if (opening := OPENING.match(text)) else text
    calls = [re.fullmatch(r"(.*?)(?: ×\d+)?", call, re.DOTALL) for call in (parts[2] or "").split(", ")]
    called = ", ".join(call[0] for call in calls if call[1] in tools)
    causes = ", ".join(filter(CAUSE.fullmatch, (parts[3] or "").split(", ")))
    return f"{parts[1]}." + f" Called {called}." * bool(called) + f" It failed on: {causes}." * bool(causes)


def unquote_notes(apps, schema_editor):
    notes, tools = (
        apps.get_model("agents_app", name).objects.using(schema_editor.connection.alias)
        for name in ("note", "tool")
    )
    known = BUILT_IN_TOOLS.union(tools.values_list("name", flat=True))
    automatic, last = notes.filter(kind__in=["did", "failed"]).only("text").order_by("pk"), 0
    while batch := list(automatic.filter(pk__gt=last)[:500]):
        for note in batch:
            note.text = without_task(note.text, known)
        notes.bulk_update(batch, ["text"])
        last = batch[-1].pk


def find_seen_versions(apps, schema_editor):
    """An agent signs a version with its name and its run."""
    checklists, versions = (
        apps.get_model("agents_app", name).objects.using(schema_editor.connection.alias)
        for name in ("checklist", "checklistversion")
    )
    by_people = versions.filter(checklist=OuterRef("pk")).exclude(author__regex=r" \(run [0-9]+\)$")
    checklists.update(seen_version=Coalesce(Subquery(by_people.order_by("-number").values("number")[:1]), 0))


class Migration(migrations.Migration):
    dependencies = [("agents_app", "0006_file_synced_once")]

    operations = [
        migrations.AddField("agent", "shares_between_tasks", models.BooleanField(default=False)),
        migrations.AddField("checklist", "seen_version", models.PositiveIntegerField(default=0)),
        migrations.RunPython(unquote_notes, migrations.RunPython.noop, elidable=True),
        migrations.RunPython(find_seen_versions, migrations.RunPython.noop, elidable=True),
    ]
