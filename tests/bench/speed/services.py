"""Times the work that no page shows, in the filled database that the environment names.

`python -m tests.bench.speed.services TIMES` prints JSON: by name, the 95th percentile in milliseconds.
"""

import gc
import json
import os
import sys

import django
from django.db import transaction

from tests.bench.speed.figures import p95


def grouping(times):
    """From saving a reflection on a new task until the worker's curator is idle again, with all committed."""
    from rules_app.models import Evidence
    from rules_app.patterns.curator import Curator
    from runs_app.ingest.services import ingest
    from runs_app.models import Run
    from runs_app.runs.records import AttemptRecord, RunRecord
    from runs_app.runs.services import new_reflection
    from tests.bench.speed import workspace
    from thrice.core.roles import COMMAND_LINE

    writer, curator, stored = workspace.Writer(1), Curator(), Run.objects.count()
    waiting = []
    for number in range(times + 1):
        lesson = writer.dice.randrange(stored // 20)
        record = RunRecord(f"Ticket {stored + number}", [AttemptRecord(score=0)])
        agent = workspace.AGENTS[lesson % len(workspace.AGENTS)]
        [(_, run, _)] = ingest(COMMAND_LINE, agent, Run.Source.REPORTED, [record])
        waiting.append((run, f"I missed {writer.text(12)}. Next time: {writer.lesson(lesson)}"))
    runs = [run for run, _ in waiting]

    def group():
        run, text = waiting.pop()
        new_reflection(run, 1, text).save()
        curator.catch_up()

    figure = p95(group, times)
    assert Evidence.objects.filter(run__in=runs, pattern__isnull=False).count() == len(runs)
    return figure


def prompt(times):
    """Every rule in the database applies to this agent and task, so all are ranked for the budget."""
    from agents_app.agents.context import context_for
    from rules_app.models import Rule
    from tests.bench.speed import workspace

    writer, agent = workspace.Writer(1), workspace.AGENTS[0]
    with transaction.atomic():
        rules = Rule.objects.filter(status=Rule.Status.ACTIVE).update(agent=agent)

        def build():
            context = context_for(agent, writer.text(20), workspace.TAGS)
            assert len(context.selection.rules) + len(context.selection.omitted) == rules
            return context.prompt

        figure = p95(build, times)
        transaction.set_rollback(True)
    return figure


def main(times):
    print(json.dumps({"Grouping one reflection": grouping(times), "Building a prompt": prompt(times)}))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "thrice.settings"
    # As the `thrice` command does.
    gc.set_threshold(10_000)
    django.setup()
    main(int(sys.argv[1]))
