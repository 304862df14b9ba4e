"""A workspace with one of everything. Keys of JSON, which `plant` leaves alone, are marked here."""

import json
from contextlib import suppress
from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from agents_app.executor.loop import execute
from agents_app.heartbeat import incidents
from agents_app.memory import nightly
from agents_app.models import McpServer, PanelDecision, Tool
from agents_app.trials.replay.services import replay_waiting
from agents_app.trials.services import conclude_finished
from rules_app.inbox.groups import services as groups
from rules_app.inbox.inbox_items import draw_sample
from rules_app.judges import back_tests as judge_tests
from rules_app.models import ConditionDraft, Example, ReflectionAsked, TrialTask
from rules_app.patterns.analysis import proposals
from rules_app.patterns.curator import Curator
from rules_app.review_model.assistant import Assistant
from rules_app.rollouts.services import note_verdicts
from runs_app.ingest import uploads
from runs_app.models import Run, Step, Upload
from tests.agents_app.trials import desk
from tests.browser.planting import MARK
from tests.runs_app.reading.conversations import ASKED, calls
from tests.runs_app.shapes import using
from tests.support.images import picture, showing
from tests.support.panels import CALM, Members, vote
from tests.support.servers import HANG_UP, Response, calling
from tests.support.workers import drain
from thrice.core import clock, set_aside
from thrice.core.models import Loop, Process
from thrice.core.roles import COMMAND_LINE

CALLER = "caller"
_LESSON = "Link the source of every statistic you quote."
_REFLECTION = json.dumps({"cause": "I guessed.", "lesson": "Look up the limit before you answer."})


def furnish(api, pages, model, tool_server, folder):
    """For the agent `writer`, which `model` answers for."""
    api.patch("/agents/writer", max_attempts=1, memory_tools=True)
    _sync(api, folder)
    _remember(api)
    _correct(api, model)
    _try(api, model)
    _ask_a_panel(api, model)
    _use_tools(api, model, tool_server)
    _hold_outside(api)
    _schedule(api, model)
    _import(api, pages)
    _fail(api)
    _part(api)
    _measure(api)
    _roll_out(api)
    _draft_conditions(api)
    _review(api)
    _watch(api)
    _replay(api, model)
    api.post("/checks/back-test", check={"kind": "max_words", "value": 1})
    api.post("/batches", agent="writer", q="hashtags")
    api.put("/agents/writer/review-model", model="provider:loopback")
    _judge(api, model)
    api.put("/spending", daily_cap=0)


def _fail(api):
    """Runs of an outside agent: one with every fault in its calls, and one that nothing explains."""
    calls = using(
        ("pay", {"sum": 1}, "Error: the card has expired"), ("pay", {"sum": 2}, "Paid."), ("close", {}, "")
    )
    expected = [{"name": "pay", "arguments": {"sum": 3, MARK: 1}}, {"name": "mail"}]
    run = {"agent": CALLER, "task": "Pay the bill.", "output": "It is paid.", "score": 0}
    api.post("/runs/report", **run, messages=calls, expected_calls=expected)
    api.post("/runs/report", **run)
    api.post(f"/agents/{CALLER}/failures/rule", kind="missing_call", subject="mail")
    for key in "abc":
        api.post("/runs/report", **run, task_key=key, expected_calls=[{"name": "file"}])
    groups.fold(CALLER)


def _sync(api, folder):
    api.put("/playbooks/voice", body="Be warm.\n")
    api.post("/rules", text="Keep posts short.", agent="writer", globs=["posts/*"])
    call_command("sync", str(folder))
    [voice] = folder.rglob("voice.md")
    voice.write_text("Be loud.")
    api.put("/playbooks/voice", body="Be quiet.")
    for file in folder.rglob("*.md"):
        if "Keep posts short." in (text := file.read_text()):
            file.write_text(text.replace("Keep posts short.", "Keep posts very short."))
    with suppress(SystemExit):
        call_command("sync", str(folder))


