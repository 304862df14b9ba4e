import json

import pytest
from django.core.management import call_command
from django.db import IntegrityError, transaction

from rules_app.language.encoders import NgramEncoder, ProviderEncoder
from rules_app.models import Evidence, Pattern
from rules_app.patterns.grouping.grouper import Grouper, group_again
from runs_app.models import Run
from tests.support.clients import Api

LESSON = "Never use hashtags in a post."


@pytest.fixture
def reflect(report):
    """Reports one run for each task key, with a reflection."""

    def reflect(keys, lesson=LESSON, **fields):
        return [report(task_key=key, reflections=[lesson], **fields) for key in keys]

    return reflect


@pytest.mark.parametrize("entry_point", ["api", "page"])
def test_a_pattern_is_approved_at_three_data_points_and_not_before(api, pages, reflect, group, entry_point):
    def approve(pattern):
        path = f"/patterns/{pattern['id']}/approve"
        if entry_point == "api":
            return api.send("POST", path)
        decide = f"/inbox/items/pattern-{pattern['id']}/decide"
        return pages.submit(decide, action="approve", text=LESSON, agent="writer")

    for points, key in enumerate("ab", 1):
        reflect(key)
        [pattern] = group()
        assert (pattern["status"], pattern["data_points"]) == ("gathering", points)
        refused = approve(pattern)
        assert (refused.status_code, f"This one has {points}" in refused.text) == (409, True)
        assert api.items("/rules") == []
    reflect("c")
    [pattern] = group()
    assert (pattern["status"], pattern["task_keys"]) == ("ready", ["a", "b", "c"])
    assert [approve(pattern).status_code for _ in range(2)] == [200, 409]
    [rule] = api.items("/rules")
    assert (rule["text"], rule["agent"], rule["origin"]) == (LESSON, "writer", "learned")
    assert "at 3 data points" in pages.read(f"/rules/{rule['id']}")


def test_the_database_refuses_an_approval_under_three(reflect, group):
    reflect("ab")
    group()
    with pytest.raises(IntegrityError), transaction.atomic():
        Pattern.objects.update(status="approved", points_when_decided=2)


def test_later_evidence_joins_an_approved_pattern_and_leaves_its_wording(api, reflect, group):
    reflect("abc")
    api.post(f"/patterns/{group()[0]['id']}/approve", text="No hashtags.", agent=None)
    reflect("d", score=0)
    [pattern] = group()
    assert (pattern["status"], pattern["text"], pattern["data_points"]) == ("approved", "No hashtags.", 4)


def test_retries_and_repeats_of_one_task_are_one_data_point(pages, report, group):
    report("Write a post.", reflections=[LESSON] * 3)
    report("  write a  POST.", reflections=[LESSON])
    [pattern] = group()
    assert pattern["data_points"] == 1
    assert pages.read(f"/patterns/{pattern['id']}").count("This task is already counted.") == 3


def test_reruns_add_no_data_point(api, run_task, carry_on, group):
    run = run_task()
    for _ in range(3):
        api.post(f"/runs/{run['id']}/corrections", note=LESSON)
        run = carry_on(api.post(f"/runs/{run['id']}/rerun"))
    assert [pattern["data_points"] for pattern in group()] == [1]


def test_importing_again_adds_no_evidence(tmp_path, group):
    log = tmp_path / "env_results_trial_0.json"
    log.write_text(
        json.dumps([{"name": f"env_{n}", "memory": [LESSON], "is_success": False} for n in (1, 2)])
    )
    for _ in range(2):
        call_command("import", "runs", str(log), agent="writer")
        assert [pattern["task_keys"] for pattern in group()] == [["env_1", "env_2"]]
    assert Evidence.objects.count() == 2


def test_agents_and_lessons_are_kept_apart(reflect, group):
    reflect("ab")
    reflect("c", agent="support")
    reflect("d", "Check the refund policy before promising money.")
    found = sorted((pattern["agent"], pattern["task_keys"]) for pattern in group())
    assert found == [("support", ["c"]), ("writer", ["a", "b"]), ("writer", ["d"])]


def test_an_echo_of_a_rule_counts_only_if_a_scorer_failed_the_task(api, reflect, group):
    rule = api.post("/rules", text=LESSON)
    reflect("ab")
    reflect("c", score=0)
    [pattern] = group()
    assert pattern["task_keys"] == ["c"]
    first = api.get(f"/patterns/{pattern['id']}")["evidence"][0]
    assert f"repeats rule {rule['id']}" in first["not_counted_because"]


def test_an_echo_is_judged_by_the_rules_of_the_runs_own_time(api, reflect, group):
    reflect("a")
    rule = api.post("/rules", text=LESSON, tags=["launch"])
    reflect("b", tags=["launch"])
    reflect("c")
    api.post(f"/rules/{rule['id']}/retire")
    reflect("d", tags=["launch"])
    assert group()[0]["task_keys"] == ["a", "c", "d"]


def test_an_agent_that_proposes_a_rule_from_its_receipt_adds_no_point(api, run_task, group):
    api.post("/rules", text=LESSON)
    Api("agent").post(f"/runs/{run_task()['id']}/corrections", note=LESSON)
    assert group()[0]["data_points"] == 0


