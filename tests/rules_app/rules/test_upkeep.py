"""Conflicts, pruning and the rule set over time."""

from datetime import timedelta

import pytest

from tests.rules_app.conftest import LESSON, days_on
from tests.support.clients import Api
from thrice.core import clock

WISH, BAN = "Use the formal greeting", "Never use the formal greeting"


@pytest.fixture
def reasons(api, group):
    def reasons():
        group()
        return {row["rule"]["text"]: [why["name"] for why in row["reasons"]] for row in api.items("/prune")}

    return reasons


@pytest.mark.parametrize("texts", [(WISH, BAN), ("Refund limit is 50 euros", "Refund limit is 80 euros")])
def test_both_rules_survive_as_a_conflict_and_neither_is_a_duplicate(pages, clash, waiting, active, texts):
    key, older, _ = clash(*texts)
    assert (waiting(), active()) == ([key], sorted(texts))
    assert all(text in pages.read("/inbox") for text in texts)
    assert key in pages.read(f"/rules/{older}")


def test_opposites_conflict_with_no_word_in_common(clash, waiting):
    key, *_ = clash("Be brief.", "Be verbose.")
    assert waiting() == [key]


def test_rules_that_no_run_reads_together_do_not_conflict_until_one_can(api, group, waiting):
    api.post("/rules", text=WISH, agent="writer")
    ban = api.post("/rules", text=BAN, agent="support")
    for change, conflicts in (({}, 0), ({"agent": None}, 1), ({"text": "Sign as Acme."}, 0)):
        api.patch(f"/rules/{ban['id']}", category="Tone", **change)
        group()
        assert len(waiting()) == conflicts


@pytest.mark.parametrize("how", ["newer", "older", "merge", "narrow", "keep"])
def test_each_way_of_settling_sticks_and_can_be_undone(
    api, reviewer, clash, group, waiting, active, last_decision, how
):
    key, older, _ = clash()
    action, values, left = {
        "newer": ("approve", {}, [BAN]),
        "older": ("approve", {"rule": older}, [WISH]),
        "merge": ("merge", {"text": "Greet only banks formally."}, ["Greet only banks formally."]),
        "narrow": ("narrow", {"tags": ["chat"], "other_tags": ["letter"]}, [BAN, WISH]),
        "keep": ("reject", {}, [BAN, WISH]),
    }[how]
    assert reviewer.decide(key, action, versions=[1, 1], **values) == ""
    group()
    assert (waiting(), active()) == ([], left)
    assert "already settled" in reviewer.decide(key, "reject")
    assert reviewer.undo(last_decision()) == ""
    group()
    assert (waiting(), active()) == ([key], [BAN, WISH])
    assert [rule["tags"] for rule in api.items("/rules")] == [[], []]


def test_a_settlement_that_settles_nothing_or_is_stale_is_refused(api, reviewer, clash, waiting, active):
    key, older, _ = clash()
    assert "still be given both" in reviewer.decide(key, "narrow", tags=["chat"])
    assert "Choose rule" in reviewer.decide(key, "approve", rule=999999)
    assert reviewer.decide(key, "merge", text=" ")
    api.patch(f"/rules/{older}", category="Tone")
    assert "changed after you opened" in reviewer.decide(key, "approve", versions=[1, 1])
    assert (waiting(), active()) == ([key], [BAN, WISH])


def test_rules_kept_together_conflict_again_only_when_reworded(api, reviewer, clash, group, waiting):
    key, older, _ = clash()
    reviewer.decide(key, "reject")
    for change, keys in (({"pinned": True}, []), ({"text": "Always use the formal greeting."}, [key])):
        api.patch(f"/rules/{older}", **change)
        group()
        assert waiting() == keys


@pytest.mark.parametrize(
    "texts",
    [
        ("Put the blue company logo on every invoice.", "Put the green company logo on every invoice."),
        ("Use emojis in posts.", "Use emojis in posts sparingly."),
        ("Attach the signed contract.", "Never attach the signed contract twice."),
    ],
)
def test_a_clash_too_faint_for_a_conflict_is_not_offered_as_a_copy(api, reasons, texts):
    for text in texts:
        api.post("/rules", text=text)
    assert reasons() == {}


def test_duplicates_and_superseded_rules_name_their_twin(api, pages, reasons):
    texts = ["Never use hashtags.", "Do not use hashtags.", "Cite a source.", "Cite a source and its author."]
    ids = [api.post("/rules", text=text)["id"] for text in texts]
    assert reasons() == {texts[1]: ["duplicate"], texts[2]: ["superseded"]}
    found = api.items("/prune")
    assert {row["twin"]["id"] for row in found} == {ids[0], ids[3]}
    assert f"save about {sum(row['tokens'] for row in found)} tokens" in pages.read("/rules/prune")