def _remember(api):
    api.patch("/agents/writer", playbooks=["voice"])
    api.post("/playbooks/voice/proposals", reason="It is too terse.", replace="Be kind.", agent="writer")
    for body in ("# Plans", "# Plans\n\nThere are two."):
        api.put("/documents/plans", body=body)
    api.post("/agents/writer/memory/entries", text="The changelog comes out on Thursdays.")
    api.post("/agents/writer/notes", text="Invoices go out on the first of the month.", lasting=True)
    nightly.request(COMMAND_LINE)
    nightly.run_if_due()


def _correct(api, model):
    model.will("A post #launch", "Another post #launch", "Wrong.", _REFLECTION)
    first = _run(api, "Write a post without hashtags.", tags=["blog"])
    rule = {"check": {"kind": "forbid_regex", "value": "#launch"}}
    note = {"note": "Never use hashtags.", "corrected_output": "A post"}
    api.post(f"/runs/{first['id']}/corrections", make_rule=True, keep_example=True, **note)
    api.patch(f"/rules/{Example.objects.get().rule_id}", **rule)
    api.post(f"/runs/{_run(api, 'Write another.')['id']}/corrections", **note)
    _run(api, "How many guests fit?", expected="25")
    execute(api.post(f"/runs/{first['id']}/rerun")["id"])
    api.post(f"/runs/{first['id']}/outcomes", metric="rating", value=4, tags=["channel:blog"])
    api.post("/outcomes/import", csv=f"run,metric,value\n{first['id']},clicks,9")


def _replay(api, model):
    """By a correction, since planting changes the tools that a check names."""
    [wrong] = desk.record_many(api, 1, 1)
    correction = {"note": desk.RULE, "step": desk.CANCELS, "make_rule": True}
    rule = api.post(f"/runs/{wrong['id']}/corrections", **correction)["rule_id"]
    model.will(*[desk.obedient] * 4)
    api.post(f"/rules/{rule}/trials", agent="desk", provider="loopback")
    replay_waiting()


def _try(api, model):
    api.post("/suites", name="posts", csv="task,expected\nWrite a post.,done\nWrite a note.,done\n")
    trial = api.post(f"/rules/{Example.objects.get().rule_id}/trials", agent="writer", suite="posts")
    drain()
    conclude_finished()
    [comparison] = trial["comparisons"]
    api.post(f"/comparisons/{comparison['id']}/picks", task=TrialTask.objects.earliest("pk").pk, better="a")
    shown = Example.objects.get()
    waits = {
        "note": "Never use hashtags.",
        "corrected_output": "A post for [name]",
        "strengthens": shown.rule_id,
    }
    api.post(f"/runs/{shown.correction.run_id}/corrections", **waits)


def _ask_a_panel(api, model):
    model.default = members = Members()
    for name in ("ada", "bo"):
        api.post("/agents", slug=name, provider="loopback", instructions=members.instructions(name))
    api.post("/panels", slug="refunds", members=["ada", "bo"], max_rounds=1)
    for second in ("refund", "decline"):
        members.scripts = {"ada": vote("refund"), "bo": vote(second)}
        api.post("/panels/refunds/decisions", question="Refund it?", options=["refund", "decline"], seed=CALM)
        drain()
        if second == "refund":
            api.post(f"/decisions/{PanelDecision.objects.get().pk}/outcome", choice="refund")
    api.put("/agents/ada/evaluator-panel", panel="refunds")


def _use_tools(api, model, server):
    texts = {"type": "object", "properties": {name: {"type": "string"} for name in ("text", "to", MARK)}}
    common = {"description": "Sends it.", "parameters": texts, "url": server.url, "mutating": True}
    api.post("/tools", name="publish", daily_cap=2, target_field="to", cooldown_hours=1, **common)
    api.post("/tools", name="announce", needs_approval=True, **common)
    api.post("/tools", name="charge", **common)
    # Not by the API, which would ask the server for its tools.
    shop = McpServer.objects.create(name="shop", url=server.url)
    Tool.objects.create(
        name="shop_find", mutating=False, kind="mcp", server=shop, remote_name="find", parameters=texts
    )
    hook = {"webhook_url": server.url, "webhook_secret_env": "THRICE_KEY_HOOK"}
    api.patch("/agents/writer", tools=["publish", "announce", "charge"], planning=False, **hook)
    arguments = {"text": "Hello", "to": "blog", MARK: "yes"}
    for task, replies in {
        "Publish it.": [calling("publish", **arguments), "Published."],
        "Publish it again.": [calling("publish", **arguments), "Held back."],
        "Announce it.": [calling("announce", **arguments)],
        "Charge for it.": [calling("charge", **arguments)],
        "Use a refused key.": [Response({"error": {"message": "Wrong key."}}, 401)],
    }.items():
        server.default = HANG_UP if "Charge" in task else {"id": "p1"}
        model.will(*replies)
        _run(api, task)


