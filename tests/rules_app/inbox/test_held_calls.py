import pytest
from django.db.models.functions import Now

from agents_app.models import Execution
from tests.support.servers import HANG_UP, Server, calling

LONG = 'Dark mode is here.\r\n\r\nIt is "easy" on the eyes. #launch\n'


@pytest.fixture
def blog():
    with Server({"id": "p1"}) as server:
        yield server


@pytest.fixture
def held(api, agent, model, blog, run_task, waiting):
    api.post("/tools", name="publish", url=blog.url, mutating=True, needs_approval=True)
    api.patch("/agents/writer", tools=["publish"])
    model.will(calling("publish", text=LONG, topic="news"))
    return run_task(), waiting()[0]


@pytest.fixture
def after_the_grace(carry_on, held):
    def after_the_grace():
        Execution.objects.exclude(due_at=None).update(due_at=Now())
        return carry_on(held[0])

    return after_the_grace


def test_an_approval_undone_within_its_grace_sends_nothing(
    reviewer, held, blog, carry_on, after_the_grace, last_decision, waiting, active
):
    reviewer.decide(held[1], "approve", note="Never use hashtags.", make_rule=True)
    assert carry_on(held[0])["status"] == "queued"
    assert reviewer.undo(last_decision()) == ""
    assert (after_the_grace()["status"], blog.requests, waiting(), active()) == ("waiting", [], [held[1]], [])
    reviewer.decide(held[1], "approve")
    assert (after_the_grace()["status"], len(blog.requests)) == ("succeeded", 1)


def test_once_the_run_has_carried_on_it_is_too_late(api, reviewer, held, after_the_grace, last_decision):
    reviewer.decide(held[1], "approve")
    after_the_grace()
    assert "already carried on" in reviewer.undo(last_decision())
    assert api.items("/holds") == []


def test_an_operators_word_on_an_unknown_outcome_can_be_undone(
    entry_point, reviewer, held, blog, after_the_grace, last_decision, waiting
):
    reviewer.decide(held[1], "approve")
    blog.will(HANG_UP)
    after_the_grace()
    [key], operator = waiting(), entry_point("operator")
    operator.decide(key, "not_happened")
    assert (operator.undo(last_decision()), waiting()) == ("", [key])
    operator.decide(key, "happened")
    assert (after_the_grace()["status"], len(blog.requests)) == ("succeeded", 1)


@pytest.mark.parametrize(("typed", "sent"), [(LONG.strip(), LONG), ('Say "hi".\r\nBye.', 'Say "hi".\nBye.')])
def test_a_long_argument_is_edited_as_plain_text(api, pages, held, blog, after_the_grace, typed, sent):
    assert 'name="argument_0"' in pages.read("/inbox")
    fields = {"argument_0": typed, "arguments": '{"topic": "news"}'}
    pages.submit(f"/inbox/items/{held[1]}/decide", action="approve", **fields)
    after_the_grace()
    assert [request.body for request in blog.requests] == [{"text": sent, "topic": "news"}]
    assert len(api.items(f"/runs/{held[0]['id']}/corrections")) == (sent != LONG)


def test_a_rejection_without_a_reason_keeps_what_was_typed(pages, held, waiting):
    fields = {"argument_0": "My careful edit", "arguments": '{"topic": "other-topic"}', "note": ""}
    shown = pages.submit(f"/inbox/items/{held[1]}/decide", action="reject", **fields).text
    assert all(part in shown for part in ("Give a reason", "My careful edit</textarea>", "other-topic"))
    assert waiting() == [held[1]]
