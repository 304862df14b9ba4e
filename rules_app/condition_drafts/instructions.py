"""Cuts a playbook into its instructions. No database here.

A rule file's reader leaves prose out. Here every paragraph counts, since a policy may have no list at all.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rules_app.language.headings import joined, under
from rules_app.rule_files.formats import front_matter, outline
from rules_app.rule_files.formats.outline import Section
from thrice.core.text import fingerprint


class Instruction(NamedTuple):
    # The headings above it, and the words that introduce its list.
    heading: str
    text: str

    @property
    def key(self) -> str:
        return fingerprint(under(self.heading, self.text).split())


def split(body: str) -> list[Instruction]:
    """Each paragraph, list item and row of a table. An item keeps all that is nested in it."""
    root = outline.outline(outline.with_plain_lists(outline.without_tags(front_matter.split(body)[1])[0]))
    return list({each.key: each for each in _in(root, "") if each.text}.values())


def _in(section: Section, above: str) -> Iterator[Instruction]:
    heading, lead_in = joined([above, section.title]), ""
    if not (section.blocks or section.sections):
        yield Instruction(above, section.title)
    for block, following in zip(section.blocks, [*section.blocks[1:], None], strict=False):
        if block.kind == "item":
            yield Instruction(joined([heading, lead_in]), block.whole)
        elif block.kind == "table":
            (_, titles), *rows = block.rows
            for _, cells in rows:
                said = "; ".join(
                    f"{title}: {cell}" for title, cell in zip(titles, cells, strict=False) if cell
                )
                yield Instruction(joined([heading, lead_in]), said)
        elif block.kind in ("paragraph", "quote"):
            introduces = following and following.kind in ("item", "table")
            lead_in = block.text if introduces else ""
            example = f"\n\n{following.source}" if following and following.kind == "code" else ""
            # One that is a whole sentence may be an instruction too.
            if not (introduces and block.text.rstrip("*_").endswith((":", "："))):
                yield Instruction(heading, block.text + example)
    for inner in section.sections:
        yield from _in(inner, heading)
