from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from runs_app.images import selectors, views
from runs_app.models import Run
from thrice.core import paging
from thrice.core.api import Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class ImageOut(Schema):
    name: str = Field(description="As in `[image 3fa90c12]`, which stands for it in the run's texts.")
    sha256: str = Field(alias="image.digest")
    media_type: str = Field(alias="image.media_type")
    width: int = Field(alias="image.width")
    height: int = Field(alias="image.height")
    size: int = Field(alias="image.size", description="In bytes.")


@router.route("GET", "/runs/{int:id}/images", Right.READ, Listing[ImageOut])
def list_images(request: Request, id: int, limit: Limit = 100) -> Any:
    run = get_object_or_404(Run.everything.only("pk"), pk=id)
    return listing(request, selectors.attachments(run.pk), limit, paging.in_order)


@router.route("GET", "/runs/{int:id}/images/{slug:name}", Right.READ, None)
def get_image(request: Request, id: int, name: str) -> Any:
    """The image's bytes, as they came."""
    return views.serve(request, id, name)
