"""Times the work that no page shows, in the filled database that the environment names.

`python -m tests.bench.speed.services TIMES` prints JSON: by name, the 95th percentile in milliseconds.
"""

import json
import os
import sys

import django

from tests.bench.speed.figures import p95


def main(times):
    from agents_app.context import context_for
    from rules_app.background import Curator
    from runs_app.models import Run
    from runs_app.recording import new_reflection
    from tests.bench.speed import workspace

    writer, curator, run = workspace.Writer(1), Curator(), Run.objects.filter(status="failed").first()
    lessons = Run.objects.count() // 20

    def group():
        new_reflection(run, 1, writer.lesson(writer.dice.randrange(lessons))).save()
        curator.catch_up()

    def prompt():
        return context_for(run.agent, writer.text(20), workspace.TAGS).prompt

    print(json.dumps({"Grouping one reflection": p95(group, times), "Building a prompt": p95(prompt, times)}))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "thrice.settings"
    django.setup()
    main(int(sys.argv[1]))
