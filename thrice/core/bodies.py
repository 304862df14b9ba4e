"""Request bodies, held to the size limit before and after decompression."""

import gzip
import zlib
from io import BytesIO
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest
from django.urls import reverse

from thrice.core.errors import Refusal, TooLarge, Unsupported
from thrice.core.text import Crowded, parse_json

TOO_LARGE = "A request body may be 32 MB at most, after decompression."
UPLOAD_TOO_LARGE = "An imported file may be 256 MB at most, and the files of one upload 1 GB together."
MOST_UPLOADED = 1024**3
# No more of a body than this is taken, and none of it reaches the disk, until its sender has been admitted.
MOST_UNCHECKED = 512 * 1024
# Keys of the WSGI environment. The web server sets the first on a request whose body it holds back. The
# second is the answer that the sender may send it.
HELD_BACK, ADMITTED = "thrice.held_back", "thrice.admitted"
# 30 JSON values for each step of the longest run that is allowed, which has 10,000 steps.
_MOST_VALUES = 300_000


class HeldBack(Refusal):
    """A client sees this only if it was refused a moment before, so that its body was discarded."""

    status = 408


def too_large(path: str, size: int) -> str:
    """Why a body of this size is refused at this address, if it is. Only imported runs may be larger."""
    if size <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        return ""
    if path != reverse("upload-new"):
        return TOO_LARGE
    return UPLOAD_TOO_LARGE if size > MOST_UPLOADED else ""


def declared_size(request: HttpRequest) -> int:
    declared = request.META.get("CONTENT_LENGTH", "")
    return int(declared) if str(declared).isdecimal() else 0


def declared_too_large(request: HttpRequest) -> str:
    return too_large(request.path, declared_size(request))


def admit(request: HttpRequest) -> None:
    """Says that the sender may send the body. If the server holds it back, the request goes no further."""
    if request.META.get(HELD_BACK):
        request.META[ADMITTED] = True
        raise HeldBack("The request's body was not received. Send it again.")


def read(request: HttpRequest) -> bytes:
    """Call it once the token has been checked, and before anything is changed."""
    admit(request)
    encoding = request.headers.get("Content-Encoding", "").strip().lower() or "identity"
    if encoding not in ("identity", "gzip"):
        raise Unsupported("Send the body as it is, or with `Content-Encoding: gzip`.")
    try:
        body = request.body
    except RequestDataTooBig:
        raise TooLarge(TOO_LARGE) from None
    return _inflated(body) if encoding == "gzip" else body


def as_json(body: bytes, most: int = _MOST_VALUES) -> Any:
    try:
        return parse_json(body, most)
    except Crowded:
        raise TooLarge(f"A request may hold {most:,} JSON values at most, and a run 10,000 steps.") from None


def _inflated(body: bytes) -> bytes:
    """Stops at the limit, so a small body cannot fill the memory."""
    most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    try:
        inflated = gzip.GzipFile(fileobj=BytesIO(body)).read(most + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(f"The body is not valid gzip: {error}.") from error
    if len(inflated) > most:
        raise TooLarge(TOO_LARGE)
    return inflated
