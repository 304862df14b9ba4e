"""Rulings, outcomes, trust and experience."""

from datetime import timedelta

import pytest
from django.urls import reverse

from agents_app.models import PanelDecision
from agents_app.panels import experiences
from tests.support.clients import Api
from tests.support.panels import vote
from thrice.core import clock

YES, NO = vote("yes"), vote("no", reason="The parcel arrived.")
UP, DOWN = 0.525, 0.475


@pytest.fixture
def trust(api):
    return lambda: pytest.approx(list(api.get("/panels/board")["trust"].values()))


@pytest.fixture
def outcome(api):
    return lambda decision, **body: api.post(f"/decisions/{decision['id']}/outcome", **body)


@pytest.fixture
def remembered(api):
    return lambda: [
        (each["action"], round(each["outcome"], 3), each["times"])
        for each in api.items("/panels/board/experiences")
    ]


def test_trust_moves_only_on_a_real_outcome_and_by_each_members_own_first_vote(
    add_panel, decide, trust, outcome
):
    add_panel(YES, YES, [NO, YES], "Nonsense.")
    decision = decide()
    assert (decision["choice"], trust()) == ("yes", [0.5] * 4)
    for _ in range(2):
        outcome(decision, choice="YES")
        assert trust() == [UP, UP, DOWN, 0.5]


def test_a_member_that_votes_only_after_reading_the_others_earns_nothing(add_panel, decide, trust, outcome):
    add_panel(YES, [NO, YES], ["Nonsense.", YES])
    outcome(decide(), choice="yes")
    assert trust() == [UP, DOWN, 0.5]


def test_nor_does_one_that_only_copies_a_proposal(add_panel, decide, trust, outcome):
    add_panel(vote("Rome"), vote("Paris"), ["Nonsense.", vote("Paris")], protocol="quorum")
    assert outcome(decide("Which city?", options=None), success=1)["choice"] == "Paris"
    assert trust() == [0.5, UP, 0.5]


def test_learned_trust_settles_what_equal_trust_could_not(add_panel, decide, outcome):
    add_panel(YES, YES, YES, NO, max_rounds=1)
    statuses = []
    for _ in range(5):
        decision = outcome(decide(), choice="yes")
        statuses.append(decision["status"])
    assert statuses == ["escalated"] * 4 + ["decided"]


def test_a_corrected_outcome_rewrites_the_trail_and_a_person_outranks_a_metric(
    api, add_panel, decide, trust, outcome, remembered
):
    add_panel(YES, YES)
    first, second = decide(), decide()
    outcome(first, source="metric", success=1)
    outcome(second, source="evaluator", choice="yes")
    outcome(first, choice="no")
    assert outcome(first, source="metric", success=0.9)["outcome"]["source"] == "person"
    assert trust() == [0.95 * DOWN + 0.05] * 2
    assert [each["success"] for each in api.items("/panels/board/trust")] == [1, 1, 0, 0]
    assert sorted(remembered()) == [("no", 1, 1), ("yes", 0.7, 2)]


@pytest.mark.parametrize(("options", "dissenter"), [(["yes", "no"], UP), (["yes", "no", "wait"], 0.5)])
def test_a_failure_vindicates_dissent_only_between_two_options(
    add_panel, decide, trust, outcome, options, dissenter
):
    add_panel(YES, vote("no", 0.1))
    outcome(decide(options=options), success=0)
    assert trust() == [DOWN, dissenter]


def test_a_vote_that_comes_after_the_outcome_is_scored(add_panel, decide, trust, outcome, work):
    add_panel(YES, YES, YES, NO, protocol="quorum")
    outcome(decide(skip=["d"]), success=1)
    work()
    assert trust() == [UP, UP, UP, DOWN]


