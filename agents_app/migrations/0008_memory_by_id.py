from typing import Any

from django.db import migrations
from django.db.models import Q


def without_texts(memory: dict[str, Any]) -> dict[str, Any]:
    return memory | {
        part: [{name: value for name, value in read.items() if name != "text"} for read in memory[part]]
        for part in ("entries", "notes")
        if part in memory
    }


def drop_texts(apps: Any, schema_editor: Any) -> None:
    """Receipts and handouts name each entry and note by id, and that record has the words."""
    database = schema_editor.connection.alias
    receipts = apps.get_model("rules_app", "Receipt")._base_manager.using(database)
    remembering = receipts.filter(Q(memory__has_key="entries") | Q(memory__has_key="notes")).order_by("pk")
    last = 0
    while found := list(remembering.filter(pk__gt=last).values_list("pk", "memory")[:1000]):
        for last, memory in found:
            if (brief := without_texts(memory)) != memory:
                receipts.filter(pk=last).update(memory=brief)
    handouts = apps.get_model("agents_app", "Handout")._base_manager.using(database)
    for pk, read in list(handouts.filter(also_read__has_key="memory").values_list("pk", "also_read")):
        if (brief := without_texts(read["memory"])) != read["memory"]:
            handouts.filter(pk=pk).update(also_read=read | {"memory": brief})


class Migration(migrations.Migration):
    dependencies = [
        ("agents_app", "0007_sharing_between_tasks"),
        ("rules_app", "0009_keep_the_chosen_review_model"),
    ]

    operations = [migrations.RunPython(drop_texts, migrations.RunPython.noop, elidable=True)]
