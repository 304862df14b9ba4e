import pytest

from agents_app.models import Execution
from rules_app.models import Correction
from tests.support.clients import Api, Pages
from tests.support.workers import step


@pytest.fixture
def waiting(model, define, go):
    define(draft={"gate": True})
    model.will("News.", "A post. #ai")
    return go()


def decide(api, run, action, **values):
    return api.post(f"/inbox/items/{run['stages'][1]['item']}/decide", action=action, **values)


def test_a_gate_waits_in_the_inbox_and_holds_no_worker(api, pages, waiting, work, states):
    assert (waiting["status"], states(waiting)) == ("waiting", ["done", "waiting", "pending"])
    [item] = api.items("/inbox?kind=gate")
    assert (item["key"], item["title"]) == (waiting["stages"][1]["item"], "daily, draft: A post. #ai")
    assert not Execution.objects.exclude(due_at=None, lease_until=None).exists()
    assert "A post. #ai" in pages.read("/inbox")

    decide(api, waiting, "approve")
    assert work(waiting)["status"] == "succeeded"
    assert not api.items("/inbox?kind=gate")
    assert not Correction.objects.exists()


def test_an_edit_is_what_later_stages_read_and_is_a_correction(model, waiting, work):
    long = "A post. " * 1000 + "The end."
    page = Pages("reviewer").submit(
        f"/inbox/items/{waiting['stages'][1]['item']}/decide", action="approve", output=long, note=""
    )
    assert "Approved draft" in page.text
    assert work(waiting)["stages"][1]["edited"]
    assert long in model.requests[-1].last
    assert "#ai" not in model.requests[-1].last
    correction = Correction.objects.get()
    assert (correction.original_output, correction.corrected_output) == ("A post. #ai", long)
    assert correction.run_id == waiting["stages"][1]["run_id"]


def test_a_rejection_stops_the_run_and_the_next_try_reads_its_reason(api, model, waiting, work, resume):
    path = f"/inbox/items/{waiting['stages'][1]['item']}/decide"
    assert api.refused("POST", path, action="reject")[0] == 422
    assert api.refused("POST", path, action="approve", output=" ")[0] == 422
    decide(api, waiting, "reject", note="Never use hashtags.", make_rule=True)
    assert api.refused("POST", path, action="approve")[0] == 409
    run = work(waiting)
    assert (run["status"], "Never use hashtags." in run["reason"]) == ("failed", True)

    run = resume(run)
    assert (run["status"], run["stages"][1]["tries"]) == ("waiting", 2)
    asked = model.requests[-1]
    assert all(text in asked.last for text in ("Never use hashtags.", "A post. #ai"))
    assert "Never use hashtags." in asked.system
    assert api.refused("POST", path, action="approve")[0] == 409


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_a_decision_can_be_undone_until_the_run_carries_on(api, waiting, work, monkeypatch, action):
    monkeypatch.setattr("agents_app.approvals.inbox_items.UNDO_SECONDS", 3600)
    decision = decide(api, waiting, action, output="Better.", note="Shorter.")
    assert not step()
    api.post(f"/inbox/decisions/{decision['id']}/undo")
    assert work(waiting) == waiting
    assert Correction.objects.get().withdrawn

    decision = decide(api, waiting, action, note="Fine.")
    work(waiting)
    assert "already carried on" in api.refused("POST", f"/inbox/decisions/{decision['id']}/undo")[1]


def test_only_a_reviewer_decides(waiting):
    path = f"/inbox/items/{waiting['stages'][1]['item']}/decide"
    assert Api("operator").refused("POST", path, action="approve")[0] == 403
    assert "A reviewer approves" in Pages("viewer").read(f"/pipelines/runs/{waiting['id']}")


def test_cancelling_clears_the_gate_and_resuming_does_not_skip_it(api, model, waiting, resume):
    api.post(f"/pipeline-runs/{waiting['id']}/cancel")
    assert not api.items("/inbox?kind=gate")
    assert resume(waiting) == waiting

    decide(api, waiting, "approve", output="Mine.")
    api.post(f"/pipeline-runs/{waiting['id']}/cancel")
    assert resume(waiting)["status"] == "succeeded"
    assert (len(model.requests), "Mine." in model.requests[-1].last) == (3, True)
