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
# 30 JSON values for each step of the longest run that is allowed, which has 10,000 steps.
_MOST_VALUES = 300_000


def too_large(path: str, size: int) -> str:
    """Why a body of this size is refused at this address, if it is. Only imported runs may be larger."""
    if size <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        return ""
    if path != reverse("upload-new"):
        return TOO_LARGE
    return UPLOAD_TOO_LARGE if size > MOST_UPLOADED else ""


def declared_too_large(request: HttpRequest) -> str:
    declared = request.META.get("CONTENT_LENGTH", "")
    return too_large(request.path, int(declared)) if str(declared).isdecimal() else ""


def read(request: HttpRequest) -> bytes:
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
