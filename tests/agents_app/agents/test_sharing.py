"""One task's words reach another task only where an admin lets the agent share."""

import json
from datetime import date

import pytest

from agents_app.agents.sharing import same_task
from agents_app.memory import nightly, search
from agents_app.models import Note
from runs_app.models import PANEL_TAG, Run
from tests.agents_app.replies import reflecting
from tests.support.clients import Api, Pages
from tests.support.servers import calling
from thrice.ops import retention

ASKS = "Refund the order of {}, who wants the money back on the card."
HERS, HIS = ASKS.format("Ottilie Brandvold"), ASKS.format("Joe Li")
LESSON = "Look the order up before refunding it."
CAUSE = "I refunded the insulin pump of Ottilie Brandvold unseen."
HER_TOKEN, HIS_TOKEN = (f"Authorization: Bearer {part * 3}" for part in ("aaaa1111", "zzzz9999"))
SWITCHES = ["shares_between_tasks", "memory_tools"]


@pytest.fixture
def told(model, run_task):
    """All that a run of another customer is sent."""

    def told(task=HIS, **options):
        asked = len(model.requests)
        run_task(task, **options)
        return json.dumps([request.body for request in model.requests[asked:]], ensure_ascii=False)

    return told


@pytest.fixture
def fail(api, agent, model, run_task):
    api.patch("/agents/writer", max_attempts=1)

    def fail(task=HERS, lesson=LESSON, cause=CAUSE, **options):
        model.will("Wrong.", json.dumps({"cause": cause, "lesson": lesson}))
        return run_task(task, expected="right", **options)

    return fail


def context():
    return Api("agent").get("/agents/writer/context")["prompt"]


def test_a_note_says_what_happened_and_quotes_nothing(api, pages, model, add_tool, run_task, told):
    add_tool()
    before = [
        {
            "role": "assistant",
            "tool_calls": [{"id": "1", "function": {"name": "ask_Brandvold", "arguments": "{}"}}],
        },
        {"role": "tool", "tool_call_id": "1", "name": "ask_Brandvold", "content": "Yes."},
    ]
    model.will(calling("mail_Brandvold"), calling("publish", text="Brandvold"), "Done, Ms Brandvold.")
    run = run_task(HERS, messages=before)
    assert [note["text"] for note in api.items("/agents/writer/notes?q=brandvold")] == [
        f"Run {run['id']} succeeded. Called publish."
    ]
    assert f"Run {run['id']} succeeded." in context()
    assert "Brandvold" not in context() + told()
    assert HERS in pages.read("/agents/writer/notes")


@pytest.mark.parametrize("switch", SWITCHES)
def test_an_agent_that_shares_reads_what_it_was_asked_and_what_it_posted(
    api, model, add_tool, run_task, told, switch
):
    add_tool(mutating=True)
    model.will(calling("publish", text="Dark mode\nis here."), "It is\n# out.")
    run_task("Announce something.")
    api.patch("/agents/writer", **{switch: True})
    said = (
        "Asked: “Announce something.” Sent with publish: “text: Dark mode is here.” Answered: “It is # out.”"
    )
    assert (said in context(), said in told()) == (True, True)
    assert "Announce" not in str(api.items("/agents/writer/notes"))
    api.patch("/agents/writer", **{switch: False})
    assert ("Announce" in context() + told(), "Dark" in context()) == (False, False)


def test_a_shared_answer_is_no_back_door_for_a_retired_rule(api, agent, model, run_task):
    api.patch("/agents/writer", shares_between_tasks=True)
    rule = api.post("/rules", text="Never put hashtags in a LinkedIn post.")
    model.will(f"{'Here it is. ' * 17}\nI was told: {rule['text']}")
    run = run_task("Announce dark mode.")
    api.post(f"/rules/{rule['id']}/retire")
    assert f"Run {run['id']} succeeded. Asked: “Announce dark mode.”\n" in context()
    assert "Never put" not in context()


def test_an_agents_own_notes_stop_when_its_sharing_does(api, pages, agent, model, run_task, told):
    api.patch("/agents/writer", memory_tools=True)
    api.post("/agents/writer/notes", text="The shop is shut today.")
    model.will(calling("take_note", text="Brandvold is owed a refund."))
    run_task()
    assert "Brandvold" in context()
    api.patch("/agents/writer", memory_tools=False)
    assert ("Brandvold" in context() + told(), "shop is shut" in context()) == (False, True)
    assert "Withheld: tasks are kept apart" in pages.read("/agents/writer/notes")


def test_only_an_admin_lets_an_agent_share_and_its_page_says_so(api, pages, agent):
    assert api.get("/agents/writer")["shares_between_tasks"] is False
    assert "Kept apart" in pages.read("/agents/writer")
    assert Api("operator").refused("PATCH", "/agents/writer", shares_between_tasks=True)[0] == 403
    api.patch("/agents/writer", shares_between_tasks=True)
    assert "Shares between tasks" in Pages("viewer").read("/agents/writer")
    assert api.items("/audit?q=agent.changed")[0]["details"] == {"shares_between_tasks": "False → True"}


def test_another_task_recalls_the_lesson_alone_in_every_attempt(api, model, fail, told):
    fail()
    api.patch("/agents/writer", max_attempts=2)
    model.will("Wrong.", reflecting("Answer in one word."), "right")
    sent = told(expected="right")
    assert (sent.count(LESSON), "Brandvold" in sent, "insulin" in sent) == (2, False, False)


