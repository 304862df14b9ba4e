"""The demo's unattended work: two pipelines, a checklist and a tool with limits. None needs a server."""

from datetime import timedelta

from django.conf import settings

from agents_app.agents import selectors as agent_selectors
from agents_app.agents import services as agents
from agents_app.executor.loop import execute
from agents_app.heartbeat import services as heartbeat
from agents_app.memory import documents
from agents_app.models import Agent, Document, Pipeline, Schedule, Tool
from agents_app.pipelines import runner
from agents_app.pipelines import selectors as pipeline_selectors
from agents_app.pipelines import services as pipelines
from agents_app.schedules import services as schedules
from agents_app.tools import services as tools
from runs_app.models import Run
from thrice.core import clock
from thrice.core.roles import Actor
from thrice.demo import content

SLUG = "daily-post"
EDITOR = "content-editor"
NEWS, POSTS = "changelog", "published-posts"
DAYS_AGO = (3, 2)
_SHIPPED = [
    "saved filters",
    "task dependencies",
    "the workload chart",
    "comments by email",
    "archiving in bulk",
    "the timeline view",
    "approval steps",
    "private projects",
    "due-date reminders",
    "project goals",
]
_GATED = "announcement"
_CHECKLIST = f"""\
- Is anything in the document {POSTS} missing from {NEWS}?
- Has any topic been published twice?
"""


def _found_in(document: str, text: str) -> dict[str, object]:
    arguments = {"name": document, "query": "{choose}"}
    return {"verify_with": "read_document", "verify_arguments": arguments, "verify_contains": text}


_STAGES: list[dict[str, object]] = [
    {
        "name": "gather",
        "agent": EDITOR,
        "instructions": f"Read the document {NEWS}. List what has shipped, one item a line.",
    },
    {
        "name": "choose",
        "agent": EDITOR,
        "instructions": f"Read the document {POSTS}. Choose one gathered item that it does not cover yet, "
        "and answer with that item's exact words and nothing else.",
        **_found_in(NEWS, "{choose}"),
    },
    {
        "name": "draft",
        "agent": content.CONTENT,
        "instructions": "Write a post for LinkedIn on the chosen topic. Answer with the post alone.",
        "playbook": "linkedin",
        "tags": ["linkedin"],
    },
    {
        "name": "publish",
        "agent": EDITOR,
        "instructions": f"Read the document {POSTS}. Add the draft at its end, unchanged and under the "
        "chosen topic as a ## heading, unless it is already there.",
        **_found_in(POSTS, "## {choose}"),
    },
    {
        "name": "verify",
        "agent": EDITOR,
        "instructions": f"Read the document {POSTS}. Check that the draft is there, word for word.",
        **_found_in(POSTS, "{draft}"),
    },
]


def in_the_way() -> list[object]:
    """What already has one of the names that are used here."""
    return [
        *Agent.objects.filter(slug=EDITOR),
        *Document.objects.filter(slug__in=[NEWS, POSTS]),
        *Pipeline.objects.filter(slug=SLUG),
        *Schedule.objects.filter(slug=SLUG),
    ]


def set_up(actor: Actor, provider: str) -> None:
    shipped = "".join(f"- {item}\n" for item in _SHIPPED)
    documents.write(actor, NEWS, f"# Changelog\n\n{shipped}", agents=[EDITOR])
    documents.write(actor, POSTS, "# Published posts\n", agents=[EDITOR], locked=False)
    agents.save_agent(
        actor,
        Agent(),
        slug=EDITOR,
        provider=provider,
        instructions="You plan and publish the posts of Acme, which makes project-tracking software.",
        playbooks=["brand-voice"],
        memory_tools=True,
    )
    task = "Publish one post about something new in Acme."
    pipelines.save_pipeline(actor, Pipeline(), slug=SLUG, task=task, stages=_STAGES)


def post(actor: Actor) -> list[Run]:
    """Takes one run through the pipeline, and returns its stages' runs."""
    run = pipelines.start(actor, pipeline_selectors.named(SLUG), task_key=f"post-{clock.today()}")
    stages = Run.objects.filter(stage_runs__pipeline_run=run).order_by("pk")
    for _ in run.stages:
        execute(stages.latest("pk").pk)
        runner.advance(run.pk)
    return list(stages)


def schedule(actor: Actor) -> None:
    """It is paused, since a real model would otherwise spend money unasked."""
    times = {"cron": "0 9 * * 1-5", "time_zone": settings.TIME_ZONE}
    schedules.save_schedule(actor, Schedule(), slug=SLUG, pipeline=SLUG, paused=True, **times)


def wait_at_a_gate(actor: Actor) -> None:
    if Pipeline.objects.filter(slug=_GATED).exists():
        return
    stages = [{"name": "draft", "agent": content.CONTENT, "tags": ["linkedin"], "gate": True}]
    pipeline = pipelines.save_pipeline(actor, Pipeline(), slug=_GATED, stages=stages)
    run = pipelines.start(actor, pipeline, "Write a post for LinkedIn announcing the new Business plan.")
    execute(Run.objects.get(stage_runs__pipeline_run=run).pk)
    runner.advance(run.pk)


def write_a_checklist(actor: Actor) -> None:
    """It is paused, since a real model would otherwise spend money unasked."""
    with clock.at(clock.now() - timedelta(hours=1)):
        checklist = heartbeat.save(actor, agent_selectors.named(EDITOR), _CHECKLIST, paused=True)
        fired = schedules.run_now(actor, checklist.schedule)
        assert fired.run
        execute(fired.run.pk)


def limit_a_tool(actor: Actor) -> None:
    """No agent is given it, since it needs a webhook of the visitor's own."""
    tool = tools.new_tool(Tool.Kind.SLACK)
    if not Tool.objects.filter(name=tool.name).exists():
        limits = {"daily_cap": 3, "topic_field": "text", "duplicate_hours": 48}
        tools.save_tool(actor, tool, needs_approval=True, **limits)
