from django.db import models

from runs_app.images.files import File
from runs_app.runs.models import Run
from thrice.core.fields import Line


class Image(models.Model):
    """An image's bytes, stored once however many runs hold it. It goes when the last of them lets go."""

    digest = Line(max_length=64, primary_key=True)
    media_type = Line(max_length=20)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    size = models.PositiveIntegerField()
    # Last, so that SQLite reads the other columns without it.
    data = models.BinaryField()

    @property
    def file(self) -> File:
        return File(self.digest, self.media_type, self.width, self.height, bytes(self.data))


class Attachment(models.Model):
    """That a run holds an image. Only then does the image's marker mean anything in that run's texts."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="attachments", db_index=False)
    name = Line(max_length=8)
    image = models.ForeignKey(Image, models.PROTECT, related_name="attachments")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="image_attached_once")]
