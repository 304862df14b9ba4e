"""The folder's files. Nothing outside it is read or written, whatever a name or a link says."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from urllib.parse import unquote

from thrice.core import files
from thrice.core.errors import Conflict, Invalid
from thrice.core.text import decode, fingerprint, storable

KEPT = ".thrice/kept"
_MOST_MB = 32
# Windows cannot hold a device's name or a final dot, and the folder may be cloned there.
_UNSAFE = re.compile(r"[^a-z0-9_.-]|^[.-]|\.$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).")


def name_for(slug: str) -> str:
    """A file name for the slug, with unsafe characters percent-encoded."""
    return _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), slug)


def slug_for(name: str) -> str:
    slug = unquote(name)
    return slug if name_for(slug) == name else name


def text_of(data: bytes) -> str:
    return re.sub(r"\r\n?", "\n", storable(decode(data)))


def digest(text: str) -> str:
    """Ignores line ends and a byte order mark, so that merely saving a file again is not an edit."""
    return fingerprint(re.sub(r"\r\n?", "\n", text).lstrip("\ufeff").rstrip("\n"))


@dataclass(frozen=True)
class Disk:
    root: Path

    def read(self, path: str) -> bytes | None:
        target = self._inside(path)
        if not os.path.exists(target):
            return None
        if not os.path.isfile(target):
            raise Invalid("It is not a regular file.")
        return files.read(target, _MOST_MB)

    def write(self, path: str, data: bytes, replacing: bytes | None) -> None:
        if self.read(path) != replacing:
            raise Conflict("It changed while it was being synced. Sync again.")
        files.replace(self._inside(path), data)

    def delete(self, path: str) -> None:
        try:
            self._inside(path).unlink()
        except OSError as error:
            raise Invalid(f"It cannot be deleted: {error.strerror}.") from error

    def keep_copy(self, path: str, data: bytes) -> str:
        """Saves content that is about to be replaced without having been read in, and returns where."""
        copy = f"{KEPT}/{path.removesuffix('.md')}.{digest(text_of(data))[:8]}.md"
        files.replace(self._inside(copy), data)
        return copy

    def names(self, folder: str) -> list[str]:
        """The names of the folder's Markdown files, without `.md`."""
        found = (path.name for path in (self.root / folder).glob("*.md"))
        return sorted(storable(name).removesuffix(".md") for name in found if not name.startswith("."))

    def dated(self, kind: str) -> set[tuple[str, date]]:
        """The agent and the day of each file of `notes` or `logs`."""
        found = set()
        for path in self.root.glob(f"agents/*/{kind}/????-??-??.md"):
            with suppress(ValueError):
                found.add((slug_for(storable(path.parts[-3])), date.fromisoformat(path.stem)))
        return found

    def _inside(self, path: str) -> Path:
        target = Path(os.path.realpath(self.root / path))
        if not target.is_relative_to(self.root) or ".git" in target.relative_to(self.root).parts:
            raise Invalid("It links to a place outside the folder, and is left alone.")
        # The folder may be a project's, with its `.env` or its database.
        if target.suffix.lower() != ".md":
            raise Invalid("It links to a file that is not Markdown, and is left alone.")
        return target
