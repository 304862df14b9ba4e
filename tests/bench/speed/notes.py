"""Groups 10,000 varied notes on one agent, and 1,000, in an empty database.

The notes are sentences of random English words. A third of them reword an earlier one, so that most patterns
stay small and their number grows with the notes. Loading the embedding model is left out.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import django

from tests.bench.speed.figures import Figure
from tests.support.stack import ROOT, Stack

LARGE = 10_000
_FORMS = (
    "Always {} the {} {} before the {} {}.",
    "The agent failed to {} the {} {}, so the {} was {}.",
    "Do not {} a {} {} without a {} {}.",
    "At step 4, the assistant did not {} the {} {} of the {} {}.",
)


def measure(options):
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        small, large = json.loads(
            subprocess.check_output([sys.executable, "-m", __name__], env=stack.environment)
        )
    return [Figure(f"Grouping {LARGE:,} varied notes", large, "s", "a tenth as many", small)]


def varied(count, seed):
    dice, lessons = random.Random(seed), []
    manual = " ".join(path.read_text() for path in sorted((ROOT / "docs").rglob("*.md")))
    words = sorted(set(re.findall(r"\b[a-z]{5,12}\b", manual)))
    for _ in range(count):
        if lessons and dice.random() < 1 / 3:
            form, said = dice.choice(lessons)
            yield form.format(*said[:4], dice.choice(words))
        else:
            lessons.append((dice.choice(_FORMS), dice.sample(words, 5)))
            yield lessons[-1][0].format(*lessons[-1][1])


def seconds(curator, count, seed):
    from django.core.management import call_command

    from rules_app.models import Evidence
    from runs_app.ingest import services as recording
    from runs_app.models import Run
    from runs_app.runs.records import AttemptRecord, RunRecord
    from thrice.core.roles import COMMAND_LINE

    call_command("flush", interactive=False)
    for_each = enumerate(varied(count, seed))
    records = [RunRecord(f"Task {at}", [AttemptRecord([], "Done.", 0.0, [note])]) for at, note in for_each]
    recording.store(COMMAND_LINE, "archive", Run.Source.IMPORTED, list(map(recording.check, records)))
    start = time.perf_counter()
    curator.catch_up()
    taken = time.perf_counter() - start
    assert Evidence.objects.filter(waiting=False, pattern__isnull=False).count() > 0.99 * count
    return taken


def _main():
    from rules_app.patterns.curator import Curator
    from thrice.management.base import migrate

    migrate()
    curator = Curator()
    seconds(curator, 40, seed=0)
    small = median(seconds(curator, LARGE // 10, seed) for seed in (1, 2, 3))
    print(json.dumps([small, seconds(curator, LARGE, seed=4)]))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "thrice.settings"
    django.setup()
    _main()
