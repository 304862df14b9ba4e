"""Takes images, and any other binary data, out of text that arrives. A marker or a note takes their place.

It must come before masking, which would take a stretch of base64 for a key and so break the image.
"""

import base64
import binascii
import re
import string
from typing import TypeVar, cast

from runs_app.images import files, markers
from runs_app.images.files import File
from thrice.core.errors import Invalid

T = TypeVar("T")
# What became of each stretch of base64, by its stated type and itself.
Known = dict[tuple[str | None, str], File | str | None]
_SHORTEST = 60
# Shorter base64 of no known kind may be a cursor, a signature or an id, which the agent needs.
_SHORTEST_UNKNOWN = 4000
_ALPHABET = f"{string.ascii_letters}{string.digits}+/_-\\".encode()
_AS_X = bytes.maketrans(_ALPHABET, b"x" * len(_ALPHABET))
_RUN = b"x" * _SHORTEST
# JSON may escape a slash, a plus or an equals sign, and MIME breaks the lines.
_ESCAPED = r"\\{1,4}+(?:/|u002[bBfF])"
_ONE = rf"(?:[\w+/-]|{_ESCAPED})"
_BREAK = r"(?:\r?\n|(?:\\{1,2}r)?\\{1,2}n)"
_LINES = "|".join(rf"(?:{_ONE}{{{width}}}{_BREAK}){{2,}}+" for width in (76, 64, 60))
_PAYLOAD = (
    rf"(?:(?:{_LINES})(?:{_ONE}{{1,76}}+(?![ .,]))?|(?={_ONE}{{24}})(?:[\w+/-]++|{_ESCAPED})++)"
    r"(?:=|\\{1,4}u003[dD]){0,2}+"
)
_BINARY = re.compile(
    # An image in Markdown goes whole, since what stayed of it would be a broken one.
    r"(?:(?P<markdown>!\[(?P<alt>[^\[\]\n]{0,500}+)\]\()?"
    r"data:(?P<type>[\w.+/\\-]{0,100}+)(?:;(?!base64,)[\w=.%-]{1,100}+){0,5}+;base64,"
    rf"|(?:(?<![\w+/\\-])|(?<=\\n))(?=[\w+/\\-]{{{_SHORTEST}}}))(?P<payload>{_PAYLOAD})(?(markdown)(?P<end>\))?)",
    re.ASCII,
)
_UNESCAPED = re.compile(r"\\+u00(..)|\\+[rn]|\\+|\s+")
_URL_SAFE = str.maketrans("-_", "+/", "=")


def may_hold_binary(text: str) -> bool:
    """Nearly every text ends here, at a small fraction of what the expression would cost."""
    if len(text) < _SHORTEST:
        return ";base64," in text
    return _RUN in text.encode("ascii", "replace").translate(_AS_X) or ";base64," in text


class Extractor:
    """Gathers a run's images in `found`, by name. Those that share `known` read a repeated one only once."""

    def __init__(self, found: dict[str, File] | None = None, known: Known | None = None) -> None:
        self.files = {} if found is None else found
        self._known = {} if known is None else known

    def text(self, text: str) -> str:
        """The very same string, if it holds nothing to take."""
        if not may_hold_binary(text):
            return text
        taken = _BINARY.sub(self._replacement, text)
        return text if taken == text else taken

    def json(self, value: T) -> T:
        if isinstance(value, str):
            return cast(T, self.text(value))
        if isinstance(value, dict):
            return cast(T, {key: self.json(item) for key, item in value.items()})
        return cast(T, [self.json(item) for item in value]) if isinstance(value, list) else value

    def file(self, data: bytes, stated: str = "") -> str:
        """The marker or the note for a whole file. `stated` is the type that its sender gave it."""
        return self._marker(self._read(data, stated))

    def _replacement(self, match: re.Match[str]) -> str:
        stated = match["type"] and match["type"].replace("\\", "")
        if (key := (stated, match["payload"])) not in self._known:
            self._known[key] = self._decoded(*key)
        if (found := self._known[key]) is None:
            return match[0]
        if match["markdown"] and not match["end"]:
            return match["markdown"] + self._marker(found)
        return self._marker(found, match["alt"] or "")

    def _decoded(self, stated: str | None, payload: str) -> File | str | None:
        """None for what is better left alone. `stated` is None unless it stood in a data URL."""
        if "\\" in payload or "\n" in payload:
            payload = _UNESCAPED.sub(lambda found: chr(int(found[1], 16)) if found[1] else "", payload)
        plain = payload.translate(_URL_SAFE)
        try:
            data = base64.b64decode(plain[: len(plain) - (len(plain) % 4 == 1)] + "==")
        except binascii.Error:
            return None
        if stated is None and not _is_binary(plain, data):
            return None
        return self._read(data, stated or "")

    def _read(self, data: bytes, stated: str) -> File | str:
        media_type = files.media_type_of(data)
        known = media_type not in ("", "text/plain")
        if b"<svg" in data[:1000] and not known:
            return markers.file_not_kept("image/svg+xml", len(data))
        if not (media_type if known else stated).startswith("image/"):
            return markers.file_not_kept(media_type if known else stated, len(data))
        if not known:
            return markers.not_kept(files.BROKEN)
        try:
            return files.read(data)
        except Invalid as problem:
            return markers.not_kept(problem.message)

    def _marker(self, found: File | str, alt: str = "") -> str:
        if isinstance(found, str):
            return found
        if found.name not in self.files and len(self.files) >= files.MOST_IN_A_RUN:
            return markers.not_kept(files.TOO_MANY)
        self.files[found.name] = found
        return markers.stored(found.name, alt)


def _is_binary(plain: str, data: bytes) -> bool:
    """Whether a long word that nothing announced is a file. Hashes, genes and encoded text are not."""
    if not all(re.search(kind, plain[:_SHORTEST_UNKNOWN]) for kind in ("[a-z]", "[A-Z]", "[0-9+/]|AAAA")):
        return False
    media_type = files.media_type_of(data)
    if len(plain) >= _SHORTEST_UNKNOWN:
        return media_type != "text/plain"
    # Other kinds have signatures so short that a random token could begin with one.
    return media_type in (*files.FORMATS, "application/pdf", "audio/wav", "audio/ogg")
