"""Failures that share a cause are one item."""

import html
import json
import re

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from rules_app.inbox.groups import folding, services
from rules_app.inbox.groups.folding import Failure
from rules_app.inbox.groups.services import FoldingLoop
from tests.support.clients import Pages

MISSED = "Missed a required call of refund"
UNWANTED = "Called cancel_order when it should not have"
REST = "Failures with no common cause"


def conversation(task, calls):
    messages = [{"role": "user", "content": task}]
    for name in calls:
        call = {"id": name, "function": {"name": name, "arguments": "{}"}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": name, "content": "ok"},
        ]
    return [*messages, {"role": "assistant", "content": "Done."}]


@pytest.fixture
def fail(report):
    """Reports a failure for each task key, has the worker group them, and returns their items' keys."""
    loop = FoldingLoop()

    def fail(keys, expected=(), calls=(), **fields):
        fields = {
            "output": "Done.",
            "score": 0,
            "expected_calls": [{"name": each} for each in expected],
        } | fields
        runs = [
            report(f"Task {key}.", task_key=key, messages=conversation(f"Task {key}.", calls), **fields)
            for key in keys
        ]
        loop.catch_up()
        return [f"failed-{run['id']}" for run in runs]

    return fail


@pytest.fixture
def listed(api):
    return lambda query="": [(item["title"], item["explains"]) for item in api.items(f"/inbox?{query}")]


@pytest.fixture
def key_of(api):
    return lambda title: next(item["key"] for item in api.items("/inbox") if item["title"] == title)


@pytest.fixture
def details(api, key_of):
    return lambda title: api.get(f"/inbox/groups/{key_of(title).removeprefix('group-')}")


def test_failures_are_items_of_their_own_until_three_tasks_share_a_cause(pages, fail, waiting, listed):
    singles = fail("aab", ["refund"])
    assert waiting() == singles[::-1]
    assert f'#step-2">{MISSED}</a>' in pages.read("/inbox")
    fail("c", ["refund"])
    fail("d")
    assert listed() == [(MISSED, 4), ("Task d.", 1)]


def test_grouped_runs_are_found_by_kind_by_group_and_by_search(fail, waiting, details):
    grouped, alone = fail(["x", "y", "zebra"], ["refund"]), fail("d")
    assert waiting("kind=failed") == [*alone, *grouped[::-1]]
    assert waiting(f"group={details(MISSED)['id']}") == grouped[::-1]
    assert waiting("q=zebra") == grouped[2:]


def test_approving_makes_a_rule_and_undoing_brings_the_group_back(
    api, reviewer, fail, listed, key_of, waiting, last_decision
):
    fail("abc", ["refund"])
    key, text = key_of(MISSED), "Call refund before you say that it is done."
    assert reviewer.decide(key, "approve", text=text, category="Money", tags=["eu"]) == ""
    [rule] = api.items("/rules?status=active")
    assert [rule[name] for name in ("text", "agent", "category", "tags")] == [text, "writer", "Money", ["eu"]]
    assert last_decision()["summary"] == f"Rule {rule['id']} is active. That settles 3 failed runs."
    assert (waiting(), waiting("kind=failed")) == ([], [])
    assert api.items("/agents/writer/failures")[0]["rule_id"] == rule["id"]
    assert "already approved" in reviewer.decide(key, "reject")
    assert reviewer.undo(last_decision()) == ""
    assert (listed(), waiting(), api.items("/rules?status=active")) == ([(MISSED, 3)], [key], [])


def test_a_rule_settles_its_runs_in_other_groups_and_dismissing_does_not(
    reviewer, fail, listed, key_of, last_decision
):
    fail("ab", ["refund"], ["cancel_order"])
    fail("cde", ["refund"])
    fail("f", [], ["cancel_order"])
    assert listed() == [(MISSED, 5), (UNWANTED, 3)]
    assert reviewer.decide(key_of(MISSED), "approve") == ""
    assert listed() == [(UNWANTED, 1)]
    reviewer.undo(last_decision())
    assert reviewer.decide(key_of(MISSED), "reject") == ""
    assert listed() == [(UNWANTED, 3)]
    assert last_decision()["message"].endswith(f"of 5 failed runs. “{MISSED}”")


def test_later_failures_come_back_and_strengthen_the_rule(api, pages, fail, listed, key_of, details, active):
    fail("abc", ["refund"])
    draft = details(MISSED)["draft"]
    api.post(f"/inbox/items/{key_of(MISSED)}/decide", action="approve")
    fail("d", ["refund"])
    assert listed() == [("Task d.", 1)]
    fail("ef", ["refund"])
    assert listed() == [(MISSED, 3)]
    assert "in spite of" in pages.read(f"/inbox?item={key_of(MISSED)}")
    decision = api.post(f"/inbox/items/{key_of(MISSED)}/decide", action="approve")
    assert decision["summary"].startswith("Strengthened rule")
    assert (listed(), active()) == ([], [draft])


def test_undoing_joins_a_group_with_the_one_that_followed_it(api, fail, listed, key_of):
    fail("abc", ["refund"])
    decision = api.post(f"/inbox/items/{key_of(MISSED)}/decide", action="reject")
    fail("defg", ["refund"])
    assert listed() == [(MISSED, 4)]
    api.post(f"/inbox/decisions/{decision['id']}/undo")
    assert listed() == [(MISSED, 7)]


def test_a_rule_from_the_agents_page_settles_the_group(api, pages, fail, listed, last_decision):
    fail("abc", ["refund"])
    pages.submit("/agents/writer/failures/remedy", kind="missing_call", subject="refund", text="Call refund.")
    assert listed() == []
    api.post(f"/inbox/decisions/{last_decision()['id']}/undo")
    assert listed() == [(MISSED, 3)]


