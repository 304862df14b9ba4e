"""Prints the grouping figures of docs/benchmarks.md: `python -m tests.bench.meaning --help`."""

import argparse
import os
from pathlib import Path

import django

from rules_app.language.embedding_models import DEFAULT_MODEL
from tests.rules_app.language import scoring as labelled
from tests.rules_app.patterns import scoring


def workspace():
    """An empty one in a temporary folder, and a client for its API."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.conf import settings
    from django.core.management import call_command
    from django.test.utils import setup_test_environment

    from tests.support.doors import Api

    setup_test_environment()
    call_command("migrate", verbosity=0)
    labelled.MODEL_CACHE.mkdir(exist_ok=True)
    (settings.THRICE_HOME / "models").symlink_to(labelled.MODEL_CACHE)
    return Api("admin")


def report_grouping(options, samples):
    api = workspace()
    from django.core.management import call_command

    from rules_app.background import Curator

    catch_up = Curator(options.model).catch_up
    files = [samples / "review-notes.jsonl", samples / "corrections.jsonl"] if samples else []
    for path in [
        *files,
        *sorted(labelled.DATA.glob("corrections-*")),
        *sorted(labelled.DATA.glob("reports-*")),
    ]:
        found = scoring.score(
            api, labelled.rows(path), catch_up, orders=options.orders, one_by_one=options.one_by_one
        )
        print(f"{path.name}: {found}", flush=True)
    if samples:
        call_command("import", "runs", str(samples / "runs/alfworld-reflexion"), agent="alfworld")
        catch_up()
        print("desklamp: {} of 7 tasks, {} others".format(*scoring.desklamp(api, "alfworld")))


def report_conflicts(samples):
    own = [labelled.DATA / "pairs.jsonl", labelled.DATA / "pairs-held-out.jsonl"]
    for path in [*([samples / "rule-pairs.jsonl"] if samples else []), *own]:
        found, false_alarms, missed = labelled.score_conflicts(labelled.rows(path))
        print(f"{path.name}: precision {found}/{found + false_alarms}, recall {found}/{found + missed}")


def main():
    parser = argparse.ArgumentParser(description="Groups labelled notes through the API, in shuffled orders.")
    parser.add_argument("model", nargs="?", default=DEFAULT_MODEL, help="the embedding model, or none")
    parser.add_argument("--orders", type=int, default=10)
    parser.add_argument("--one-by-one", action="store_true", help="group after each note, not after all")
    options, folder = parser.parse_args(), os.environ.get("THRICE_SAMPLES")
    if not folder:
        print("THRICE_SAMPLES is not set, so only this project's own sets are measured.")
    samples = Path(folder) if folder else None
    report_grouping(options, samples)
    report_conflicts(samples)


if __name__ == "__main__":
    main()
