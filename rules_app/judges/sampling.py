"""Draws the sample for a judge's back-test, and says what judging it would cost. No model is asked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from rules_app.back_tests import history
from rules_app.back_tests.history import Scope
from rules_app.checks import judge, matching
from rules_app.checks.kinds import Check
from rules_app.checks.material import Asked, Material
from rules_app.models import Correction, JudgedRun
from rules_app.review_model.selectors import ReviewModels, review_models
from runs_app.images import markers
from runs_app.models import Run, Status
from thrice.core.text import fingerprint
from thrice.llm import spending
from thrice.llm.models import Provider
from thrice.llm.usage import Usage

SIZE, LARGEST = 30, 200
# Each kind of run is drawn from this many of the latest.
_LATEST = 5000
# A `when` may pass over most runs, so this many are read for each that is wanted, and no more.
_READ_FOR_ONE = 10
# A reason of one sentence and a yes or no. A model that thinks first writes more.
_REPLY_TOKENS = 60


class Drawn(NamedTuple):
    run: Run
    provider: Provider
    questions: list[Asked]


@dataclass(frozen=True)
class Estimate:
    runs: int
    # Answers that an earlier back-test paid for are not among the calls.
    calls: int
    answered: int
    input_tokens: int
    output_tokens: int
    # In dollars. None if a model has no price.
    cost: float | None
    models: list[str]
    # Why there is nothing to judge, if there is not.
    problem: str

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


def draw(check: Check, scope: Scope, size: int, seed: int) -> list[Drawn]:
    """Reviewed, failed, successful and other runs take turns, so a larger sample holds a smaller one.

    Only those count that their review model may read, and that give the judge something to look at.
    """
    models = review_models()
    runs = history.concerned(check, history.runs_in(scope))
    runs = runs.filter(models.readable_runs(), steps_removed_at=None)
    corrected = Correction.objects.filter(run=OuterRef("pk"), withdrawn=False)
    reviewed, others = (
        Q(verdict__isnull=False) | Exists(corrected),
        runs.filter(~Exists(corrected), verdict=None),
    )
    scored = (Status.FAILED, Status.SUCCEEDED)
    kinds = [
        runs.filter(reviewed),
        *(others.filter(status=each) for each in scored),
        others.exclude(status__in=scored),
    ]
    in_turn = chain.from_iterable(
        zip_longest(*(_shuffled(check, each, size, seed, models) for each in kinds))
    )
    return list(islice(filter(None, in_turn), size))


def _shuffled(
    check: Check, runs: QuerySet[Run], size: int, seed: int, models: ReviewModels
) -> Iterator[Drawn]:
    ids = sorted(runs.values_list("pk", flat=True)[:_LATEST], key=lambda pk: fingerprint(seed, pk))
    ids = ids[: size * _READ_FOR_ONE]
    found = history.runs_in(Scope()).in_bulk(ids)
    asked: list[Asked] = []

    def note(question: str, material: Material) -> str:
        asked.append((question, material))
        return ""

    for reading in history.readings(check, [found[pk] for pk in ids if pk in found], note):
        applies = any(not place.undecided for place in reading.places)
        if applies and (provider := models.provider_for(reading.run.agent)):
            yield Drawn(reading.run, provider, list(dict.fromkeys(asked)))
        asked.clear()


def estimate(sample: Sequence[Drawn], scope: Scope) -> Estimate:
    known = answers([each.run.pk for each in sample])
    prompts: dict[Provider, list[int]] = defaultdict(list)
    for run, provider, questions in sample:
        prompts[provider] += [
            markers.tokens(material.prompt(question))
            for question, material in questions
            if key((question, material), provider) not in known[run.pk]
        ]
    costs = [_cost(provider, sizes) for provider, sizes in prompts.items() if sizes]
    calls = sum(map(len, prompts.values()))
    return Estimate(
        runs=len(sample),
        calls=calls,
        answered=sum(len(each.questions) for each in sample) - calls,
        input_tokens=sum(map(sum, prompts.values())),
        output_tokens=calls * _REPLY_TOKENS,
        cost=None if None in costs else sum(filter(None, costs)),
        models=sorted(provider.name for provider in prompts),
        problem="" if sample else _why_empty(scope),
    )


def _cost(provider: Provider, sizes: list[int]) -> float | None:
    """Priced as so many calls of the mean size, since some models charge more for one long prompt."""
    charged = spending.charge(provider, Usage(sum(sizes) // len(sizes), _REPLY_TOKENS))
    return (
        None if charged.unpriced_input_tokens or charged.unpriced_output_tokens else charged.cost * len(sizes)
    )


def _why_empty(scope: Scope) -> str:
    runs = history.runs_in(scope)
    if not runs.exists():
        return "There are no stored runs to test it on."
    if not runs.filter(review_models().readable_runs()).exists():
        return "No review model may read these runs. An admin chooses one on the agent’s page."
    return (
        "None of the runs that were read gives the judge anything to look at. Check its tools and its `when`."
    )


def key(asked: Asked, provider: Provider) -> str:
    """Another model's answer says nothing of this one."""
    return fingerprint(asked[1].key(asked[0]), provider.source)


def answers(runs: Sequence[int]) -> dict[int, dict[str, str]]:
    """By run and by key, the answers that back-tests have had so far. A judge's silence is not among them."""
    found: dict[int, dict[str, str]] = defaultdict(dict)
    for run, replies in JudgedRun.objects.filter(run__in=runs).order_by("-pk").values_list("run", "replies"):
        for name, each in replies.items():
            if (said := judge.conclusion(each)) is not None and not matching.is_undecided(said):
                found[run][name] = said
    return found
