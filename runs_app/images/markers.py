"""What stands in a text where an image stood.

    [image 3fa90c12]            a stored image, named by the start of its SHA-256
    [image at https://…]        a remote one, which Thrice never fetches
    [image not kept: why]       one that is broken or past a limit

So an image goes wherever its text is copied, and search, checks and grouping read a few words. A marker
gives access to nothing: it shows an image only in a run that holds that image.
"""

import re
from collections.abc import Collection, Iterable
from urllib.parse import quote

from thrice.core.text import estimate_tokens, shorten
from thrice.llm import images

# `{name, alt?}`, `{url}` or `{problem}`, as `step.data["images"]` lists them.
Mention = dict[str, str]
NAME_LENGTH = 8
_LONGEST_ADDRESS = 4000
# Masking and Forget may have put their own brackets inside one.
_INSIDE = r"(?:[^\[\]\n]|\[(?:masked|erased)\])"
MARKER = re.compile(
    rf"\[image (?:(?P<name>[0-9a-f]{{{NAME_LENGTH}}})(?:: (?P<alt>{_INSIDE}{{1,300}}+))?"
    rf"|at (?P<url>{_INSIDE}{{1,{_LONGEST_ADDRESS}}}+)|not kept: (?P<problem>{_INSIDE}{{1,300}}+))\]"
)
# An image is a data URL between the reading of its message and its extraction.
_ON_ITS_OWN_LINE = re.compile(rf"(?:\A|\n)(?:{MARKER.pattern}|data:image/\S++)(?=\n|\Z)")


def stored(name: str, alt: str = "") -> str:
    return f"[image {name}: {alt}]" if (alt := _plain(alt, 200)) else f"[image {name}]"


def remote(address: str) -> str:
    quoted = quote(address.strip(), safe="%/:?#@!$&'()*+,;=", errors="replace")
    return f"[image at {quoted}]" if len(quoted) <= _LONGEST_ADDRESS else not_kept("its address is too long")


def not_kept(why: str) -> str:
    return f"[image not kept: {why}]"


def file_not_kept(media_type: str, size: int = 0) -> str:
    """For anything else that is no text, such as a PDF."""
    details = [_plain(media_type, 80) or "binary data", *([f"{size:,} bytes"] if size else [])]
    return f"[{', '.join(details)}, not kept]"


def written(mention: Mention) -> str:
    if "name" in mention:
        return stored(mention["name"])
    return f"[image at {mention['url']}]" if "url" in mention else not_kept(mention["problem"])


def find(*texts: str) -> list[Mention]:
    """Each different one, in order."""
    found = {
        match["name"] or match[0]: {part: value for part, value in match.groupdict().items() if value}
        for text in texts
        if "[image " in text
        for match in MARKER.finditer(text)
    }
    return list(found.values())


def names(mentions: Iterable[Mention]) -> list[str]:
    return [mention["name"] for mention in mentions if "name" in mention]


def tokens(text: str) -> int:
    """What the text comes to for a model that is shown its images."""
    return estimate_tokens(text) + images.TOKENS * len(names(find(text)))


def words(text: str) -> str:
    """The text without the images that were attached to it. One inside a sentence stays."""
    return _ON_ITS_OWN_LINE.sub("", text).lstrip("\n") if "image" in text else text


def same_words(one: str, other: str) -> bool:
    return words(one).strip() == words(other).strip()


def with_those_of(text: str, *messages: str) -> str:
    """The text, and under it those images of the messages that it lacks."""
    attached = dict.fromkeys(match[0] for message in messages for match in MARKER.finditer(message))
    return "\n".join(filter(None, [text, *(marker for marker in attached if marker not in text)]))


def dropped(text: str, these: Collection[str], why: str) -> str:
    """With a note in the place of each image that has one of these names."""
    return MARKER.sub(lambda match: not_kept(why) if match["name"] in these else match[0], text)


def _plain(text: str, longest: int) -> str:
    """A marker may stand inside a string of JSON, which must stay valid."""
    return shorten(re.sub(r'[\[\]"\\\x00-\x1f]', " ", text), longest)
