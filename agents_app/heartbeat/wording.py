"""What a heartbeat is asked, and how its answer and its edits are read. No database here."""

import re
from collections.abc import Sequence

from rules_app.language import particulars
from rules_app.language.ngrams import similarity
from thrice.core.errors import Invalid
from thrice.core.text import shorten

ALL_WELL = "HEARTBEAT_OK"
_ALL_WELL = re.compile(r"[\s*_`\"'.!]*HEARTBEAT\\?[_ ]OK[\s*_`\"'.!]*", re.IGNORECASE)
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])(?:\s+|$)(?:\[[ xX]?\]\s*)?")
_NO_ITEM = re.compile(r"\s*(?:#{1,6}(?:\s|$)|[-*_]{3,}\s*$)")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_REWORDED = 0.5


def all_is_well(answer: str) -> bool:
    """Only the word by itself. Whatever stands beside it could be the news."""
    return bool(_ALL_WELL.fullmatch(answer))


def rewords(new: str, old: str) -> bool:
    """Whether a report is much like an earlier one, and has no name or number that it lacks."""
    named = [*(found.text for found in particulars.find(new)), *re.findall(r"\d+", new)]
    return similarity(new, old) >= _REWORDED and all(
        re.search(rf"(?<!\w){re.escape(text)}(?!\w)", old) for text in named
    )


def items(body: str) -> list[str]:
    """The lines that ask for something, which headings, comments and empty bullets do not."""
    lines = _COMMENT.sub("", body).splitlines()
    return [item for line in lines if not _NO_ITEM.match(line) and (item := _item(line))]


def task(body: str, time: str, reported: Sequence[str]) -> str:
    """Empty if there is nothing to check."""
    if not items(body):
        return ""
    parts = [f"Heartbeat at {time}. Go through your checklist.", _COMMENT.sub("", body).strip()]
    if reported:
        known = "\n".join(f"- {shorten(text, 300)}" for text in reported)
        parts.append(f"You have already reported these, so mention them only if they have changed:\n{known}")
    parts.append(
        f"If nothing new needs a person's attention, reply with {ALL_WELL} and nothing else. "
        "Otherwise say briefly what does. If you could not check an item, say so."
    )
    return "\n\n".join(parts)


def edited(body: str, add: str = "", remove: str = "") -> str:
    """Changes single items, and leaves every other line as it is."""
    lines, add, remove = body.splitlines(), _item(add), _item(remove)
    if not (add or remove):
        raise Invalid("Give an item to add or to remove.")
    if remove:
        if remove.casefold() not in map(str.casefold, items(body)):
            raise Invalid(f"The checklist has no such item. It reads:\n{body}")
        lines = [line for line in lines if _item(line).casefold() != remove.casefold()]
    if add and add.casefold() not in map(str.casefold, items("\n".join(lines))):
        lines.append(f"- {add}")
    return "".join(f"{line}\n" for line in lines)


def _item(line: str) -> str:
    marker = _MARKER.match(line)
    return " ".join(line[marker.end() if marker else 0 :].split())
