import json
from contextlib import suppress

from django.db import migrations
from django.db.models import Q

from runs_app.images import parts
from runs_app.images.extraction import Extractor
from runs_app.images.records import extract_from
from runs_app.runs.records import StepRecord
from thrice.core.redaction import stored

# A data URL, and how PNG and JPEG begin in base64.
_SIGNS = ("data:image/", "iVBORw0KGgo", "/9j/")


class WholeImages(Extractor):
    """Takes only what is a whole image, so that an upgrade loses nothing."""

    def text(self, text):
        return "\n".join(map(self._line, text.split("\n")))

    def _line(self, line):
        given = line
        # An attached image used to be kept as the JSON of its part, on a line of its own.
        with suppress(ValueError, RecursionError):
            line = (line.startswith("{") and parts.as_text(json.loads(line))) or line
        taken = super().text(line)
        return taken if taken.count("not kept") == given.count("not kept") else given


def holding(*columns):
    signs = (Q(**{f"{column}__contains": sign}) for column in columns for sign in _SIGNS)
    return Q(*signs, _connector=Q.OR)


def take_out_images(apps, schema_editor):
    runs, attempts, steps, images, attachments = (
        apps.get_model("runs_app", name)._base_manager.using(schema_editor.connection.alias)
        for name in ("Run", "Attempt", "Step", "Image", "Attachment")
    )
    found = {*steps.filter(holding("text")).values_list("run", flat=True)}
    found |= {*runs.filter(holding("task", "output")).values_list("pk", flat=True)}
    for pk in sorted(found):
        extractor = WholeImages()
        for step in steps.filter(run=pk).order_by("position").iterator(20):
            record = StepRecord(step.kind, stored(step.text), data=stored(step.data))
            if extract_from(record, extractor):
                steps.filter(pk=step.pk).update(text=record.text, data=record.data)
        for attempt, output in attempts.filter(run=pk).values_list("pk", "output"):
            attempts.filter(pk=attempt).update(output=extractor.text(stored(output)))
        task, output = map(extractor.text, stored(runs.values_list("task", "output").get(pk=pk)))
        runs.filter(pk=pk).update(task=task, output=output)
        for name, file in extractor.files.items():
            images.bulk_create([images.model(size=len(file.data), **vars(file))], ignore_conflicts=True)
            attachments.get_or_create(run_id=pk, name=name, image_id=file.digest)


class Migration(migrations.Migration):
    dependencies = [("runs_app", "0017_signs")]

    operations = [migrations.RunPython(take_out_images, migrations.RunPython.noop, elidable=True)]
