from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rules_app.rollouts import statistics
from rules_app.rollouts.sides import Split
from rules_app.rollouts.statistics import Sample
from tests.rules_app.rollouts.simulation import NO_EFFECT, World, first_verdict


def verdicts(world, worlds):
    return Counter(first_verdict(world, seed)[0] for seed in range(worlds))


@pytest.mark.parametrize("name", NO_EFFECT)
def test_a_rule_that_does_nothing_raises_at_most_5_percent_false_alarms_when_read_after_every_task(name):
    assert verdicts(NO_EFFECT[name], 120)["unclear"] >= 0.95 * 120


def test_results_that_are_revised_raise_no_more_false_alarms():
    assert verdicts(World(tasks=120, revised=0.5), 20)["unclear"] >= 19


@pytest.mark.parametrize(
    ("world", "verdict"),
    [
        (World(tasks=800, effect=0.2), "helps"),
        (World(tasks=800, effect=-0.2), "hurts"),
        (World(tasks=800, factor=2), "helps"),
        (World(effect=0.15, shares=(0.1, 0.5), success=(0.3, 0.8)), "helps"),
    ],
)
def test_a_true_effect_is_found(world, verdict):
    assert verdicts(world, 40)[verdict] >= 36


def test_the_interval_holds_the_true_difference_while_the_share_and_the_level_change():
    missed = 0
    for seed in range(60):
        chance = np.random.default_rng(seed)
        share = np.repeat([0.1, 0.5], 500)
        had = chance.random(1000) < share
        values = chance.random(1000) < np.linspace(0.2, 0.7, 1000) + 0.15 * had
        looks = [Sample(values[:n] * 1.0, had[:n] * 1.0, share[:n]) for n in range(200, 1001, 100)]
        missed += any(
            not low <= 0.15 <= high for low, high in (statistics.interval(each, 0.05) for each in looks)
        )
    assert missed <= 3


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.floats(-0.5, 0.5), st.integers(1, 99), st.integers(0, 300), st.booleans())
def test_the_verdict_that_is_simulated_is_that_of_the_interval_that_is_shown(
    seed, effect, share, count, ranked
):
    chance = np.random.default_rng(seed)
    had = chance.random(count) < share / 100
    sample = Sample(
        (chance.random(count) < 0.5 + effect * had) * 1.0, had * 1.0, np.full(count, share / 100), ranked
    )
    low, high = statistics.interval(sample, 0.02) or (0, 0)
    assert -1 <= low <= high <= 1
    assert statistics.directions(sample, 0.02)[-1:].sum() == (low > 0) - (high < 0)


def test_the_measures_share_4_percent_however_many_metrics_there_are():
    outcomes = sum(map(statistics.outcome_alpha, range(1, 10_000)))
    assert 0.0399 < statistics.SUCCESS_ALPHA + statistics.FEEDBACK_ALPHA + outcomes <= 0.04


def test_one_huge_value_decides_nothing():
    values, had = np.r_[np.ones(199), 1e300], np.arange(200) % 2.0
    low, high = statistics.interval(Sample(values, had, np.full(200, 0.5), ranked=True), 0.05)
    assert low < 0 < high


def chosen(rule, share):
    return {n for n in range(4000) if Split.of(f"ticket-{n}").side(rule, 1, share)["side"] == "with"}


def test_a_share_is_kept_to_raising_it_drops_no_task_and_two_rules_choose_independently():
    tenth, half = chosen(1, 10), chosen(1, 50)
    assert (len(tenth), len(half)) == (pytest.approx(400, abs=60), pytest.approx(2000, abs=100))
    assert tenth < half
    assert len(half & chosen(2, 50)) == pytest.approx(1000, abs=90)
