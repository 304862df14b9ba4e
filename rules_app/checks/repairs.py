"""Mechanical repairs: remove or replace what is forbidden, and add a missing start or end."""

import re
from collections.abc import Mapping

from rules_app.checks.kinds import Check
from rules_app.checks.matching import in_text
from thrice.core import regexes
from thrice.core.redaction import masked, secrets_in

# Marks a removal, so that only the spaces round it are tidied. Stored text never holds one.
_GAP = "\x00"
_PASSES = 3


def repair(checks: Mapping[int, Check], text: str) -> tuple[str, list[int]]:
    """The text with every safe repair made, and the keys of the checks that were repaired."""
    repaired = []
    # Removals first, so that they cannot take away what is added.
    for key, check in sorted(checks.items(), key=lambda item: not item[1].definition.removes):
        if check.repairable and text.strip() and in_text(check, text) and (mended := _mend(check, text)):
            text = mended
            repaired.append(key)
    return text, repaired


def _mend(check: Check, text: str) -> str:
    """Empty if no safe repair exists: one must pass the check, and leave something to read."""
    kind, text = check.definition, text.strip()
    # A secret in a rule is never delivered.
    if secrets_in(masked(check.value if kind.adds else check.replacement)):
        return ""
    if kind.adds:
        return "" if in_text(check, text := kind.adds(check.value, text)) else text
    forbidden = kind.removes(check.value) if kind.removes else []
    try:
        # A removal can bring together a new match.
        for _ in range(_PASSES):
            for expression in forbidden:
                text = _closed_up(regexes.replace(expression, check.replacement or _GAP, text))
            if not in_text(check, text):
                return text if any(character.isalnum() for character in text) else ""
    except regexes.TooSlow:
        pass
    return ""


def _closed_up(text: str) -> str:
    def close(gap: re.Match[str]) -> str:
        if _GAP not in gap[0]:
            return gap[0]
        before, after = text[gap.start() - 1 : gap.start()], text[gap.end() : gap.end() + 1]
        return " " if gap[0].strip(_GAP) and before != "\n" and after not in "\n.,;:!?)" else ""

    return re.sub(f"[ \t{_GAP}]+", close, text).strip()
