import pytest

from agents_app.models import PanelDecision
from runs_app.models import Run
from tests.support.panels import Members, vote


@pytest.fixture
def board(api, model, define):
    """Makes the stage `draft` a question to two members."""

    def board(first, second, **stage):
        model.default = members = Members()
        for name, choice in {"a": first, "b": second}.items():
            members.scripts[name] = vote(choice)
            api.post("/agents", slug=name, provider="loopback", instructions=members.instructions(name))
        api.post("/panels", slug="board", members=["a", "b"], max_rounds=1)
        define(draft={"agent": None, "panel": "board", "options": ["tea", "coffee"], **stage})
        model.will("Tea is in the news.")
        return members

    return board


def test_a_panels_choice_is_the_stages_output(api, pages, model, board, go):
    members = board("tea", "tea")
    run = go(task_key="monday")
    assert (run["status"], run["stages"][1]["output"]) == ("succeeded", "tea")
    assert "Tea is in the news." in members.asked["a"][0].last
    assert "## draft\n```\ntea\n```" in model.requests[-1].last
    decision = api.get(f"/decisions/{run['stages'][1]['decision_id']}")
    assert decision["task_key"] == "monday"
    assert f"/panels/decisions/{decision['id']}" in pages.read(f"/pipelines/runs/{run['id']}")


def test_without_agreement_the_stage_waits_for_the_ruling(api, pages, board, go, work):
    board("tea", "coffee")
    run = go()
    assert "Needs a ruling" in pages.read(f"/pipelines/runs/{run['id']}")
    api.post(f"/decisions/{run['stages'][1]['decision_id']}/ruling", choice="coffee")
    run = work(run)
    assert (run["status"], run["stages"][1]["output"]) == ("succeeded", "coffee")


def test_cancelling_either_stops_both_and_resuming_asks_again(api, board, go, work, resume):
    members = board("tea", "coffee")
    run = go()
    api.post(f"/pipeline-runs/{run['id']}/cancel")
    assert PanelDecision.objects.get().status == "cancelled"
    api.post(f"/decisions/{resume(run)['stages'][1]['decision_id']}/cancel")
    assert "was not decided" in work(run)["reason"]
    members.scripts["b"] = vote("tea")
    assert (resume(run)["status"], PanelDecision.objects.count()) == ("succeeded", 3)


@pytest.mark.parametrize(
    ("decided", "outcome"),
    [
        ({"action": "approve", "output": "Coffee"}, ("coffee", None)),
        ({"action": "reject", "note": "No."}, ("", 0)),
    ],
)
def test_the_word_at_the_gate_is_the_decisions_outcome(api, board, go, work, decided, outcome):
    board("tea", "tea", gate=True)
    run = go()
    path = f"/inbox/items/{api.items('/inbox?kind=gate')[0]['key']}/decide"
    assert "not one of the options" in api.refused("POST", path, action="approve", output="milk")[1]
    api.post(path, **decided)
    work(run)
    recorded = PanelDecision.objects.get().outcome
    assert (recorded.choice, recorded.success) == outcome


@pytest.mark.parametrize("first", [0, 1])
def test_every_run_and_vote_has_the_user_so_that_forget_reaches_them(api, board, go, work, first):
    members = board("tea", "tea")
    members.scripts["b"] = [vote("coffee"), vote("tea")]
    api.patch("/panels/board", max_rounds=2)
    stages = [{"name": "gather", "agent": "writer"}, {"name": "draft", "panel": "board"}]
    api.patch("/pipelines/daily", stages=[*stages[first:], {"name": "publish", "agent": "writer"}])
    run = go(task="Post about my insulin.", user="cust-4711")
    assert (run["status"], len(members.asked["b"])) == ("succeeded", 2)
    assert set(Run.everything.values_list("user", flat=True)) == {"cust-4711"}
    found = api.post("/forget/search", terms=["cust-4711"])["places"]
    api.post("/forget", terms=["cust-4711"], places=[place["id"] for place in found])
    assert "insulin" not in str([work(run), api.items("/runs"), api.items("/decisions")])
