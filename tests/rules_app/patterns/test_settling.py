"""A reviewer takes points out, adds near misses, moves and merges, and can undo each."""

import pytest

from rules_app.models import Evidence, NearMiss
from rules_app.patterns import selectors
from rules_app.patterns.grouping import grouper
from tests.support.clients import Api, Pages

USE, NEVER = "Use emoji.", "Never use emoji."
HASHTAGS, SIGN = "Never use hashtags in a post.", "Sign as Acme."
FARES = "Look up the fare rules and the refund policy of the ticket."


def seats(patterns):
    return [(each["id"], each["task_keys"], each["task_keys_against"]) for each in patterns]


@pytest.fixture
def undo(api):
    return lambda done: api.post(f"/inbox/decisions/{done['decision_id']}/undo")


@pytest.fixture
def two(correct, group, in_full):
    correct(HASHTAGS, "abc")
    correct(SIGN, "de")
    group()
    return in_full()


@pytest.mark.parametrize("how", ["move", "merge"])
def test_an_opposite_counts_against_the_pattern_that_it_is_taken_to(api, correct, group, in_full, how):
    correct(USE, "ab")
    [use] = group()
    correct(NEVER, "c")
    group()
    piece = in_full()[0]["evidence"][-1]["id"]
    never = api.post(f"/patterns/{use['id']}/move", evidence=[piece])
    assert never["task_keys"] == ["c"]
    body = {"evidence": [piece]} if how == "move" else {}
    api.post(f"/patterns/{never['id']}/{how}", target=use["id"], **body)
    assert seats(group()) == [(use["id"], ["a", "b"], ["c"])]


def test_evidence_against_one_pattern_supports_the_one_that_agrees_with_it(api, correct, group, in_full):
    correct(USE, "ab")
    correct(NEVER, "cd")
    group()
    [use] = in_full()
    first, second = (piece["id"] for piece in use["evidence"] if piece["opposes"])
    never = api.post(f"/patterns/{use['id']}/move", evidence=[first])
    assert api.post(f"/patterns/{use['id']}/move", evidence=[second], target=never["id"])["task_keys"] == [
        "c",
        "d",
    ]


def test_a_correction_that_is_put_with_its_opposite_counts_against_it(correct, group):
    correct(USE, "ab")
    [use] = group()
    correct(NEVER, "c", pattern=use["id"])
    assert seats(group()) == [(use["id"], ["a", "b"], ["c"])]


def test_a_point_that_is_taken_out_stays_out_until_that_is_undone(api, pages, two, group):
    before, address = seats(two), f"/patterns/{two[0]['id']}"
    shown = pages.submit(f"{address}/regroup", next=address, take_out=two[0]["evidence"][1]["id"])
    assert "has 2 of 3 data points" in shown.text
    assert [each["task_keys"] for each in group()] == [["a", "c"], ["d", "e"], ["b"]]
    assert api.get(address)["near_misses"] == []
    pages.submit(f"/inbox/decisions/{api.items('/inbox/decisions')[0]['id']}/undo")
    assert seats(group()) == before


def test_a_merge_leaves_a_redirect_and_undoing_it_brings_back_the_pattern_and_its_comments(
    api, pages, two, group, undo
):
    target, source = (each["id"] for each in two)
    for pk in (source, target):
        api.post(f"/inbox/items/pattern-{pk}/comments", text=f"About number {pk}")
    merged = api.post(f"/patterns/{source}/merge", target=target)
    assert pages.client.get(f"/patterns/{source}")["Location"] == f"/patterns/{target}"
    moved = api.send("GET", f"/patterns/{source}")
    assert (moved.status_code, moved["Location"]) == (307, f"/api/v1/patterns/{target}")
    assert api.refused("POST", f"/patterns/{source}/approve") == (
        409,
        f"Pattern {source} has been merged into pattern {target}.",
    )
    assert pages.read(f"/patterns/{target}").count("About number") == 2
    undo(merged)
    assert [(each["id"], each["text"], each["data_points"]) for each in group()] == [
        (target, HASHTAGS, 3),
        (source, SIGN, 2),
    ]
    for pk in (source, target):
        assert pages.read(f"/patterns/{pk}").count("About number") == 1


def test_moving_all_the_evidence_keeps_the_comments_too(api, pages, two):
    target, source = two
    api.post(f"/inbox/items/pattern-{source['id']}/comments", text="Ask the brand team.")
    everything = [piece["id"] for piece in source["evidence"]]
    api.post(f"/patterns/{source['id']}/move", evidence=everything, target=target["id"])
    assert "Ask the brand team." in pages.client.get(f"/patterns/{source['id']}", follow=True).text


