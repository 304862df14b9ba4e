from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from rules_app.rule_files import exports as rule_file_exports
from rules_app.rule_files.formats import writer
from runs_app.models import UNFINISHED, Status
from runs_app.runs import exports
from thrice.core.roles import COMMAND_LINE
from thrice.management import base

HELP = "Print the active rules, or write them into a file."
_RUN_FILTERS = {
    **{"session": "ID", "user": "ID", "since": "DAY", "until": "DAY", "tool": "NAME"},
    **{"broke": "RULE", "pattern": "ID", "feedback": "KIND"},
}


class Command(base.Command):
    help = "Export rules or runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        kinds = parser.add_subparsers(required=True, dest="kind", metavar="WHAT")
        _add_rule_arguments(kinds.add_parser("rules", help=HELP))
        runs = kinds.add_parser("runs", help="Write finished runs to standard output as JSON Lines.")
        runs.add_argument("--agent", default="", metavar="SLUG")
        finished = [each for each in Status.values if each not in UNFINISHED]
        runs.add_argument("--status", default="", choices=finished)
        runs.add_argument("--tag", default="")
        runs.add_argument("--task-key", default="", metavar="KEY")
        runs.add_argument("--search", default="", dest="q", metavar="WORDS", help="in the conversation")
        for name, value in _RUN_FILTERS.items():
            runs.add_argument(f"--{name}", default="", metavar=value)
        runs.add_argument("--metadata", action="append", default=[], metavar="NAME=VALUE")

    def handle(self, *_: Any, kind: str, **options: Any) -> None:
        if kind == "rules":
            _export_rules(self, options)
        else:
            names = ("agent", "status", "tag", "task_key", "q", "metadata", *_RUN_FILTERS)
            filters = {name: options[name] for name in names}
            for line in exports.lines(COMMAND_LINE, **filters):
                self.stdout.write(line)


def _add_rule_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", metavar="F", help=", ".join(each.name for each in writer.FORMATS))
    parser.add_argument("--agent", default="", metavar="SLUG", help="only the rules that this agent gets")
    parser.add_argument("--into", type=Path, metavar="FILE", help="replace the marked block of this file")
    parser.add_argument(
        "--force", action="store_true", help="even if the file loses rules that were not retired"
    )


def _export_rules(command: base.Command, options: dict[str, Any]) -> None:
    path = options["into"]
    to = (
        writer.named(options["format"])
        if options["format"]
        else writer.for_file(path.absolute() if path else Path())
    )
    agent = options["agent"]
    if path is None:
        found = rule_file_exports.exported(agent)
        command.stdout.write(writer.write(found, to), ending="")
        said = [] if found else ["No rules are in force."]
    else:
        said = rule_file_exports.export_into(path, to, agent, force=options["force"])
    command.warn_of(agent)
    for line in [*said, *rule_file_exports.left_out(agent)]:
        command.say(line)
