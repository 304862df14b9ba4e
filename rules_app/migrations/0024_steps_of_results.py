from typing import Any

import django.db.models.deletion
import thrice.core.clock
import thrice.core.fields
from django.db import migrations, models


def score_imported_runs(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    if apps.get_model("runs_app", "Run")._base_manager.using(alias).filter(source="imported").exists():
        apps.get_model("rules_app", "Backfill")._base_manager.using(alias).create()


class Migration(migrations.Migration):

    dependencies = [
        ('rules_app', '0023_rollouts'),
    ]

    operations = [
        migrations.AddField(
            model_name='checkresult',
            name='places',
            field=thrice.core.fields.Json(null=True),
        ),
        migrations.AddField(
            model_name='checkresult',
            name='uncounted',
            field=thrice.core.fields.Line(blank=True, choices=[('imported', 'Imported'), ('resent', 'A report that was sent again')], default='', max_length=20),
        ),
        migrations.AlterField(
            model_name='checkresult',
            name='outcome',
            field=thrice.core.fields.Line(choices=[('obeyed', 'Obeyed unaided'), ('retried', 'Obeyed on a later try'), ('repaired', 'Repaired'), ('stopped', 'Stopped'), ('approved', 'Approved by a reviewer'), ('broken', 'Broken'), ('undecided', 'Not evaluated'), ('not_applicable', 'Did not apply')], max_length=20),
        ),
        migrations.CreateModel(
            name='Backfill',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('first', models.BigIntegerField(default=0)),
                ('last', models.BigIntegerField(default=4611686018427387904)),
                ('created_at', models.DateTimeField(default=thrice.core.clock.now)),
                ('rule', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='rules_app.rule')),
            ],
        ),
        migrations.RunPython(score_imported_runs, migrations.RunPython.noop, elidable=True),
    ]
