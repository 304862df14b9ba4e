from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from thrice.management import base
from thrice.ops import backups


class Command(base.Command):
    help = "Write all data to one file. Thrice can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *_: Any, file: Path, **options: Any) -> None:
        backups.back_up(file)
        self.say(f"Backed up to {file}.")
