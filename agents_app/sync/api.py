from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.models import Folder
from agents_app.sync import services
from thrice.core import paging
from thrice.core.api import Body, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class FolderChange(Body):
    cron: str | None = None
    commits: bool | None = None
    quotes_runs: bool | None = Field(None, description="Quote tasks, outputs and reasons in its logs.")


class FolderEventOut(Schema):
    kind: str
    path: str
    message: str


class FolderOut(Schema):
    id: int
    path: str
    cron: str
    commits: bool
    quotes_runs: bool
    due_at: datetime | None
    synced_at: datetime | None
    failed: bool
    events: list[FolderEventOut]


@router.route("GET", "/folders", Right.READ, Listing[FolderOut])
def list_folders(request: Request, q: str = "", limit: Limit = 50) -> Any:
    return listing(request, services.find(q), limit, paging.in_order)


@router.route("PATCH", "/folders/{int:id}", Right.ADMINISTER, FolderOut)
def change_folder(request: Request, id: int, body: FolderChange) -> Folder:
    return services.configure(request.actor, get_object_or_404(Folder, pk=id), **body.changes(Folder))


@router.route("POST", "/folders/{int:id}/sync", Right.OPERATE, FolderOut, status=202)
def sync_folder(request: Request, id: int) -> Folder:
    return services.request_sync(request.actor, get_object_or_404(Folder, pk=id))


@router.route("DELETE", "/folders/{int:id}", Right.ADMINISTER, FolderOut)
def forget_folder(request: Request, id: int) -> Folder:
    folder = get_object_or_404(Folder, pk=id)
    services.forget(request.actor, folder)
    folder.pk = id
    return folder
