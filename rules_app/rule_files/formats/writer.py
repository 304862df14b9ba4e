"""Writes rules in each format, as a new file or into one that exists."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from rules_app.rule_files.formats import marked, rule_fields
from rules_app.rule_files.formats.found import FileRule
from thrice.core import sheets
from thrice.core.errors import Invalid
from thrice.core.text import decode


@dataclass(frozen=True)
class Format:
    name: str
    label: str
    file_name: str
    aliases: tuple[str, ...] = ()
    content_type: str = "text/markdown"


LEARNED_RULES = Format("learned-rules.md", "Learned rules", "learned-rules.md", ("md", "markdown"))
AGENTS = Format("AGENTS.md", "Codex and others", "AGENTS.md")
CLAUDE = Format("CLAUDE.md", "Claude Code", "CLAUDE.md")
CURSOR = Format("mdc", "Cursor", "thrice.mdc", ("cursor",))
COPILOT = Format("copilot", "GitHub Copilot", "copilot-instructions.md")
JSON = Format("json", "JSON", "rules.json", content_type="application/json")
CSV = Format("csv", "Spreadsheet", "rules.csv", content_type="text/csv")
FORMATS = (LEARNED_RULES, AGENTS, CLAUDE, CURSOR, COPILOT, JSON, CSV)
# These have no place for a marked block. By format, how an earlier export starts.
_WHOLE = {
    JSON: re.compile(r'\[(?:\]\s*$|\s*\{\s*"text": .*\s*"category")'),
    CSV: re.compile(",".join(rule_fields.NAMES)),
}


def named(name: str) -> Format:
    if found := _find(name):
        return found
    raise Invalid(f"Choose from {', '.join(each.name for each in FORMATS)}.", "format")


def for_file(path: PurePath) -> Format:
    return _find(path.name) or _find(path.suffix) or LEARNED_RULES


def _find(name: str) -> Format | None:
    def bare(spelling: str) -> str:
        return spelling.lower().removesuffix(".md").lstrip(".")

    return next((f for f in FORMATS if bare(name) in map(bare, (f.name, f.file_name, *f.aliases))), None)


def write(rules: Sequence[FileRule], to: Format) -> str:
    if to is JSON:
        return json.dumps([rule_fields.of(rule) for rule in rules], ensure_ascii=False, indent=2) + "\n"
    if to is CSV:
        return sheets.write(
            [rule_fields.NAMES, *([*map(_cell, rule_fields.of(rule).items())] for rule in rules)]
        )
    return (_cursor_header(rules) if to is CURSOR else "") + _block(rules, to) + "\n"


def as_file(rules: Sequence[FileRule], to: Format, existing: bytes = b"") -> bytes:
    """In Markdown that exists, every byte outside the marked block stays. The block is added if need be."""
    if to in _WHOLE and existing.strip() and not _WHOLE[to].match(decode(existing)):
        raise Invalid(f"It holds something other than a {to.name} export, and would be replaced whole.")
    if to in _WHOLE or not existing.strip():
        # Excel takes CSV for UTF-8 only if it starts with the mark.
        return write(rules, to).encode("utf-8-sig" if to is CSV else "utf-8")
    return marked.put(existing, _block(rules, to), marked.MARKS)


def _block(rules: Sequence[FileRule], to: Format) -> str:
    return marked.write(rules, "Learned rules", 1 if to in (LEARNED_RULES, CURSOR) else 2)


def _cursor_header(rules: Sequence[FileRule]) -> str:
    """Cursor attaches the file by its globs, so it has them only if every rule does."""
    every = all(rule.globs for rule in rules)
    globs = ",".join(dict.fromkeys(glob for rule in rules for glob in rule.globs)) if every else ""
    applies = f"globs: {globs}\nalwaysApply: false" if globs else "globs:\nalwaysApply: true"
    return f"---\ndescription: Rules learned in Thrice\n{applies}\n---\n"


def _cell(field: tuple[str, Any]) -> str:
    name, value = field
    if isinstance(value, str) or not value:
        return value or ""
    # Plain where that reads back the same.
    if name in ("tags", "globs") and not re.search(r"""[,;\[\]{}"'`|>~]|null|- """, "".join(value)):
        return ", ".join(value)
    return json.dumps(value, ensure_ascii=False)
