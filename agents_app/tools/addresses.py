"""Reads email addresses, which may have a display name, a non-ASCII local part or an international domain."""

import re
import unicodedata
from dataclasses import dataclass

import idna
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

# This starts an encoded word, which the email package would decode, line breaks and all, into a header.
ENCODED_WORD = "=?"
_LONGEST = 1000
_ONE_LINE = 60
_NAMED = re.compile(r'("[^"]*"\s*|[^<>"@]*)<([^<>]+)>')
_ENTRY = re.compile(r'(?:"[^"]*"\s*|[^<>"@,\n]*)<[^<>]+>|[^\s,]+')


@dataclass(frozen=True)
class Address:
    name: str
    local: str
    # In ASCII, which every mail server understands.
    domain: str

    @property
    def bare(self) -> str:
        return f"{self.local}@{self.domain}"

    @property
    def header(self) -> str:
        return f'"{self.name}" <{self.bare}>' if self.name else self.bare


def parse(written: str) -> Address | None:
    """One address, as `ann@example.com` or `Ann <ann@example.com>`, or None if it is anything else."""
    text = unicodedata.normalize("NFC", written.strip())
    if len(text) > _LONGEST or ENCODED_WORD in text or len(text.splitlines()) != 1:
        return None
    name, bare = named.groups() if (named := _NAMED.fullmatch(text)) else ("", text)
    local, _, domain = bare.strip().rpartition("@")
    name = " ".join(re.sub(r'["\\\x00-\x1f\x7f]', " ", name).split())
    if len(name) > _ONE_LINE:
        # The email package drops the quotes of a name that it folds, and punctuation then splits the address.
        name = " ".join(re.sub(r"[][()<>@,;:.]", " ", name).split())
    address = Address(name, local, _ascii(domain))
    # Django knows only ASCII local parts, and RFC 6531 allows other characters wherever it allows a letter.
    plain = "".join("a" if not char.isascii() and char.isprintable() else char for char in local)
    try:
        validate_email(f"{plain}@{address.domain}")
    except ValidationError:
        return None
    return address


def split(listed: str) -> list[str]:
    """The entries of a list, which commas or spaces separate. A display name stays with its address."""
    return [entry.strip() for entry in _ENTRY.findall(listed)]


def is_listed(address: Address, listed: str) -> bool:
    """Whether a list of addresses and @domains holds the address, however either spells the domain."""
    for entry in split(listed):
        if entry.startswith("@"):
            if _ascii(entry[1:]).lower() == address.domain.lower():
                return True
        elif (other := parse(entry)) and other.bare.lower() == address.bare.lower():
            return True
    return False


def _ascii(domain: str) -> str:
    """By IDNA 2008. Python's own codec follows the older standard, and turns straße.de into strasse.de."""
    try:
        return domain if domain.isascii() else idna.encode(domain, uts46=True).decode()
    except UnicodeError:
        return ""
