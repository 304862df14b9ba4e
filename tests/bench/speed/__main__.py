"""Measures speed and memory. THRICE_TEST_DATABASE_URL chooses PostgreSQL; THRICE_BENCH_PEERS adds peers."""

import argparse
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

from tests.bench.speed.figures import HEADING

PARTS = [
    "startup",
    "first_view",
    "throughput",
    "rounds",
    "checks",
    "pages",
    "search",
    "otlp",
    "live_trace",
    "imports",
    "memory",
    "notes",
]


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--runs", type=int, default=100_000, help="a multiple of 10,000")
    parser.add_argument("--times", type=int, default=40, help="how often each thing is timed")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep filled databases here, and reuse them")
    options = parser.parse_args()
    if options.runs < 1 or options.runs % 10_000:
        parser.error("--runs must be a multiple of 10,000.")
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"There is no part called {min(unknown)}.")
    print(HEADING, flush=True)
    for part in options.parts or PARTS:
        with redirect_stdout(sys.stderr):
            figures = import_module(f"tests.bench.speed.{part}").measure(options)
        print("\n".join(figure.row() for figure in figures), flush=True)


if __name__ == "__main__":
    main()
