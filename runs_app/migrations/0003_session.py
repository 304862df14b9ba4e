from typing import Any

from django.db import migrations, models
from django.db.models.fields.json import KT
from django.db.models.functions import Left

import thrice.core.fields


def copy_coding_sessions(apps: Any, schema_editor: Any) -> None:
    """Claude Code's runs have their session among the record's other fields. Their task keys stay."""
    runs = apps.get_model("runs_app", "Run")._base_manager.using(schema_editor.connection.alias)
    imported = runs.filter(source="imported", extra__has_keys=["session", "other_lines"])
    imported.exclude(extra__session=None).update(session=Left(KT("extra__session"), 200))


class Migration(migrations.Migration):
    dependencies = [
        ("runs_app", "0002_list_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="session",
            field=thrice.core.fields.Line(blank=True, max_length=200),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["session", "id"], name="run_session"),
        ),
        migrations.RunPython(copy_coding_sessions, migrations.RunPython.noop),
    ]
