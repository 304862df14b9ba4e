from django.db import migrations

from runs_app.failures.expected_calls import checked
from runs_app.ingest.files import tau_bench
from thrice.core.errors import Refusal


def read_from_extra(apps, schema_editor):
    """An import used to keep a record's expected calls with whatever else had no field."""
    runs = apps.get_model("runs_app", "Run")._base_manager.using(schema_editor.connection.alias)
    holding = runs.filter(source="imported", extra__has_any_keys=["expected_calls", "info", "reward_info"])
    for pk in list(holding.values_list("pk", flat=True)):
        run = runs.filter(pk=pk)
        try:
            calls = checked(tau_bench.expected_calls(run.values_list("extra", flat=True).get()))
        except Refusal:
            # They stay in `extra`, where the run's page shows them.
            continue
        if calls is not None:
            run.update(expected_calls=calls)


class Migration(migrations.Migration):
    dependencies = [("runs_app", "0010_first_wrong_step")]

    operations = [migrations.RunPython(read_from_extra, migrations.RunPython.noop, elidable=True)]
