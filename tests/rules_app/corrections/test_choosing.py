"""Saying that a note is the same as a pattern or a rule, or that it is new."""

import pytest

from tests.support.clients import Api

NOTE = "Never use hashtags."
OTHER_WORDS = "It ended on #launch again"
PAGES = pytest.mark.parametrize("entry_point", ["run page", "inbox page"], indirect=True)


@pytest.fixture
def pattern(api, report, group):
    api.post(f"/runs/{report('First')['id']}/corrections", note=NOTE)
    return group()[0]["id"]


def test_the_nearest_patterns_and_rules_appear_with_dots_and_status(api, pages, report, pattern):
    rule = api.post("/rules", text="Never use hashtags in a post.")["id"]
    shown = pages.submit(f"/runs/{report()['id']}/correct/preview", note="Do not use hashtags").text
    for part in (
        f'value="pattern:{pattern}"',
        f'value="rule:{rule}"',
        'value="new"',
        "1 data point",
        "Gathering",
    ):
        assert part in shown


def test_a_rule_that_says_the_opposite_is_shown_but_cannot_be_chosen(api, pages, report):
    api.post("/rules", text=NOTE)
    shown = pages.submit(f"/runs/{report()['id']}/correct/preview", note="Always use hashtags.").text
    assert (NOTE in shown, 'value="rule:' in shown) == (True, False)


def test_a_choice_stays_in_sight_when_the_note_moves_away_from_it(pages, report, pattern):
    path = f"/runs/{report()['id']}/correct/preview"
    assert NOTE not in pages.submit(path, note="Sign as Acme.").text
    assert NOTE in pages.submit(path, note="Sign as Acme.", same_as=f"pattern:{pattern}").text


def test_same_as_a_pattern_counts_at_once_whatever_the_wording(entry_point, pattern, group):
    assert f"It joined pattern {pattern}, which has 2 of 3" in entry_point.correct(
        OTHER_WORDS, pattern=pattern
    )
    assert (entry_point.saved["pattern_id"], [each["data_points"] for each in group()]) == (pattern, [2])


def test_new_starts_a_pattern_of_its_own(entry_point, pattern):
    assert "It started pattern" in entry_point.correct(OTHER_WORDS, pattern="new")
    assert entry_point.saved["pattern_id"] not in (pattern, None)


def test_with_no_choice_nothing_is_claimed_until_a_worker_has_grouped_it(
    entry_point, api, pages, pattern, group
):
    assert "It is in no pattern yet" in entry_point.correct(NOTE)
    assert entry_point.saved["pattern_id"] is None
    progress = f"/runs/corrections/{entry_point.saved['id']}/progress?seen=000"
    assert progress in pages.read(f"/runs/{entry_point.saved['run_id']}")
    assert pages.client.get(progress).status_code == 204
    group()
    news = pages.read(progress)
    assert (f"Pattern {pattern}" in news, "hx-get" in news) == (True, False)
    assert api.items(f"/runs/{entry_point.saved['run_id']}/corrections")[0]["pattern_id"] == pattern


def test_a_pattern_that_is_gone_saves_nothing(entry_point):
    assert "There is no pattern 99" in entry_point.correct(NOTE, pattern=99)
    assert entry_point.saved is None


def test_same_as_a_rule_strengthens_it(entry_point, api, active):
    rule = api.post("/rules", text=NOTE)["id"]
    assert f"strengthens rule {rule}" in entry_point.correct(OTHER_WORDS, make_rule=True, rule=rule)
    assert (entry_point.saved["rule_id"], active()) == (rule, [NOTE])


@pytest.mark.parametrize("entry_point", ["run page", "inbox page", "inbox API"], indirect=True)
def test_no_rule_is_strengthened_once_the_box_is_unticked(entry_point, api):
    entry_point.correct(NOTE, rule=api.post("/rules", text=NOTE)["id"])
    assert entry_point.saved["rule_id"] is None


def test_an_active_rule_is_never_made_twice(entry_point, api, active):
    rule = api.post("/rules", text=NOTE)["id"]
    assert f"Rule {rule} already says this" in entry_point.correct("never  use Hashtags", make_rule=True)
    assert (entry_point.saved["rule_id"], active()) == (rule, [NOTE])


@pytest.mark.parametrize("other", [{"agent": "other"}, {"tags": ["x"]}, {"expires_on": "2020-01-01"}])
def test_a_rule_that_would_not_apply_is_no_duplicate(api, report, other):
    rule = api.post("/rules", text=NOTE, **other)["id"]
    assert api.post(f"/runs/{report()['id']}/corrections", note=NOTE, make_rule=True)["rule_id"] != rule


@pytest.mark.parametrize("entry_point", ["inbox page", "inbox API"], indirect=True)
def test_undoing_keeps_the_rule_that_was_there_and_takes_the_data_point_back(
    entry_point, api, active, pattern, group
):
    api.post("/rules", text="Sign as Acme.")
    entry_point.correct("Sign as Acme.", make_rule=True)
    entry_point.correct(OTHER_WORDS, pattern=pattern)
    for decision in api.items("/inbox/decisions"):
        api.post(f"/inbox/decisions/{decision['id']}/undo")
    assert (active(), group()[0]["data_points"]) == (["Sign as Acme."], 1)


@PAGES
def test_choosing_a_pattern_outranks_the_box_that_is_ticked_by_default(entry_point, pattern, active):
    entry_point.correct(NOTE, make_rule=True, pattern=pattern)
    assert (entry_point.saved["pattern_id"], active()) == (pattern, [])


def test_the_api_refuses_a_rule_and_a_pattern_at_once_and_an_agents_choice(api, report, pattern):
    path = f"/runs/{report()['id']}/corrections"
    assert api.refused("POST", path, note=NOTE, make_rule=True, pattern=pattern)[0] == 422
    for choice in ({"pattern": pattern}, {"pattern": "new"}, {"rule_text": NOTE}):
        assert Api("agent").refused("POST", path, note=NOTE, **choice)[0] == 403
    assert api.items(path) == []
