from contextlib import suppress

from django.http import Http404, HttpResponse
from django.utils.cache import get_conditional_response

from runs_app.images import files, selectors
from thrice.core.errors import Invalid
from thrice.core.pages import Request, page
from thrice.core.roles import Right

# Twice the size at which it is shown, for dense screens.
_THUMBNAIL_SIDE, _THUMBNAIL_BYTES = 720, 200_000
_HEADERS = {
    # The browser asks each time, so an erasure or a lost role holds at once.
    "Cache-Control": "private, no-cache",
    # Browsers style the page on which they show a bare image with inline rules.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(request: Request, run: int, name: str, *, small: bool = False) -> HttpResponse:
    if not (attached := selectors.attachments(run).filter(name=name).first()):
        raise Http404("This run holds no such image.")
    response = HttpResponse(headers={**_HEADERS, "ETag": f'"{attached.image_id}"'})
    if (answer := get_conditional_response(request, response["ETag"], response=response)) is not response:
        return answer or response
    file = attached.image.file
    with suppress(Invalid):
        file = files.fitted(file, _THUMBNAIL_SIDE, _THUMBNAIL_BYTES) if small else file
    response.content, response["Content-Type"] = file.data, file.media_type
    response["Content-Disposition"] = f'inline; filename="{name}.{file.media_type.removeprefix("image/")}"'
    return response


@page(Right.READ)
def image(request: Request, pk: int, name: str) -> HttpResponse:
    return serve(request, pk, name, small="small" in request.GET)
