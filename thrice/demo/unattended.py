"""What guards the demo's unattended work: a gate that waits, a checklist, and a tool with limits."""

from datetime import timedelta

from agents_app.agents import selectors as agent_selectors
from agents_app.executor.loop import execute
from agents_app.heartbeat import services as heartbeat
from agents_app.models import Pipeline, Tool
from agents_app.pipelines import runner
from agents_app.pipelines import services as pipeline_services
from agents_app.schedules import services as schedules
from agents_app.tools import services as tools
from runs_app.models import Run
from thrice.core import clock
from thrice.core.roles import Actor
from thrice.demo import content, pipelines

_GATED = "announcement"
_CHECKLIST = f"""\
- Is anything in the document {pipelines.POSTS} missing from {pipelines.NEWS}?
- Has any topic been published twice?
"""


def wait_at_a_gate(actor: Actor) -> None:
    if Pipeline.objects.filter(slug=_GATED).exists():
        return
    stages = [{"name": "draft", "agent": content.CONTENT, "tags": ["linkedin"], "gate": True}]
    pipeline = pipeline_services.save_pipeline(actor, Pipeline(), slug=_GATED, stages=stages)
    run = pipeline_services.start(
        actor, pipeline, "Write a post for LinkedIn announcing the new Business plan."
    )
    execute(Run.objects.get(stage_runs__pipeline_run=run).pk)
    runner.advance(run.pk)


def write_a_checklist(actor: Actor) -> None:
    """It is paused, since a real model would otherwise spend money unasked."""
    with clock.at(clock.now() - timedelta(hours=1)):
        checklist = heartbeat.save(actor, agent_selectors.named(pipelines.EDITOR), _CHECKLIST, paused=True)
        fired = schedules.run_now(actor, checklist.schedule)
        assert fired.run
        execute(fired.run.pk)


def limit_a_tool(actor: Actor) -> None:
    """No agent is given it, since it needs a webhook of the visitor's own."""
    tool = tools.new_tool(Tool.Kind.SLACK)
    if not Tool.objects.filter(name=tool.name).exists():
        limits = {"daily_cap": 3, "topic_field": "text", "duplicate_hours": 48}
        tools.save_tool(actor, tool, needs_approval=True, **limits)
