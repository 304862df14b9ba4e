from argparse import ArgumentParser
from enum import StrEnum
from pathlib import Path
from typing import Any

from django.template.defaultfilters import pluralize

from runs_app.failures.signs import SIGNS
from runs_app.ingest.files import detection
from runs_app.ingest.files.columns import ASSIGN, Choices, Role
from runs_app.ingest.files.documents import Problem
from runs_app.ingest.files.labels import Meaning
from runs_app.ingest.imports import SKIPPED_NAMED, Tally, import_runs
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
        runs = kinds.add_parser(
            "runs", help="Import runs from transcripts, logs, traces, tables or an export."
        )
        runs.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
        runs.add_argument("--agent", required=True, metavar="SLUG", help="the agent that the runs belong to")
        runs.add_argument("--score-scale", metavar="LOW-HIGH", help="the scale of the scores, such as 1-5")
        runs.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="TITLE=ROLE",
            help=f"what a table's column holds: {', '.join(Role)}",
        )
        runs.add_argument(
            "--label",
            action="append",
            default=[],
            metavar="LABEL=MEANING",
            help=f"what a table's label means: {', '.join(Meaning)}",
        )
        runs.add_argument("--no-header", action="store_true", help="a table's first row is a run too")

    def handle(self, *_: Any, kind: str, **options: Any) -> None:
        if kind == "rules":
            rule_import.handle(self, options)
        else:
            choices = {
                "columns": _pairs("--column", options["column"], Role),
                "labels": _pairs("--label", options["label"], Meaning),
                "no_header": options["no_header"],
            }
            self._import_runs(
                options["paths"], options["agent"], as_scale(options["score_scale"]), Choices.of(choices)
            )

    def _import_runs(self, paths: list[Path], agent: str, scale: Scale | None, choices: Choices) -> None:
        files, ignored = detection.gather(paths)
        self.warn_of(checked_slug(agent))
        shown = 0

        def progress(tally: Tally, problems: list[Problem]) -> None:
            nonlocal shown
            for problem in problems:
                self.say(str(problem))
            if shown + 20 <= tally.percent < 100:
                shown = tally.percent
                self.say(f"{shown}%")

        tally = import_runs(COMMAND_LINE, agent, files, progress, scale=scale, choices=choices)
        full_text.catch_up_all()
        SIGNS.catch_up()
        wake("rules.group")
        self._name_skipped(tally, ignored)
        for warning in tally.warnings:
            self.say(warning)
        if any(ASSIGN in problem for problem in tally.problems):
            self.say('Assign a table\'s columns as in --column "TITLE=input" --column "TITLE=output".')
        if tally.handled == tally.rejected:
            raise Invalid("Nothing was imported.")
        self.stdout.write(str(tally))
        if tally.unreadable:
            raise Invalid(
                f"No run could be read from {tally.unreadable} of the files; the others were imported."
            )

    def _name_skipped(self, tally: Tally, ignored: list[Path]) -> None:
        """A packed file may well be a log, as Codex's older rollouts are, so each of those is named."""
        packed = [path for path in ignored if path.suffix.lower() in (".gz", ".zst", ".zip", ".xz", ".bz2")]
        for path in packed:
            self.say(f"{path}: Skipped, since it is compressed. If it holds runs, unpack it.")
        others = (
            f"{path}: Skipped, since it is neither JSON nor a table."
            for path in ignored
            if path not in packed
        )
        for line in [*tally.skipped_files, *others][:SKIPPED_NAMED]:
            self.say(line)
        if count := tally.skipped + len(ignored):
            self.say(f"{count:,} file{pluralize(count)} skipped.")


def _pairs(option: str, given: list[str], kinds: type[StrEnum]) -> dict[str, str]:
    pairs = [each.rpartition("=") for each in given]
    if any(not name or kind not in list(kinds) for name, _, kind in pairs):
        raise Invalid(f"{option} takes a name, then = and one of: {', '.join(kinds)}.")
    return {name: kind for name, _, kind in pairs}
