from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from thrice.core.roles import COMMAND_LINE
from thrice.management import base
from thrice.ops import backups


class Command(base.Command):
    help = "Load a backup, into SQLite or PostgreSQL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--replace", action="store_true", help="replace existing data, after backing it up"
        )

    def handle(self, *_: Any, file: Path, replace: bool, **options: Any) -> None:
        restored = backups.restore(COMMAND_LINE, file, replace=replace)
        self.say(f"Restored {file}.")
        if restored.replaced:
            self.say(f"The data that it replaced is in {restored.replaced}.")
        if restored.paused:
            self.say(
                "All agents are paused, since they may have done more after the backup was made. "
                "Look through the queued runs and the schedules, then lift the pause on the Agents page."
            )
        for folder in restored.folders:
            self.say(
                f"{folder} is no longer synced on a schedule, since its files may be later than the backup. "
                "`thrice sync DIR --schedule CRON` reads them back and starts it again."
            )
