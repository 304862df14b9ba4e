from datetime import timedelta

import pytest
from django.db.models.functions import Now

from agents_app.executor import leases, sweeper
from agents_app.executor.loop import execute
from agents_app.models import Execution, Turn
from agents_app.panels import decisions, turns
from agents_app.panels import selectors as panel_selectors
from agents_app.panels import sweeper as panel_sweeper
from rules_app.inbox.inbox_items import draw_sample
from runs_app.models import Run
from runs_app.runs import statistics
from tests.support.clients import Api
from tests.support.panels import CURIOUS, vote
from tests.support.servers import Response, calling
from thrice.core import clock

YES, NO = vote("yes"), vote("no", reason="The parcel arrived.")


def states(decision, number=1):
    return {turn["member"]: turn["state"] for turn in decision["rounds"][number - 1]["turns"]}


def test_members_answer_alone_and_then_read_each_other(add_panel, decide, members):
    add_panel(YES, YES, [NO, YES])
    decision = decide()
    assert (decision["status"], decision["choice"], len(decision["rounds"])) == ("decided", "yes", 2)
    assert [each["share"] for each in decision["rounds"][0]["tally"]] == pytest.approx([2 / 3, 1 / 3])
    first, second = members.asked["a"]
    assert "The parcel arrived." not in first.last
    assert 'Another member chose "no": "The parcel arrived."' in second.last
    assert decision["tokens"] == 6 * 15


def test_dissent_and_nonsense_are_kept_with_their_runs(api, add_panel, decide):
    add_panel(YES, YES, YES, vote("no", 0.2, "Too old."), "I like turtles.", Response("No.", 400))
    decision = decide()
    [dissent] = decision["dissent"]
    assert (decision["choice"], dissent["member"], dissent["reason"]) == ("yes", "d", "Too old.")
    assert "Too old." in api.get(f"/runs/{dissent['run_id']}")["output"]
    *_, garbled, broken = decision["rounds"][0]["turns"]
    assert (garbled["state"], garbled["reason"]) == ("no_vote", "The reply holds no JSON with a choice.")
    assert (broken["state"], "400" in broken["reason"]) == ("no_vote", True)


def test_exploration_is_recorded_and_its_case_is_shown_to_the_next_round(add_panel, decide, members):
    case = vote("no", reason="It may be fraud.")
    add_panel([YES, case, YES], [YES, case, YES], [NO, case, YES])
    decision = decide(seed=CURIOUS)
    assert ([each["explores"] for each in decision["rounds"]], decision["choice"]) == (["", "no", ""], "yes")
    assert decision["rounds"][1]["draw"] < 0.2
    assert "strongest honest case" in members.asked["a"][1].last
    assert "It may be fraud." in members.asked["a"][2].last


def test_a_quorum_replaces_bad_proposers_and_does_not_wait_for_a_straggler(api, add_panel, decide, work):
    add_panel("{", NO, *[YES] * 5, protocol="quorum")
    decision = decide()
    assert ([each["proposer"] for each in decision["rounds"]], decision["choice"]) == (["a", "b", "c"], "yes")
    add_panel(YES, YES, YES, NO, slug="four", protocol="quorum")
    decision = decide(panel="four", skip=["d"])
    assert (decision["status"], states(decision)["d"]) == ("decided", "open")
    work()
    [late] = api.get(f"/decisions/{decision['id']}")["dissent"]
    assert (late["member"], late["late"]) == ("d", True)


def test_open_answers_meet_when_they_differ_only_in_form(add_panel, decide):
    add_panel(vote("Paris"), vote("paris."), vote("PARIS"))
    assert decide("Which city?", options=None)["choice"] == "Paris"


