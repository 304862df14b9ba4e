from typing import Any

import thrice.core.fields
from django.db import migrations, models


def stopped_calls_are_no_errors(apps: Any, schema_editor: Any) -> None:
    steps = apps.get_model("runs_app", "Step")._base_manager.using(schema_editor.connection.alias)
    steps.filter(is_error=True, kind="tool", data__has_key="stopped").update(is_error=False)


class Migration(migrations.Migration):

    dependencies = [
        ('runs_app', '0021_toolsets'),
    ]

    operations = [
        migrations.AddField(
            model_name='run',
            name='earlier_turns',
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name='run',
            name='ending',
            field=thrice.core.fields.Line(blank=True, db_default='', default='', max_length=32),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('ending', ''), _negated=True), fields=['ending', 'agent'], name='run_ending'),
        ),
        migrations.RunPython(stopped_calls_are_no_errors, migrations.RunPython.noop, elidable=True),
    ]
