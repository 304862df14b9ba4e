from django.db import migrations, models
from django.db.models import Q


class Migration(migrations.Migration):
    dependencies = [("runs_app", "0003_session")]

    operations = [
        migrations.AddField("reflection", "grouped_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("run", "grouped_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddIndex(
            "reflection",
            models.Index(fields=["id"], condition=Q(grouped_at=None), name="reflection_ungrouped"),
        ),
        migrations.AddIndex(
            "run",
            models.Index(
                fields=["id"],
                condition=Q(grouped_at=None, tool_calls__gt=0)
                & (Q(source="reported") | Q(source="imported"))
                & ~(~Q(status="failed") & ~Q(status="unscored")),
                name="run_ungrouped",
            ),
        ),
    ]
