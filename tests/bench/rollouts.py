"""Measures a rollout's false alarms, and how many tasks a true effect needs. It is read after every task.

python -m tests.bench.rollouts [--worlds N]
"""

import argparse
from dataclasses import replace

import numpy as np

from tests.rules_app.rollouts.simulation import NO_EFFECT, World, first_verdict

EFFECTS = {
    "Success from 50% to 80%": World(1000, success=(0.5, 0.5), effect=0.3),
    "Success from 60% to 80%": World(2000, effect=0.2),
    "Success from 60% to 70%": World(5000, effect=0.1),
    "Success from 60% to 70%, at a share of 10%": World(15_000, shares=(0.1,), effect=0.1),
    "Success from 60% to 65%": World(20_000, effect=0.05),
    "Success from 90% to 95%": World(8000, success=(0.9, 0.9), effect=0.05),
    "Success from 60% down to 40%": World(2000, effect=-0.2),
    "A skewed outcome doubles": World(2000, factor=2),
    "A skewed outcome rises by a quarter": World(10_000, factor=1.25),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=1000)
    worlds = parser.parse_args().worlds
    for name, world in EFFECTS.items():
        right = "hurts" if world.effect < 0 else "helps"
        found = [first_verdict(world, seed) for seed in range(worlds // 5)]
        needed = [tasks if verdict == right else np.inf for verdict, tasks in found]
        half, most = np.quantile(needed, [0.5, 0.9], method="higher")
        print(f"| {name} | {half:,.0f} | {most:,.0f} |", flush=True)
    cases = [(name, replace(world, tasks=5000), worlds) for name, world in NO_EFFECT.items()]
    cases.append(("Half of all results are revised", World(300, revised=0.5), worlds // 5))
    for name, world, count in cases:
        alarms = sum(first_verdict(world, seed)[0] != "unclear" for seed in range(count))
        print(f"| {name} | {world.tasks:,} | {alarms} of {count:,} | {alarms / count:.1%} |", flush=True)


if __name__ == "__main__":
    main()
