"""Tells the files that coding agents keep beside their logs by their names."""

import re
from pathlib import PurePath

_NAMES = re.compile(
    r"(?:sessions(?:-index)?|session_index|history|logs|settings(?:\.\w+)?|config|auth|oauth_creds|version"
    r"|stats-cache|models_cache|checkpoint(?:-.+)?|.+\.meta|.+\.trajectory(?:-path)?)\.jsonl?"
)
# What is in these may look like runs, as a tool's saved result or a plug-in's test data does.
_FOLDERS = {
    *("tool-results", "tool-outputs", "memory", "memories", "todos", "tasks", "file-history", "checkpoints"),
    *("plugins", "skills", "extensions", "node_modules", "cache", "statsig", "telemetry", "workspace"),
}


def has_the_name(path: str) -> bool:
    return bool(_NAMES.fullmatch(PurePath(path).name))


def is_likely(path: PurePath) -> bool:
    """The path starts in the folder that is being imported."""
    return has_the_name(path.name) or not _FOLDERS.isdisjoint(path.parent.parts)
