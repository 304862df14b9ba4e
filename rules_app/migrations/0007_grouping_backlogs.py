from django.db import migrations
from django.db.models import Q
from django.db.models.functions import Now


def mark_what_is_grouped(apps, schema_editor):
    """Whatever is left unmarked is what was waiting."""
    alias = schema_editor.connection.alias
    reflections = apps.get_model("runs_app", "Reflection").objects.using(alias)
    reflections.filter(evidence__isnull=False).update(grouped_at=Now())
    apps.get_model("runs_app", "Run").objects.using(alias).filter(
        Q(examination__isnull=False) | Q(reflections__isnull=False),
        source__in=["reported", "imported"],
        status__in=["failed", "unscored"],
        tool_calls__gt=0,
    ).update(grouped_at=Now())


class Migration(migrations.Migration):
    dependencies = [
        ("rules_app", "0006_judge_replies"),
        ("runs_app", "0004_grouping_backlogs"),
    ]

    operations = [
        migrations.RunPython(mark_what_is_grouped, migrations.RunPython.noop, elidable=True),
        migrations.DeleteModel(name="UnexaminedRun"),
        migrations.DeleteModel(name="UngroupedReflection"),
    ]