def _hold_outside(api):
    check = {"kind": "tool_never", "value": "refund", "review": True}
    api.post("/rules", text="A person decides on each refund.", agent="till", check=check, enforce=True)
    asked = {"call": {"name": "refund", "arguments": {MARK: "order 7"}}, "session": "chat-7"}
    told = api.post("/agents/till/check", earlier_calls=[{"name": "look"}], **asked)["message"]
    call = {"role": "assistant", "tool_calls": [{"id": "c1", "function": asked["call"]}]}
    messages = [call, {"role": "tool", "tool_call_id": "c1", "content": told}]
    api.post("/runs/report", agent="till", task="Refund order 7.", output="It waits.", messages=messages)


def _schedule(api, model):
    api.put("/agents/writer/checklist", body="- Is the disk full?\n")
    api.put("/agents/writer/checklist", body="- Is the disk full?\n- Did the post go out?\n")
    api.post("/schedules", slug="briefing", agent="writer", task="Write the briefing.", cron="0 9 * * *")
    # Planting closes the first report, by naming who closed it.
    reports = [("heartbeat:writer", said) for said in ("The disk is full.", "No post went out.")]
    for schedule, reply in [*reports, ("briefing", Response("No.", 401))]:
        model.will(reply)
        api.post(f"/schedules/{schedule}/run")
        drain()
    stages = [{"name": name, "agent": "writer", "gate": name == "edit"} for name in ("draft", "edit")]
    api.post("/pipelines", slug="gated", task="Write a post.", stages=stages)
    api.post("/pipelines/gated/runs")
    drain()


def _import(api, pages):
    shown = showing("Caption this.", picture(), "https://example.test/cat.png", picture()[:200])
    api.post("/runs/report", agent="writer", task="Caption this.", output="A cat.", messages=[shown])
    said = [{"role": "user", "content": "Find it."}, {"role": "assistant", "content": "Found."}]
    lines = f"{json.dumps({'messages': said, 'reward': 0, MARK: 'extra'})}\nnot JSON\n"
    pages.submit("/runs/import", agent="outsider", files=SimpleUploadedFile("log.jsonl", lines.encode()))
    uploads.process(Upload.objects.get().pk)
    cell = '"' + MARK.replace('"', '""') + '"'
    table = f"input,output,label,comment,{cell}\n" + ",".join([cell] * 5)
    pages.submit("/runs/import", agent="outsider", files=SimpleUploadedFile("runs.csv", table.encode()))


def _part(api):
    """A good and a bad run of one task, with expected calls, marks, times and costs."""
    expected = [{"name": "book", "arguments": {MARK: 1}}, {"name": "pay", "arguments": {MARK: [MARK]}}]
    for score in (1, 0):
        made = calls(
            ("find", {MARK: {MARK: MARK}}, "Error: none"), ("book", {MARK: score}), text=f"**{MARK}**"
        )
        run = {"task": "Book it.", "output": "Booked.", "task_key": "parted", "expected_calls": expected}
        pk = api.post("/runs/report", agent="outsider", score=score, messages=[*ASKED, *made], **run)["id"]
    Step.objects.filter(run=pk).update(seconds=1, cost=0.01)
    Step.objects.filter(run=pk, position=2).update(seconds=30, cost=0.5)


