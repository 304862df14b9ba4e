"""Each background loop meets a row that raises. It does the next, shows the bad one, and later does it."""

import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db.models.functions import Now

from agents_app.approvals import services as approvals
from agents_app.executor import sweeper, transitions
from agents_app.executor.loop import execute
from agents_app.heartbeat import reports
from agents_app.memory import nightly
from agents_app.models import (
    Channel,
    Execution,
    Firing,
    Folder,
    Hold,
    Notification,
    PanelDecision,
    PipelineRun,
    Report,
    Schedule,
    Told,
)
from agents_app.notifications import news
from agents_app.notifications import services as notifications
from agents_app.panels import outcomes, turns
from agents_app.panels import sweeper as panel_sweeper
from agents_app.pipelines import runner
from agents_app.schedules import firings
from agents_app.sync import services as sync
from agents_app.trials import services as trials
from rules_app.checks import selectors as check_selectors
from rules_app.checks.tasks import check_reported_runs
from rules_app.inbox.groups import services as groups
from rules_app.models import (
    Analysis,
    CheckResult,
    Correction,
    Evidence,
    FailureGroup,
    Pattern,
    ReflectionAsked,
    RuleReading,
    Trial,
)
from rules_app.patterns import counts, findings, intake
from rules_app.patterns.analysis import proposals
from rules_app.patterns.curator import Curator
from rules_app.patterns.grouping import grouper, neighbourhood
from rules_app.review_model import lessons, reflections
from rules_app.review_model.assistant import Assistant
from rules_app.rules import comparisons
from runs_app.ingest import uploads
from runs_app.ingest.tasks import import_upload
from runs_app.models import Run, Upload
from tests.support.notifications import deliver_all
from tests.support.panels import CALM, Members, vote
from tests.support.servers import calling
from tests.support.workers import drain
from thrice.core import clock
from thrice.core.derived import full_text, words
from thrice.core.models import SetAside
from thrice.core.roles import COMMAND_LINE
from thrice.ops import retention

PRIVATE = "Maria Gonzalez"
TASKS = ("bad", "good")


@pytest.fixture
def survives(api, pages, monkeypatch):
    """Has `owner.name` raise when `is_bad` says so of its arguments. `done` counts finished rows."""

    def survives(loop, tick, owner, name, is_bad, done):
        real, raised = getattr(owner, name), []

        def raising(*arguments, **options):
            if is_bad(*arguments):
                raised.append(1)
                raise OverflowError(PRIVATE)
            return real(*arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(owner, name, raising)
            tick()
            assert done() == 1
            tick()
            tried = len(raised)
            tick()
            assert len(raised) == tried, "It is tried in a hot loop."
        [entry] = api.items("/health/set-aside")
        assert (entry["loop"], entry["tries"], entry["cause"].split()[0]) == (loop, 2, "OverflowError")
        assert PRIVATE not in repr([*SetAside.objects.values()])
        if loop not in ("analysis", "deliveries", "folding", "memory", "sync"):
            assert f"{entry['name']} is set aside" in pages.read(entry["url"].partition("#")[0])
        assert api.post("/health/set-aside/retry", ids=[entry["id"]]) == {"retried": 1}
        tick()
        assert (done(), SetAside.objects.count()) == (2, 0)

    return survives


def a_call(task, **fields):
    call = {"id": "1", "type": "function", "function": {"name": "book", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": task},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Error: the flight is full", "is_error": True},
    ]
    return {"messages": messages, "score": 0, **fields}


def test_checking(api, report, survives):
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 3})
    [*map(report, TASKS)]
    is_bad = lambda runs: any(run.task == "bad" for run in runs)  # noqa: E731
    survives("checks", check_reported_runs, check_selectors, "work_of", is_bad, CheckResult.objects.count)


