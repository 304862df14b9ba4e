"""Gives the messages for a model the images that their markers stand for."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from runs_app.images import files, markers, selectors
from runs_app.images.files import File
from thrice.core.errors import Invalid
from thrice.llm import images
from thrice.llm.chat import Image, Message

# The strictest API, Anthropic's, takes 5 MB of base64 in an image and 32 MB in a request, and no side
# longer than this in a request with many images. Providers scale a larger image down anyway.
_LONGEST_SIDE = 2000
_BYTES_EACH, _BYTES_IN_ALL = 3_700_000, 15_000_000
GONE = "it is no longer stored"
# The copies made so far, by their room in bytes and then by name, since each call of a model repeats most.
Ready = dict[int, dict[str, Image]]


def attach(
    runs: Collection[int],
    messages: Sequence[Message],
    addresses: Collection[str] = (),
    ready: Ready | None = None,
    unstored: Collection[File] = (),
) -> list[Message]:
    """Each image goes with the first message that names it. Only `addresses` may be fetched by a provider.

    Instructions, examples and memories can quote another task's marker, so system messages get no images.
    """
    mentions = [[] if message.role == "system" else markers.find(message.text) for message in messages]
    if not any(mentions):
        return list(messages)
    names = {name for some in mentions for name in markers.names(some)}
    # Halved now and then, so that a growing conversation seldom changes the images that it has sent.
    room = min(_BYTES_EACH, _BYTES_IN_ALL >> (len(names) - 1).bit_length())
    ready = {} if ready is None else ready
    if room not in ready:
        ready.clear()
    held = ready.setdefault(room, {})
    found = [*selectors.files_of(runs, names - held.keys()), *unstored]
    held |= {file.name: _stored(file, room) for file in found if file.name in names}
    attached, done = [], set()
    for message, some in zip(messages, mentions, strict=True):
        new = []
        for mention in some:
            label, name, url = markers.written(mention), mention.get("name"), mention.get("url", "")
            # A tool or the model may only be quoting a marker, from a note or an example.
            if label in done or (name and name not in held and message.role != "user"):
                continue
            done.add(label)
            if name:
                new.append(held.get(name) or Image(label, problem=GONE))
            elif url in addresses and url.lower().startswith(("https://", "http://")):
                new.append(Image(label, url=url))
            else:
                new.append(Image(label, problem=mention.get("problem", images.NOT_FETCHED)))
        attached.append(replace(message, images=tuple(new)))
    return attached


def _stored(file: File, room: int) -> Image:
    try:
        copy = files.fitted(file, _LONGEST_SIDE, room)
    except Invalid as problem:
        return Image(markers.stored(file.name), problem=problem.message)
    return Image(markers.stored(file.name), copy.media_type, copy.data)
