import pytest

from rules_app.checks.services import check_waiting
from rules_app.rollouts.services import note_verdicts
from tests.support.clients import Api, Pages, section


@pytest.fixture
def both(keys, work):
    """Does 20 tasks on each side in turn, and gives their runs as pairs."""

    def both(given=None, held=None):
        pairs = zip(keys(20, given_at=50), keys(20, held_at=50), strict=True)
        return [(work(one, **(given or {})), work(other, **(held or {}))) for one, other in pairs]

    return both


def measure(comparison, name):
    return next(each for each in comparison["measures"] if each["name"] == name)


def means(comparison, name):
    return tuple(measure(comparison, name)[side]["mean"] for side in ("with_rule", "without_rule"))


def card(pages, rule):
    return section(pages.read(f"/rules/{rule['id']}"), "rollout")


def test_a_clear_result_reaches_the_inbox_and_giving_it_to_all_can_be_undone(
    api, pages, rule, both, compared
):
    assert "Not clear yet" in card(pages, rule)
    both({"score": 1}, {"score": 0})
    low, high = measure(compared(), "Success")["interval"]
    assert (compared()["verdict"], means(compared(), "Success")) == ("helps", (1, 0))
    assert 0 < low < high == 1
    assert "Tasks go better" in card(pages, rule)
    assert "Give it to all tasks" in card(pages, rule)
    assert "Give it to all" not in card(Pages("viewer"), rule)
    note_verdicts()
    [item] = api.items("/inbox?kind=rollout")
    assert item["title"] == "It helps: Never use hashtags."
    assert "Give it to all tasks" in pages.read(f"/inbox?item={item['key']}")
    decision = api.post(f"/inbox/items/{item['key']}/decide", action="approve")
    assert (api.get(f"/rules/{rule['id']}")["share"], api.items("/inbox?kind=rollout")) == (100, [])
    assert compared()["ended_at"]
    assert "Give it to all" not in card(pages, rule)
    api.post(f"/inbox/decisions/{decision['id']}/undo")
    assert (compared()["share"], compared()["ended_at"], compared()["verdict"]) == (50, None, "helps")


def test_a_rule_that_hurts_is_retired_or_let_go_on(api, rule, both):
    both({"score": 0}, {"score": 1})
    note_verdicts()
    [item] = api.items("/inbox?kind=rollout")
    assert Api("operator").refused("POST", f"/inbox/items/{item['key']}/decide", action="approve")[0] == 403
    api.post(f"/inbox/items/{item['key']}/decide", action="reject")
    note_verdicts()
    assert api.items("/inbox?kind=rollout") == []
    api.post(f"/inbox/items/{item['key']}/decide", action="approve")
    assert api.get(f"/rules/{rule['id']}")["status"] == "retired"
    assert api.refused("POST", f"/inbox/items/{item['key']}/decide", action="all")[0] == 409


def test_many_runs_of_few_tasks_prove_nothing(keys, work, compared):
    for _ in range(6):
        for one, other in zip(keys(5, given_at=50), keys(5, held_at=50), strict=True):
            work(one, score=1), work(other, score=0)
    assert (compared()["verdict"], compared()["with_rule"]["tasks"], compared()["with_rule"]["runs"]) == (
        "unclear",
        5,
        30,
    )


def test_the_rules_own_check_fails_no_run_of_the_comparison(api, both, compared):
    same = {"output": "A post. #new", "score": 1}
    runs = both(same, same)
    check_waiting()
    assert [each["status"] for each in runs[0]] == ["failed", "succeeded"]
    assert (compared()["verdict"], means(compared(), "Success")) == ("unclear", (1, 1))
    assert [compared()[side]["checked"] for side in ("with_rule", "without_rule")] == [20, 20]
    api.post(f"/runs/{runs[0][0]['id']}/verdict", good=False)
    assert means(compared(), "Success") == (0.95, 1)


def test_runs_with_no_score_have_no_result_even_if_the_check_failed_them(both, compared):
    both({"output": "#new"}, {"output": "#new"})
    assert means(compared(), "Success") == (None, None)


def test_feedback_is_compared_among_the_tasks_that_have_it_and_its_latest_thumb_stands(api, both, compared):
    runs = both()
    for given, held in runs[:8]:
        for run, good in ((given, False), (given, True), (held, True)):
            api.post("/feedback", run=run["id"], good=good)
    api.post("/feedback", run=runs[0][1]["id"], good=False)
    assert means(compared(), "Thumbs up") == (1, 7 / 8)
    assert (measure(compared(), "Thumbs up")["with_rule"]["tasks"], compared()["verdict"]) == (8, "unclear")


def test_an_outcome_can_be_better_lower_and_measures_can_disagree(api, pages, rule, both, compared):
    for number, (given, held) in enumerate(both({"score": 1}, {"score": 0})):
        for run, value in ((given, 1), (given, 500 + number % 3), (held, 100 - number % 3)):
            api.post(f"/runs/{run['id']}/outcomes", metric="seconds", value=value)
    assert [measure(compared(), "seconds")[side]["median"] for side in ("with_rule", "without_rule")] == [
        501,
        99,
    ]
    assert (measure(compared(), "seconds")["verdict"], compared()["verdict"]) == ("helps", "helps")
    api.put("/metrics/seconds", lower_is_better=True)
    assert (measure(compared(), "seconds")["verdict"], compared()["verdict"]) == ("hurts", "mixed")
    assert "Lower is better" in card(pages, rule)
    note_verdicts()
    [item] = api.items("/inbox?kind=rollout")
    assert api.refused("POST", f"/inbox/items/{item['key']}/decide", action="approve")[0] == 409


def test_a_result_that_only_one_side_has_is_pointed_out_and_decides_nothing(api, both, compared):
    for given, _ in both():
        api.post(f"/runs/{given['id']}/outcomes", metric="likes", value=5)
    likes = measure(compared(), "likes")
    assert (likes["uneven"], likes["interval"], compared()["verdict"]) == (True, None, "unclear")


def test_an_edit_of_what_the_rule_says_starts_again_and_other_edits_do_not(
    api, rule, work, context, report, keys, compared
):
    one, other = keys(2, given_at=50)
    work(one)
    late = context(task_key=other)["receipt"]
    api.patch(f"/rules/{rule['id']}", category="Style", pinned=True, share=60)
    assert (compared()["since_version"], compared()["with_rule"]["tasks"]) == (1, 1)
    api.patch(f"/rules/{rule['id']}", text="Use no hashtags at all.")
    report(task_key=other, receipt=late)
    assert (compared()["since_version"], compared()["with_rule"]["tasks"]) == (3, 0)
    assert [each["reason"] for each in compared()["left_out"]] == ["stale_receipt"]


def test_a_large_rollout_does_not_hold_up_the_rules_page(pages, rule, work, given_key, monkeypatch):
    monkeypatch.setattr("rules_app.rollouts.selectors._LARGE", 1)
    work(given_key), work(given_key)
    assert "Comparing its two sides" in card(pages, rule)
    assert "With it1 task" in section(pages.read(f"/rules/{rule['id']}/rollout/card"), "rollout")
