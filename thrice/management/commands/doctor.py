from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from thrice.management import base
from thrice.ops import doctor


class Command(base.Command):
    help = "Check the data folder, database, broker, processes, keys and embedding model."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--strict", action="store_true", help="fail on a warning too")

    def execute(self, *args: Any, **options: Any) -> Any:
        """The database is one of the things to examine, so it need not be ready."""
        return BaseCommand.execute(self, *args, **options)

    def handle(self, *_: Any, strict: bool, **options: Any) -> None:
        wrong = []
        for finding in doctor.examine():
            self.stdout.write(f"{finding.level:<8} {finding.check:<16} {finding.text}")
            if finding.level == "failed" or (strict and finding.level == "warning"):
                wrong.append(finding)
        if wrong:
            others = f" See also: {', '.join(one.check for one in wrong[1:])}." if wrong[1:] else ""
            raise SystemExit(f"thrice: {wrong[0].check}: {wrong[0].text}{others}")
