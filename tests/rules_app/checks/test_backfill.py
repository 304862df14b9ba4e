"""Imported runs are scored, whichever came first, and nothing is held against the rule or the run."""

import json
from collections import Counter

import pytest
from django.core.management import call_command

from rules_app.checks.tasks import check_reported_runs
from rules_app.models import Backfill, CheckResult, Unchecked

NEVER_CANCEL = {"kind": "tool_never", "value": "cancel"}


@pytest.fixture
def imported(db, tmp_path, monkeypatch):
    monkeypatch.setattr("rules_app.checks.backfill._BATCH", 2)

    def imported(*calls, agent="shop"):
        rows = [
            {
                "id": number,
                "score": 1,
                "messages": [
                    {"role": "user", "content": f"Help with {number}."},
                    {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": name}}]},
                    {"role": "tool", "tool_call_id": "c", "content": result},
                    {"role": "assistant", "content": "Done."},
                ],
            }
            for number, (name, result) in enumerate(calls)
        ]
        (tmp_path / "runs.json").write_text(json.dumps(rows))
        call_command("import", "runs", str(tmp_path / "runs.json"), agent=agent)
        check_reported_runs()

    return imported


def broke(api, rule):
    check_reported_runs()
    return sorted(run["task"] for run in api.items(f"/runs?broke={rule['id']}"))


@pytest.mark.parametrize("rule_first", [True, False])
def test_they_are_found_by_the_rule_and_count_for_nothing(api, pages, imported, rule_first):
    calls = [
        ("cancel", "Done."),
        ("look", "Ok."),
        ("cancel", "Error: too late."),
        ("look", "Ok."),
        ("look", ""),
    ]
    if not rule_first:
        imported(*calls)
    rule = api.post("/rules", text="Never cancel.", check=NEVER_CANCEL, enforce=True, agent="shop")
    for agent in ("shop", "shop", "other"):
        imported(*calls, agent=agent)
    assert broke(api, rule) == ["Help with 0.", "Help with 2."]
    assert {run["status"] for run in api.items("/runs")} == {"succeeded"}
    assert (CheckResult.objects.count(), Backfill.objects.count()) == (5, 0)
    assert {row["kind"]: row["runs"] for row in api.items("/agents/shop/failures")}["rule"] == 2
    record = api.get(f"/rules/{rule['id']}/obedience")
    assert (record["broken"], record["obeyed"], record["weeks"][-1]["broken"]) == (0, 0, 0)
    assert "2 imported runs" in pages.read(f"/rules/{rule['id']}")
    [run, _] = api.items(f"/runs?broke={rule['id']}")
    assert [(each["step"], each["call"], each["counted"]) for each in run["checks"]] == [(2, 1, False)]
    assert f"Broke rule {rule['id']}" in pages.read(f"/runs/{run['id']}")
    assert api.items("/inbox") == []


def test_they_follow_the_rule_as_it_changes(api, imported):
    imported(("cancel", "Done."), ("look", "Ok."))
    rule = api.post("/rules", text="Never cancel.", check=NEVER_CANCEL, status="draft")
    assert broke(api, rule) == []
    api.post(f"/rules/{rule['id']}/activate")
    assert broke(api, rule) == ["Help with 0."]
    api.patch(f"/rules/{rule['id']}", check=NEVER_CANCEL | {"value": "look"})
    assert broke(api, rule) == ["Help with 1."]
    api.patch(f"/rules/{rule['id']}", tags=["refunds"])
    assert broke(api, rule) == []


def test_no_judge_is_asked(api, imported, review_model, model):
    api.post("/rules", text="Be polite.", check={"kind": "judge", "value": "Is it polite?"}, enforce=True)
    imported(("look", "Ok."))
    assert (model.requests, CheckResult.objects.count(), Unchecked.objects.count()) == ([], 0, 0)


def test_a_result_that_was_stored_without_its_steps_is_still_marked(api, pages, imported):
    rule = api.post("/rules", text="Never cancel.", check=NEVER_CANCEL)
    imported(("cancel", "Done."))
    CheckResult.objects.update(places=None)
    assert f"Broke rule {rule['id']}" in pages.read(f"/runs/{CheckResult.objects.get().run_id}")


def test_the_airline_conditions_flag_the_published_counts(api, samples):
    call_command("import", "runs", str(samples / "runs/tau-bench-airline.json"), agent="airline")
    lines = [*map(json.loads, (samples / "airline-conditions.jsonl").read_text().splitlines())]
    rules = [api.post("/rules", text=line["text"], check=line["check"], enforce=True) for line in lines]
    check_reported_runs()
    for line, rule in zip(lines, rules, strict=True):
        found = Counter(run["status"] for run in api.items(f"/runs?broke={rule['id']}"))
        assert (found["failed"], found["succeeded"]) == (line["flags_failed"], line["flags_succeeded"])
    assert api.get("/stats")["succeeded"] == 84
