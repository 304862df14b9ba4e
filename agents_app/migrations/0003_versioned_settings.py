"""Versions record their text's settings, and every versioned text records who saved it last."""

from django.db import migrations, models
from django.db.models import F, OuterRef, Subquery

from thrice.core import clock
from thrice.core.fields import Line

# By text: the new fields of its versions, each with where the text keeps that setting.
SETTINGS = {
    "playbook": {"owner": "owner"},
    "document": {"locked": "locked"},
    "checklist": {"agent_edits": "agent_edits", "cron": "schedule__cron", "time_zone": "schedule__time_zone"},
}
# By text: its new fields, each with the field of its latest version that it copies.
STAMPS = {"playbook": {"updated_by": "author"}, "checklist": {"updated_by": "author", "updated_at": "created_at"}}


def fill(apps, schema_editor):
    """Only the latest version gets the settings, since nothing says what they were before."""
    for kind, settings in SETTINGS.items():
        texts, versions = (
            apps.get_model("agents_app", name).objects.using(schema_editor.connection.alias)
            for name in (kind, f"{kind}version")
        )
        latest = versions.filter(number=F(f"{kind}__version"))
        latest.update(**copied(texts.filter(pk=OuterRef(kind)), settings))
        if kind in STAMPS:
            texts.filter(version__gt=0).update(**copied(latest.filter(**{kind: OuterRef("pk")}), STAMPS[kind]))


def copied(row, fields):
    return {name: Subquery(row.values(source)) for name, source in fields.items()}


class Migration(migrations.Migration):
    dependencies = [("agents_app", "0002_firing_report_pending")]

    operations = [
        migrations.AddField("playbook", "updated_by", Line(blank=True, max_length=200)),
        migrations.AddField("checklist", "updated_by", Line(blank=True, max_length=200)),
        migrations.AddField("checklist", "updated_at", models.DateTimeField(default=clock.now)),
        migrations.AlterField("memoryentry", "updated_by", Line(blank=True, max_length=200)),
        migrations.AddField("playbookversion", "owner", models.CharField(blank=True, max_length=100, null=True)),
        migrations.AddField("documentversion", "locked", models.BooleanField(null=True)),
        migrations.AddField("checklistversion", "agent_edits", models.CharField(max_length=20, null=True)),
        migrations.AddField("checklistversion", "cron", models.CharField(max_length=200, null=True)),
        migrations.AddField("checklistversion", "time_zone", models.CharField(max_length=60, null=True)),
        migrations.RunPython(fill, migrations.RunPython.noop, elidable=True),
    ]
