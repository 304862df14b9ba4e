from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from runs_app.failures.signs import SIGNS
from runs_app.ingest.files import detection
from runs_app.ingest.files.documents import Problem
from runs_app.ingest.imports import Tally, import_runs
from runs_app.runs.scores import Scale, as_scale
from thrice.core.derived import full_text
from thrice.core.errors import Invalid
from thrice.core.queue import wake
from thrice.core.roles import COMMAND_LINE
from thrice.core.text import checked_slug
from thrice.management import base, rule_import


class Command(base.Command):
    help = "Import runs or rules from files."

    def add_arguments(self, parser: ArgumentParser) -> None:
        kinds = parser.add_subparsers(required=True, dest="kind", metavar="WHAT")
        rule_import.add_arguments(kinds.add_parser("rules", help=rule_import.HELP))
        runs = kinds.add_parser("runs", help="Import runs from transcripts, logs, traces or an export.")
        runs.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
        runs.add_argument("--agent", required=True, metavar="SLUG", help="the agent that the runs belong to")
        runs.add_argument("--score-scale", metavar="LOW-HIGH", help="the scale of the scores, such as 1-5")

    def handle(self, *_: Any, kind: str, **options: Any) -> None:
        if kind == "rules":
            rule_import.handle(self, options)
        else:
            self._import_runs(options["paths"], options["agent"], as_scale(options["score_scale"]))

    def _import_runs(self, paths: list[Path], agent: str, scale: Scale | None) -> None:
        files, ignored = detection.gather(paths)
        for path in ignored:
            self.say(f"{path}: Skipped, since it is not a JSON file.")
        self.warn_of(checked_slug(agent))
        shown = 0

        def progress(tally: Tally, problems: list[Problem]) -> None:
            nonlocal shown
            for problem in problems:
                self.say(str(problem))
            if shown + 20 <= tally.percent < 100:
                shown = tally.percent
                self.say(f"{shown}%")

        tally = import_runs(COMMAND_LINE, agent, files, progress, scale=scale)
        full_text.catch_up_all()
        SIGNS.catch_up()
        wake("rules.group")
        for warning in tally.warnings:
            self.say(warning)
        if tally.handled == tally.rejected:
            raise Invalid("Nothing was imported.")
        self.stdout.write(str(tally))
        if tally.unreadable:
            raise Invalid(
                f"No run could be read from {tally.unreadable} of the files; the others were imported."
            )