def test_failures_of_an_enforced_check_are_one_item(api, fail, listed, key_of):
    check = {"kind": "forbid_words", "value": ["done"]}
    rule = api.post("/rules", text="Never say done.", check=check, enforce=True)
    fail("abc", score=None)
    [(title, explains)] = listed()
    assert (title, explains) == (f"Broke rule {rule['id']}: Never say done.", 3)
    decision = api.post(f"/inbox/items/{key_of(title)}/decide", action="approve")
    assert decision["summary"] == f"Strengthened rule {rule['id']}. That settles 3 failed runs."


def test_many_failures_with_no_common_cause_are_one_item_that_makes_no_rule(
    reviewer, fail, listed, key_of, waiting
):
    runs = fail("abcdefghij")
    assert len(listed()) == 10
    runs += fail("k")
    assert listed() == [(REST, 1)]
    assert "no common cause" in reviewer.decide(key_of(REST), "approve")
    assert reviewer.decide_all(runs[:8], "bad") == ""
    assert waiting() == runs[:7:-1]


def test_a_run_that_someone_has_taken_up_stays_an_item(api, fail, listed):
    Pages("reviewer", "rita")
    api.post("/inbox/assign", items=fail("a", ["refund"]), assignee="rita")
    fail("bcd", ["refund"])
    assert listed() == [(MISSED, 3), ("Task a.", 1)]


def test_a_snoozed_group_takes_its_runs_with_it(reviewer, fail, listed, key_of):
    fail("abc", ["refund"])
    assert reviewer.snooze([key_of(MISSED)], 1) == ""
    assert (listed(), listed("snoozed=true")) == ([], [(MISSED, 3)])


def test_a_group_shows_different_tasks_and_n_goes_through_them(pages, fail, details, key_of):
    runs = [int(key.removeprefix("failed-")) for key in fail("abcbc", [], ["cancel_order"])]
    wanted = [(runs[4], 2), (runs[3], 2), (runs[0], 2)]
    assert [(each["run_id"], each["step"]) for each in details(UNWANTED)["examples"]] == wanted
    link = re.search(r'href="(/runs/\d+\?step=2[^"#]*)', pages.read(f"/inbox?item={key_of(UNWANTED)}"))[1]
    query = html.unescape(link).partition("?")[2]
    following = [pages.client.get(f"/runs/{run}/next?{query}").url.partition("&")[0] for run, _ in wanted[:2]]
    assert following == [f"/runs/{run}?step=2" for run, _ in wanted[1:]]


def test_after_a_decision_the_page_opens_the_group_that_is_largest_by_then(pages, fail, key_of):
    fail("abcd", ["refund"], ["cancel_order"], score=0)
    fail("efghij", ["refund"])
    fail("kl", [], ["cancel_order"])
    fail("mno", ["mail"])
    onward = re.search(r'decide">.*?name="next" value="([^"]+)"', pages.read("/inbox"))[1]
    pages.submit(f"/inbox/items/{key_of(MISSED)}/decide", action="approve")
    assert pages.client.get(onward).context["group"].label == "Missed a required call of mail"


def test_only_a_curator_decides_a_group(entry_point, fail, key_of):
    fail("abc", ["refund"])
    assert "cannot review runs" in entry_point("operator").decide(key_of(MISSED), "reject")


def test_the_bookmark_hides_no_failure_that_is_in_no_group(monkeypatch, fail, waiting):
    monkeypatch.setattr(services, "_PAST_BOOKMARK", 1)
    older = fail("z", agent="other")
    fail("abcd", ["refund"])
    assert waiting()[1:] == older


def test_an_import_is_grouped_before_any_worker_runs(api, listed, tmp_path):
    records = [
        {
            "task_key": key,
            "messages": conversation(key, []),
            "score": 0,
            "expected_calls": [{"name": "refund"}],
        }
        for key in "abc"
    ]
    (tmp_path / "runs.json").write_text(json.dumps(records))
    call_command("import", "runs", str(tmp_path / "runs.json"), "--agent", "writer")
    assert listed() == [(MISSED, 3)]


def test_tau_bench_gives_a_short_inbox(api, samples, listed):
    call_command("import", "runs", str(samples / "runs/tau-bench-airline.json"), "--agent", "airline")
    items = api.items("/inbox")
    assert {item["kind"] for item in items} == {"group"}
    assert len(items) <= 15
    assert ("Called cancel_reservation when it should not have", 22) in listed()[:5]
    runs = {run["key"] for item in items for run in api.items(f"/inbox?group={item['id']}")}
    assert len(runs) == 116


CAUSES = st.sets(st.sampled_from([("missing_call", name) for name in "abcd"]))
FAILURES = st.lists(
    st.tuples(st.sampled_from("tuvwx"), CAUSES, CAUSES, st.booleans(), st.booleans()), max_size=30
)


@given(FAILURES, CAUSES)
def test_folding_is_stable_and_leaves_few_failures_alone(rows, listed):
    failures = [Failure(run, *row) for run, row in enumerate(rows)]
    groups = folding.fold(failures, listed)
    assert folding.fold(failures, groups.keys()) == groups
    for cause in groups.keys() - {folding.REST, folding.ACCOUNTED_FOR}:
        assert all(cause in each.causes and cause not in each.dismissed for each in groups[cause])
    grouped = {each.run for some in groups.values() for each in some}
    alone = [each for each in failures if each.run not in grouped and not each.dismissed]
    assert len(alone) <= (folding.FEW if len(failures) > folding.CROWD else folding.CROWD)
