import base64
import json
import uuid
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs_app.feedback import services, trace_ids
from runs_app.ingest.files import exported
from runs_app.ingest.services import ingest
from runs_app.models import Feedback, Run
from runs_app.runs import exports
from tests.runs_app import spans
from tests.support.clients import Api
from tests.support.storage import holding
from tests.support.threads import together
from thrice.core import clock
from thrice.core.roles import COMMAND_LINE
from thrice.ops import retention

TRACE = f"{1:032x}"


def later(**time):
    return clock.at(clock.now() + timedelta(**time))


def standing(api, query=""):
    return [(each["run_id"], each["good"], each["comment"]) for each in api.items(f"/feedback?{query}")][::-1]


@given(st.integers(2**64, 2**128 - 1))
def test_every_spelling_of_a_trace_id_is_read(number):
    plain = f"{number:032x}"
    spellings = [plain.upper(), str(uuid.UUID(int=number)), f"trace_{plain}", hex(number), f" {plain}\n"]
    spellings += [f"00-{plain}-00f067aa0ba902b7-01", base64.b64encode(bytes.fromhex(plain)).decode()]
    assert set(map(trace_ids.read, spellings)) == {plain}


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ({}, 422, "exactly one"),
        ({"run": 1, "session": "s"}, 422, "exactly one"),
        ({"session": " "}, 422, "exactly one"),
        ({"trace_id": "order-17"}, 422, "32 hex digits"),
        ({"trace_id": "0" * 32}, 422, "no trace was being recorded"),
        ({"run": 999}, 404, "no such run"),
        ({"session": "s", "comment": "x" * 10_001}, 413, "10,000 characters"),
    ],
)
def test_bad_feedback_is_refused_with_its_cause(api, body, status, said):
    answer = api.refused("POST", "/feedback", good=False, **body)
    assert (answer[0], said in answer[1], Feedback.objects.count()) == (status, True, 0)


def test_it_is_no_verdict_and_sending_it_twice_adds_nothing(api, pages, report):
    run = report(score=1)["id"]
    sent = [Api("agent").post("/feedback", run=run, good=False, comment="Too <b>long</b>.")]
    sent.append(api.post("/feedback", run=run, good=False, comment="Too <b>long</b>. "))
    assert sent[0] == sent[1]
    assert standing(api) == [(run, False, "Too <b>long</b>.")]
    assert [api.get(f"/runs/{run}")[name] for name in ("status", "verdict")] == ["succeeded", None]
    for path in (f"/runs/{run}", "/agents/writer", "/feedback"):
        assert "Too &lt;b&gt;long" in pages.read(path)


def test_the_latest_thumb_stands_with_its_comments(api, report):
    run = report()["id"]
    for good, comment, expected in [
        (False, None, [(False, "")]),
        (False, "Rude.", [(False, "Rude.")]),
        (True, None, [(True, "")]),
        (False, None, [(False, "Rude.")]),
    ]:
        api.post("/feedback", run=run, good=good, comment=comment)
        assert [said[1:] for said in standing(api)] == expected


def test_it_waits_for_its_trace_and_only_the_last_thumb_attaches(api, pages):
    api.post("/feedback", trace_id=f"trace_{TRACE}", good=True)
    assert api.post("/feedback", trace_id=str(uuid.UUID(TRACE)), good=False)["run_id"] is None
    assert "1 is waiting for a trace" in pages.read("/feedback")
    spans.send(api, spans.parcel())
    assert standing(api) == [(Run.objects.get().pk, False, "")]
    assert api.post("/feedback", trace_id=TRACE, good=True)["run_id"] == Run.objects.get().pk


def test_a_session_stands_for_its_latest_turn_which_may_come_later(api, report, run_task):
    api.post("/feedback", session="a/b 1", good=True)
    first, second = (report(task, session="a/b 1")["id"] for task in ("One", "Two"))
    api.post(f"/runs/{second}/rerun")
    api.post("/feedback", session="a/b 1", good=False)
    report("Three", session="a/b 1")
    assert standing(api) == [(first, True, ""), (second, False, "")]


