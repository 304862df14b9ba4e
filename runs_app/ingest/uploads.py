"""Uploaded files wait in the database, where any worker can reach them, until they are imported."""

import logging
import uuid
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import OperationalError, transaction

from runs_app.ingest.files import rows
from runs_app.ingest.files.columns import Choices
from runs_app.ingest.files.detection import MAX_FILE_BYTES, TOO_LARGE, File
from runs_app.ingest.imports import Tally, import_runs
from runs_app.models import Upload, UploadPiece
from runs_app.runs.scores import Scale, as_scale
from thrice.core import audit, clock, locks, set_aside
from thrice.core.errors import Conflict, TooLarge
from thrice.core.models import Loop
from thrice.core.queue import wake
from thrice.core.roles import Actor, Role
from thrice.core.text import checked_slug

logger = logging.getLogger(__name__)
_PIECE_BYTES = 4 * 1024 * 1024
_SAMPLE_PIECES = 2
_DRAFT_KEPT = timedelta(days=1)
_MOST_TRIES = 3
_UNFINISHED = (Upload.State.QUEUED, Upload.State.RUNNING)


class _Replaced(Exception):
    """Another worker has taken the upload over, or an erasure may have changed its files."""


def stage(files: Sequence[UploadedFile]) -> Upload:
    """Stores the files' contents, and returns the unsaved upload for `start`."""
    for file in files:
        if (file.size or 0) > MAX_FILE_BYTES:
            raise TooLarge(f"{file.name}: {TOO_LARGE}", "files")
    upload = Upload(batch=uuid.uuid4(), files=[{"name": file.name, "size": file.size} for file in files])
    for index, file in enumerate(files):
        for chunk in file.chunks(_PIECE_BYTES):
            piece = UploadPiece(batch=upload.batch, file=index, data=zlib.compress(chunk, 1))
            with transaction.atomic():
                piece.save()
    return upload


@transaction.atomic
def start(
    actor: Actor, upload: Upload, agent: str, scale: Scale | None = None, *, draft: bool = False
) -> Upload:
    """A draft waits for `confirm`."""
    upload.state = Upload.State.DRAFT if draft else Upload.State.QUEUED
    upload.agent, upload.created_by = checked_slug(agent), actor.name
    upload.score_scale = str(scale or "")
    upload.save()
    audit.record(actor, "upload.created", upload, agent=agent)
    if not draft:
        wake("runs.import", upload.pk)
    return upload


def confirm(actor: Actor, upload: Upload, choices: Choices, scale: Scale | None) -> Upload:
    chosen = {"choices": asdict(choices), "score_scale": str(scale or ""), "created_by": actor.name}
    if not Upload.objects.filter(pk=upload.pk, state=Upload.State.DRAFT).update(
        state=Upload.State.QUEUED, **chosen
    ):
        raise Conflict("This upload is no longer waiting for its columns.")
    wake("runs.import", upload.pk)
    return upload


@transaction.atomic
def discard(upload: Upload) -> None:
    if Upload.objects.filter(pk=upload.pk, state=Upload.State.DRAFT).delete()[0]:
        UploadPiece.objects.filter(batch=upload.batch).delete()


def sample(upload: Upload) -> File:
    """What a preview shows: the first sheet, else the first file. Of a long one, only its start."""
    files = _files(upload)
    ranks = [(not file.name.lower().endswith(rows.SUFFIXES), file.is_likely_aside) for file in files]
    at = ranks.index(min(ranks))
    if files[at].size <= _PIECE_BYTES * _SAMPLE_PIECES or files[at].name.lower().endswith(".xlsx"):
        return files[at]
    start = rows.whole_lines(_contents(upload, at, _SAMPLE_PIECES))
    return File(files[at].name, len(start), lambda: start)


def process(pk: int) -> None:
    """Imports an upload, or carries on from where a worker that died had got to."""
    with locks.holding(f"upload:{pk}", _lease_seconds(pk)) as renew:
        upload = Upload.objects.filter(pk=pk, state__in=_UNFINISHED).first()
        if not (renew and upload):
            return

        def save(tally: Tally, *_: Any, state: str = Upload.State.RUNNING) -> None:
            if not renew():
                raise _Replaced
            Upload.objects.filter(pk=pk).update(state=state, tally=asdict(tally), tries=0)

        tally = Tally(**upload.tally)
        if upload.tries >= _MOST_TRIES:
            stopped = f"Its worker died {_MOST_TRIES} times at the same point. Try it in smaller files."
        else:
            Upload.objects.filter(pk=pk).update(tries=upload.tries + 1)
            try:
                actor = Actor(upload.created_by, Role.OPERATOR)
                scale, choices = as_scale(upload.score_scale), Choices.of(upload.choices)
                tally = import_runs(actor, upload.agent, _files(upload), save, tally, scale, choices)
                stopped = ""
            except _Replaced:
                # Another worker has it, or `resume_all` will try again. This worker did not die of it.
                Upload.objects.filter(pk=pk, tries=upload.tries + 1).update(tries=upload.tries)
                return
            except OperationalError:
                return
            except Exception:
                logger.exception("Upload %s could not be imported", pk)
                tally = Tally(**Upload.objects.get(pk=pk).tally)
                stopped = "The import stopped on an internal error; the server's log has the details."
        if stopped:
            tally.problems.append(stopped)
        failed = stopped or tally.handled == tally.rejected
        with suppress(_Replaced), transaction.atomic():
            save(tally, state=Upload.State.FAILED if failed else Upload.State.DONE)
            UploadPiece.objects.filter(batch=upload.batch).delete()


def resume_all() -> None:
    """Wakes a worker for each unfinished upload, and deletes the files of those that were never started."""
    unfinished = Upload.objects.filter(state__in=_UNFINISHED)
    for pk in set_aside.skip(Loop.IMPORTS, unfinished).values_list("pk", flat=True):
        wake("runs.import", pk)
    drafts = Upload.objects.filter(state=Upload.State.DRAFT)
    for draft in drafts.filter(created_at__lt=clock.now() - _DRAFT_KEPT):
        discard(draft)
    abandoned = UploadPiece.objects.filter(created_at__lt=clock.now() - timedelta(hours=1))
    if abandoned.exists():
        abandoned.exclude(batch__in=(unfinished | drafts).values("batch")).delete()


def _lease_seconds(pk: int) -> float:
    """Long enough to parse a file between renewals, or workers would keep taking it from each other."""
    files = Upload.objects.filter(pk=pk).values_list("files", flat=True).first() or []
    return 60 + 2 * float(sum(file["size"] for file in files)) / 2**20


def _files(upload: Upload) -> list[File]:
    return [
        File(file["name"], file["size"], partial(_contents, upload, at))
        for at, file in enumerate(upload.files)
    ]


def _contents(upload: Upload, file: int, most: int | None = None) -> bytes:
    pieces = UploadPiece.objects.filter(batch=upload.batch, file=file).order_by("pk")[:most]
    return b"".join(zlib.decompress(data) for data in pieces.values_list("data", flat=True))
