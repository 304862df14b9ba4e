"""Mechanical repairs: remove or replace what is forbidden, and add a missing start or end."""

import json
from collections.abc import Mapping

from rules_app.checks import cuts
from rules_app.checks.kinds import Check
from rules_app.checks.matching import in_text
from thrice.core import faults, regexes
from thrice.core.redaction import masked, secrets_in

_PASSES = 3


def repair(checks: Mapping[int, Check], text: str) -> tuple[str, list[int]]:
    """The text with every safe repair made, and the keys of the checks that were repaired."""
    repaired = []
    # Removals first, so that they cannot take away what is added.
    for key, check in sorted(checks.items(), key=lambda item: not item[1].definition.removes):
        if check.repairable and text.strip() and in_text(check, text):
            with faults.contained(f"The repair for rule {key}"):
                if mended := _mend(check, text):
                    text = mended
                    repaired.append(key)
    return text, repaired


def _mend(check: Check, text: str) -> str:
    """Empty unless the result passes the check, has something to read, and is still JSON if it was."""
    # A secret in a rule is never delivered.
    if secrets_in(masked(check.value if check.definition.adds else check.replacement)):
        return ""
    inner = text.strip()
    try:
        mended = _changed(check, inner)
    except regexes.TooSlow:
        return ""
    readable = any(character.isalnum() for character in mended)
    if not readable or in_text(check, mended) or (_is_json(inner) and not _is_json(mended)):
        return ""
    before, _, after = text.partition(inner)
    return before + mended + after


def _changed(check: Check, text: str) -> str:
    kind = check.definition
    if kind.adds:
        return kind.adds(check.value, text)
    # A removal can bring together a new match.
    for _ in range(_PASSES):
        if kind.removes and in_text(check, text):
            text = (
                cuts.apply(text, kind.removes(check.value, text, check.replacement)).lstrip("\r\n").rstrip()
            )
    return text


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
