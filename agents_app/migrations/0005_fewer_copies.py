from typing import Any

from django.db import migrations, models

import thrice.core.fields
from thrice.core.text import fingerprint


def drop_copies(apps: Any, schema_editor: Any) -> None:
    def rows(name: str) -> Any:
        return apps.get_model("agents_app", name)._base_manager.using(schema_editor.connection.alias)

    for pk, filters in list(rows("Batch").values_list("pk", "filters")):
        used = {name: value if name in ("agent", "status") else True for name, value in filters.items() if value}
        rows("Batch").filter(pk=pk).update(filters=used)
    rows("Announcement").filter(due_at=None).update(body="")
    for pk, path, basis in list(rows("SyncedFile").values_list("pk", "path", "basis")):
        rows("SyncedFile").filter(pk=pk).update(path_key=fingerprint(path))
        if basis and "/notes/" in path:
            rows("SyncedFile").filter(pk=pk).update(basis=[fingerprint(line.strip()) for line in basis])


class Migration(migrations.Migration):
    dependencies = [
        ("agents_app", "0004_grants"),
    ]

    operations = [
        migrations.AddField(model_name="channel", name="quotes_runs", field=models.BooleanField(default=False)),
        migrations.AddField(model_name="folder", name="quotes_runs", field=models.BooleanField(default=False)),
        migrations.AddField(
            model_name="notification", name="quoting_body", field=thrice.core.fields.Text(blank=True)
        ),
        migrations.AddField(
            model_name="syncedfile", name="erasure", field=thrice.core.fields.Line(blank=True, max_length=32)
        ),
        migrations.AddField(
            model_name="syncedfile",
            name="path_key",
            field=thrice.core.fields.Line(default="", max_length=64),
            preserve_default=False,
        ),
        migrations.RemoveConstraint(model_name="syncedfile", name="file_synced_once"),
        migrations.RunPython(drop_copies, migrations.RunPython.noop, elidable=True),
    ]
