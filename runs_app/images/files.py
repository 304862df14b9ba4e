"""Tells what a file is from its bytes, whatever its sender called it, and makes smaller copies of images."""

import base64
import hashlib
from dataclasses import dataclass, field
from io import BytesIO

import chardet
from PIL import ExifTags, Image, ImageOps

from runs_app.images.markers import NAME_LENGTH
from thrice.core.errors import Invalid

MOST_BYTES = 10 * 2**20
MOST_PIXELS = 50_000_000
MOST_IN_A_RUN = 100
TOO_LARGE = f"it is larger than {MOST_BYTES // 2**20} MB"
TOO_MANY = f"a run keeps {MOST_IN_A_RUN} images at most"
BROKEN = "it is broken or cut short"
_TOO_MANY_PIXELS = f"it has more than {MOST_PIXELS // 10**6} megapixels"
# What every browser shows and every API takes. None of them can hold a script, as SVG can.
FORMATS = {"image/png": "PNG", "image/jpeg": "JPEG", "image/gif": "GIF", "image/webp": "WEBP"}
# A larger PNG is checked by its checksums, since a small file can take seconds to decode.
_PIXELS_DECODED = 1_000_000
_ON_ITS_SIDE = (5, 6, 7, 8)


@dataclass(frozen=True)
class File:
    digest: str
    media_type: str
    width: int
    height: int
    data: bytes = field(repr=False, compare=False)

    @property
    def name(self) -> str:
        return self.digest[:NAME_LENGTH]

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.data).decode()}"


def media_type_of(data: bytes) -> str:
    """Judged by its start. Text of any kind is `text/plain`, and "" is binary data of no known kind."""
    start = data[:2048]
    # The last character may have been cut in two.
    text = start.decode(errors="replace").removesuffix("\ufffd")
    if not text.startswith("%PDF-") and "\ufffd" not in text and "\0" not in text:
        return "text/plain"
    found = chardet.detect(start)["mime_type"] or ""
    return "" if found == "application/octet-stream" or found.startswith("text/") else found


def read(data: bytes) -> File:
    """Raises `Invalid`, with the reason as a clause, unless it is a whole image within the limits."""
    if (media_type := media_type_of(data)) not in FORMATS:
        raise Invalid("it is not a PNG, JPEG, GIF or WebP")
    if len(data) > MOST_BYTES:
        raise Invalid(TOO_LARGE)
    try:
        with Image.open(BytesIO(data), formats=[FORMATS[media_type]]) as image:
            width, height = image.size
            if width * height > MOST_PIXELS:
                raise Image.DecompressionBombError
            if image.format == "PNG" and width * height > _PIXELS_DECODED:
                image.verify()
            else:
                image.draft(None, (1, 1))
                image.load()
                if image.getexif().get(ExifTags.Base.Orientation) in _ON_ITS_SIDE:
                    width, height = height, width
    except Image.DecompressionBombError:
        raise Invalid(_TOO_MANY_PIXELS) from None
    # Pillow raises errors of many classes on a damaged file.
    except Exception:
        raise Invalid(BROKEN) from None
    return File(hashlib.sha256(data).hexdigest(), media_type, width, height, data)


def fitted(file: File, side: int, most_bytes: int) -> File:
    """The image itself if it is small enough and still, or else a smaller copy of its first frame."""
    try:
        with Image.open(BytesIO(file.data), formats=[FORMATS[file.media_type]]) as image:
            # A JPEG with a second picture inside, as cameras write, is no animation.
            moves = file.media_type != "image/jpeg" and getattr(image, "is_animated", False)
            if max(image.size) <= side and len(file.data) <= most_bytes and not moves:
                return file
            image.draft(None, (side, side))
            copy = ImageOps.exif_transpose(image).convert("RGBA" if image.has_transparency_data else "RGB")
    except Exception:
        raise Invalid(BROKEN) from None
    media_type = "image/jpeg" if file.media_type == "image/jpeg" else "image/png"
    while True:
        copy.thumbnail((side, side))
        if media_type == "image/jpeg" and copy.mode == "RGBA":
            copy = Image.alpha_composite(Image.new("RGBA", copy.size, "white"), copy).convert("RGB")
        copy.save(written := BytesIO(), FORMATS[media_type], quality=85, compress_level=3)
        if written.tell() <= most_bytes or side == 1:
            return File(file.digest, media_type, *copy.size, written.getvalue())
        # It gives up exactness first, and then size.
        if media_type == "image/jpeg":
            side = max(1, max(copy.size) * 3 // 4)
        media_type = "image/jpeg"
