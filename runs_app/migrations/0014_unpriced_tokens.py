from typing import Any

from django.db import migrations, models
from django.db.models import F, Q

from thrice.llm.prices import cost_by_name
from thrice.llm.usage import Usage


def price_outside_runs(apps: Any, schema_editor: Any) -> None:
    """Their cached tokens were not kept. Claude Code's are nearly all cached, so its cost stays unknown."""
    runs = apps.get_model("runs_app", "Run")._base_manager.using(schema_editor.connection.alias)
    counted = runs.filter(Q(input_tokens__gt=0) | Q(output_tokens__gt=0), cost=0, scripted=False)
    outside = counted.filter(source__in=["reported", "imported"]).exclude(extra__has_key="exported_from")
    for model in set(outside.values_list("model", flat=True)):
        fee, taken, written = (cost_by_name(model, Usage(*each)) for each in ((0, 0), (1, 0), (0, 1)))
        if fee is not None and taken is not None and written is not None:
            cost = F("input_tokens") * (taken - fee) + F("output_tokens") * (written - fee) + fee
            outside.filter(model=model).exclude(extra__has_key="other_lines").update(cost=cost)
    outside.update(unpriced_tokens=F("input_tokens") + F("output_tokens"))


class Migration(migrations.Migration):
    dependencies = [
        ("runs_app", "0013_arrival_times"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="unpriced_tokens",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.RunPython(price_outside_runs, migrations.RunPython.noop, elidable=True),
    ]
