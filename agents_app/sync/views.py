from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from agents_app.models import Folder
from agents_app.schedules.timing import Timing
from agents_app.sync import services
from thrice.core import clock, paging
from thrice.core.pages import Request, action, back, page
from thrice.core.roles import Right


@page(Right.READ)
def folder_list(request: Request) -> HttpResponse:
    found = paging.in_order(request, services.find(request.GET.get("q", "")), 20)
    rows = [
        {
            "folder": folder,
            "words": folder.cron and Timing(folder.cron, settings.TIME_ZONE).words,
            "due": folder.due_at and folder.due_at <= clock.now(),
        }
        for folder in found.items
    ]
    context = {"page": found, "rows": rows, "zone": settings.TIME_ZONE}
    return render(request, "agents_app/sync/folders.html", context)


@action(Right.ADMINISTER)
def configure(request: Request, pk: int) -> HttpResponse:
    folder = get_object_or_404(Folder, pk=pk)
    switches = {name: name in request.POST for name in ("commits", "quotes_runs")}
    services.configure(request.actor, folder, request.POST.get("cron", ""), **switches)
    return back(request, "The folder's settings are saved.")


@action(Right.OPERATE)
def request_sync(request: Request, pk: int) -> HttpResponse:
    services.request_sync(request.actor, get_object_or_404(Folder, pk=pk))
    return back(request, "A worker will sync the folder.")


@action(Right.ADMINISTER)
def forget(request: Request, pk: int) -> HttpResponse:
    services.forget(request.actor, get_object_or_404(Folder, pk=pk))
    return back(request, "The folder is no longer synced. Its files are as they were.")