def _measure(api):
    for number in range(12):
        run = api.post("/runs/report", agent="outsider", task=f"Post {number}.", output="A post.", score=1)
        style = "how-to" if number < 6 else "news"
        api.post(f"/runs/{run['id']}/outcomes", metric="likes", value=100 - number, tags=[f"style:{style}"])
    proposals.catch_up()


def _roll_out(api):
    """A rollout with a clear result."""
    api.post("/rules", text="Name the order's number.", agent="courier", share=50)
    for number in range(40):
        context = api.get(f"/agents/courier/context?task_key=order-{number}")
        [side] = context["rollouts"]
        run = {
            "agent": "courier",
            "task": "Where is it?",
            "output": "In Lyon.",
            "task_key": f"order-{number}",
        }
        api.post("/runs/report", **run, receipt=context["receipt"], score=int(side["side"] == "with"))
    note_verdicts()


def _draft_conditions(api):
    check = {"kind": "condition", "tools": ["pay"], "value": "args.sum < 2"}
    for status, text in (("offered", "Pay little."), ("none", "Pay gladly.")):
        rule = api.post("/rules", text=text, agent=CALLER)["id"]
        tried = {"status": status, "check_spec": check, "tries": 2, "problem": "It flags every run."}
        ConditionDraft.objects.create(rule_id=rule, agent=CALLER, text=text, model="small", **tried)
    ConditionDraft.objects.create(agent=CALLER, heading="Paying", text="Pay once.", status="none")


def _review(api):
    for text in ("Use the formal greeting", "Never use the formal greeting"):
        api.post("/rules", text=text, agent="outsider", check={"kind": "max_words", "value": 80})
    with clock.at(clock.now() - timedelta(days=10)):
        api.post("/rules", text="Mention the summer sale.", expires_on=str(clock.today()))
    for key in "abc":
        failure = {"task": f"Quote {key}.", "output": "40%", "score": 0}
        run = api.post("/runs/report", agent="outsider", reflections=[_LESSON], **failure)
    api.post(f"/runs/{run['id']}/corrections", note="Link the source of every statistic.")
    ReflectionAsked.objects.create(run_id=run["id"], problem="The model did not answer.")
    said = []
    for prompt, task in (("Be brief.", "Any plans?"), ("Be warm.", "And the price?")):
        said += [{"role": "user", "content": task}, {"role": "assistant", "content": f"{task} Yes."}]
        messages = [{"role": "system", "content": prompt}, *said]
        turn = {"task": task, "output": f"{task} Yes.", "session": "chat-1", "metadata": {"release": "1"}}
        api.post("/runs/report", agent="outsider", messages=messages, **turn)
    for session in ("chat-1", "chat-2"):
        api.post("/feedback", session=session, good=False, comment="It never named the price.")
    Curator().catch_up()
    draw_sample()
    first, *_, last = (item["key"] for item in api.items("/inbox?kind=sample"))
    api.post(f"/inbox/items/{first}/decide", action="approve")
    api.post(f"/inbox/items/{last}/comments", text="What do you think?")
    api.post("/inbox/assign", items=[last], assignee="admin")


def _judge(api, model):
    """A judge's back-test, in which it objects to a run that a person judged good."""
    check = {"kind": "judge", "value": "Is it polite?"}
    run = api.post("/runs/report", agent="writer", task="Greet them.", output="Hi.", tags=["greeting"])
    api.post(f"/runs/{run['id']}/verdict", good=True)
    rule = api.post("/rules", text="Greet politely.", agent="writer", tags=["greeting"], check=check)
    api.post("/checks/back-test", check=check, rule=rule["id"], start=True)
    model.will('{"reason": "It is curt.", "answer": "no"}')
    Assistant(judge_tests.jobs).work()


def _watch(api):
    api.post("/channels", name="team", kind="slack", secret_env="THRICE_KEY_SLACK")
    Process.objects.create(name="host:1", kind="worker", seen_at=clock.now())
    set_aside.add(Loop.RETENTION, Run, Run.objects.earliest("pk").pk, OverflowError())
    incidents.review()
    api.post("/channels/team/test")


def _run(api, task, **options):
    run = api.post("/runs", agent="writer", task=task, **options)
    execute(run["id"])
    return run
