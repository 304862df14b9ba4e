from django.db import migrations
from django.db.models import OuterRef, Subquery

from rules_app.language.particulars import replaced


def prepare_for_the_inbox(apps, schema_editor):
    """Nobody has confirmed a stored example, so each waits, with its run's particulars replaced.

    As with any edit, new words make a new row and the old one is dropped, so that receipts stay true.
    """
    alias = schema_editor.connection.alias
    examples, rules, corrections = (
        apps.get_model("rules_app", name).objects.using(alias) for name in ("Example", "Rule", "Correction")
    )
    steps = apps.get_model("runs_app", "Step").objects.using(alias)
    examples.update(agent=Subquery(corrections.filter(pk=OuterRef("correction")).values("run__agent")))
    standing = examples.filter(dropped=False, correction__withdrawn=False)
    for pk in list(standing.order_by("pk").values_list("pk", flat=True)):
        example = examples.select_related("correction__run", "rule").get(pk=pk)
        run = example.correction.run
        told = steps.filter(run=run, kind__in=["user", "tool"]).values_list("text", flat=True)
        own = [run.task, run.output, run.task_key, run.session, *told]
        for_all_tasks = rules.filter(status="active", agent__in=["", run.agent], tags=[])
        known = [example.rule.text, *for_all_tasks.values_list("text", flat=True)]
        if run.source == "executed":
            known += steps.filter(run=run, kind="system", name="prompt").values_list("text", flat=True)[:1]
        # An earlier row means that it was edited, perhaps by hand.
        example.reworded = examples.filter(rule=example.rule, correction=example.correction, pk__lt=pk).exists()
        task, output = replaced(example.task, own, known), replaced(example.output, own, known)
        if (task, output) != (example.task, example.output):
            examples.filter(pk=pk).update(dropped=True)
            example.pk, example.task, example.output = None, task, output
            example.save(using=alias)
        else:
            examples.filter(pk=pk).update(reworded=example.reworded)


class Migration(migrations.Migration):
    dependencies = [("rules_app", "0010_waiting_examples"), ("runs_app", "0004_grouping_backlogs")]

    operations = [migrations.RunPython(prepare_for_the_inbox, migrations.RunPython.noop, elidable=True)]