@pytest.mark.parametrize("source", ["correction", "reflection", "finding"])
@pytest.mark.parametrize("loop", ["intake", "grouping"])
def test_intake_and_grouping(api, report, survives, loop, source):
    for task, lesson in zip(TASKS, ("Never use hashtags.", "Always cite the source."), strict=True):
        if source == "finding":
            report(task, **a_call(task, agent=task))
        elif source == "reflection":
            report(task, score=0, reflections=[lesson])
        else:
            api.post(f"/runs/{report(task)['id']}/corrections", note=lesson)
    if loop == "intake":
        planted = findings, "about", lambda run, *_: run.task == "bad"
    elif source == "finding":
        planted = grouper, "_home", lambda finding: finding.run.task == "bad"
    else:
        planted = neighbourhood, "load", lambda notes, *_: any(note.run.task == "bad" for note in notes)
    survives(loop, Curator().catch_up, *planted, Evidence.objects.filter(pattern__isnull=False).count)
    assert intake.ungrouped() == 0


def test_comparing_rules(api, survives):
    for text in ("Never use bad words.", "Always cite the source."):
        api.post("/rules", text=text)
    planted = comparisons.Entry, "of", lambda rule: "bad" in rule.text
    survives("comparison", Curator().catch_up, *planted, RuleReading.objects.count)


def test_comparing_corrections(api, report, survives):
    for task in TASKS:
        api.post(f"/runs/{report(task)['id']}/corrections", note="Never use hashtags.")
    planted = comparisons, "_record_repeat", lambda correction, *_: correction.run.task == "bad"
    survives("comparison", Curator().catch_up, *planted, Correction.objects.filter(matched=True).count)


def test_counting(api, report, group, survives):
    runs = [report(task, agent=task, score=0, reflections=["Always cite the source."]) for task in TASKS]
    group()
    before = clock.now()
    for run in runs:
        api.post(f"/runs/{run['id']}/verdict", good=False)
    Pattern.objects.update(tallied_at=before)
    planted = counts, "tally", lambda pattern: pattern.agent == "bad"
    survives("counts", Curator().catch_up, *planted, Pattern.objects.filter(tallied_at__gt=before).count)


def test_grouping_failures_for_the_inbox(report, survives):
    for agent in TASKS:
        for number in range(3):
            report(f"Book flight {number}.", agent=agent, **a_call(f"Book flight {number}."))
    survives(
        "folding", groups.FoldingLoop().catch_up, groups, "fold", "bad".__eq__, FailureGroup.objects.count
    )


def test_analysis(api, report, survives):
    for task in TASKS:
        api.post(f"/runs/{report(agent=task)['id']}/outcomes", metric="likes", value=1)
    done = Analysis.objects.exclude(done_at=None).count
    survives("analysis", proposals.catch_up, proposals, "_readings", "bad".__eq__, done)


def test_the_review_model_reflecting(review_model, report, survives):
    for task in reversed(TASKS):
        report(task, score=0)
    planted = reflections, "Prompt", lambda run: run.task == "bad"
    survives("review", Assistant().work, *planted, ReflectionAsked.objects.count)


def test_the_review_model_choosing_a_note(api, review_model, report, group, survives):
    for task in TASKS:
        api.post(f"/runs/{report(task)['id']}/corrections", note=f"Never use {task} hashtags.")
    group()
    planted = lessons, "_is_worth_asking", lambda note, _: "bad" in note.text
    survives("review", Assistant().work, *planted, Evidence.objects.exclude(distilled_in="").count)


def test_the_review_model_judging(api, review_model, model, report, survives):
    model.default = json.dumps({"answer": "yes"})
    api.post("/rules", text="Be kind.", check={"kind": "judge", "value": "Is it kind?"})
    [*map(report, TASKS)]
    check_reported_runs()
    planted = check_selectors, "work_of", lambda runs: runs[0].task == "bad"
    survives("review", Assistant().work, *planted, CheckResult.objects.count)


def test_trials(api, agent, survives):
    rule = api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 3})
    bad, _ = (api.post(f"/rules/{rule['id']}/trials", agent="writer", tasks=[task]) for task in TASKS)
    drain()
    planted = trials, "_judge_pairs", lambda trial: trial.pk == bad["id"]
    survives("trials", trials.conclude_finished, *planted, Trial.objects.exclude(ended_at=None).count)


