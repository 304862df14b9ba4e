"""The grouping figures of docs/benchmarks.md, through the API and importers with the default model."""

from collections import Counter
from itertools import combinations

import pytest
from django.core.management import call_command

from rules_app.background import Curator
from rules_app.language.embedding_models import DEFAULT_MODEL
from rules_app.patterns.services import FALLBACK_NOTE
from tests.rules_app.language import scoring
from thrice.core import workspace


@pytest.fixture
def curate(api, samples, settings, tmp_path):
    scoring.MODEL_CACHE.mkdir(exist_ok=True)
    (tmp_path / "models").symlink_to(scoring.MODEL_CACHE)
    settings.THRICE_HOME = tmp_path

    def curate():
        Curator(DEFAULT_MODEL).catch_up()
        if why := workspace.get(FALLBACK_NOTE):
            pytest.skip(why)
        return [api.get(f"/patterns/{pattern['id']}") for pattern in api.items("/patterns?limit=500")]

    return curate


def test_corrections_are_grouped_and_no_opposing_note_supports_its_lesson(api, samples, report, curate):
    labels = {}
    for number, row in enumerate(scoring.rows(samples / "corrections.jsonl")):
        api.post(f"/runs/{report(task_key=str(number))['id']}/corrections", note=row["note"])
        labels[str(number)] = row["lesson"]
    groups = [pattern["task_keys"] for pattern in curate()]
    paired = [(labels[a], labels[b]) for keys in groups for a, b in combinations(keys, 2)]
    right, wanted = (sum(a == b for a, b in pairs) for pairs in (paired, combinations(labels.values(), 2)))
    print(f"precision {right}/{len(paired)}, recall {right}/{wanted}")
    assert right / len(paired) >= 0.85
    assert right / wanted >= 0.70
    assert not [(a, b) for a, b in paired if a == f"against-{b}" or b == f"against-{a}"]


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
    for number, row in enumerate(scoring.rows(samples / "rule-pairs.jsonl")):
        labels[f"agent-{number}"] = row["label"]
        for side in "ab":
            api.post("/rules", text=row[side], agent=f"agent-{number}")
    curate()
    conflicts = Counter(labels[row["older"]["agent"]] for row in api.items("/conflicts"))
    copies = Counter(labels[row["rule"]["agent"]] for row in api.items("/prune"))
    print(f"conflicts {conflicts}, offered as copies {copies}")
    assert (set(conflicts), set(copies)) == ({"contradiction"}, {"paraphrase"})
    assert conflicts["contradiction"] >= 9
