"""Pictures for tests, and the ways in which they are sent."""

import base64
import hashlib
import random
import re
from io import BytesIO

from PIL import Image


def picture(seed=0, size=(64, 48), kind="PNG", **options):
    """Noise, so that it is long in base64 and differs by its seed."""
    written = BytesIO()
    pixels = random.Random(seed).randbytes(3 * size[0] * size[1])
    Image.frombytes("RGB", size, pixels).save(written, kind, **options)
    return written.getvalue()


def encoded(data):
    return base64.b64encode(data).decode()


def data_url(data, media_type="image/png"):
    return f"data:{media_type};base64,{encoded(data)}"


def marker(data):
    return f"[image {hashlib.sha256(data).hexdigest()[:8]}]"


def showing(text, *images):
    """A user's message in OpenAI's form. An image is bytes or an address."""
    urls = [each if isinstance(each, str) else data_url(each) for each in images]
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts]}


def sent_in(request):
    """The images in a request to an OpenAI-compatible server, as bytes or as addresses."""
    parts = [
        part
        for message in request.body["messages"]
        if isinstance(message["content"], list)
        for part in message["content"]
    ]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [base64.b64decode(url.partition(",")[2]) if url.startswith("data:") else url for url in urls]


def words_in(request):
    contents = (message["content"] for message in request.body["messages"])
    return "\n".join(
        content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
        for content in contents
    )


def has_base64(value):
    return bool(re.search(r"[A-Za-z0-9+/]{100}", str(value)))
