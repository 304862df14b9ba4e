import os
from argparse import ArgumentParser, BooleanOptionalAction
from collections import Counter
from pathlib import Path
from typing import Any

from agents_app.models import Folder, SyncedFile
from agents_app.sync import services as sync
from agents_app.sync.reconciliation import WRITTEN
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import COMMAND_LINE
from thrice.management import base

# Past this, files that were simply written are only counted, so that they bury no conflict.
_MOST_LISTED = 20


class Command(base.Command):
    help = "Sync the workspace with a folder of Markdown, both ways."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("directory", type=Path, metavar="DIR")
        parser.add_argument(
            "--git", action=BooleanOptionalAction, help="commit the synced files, from now on"
        )
        parser.add_argument(
            "--quote-runs",
            action=BooleanOptionalAction,
            help="write tasks, outputs and reasons into the logs, from now on",
        )
        parser.add_argument(
            "--schedule", metavar="CRON", help="have a worker sync it at these times, or `off`"
        )
        for side, whose in (("file", "the file's"), ("thrice", "Thrice's")):
            parser.add_argument(
                f"--keep-{side}",
                nargs="+",
                default=[],
                metavar="PATH",
                help=f"settle conflicts with {whose} text",
            )

    def handle(
        self, *_: Any, directory: Path, git: bool | None, schedule: str | None, **options: Any
    ) -> None:
        cron = None if schedule is None else "" if schedule == "off" else sync.checked_cron(schedule)
        folder = sync.configure(
            COMMAND_LINE, sync.add(COMMAND_LINE, directory), cron, git, options["quote_runs"]
        )
        keep = {
            _in_conflict(folder, path): side
            for side in SyncedFile.Side.values
            for path in options[f"keep_{side}"]
        }
        events = sync.sync(folder, keep)
        counts = Counter(event.kind for event in events)
        for event in events:
            if event.message != WRITTEN or counts["written"] <= _MOST_LISTED:
                self.say(f"Conflict in {event}" if event.kind == "conflict" else str(event))
        self.stdout.write(f"Files written: {counts['written']:,}. Edits read back: {counts['read']:,}.")
        if cron:
            self.say(
                f"While `thrice up` or a worker and beat run, it is synced again at {folder.due_at:%F %R %Z}."
            )
        if counts["conflict"]:
            raise Conflict(
                "Neither side of a conflict was overwritten. "
                "Settle each in the inbox, or with --keep-file PATH or --keep-thrice PATH."
            )
        if counts["problem"]:
            raise Invalid("Not everything could be synced. The rest was.")


def _in_conflict(folder: Folder, given: str) -> str:
    """A path may be given from the folder or from the working directory."""
    spellings = [os.path.normpath(given), os.path.relpath(os.path.realpath(given), folder.path)]
    found = folder.files.exclude(conflict="").filter(path__in=spellings).first()
    if found is None:
        raise Invalid(f"{given} is not in conflict.")
    return found.path
