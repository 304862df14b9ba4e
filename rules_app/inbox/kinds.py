"""What a kind of inbox item must say about itself. Apps register their own, and word them in `wording`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.http import Http404

from rules_app.inbox.decisions import Trail
from thrice.core.errors import Invalid
from thrice.core.roles import Actor, Right

# The keys `a` and `x` stand for these.
APPROVE, REJECT = "approve", "reject"
# The inbox's views, by the name in their address.
BLOCKING, FAILURES, UPKEEP = "blocking", "failures", "upkeep"
VIEWS = {BLOCKING: "Holding up work", FAILURES: "Failures and lessons", UPKEEP: "Upkeep"}
_registered: dict[str, "Kind"] = {}


class Kind(ABC):
    name: str
    label: str
    plural: str
    template: str
    # The fields that the search box looks in.
    searched: tuple[str, ...]
    # Among items that explain as many failures, a lower order comes first.
    order: int
    view = UPKEEP
    actions: tuple[str, ...] = (APPROVE, REJECT)

    @property
    def urgent(self) -> bool:
        """Ahead of everything else, because work is blocked until it is decided."""
        return self.view == BLOCKING

    @abstractmethod
    def waiting(self) -> QuerySet[Any]:
        """Annotated with `title`, `of_agent` and `explains`: how many recent failures each accounts for."""

    @abstractmethod
    def find(self, pk: int) -> Any:
        """The record, whether or not it still waits."""

    @abstractmethod
    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        """Carries out the action, notes each change in `trail` for undoing, and says what it did.

        The summary is one line, and names records by id, as "rule 3". `summaries` shows their words.
        """

    @abstractmethod
    def context(self, record: Any) -> dict[str, Any]:
        """For the template. `initial` fills the decision form."""

    def of_agent(self, rows: QuerySet[Any], slug: str) -> QuerySet[Any]:
        """Those of `waiting` that concern this agent, or all agents."""
        return rows.filter(of_agent__in=["", slug])

    def ungrouped(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        """Those that no group stands for. A search, or asking for the kind, finds the others too."""
        return rows

    def at_stake(self, record: Any) -> str:
        """What approving drops that the title does not show. The list says it, for those who tick items."""
        return ""

    def right(self, action: str) -> Right:
        return Right.CURATE

    def check(self, action: str) -> None:
        if action not in self.actions:
            raise Invalid(f"Choose from {', '.join(self.actions)}.", "action")


def register(*kinds: Kind) -> None:
    _registered.update({kind.name: kind for kind in kinds})


def all_kinds() -> list[Kind]:
    return sorted(_registered.values(), key=lambda kind: kind.order)


def resolve(key: str) -> tuple[Kind, Any]:
    """The kind and record that a key such as `pattern-3` names."""
    name, _, number = key.rpartition("-")
    record = (
        _registered[name].find(int(number))
        if name in _registered and number.isdecimal() and len(number) < 18
        else None
    )
    if record is None:
        raise Http404(f"There is no item {key[:60]!r}.")
    return _registered[name], record
