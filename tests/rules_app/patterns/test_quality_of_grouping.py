"""The grouping figures of docs/benchmarks.md, through the API and importers with the default model."""

from collections import Counter

import pytest
from django.core.management import call_command

from rules_app.patterns.curator import Curator
from tests.rules_app.language import scoring as labelled
from tests.rules_app.patterns import scoring


@pytest.mark.parametrize("one_by_one", [False, True])
def test_real_review_notes_are_grouped_by_lesson(api, samples, by_meaning, one_by_one):
    rows = labelled.rows(samples / "review-notes.jsonl")
    score = scoring.score(api, rows, by_meaning, orders=1 if one_by_one else 3, one_by_one=one_by_one)
    assert score.precision >= 0.85
    assert score.recall >= 0.40
    assert score.sound >= 0.8 * score.ready > 0


def test_corrections_are_grouped_and_no_opposing_note_supports_its_lesson(api, samples, by_meaning):
    score = scoring.score(api, labelled.rows(samples / "corrections.jsonl"), by_meaning, orders=2)
    assert score.precision >= 0.85
    assert score.recall >= 0.70
    assert score.mixed == 0


def test_ngrams_favour_precision(api, samples):
    score = scoring.score(
        api, labelled.rows(samples / "corrections.jsonl"), Curator("none").catch_up, orders=2
    )
    assert score.precision >= 0.85
    assert score.recall >= 0.35
    assert score.mixed == 0


@pytest.mark.parametrize(
    ("name", "recall"),
    [
        ("corrections-held-out", 0.7),
        ("corrections-tuning", 0.7),
        ("reports-airline", 0.45),
        ("reports-operations", 0.45),
    ],
)
def test_the_projects_own_notes_are_grouped(api, by_meaning, name, recall):
    score = scoring.score(api, labelled.rows(labelled.DATA / f"{name}.jsonl"), by_meaning, orders=1)
    assert score.precision >= 0.85
    assert score.recall >= recall


def test_two_lessons_on_one_topic_are_seldom_one_pattern(api, by_meaning):
    pairs = labelled.rows(labelled.DATA / "same-topic.jsonl")
    grouped = [scoring.grouped(api, [pair["a"], pair["b"]], by_meaning, one_by_one=False) for pair in pairs]
    assert sum(max(map(len, groups)) > 1 for groups in grouped) <= 2


def test_the_desklamp_lesson_is_one_ready_pattern_and_retries_count_once(api, samples, curate):
    call_command("import", "runs", str(samples / "runs/alfworld-reflexion"), agent="alfworld")
    found = curate()
    [lamp] = [pattern for pattern in found if "desklamp" in pattern["text"]]
    tasks = set(lamp["task_keys"])
    assert (lamp["status"], len(tasks & scoring.DESKLAMP_TASKS) >= 6) == ("ready", True)
    assert len(tasks - scoring.DESKLAMP_TASKS) <= 2
    [(run, most)] = Counter(row["run_id"] for row in api.items("/reflections?limit=500")).most_common(1)
    own = [[piece for piece in pattern["evidence"] if piece["run_id"] == run] for pattern in found]
    assert (most, max(map(len, own)) > 1) == (14, True)
    assert max(sum(not piece["not_counted_because"] for piece in pieces) for pieces in own) == 1


def test_tau_bench_yields_patterns_with_no_model(samples, curate):
    call_command("import", "runs", str(samples / "runs/tau-bench-airline.json"), agent="airline")
    drafts = " ".join(pattern["text"] for pattern in curate() if pattern["status"] == "ready")
    assert "the error “payment amount does not add up" in drafts
    assert "the error “not enough seats" in drafts


def test_rule_pairs_raise_no_false_alarm_and_no_contradiction_passes_for_a_copy(api, samples, curate):
    labels = {}
    for number, row in enumerate(labelled.rows(samples / "rule-pairs.jsonl")):
        labels[f"agent-{number}"] = row["label"]
        for side in "ab":
            api.post("/rules", text=row[side], agent=f"agent-{number}")
    curate()
    conflicts = Counter(labels[row["older"]["agent"]] for row in api.items("/conflicts"))
    copies = Counter(labels[row["rule"]["agent"]] for row in api.items("/prune"))
    print(f"conflicts {conflicts}, offered as copies {copies}")
    assert (set(conflicts), set(copies)) == ({"contradiction"}, {"paraphrase"})
    assert conflicts["contradiction"] >= 9
