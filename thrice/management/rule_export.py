"""`thrice export rules`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from rules_app.rule_files import exports
from rules_app.rule_files.formats import writer
from thrice.management import base

HELP = "Print the active rules, or write them into a file."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", metavar="F", help=", ".join(each.name for each in writer.FORMATS))
    parser.add_argument("--agent", default="", metavar="SLUG", help="only the rules that this agent gets")
    parser.add_argument("--into", type=Path, metavar="FILE", help="replace the marked block of this file")


def handle(command: base.Command, options: dict[str, Any]) -> None:
    path = options["into"]
    to = writer.named(options["format"]) if options["format"] else writer.for_file(path or Path())
    found = exports.exported(options["agent"])
    if path is None:
        command.stdout.write(writer.write(found, to), ending="")
    elif exports.write_into(path, to, found):
        command.say(f"Wrote {len(found):,} rule{'s' * (len(found) != 1)} into {path}.")
    else:
        command.say(f"{path} is up to date.")
