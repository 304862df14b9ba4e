"""What is wrong with a tool's limits, if anything. No database here."""

from typing import Any

from agents_app.tools.limits import sameness

FIELDS = (
    *("daily_cap", "time_zone", "target_field", "targets", "cooldown_hours", "rank_by"),
    *("topic_field", "duplicate_hours", "duplicates_by_target"),
)
_MOST_TARGETS = 1000
_NEEDS = [
    ("targets", "target_field"),
    ("rank_by", "target_field"),
    ("duplicates_by_target", "target_field"),
    ("duplicate_hours", "topic_field"),
]


def problems(given: dict[str, Any], parameters: dict[str, Any]) -> dict[str, str]:
    """By field."""
    found = {
        needed: f"Name the argument that holds the {needed.removesuffix('_field')}."
        for setting, needed in _NEEDS
        if given[setting] and not given[needed]
    }
    declared = parameters.get("properties")
    for field in ("target_field", "topic_field"):
        if given[field] and isinstance(declared, dict) and declared and given[field] not in declared:
            found[field] = f"The tool has no parameter named {given[field]}. It has {', '.join(declared)}."
    described = declared.get(given["target_field"]) if isinstance(declared, dict) else None
    if isinstance(described, dict) and described.get("type") in ("array", "object"):
        found["target_field"] = "Choose an argument that holds one target, as text or a number."
    if len(given["targets"]) > _MOST_TARGETS or not all(
        0 < len(name.strip()) <= sameness.MAX_TARGET_LENGTH for name in given["targets"]
    ):
        found["targets"] = (
            f"List at most {_MOST_TARGETS:,} targets, of 1 to {sameness.MAX_TARGET_LENGTH} characters each."
        )
    return found
