"""Writes runs as JSON Lines that another Thrice can import, a few at a time so that memory stays small."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from runs_app import signals
from runs_app.images import selectors as images
from runs_app.ingest.files import exported
from runs_app.models import UNFINISHED, Attachment, Run, Toolset
from runs_app.runs import selectors
from thrice.core import audit, clock
from thrice.core.roles import Actor, Right

_AT_ONCE = 20


def lines(actor: Actor, **filters: Any) -> Iterator[str]:
    """The finished runs that the filters of the list match, oldest first. Refuses before the first line."""
    actor.require(Right.READ)
    runs = selectors.runs(**filters).exclude(status__in=UNFINISHED).order_by("pk")
    pks = list(runs.values_list("pk", flat=True))
    given = {name: value for name, value in filters.items() if value}
    about = f"agent:{given['agent']}" if "agent" in given else "runs"
    audit.record(actor, "runs.exported", about, runs=len(pks), **given)
    return (
        line
        for start in range(0, len(pks), _AT_ONCE)
        for line in _lines(Run.objects.filter(pk__in=pks[start : start + _AT_ONCE]))
    )


def download(actor: Actor, **filters: Any) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        lines(actor, **filters),
        content_type="application/x-ndjson",
        headers={"Content-Disposition": f'attachment; filename="thrice-runs-{clock.today()}.jsonl"'},
    )


def _lines(runs: QuerySet[Run]) -> Iterator[str]:
    # One may have been resumed since the export began.
    finished = runs.exclude(status__in=UNFINISHED)
    whole = finished.order_by("pk").prefetch_related("attempts", "steps", "reflections", "feedback")
    by_run = {run.pk: _fields(run) for run in whole}
    signals.runs_exporting.send(Run, lines=by_run)
    with_images = set(Attachment.objects.filter(run__in=by_run).values_list("run", flat=True))
    named = Toolset.objects.filter(pk__in={fields["toolset"] for fields in by_run.values()} - {""})
    tools = dict(named.values_list("pk", "definitions"))
    for pk, fields in by_run.items():
        fields["tools"] = tools.get(fields["toolset"])
        shown = [file.data_url for file in images.files_of([pk])] if pk in with_images else None
        yield (
            exported.Run.model_validate(fields | {"images": shown}).model_dump_json(exclude_none=True) + "\n"
        )


def _fields(run: Run) -> dict[str, Any]:
    parts: dict[int, dict[str, list[Any]]] = defaultdict(lambda: {"steps": [], "reflections": []})
    for step in run.steps.all():
        parts[step.attempt]["steps"].append(vars(step))
    for reflection in sorted(run.reflections.all(), key=lambda each: each.pk):
        parts[reflection.attempt]["reflections"].append(vars(reflection))
    attempts = [vars(attempt) | parts[attempt.number] for attempt in run.attempts.all()]
    own = {"identity": run.import_key, "finished_at": None if run.undated else run.finished_at}
    feedback = [vars(said) for said in sorted(run.feedback.all(), key=lambda each: each.repeated_at)]
    return (
        vars(run) | own | {"feedback": feedback or None} | {"format": exported.FORMAT, "attempts": attempts}
    )
