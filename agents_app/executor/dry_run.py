"""How a trial's run differs: it sends nothing, remembers nothing, and is scored by criteria."""

from collections.abc import Iterator
from typing import Any

from agents_app.executor.journal import Journal
from agents_app.executor.stops import Call
from agents_app.models import Agent, Effect
from agents_app.tools import arguments
from agents_app.trials.plans import criterion
from rules_app.checks.evaluation import Result
from rules_app.checks.work import arguments_in
from rules_app.models import ENFORCED
from runs_app.models import Step
from runs_app.runs.messages import exchanges
from runs_app.runs.records import Finding
from runs_app.runs.stopped import is_stopped
from thrice.core.redaction import original

STAND_IN = '{"ok": true, "note": "This is a stand-in result in a trial. Nothing was sent."}'


def adapt(journal: Journal, agent: Agent) -> None:
    """A rule is judged as advice by one attempt. Only the arm that shows enforcement may try again."""
    if journal.trial and journal.trial.arm != ENFORCED:
        agent.max_attempts, agent.reflection = 1, False


def answer(journal: Journal, call: Call) -> tuple[str, str]:
    """In place of a call that would change something or wait for a person: a result, and which kind it is."""
    assert journal.trial
    for name, made, result in _recorded(journal.trial.task.source_run_id or 0):
        if name == call.tool.name and arguments.same(made, call.arguments):
            return result, "replayed"
    return STAND_IN, "stand-in"


def _recorded(run_id: int) -> Iterator[tuple[str, dict[str, Any], str]]:
    """A run's calls with the tool's own results. What a reviewer added would give the answer away."""
    for asked, step in exchanges(
        Step.objects.filter(run=run_id, kind__in=[Step.Kind.ASSISTANT, Step.Kind.TOOL])
    ):
        if step.is_error or is_stopped(step):
            continue
        if "key" in step.data:
            done = Effect.objects.filter(key=step.data["key"], state=Effect.State.DONE)
            yield from map(original, done.values_list("tool", "arguments", "result"))
        elif not step.data.keys() & {"approved_by", "sent"}:
            yield asked["name"], arguments_in(original(asked["arguments"])), original(step.text)


def record(journal: Journal, findings: list[Finding], checked: list[Result]) -> None:
    """Call it inside a commit. An attempt that met an outside fault says nothing about the change."""
    assert journal.trial
    if any(step.data.get("outside") for step in journal.own_steps()):
        return
    journal.trial.criteria = {
        **{criterion(each.rule.id): not each.problem for each in checked},
        **{finding.name: finding.passed for finding in findings if finding.kind in ("scalar", "self")},
        "Heuristics": all(finding.passed for finding in findings if finding.kind == "heuristic"),
    }
    journal.trial.idle = [criterion(each.rule.id) for each in checked if each.problem is None]
    journal.trial.save(update_fields=["criteria", "idle"])
