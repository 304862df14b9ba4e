"""Fills the database that the environment names, then times the work that no page shows."""

import json
import os
import sys

import django

from tests.bench.speed.figures import p95


def main(runs, times):
    from agents_app.context import context_for
    from rules_app.background import Curator
    from runs_app.models import Run
    from runs_app.recording import new_reflection
    from tests.bench.speed import workspace
    from thrice.core.people import accounts
    from thrice.core.roles import COMMAND_LINE
    from thrice.management.base import migrate

    migrate()
    accounts.first_admin(COMMAND_LINE)
    workspace.fill(runs, lambda progress: print(progress, file=sys.stderr))
    writer, curator, run = workspace.Writer(1), Curator(), Run.objects.filter(status="failed").first()

    def group():
        new_reflection(run, 1, writer.lesson(writer.dice.randrange(runs // 20))).save()
        curator.catch_up()

    def prompt():
        return context_for(run.agent, writer.text(20), workspace.TAGS).prompt

    print(json.dumps({"Grouping one reflection": p95(group, times), "Building a prompt": p95(prompt, times)}))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "thrice.settings"
    django.setup()
    main(*map(int, sys.argv[1:]))