def test_recovering_runs(api, agent, survives):
    bad, _ = (api.post("/runs", agent="writer", task=task) for task in TASKS)
    Run.objects.update(status="running")
    Execution.objects.update(due_at=None, lease_until=Now() - timedelta(minutes=1))
    planted = transitions, "requeue", lambda pk, *_: pk == bad["id"]
    survives("recovery", sweeper.sweep, *planted, Run.objects.filter(status="queued").count)


def test_expiring_holds(api, agent, model, run_task, survives):
    tool = {"description": "Posts.", "parameters": {"type": "object"}, "url": model.url, "mutating": True}
    api.post("/tools", name="post", needs_approval=True, **tool)
    api.patch("/agents/writer", tools=["post"])
    model.default = calling("post")
    bad, _ = map(run_task, TASKS)
    Hold.objects.update(expires_at=clock.now())
    planted = transitions, "end", lambda pk, *_: pk == bad["id"]
    survives("expiry", approvals.expire_overdue, *planted, Hold.objects.filter(state="expired").count)


@pytest.fixture
def decisions(api, provider, model):
    model.default = members = Members()
    members.scripts = {"ada": vote("yes"), "bo": vote("yes")}
    for name in members.scripts:
        api.post("/agents", slug=name, provider="loopback", instructions=members.instructions(name))
    api.post("/panels", slug="board", members=["ada", "bo"], max_rounds=1)
    for task in TASKS:
        api.post("/panels/board/decisions", question=task, options=["yes", "no"], seed=CALM)
    return PanelDecision.objects.order_by("pk")


def test_advancing_decisions(decisions, survives):
    for run in Run.everything.all():
        execute(run.pk)
    planted = turns, "collect", lambda decision: decision.question == "bad"
    survives("panels", panel_sweeper.sweep, *planted, decisions.filter(status="decided").count)


def test_timing_turns_out(decisions, survives):
    bad, *_, good = waiting = Run.everything.order_by("pk")
    waiting.filter(pk__in=[bad.pk, good.pk]).update(
        status="waiting", created_at=clock.now() - timedelta(days=1)
    )
    planted = turns, "stop", lambda turn, _: turn.run_id == bad.pk
    survives("time_outs", turns.time_out, *planted, waiting.filter(status="cancelled").count)


def test_rulings(decisions, survives):
    decisions.update(status="escalated", ruling="yes", ruled_by="ann", ruling_due=clock.now())
    planted = outcomes, "store", lambda decision, *_: decision.question == "bad"
    survives("rulings", panel_sweeper.sweep, *planted, decisions.filter(status="decided").count)


def test_following_verdicts(api, decisions, report, survives):
    drain()
    run = api.post(f"/runs/{report()['id']}/verdict", good=True)
    decisions.update(run=run["id"], attempt=1)
    planted = outcomes, "store", lambda decision, *_: decision.question == "bad"
    survives("verdicts", outcomes.follow_verdicts, *planted, decisions.exclude(verdict_seen="").count)


def test_pipelines(api, agent, survives, monkeypatch):
    api.post("/pipelines", slug="post", task="Post.", stages=[{"name": "draft", "agent": "writer"}])
    for task in TASKS:
        api.post("/pipelines/post/runs", task=task)
    for run in Run.objects.all():
        execute(run.pk)
    monkeypatch.setattr(sweeper, "wake", lambda task, pk: runner.advance(pk))
    planted = runner, "_move", lambda stage: stage.pipeline_run.task == "bad"
    survives("pipelines", sweeper.sweep, *planted, PipelineRun.objects.filter(status="succeeded").count)


@pytest.fixture
def slots(api, agent):
    """Two schedules that are due."""
    for task in TASKS:
        api.post("/schedules", slug=task, agent="writer", task=task, cron="@yearly")
    with clock.at(Schedule.objects.earliest("pk").next_at):
        yield