def test_a_metric_of_a_later_run_on_the_same_task_is_an_outcome(api, add_panel, decide, trust, report):
    add_panel(YES, YES, metric="Likes", metric_target=10)
    earlier = report(task_key="T-1")
    decision = decide(task_key="T-1")
    turn, later = decision["rounds"][0]["turns"][0]["run_id"], report(task_key="T-1")
    for run, metric in [(earlier["id"], "likes"), (turn, "likes"), (later["id"], "shares")]:
        api.post(f"/runs/{run}/outcomes", metric=metric, value=50)
    assert trust() == [0.5, 0.5]
    for value, expected in [(3, DOWN), (12, UP)]:
        api.post(f"/runs/{later['id']}/outcomes", metric="likes", value=value)
        assert trust() == [expected] * 2


def test_outcomes_are_checked(api, add_panel, decide):
    add_panel(YES, NO)
    split = decide()
    path = f"/decisions/{split['id']}/outcome"
    assert api.refused("POST", path)[0] == 422
    assert api.refused("POST", path, choice="maybe")[0] == 422
    assert api.refused("POST", path, success=2)[0] == 422
    assert api.refused("POST", path, success=1)[0] == 409
    assert Api("operator").refused("POST", path, choice="yes")[0] == 403
    assert Api("reviewer").refused("POST", path, choice="yes", source="metric")[0] == 403
    running = decide(skip=["a"])
    assert api.refused("POST", f"/decisions/{running['id']}/outcome", choice="yes")[0] == 409


def test_three_rulings_move_trust_and_make_a_pattern_for_the_member_that_was_wrong(
    api, add_panel, decide, trust, group
):
    add_panel(YES, NO)
    for order in range(3):
        decision = decide(f"Refund order {order}?")
        assert (decision["status"], decision["choice"]) == ("escalated", None)
        path = f"/decisions/{decision['id']}/ruling"
        ruled = api.post(path, choice="no", note="Never refund a parcel that was signed for.")
        assert (ruled["status"], ruled["choice"], ruled["ruled_by"]) == ("decided", "no", "admin (token)")
        assert api.refused("POST", path, choice="yes") == (409, "admin (token) has already ruled on this.")
    assert trust() == [0.5 * 0.95**3, 1 - 0.5 * 0.95**3]
    [pattern] = group()
    assert (pattern["agent"], pattern["data_points"], pattern["status"]) == ("a", 3, "ready")
    assert api.items("/rules") == []


def test_the_inbox_lists_a_split_decision_only_under_its_own_agents(api, add_panel, decide, report):
    add_panel(YES, NO)
    decide()
    report(agent="bystander")
    assert [len(api.items(f"/inbox?kind=panel&agent={slug}")) for slug in ("a", "bystander")] == [1, 0]


def test_the_inbox_shows_every_position_and_a_ruling_can_be_undone_until_it_takes_effect(
    api, pages, add_panel, decide, trust, work, group, monkeypatch
):
    monkeypatch.setattr("agents_app.approvals.inbox_items.UNDO_SECONDS", 600)
    add_panel(YES, NO, "<b>Eh?</b>")
    decision = decide()
    key = f"panel-{decision['id']}"
    shown = pages.read(f"/inbox?item={key}")
    assert all(part in shown for part in ("It fits the policy.", "The parcel arrived.", "No vote"))
    assert api.refused("POST", f"/inbox/items/{key}/decide", action="approve")[0] == 409
    assert (
        "not one of the options"
        in pages.submit(f"/inbox/items/{key}/decide", action="rule", result="eh").text
    )

    made = api.post(f"/inbox/items/{key}/decide", action="rule", result="no")
    assert api.items("/inbox") == []
    api.post(f"/inbox/decisions/{made['id']}/undo")
    work()
    assert ([item["key"] for item in api.items("/inbox")], trust()) == ([key], [0.5] * 3)
    assert not any(pattern["data_points"] for pattern in group())

    made = api.post(f"/inbox/items/{key}/decide", action="rule", result="yes")
    work()
    assert api.get(f"/decisions/{decision['id']}")["status"] == "escalated"
    with clock.at(clock.now() + timedelta(seconds=601)):
        work()
    assert (api.get(f"/decisions/{decision['id']}")["choice"], trust()) == ("yes", [UP, DOWN, 0.5])
    assert "taken effect" in api.refused("POST", f"/inbox/decisions/{made['id']}/undo")[1]


