from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("rules_app", "0002_backlogs"),
        ("runs_app", "0002_list_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="pattern",
            name="recent_failures",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="pattern",
            name="recent_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddIndex(
            model_name="evidence",
            index=models.Index(fields=["pattern", "id"], name="rules_app_e_pattern_01004d_idx"),
        ),
        migrations.AddIndex(
            model_name="evidence",
            index=models.Index(
                condition=models.Q(("opposes", True)), fields=["pattern", "id"], name="evidence_against"
            ),
        ),
        migrations.AddIndex(
            model_name="pattern",
            index=models.Index(fields=["status", "data_points", "id"], name="rules_app_p_status_8deb16_idx"),
        ),
    ]