def test_schedules(slots, survives):
    planted = firings, "task_of", lambda schedule, _: schedule.slug == "bad"
    survives("schedules", firings.tick, *planted, Run.objects.count)


@pytest.fixture
def heartbeats(api, agent, model):
    api.put("/agents/writer/checklist", body="- Is the disk full?\n")
    for said in ("The disk is bad.", "No post went out."):
        model.will(said)
        api.post("/schedules/heartbeat:writer/run")
        drain()


def test_heartbeat_reports(heartbeats, survives):
    Report.objects.all().delete()
    Firing.objects.update(report_pending=True)
    planted = reports, "take_in", lambda run: "bad" in run.output
    survives("reports", reports.take_in_pending, *planted, Report.objects.count)


def test_news(api, heartbeats, survives):
    api.post("/channels", name="team", kind="slack", secret_env="THRICE_KEY_SLACK", digest=False)
    Told.objects.all().delete()
    planted = news, "_about", lambda item, _: "bad" in item.record.title
    survives("news", news.spread, *planted, Told.objects.filter(key__startswith="report").count)


def test_nightly_memory(api, provider, survives):
    for slug in TASKS:
        api.post("/agents", slug=slug, provider="loopback")
        api.post(f"/agents/{slug}/notes", text="Invoices go out on the first of the month.", lasting=True)
    nightly.request(COMMAND_LINE)
    planted = nightly, "_promotions", lambda agent: agent.slug == "bad"
    survives("memory", nightly.run_if_due, *planted, lambda: len(api.items("/inbox")))
    assert api.items("/memory/nights")[0]["finished_at"]


def test_sync(tmp_path, survives):
    for name in TASKS:
        (tmp_path / name).mkdir()
        call_command("sync", str(tmp_path / name))
    Folder.objects.update(due_at=clock.now())
    planted = sync, "sync", lambda folder: folder.path.endswith("bad")
    done = lambda: sum(not (each.failed or each.due_at) for each in Folder.objects.all())  # noqa: E731
    survives("sync", sync.sync_due, *planted, done)


def test_imports(pages, survives, monkeypatch):
    for task in TASKS:
        line = json.dumps(
            {"messages": [{"role": "user", "content": task}, {"role": "assistant", "content": "Hi"}]}
        )
        pages.submit("/runs/import", agent=task, files=SimpleUploadedFile("log.jsonl", line.encode()))
    monkeypatch.setattr(uploads, "wake", lambda task, pk: import_upload(pk))
    planted = uploads, "_lease_seconds", Upload.objects.earliest("pk").pk.__eq__
    survives("imports", uploads.resume_all, *planted, Run.objects.count)


def test_indexing_words(api, report, survives):
    for task in TASKS:
        report(f"A {task} zebra")
    planted = words, "entries", lambda texts: texts[0] == "A bad zebra"
    survives("words", full_text.catch_up_all, *planted, lambda: len(api.items("/runs?q=zebra")))


def test_retention(api, report, survives):
    with clock.at(clock.now() - timedelta(days=9)):
        bad, _ = map(report, TASKS)
    api.put("/retention", days=1)
    planted = retention, "remove_steps", lambda runs: bad["id"] in runs
    survives("retention", retention.sweep, *planted, Run.objects.exclude(steps_removed_at=None).count)


def test_deliveries(api, model, survives, monkeypatch):
    monkeypatch.setenv("THRICE_KEY_SLACK", model.url)
    for task in TASKS:
        api.post("/channels", name=task, kind="slack", secret_env="THRICE_KEY_SLACK")
        notifications.notify(Channel.objects.get(name=task), "News", task, "")

    def tick():
        Notification.objects.filter(tries=1, delivered_at=None).update(due_at=Now())
        deliver_all()

    planted = notifications, "_send", lambda message: message.body == "bad"
    survives("deliveries", tick, *planted, Notification.objects.exclude(delivered_at=None).count)