def test_a_turn_has_no_mutating_tool_and_is_not_the_agents_own_work(
    api, add_panel, decide, members, add_tool
):
    add_panel([calling("publish", text="Hi"), YES], YES)
    add_tool(mutating=True)
    add_tool("look_up")
    api.patch("/agents/a", tools=["publish", "look_up"], self_evaluation="always")
    api.patch("/agents/b", budget_tokens=1, planning=True)
    api.post("/rules", text="Sign off.", check={"kind": "ends_with", "value": "Bye"}, enforce=True, fix=True)
    decision = decide()
    assert states(decision) == {"a": "voted", "b": "no_vote"}
    assert [tool["function"]["name"] for tool in members.asked["a"][0].body["tools"]] == ["look_up"]
    assert "Sign off." in members.asked["a"][0].system
    assert api.items(f"/runs/{decision['rounds'][0]['turns'][0]['run_id']}/effects") == []
    draw_sample()
    assert [item["kind"] for item in api.items("/inbox")] == ["panel"]
    assert statistics.learning_curve("a") == statistics.learning_curve("b") == []


def test_a_secret_in_the_question_is_masked_for_all_but_the_members(add_panel, decide, members):
    add_panel(YES, YES)
    secret = "ghp_" + "a1B2" * 9
    assert decide(f"Revoke {secret} now?")["question"] == "Revoke [masked] now?"
    assert secret in members.asked["a"][0].last


def overdue(member, *, heard_from):
    """A worker takes the member's turn, and its time runs out."""
    turn = panel_selectors.open_turns().get(member=member)
    with leases.claim(turn.run_id) as lease:
        turns.start_clock(turn.run, lease.fence)
    Turn.objects.filter(pk=turn.pk).update(deadline=Now() - timedelta(seconds=20))
    if not heard_from:
        Execution.objects.filter(pk=turn.run_id).update(lease_until=Now() + timedelta(seconds=5))
    panel_sweeper.sweep()
    return turn


def test_a_silent_proposer_times_out_and_is_replaced(api, add_panel, decide, work):
    add_panel(YES, YES, YES, YES, protocol="quorum")
    asked = decide(skip=["a"])
    turn = overdue("a", heard_from=True)
    work(skip=["a"])
    decision = api.get(f"/decisions/{asked['id']}")
    assert (decision["choice"], decision["rounds"][0]["ending"]) == ("yes", "a made no proposal.")
    assert "no answer in 120 seconds" in decision["rounds"][0]["turns"][0]["reason"]
    assert Run.objects.get(pk=turn.run_id).status == "cancelled"


def test_a_dead_worker_or_a_long_queue_is_not_the_members_silence(api, add_panel, decide, work):
    add_panel(YES, YES)
    asked = decide(skip=["a", "b"])
    turn = overdue("a", heard_from=False)
    Execution.objects.filter(pk=turn.run_id).update(lease_until=Now() - timedelta(seconds=1))
    sweeper.sweep()
    with clock.at(clock.now() + timedelta(days=1)):
        work()
    assert states(api.get(f"/decisions/{asked['id']}")) == {"a": "voted", "b": "voted"}


def test_calls_use_up_a_members_time_and_waiting_for_its_providers_slot_does_not(add_panel, decide):
    add_panel(YES, YES)
    decide(skip=["a"])
    turn = panel_selectors.open_turns().get()
    turn.run.seconds = 3600
    turn.run.steps.create(position=1, attempt=1, kind="assistant", text="", seconds=100)
    turns.start_clock(turn.run, 1)
    assert panel_selectors.open_turns().filter(
        deadline__range=(turn.run.created_at, Now() + timedelta(seconds=20))
    )


def test_a_paused_or_held_back_member_times_out(api, add_panel, decide, work):
    add_panel(YES, YES, YES, YES, YES)
    api.put("/agents/e/pause", paused=True)
    asked = decide(skip=["d"])
    Execution.objects.filter(agent__slug="d").update(due_at=Now() + timedelta(hours=1))
    for minutes, status, d in [(3, "running", "open"), (21, "decided", "no_vote")]:
        with clock.at(clock.now() + timedelta(minutes=minutes)):
            work()
        decision = api.get(f"/decisions/{asked['id']}")
        assert (decision["status"], states(decision)["d"], states(decision)["e"]) == (status, d, "no_vote")


