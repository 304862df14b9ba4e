"""What a judge made of a sample, in the terms of any other back-test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rules_app import signals
from rules_app.back_tests import outcomes, selectors, wording
from rules_app.back_tests.history import Reading
from rules_app.back_tests.selectors import Item
from rules_app.back_tests.tally import Spot, Tally, first_problem
from rules_app.checks import matching
from rules_app.checks import selectors as check_selectors
from rules_app.checks.matching import Place
from rules_app.checks.work import ToolUse, Work
from rules_app.models import Correction, JudgeTest
from rules_app.review_model import assistant
from rules_app.review_model.selectors import review_models
from runs_app.models import Run
from thrice.core import workspace
from thrice.core.redaction import mask_secrets, remembering
from thrice.llm import spending

_LARGE = ("messages", "extra", "expected", "expected_calls", "metadata")


def places_in(stored: Sequence[dict[str, Any]]) -> list[Place]:
    """Of a call, only its place is kept."""
    return [
        Place(
            each["step"],
            None if each["index"] is None else ToolUse("", {}, index=each["index"]),
            each["problem"],
            matching.is_undecided(each["problem"]),
        )
        for each in stored
    ]


@dataclass
class Results:
    test: JudgeTest

    def __post_init__(self) -> None:
        rows = self.test.runs.select_related("run").defer("replies", *(f"run__{name}" for name in _LARGE))
        self._rows = list(rows.order_by("-run"))
        self.size = len(self._rows)
        self._judged = {
            row.run_id: Reading(row.run, Work(""), places_in(row.places))
            for row in self._rows
            if row.places is not None
        }

    @property
    def status(self) -> str:
        return "done" if len(self._judged) == self.size else "cancelled" if self.test.cancelled else "running"

    @cached_property
    def tally(self) -> Tally:
        """Runs count by the status that they have now, so a verdict that is given later shows at once."""
        statuses = {pk: reading.run.status for pk, reading in self._judged.items()}
        decided, tally = outcomes.stepped_in(outcomes.own_rules(self.test), statuses), Tally()
        for pk, status in statuses.items():
            # A run that has been resumed since is at work again.
            outcome = "enforced" if pk in decided else status if status in tally.counts else "unscored"
            tally.add(pk, outcome, status, self._judged[pk].places)
        return tally

    @property
    def sentence(self) -> str:
        if not self._judged:
            return "No run of the sample has been judged yet."
        return wording.of_sample(self.tally, done=self.status == "done")

    @property
    def waits_for(self) -> str:
        """Why it is making no progress, if that is known."""
        if self.status != "running":
            return ""
        left = Run.objects.filter(pk__in=[row.run_id for row in self._rows if row.places is None])
        agents = set(left.filter(review_models().readable_runs()).values_list("agent", flat=True))
        if not agents:
            return "No review model may read the rest. An admin chooses one on the agent’s page."
        if all(signals.agent_pause_needed.ask(JudgeTest, agent=agent) for agent in agents):
            return "The agent is paused."
        return (
            today.summary if (today := spending.today()).reached else workspace.get(assistant.PROBLEM) or ""
        )

    def listed(self, name: str) -> list[Item]:
        """The steps of one of the tally's outcomes, or those that are `undecided` or `corrected`."""
        if name == "corrected":
            return self._corrected
        names = list(self.tally.reasons) if name == "undecided" else [name]
        found = []
        for spot in (spot for each in names for spot in self.tally.listed(each)):
            place = first_problem(self._judged[spot.run].places)
            found.append(Item(spot, self._judged[spot.run].run, place.problem if place else ""))
        return found

    @cached_property
    def _corrected(self) -> list[Item]:
        """The corrections of steps that the judge looked at."""
        found = []
        for correction in Correction.objects.filter(run__in=self._judged, withdrawn=False).order_by("-pk"):
            spot = Spot(correction.run_id, correction.step, correction.call)
            reading = self._judged[spot.run]
            if there := selectors.places_at(reading, spot):
                found.append(
                    selectors.result(
                        Item(spot, reading.run, correction=correction), reading._replace(places=there)
                    )
                )
        return sorted(found, key=lambda item: item.result == "flagged")


@remembering()
def with_calls(items: list[Item]) -> list[Item]:
    """Gives each its tool and arguments, which are read from its run."""
    works = check_selectors.work_of([item.run for item in items if item.spot.call], [])
    for item in items:
        for call in works[item.run.pk].as_asked.calls if item.spot.call else ():
            if (call.step, call.index + 1) == item.spot[1:]:
                item.tool, item.arguments = mask_secrets(call.name), mask_secrets(call.arguments)
    return items
