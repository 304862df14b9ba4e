"""How decisions name each kind of item, and what the buttons for ticked items say and do."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

# A summary names these by id, as in "rule 3" or "rules 3 and 4". A pipeline run is no run.
_MENTION = re.compile(
    r"(?<!pipeline )\b(rule|draft|pattern|run|example|entry|decision|file|group)(?:s \d+ and)? \d{1,18}\b",
    re.I,
)


@dataclass(frozen=True)
class Bulk:
    """An action that needs nothing typed. In both texts, `{}` stands for the items."""

    done: str
    # Empty if only the API offers it.
    button: str = ""


@dataclass(frozen=True)
class Wording:
    # Names one item by ids, given its record.
    name: str
    singular: str = ""
    plural: str = ""
    # By action. A kind that has none is decided one at a time.
    bulk: Mapping[str, Bulk] = field(default_factory=dict)

    @property
    def buttons(self) -> dict[str, str]:
        return {action: each.button.format(self.plural) for action, each in self.bulk.items() if each.button}

    def counted(self, count: int) -> str:
        return f"{count} {self.singular if count == 1 else self.plural}"


_VERDICTS = {
    "good": Bulk("Judged {} good.", "Judge {} good"),
    "bad": Bulk("Judged {} bad.", "Judge {} bad"),
    "reject": Bulk("Judged {} bad."),
}
WORDING = {
    "pattern": Wording(
        "Pattern {0.pk}",
        "pattern",
        "patterns",
        {"approve": Bulk("Approved {}.", "Approve {}"), "reject": Bulk("Rejected {}.", "Reject {}")},
    ),
    "group": Wording(
        "Group {0.pk}",
        "group of failures",
        "groups of failures",
        {"reject": Bulk("Dismissed {}.", "Dismiss {}")},
    ),
    "conflict": Wording(
        "The conflict of rules {0.older_id} and {0.newer_id}",
        "conflict",
        "conflicts",
        {
            "approve": Bulk("Retired the lower-ranked rule of {}.", "Retire the lower rule"),
            "reject": Bulk("Kept both rules of {}.", "Keep both rules"),
        },
    ),
    "example": Wording(
        "Example {0.pk}",
        "example",
        "examples",
        {"approve": Bulk("Approved {}.", "Approve {}"), "reject": Bulk("Dropped {}.", "Drop {}")},
    ),
    "prune": Wording(
        "Pruning rule {0.pk}",
        "stale rule",
        "stale rules",
        {
            "approve": Bulk("Retired {}.", "Retire {}"),
            "reject": Bulk("Kept {}.", "Keep {}"),
            "merge": Bulk("Merged {}."),
        },
    ),
    "failed": Wording(
        "Run {0.pk}", "failed run", "failed runs", _VERDICTS | {"approve": Bulk("Judged {} bad.")}
    ),
    "feedback": Wording(
        "Run {0.pk}",
        "run with a thumb down",
        "runs with a thumb down",
        _VERDICTS | {"approve": Bulk("Judged {} bad."), "dismiss": Bulk("Dismissed {}.", "Dismiss {}")},
    ),
    "sample": Wording(
        "Run {0.pk}",
        "spot check",
        "spot checks",
        _VERDICTS | {"approve": Bulk("Judged {} good.")},
    ),
    "draft": Wording(
        "Draft {0.draft_id}",
        "draft from a file",
        "drafts from files",
        {
            "approve": Bulk("Approved {}.", "Approve {}"),
            "reject": Bulk("Rejected {}.", "Reject {}"),
            "add": Bulk("Made a new rule of {}."),
        },
    ),
    "memory": Wording(
        "Memory entry {0.pk}",
        "memory entry",
        "memory entries",
        {"approve": Bulk("Kept {}.", "Keep {}"), "reject": Bulk("Rejected {}.", "Reject {}")},
    ),
    "report": Wording(
        "The heartbeat report of run {0.run_id}",
        "report",
        "reports",
        {
            "approve": Bulk("Marked {} as handled.", "Mark {} as handled"),
            "reject": Bulk("Dismissed {}.", "Dismiss {}"),
        },
    ),
    "rollout": Wording("The rollout of rule {0.rule_id}"),
    "hold": Wording("The call of {0}"),
    "gate": Wording("The gate of {0}"),
    "panel": Wording("Decision {0.pk}"),
    "edit": Wording("{0}"),
    "file": Wording("The conflict in file {0.pk}"),
}


def kind_of(key: str) -> str:
    return key.rpartition("-")[0]


def by_kind_and_id(key: str) -> tuple[int, int, str]:
    """Sorts items' keys. One of no known kind comes last."""
    return [*WORDING, kind_of(key)].index(kind_of(key)), len(key), key


def bulk_headline(keys: Iterable[str], action: str) -> str:
    """What the action did to these items, in a sentence for each kind."""
    counts = Counter(map(kind_of, keys)).items()
    return " ".join(WORDING[kind].bulk[action].done.format(WORDING[kind].counted(n)) for kind, n in counts)


def mentions(line: str) -> list[tuple[str, int]]:
    """The records that a line of a summary names, each once, as a noun and an id."""
    found = [
        (match[1].lower(), int(number))
        for match in _MENTION.finditer(line)
        for number in re.findall(r"\d+", match[0])
    ]
    return list(dict.fromkeys(found))
