"""Print the grouping figures of docs/benchmarks.md: `python -m tests.bench.meaning [MODEL]`."""

import os
import sys
from pathlib import Path

from rules_app.language.embedding_models import DEFAULT_MODEL
from rules_app.language.encoders import Encoder, LocalEncoder, NgramEncoder
from tests.rules_app.language import scoring


def report_grouping(encoder: Encoder, files: list[Path]) -> None:
    for path in files:
        print(f"  {path.name}: {scoring.score_grouping(scoring.rows(path), encoder, orders=200)}")


def report_reflections(encoder: Encoder, samples: Path) -> None:
    for by_trial in (False, True):
        found, others = scoring.desklamp_tasks(samples, encoder, by_trial=by_trial)
        print(f"  desklamp, by {'trial' if by_trial else 'task'}: {found} of 7 tasks, {others} others")


def main() -> None:
    folder = os.environ.get("THRICE_SAMPLES")
    samples = Path(folder) if folder else None
    notes, pairs = sorted(scoring.DATA.glob("corrections-*")), [scoring.DATA / "pairs.jsonl"]
    if samples:
        notes.insert(0, samples / "corrections.jsonl")
        pairs.insert(0, samples / "rule-pairs.jsonl")
    else:
        print("THRICE_SAMPLES is not set, so only this project's own sets are measured.")

    model = sys.argv[1] if len(sys.argv) > 1 else DEFAULT_MODEL
    encoders: list[Encoder] = [LocalEncoder(scoring.MODEL_CACHE, model), NgramEncoder()]
    for encoder in encoders:
        print(encoder.name)
        report_grouping(encoder, notes)
        if samples:
            report_reflections(encoder, samples)
    print("conflicts")
    for path in pairs:
        found, false_alarms, missed = scoring.score_conflicts(scoring.rows(path))
        print(f"  {path.name}: precision {found}/{found + false_alarms}, recall {found}/{found + missed}")


if __name__ == "__main__":
    main()
