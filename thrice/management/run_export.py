"""`thrice export runs`"""

from argparse import ArgumentParser
from typing import Any

from runs_app.models import UNFINISHED, Status
from runs_app.runs import exports
from thrice.core.roles import COMMAND_LINE
from thrice.management import base

HELP = "Write finished runs to standard output as JSON Lines."
_FILTERS = ("agent", "status", "tag", "task_key", "q")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--agent", default="", metavar="SLUG")
    parser.add_argument(
        "--status", default="", choices=[each for each in Status.values if each not in UNFINISHED]
    )
    parser.add_argument("--tag", default="")
    parser.add_argument("--task-key", default="", metavar="KEY")
    parser.add_argument("--search", default="", dest="q", metavar="WORDS", help="in the task or the output")


def handle(command: base.Command, options: dict[str, Any]) -> None:
    for line in exports.lines(COMMAND_LINE, **{name: options[name] for name in _FILTERS}):
        command.stdout.write(line)