def test_an_echo_counts_once_a_person_fails_any_run_of_its_task(api, reflect, report, group):
    api.post("/rules", text=LESSON)
    first, second, _ = reflect("abc")
    api.post(f"/runs/{second['id']}/verdict", good=True)
    assert group()[0]["data_points"] == 0
    api.post(f"/runs/{first['id']}/verdict", good=False)
    api.post(f"/runs/{second['id']}/verdict", good=None)
    group()
    api.post(f"/runs/{second['id']}/corrections", note="Sign as Acme.", make_rule=True)
    group()
    assert Pattern.objects.get().data_points == 2
    api.post(f"/runs/{report(task_key='c')['id']}/verdict", good=False)
    group()
    assert len(api.items("/patterns?status=ready")) == 1


def test_a_good_verdict_takes_a_point_away_at_once(api, pages, reflect, group):
    run, *_ = reflect("abc")
    path = f"/patterns/{group()[0]['id']}"
    api.post(f"/runs/{run['id']}/verdict", good=True)
    assert (api.get(path)["status"], api.get(path)["task_keys"]) == ("gathering", ["b", "c"])
    assert "It needs 1 more data point" in pages.read(path)
    assert api.refused("POST", f"{path}/approve")[0] == 409


def test_an_outside_fault_adds_no_point_by_reflection_or_by_proposal(reflect, group):
    [run] = reflect("a")
    Run.objects.update(status="errored")
    Api("agent").post(f"/runs/{run['id']}/corrections", note=LESSON)
    assert group()[0]["data_points"] == 0


def test_opposing_evidence_is_shown_against_and_the_majority_sets_the_lesson(api, pages, reflect, group):
    reflect("x", "Never use the formal greeting.")
    reflect("ab", "Use the formal greeting.")
    [pattern] = group()
    assert pattern["text"] == "Use the formal greeting."
    assert (pattern["task_keys"], pattern["task_keys_against"]) == (["a", "b"], ["x"])
    assert "Evidence against" in pages.read(f"/patterns/{pattern['id']}")
    assert api.refused("POST", f"/patterns/{pattern['id']}/approve")[0] == 409


def test_a_rejected_pattern_is_quiet_until_three_more_points(api, reflect, group):
    reflect("abc")
    path = f"/patterns/{group()[0]['id']}"
    api.post(f"{path}/reject")
    reflect("de")
    assert group()[0]["status"] == "rejected"
    assert api.refused("POST", f"{path}/approve")[0] == 409
    reflect("f")
    assert group()[0]["status"] == "ready"


def test_a_rejection_can_be_undone_in_the_page(api, pages, reflect, group):
    reflect("abc")
    path = f"/patterns/{group()[0]['id']}"
    assert api.refused("POST", f"{path}/reopen")[0] == 409
    pages.submit(f"/inbox/items/pattern-{group()[0]['id']}/decide", action="reject")
    assert LESSON not in pages.read("/patterns")
    assert LESSON in pages.read("/patterns?status=rejected")
    pages.submit(f"{path}/reopen")
    assert api.get(path)["status"] == "ready"


@pytest.mark.parametrize(
    ("word", "notes", "other"),
    [
        (
            "ハッシュタグ",
            [
                "ハッシュタグを使わないでください。",
                "投稿にハッシュタグを使わないこと！",
                "ハッシュタグは使わないで。",
            ],
            "返金の前に注文番号を確認してください。",
        ),
        (
            "هشتگ",
            ["از هشتگ استفاده نکن.", "در پست از هشتگ استفاده نکنید.", "هرگز از هشتگ استفاده نکن!"],
            "قبل از بازپرداخت شماره سفارش را بررسی کن.",
        ),
    ],
)
def test_japanese_and_persian_are_grouped_and_searched(api, report, group, word, notes, other):
    for number, note in enumerate([*notes, other]):
        api.post(f"/runs/{report(task_key=str(number))['id']}/corrections", note=note)
    assert [pattern["data_points"] for pattern in group()] == [3, 1]
    [found] = api.items(f"/patterns?q={word}")
    assert found["text"] in notes


def test_a_change_of_encoder_rebuilds_the_vectors_so_new_evidence_still_joins(api, reflect):
    other = ProviderEncoder("other", lambda texts: NgramEncoder().encode(texts)[:, :400].tolist())
    grouper = Grouper()
    for key, encoder in zip("abc", (NgramEncoder(), other, NgramEncoder()), strict=True):
        reflect(key)
        group_again()
        grouper.group_all(encoder, lambda: True)
        assert set(Evidence.objects.values_list("encoder", flat=True)) == {encoder.name}
    assert [pattern["data_points"] for pattern in api.items("/patterns")] == [3]


def test_two_workers_take_turns_without_splitting_a_pattern(api, reflect):
    workers = [Grouper(), Grouper()]
    for turn, key in enumerate("abcd"):
        reflect(key)
        workers[turn % 2].group_all(NgramEncoder(), lambda: True)
    assert [pattern["data_points"] for pattern in api.items("/patterns")] == [4]


def test_stats_count_by_agent_and_say_what_grouping_has_not_reached(api, report, group):
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "find", "arguments": "{}"}}]}
    run = report(score=1, messages=[call], reflections=[LESSON, "Be more careful."])
    report(agent="support", score=0, reflections=[LESSON])
    api.post(f"/runs/{run['id']}/corrections", note="Sign as Acme.")
    expected = {"runs": 1, "succeeded": 1, "reflections": 2, "tool_calls": 1, "ungrouped": 3}
    assert api.get("/stats?agent=writer") == expected
    assert api.get("/stats") == expected | {"runs": 2, "reflections": 3, "ungrouped": 4}
    assert "Be more careful." not in [pattern["text"] for pattern in group()]
    assert api.get("/stats")["ungrouped"] == 0
    assert set(api.get("/stats?agent=nobody").values()) == {0}
