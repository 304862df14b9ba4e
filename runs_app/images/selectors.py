"""The images that a run holds."""

from collections.abc import Collection, Iterator

from django.db.models import QuerySet

from runs_app.images.files import File
from runs_app.models import Attachment, Image


def attachments(run: int) -> QuerySet[Attachment]:
    """Without their bytes."""
    return Attachment.objects.filter(run=run).select_related("image").defer("image__data").order_by("pk")


def files_of(runs: Collection[int], names: Collection[str] | None = None) -> Iterator[File]:
    """Read one at a time, so that a run's images need not all be in memory."""
    held = Attachment.objects.filter(run__in=runs).order_by("pk")
    wanted = held if names is None else held.filter(name__in=names)
    for digest in dict.fromkeys(wanted.values_list("image", flat=True)):
        yield from (image.file for image in Image.objects.filter(pk=digest))
