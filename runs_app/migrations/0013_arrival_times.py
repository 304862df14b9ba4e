from django.db import migrations
from django.db.models import F


def note_arrivals(apps, schema_editor):
    """Until now, every run was dated by its arrival."""
    runs = apps.get_model("runs_app", "Run")._base_manager.using(schema_editor.connection.alias)
    runs.update(arrived_at=F("created_at"))
    runs.filter(source="imported").update(undated=True)


class Migration(migrations.Migration):
    dependencies = [("runs_app", "0012_own_times_and_feedback")]

    operations = [migrations.RunPython(note_arrivals, migrations.RunPython.noop, elidable=True)]
