"""Imports 3,000 runs and 300 in each main format, into an empty database.

The time runs from reading the files until grouping has reached everything. Starting Python and loading the
embedding model are left out, since a fixed cost would flatter the ratio. The smaller size is the median of
three.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import django

from tests.bench.speed.figures import Figure
from tests.support.stack import Stack

LARGE = 3000
# New words each time, so that no import finds the last one's in a cache.
_SEEDS = itertools.count()


def measure(options):
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        times = json.loads(subprocess.check_output([sys.executable, "-m", __name__], env=stack.environment))
    return [
        Figure(f"Importing and grouping {LARGE:,} runs of {name}", large, "s", "a tenth as many", small)
        for name, (small, large) in times.items()
    ]


def _seconds(curator, write, count):
    from django.core.management import call_command

    from rules_app.patterns import intake
    from runs_app.ingest.files.detection import gather
    from runs_app.ingest.imports import import_runs
    from tests.bench.speed.workspace import Writer
    from thrice.core.roles import COMMAND_LINE

    call_command("flush", interactive=False)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in write(Writer(next(_SEEDS)), count).items():
            Path(folder, name).write_text(text)
        start = time.perf_counter()
        tally = import_runs(COMMAND_LINE, "archive", gather([Path(folder)])[0])
        curator.catch_up()
        seconds = time.perf_counter() - start
    assert (tally.added, tally.rejected, intake.ungrouped()) == (count, 0, 0), tally
    return seconds


def _main():
    from rules_app.patterns.curator import Curator
    from tests.bench.speed.import_files import FORMATS
    from thrice.management.base import migrate

    migrate()
    seconds = partial(_seconds, Curator())
    seconds(FORMATS["chat transcripts"], 40)
    times = {
        name: (median(seconds(write, LARGE // 10) for _ in range(3)), seconds(write, LARGE))
        for name, write in FORMATS.items()
    }
    print(json.dumps(times))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "thrice.settings"
    django.setup()
    _main()
