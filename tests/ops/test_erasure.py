import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from agents_app.executor.loop import execute
from agents_app.memory import nightly
from agents_app.models import DocumentVersion, Effect, Schedule
from agents_app.notifications import news
from agents_app.schedules import firings
from agents_app.trials.services import conclude_finished
from runs_app.models import Run, Step
from runs_app.outcomes import services as outcomes
from tests.runs_app import spans
from tests.support.clients import Api, Pages
from tests.support.panels import vote
from tests.support.servers import Server, calling
from tests.support.storage import holding, tables_with
from tests.support.threads import together
from tests.support.workers import drain
from tests.test_demo import crawl
from thrice.core import clock
from thrice.core.errors import Conflict
from thrice.core.roles import COMMAND_LINE
from thrice.ops.erasure import blanking
from thrice.ops.erasure.terms import ERASED

MARK = "zq7marker"
TASK = f"Write a post about the launch of the new kettle for {MARK} today."
LESSON = f"I left out the price for {MARK}. Next time, state the price of the kettle."
RULE = "State the price in every post."


def work():
    for run in Run.everything.filter(status="queued").order_by("pk"):
        execute(run.pk)


@pytest.fixture
def publisher(api, agent, monkeypatch):
    monkeypatch.setattr("agents_app.approvals.inbox_items.UNDO_SECONDS", 0)
    monkeypatch.setenv("THRICE_KEY_HOOK", "whsec_c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0")
    with Server({"id": f"posted for {MARK}"}) as server:
        monkeypatch.setenv("THRICE_KEY_SLACK", server.url)
        parameters = {"type": "object", "properties": {"text": {"type": "string"}}}
        tool = {
            "description": "Publish.",
            "parameters": parameters,
            "url": server.url,
            "needs_approval": True,
        }
        api.post("/tools", name="publish", mutating=True, topic_field="text", duplicate_hours=24, **tool)
        api.patch("/agents/writer", tools=["publish"], max_attempts=2, memory_tools=True)
        api.patch("/agents/writer", webhook_url=f"{server.url}/ended", webhook_secret_env="THRICE_KEY_HOOK")
        api.post("/channels", name="ops", kind="slack", secret_env="THRICE_KEY_SLACK", quotes_runs=True)
        yield server


@pytest.mark.django_db(transaction=True)
def test_an_erased_run_is_in_no_column_of_any_table(api, pages, model, publisher, carry_on, run_task, group):
    post = calling("publish", text=f"The kettle is here, {MARK}!")
    note = calling("take_note", text=f"The customer {MARK} lives in Lyon.", lasting=True)
    api.post("/rules", text="Leave out codes.", check={"kind": "forbid_regex", "value": r"zq\d\w+"})
    model.will(post, note, f"A first draft for {MARK}.", LESSON, f"It costs 42, {MARK}.")
    body = {"agent": "writer", "task": TASK, "task_key": f"ticket-{MARK}", "expected": "42"}
    body["session"] = f"chat-{MARK}"
    run = carry_on(api.send("POST", "/runs", body, key="once").json())
    path = f"/runs/{run['id']}"
    assert api.refused("POST", f"{path}/erase")[0] == 409
    news.spread()
    [hold] = api.items("/holds")
    api.post(f"/inbox/items/hold-{hold['id']}/comments", text=f"Is {MARK} right?")
    api.post(f"/holds/{hold['id']}/approve", note=f"Fine for {MARK}.")
    assert carry_on(run)["status"] == "succeeded"
    rule = api.post(f"{path}/corrections", note=RULE, corrected_output=f"42 euros, {MARK}.", make_rule=True)
    api.post(f"{path}/corrections", note=f"Never call the customer {MARK} by a nickname.", make_rule=False)
    pattern = group()[0]
    api.post(f"/inbox/items/pattern-{pattern['id']}/decide", action="reject")
    api.post("/memory/nights")
    nightly.run_if_due()
    api.post("/suites", name="Core", runs=[run["id"]])
    trial = api.post("/trials", agent="writer", rule=rule["rule_id"])
    work()
    conclude_finished()
    following = carry_on(api.post(f"{path}/follow-up", task="Shorter, please."))
    model.will("Done.")
    other = run_task("Write a post about the launch of the new kettle for everyone today.")
    assert MARK in model.requests[-1].system

    assert api.items(f"/runs?q={MARK}")
    assert tables_with(MARK) >= {
        *("run", "step", "attempt", "reflection", "correction", "evidence", "pattern", "example", "effect"),
        *("hold", "action", "suitetask", "trialtask", "note", "notification", "announcement"),
        *("checkresult", "memoryentry", "comment", "answeredrequest", "words"),
    }
    keys = list(Effect.objects.values_list("key", "state"))
    asked = pages.read(f"{path}/erase")
    assert RULE in asked
    assert f"Run {following['id']}" in asked

    answer = api.post(f"{path}/erase")

    assert holding(MARK) == set()
    assert answer["rules_kept"] == [{"id": rule["rule_id"], "text": RULE}]
    assert other["id"] not in answer["runs"]
    assert list(Effect.objects.values_list("key", "state")) == keys
    assert RULE in Run.objects.get(pk=other["id"]).steps.get(name="prompt").text
    assert api.send("POST", "/runs", body, key="once").json()["id"] == run["id"]
    for entry_point in ("rerun", "resume"):
        assert api.refused("POST", f"{path}/{entry_point}")[0] == 409
    group()
    assert "was erased" in pages.read(path)
    pages.read(f"/trials/{trial['id']}")
    assert len(list(crawl(pages, each=2))) > 30
    model.will("Done.")
    run_task("Write a post about the launch of the new kettle for everybody today.")
    assert MARK not in json.dumps(model.requests[-1].body)


