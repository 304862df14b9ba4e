import django.db.models.deletion
from django.db import migrations, models

import thrice.core.fields


class Migration(migrations.Migration):
    dependencies = [("rules_app", "0009_keep_the_chosen_review_model")]

    operations = [
        migrations.AddField("example", "agent", thrice.core.fields.Line(default="", max_length=100), preserve_default=False),
        migrations.AddField("example", "confirmed_by", thrice.core.fields.Line(blank=True, max_length=200)),
        migrations.AddField("example", "reworded", models.BooleanField(default=False)),
        migrations.AlterField(
            "example",
            "rule",
            models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name="examples", to="rules_app.rule"),
        ),
        migrations.AddField("receipt", "waiting_examples", models.PositiveIntegerField(default=0)),
    ]
