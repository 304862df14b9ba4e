"""One action after an outage."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents_app.executor import services as executor
from agents_app.heartbeat import incidents
from agents_app.models import Batch, Execution, Incident, Schedule, Turn
from agents_app.panels import turns
from agents_app.schedules import firings
from runs_app.models import Run
from tests.support.clients import Api, Pages, section
from tests.support.panels import vote
from tests.support.servers import Response, Server
from tests.support.threads import together
from tests.support.workers import drain
from thrice.core import clock
from thrice.core.roles import SYSTEM

KINDS = {"run": 1, "pipeline": 1, "schedule": 1, "heartbeat": 1, "panel": 1}


def after_the_post(request):
    return not request.last.startswith("Publish")


@pytest.fixture
def stopped(api, office):
    """The model went down just after the pipeline had posted."""
    office.pipeline(), office.panel(), office.heartbeat()
    office.schedule(), office.schedule("posts", pipeline="daily")
    office.outage(after_the_post)
    api.post("/runs", agent="writer", task="Answer ticket 4.")
    office.ask()
    office.slots("posts"), office.slots("brief", 2), office.slots("heartbeat:writer", 3)
    office.recover()


def review_incidents():
    for minutes in (0, 2):
        with clock.at(clock.now() + timedelta(minutes=minutes)):
            incidents.review()
    return Incident.objects.filter(key__startswith="failing", confirmed=True, closed=False).count()


@pytest.mark.parametrize("through", ["api", "page"])
def test_one_action_resumes_all_that_an_outage_stopped(api, office, stopped, tool_server, through):
    operator = Pages("operator")
    assert (review_incidents(), len(api.items("/inbox?kind=panel"))) == (3, 1)
    preview = office.preview()
    assert (preview["kinds"], preview["skipped"]) == (KINDS, {"superseded": 3})
    if through == "api":
        Api("operator").post("/batches", action="resume", status="errored")
    else:
        assert all("?action=resume" in operator.read(path) for path in ("/", "/runs", "/heartbeat"))
        assert "takes its place" in section(operator.read("/runs/batches/new?action=resume"), "left")
        operator.submit(f"/runs/batches/new?action=resume&up_to={preview['up_to']}")
    assert api.refused("POST", "/batches", action="resume")[0] == 422
    assert api.items("/inbox?kind=panel") == []
    drain()

    batch_id = Batch.objects.get().pk
    batch = api.get(f"/batches/{batch_id}")
    assert [batch[name] for name in ("total", "finished", "fixed", "recovered")] == [5] * 4
    assert "5 Fixed: had been stopped" in section(operator.read(f"/runs/batches/{batch_id}"), "changes")
    assert [run["status"] for run in api.items("/pipeline-runs")] == ["succeeded"]
    assert [(one["status"], one["choice"]) for one in api.items("/decisions")] == [("decided", "yes")]
    assert [one["status"] for one in api.items("/schedules/brief/firings")] == ["succeeded", "errored"]
    assert [item["title"] for item in api.items("/inbox?kind=report")] == ["Ticket 7 is unanswered."]
    assert (len(tool_server.requests), office.failing(), review_incidents()) == (1, [], 0)
    assert office.preview()["total"] == 0
    assert "stopped on a fault" not in operator.read("/")


def test_only_an_operator_may_resume(api, office, stopped):
    for role in ("viewer", "reviewer"):
        pages = Pages(role)
        assert Api(role).refused("POST", "/batches", action="resume")[0] == 403
        assert pages.submit("/runs/batches/new?action=resume").status_code == 403
        assert ("stopped on a fault" in pages.read("/"), "action=resume" in pages.read("/")) == (True, False)
    assert office.preview()["kinds"] == KINDS


def test_while_the_outage_lasts_nothing_is_called_fixed_and_it_can_be_done_again(office, stopped):
    office.outage()
    batch = office.resume()
    assert (batch["fixed"], batch["unchanged"], batch["no_verdict"]) == (0, 0, 5)
    office.recover()
    assert office.resume()["fixed"] == 5


def test_the_rest_can_be_cancelled(api, stopped):
    batch = api.post("/batches", action="resume")
    assert api.post(f"/batches/{batch['id']}/cancel")["statuses"] == {"cancelled": 5}


@pytest.mark.parametrize("action", ["resume", "rerun", "batch"])
def test_a_run_brings_its_dependants_along_however_it_is_taken_up(api, office, stopped, tool_server, action):
    latest = {}
    for run in api.items("/runs?status=errored&limit=500"):
        latest.setdefault(run["task"][:5] if run["agent"] == "writer" else "turn", run)
    if action == "batch":
        assert api.post("/batches", status="errored")["skipped"] == {"superseded": 2}
    else:
        for run in latest.values():
            api.post(f"/runs/{run['id']}/{action}")
    drain()
    assert [run["status"] for run in api.items("/pipeline-runs")] == ["succeeded"]
    assert [item["title"] for item in api.items("/inbox?kind=report")] == ["Ticket 7 is unanswered."]
    assert (len(tool_server.requests), office.failing()) == (1, [])
    assert api.items("/decisions")[0]["status"] == ("escalated" if action == "batch" else "decided")


@pytest.mark.parametrize("action", ["resume", "rerun"])
def test_an_old_run_does_not_revive_a_pipeline_that_was_started_again(api, office, tool_server, action):
    office.pipeline({"name": "Draft", "agent": "writer"}), office.outage()
    api.post("/pipelines/daily/runs", task_key="monday")
    office.recover()
    [old] = api.items("/runs?status=errored")
    api.post("/pipelines/daily/runs", task_key="monday"), drain()
    api.post(f"/runs/{old['id']}/{action}"), drain()
    assert [run["status"] for run in api.items("/pipeline-runs")] == ["succeeded", "failed"]
    assert len(tool_server.requests) == 1


def test_a_rerun_of_an_earlier_slot_holds_up_no_later_one(api, office):
    office.schedule(), office.outage(), office.slots("brief", 2), office.recover()
    latest, earlier = api.items("/runs?status=errored")
    api.post(f"/runs/{earlier['id']}/rerun")
    assert firings.blocked_by(Schedule.objects.get()) is None
    rerun = api.post(f"/runs/{latest['id']}/rerun")
    assert firings.blocked_by(Schedule.objects.get()).pk == rerun["id"]


def test_the_same_words_later_in_a_conversation_are_another_request(api, office):
    office.outage()
    first = api.post("/runs", agent="writer", task="Yes.", session="chat")
    office.recover()
    history = [{"role": "user", "content": "Book it."}, {"role": "assistant", "content": "A window seat?"}]
    api.post("/runs", agent="writer", task="Yes.", session="chat", messages=history), drain()
    assert office.resume()["run_ids"] == [first["id"]]


def test_a_rerun_heartbeat_that_finds_all_well_clears_the_failure(api, pages, office, model):
    office.heartbeat(), office.outage(), office.slots("heartbeat:writer"), office.recover()
    model.will("HEARTBEAT_OK")
    batch = api.post("/batches", status="errored")
    drain()
    [item] = api.items(f"/batches/{batch['id']}/items")
    assert (item["change"], item["after"], office.failing()) == ("fixed", "all well", [])
    assert "and its rerun" in pages.read(item["url"])
    assert office.preview()["skipped"] == {"succeeded": 1}


def test_slots_are_stale_once_a_later_one_has_run(office):
    office.pipeline(), office.heartbeat(), office.schedule(pipeline="daily")
    office.outage()
    office.slots("brief"), office.slots("heartbeat:writer")
    office.recover()
    office.slots("brief"), office.slots("heartbeat:writer")
    assert (office.preview()["total"], office.preview()["skipped"]) == (0, {"superseded": 2})


@pytest.mark.parametrize("target", [{}, {"pipeline": "daily"}])
def test_a_schedule_that_wants_every_slot_gets_them_one_at_a_time_in_order(api, office, target):
    office.pipeline(), office.schedule(if_missed="all", **target)
    office.outage(), office.slots("brief", 3), office.recover()
    batch = api.post("/batches", action="resume")
    assert office.preview()["skipped"] == {"under_way": 3}
    for done in (1, 2, 3):
        firings.tick(), drain()
        statuses = [one["status"] == "succeeded" for one in api.items("/schedules/brief/firings")[::-1]]
        assert statuses == [True] * done + [False] * (3 - done)
        assert api.get(f"/batches/{batch['id']}")["finished"] == done


def test_pauses_are_respected(api, office, stopped):
    api.put("/agents/a/pause", paused=True)
    for slug in ("posts", "brief"):
        api.post(f"/schedules/{slug}/pause")
    preview = office.preview()
    assert (preview["kinds"], preview["skipped"]["paused"]) == ({"run": 1, "heartbeat": 1}, 3)
    api.put("/agents/writer/pause", paused=True)
    assert "paused: 5" in api.refused("POST", "/batches", action="resume")[1]


def test_what_people_and_programs_have_since_seen_to_is_left(api, office, run_task):
    office.panel(), office.pipeline()
    office.outage()
    reran, renewed, cancelled, _ = (run_task(task, task_key=task) for task in "ABCD")
    same_words = run_task("E")
    ruled, dismissed = office.ask(), office.ask()
    pipeline_run = api.post("/pipelines/daily/runs", task_key="monday")
    office.recover()
    api.post(f"/runs/{reran['id']}/rerun")
    api.post(f"/runs/{renewed['id']}/rerun", new_intent=True)
    given_up = api.post(f"/runs/{cancelled['id']}/rerun")
    api.post(f"/runs/{given_up['id']}/cancel")
    run_task("D", task_key="D"), run_task("E")
    api.post(f"/decisions/{ruled['id']}/ruling", choice="no")
    api.post(f"/decisions/{dismissed['id']}/cancel")
    api.post("/pipelines/daily/runs", task_key="monday")
    drain()
    batch = office.resume()
    assert batch["run_ids"] == [same_words["id"]]
    assert batch["skipped"] == {"succeeded": 1, "later_run": 4, "settled": 2}
    assert api.get(f"/decisions/{ruled['id']}")["choice"] == "no"
    assert api.get(f"/pipeline-runs/{pipeline_run['id']}")["status"] == "failed"


@pytest.mark.parametrize("protocol", ["weighted", "quorum"])
def test_a_panel_asks_only_those_who_could_not_vote(api, pages, office, model, protocol):
    office.panel(protocol=protocol, max_rounds=2)
    office.outage(lambda request: "member a" not in request.system)
    decision = office.ask()
    office.recover()
    del model.requests[:]
    office.resume()
    assert api.get(f"/decisions/{decision['id']}")["choice"] == "yes"
    assert sorted(request.system[15] for request in model.requests) == list("bcd")
    assert "made void" in pages.read(f"/panels/decisions/{decision['id']}")


def test_a_real_disagreement_stays_with_the_reviewers(api, office, model):
    office.panel()
    office.outage()
    model.default = lambda request: (
        office.answer(request)
        if len(model.requests) <= 4
        else vote("yes" if request.system[15] in "ab" else "no")
    )
    office.ask(), office.recover()
    assert (office.preview()["total"], office.preview()["skipped"]) == (0, {"disagreed": 1})


def test_members_that_timed_out_are_asked_again(api, office):
    office.panel(max_rounds=1)
    decision = office.ask()
    for turn in Turn.objects.all():
        turns.stop(turn, "It timed out: it gave no answer in 120 seconds.")
    drain()
    assert office.resume()["kinds"] == {"panel": 1}
    assert api.get(f"/decisions/{decision['id']}")["status"] == "decided"


def test_the_run_and_the_pipeline_that_waited_for_a_panel_go_on(api, office):
    office.panel(), office.pipeline({"name": "choose", "panel": "board", "options": ["yes", "no"]})
    api.post("/agents", slug="judged", provider="loopback")
    api.put("/agents/judged/evaluator-panel", panel="board")
    office.outage(lambda request: "You are member" in request.system)
    run, pipeline_run = api.post("/runs", agent="judged", task="Write."), api.post("/pipelines/daily/runs")
    office.recover()
    assert api.get(f"/runs/{run['id']}")["status"] == "waiting"
    assert office.resume()["kinds"] == {"panel": 2}
    assert api.get(f"/runs/{run['id']}")["status"] == "succeeded"
    assert api.get(f"/pipeline-runs/{pipeline_run['id']}")["status"] == "succeeded"


@pytest.mark.parametrize("worker", [{"agent": "writer"}, {"panel": "board"}])
def test_a_verifying_call_that_got_no_answer_is_made_again(api, office, worker):
    with Server(Response("Down.", 503)) as site:
        api.post("/tools", name="find", description="Finds.", parameters={}, url=site.url, mutating=False)
        office.panel(), office.pipeline({"name": "first", "verify_with": "find", **worker})
        api.post("/pipelines/daily/runs"), drain()
        site.default = {"found": True}
        batch = office.resume()
    assert (batch["kinds"], batch["fixed"]) == ({"pipeline": 1}, 1)
    assert api.items("/pipeline-runs")[0]["stages"][0]["tries"] == 1


def test_thousands_are_resumed_in_a_few_statements(api, pages, agent):
    executor.enqueue(SYSTEM, [Run(agent="writer", task="Go.", task_key=n) for n in range(1200)])
    Run.objects.update(status="errored")
    Execution.objects.update(due_at=None)
    assert "and at least 999 more" in pages.read("/")
    with CaptureQueriesContext(connection) as statements:
        batch = api.post("/batches", action="resume")
    assert (batch["statuses"], Execution.objects.filter(due_at=None).count()) == ({"queued": 1200}, 0)
    assert len(statements) < 100


@pytest.mark.django_db(transaction=True)
def test_operators_who_press_at_once_resume_it_once(api, stopped):
    answers = together(lambda: api.send("POST", "/batches", {"action": "resume"}).status_code, [()] * 3)
    assert sorted(answers) == [201, 422, 422]
