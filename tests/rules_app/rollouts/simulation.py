"""Made-up rollouts with success, feedback and three outcomes, whose verdict is read after every task."""

from dataclasses import dataclass

import numpy as np

from rules_app.rollouts import statistics, verdicts
from rules_app.rollouts.statistics import Sample


@dataclass(frozen=True)
class World:
    tasks: int = 2000
    # In turn, for equal parts of the tasks.
    shares: tuple[float, ...] = (0.5,)
    # Without the rule: at the first task, and at the last.
    success: tuple[float, float] = (0.6, 0.6)
    # What the rule adds to the rate of success, and multiplies the first outcome by.
    effect: float = 0
    factor: float = 1
    # The part of the tasks that get a thumb, without the rule and with it.
    rated: tuple[float, float] = (0.1, 0.1)
    # A result comes up to this many tasks late. Those of tasks that went badly come soonest.
    delay: int = 0
    # The part of the results that are later replaced by another.
    revised: float = 0


NO_EFFECT = {
    "Half of tasks": World(),
    "5% of tasks": World(shares=(0.05,)),
    "95% of tasks, 97% success": World(shares=(0.95,), success=(0.97, 0.97)),
    "10%, 50%, then 90%, while success drifts from 20% to 90%": World(
        shares=(0.1, 0.5, 0.9), success=(0.2, 0.9)
    ),
    "Late results, failures first": World(shares=(0.2, 0.6), delay=500),
    "The rule triples how many give feedback": World(rated=(0.1, 0.3)),
}


def first_verdict(world, seed):
    """The first verdict that is clear, and after how many tasks."""
    chance = np.random.default_rng(seed)
    share = np.repeat(world.shares, -(-world.tasks // len(world.shares)))[: world.tasks]
    given = (chance.random(world.tasks) < share).astype(float)
    measures = _results(world, chance, given)
    if world.revised:
        return _with_revisions(world, chance, share, given, measures)
    found = np.zeros((len(measures), world.tasks), int)
    for row, (values, has, ranked, alpha) in zip(found, measures, strict=True):
        came = np.arange(world.tasks) + chance.random(world.tasks) * world.delay * (
            values > np.median(values) / 2
        )
        order = np.flatnonzero(has)[came[has].argsort(kind="stable")]
        after_each = statistics.directions(Sample(values[order], given[order], share[order], ranked), alpha)
        # Several results can come between two tasks, and each of them is looked at.
        for at in np.flatnonzero(after_each)[:1]:
            row[int(came[order[at]]) :] = after_each[at]
    for task in np.flatnonzero(found.any(axis=0))[:1]:
        return verdicts.verdict(found[:, task].tolist()), int(task) + 1
    return verdicts.UNCLEAR, world.tasks


def _results(world, chance, given):
    """For each measure: its values, which tasks have one, whether it is ranked, and its alpha."""
    count, level = world.tasks, np.linspace(*world.success, world.tasks)
    everyone = np.ones(count, bool)

    def happens(probability):
        return chance.random(count) < probability

    likes = np.floor(chance.lognormal(3 + level, 1.2) * np.where(given, world.factor, 1))
    return [
        (happens(level + world.effect * given) * 1.0, everyone, False, statistics.SUCCESS_ALPHA),
        (
            happens(level) * 1.0,
            happens(np.where(given, *world.rated[::-1])),
            False,
            statistics.FEEDBACK_ALPHA,
        ),
        (likes, everyone, True, statistics.outcome_alpha(1)),
        # Revenue: mostly nothing, and with no finite mean.
        (happens(level / 4) * chance.pareto(0.8, count), everyone, True, statistics.outcome_alpha(2)),
        (chance.standard_cauchy(count), happens(0.5), True, statistics.outcome_alpha(3)),
    ]


def _with_revisions(world, chance, share, given, measures):
    """A revision changes the past, so everything is worked out again after each task."""
    tasks = np.arange(world.tasks)
    later = [values for values, *_ in _results(world, chance, given)]
    revised_at = np.where(
        chance.random(world.tasks) < world.revised, tasks + chance.integers(1, 200, world.tasks), np.inf
    )
    for now in tasks[2 * statistics.LEAST :]:
        found = []
        for (values, has, ranked, alpha), new in zip(measures, later, strict=True):
            known = has & (tasks <= now)
            sample = Sample(
                np.where(revised_at <= now, new, values)[known], given[known], share[known], ranked
            )
            found += statistics.directions(sample, alpha)[-1:].tolist()
        if any(found):
            return verdicts.verdict(found), int(now) + 1
    return verdicts.UNCLEAR, world.tasks