def test_advancing_twice_starts_nothing_twice_and_listeners_hear_once(api, add_panel, monkeypatch):
    heard = []
    monkeypatch.setattr(decisions, "_act_on_result", lambda decision: heard.append(decision.status))
    add_panel(YES, YES, protocol="quorum")
    asked = api.post("/panels/board/decisions", question="Go?", options=["yes", "no"])
    assert (asked["status"], asked["choice"]) == ("running", None)
    for _ in range(2):
        execute(Run.objects.get(status="queued").pk)
        decisions.advance(asked["id"])
        decisions.advance(asked["id"])
    assert (Run.objects.count(), heard) == (2, ["decided"])


def test_cancelling_stops_the_turns(api, add_panel, decide):
    add_panel(YES, YES)
    asked = decide(skip=["b"])
    assert api.post(f"/decisions/{asked['id']}/cancel")["status"] == "cancelled"
    assert Run.objects.get(agent="b").status == "cancelled"
    assert api.refused("POST", f"/decisions/{decide()['id']}/cancel")[0] == 409


def test_a_decision_keeps_the_panel_that_it_began_with(api, add_panel, decide, work):
    add_panel(YES, YES, [NO, YES])
    asked = decide(skip=["c"])
    assert api.patch("/panels/board", members=["b", "a"], protocol="quorum")["members"] == ["b", "a"]
    work()
    assert list(states(api.get(f"/decisions/{asked['id']}"), 2)) == ["a", "b", "c"]
    assert api.refused("DELETE", "/panels/board")[0] == 409


@pytest.mark.parametrize(
    ("path", "body", "status", "says"),
    [
        ("/panels", {"slug": "x", "members": ["a", "a"]}, 422, "listed twice"),
        ("/panels", {"slug": "x", "members": ["a"]}, 422, "from 2 to 25"),
        ("/panels", {"slug": "x", "members": ["a", "ghost"]}, 422, "ghost"),
        ("/panels", {"slug": "x", "members": ["a", "b"], "max_rounds": 11}, 422, "max_rounds"),
        ("/panels", {"slug": "x", "members": ["a", "b"], "protocol": "dice"}, 422, "protocol"),
        ("/panels", {"slug": "X Y", "members": ["a", "b"]}, 422, "slug"),
        ("/panels", {"slug": "board", "members": ["a", "b"]}, 409, "slug"),
        ("/panels/board/decisions", {"question": " "}, 422, "question"),
        ("/panels/board/decisions", {"question": "x" * 200_001}, 413, "200,000"),
        ("/panels/board/decisions", {"question": "Go?", "options": ["yes"]}, 422, "from 2 to 50"),
        ("/panels/board/decisions", {"question": "Go?", "options": ["yes", "Yes."]}, 422, "same answer"),
        ("/panels/ghost/decisions", {"question": "Go?"}, 404, "panel"),
    ],
    ids=range(12),
)
def test_bad_input_is_refused_and_leaves_nothing(api, add_panel, path, body, status, says):
    add_panel(YES, YES)
    refused = api.refused("POST", path, **body)
    assert (refused[0], says in refused[1]) == (status, True), refused
    assert (len(api.items("/panels")), api.items("/decisions")) == (1, [])


def test_only_an_admin_builds_a_panel_and_it_is_audited(api, add_panel):
    add_panel(YES, YES)
    assert Api("operator").refused("POST", "/panels", slug="x", members=["a", "b"])[0] == 403
    assert api.send("DELETE", "/panels/board").status_code == 200
    assert [each["action"] for each in api.items("/audit?q=panel.")] == [
        "panel.deleted",
        "panel.seated",
        "panel.created",
    ]