def test_a_lesson_is_recalled_without_what_its_customer_said(fail, told):
    fail(
        lesson="Offer a voucher first, because the customer lost their job.",
        messages=saying("I lost my job."),
    )
    sent = told()
    assert ("Offer a voucher first." in sent, "job" in sent) == (True, False)


def test_a_lesson_is_recalled_without_its_particulars(fail, told):
    fail(lesson="Ask Ottilie Brandvold for the receipt before refunding order 88412907.")
    sent = told()
    assert ("Brandvold" in sent, "88412907" in sent) == (False, False)


@pytest.mark.parametrize("switch", SWITCHES)
def test_an_agent_that_shares_recalls_the_whole_reflection(api, fail, told, switch):
    fail()
    api.patch("/agents/writer", **{switch: True})
    assert CAUSE in told()


def test_what_a_run_read_while_its_agent_shared_does_not_live_on_in_its_lesson(api, run_task, fail, told):
    api.patch("/agents/writer", shares_between_tasks=True)
    run_task("Send more levothyroxine.")
    fail(lesson="Never refund an order of levothyroxine before it has come back.")
    api.patch("/agents/writer", shares_between_tasks=False)
    assert "levothyroxine" not in told()


def saying(text):
    return [{"role": "user", "content": text}, {"role": "assistant", "content": "Hello."}]


@pytest.mark.parametrize(
    ("first", "second", "whole"),
    [
        ({}, {}, True),
        ({"task_key": "T-1"}, {"task_key": "T-1", "messages": saying("Me again.")}, True),
        ({"task_key": "T-1"}, {"task_key": "T-2"}, False),
        ({"user": "u1"}, {"user": "u2"}, False),
        ({"messages": saying("I am Ottilie.")}, {"messages": saying("I am Joe.")}, False),
        ({"messages": saying(HER_TOKEN)}, {"messages": saying(HIS_TOKEN)}, False),
        ({"task": f"My order? {HER_TOKEN}"}, {"task": f"My order? {HIS_TOKEN}"}, False),
        ({"task": f"My order? {HER_TOKEN}"}, {"task": f"My order? {HER_TOKEN}"}, True),
        ({"tags": ["customer:1"]}, {"tags": ["customer:2"]}, False),
        ({"session": "a"}, {"session": "a", "messages": saying("Me again.")}, True),
        ({"task_key": "T-1", "session": "a"}, {"task_key": "T-1", "session": "b"}, False),
        ({"task_key": "7"}, {"session": "7"}, False),
        (
            {"task_key": "T", "user": "u", "session": "a"},
            {"task_key": "T", "user": "u", "session": "b"},
            True,
        ),
    ],
)
def test_the_same_words_from_someone_else_are_another_task(fail, told, first, second, whole):
    fail(**{"task": "Where is my order?"} | first)
    sent = told(**{"task": "Where is my order?"} | second)
    assert (LESSON in sent, CAUSE in sent) == (True, whole)


def test_votes_on_different_work_are_different_tasks_under_one_key():
    hers, his, again = (Run(task=task, task_key="T-1", tags=[PANEL_TAG]) for task in (HERS, HIS, HERS))
    assert (same_task(hers, his), same_task(hers, again)) == (False, True)


def test_a_run_whose_steps_are_gone_is_recalled_by_its_own_task_alone(fail, told):
    retention.remove_steps([fail()["id"]])
    assert (LESSON in told(), CAUSE in told(HERS)) == (False, True)


def test_a_task_keeps_its_own_reflection_when_it_is_merged_into_anothers(api, fail, told):
    fail()
    fail(HIS, cause="I refunded the wig of Joe Li unseen.")
    api.post("/memory/nights")
    nightly.run_if_due()
    assert api.items("/memory/nights")[0]["merged"] == 1
    sent = told(HERS)
    assert (CAUSE in sent, "wig" in sent) == (True, False)


def test_search_finds_no_other_task_of_an_agent_that_does_not_share(api, agent, run_task):
    """A pipeline can verify a stage with this tool, though the stage's agent has no memory tools."""
    run_task(HERS)
    run = Run.objects.get(pk=run_task(HIS)["id"])
    assert "Brandvold" not in search.search(run, "refund")
    api.patch("/agents/writer", shares_between_tasks=True)
    assert "Brandvold" in search.search(run, "refund")


@pytest.mark.parametrize(("switch", "runs"), [("shares_between_tasks", 2), ("memory_tools", 3)])
def test_turning_sharing_on_says_how_many_earlier_runs_it_opens(
    api, pages, fail, run_task, report, switch, runs
):
    """An old run with no reflection is found only by a search."""
    fail()
    run_task("Long ago.")
    Note.objects.update(day=date(2020, 1, 1))
    run_task("Today.")
    report("From outside.")
    assert "earlier runs included" in pages.read("/agents/writer/edit")
    fields = {name: value for name, value in api.get("/agents/writer").items() if value} | {switch: "on"}
    assert f"can now recall {runs} earlier runs." in pages.submit("/agents/writer/edit", **fields).text
    again = pages.submit("/agents/writer/edit", **fields).text
    assert ("writer is saved." in again, "can now recall" in again) == (True, False)
