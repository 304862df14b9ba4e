from argparse import ArgumentParser
from typing import Any

from runs_app.models import UNFINISHED, Status
from runs_app.runs import exports
from thrice.core.roles import COMMAND_LINE
from thrice.management import base, rule_export


class Command(base.Command):
    help = "Export rules or runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        kinds = parser.add_subparsers(required=True, dest="kind", metavar="WHAT")
        rule_export.add_arguments(kinds.add_parser("rules", help=rule_export.HELP))
        runs = kinds.add_parser("runs", help="Write finished runs to standard output as JSON Lines.")
        runs.add_argument("--agent", default="", metavar="SLUG")
        finished = [each for each in Status.values if each not in UNFINISHED]
        runs.add_argument("--status", default="", choices=finished)
        runs.add_argument("--tag", default="")
        runs.add_argument("--task-key", default="", metavar="KEY")
        runs.add_argument("--search", default="", dest="q", metavar="WORDS", help="in the task or the output")

    def handle(self, *_: Any, kind: str, **options: Any) -> None:
        if kind == "rules":
            rule_export.handle(self, options)
        else:
            filters = {name: options[name] for name in ("agent", "status", "tag", "task_key", "q")}
            for line in exports.lines(COMMAND_LINE, **filters):
                self.stdout.write(line)