def test_approving_takes_the_leading_position_and_rejecting_dismisses(api, add_panel, decide, work):
    add_panel(NO, YES, YES)
    for action, status, choice in [("approve", "decided", "yes"), ("reject", "cancelled", None)]:
        asked = decide()
        api.post(f"/inbox/items/panel-{asked['id']}/decide", action=action)
        work()
        decision = api.get(f"/decisions/{asked['id']}")
        assert (decision["status"], decision["choice"]) == (status, choice)


def test_a_repeat_averages_and_members_see_what_is_similar_and_strong(
    api, add_panel, decide, outcome, remembered, members
):
    add_panel(YES, YES)
    outcome(decide("Refund the damaged kettle?"), success=1)
    outcome(decide("refund the  damaged kettle?"), success=0)
    outcome(decide("Publish the launch post?"), success=1)
    assert remembered() == [("yes", 0.7, 2), ("yes", 1, 1)]

    def shown(days):
        with clock.at(clock.now() + timedelta(days=days)):
            decide("Refund a damaged toaster?")
            strength = api.items("/panels/board/experiences")[0]["strength"]
        assert "launch" not in members.asked["a"][-1].last
        return '"yes" had 70% success' in members.asked["a"][-1].last, round(strength, 2)

    assert [shown(0), shown(60), shown(120)] == [(True, 2), (True, 0.5), (False, 0.12)]


@pytest.mark.parametrize("sharing", ["", "a", "ab"])
def test_an_earlier_question_is_quoted_only_if_every_member_shares(
    api, pages, add_panel, decide, outcome, members, sharing
):
    add_panel(YES, YES)
    for slug in sharing:
        api.patch(f"/agents/{slug}", shares_between_tasks=True)
    outcome(decide("Refund the damaged kettle of Brandvold?", options=[]), choice="Ring Ottilie")
    later = decide("Refund the damaged kettle of Li?")
    asked = members.asked["a"][-1].last
    assert ["Brandvold" in asked, "Ottilie" in asked] == [sharing == "ab"] * 2
    assert '"yes" had 0% success' in asked
    assert ("not quoted" in pages.read(reverse("decision", args=[later["id"]]))) is (sharing != "ab")


def test_the_work_of_an_agent_that_does_not_share_is_not_quoted(
    api, agent, add_panel, decide, outcome, members
):
    add_panel(YES, YES)
    for slug in "ab":
        api.patch(f"/agents/{slug}", memory_tools=True)
    first = decide("Refund the damaged kettle of Brandvold?")
    outcome(first, success=1)
    PanelDecision.objects.update(run=api.post("/runs", agent="writer", task="Refund it.")["id"])
    assert [
        each["situation"] for each in decide("Refund the kettle of Li?", skip=["writer"])["experiences"]
    ] == [""]


def test_a_removed_experience_is_shown_no_more(api, pages, add_panel, decide, outcome):
    add_panel(YES, YES)
    decision = outcome(decide("Refund the kettle?"), success=1)
    [kept] = api.items("/panels/board/experiences?q=kettle")
    assert "Refund the kettle?" in pages.read("/panels/board/experience")
    pages.submit(f"/panels/board/experience/{kept['id']}/remove")
    outcome(decision, source="metric", success=0.5)
    assert "No experience yet" in pages.read("/panels/board/experience")
    assert decide("Refund the kettle?")["experiences"] == []
    assert len(api.items("/audit?q=experience.removed")) == 1


def test_past_the_cap_the_weakest_fifth_goes(api, add_panel, decide, outcome, monkeypatch):
    monkeypatch.setattr(experiences, "CAP", 9)
    add_panel(YES, YES)
    for number in [0, 0, *range(1, 10)]:
        outcome(decide(f"Order {number}?"), success=1)
    left = sorted(each["situation"] for each in api.items("/panels/board/experiences"))
    assert left == [f"Order {number}?" for number in (0, *range(3, 10))]
