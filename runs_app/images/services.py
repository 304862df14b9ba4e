"""Gives runs their images, and takes them away. Call each inside the transaction that writes the run."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from runs_app.images.files import MOST_IN_A_RUN, File
from runs_app.models import Attachment, Image, Run


def keep(files: Mapping[int, Collection[File]]) -> None:
    """Stores images, by the id of their run, as far as it has room."""
    if not (files := {run: some for run, some in files.items() if some}):
        return
    held: dict[int, set[str]] = defaultdict(set)
    for run, name in Attachment.objects.filter(run__in=files).values_list("run", "name"):
        held[run].add(name)
    new = []
    for run, some in files.items():
        lacking = [file for file in some if file.name not in held[run]]
        new += [(run, file) for file in lacking[: max(0, MOST_IN_A_RUN - len(held[run]))]]
    by_digest = {file.digest: file for _, file in new}
    for digest in sorted(by_digest.keys() - _locked(by_digest)):
        # One to a statement, since each may be megabytes.
        file = by_digest[digest]
        Image.objects.bulk_create([Image(size=len(file.data), **vars(file))], ignore_conflicts=True)
    Attachment.objects.bulk_create(
        Attachment(run_id=run, name=file.name, image_id=file.digest) for run, file in new
    )


def share(run: Run, names: Collection[str]) -> None:
    """Lets a run hold these images of other runs of its task: a rerun's, a trial's or an earlier stage's."""
    if not names:
        return
    others = Attachment.objects.filter(run__task_key=run.task_key, name__in=names)
    found = dict(others.values_list("name", "image").distinct())
    still = _locked(found.values())
    Attachment.objects.bulk_create(
        (Attachment(run=run, name=name, image_id=each) for name, each in found.items() if each in still),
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