def test_what_a_run_wrote_for_other_runs_goes_and_what_people_wrote_stays(api, model, agent, run_task):
    api.patch(
        "/agents/writer", memory_tools=True, playbooks=[api.put("/playbooks/voice", body="Be warm.")["slug"]]
    )
    api.put("/documents/customers", body="Ada likes tea.\n", agents=["writer"], locked=False)
    api.put("/agents/writer/checklist", body="- Is the disk full?\n", agent_edits="always")
    model.will(
        calling("write_document", name="customers", text=f"Debts:\nThe customer {MARK} owes us money."),
        calling("edit_checklist", add=f"Has {MARK} paid yet?"),
        calling("propose_lesson", lesson=f"Ask {MARK} for the money first."),
        calling(
            "propose_playbook_edit", playbook="voice", find="warm", replace=f"firm with {MARK}", reason=TASK
        ),
        "Done.",
    )
    run = run_task(TASK)
    api.post("/documents/customers/append", body="Bo likes coffee.")
    model.will(calling("read_document", name="customers"), calling("search_memory", query="customer money"))
    model.will(calling("edit_checklist", add="Is the kettle on?"), "Done.")
    run_task("Look at our customers.")
    with clock.at(Schedule.objects.get().next_at):
        firings.tick()
    model.will("HEARTBEAT_OK")
    work()
    assert tables_with(MARK) >= {
        "document",
        "documentversion",
        "checklist",
        "checklistversion",
        "playbookproposal",
    }

    assert api.post(f"/runs/{run['id']}/erase")["records"]["lines_written"] == 3

    assert holding(MARK) == set()
    assert (
        api.get("/documents/customers")["body"] == f"Ada likes tea.\n{ERASED}\n{ERASED}\nBo likes coffee.\n"
    )
    assert (
        api.get("/agents/writer/checklist")["body"] == f"- Is the disk full?\n{ERASED}\n- Is the kettle on?\n"
    )


DOCUMENT, CHECKLIST = "/documents/customers", "/agents/writer/checklist"
DEBT = f'The café "{MARK}" owes us money.'


@pytest.fixture
def wrote(api, model, agent, run_task):
    """A run that added to a document and to a checklist."""
    api.patch("/agents/writer", memory_tools=True)
    api.put(DOCUMENT, body="Ada likes tea.\n", agents=["writer"], locked=False)
    api.put(CHECKLIST, body="- Is the disk full?\n", agent_edits="always")

    def run(*texts):
        model.will(*(calling("write_document", name="customers", text=text) for text in texts))
        model.will(calling("edit_checklist", add=f"Has {MARK} paid yet?"), "Done.")
        return run_task(TASK)

    return run


