import django.db.models.deletion
from django.db import migrations, models

import thrice.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("rules_app", "0027_assignments_in_run_order"),
    ]

    operations = [
        migrations.CreateModel(
            name="ConditionDraft",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("agent", thrice.core.fields.Line(max_length=100)),
                ("heading", thrice.core.fields.Text(blank=True)),
                ("text", thrice.core.fields.Text()),
                ("tags", thrice.core.fields.Tags(blank=True, default=list)),
                ("key", thrice.core.fields.Line(blank=True, max_length=64)),
                (
                    "status",
                    thrice.core.fields.Line(
                        choices=[("waiting", "Waiting"), ("offered", "Drafted"), ("none", "No condition")],
                        default="waiting",
                        max_length=20,
                    ),
                ),
                ("asked_by", thrice.core.fields.Line(blank=True, max_length=200)),
                ("model", thrice.core.fields.Line(blank=True, max_length=200)),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("check_spec", thrice.core.fields.Json(null=True)),
                ("problem", thrice.core.fields.Text(blank=True)),
                ("missed", models.PositiveBigIntegerField(null=True)),
                ("figures", thrice.core.fields.Json(default=dict)),
                ("complete", models.BooleanField(default=True)),
                ("corrected", models.PositiveIntegerField(default=0)),
                (
                    "rule",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="condition_draft",
                        to="rules_app.rule",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("status", "waiting")),
                        fields=["agent"],
                        name="condition_draft_waiting",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("key", ""), _negated=True),
                        fields=("agent", "key"),
                        name="instruction_drafted_once",
                    )
                ],
            },
        ),
    ]