def test_a_merge_that_an_approval_rests_on_cannot_be_undone(api, two):
    merged = api.post(f"/patterns/{two[0]['id']}/merge", target=two[1]["id"])
    api.post(f"/patterns/{merged['id']}/approve")
    status, why = api.refused("POST", f"/inbox/decisions/{merged['decision_id']}/undo")
    assert (status, "has been decided on since" in why) == (409, True)


def test_moves_are_undone_in_turn(api, two, group, undo):
    first = api.post(f"/patterns/{two[0]['id']}/move", evidence=[two[0]["evidence"][0]["id"]])
    second = api.post(f"/patterns/{first['id']}/merge", target=two[1]["id"])
    assert api.refused("POST", f"/inbox/decisions/{first['decision_id']}/undo")[0] == 409
    undo(second)
    undo(first)
    assert seats(group()) == seats(two)


def test_the_places_to_move_to_show_their_status(api, pages, two):
    api.post(f"/patterns/{two[0]['id']}/reject")
    assert f"Rejected: {HASHTAGS}" in pages.read(f"/patterns/{two[1]['id']}")
    said = pages.submit(f"/patterns/{two[1]['id']}/regroup", action="merge", target=two[0]["id"]).text
    assert f"Pattern {two[0]['id']} was already rejected." in said


@pytest.fixture
def nearly(correct, curate):
    correct(FARES, "ab")
    correct("It promised money back on a basic economy fare.", "c")
    [pattern] = [each for each in curate() if each["text"] == FARES]
    [miss] = pattern["near_misses"]
    assert pattern["data_points"] == 2
    return f"/patterns/{pattern['id']}", miss["evidence_id"]


@pytest.mark.parametrize("in_the_page", [True, False])
@pytest.mark.parametrize("same", [True, False])
def test_a_near_miss_counts_only_on_a_yes_and_is_asked_about_once(
    api, pages, nearly, curate, same, in_the_page
):
    address, miss = nearly
    assert "Also this?" in pages.read(address)
    if in_the_page:
        pages.submit(f"{address}/regroup", next=address, **{"accept" if same else "dismiss": miss})
    else:
        api.post(f"{address}/near-misses", evidence=miss, same=same)
    curate()
    assert (api.get(address)["data_points"], api.get(address)["near_misses"]) == (2 + same, [])
    api.post(f"/inbox/decisions/{api.items('/inbox/decisions')[0]['id']}/undo")
    curate()
    assert (api.get(address)["data_points"], len(api.get(address)["near_misses"])) == (2, 1)


def test_only_reviewers_settle(nearly):
    address, miss = nearly
    assert Api("operator").refused("POST", f"{address}/near-misses", evidence=miss, same=True)[0] == 403
    shown = Pages("operator").read(address)
    assert ("Take out" in shown, "Also this?" in shown) == (False, False)


def test_a_note_that_was_kept_out_stays_out_when_all_is_grouped_again(api, correct, group, in_full):
    kept = correct(HASHTAGS, "a", pattern="new")["pattern_id"]
    correct(HASHTAGS, "b", pattern=kept)
    correct(SIGN, "c")
    group()
    [piece] = in_full()[1]["evidence"]
    NearMiss.objects.create(pattern_id=kept, evidence_id=piece["id"])
    api.post(f"/patterns/{kept}/near-misses", evidence=piece["id"], same=False)
    Evidence.objects.filter(pk=piece["id"]).update(text=HASHTAGS)
    grouper.group_again()
    assert [each["task_keys"] for each in group()] == [["a", "b"], ["c"]]


def test_undoing_a_merge_leaves_a_rejected_pattern_rejected(api, correct, two, group, undo):
    correct(SIGN, "f")
    group()
    target, source = (each["id"] for each in two)
    api.post(f"/patterns/{target}/reject")
    merged = api.post(f"/patterns/{source}/merge", target=target)
    assert merged["status"] == "ready"
    undo(merged)
    assert [each["status"] for each in group()] == ["rejected", "ready"]


def test_undoing_a_move_keeps_what_was_placed_since(api, correct, two, group, undo):
    moved = api.post(f"/patterns/{two[0]['id']}/move", evidence=[two[0]["evidence"][0]["id"]])
    correct(FARES, "x", pattern=two[0]["id"])
    undo(moved)
    assert group()[0]["task_keys"] == ["a", "b", "c", "x"]


def test_the_nearest_pattern_shares_the_mistake_and_not_the_way_that_it_is_told(correct, group):
    correct("At step 4, the assistant incorrectly counted the t-shirts.", "a")
    correct("Get a clear go-ahead first.", "b")
    group()
    typed = "At step 9, the assistant incorrectly cancelled without confirmation."
    assert [each.text for each in selectors.nearest("writer", typed)] == ["Get a clear go-ahead first."]