def test_an_edit_begun_before_an_erasure_cannot_bring_the_lines_back(api, model, wrote, run_task):
    erase = f"/runs/{wrote(DEBT, f'Call {MARK} on Monday.')['id']}/erase"
    opened = {path: api.get(path) for path in (DOCUMENT, CHECKLIST)}
    api.post(erase)
    api.post(erase)
    for path, old in opened.items():
        assert api.refused("PUT", path, body=old["body"], base_version=old["version"])[0] == 409
        assert api.get(path)["version"] == old["version"] + 1
    assert holding(MARK) == set()
    # A model's text does not become markup because a person erased some of it.
    assert not DocumentVersion.objects.latest("number").by_person

    version = opened[DOCUMENT]["version"]
    model.will(calling("write_document", name="customers", text=DEBT, replace_version=version), "Done.")
    run_task("Tidy up.")
    assert MARK not in api.get(DOCUMENT)["body"]
    for path, old in opened.items():
        assert api.put(path, body="- New.", base_version=old["version"] + 1)["body"] == "- New."


def test_common_lines_that_a_person_also_wrote_stay(api, wrote):
    run = wrote(f"---\n```\n{DEBT}\nUnpaid\n```", "Unpaid")
    above, below = "Bo:\nUnpaid\n---\n", "```\nUnpaid\n```\n"
    api.put(DOCUMENT, body=f"{above}{api.get(DOCUMENT)['body']}{below}{DEBT}\n")
    for _ in range(2):
        api.post(f"/runs/{run['id']}/erase")
        own = f"---\n```\n{ERASED}\n{ERASED}\n```\n{ERASED}\n"
        assert api.get(DOCUMENT)["body"] == f"{above}Ada likes tea.\n{own}{below}{ERASED}\n"


def test_lines_go_from_the_calls_of_a_run_that_rewrote_them(api, pages, model, wrote, run_task, carry_on):
    run = wrote(DEBT)
    text = f"{DEBT}\nBo likes coffee."
    model.will(calling("read_document", name="customers"))
    model.will(calling("write_document", name="customers", text=text, replace_version=2))
    model.will(calling("edit_checklist", remove=f"Has {MARK} paid yet?"), "Done.")
    later = run_task("Tidy up.")
    assert (api.get(DOCUMENT)["body"], api.get(CHECKLIST)["body"]) == (text, "- Is the disk full?\n")
    model.will("Done.")
    carry_on(api.post(f"/runs/{later['id']}/follow-up", task="Once more."))

    api.post(f"/runs/{run['id']}/erase")

    assert holding(MARK) == set()
    steps = Step.objects.filter(run=later["id"]).order_by("position")
    assert [json.loads(call["arguments"]) for step in steps for call in step.data.get("calls", [])] == [
        {"name": "customers"},
        {"name": "customers", "text": f"{ERASED}\nBo likes coffee.", "replace_version": 2},
        {"remove": ERASED},
    ]
    assert "Bo likes coffee." in pages.read(f"/runs/{later['id']}")


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite locks no single row.")
def test_an_outcome_that_arrives_during_an_erasure_indexes_no_old_words(
    transactional_db, api, report, monkeypatch
):
    run = Run.objects.get(pk=report(TASK)["id"])
    blank, sent = blanking.blank, []

    def someone_waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

    def one_arrives_meanwhile(*arguments):
        blank(*arguments)
        sent.append(pool.submit(together, outcomes.record, [(COMMAND_LINE, run, "likes", 3)]))
        while not (someone_waits() or sent[0].done()):
            time.sleep(0.01)

    monkeypatch.setattr(blanking, "blank", one_arrives_meanwhile)
    with ThreadPoolExecutor(1) as pool:
        api.post(f"/runs/{run.pk}/erase")
        with pytest.raises(Conflict, match="was erased"):
            sent[0].result()
    assert holding(MARK) == set()


