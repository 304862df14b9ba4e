"""Prints the grouping figures of docs/benchmarks.md: `python -m tests.bench.meaning --help`."""

import argparse
import os
from collections import Counter
from itertools import chain
from pathlib import Path

import django
import httpx

from rules_app.language.embedding_models import DEFAULT_MODEL
from rules_app.language.identification import ENGLISH
from tests.rules_app.language import scoring as labelled
from tests.rules_app.patterns import scoring
from tests.support.servers import Response, Server

LANGUAGES = labelled.DATA / "four-languages.jsonl"


class Remembering(Server):
    """Passes each new question on to the review model, and answers a repeated one from memory."""

    def __init__(self, url):
        super().__init__(self._reply)
        self._url, self.replies = f"{url.rstrip('/')}/chat/completions", {}

    def _reply(self, request):
        if request.raw not in self.replies:
            reply = httpx.post(self._url, json=request.body, timeout=3600)
            if reply.is_error:
                return Response(reply.text, reply.status_code)
            self.replies[request.raw] = reply.json()
        return self.replies[request.raw]


def workspace():
    """An empty one in a temporary folder, and a client for its API."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.conf import settings
    from django.core.management import call_command
    from django.test.utils import setup_test_environment

    from tests.support.clients import Api

    setup_test_environment()
    call_command("migrate", verbosity=0)
    labelled.MODEL_CACHE.mkdir(exist_ok=True)
    (settings.THRICE_HOME / "models").symlink_to(labelled.MODEL_CACHE)
    return Api("admin")


def report_grouping(options, samples):
    api = workspace()
    from django.core.management import call_command

    from rules_app.patterns.curator import Curator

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


def with_review_model(curator):
    """Does the worker's grouping, distilling and vetoing until none is left. Drafts change no figure."""
    from rules_app.patterns import intake
    from rules_app.review_model import assistant as working
    from rules_app.review_model import lessons as distilling
    from rules_app.review_model import vetoes
    from thrice.core import workspace as settings

    assistant = working.Assistant(
        lambda models: chain(distilling.jobs(models, ENGLISH), vetoes.jobs(models, ENGLISH))
    )

    def catch_up():
        while intake.ungrouped():
            curator.catch_up()
            assistant.work()
            if problem := settings.get(working.PROBLEM):
                raise SystemExit(f"The review model failed. {problem}")

    return catch_up


def report_review_model(options, samples):
    api = workspace()
    from rules_app.models import Evidence
    from rules_app.patterns.curator import Curator

    curator = Curator(options.model)
    with Remembering(options.review_model) as server:
        connection = {"base_url": server.url, "model": options.review_model_name, "timeout_seconds": 3600}
        api.post("/providers", name="review", kind="openai", **connection)
        api.put("/review-model", model="provider:review")
        for path in [LANGUAGES, *([samples / "review-notes.jsonl"] if samples else [])]:
            rows = labelled.rows(path)
            for name, catch_up in (("with", with_review_model(curator)), ("without", curator.catch_up)):
                before = Evidence.objects.count()
                found = scoring.score(
                    api, rows, catch_up, orders=options.orders, one_by_one=options.one_by_one
                )
                print(f"{path.name}, {name} the review model: {found}", flush=True)
                if name == "with":
                    notes = list(Evidence.objects.order_by("pk")[before:])
                    report_notes(notes, listed=len(rows) if path == LANGUAGES else 0)
            # Or the model would go on to read the notes that were grouped without it.
            Evidence.objects.update(distilled_in=ENGLISH, model_checked=True)
        print(f"{len(server.replies)} distinct questions, {len(server.requests)} in all")


def report_notes(notes, listed):
    """What became of the notes of all orders, and of each of the first `listed`."""
    fates = Counter(note.unsure for note in notes)
    print(
        f"  of {len(notes)} notes, {sum(bool(note.distilled) for note in notes)} got a lesson, "
        f"{fates['vetoed']} were vetoed and {fates['unread']} stayed unread",
        flush=True,
    )
    for note in sorted(notes[:listed], key=lambda note: note.pattern_id or 0):
        side = note.unsure or ("against" if note.opposes else "for")
        print(
            f"  pattern {note.pattern_id}, {side}: {note.text} -> {note.distilled or '(no lesson)'}",
            flush=True,
        )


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
    parser.add_argument(
        "--review-model",
        metavar="URL",
        help="compare the figures with and without the model at this OpenAI-compatible address",
    )
    parser.add_argument("--review-model-name", default="local", help="its name on that server")
    options, folder = parser.parse_args(), os.environ.get("THRICE_SAMPLES")
    if not folder:
        print("THRICE_SAMPLES is not set, so only this project's own sets are measured.")
    samples = Path(folder) if folder else None
    if options.review_model:
        report_review_model(options, samples)
    else:
        report_grouping(options, samples)
        report_conflicts(samples)


if __name__ == "__main__":
    main()
