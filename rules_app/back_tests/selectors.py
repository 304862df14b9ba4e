"""The steps behind a back-test's figures. Their words are read from the runs when they are shown."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db.models import Q

from rules_app.back_tests import history
from rules_app.back_tests.history import Reading, Repaired, Scope
from rules_app.back_tests.tally import OTHER_REASONS, Spot, Tally
from rules_app.checks.kinds import Check
from rules_app.checks.matching import Place
from rules_app.models import Correction, Evidence, Rule
from runs_app.models import Run, Step
from runs_app.runs.messages import exchanges
from thrice.core.redaction import mask_secrets, remembering

_MOST_CORRECTIONS = 50
NOT_READ = "The check is slow, so this run was not read again."


@dataclass
class Item:
    spot: Spot
    run: Run
    # Empty if the check was kept there, or did not apply.
    problem: str = ""
    # What was checked there: a call, or else the answer.
    tool: str = ""
    arguments: dict[str, object] = field(default_factory=dict)
    answer: str = ""
    repairs: list[Repaired] = field(default_factory=list)
    # For a corrected step: `flagged`, `undecided` or `missed`.
    result: str = ""
    correction: Correction | None = None

    def describe(self, place: Place) -> None:
        self.problem = mask_secrets(place.problem)
        if place.call:
            self.tool, self.arguments = mask_secrets(place.call.name), mask_secrets(place.call.arguments)
        else:
            self.answer = self.run.output


@remembering()
def items(check: Check, spots: Sequence[Spot], *, rule_text: str = "", seconds: float = 3) -> list[Item]:
    """A run that has been erased since is left out."""
    runs = history.runs_in(Scope()).in_bulk([spot.run for spot in spots])
    found = [Item(spot, runs[spot.run], NOT_READ) for spot in spots if spot.run in runs]
    deadline = time.monotonic() + seconds
    for item, reading in zip(found, history.readings(check, [item.run for item in found]), strict=True):
        item.problem = ""
        if place := reading.flagged or reading.undecided:
            item.spot = Spot.of(item.run.pk, place)
            item.describe(place)
            item.repairs = history.repairs(check, rule_text, reading.work) if reading.flagged else []
        if time.monotonic() > deadline:
            break
    return found


def reasons(check: Check, tally: Tally) -> list[tuple[str, str, int]]:
    """Why runs could not be evaluated, the commonest first: each list's name, its reason and its size."""
    names = sorted(tally.reasons, key=lambda name: (name == OTHER_REASONS, -tally.reasons[name]))
    firsts = {name: tally.listed(name)[0] for name in names}
    said = {item.run.pk: item.problem for item in items(check, list(firsts.values()))} if names else {}
    return [
        (name, "Other reasons." if name == OTHER_REASONS else why, tally.reasons[name])
        for name in names
        for why in [said.get(firsts[name].run) or "The run has changed since."]
    ]


@remembering()
def corrected(check: Check, scope: Scope, rule: Rule | None, start: Spot | None = None) -> list[Item]:
    """Whether the check flags each of the latest steps that people corrected.

    They are the step that the reviewer started from, and those behind the rule. If there are none, they are
    the scope's corrected steps that the check applies to.
    """
    runs = history.runs_in(scope)
    standing = Correction.objects.filter(withdrawn=False, run__erased_at=None).order_by("-pk")
    own = list(standing.filter(behind(rule))[:_MOST_CORRECTIONS]) if rule else []
    spots: dict[Spot, Correction | None] = {_spot(each): each for each in reversed(own)}
    if start and start not in spots:
        spots[start] = standing.filter(run=start.run, step=start.step, call=start.call).first()
    if chosen := bool(spots):
        runs = history.runs_in(Scope())
    else:
        candidates = history.concerned(check, runs.filter(pk__in=standing.values("run")))
        latest = standing.filter(run__in=list(candidates.values_list("pk", flat=True)[:_MOST_CORRECTIONS]))
        spots = {_spot(each): each for each in reversed(latest[:_MOST_CORRECTIONS])}
    wanted = runs.filter(pk__in=[spot.run for spot in spots])
    readings = {reading.run.pk: reading for reading in history.read(check, wanted)} if spots else {}
    found = []
    for spot, correction in reversed(spots.items()):
        if (reading := readings.get(spot.run)) and ((there := places_at(reading, spot)) or chosen):
            found.append(
                result(Item(spot, reading.run, correction=correction), reading._replace(places=there))
            )
    return sorted(found, key=lambda item: item.result == "flagged")


def behind(rule: Rule) -> Q:
    """Selects the corrections that a rule stands on."""
    supporting = Evidence.objects.filter(pattern__rule=rule, opposes=False).values("correction")
    repeated = rule.repeats.exclude(cause="contradicts").values("correction")
    return Q(rule=rule) | Q(pk__in=supporting) | Q(pk__in=repeated)


def _spot(correction: Correction) -> Spot:
    return Spot(correction.run_id, correction.step, correction.call)


def places_at(reading: Reading, spot: Spot) -> list[Place]:
    """A correction of the whole run is about any of its steps, and one of a tool's result about its call."""
    if spot.step is None:
        return reading.places
    if spot.call is None and all(place.step != spot.step for place in reading.places):
        spot = _call_answered_at(reading.run, spot)
    return [
        place
        for place in reading.places
        if place.step is None or place.step == spot.step
        if spot.call in (None, Spot.of(spot.run, place).call)
    ]


def _call_answered_at(run: Run, spot: Spot) -> Spot:
    if not run.steps.filter(position=spot.step or 0, kind=Step.Kind.TOOL).exists():
        return spot
    steps = list(run.steps.filter(attempt=run.attempt_count).defer("text"))
    answered = [call for call, result in exchanges(steps) if result and result.position == spot.step]
    for step in steps:
        for number, call in enumerate(step.data.get("calls", []), 1):
            if answered and call is answered[0]:
                return Spot(run.pk, step.position, number)
    return spot


def result(item: Item, there: Reading) -> Item:
    item.result = "flagged" if there.flagged else "undecided" if there.undecided else "missed"
    if place := there.flagged or there.undecided or next(iter(there.places), None):
        item.describe(place)
        if item.spot.step is None and place.problem:
            item.spot = Spot.of(item.run.pk, place)
    return item