@pytest.mark.parametrize("before", [True, False])
def test_a_turn_that_was_still_on_its_way_takes_the_feedback_that_was_meant_for_it(api, report, before):
    first = report("One", session="s", started_at=clock.now().isoformat())["id"]
    api.post("/feedback", session="s", good=before)
    began = clock.now().isoformat()
    assert api.post("/feedback", session="s", good=False)["run_id"] == first
    second = report("Two", session="s", started_at=began)["id"]
    assert standing(api) == [(first, before, ""), (second, False, "")]


def test_a_limited_token_cannot_tell_another_agents_run_from_none(api, report):
    theirs = report(session="s")["id"]
    spans.send(api, spans.parcel())
    bot = Api("agent", agent="bot")
    refusals = [bot.refused("POST", "/feedback", run=run, good=False) for run in (theirs, 999)]
    assert refusals == [(404, "There is no such run.")] * 2
    for name in ({"session": "s"}, {"trace_id": TRACE}):
        assert bot.post("/feedback", good=False, **name)["run_id"] is None
    report(session="s")
    services.sweep()
    assert not Feedback.objects.exclude(run=None).exists()
    own = report(agent="bot", session="s")["id"]
    assert list(Feedback.objects.exclude(run=None).values_list("run", flat=True)) == [own]


def test_what_never_attaches_is_bounded_and_its_loss_is_logged(api, monkeypatch):
    monkeypatch.setattr(services, "MOST_WAITING", 2)
    for session in "abc":
        api.post("/feedback", session=session, good=True)
    services.sweep()
    assert [each["session"] for each in api.items("/feedback?status=waiting")] == ["c", "b"]
    with later(days=8):
        services.sweep()
    assert not Feedback.objects.exists()
    assert [each["action"] for each in api.items("/audit")].count("feedback.dropped") == 2


def test_the_sweep_attaches_what_a_crash_left_waiting(api, report):
    run = report(session="s")["id"]
    Feedback.objects.create(session="s", good=True)
    services.sweep()
    assert standing(api) == [(run, True, "")]


@pytest.mark.django_db(transaction=True)
def test_feedback_and_its_trace_that_arrive_at_once_find_each_other():
    sender, application = Api("agent"), Api("admin")

    def arrive(trace, is_trace):
        if is_trace:
            spans.send(sender, spans.parcel(trace))
        else:
            application.post("/feedback", trace_id=f"{trace:032x}", good=False)

    for trace in range(1, 9):
        together(arrive, [(trace, True), (trace, False)])
    assert Feedback.objects.filter(run__isnull=False).count() == 8


def test_an_export_carries_it_to_another_workspace(api, report):
    run = report()["id"]
    api.post("/feedback", run=run, good=False, comment="Rude.")
    [line] = exports.lines(COMMAND_LINE)
    [copy] = ingest(COMMAND_LINE, "copy", "imported", [exported.read(json.loads(line))])
    assert standing(api, "agent=copy") == [(copy.run.pk, False, "Rude.")]


def test_a_file_whose_only_thumb_was_withdrawn_gives_a_turn_with_none(api, report):
    report(session="chat-1")
    [line] = exports.lines(COMMAND_LINE)
    edited = json.loads(line) | {"feedback": [{"good": False, "withdrawn": True}]}
    ingest(COMMAND_LINE, "copy", "imported", [exported.read(edited)])
    assert [turn["good"] for turn in api.items("/sessions/turns?session=chat-1&agent=copy")] == [None]


@pytest.mark.parametrize("how", ["erase", "forget", "retention"])
def test_a_comment_is_removed_with_the_rest(api, report, group, how):
    run = report()["id"]
    api.post("/feedback", run=run, good=False, comment="It called me Odile Quillfeather again.")
    [pattern] = group()
    if how == "erase":
        assert api.post(f"/runs/{run}/erase")["records"]["feedback"] == 1
        assert api.refused("POST", "/feedback", run=run, good=True)[0] == 409
    elif how == "forget":
        places = api.post("/forget/search", terms=["Odile Quillfeather"])["places"]
        api.post("/forget", terms=["Odile Quillfeather"], places=[place["id"] for place in places])
    else:
        api.post(f"/patterns/{pattern['id']}/reject")
        retention.set_days(COMMAND_LINE, 30)
        with later(days=31):
            retention.sweep()
    assert holding("odile quillfeather") == set()
    assert Feedback.objects.get().good is False
