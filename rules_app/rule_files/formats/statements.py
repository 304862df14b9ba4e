"""Blocks as the text of a rule: wrapped lines joined, sub-points kept, examples and metadata set aside."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rules_app.rule_files.formats import front_matter, labels, stamps, wording
from rules_app.rule_files.formats.found import FileRule, Reading
from rules_app.rule_files.formats.labels import METADATA, Labelled, Role
from rules_app.rule_files.formats.outline import Block
from thrice.core import dates

EXAMPLE, WITHDRAWN = "An example", "Marked as no longer in force"
_TOPICS = ("Tags", "Priority", "Version", "Commit", "Path", "ID")
_SHELLS = ("sh", "bash", "shell", "zsh", "console")
# Some .cursorrules files are JavaScript arrays, with a text to a line.
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)+)",?')
_TICK = re.compile(r"[✅❌🚫⛔✓✔✗✘]")
_NOT_TEXT = {"code": EXAMPLE, "html": "A comment or HTML", "table": "A table with no column of rules"}


def separate(blocks: list[Block]) -> Iterator[Block]:
    """Splits paragraphs where a line starts a field, or an item of a list that Markdown does not know."""
    for block in blocks:
        if block.kind != "paragraph":
            yield block
            continue
        lines = block.text.split("\n")
        if any(line.endswith("= [") for line in lines) and any(map(_QUOTED.fullmatch, lines)):
            for number, line in enumerate(lines, block.line):
                quoted = _QUOTED.fullmatch(line)
                text = quoted[1].replace('\\"', '"') if quoted else line
                yield Block("item" if quoted else "code", number, text, text)
            continue
        ticked = [number for number, line in enumerate(lines) if _TICK.match(line)]
        ticked = ticked if len(ticked) > 1 else []
        for start, end in pairwise([*sorted({*_starts(lines), *ticked}), len(lines)]):
            text = "\n".join(lines[start:end])
            stamped = stamps.take(text)[0] and text[0] in "[0123456789"
            listed = stamped or wording.without_number(text) != text or (_TICK.match(text) and ticked)
            yield Block("item" if listed else "paragraph", block.line + start, text, text)


def _starts(lines: list[str]) -> list[int]:
    # "(2)" can start a wrapped line of a sentence too.
    listing = wording.without_number(lines[0]) != lines[0] or lines[0].endswith((":", "："))
    stamped = [bool(stamps.take(line)[0]) and line[0] in "[0123456789" for line in lines]
    return [
        number
        for number, line in enumerate(lines)
        if number == 0
        or _starts_field(line)
        or (stamped[number] and (stamped[0] or line[0] == "["))
        or (wording.without_number(line) != line and (listing or line[0] not in "(（–—"))
    ]


def _starts_field(line: str) -> bool:
    field = labels.labelled(line)
    return bool(field and (field.role is not Role.UNKNOWN or re.match(r"\*\*[^*]+(?::\*\*|\*\*:)", line)))


def opened(item: Block) -> list[Block]:
    """An item's first paragraph, its labelled lines, and what is nested in it."""
    lines = item.text.split("\n")
    starts = [number for number, line in enumerate(lines) if number == 0 or _starts_field(line)]
    own = [
        Block("paragraph", item.line + start, "\n".join(lines[start:end]))
        for start, end in pairwise([*starts, len(lines)])
    ]
    return [*own, *item.children]


def note(rule: FileRule, field: Labelled) -> None:
    """Takes what a metadata field says about the rule."""
    value = wording.unwrapped(field.value).strip("*_ ")
    if field.role is Role.DATE and value:
        rule.written_date = value
    elif field.role is Role.CATEGORY and value:
        rule.category = value.strip("`")
    elif field.role is Role.GLOBS:
        rule.globs = front_matter.globs(field.value)
    elif not rule.written_date and field.label.lower() == "source":
        rule.written_date = dates.first_in(value)


def is_metadata(field: Labelled) -> bool:
    """A label such as "Verify" can start a rule too, as in "Verify: run the tests before you push"."""
    sentence = field.label[0].isupper() and len(field.value.split()) > 3 and wording.instructs(field.value)
    phrase = field.label in _TOPICS and field.value.count(" ") > 1 and "," not in field.value
    return field.role in METADATA and not (sentence or phrase)


def withdraws(field: Labelled | None) -> bool:
    return bool(field and field.role is Role.STATUS and labels.is_withdrawn(field.value))


def set_aside(block: Block, reading: Reading) -> bool:
    """Skips a block that is never a rule's text, and says whether it was one."""
    if block.kind in _NOT_TEXT:
        reading.skip(block.line, block.text, _NOT_TEXT[block.kind])
    return block.kind in _NOT_TEXT


def is_command_for(text: str, block: Block) -> bool:
    """One line of shell after an instruction with a colon finishes that instruction."""
    one_line = block.kind == "code" and block.marker in _SHELLS and not re.search("[\n`]", block.text)
    return one_line and text.endswith(":") and wording.instructs(text)


def lines_of(blocks: list[Block], rule: FileRule, reading: Reading, indent: str = "") -> list[str]:
    lines: list[str] = []
    for block in blocks:
        field = labels.labelled(block.text)
        if lines and is_command_for(lines[-1], block):
            lines[-1] += f" `{block.text}`"
        elif set_aside(block, reading):
            continue
        elif field and is_metadata(field):
            note(rule, field)
            reading.skip(block.line, block.whole, "Metadata")
        elif block.kind == "item":
            first, *rest = opened(block)
            lines.append(f"{indent}{block.marker} {wording.unwrapped(first.text)}".rstrip())
            lines += lines_of(rest, rule, reading, indent + "  ")
        else:
            lines.append(indent + wording.unwrapped(block.text))
    return lines


def titled(title: str, body: str) -> str:
    if not (title and body):
        return title or body
    joint = "\n" if re.match(r"- |\d+\. ", body) else " "
    return title + ("" if title.endswith((".", ":", "!", "?", "。", "：")) else ":") + joint + body
