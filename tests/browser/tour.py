"""Every page, in each of the states that differ in what they are made of."""

from django.urls import reverse

from agents_app.models import (
    Agent,
    Batch,
    Channel,
    Document,
    Hold,
    McpServer,
    MemoryEntry,
    Panel,
    PanelDecision,
    Pipeline,
    PipelineRun,
    Playbook,
    Schedule,
    Tool,
)
from rules_app.models import (
    BackTest,
    Comparison,
    Correction,
    Example,
    JudgeTest,
    Pattern,
    Preference,
    Rule,
    Suite,
)
from runs_app.models import Run, Upload
from tests.browser.furnishing import CALLER
from tests.browser.planting import MARK
from thrice.llm.models import Provider

_WITHOUT_ARGUMENTS = """
    sessions feedback
    inbox-decisions runs reflections patterns rules prune rule-set rules-export trials suites outcomes
    outcomes-analysis schedules pipelines panels actions documents heartbeat checklists channels agents
    playbooks tools providers folders people tokens audit

    account retention forget run-new upload-new batch-new rule-new rules-import outcomes-import trial-new
    suite-add
    schedule-new pipeline-new panel-new document-new channel-new agent-new playbook-new tool-new
    mcp-server-new provider-new
"""
_ONE_WORD = {"kind": "max_words", "value": 1}


def addresses(api):
    yield from map(reverse, _WITHOUT_ARGUMENTS.split())
    yield f"{reverse('rules')}?status=draft"
    yield reverse("batch-new", query={"action": "resume"})
    for item in {item["kind"]: item for item in api.items("/inbox?limit=200")}.values():
        yield f"/inbox?kind={item['kind']}&item={item['key']}"
    for rows, field, names in _records():
        record = rows.earliest("pk")
        yield from (reverse(name, args=[getattr(record, field)]) for name in names.split())
    picked = Preference.objects.earliest("pk")
    yield reverse("trial-pick", args=[picked.comparison_id], query={"task": picked.task_id})
    replayed = Comparison.objects.get(trial__kind="replay")
    yield replayed.trial.get_absolute_url()
    yield reverse("trial-new", query={"rule": replayed.rule_id, "provider": f"{MARK}loopback"})
    yield reverse("playbook", args=[Playbook.objects.earliest("pk").slug], query={"version": 1, "against": 1})
    turn = Run.objects.filter(feedback__isnull=False, session__gt="").latest("pk")
    yield from (turn.get_absolute_url(), reverse("session", args=[turn.agent], query={"id": turn.session}))
    yield from (reverse(name, args=[f"{MARK}{CALLER}"]) for name in ("agent", "failures", "unexplained"))
    for row in {row["kind"]: row for row in api.items(f"/agents/{MARK}{CALLER}/failures")}.values():
        yield reverse("cause", args=[f"{MARK}{CALLER}", row["kind"]], query={"subject": row["subject"]})
    # Planting has narrowed the scope of the first.
    for test in (BackTest.objects.earliest("pk").pk, api.post("/checks/back-test", check=_ONE_WORD)["id"]):
        yield reverse("back-test", args=[test])
    yield reverse("actions", query={"tool": f"{MARK}publish"})
    yield reverse("runs", query={"q": MARK})
    yield reverse("runs", query={"q": f"{MARK} matches nothing", "tag": MARK, "task_key": MARK})


def _records():
    """Rows, the field that is in the first one's address, and the names of its pages."""
    runs = Run.everything
    writer = f"{MARK}writer"
    return [
        (runs.filter(outcomes__isnull=False), "pk", "run run-correct run-outcome run-follow-up"),
        (runs.filter(corrections__repeat__isnull=False), "pk", "run"),
        (runs.filter(reflections__isnull=False), "pk", "run run-erase"),
        (runs.filter(stage_runs__isnull=False), "pk", "run"),
        (runs.filter(agent=writer, status="succeeded", tool_calls=1), "pk", "run run-check"),
        (runs.filter(source="imported"), "pk", "run"),
        (runs.filter(attachments__isnull=False), "pk", "run"),
        (runs.filter(task_key__contains="parted", status="failed"), "pk", "run run-beside"),
        (runs.filter(rerun_of__isnull=False), "pk", "run-compare"),
        (runs.filter(check_results__outcome="stopped"), "pk", "run"),
        (Hold.objects.filter(kind="unknown"), "run_id", "run"),
        (Upload.objects.exclude(state="draft"), "pk", "upload"),
        (Upload.objects.filter(state="draft"), "pk", "upload-columns"),
        (Batch.objects, "pk", "batch"),
        (Correction.objects.filter(rule=None), "pk", "correction-promote correction-edit"),
        (Correction.objects.exclude(rule=None), "pk", "correction-edit"),
        (Pattern.objects.filter(proposal__isnull=False), "pk", "pattern"),
        (Rule.objects.filter(examples__isnull=False), "pk", "rule rule-edit rule-check rule-compare"),
        (Rule.objects.filter(agent__endswith="outsider", check_spec__isnull=False), "pk", "rule"),
        (Rule.objects.filter(share__lt=100), "pk", "rule rule-rollout"),
        (Rule.objects.filter(condition_draft__status="offered"), "pk", "rule rule-check"),
        (Rule.objects.filter(condition_draft__status="none"), "pk", "rule"),
        (Example.objects, "pk", "example"),
        (JudgeTest.objects, "pk", "judge-test"),
        (JudgeTest.objects, "rule_id", "rule rule-check rule-agreement"),
        (Suite.objects, "pk", "suite"),
        (Comparison.objects, "trial_id", "trial"),
        (Agent.objects, "slug", "agent-edit memory notes"),
        (Agent.objects.filter(slug=writer), "slug", "agent checklist checklist-edit"),
        (MemoryEntry.objects, "pk", "memory-entry"),
        (Document.objects, "slug", "document document-edit"),
        (Playbook.objects, "slug", "playbook playbook-edit playbook-conditions"),
        (Panel.objects, "slug", "panel panel-edit panel-ask panel-trust panel-experience"),
        (PanelDecision.objects.filter(outcomes__isnull=False), "pk", "decision"),
        (Pipeline.objects, "slug", "pipeline pipeline-edit pipeline-start"),
        (PipelineRun.objects, "pk", "pipeline-run"),
        (Schedule.objects.filter(agent__slug=writer, heartbeat=False), "slug", "schedule schedule-edit"),
        (Channel.objects, "name", "channel-edit"),
        (Tool.objects, "name", "tool"),
        (McpServer.objects, "name", "mcp-server"),
        (Provider.objects.filter(kind="openai"), "pk", "provider"),
    ]