def test_a_rule_that_no_run_reads_or_nobody_reviews_goes_stale(api, run_task, report, reasons):
    for agent in ("writer", "idle", "outside"):
        api.post("/rules", text=f"Sign as {agent}.", agent=agent)
    with days_on(59):
        run_task()
        report(agent="outside")
        assert reasons() == {}
    with days_on(61):
        assert reasons() == {"Sign as idle.": ["undelivered"]}
        api.put("/prune/limits", undelivered_days=100, unreviewed_days=30)
        assert list(reasons().values()) == [["unreviewed"]] * 3
    assert api.refused("PUT", "/prune/limits", undelivered_days=0, unreviewed_days=30)[0] == 422
    assert Api("operator").refused("PUT", "/prune/limits", undelivered_days=9, unreviewed_days=9)[0] == 403


def test_keeping_answers_every_reason_and_resets_the_clock(api, reviewer, report, expired, reasons, waiting):
    with days_on(-200):
        api.post("/rules", text=WISH)
    expired()
    api.post(f"/runs/{report()['id']}/corrections", note=BAN)
    assert reasons() == {WISH: ["contradicted", "unreviewed"], "Mention the summer sale.": ["expired"]}
    assert reviewer.decide_all(waiting("kind=prune"), "reject") == ""
    assert reasons() == {}
    assert len(api.get("/agents/writer/context")["rules"]) == 2
    with days_on(181):
        assert len(reasons()) == 2


def test_retiring_every_copy_in_bulk_leaves_one(api, reviewer, group, waiting, active):
    for text in ("Never use hashtags.", "Do not use hashtags.", "Avoid hashtags."):
        api.post("/rules", text=text)
    group()
    reviewer.decide_all(waiting(), "approve")
    assert active() == ["Never use hashtags."]


def test_merging_a_duplicate_keeps_both_scopes(api, reviewer, group, waiting, expired, last_decision, active):
    api.post("/rules", text="Never use hashtags.", tags=["blog", "news"])
    api.post("/rules", text="Do not use hashtags.", tags=["news", "social"])
    group()
    assert reviewer.decide(waiting()[0], "merge", text="No hashtags.") == ""
    [rule] = api.items("/rules?status=active")
    assert (rule["text"], rule["tags"]) == ("No hashtags.", ["blog", "news", "social"])
    reviewer.undo(last_decision())
    assert active() == ["Do not use hashtags.", "Never use hashtags."]
    assert "no duplicate" in reviewer.decide(expired(), "merge")


@pytest.fixture
def a_week_ago(api):
    """Since then one rule has been edited, one retired and one added."""
    with days_on(-7):
        edited, retired, _ = (api.post("/rules", text=text) for text in ("Be brief.", LESSON, "Sign it."))
        day = clock.today()
    api.patch(f"/rules/{edited['id']}", text="Be very brief.")
    api.post(f"/rules/{retired['id']}/retire")
    api.post("/rules", text="Cite a source.")
    return day


def test_the_rule_set_is_shown_as_of_a_day_and_compared(api, pages, a_week_ago):
    assert [row["text"] for row in api.items(f"/rule-set?day={a_week_ago}")] == [
        "Be brief.",
        LESSON,
        "Sign it.",
    ]
    assert api.items(f"/rule-set?day={a_week_ago - timedelta(days=1)}") == []
    changes = [row["change"] for row in api.items(f"/rule-set/differences?earlier={a_week_ago}")]
    assert changes == ["changed", "removed", "added"]
    assert f"Roll back to {a_week_ago}" in pages.read(f"/rules/history?day={a_week_ago}")
    assert api.refused("GET", "/rule-set?day=0001-01-01")[0] == 422
    assert pages.client.get("/rules/history?day=soon").status_code == 422


def test_a_roll_back_makes_versions_and_is_undone_as_one(
    api, entry_point, reviewer, a_week_ago, active, last_decision
):
    before = active()
    assert "role cannot" in entry_point("operator").roll_back(a_week_ago)
    assert reviewer.roll_back(a_week_ago) == ""
    assert active() == ["Be brief.", LESSON, "Sign it."]
    assert sorted(rule["version"] for rule in api.items("/rules")) == [1, 2, 3, 3]
    assert "already as they were" in reviewer.roll_back(a_week_ago)
    assert (reviewer.undo(last_decision()), active()) == ("", before)


def test_a_roll_back_from_an_outdated_comparison_is_refused(api, pages, a_week_ago, active):
    seen = pages.client.get(f"/rules/history?day={a_week_ago}").context["seen"]
    api.post("/rules", text="Thank the reader.")
    assert (
        "changed after you compared"
        in pages.submit("/rules/history/roll-back", day=a_week_ago, seen=seen).text
    )
    assert "Thank the reader." in active()