def test_a_traced_run_leaves_its_spans_its_pattern_and_a_panels_opinion(api, model, agent, report, group):
    asked = [spans.says("user", TASK)]
    called = spans.model(asked, spans.says("assistant", f"Here it is, {MARK}."))
    spans.send(
        api, [spans.span(1, 0, spans.agent("writer", task_key=f"ticket-{MARK}")), spans.span(2, 1, called)]
    )
    [traced] = api.items("/runs")
    api.post(f"/runs/{traced['id']}/outcomes", metric="likes", value=3)
    for run, ending in [(traced, f" {MARK}"), (report("One."), ""), (report("Two."), "")]:
        note = f"Always state the price of the kettle in the first line of the post{ending}."
        api.post(f"/runs/{run['id']}/corrections", note=note, corrected_output=f"42 euros{ending}.")
    [pattern] = group()
    for slug in ("a", "b"):
        api.post("/agents", slug=slug, provider="loopback")
    api.post("/panels", slug="board", members=["a", "b"], max_rounds=1)
    model.default = vote("support", reason=f"As {MARK} found.")
    api.post(f"/patterns/{pattern['id']}/opinions", panel="board")
    drain()
    api.post(f"/patterns/{pattern['id']}/approve", text=RULE)
    api.post("/trials", agent="writer", rule=api.items("/rules")[0]["id"])
    model.default = "Done."
    work()
    conclude_finished()
    group()
    assert tables_with(MARK) >= {"trace", "step", "evidence", "paneldecision", "turn", "trialtask"}

    api.post(f"/runs/{traced['id']}/erase")

    assert holding(MARK) == set()
    assert [rule["text"] for rule in api.items("/rules")] == [RULE]


def test_a_pipeline_and_its_panel_are_erased_with_a_stage(api, pages, model, agent):
    for slug in ("a", "b"):
        api.post("/agents", slug=slug, provider="loopback")
    api.post("/panels", slug="board", members=["a", "b"], max_rounds=1)
    stages = [
        {"name": "draft", "agent": "writer"},
        {"name": "pick", "panel": "board", "options": ["yes", "no"]},
    ]
    api.post("/pipelines", slug="daily", task="Post.", stages=stages)
    model.will(f"A draft for {MARK}.")
    model.default = vote("yes", reason=f"It suits {MARK}.")
    started = api.post("/pipelines/daily/runs", task=TASK)
    first = Run.objects.get()
    execute(first.pk)
    assert "still" in api.refused("POST", f"/runs/{first.pk}/erase")[1]
    drain()
    assert {"agents_app_paneldecision.question", "agents_app_turn.reason"} <= holding(MARK)
    assert "was erased" in pages.submit(f"/runs/{first.pk}/erase").text
    assert holding(MARK) == set()
    assert api.get(f"/pipeline-runs/{started['id']}")["task"] == ERASED


def test_every_page_opens_after_the_demo_is_erased_in_part(demo_workspace, api, pages):
    runs = Run.everything.order_by("pk")
    cited = [runs.filter(**{f"{way}__isnull": False}) for way in ("evidence__pattern__rule", "outcomes")]
    chosen = {*runs[:12], *runs.filter(corrections__isnull=False), *cited[0], *cited[1][:3], runs.last()}
    assert sum(api.send("POST", f"/runs/{run.pk}/erase").status_code == 200 for run in chosen) > 15
    assert len(list(crawl(pages))) > 50


def test_a_note_goes_from_the_records_of_a_pattern_that_was_merged_away(api, report, group):
    run = report(task_key="a")
    api.post(f"/runs/{run['id']}/corrections", note=f"Greet {MARK} by name.")
    api.post(f"/runs/{report(task_key='b')['id']}/corrections", note=RULE)
    source, target = (each["id"] for each in group())
    for action in ("reject", "reopen"):
        api.post(f"/patterns/{source}/{action}")
    api.post(f"/patterns/{source}/merge", target=target)
    api.post(f"/runs/{run['id']}/erase")
    assert holding(MARK) == set()


def test_only_an_admin_erases(api, report):
    run = report(TASK)
    assert Api("operator").refused("POST", f"/runs/{run['id']}/erase")[0] == 403
    assert "/erase" not in Pages("reviewer").read(f"/runs/{run['id']}")
    assert api.post(f"/runs/{run['id']}/erase")["runs"] == api.post(f"/runs/{run['id']}/erase")["runs"]
    assert holding(MARK) == set()
