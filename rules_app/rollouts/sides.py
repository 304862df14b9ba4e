"""Which side of a rollout a task is on. No database here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Literal, Self, TypedDict

# A rule's share of tasks is in percent. With this one, it is in no rollout.
ALL = 100


class Side(TypedDict):
    """What a receipt says of a rule in a rollout."""

    id: int
    version: int
    share: int
    # `none` if the context was fetched for no task in particular. The rule is then left out.
    side: Literal["with", "without", "none"]


@dataclass(frozen=True)
class Split:
    """All that decides one task's side in every rollout."""

    # A hash of its task key, or None if it has no key.
    draw: int | None = None
    # By rule id, the share that its conversation began under, which holds for every later turn.
    shares: Mapping[int, int] = field(default_factory=dict)

    @classmethod
    def of(cls, task_key: str) -> Self:
        return cls(_hashed(task_key) if task_key else None)

    def side(self, rule_id: int, version: int, share: int) -> Side:
        share = self.shares.get(rule_id, share)
        if self.draw is None:
            return Side(id=rule_id, version=version, share=share, side="none")
        # The id makes two rollouts independent. The share is only a threshold, so raising it drops no task.
        given = _hashed(f"{rule_id}:{self.draw}") % ALL < share
        return Side(id=rule_id, version=version, share=share, side="with" if given else "without")


def _hashed(text: str) -> int:
    """60 bits, which fit a database's integer."""
    return int(sha256(text.encode(errors="replace")).hexdigest()[:15], 16)
