"""Gives runs their images, and takes them away. Call each inside the transaction that writes the run."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from django.db.models import QuerySet

from runs_app.images.files import MOST_IN_A_RUN, File
from runs_app.models import Attachment, Image, Run


def keep(files: Mapping[int, Collection[File]]) -> set[str]:
    """Stores images, by the id of their run. Returns the names of those for which there was no room."""
    if not (files := {run: some for run, some in files.items() if some}):
        return set()
    held: dict[int, set[str]] = defaultdict(set)
    for run, name in Attachment.objects.filter(run__in=files).values_list("run", "name"):
        held[run].add(name)
    new, refused = [], set()
    for run, some in files.items():
        for file in (file for file in some if file.name not in held[run]):
            if len(held[run]) < MOST_IN_A_RUN:
                held[run].add(file.name)
                new.append((run, file))
            else:
                refused.add(file.name)
    by_digest = {file.digest: file for _, file in new}
    for digest in sorted(by_digest.keys() - _locked(by_digest)):
        # One to a statement, since each may be megabytes.
        file = by_digest[digest]
        Image.objects.bulk_create([Image(size=len(file.data), **vars(file))], ignore_conflicts=True)
    Attachment.objects.bulk_create(
        Attachment(run_id=run, name=file.name, image_id=file.digest) for run, file in new
    )
    return refused


def share(run: int, names: Collection[str], sources: Iterable[int | None] | QuerySet[Run]) -> None:
    """Lets a run hold the named images of the runs that its text was copied from."""
    if not names:
        return
    found = dict(Attachment.objects.filter(run__in=sources, name__in=names).values_list("name", "image"))
    still = _locked(found.values())
    Attachment.objects.bulk_create(
        (Attachment(run_id=run, name=name, image_id=each) for name, each in found.items() if each in still),
        ignore_conflicts=True,
    )


def remove(runs: Collection[int]) -> None:
    attached = Attachment.objects.filter(run__in=runs)
    if digests := _locked(set(attached.values_list("image", flat=True))):
        attached.delete()
        Image.objects.filter(pk__in=digests, attachments=None).only("pk").delete()


def _locked(digests: Iterable[str]) -> set[str]:
    """Those that are stored. The lock keeps one run's erasure from deleting what another is taking up."""
    stored = Image.objects.filter(pk__in=digests).select_for_update().order_by("pk")
    return set(stored.values_list("pk", flat=True))
