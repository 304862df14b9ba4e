"""The statistics of outcomes, with no database."""

import random
from dataclasses import replace
from itertools import combinations, count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules_app.patterns.analysis import charts, contrasts
from rules_app.patterns.analysis.contrasts import Reading, compare
from tests.bench.outcomes import PLANTED, ever_proposed, proposed, world

_ids = count()


def reading(task, value, *tags):
    number = next(_ids)
    return Reading(number, number, str(task), "likes", value, frozenset(tags))


@pytest.mark.parametrize(
    ("values", "least"), [(range(7), 1), ([0, 0, 0, 1, 1, 2, 9], 0)], ids=["distinct", "tied"]
)
def test_with_no_difference_the_likelihood_ratio_averages_one_at_most(values, least):
    """The bound on false proposals rests on this. It is checked over every way to tag three of seven."""
    ratios = [
        np.exp(
            contrasts.support(
                [values[n] for n in chosen], [values[n] for n in range(7) if n not in chosen], []
            )
        )
        for chosen in combinations(range(7), 3)
    ]
    mean = np.mean(ratios, axis=0)
    assert least - 1e-9 <= mean.min()
    assert mean.max() <= 1 + 1e-9


def test_noise_is_seldom_proposed_however_often_it_is_looked_at():
    assert sum(ever_proposed(world(seed, 60)) for seed in range(60)) <= 5


@pytest.mark.parametrize("factor", [5, 0.2])
def test_a_planted_effect_is_found_and_its_shadows_are_not(factor):
    found = [proposed(world(seed, 120, factor=factor)) for seed in range(20)]
    assert sum(each == {(PLANTED, factor > 1)} for each in found) >= 18


def test_only_the_order_of_values_matters():
    plain = world(1, 40, factor=3)
    cubed = [replace(each, value=each.value**3) for each in plain]
    one, other = (compare(each, tasks_needed=3, confidence_needed=0.7) for each in (plain, cubed))
    assert [each.confidence for each in one] == [each.confidence for each in other]


def test_more_comparisons_ask_for_more_evidence():
    found = contrasts.support(range(10, 15), range(5), [])
    assert contrasts.confidence(found, 1)[0] > 0.7 > contrasts.confidence(found, 20)[0]


def test_three_tasks_can_be_enough_and_two_or_reruns_never_are():
    rest = [reading(f"r{n}", n) for n in range(40)]
    assert proposed(rest + [reading(n, 100 + n, "a") for n in range(3)]) == {("a", True)}
    assert proposed(rest + [reading(n % 2, 100 + n, "a") for n in range(30)]) == set()


def test_a_task_on_both_sides_is_compared_with_itself():
    dice = random.Random(1)
    sizes = [dice.lognormvariate(3, 3) for _ in range(12)]
    both = [
        reading(n, size * times, tag)
        for n, size in enumerate(sizes)
        for tag, times in (("c:a", 1.2), ("c:b", 1))
    ]
    assert proposed(both) == {("c:a", True)}


def test_a_named_tag_is_compared_with_its_kind_and_not_with_untagged_history():
    old = [reading(f"old{n}", n) for n in range(30)]
    assert proposed(old + [reading(n, 100 + n, f"hour:{n % 2}") for n in range(30)]) == set()


def test_a_tag_that_only_travels_with_the_cause_is_not_proposed_and_a_second_cause_is():
    dice, readings = random.Random(2), []
    for n in range(200):
        cause, second = dice.random() < 0.5, dice.random() < 0.5
        tags = {"cause": cause, "companion": cause != (dice.random() < 0.1), "second": second}
        readings.append(reading(n, dice.gauss(3 * cause - 1.5 * second), *filter(tags.get, tags)))
    assert proposed(readings) == {("cause", True), ("second", False)}


_VALUES = st.lists(st.floats(-1e15, 1e15) | st.integers(0, 5), min_size=1, max_size=20)


@given(_VALUES, _VALUES)
def test_any_values_give_probabilities_and_fit_the_chart(tagged, rest):
    higher, lower = contrasts.confidence(contrasts.support(tagged, rest, []), 1)
    assert higher >= 0
    assert lower >= 0
    assert higher + lower <= 1 + 1e-9
    assert contrasts.confidence(contrasts.support(rest, tagged, []), 1) == pytest.approx((lower, higher))
    chart = charts.strips([("a", list(enumerate(tagged))), ("b", list(enumerate(rest)))])
    assert all(-0.1 <= dot.x <= 100.1 for strip in chart.strips for dot in strip.dots)
    assert 2 <= len(chart.ticks) <= 8


def test_five_tasks_clear_of_five_others_stand_out_among_four_tags():
    others = {"b": {0, 5, 6, 7}, "c": {1, 2, 6, 8}, "d": {0, 3, 7, 9}}
    readings = [
        reading(n, 100 + n if n < 5 else n, *["a"] * (n < 5), *(tag for tag in others if n in others[tag]))
        for n in range(10)
    ]
    assert proposed(readings) == {("a", True)}
