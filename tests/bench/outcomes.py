"""Measures how often the analysis of outcomes proposes something in noise, and finds a planted effect.

    python -m tests.bench.outcomes [--worlds N]

A world is one agent whose tasks each get a random channel (of 4), style (of 3) and hour (of 5): 12 tags.
"""

import argparse
import random

from rules_app.patterns.analysis.contrasts import Reading, compare

TAGS = {"channel": 4, "style": 3, "hour": 5}
PLANTED = "channel:0"
NOISE = {
    "skewed counts": lambda dice: round(dice.lognormvariate(3, 1)),
    "heavy tail": lambda dice: dice.paretovariate(1.1),
    "rating 1 to 5": lambda dice: dice.choices([1, 2, 3, 4, 5], [1, 1, 2, 4, 6])[0],
    "yes or no": lambda dice: float(dice.random() < 0.2),
}


def world(seed, tasks, *, noise="skewed counts", factor=1, tags=TAGS, planted=PLANTED):
    """The planted tag's values are `factor` times what they would have been."""
    dice, readings = random.Random(f"{seed} {noise} {factor}"), []
    for number in range(tasks):
        chosen = frozenset(f"{name}:{dice.randrange(count)}" for name, count in tags.items())
        value = NOISE[noise](dice) * (factor if planted in chosen else 1)
        readings.append(Reading(number, number, f"task {number}", "likes", value, chosen))
    return readings


def proposed(readings):
    found = compare(readings, tasks_needed=3, confidence_needed=0.7)
    return {(contrast.tag, contrast.better) for contrast in found if contrast.stands_out}


def ever_proposed(readings):
    return any(proposed(readings[:seen]) for seen in range(6, len(readings) + 1, 6))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=300)
    seeds = range(parser.parse_args().worlds)

    def share(outcomes):
        return f"{sum(map(bool, outcomes)) / len(seeds):.1%}"

    print("| Noise | One look at 30 tasks | One look at 120 | A look after every sixth task, up to 120 |")
    cases = {name: {"noise": name} for name in NOISE}
    cases["skewed counts, 2 tags"] = {"tags": {"style": 2}}
    cases["skewed counts, 43 tags"] = {"tags": {"channel": 16, "style": 3, "hour": 24}}
    for name, case in cases.items():
        worlds = [world(seed, 120, **case) for seed in seeds]
        once = [share(proposed(each[:tasks]) for each in worlds) for tasks in (30, 120)]
        print(
            f"| {name} | {' | '.join(once)} | {share(ever_proposed(each) for each in worlds)} |",
            flush=True,
        )

    sizes = (15, 30, 60, 120, 240)
    print(f"\n| Planted factor | {' | '.join(f'{n} tasks' for n in sizes)} | Another tag proposed, at 240 |")
    for factor in (1.5, 2, 3, 10, 1 / 3):
        right = (PLANTED, factor > 1)
        found = [[proposed(world(seed, tasks, factor=factor)) for seed in seeds] for tasks in sizes]
        power = " | ".join(share(right in each for each in column) for column in found)
        print(f"| {factor:.2g} | {power} | {share(each - {right} for each in found[-1])} |", flush=True)


if __name__ == "__main__":
    main()
