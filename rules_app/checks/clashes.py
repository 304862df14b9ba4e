"""Two checks that nothing can pass together."""

from rules_app.checks.kinds import Check
from rules_app.checks.matching import in_text


def clash(a: Check, b: Check) -> str:
    same_text = (a.tool, a.argument) == (b.tool, b.argument)
    if same_text and (_excludes(a, b) or _excludes(b, a)):
        return f"Their checks cannot both pass: {a}; {b}."
    return ""


def _excludes(a: Check, b: Check) -> bool:
    (bound, _, unit), (other_bound, _, other_unit) = a.kind.rpartition("_"), b.kind.rpartition("_")
    if (
        unit == other_unit
        and bound in ("min", "")
        and other_bound in ("max", "")
        and isinstance(a.value, int)
    ):
        return bool(a.value > b.value)
    if a.kind == b.kind and a.kind in ("starts_with", "ends_with"):
        return bool(in_text(a, b.value) and in_text(b, a.value))
    if a.kind == b.kind == "tool_before":
        return bool(a.value == b.value[::-1])
    if (a.kind, b.kind) == ("require_regex", "forbid_regex"):
        return bool(a.value == b.value)
    required = (
        a.value if a.kind == "require_words" else [a.value] if a.kind in ("starts_with", "ends_with") else []
    )
    # An anchored expression says where the match is, and a required text may stand elsewhere.
    anchored = b.kind == "forbid_regex" and any(
        anchor in b.value for anchor in ("^", "$", r"\A", r"\Z", "(?")
    )
    return b.definition.bans and not anchored and any(in_text(b, text) for text in required)
