from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from runs_app.ingest import uploads
from runs_app.ingest.files import detection, previews, rows
from runs_app.ingest.files.columns import NO_CHOICES, Role
from runs_app.ingest.files.labels import Meaning
from runs_app.ingest.forms import ColumnsForm, UploadForm
from runs_app.ingest.imports import Tally
from runs_app.models import Upload
from runs_app.runs.scores import as_scale
from thrice.core import paging
from thrice.core.agent_names import agent_warnings, known_agents
from thrice.core.errors import Invalid, Refusal
from thrice.core.pages import Request, action, done, form_page, once, page, warn
from thrice.core.roles import Right
from thrice.core.text import checked_slug


@form_page(Right.IMPORT, keyed=False)
def upload_form(request: Request) -> HttpResponseBase:
    form = UploadForm.of(request, agent=request.GET.get("agent", ""))
    if form.is_valid():
        try:
            agent = checked_slug(form.cleaned_data["agent"])
            scale = as_scale(form.cleaned_data["score_scale"])
            staged = uploads.stage(form.cleaned_data["files"])
        except Refusal as refusal:
            form.refuse(refusal)
        else:
            warn(request, agent_warnings(agent))
            is_table = bool(detection.first_table(uploads.sample(staged), NO_CHOICES, scale))
            return once(
                request, lambda: redirect(uploads.start(request.actor, staged, agent, scale, draft=is_table))
            )
    earlier = paging.newest_first(request, Upload.objects.all(), 10)
    return form.show(request, "runs_app/ingest/upload_form.html", agents=known_agents(), page=earlier)


@page(Right.READ)
def upload_page(request: Request, pk: int) -> HttpResponse:
    upload = get_object_or_404(Upload, pk=pk)
    if upload.state == Upload.State.DRAFT and request.actor.may(Right.IMPORT):
        return redirect("upload-columns", pk)
    return render(request, "runs_app/ingest/upload.html", {"upload": upload, "tally": Tally(**upload.tally)})


@form_page(Right.IMPORT, keyed=False)
def columns_page(request: Request, pk: int) -> HttpResponseBase:
    """Shows what a table's columns and labels would become, or has it imported so."""
    upload = get_object_or_404(Upload, pk=pk)
    if upload.state != Upload.State.DRAFT:
        return HttpResponseClientRedirect(upload.get_absolute_url()) if request.htmx else redirect(upload)
    choices, scale, problem = ColumnsForm(request.POST).choices(), as_scale(upload.score_scale), ""
    try:
        scale = as_scale(request.POST.get("score_scale", upload.score_scale))
    except Invalid as refusal:
        problem = refusal.message
    file = uploads.sample(upload)
    if not (table := detection.first_table(file, choices, scale)):
        raise Invalid("The file holds no rows when it is read in that way.")
    if "save" in request.POST and not (problem or table.refusal):
        return once(request, lambda: redirect(uploads.confirm(request.actor, upload, choices, scale)))
    preview = previews.of(table, choices, scale, suggest=True)
    shown = {"no_header": choices.no_header, "score_scale": request.POST.get("score_scale") or preview.scale}
    context = {
        "upload": upload,
        "file": file.name,
        "is_sheet": file.name.lower().endswith(rows.SUFFIXES),
        "form": ColumnsForm(initial=shown),
        "choices": choices,
        "preview": preview,
        "problem": problem or table.refusal.partition(" Its columns are")[0],
        "roles": list(Role),
        "meanings": list(Meaning),
    }
    return render(request, "runs_app/ingest/columns.html", context)


@action(Right.IMPORT)
def discard(request: Request, pk: int) -> HttpResponse:
    uploads.discard(upload := get_object_or_404(Upload, pk=pk, state=Upload.State.DRAFT))
    return done(request, f"{upload} was not imported.", f"{reverse('upload-new')}?agent={upload.agent}")
