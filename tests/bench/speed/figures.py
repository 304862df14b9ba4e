"""What the benchmark prints."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    # What it is compared with: a peer, an ideal or a smaller size. None if that peer is not installed.
    against: str = ""
    other: float | None = None

    def row(self):
        compared = (
            f"{_short(self.other)} ({self.against}) | {self.value / self.other:.2f}" if self.other else "|"
        )
        return f"| {self.name} | {_short(self.value)} {self.unit} | {compared} |"


HEADING = "| Measure | Thrice | Compared with | Ratio |\n|---|---|---|---|"


def p95(job, times):
    return p95_in_turn([job], times)[0]


def p95_in_turn(jobs, times):
    """In milliseconds, after one go to warm up. By taking turns, all meet the machine at the same speed."""

    def once(job):
        start = time.perf_counter()
        job()
        return 1000 * (time.perf_counter() - start)

    _, *rounds = ([once(job) for job in jobs] for _ in range(1 + times))
    return [quantiles(spent, n=20, method="inclusive")[-1] for spent in zip(*rounds, strict=True)]


def cpu_seconds(process):
    """What a running process has used so far, on Linux."""
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _short(number):
    return f"{number:,.0f}" if number >= 20 else f"{number:.2g}" if number < 1 else f"{number:.1f}"
