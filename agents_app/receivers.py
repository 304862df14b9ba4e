"""What this app does when an app below it sends a signal."""

from collections.abc import Callable, Sequence
from typing import Any

from django.dispatch import receiver

from agents_app.agents import pauses
from agents_app.agents import selectors as agent_selectors
from agents_app.approvals import outside
from agents_app.external import services as external
from agents_app.memory import notes, promotions, recall
from agents_app.models import Agent, FileDraft, Playbook, Tool
from agents_app.panels import outcomes
from agents_app.playbooks import inbox_items as playbook_items
from agents_app.playbooks import services as playbooks
from agents_app.tools import selectors as tools
from rules_app import signals as rule_signals
from rules_app.checks.work import ToolUse
from rules_app.models import Correction, Rule, RuleVersion
from runs_app import signals as run_signals
from runs_app.models import Outcome, Run
from runs_app.runs.selectors import agents_with_runs
from thrice.core.agent_names import Slugs, agents_needed
from thrice.core.roles import Actor
from thrice.llm.models import Provider

_REVERSALS: dict[str, Callable[..., None]] = {
    promotions.DECIDED: promotions.take_back_decision,
    playbook_items.SAVED: playbook_items.take_back_save,
}


@receiver(agents_needed)
def agent_slugs(**_: Any) -> tuple[list[Slugs], list[Slugs]]:
    set_up = Agent.objects.values_list("slug", flat=True)
    return [set_up, agents_with_runs()], [Rule.objects.values_list("agent", flat=True)]


@receiver(run_signals.runs_reported)
def issue_receipts(runs: Sequence[Run], **_: Any) -> None:
    external.take_in(runs)


@receiver(run_signals.outcome_changed)
def teach_panels(outcome: Outcome, **_: Any) -> None:
    outcomes.follow_measurement(outcome)


@receiver(rule_signals.rule_changed)
def note_rule_change(version: RuleVersion, **_: Any) -> None:
    notes.rule_changed(version)


@receiver(rule_signals.correction_created)
def note_correction(correction: Correction, **_: Any) -> None:
    notes.corrected(correction)


@receiver(rule_signals.tool_arguments_needed)
def tool_arguments(tool: str, **_: Any) -> list[str]:
    return tools.arguments_of(tool)


@receiver(rule_signals.tool_schemas_needed)
def tool_schemas(agent: str, **_: Any) -> dict[str, Any]:
    found = Tool.objects.filter(agents__slug=agent) if agent else Tool.objects.all()
    return dict(found.values_list("name", "parameters"))


@receiver(rule_signals.mutating_tools_needed)
def mutating_tools(**_: Any) -> dict[str, bool]:
    return dict(Tool.objects.values_list("name", "mutating"))


@receiver(rule_signals.approvals_needed)
def approved_calls(run: Run, calls: Sequence[ToolUse], **_: Any) -> dict[int, dict[int, str]]:
    return outside.approvals_in(run, calls)


@receiver(rule_signals.agent_providers_needed)
def agent_providers(**_: Any) -> dict[str, Provider]:
    return agent_selectors.providers()


@receiver(rule_signals.agent_pause_needed)
def agent_is_paused(agent: str, **_: Any) -> bool:
    return pauses.stops_work_for(agent)


@receiver(rule_signals.memory_texts_needed)
def memory_texts(memory: dict[str, Any], **_: Any) -> list[tuple[str, str]]:
    return recall.texts_read(memory)


@receiver(rule_signals.playbook_imported)
def create_playbook(actor: Actor, slug: str, body: str, **_: Any) -> Playbook:
    return playbooks.save_playbook(actor, slug, body, base_version=0)


@receiver(rule_signals.drafted_edits_needed)
def drafted_edits(**_: Any) -> dict[int, int | None]:
    return dict(FileDraft.objects.exclude(replaces=None).values_list("draft", "replaces"))


@receiver(rule_signals.reversal_requested)
def take_back(actor: Actor, reversal: str, arguments: dict[str, Any], **_: Any) -> None:
    _REVERSALS[reversal](actor, **arguments)
