from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs_app", "0001_initial"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["task_key", "id"], name="runs_app_ru_task_ke_24dcb7_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["agent", "status", "id"], name="runs_app_ru_agent_e77411_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("reviewed_at", None)), fields=["status", "id"], name="run_unreviewed"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("reviewed_at__isnull", False)),
                fields=["reviewed_at"],
                name="run_reviewed",
            ),
        ),
    ]
