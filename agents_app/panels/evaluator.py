"""A panel as an agent's evaluator."""

from collections.abc import Sequence

from agents_app.models import Agent, DecisionOutcome, Panel, PanelDecision
from agents_app.panels import decisions, outcomes, selectors
from agents_app.panels.outcomes import FAIL, PASS
from runs_app.models import Run
from runs_app.runs.records import Finding
from thrice.core.roles import SYSTEM
from thrice.core.text import shorten

NAME = "Panel"
_QUESTION = "Does this work pass?\n\n{}"
_BACKGROUND = "It passes only if it does the task, and obeys what its author was told"
_REASONS_GIVEN = 3


def ask(panel: Panel, run: Run, attempt: int, work: str, prompt: str, others: Sequence[Finding]) -> None:
    """Puts an attempt to the panel. If other evaluators scored it, their word is the decision's outcome."""
    decision = decisions.ask(
        SYSTEM,
        panel,
        _QUESTION.format(_fitted(work)),
        options=[PASS, FAIL],
        task_key=run.task_key,
        tags=run.tags,
        background=f"{_BACKGROUND}:\n\n{prompt}" if prompt else "It passes only if it does the task.",
        run=run,
        attempt=attempt,
        advisory=run.in_trial,
    )
    if (scalars := [each for each in others if each.kind == "scalar"]) and not run.in_trial:
        right = PASS if all(each.passed for each in scalars) else FAIL
        by = ", ".join(each.name for each in scalars)
        outcomes.store(decision, DecisionOutcome.Source.EVALUATOR, by, choice=right)


def panel_for(agent: Agent, run: Run, attempt: int) -> Panel | None:
    """An attempt that was put to a panel stays with it, even if the agent's set-up changes."""
    decision = decision_on(run, attempt) if PanelDecision.objects.filter(run=run).exists() else None
    return decision.panel if decision else selectors.evaluator_of(agent)


def decision_on(run: Run, attempt: int) -> PanelDecision | None:
    asked = PanelDecision.objects.filter(run=run, attempt=attempt)
    return asked.exclude(status=PanelDecision.Status.CANCELLED).order_by("pk").last()


def finding(decision: PanelDecision) -> Finding:
    """The panel's pass or fail, with the members' reasons, which the agent reflects on."""
    passed = decision.choice == PASS
    latest = {turn.member: turn for turn in selectors.own_votes(decision)}
    reasons = [turn.reason for turn in latest.values() if turn.choice == decision.choice]
    given = [shorten(reason, 400) for reason in dict.fromkeys([decision.ruling_note, *reasons]) if reason]
    who = decision.ruled_by or f"The panel {decision.panel}"
    message = f"{who} {'passed' if passed else 'failed'} it, in decision {decision.pk}."
    return Finding("scalar", NAME, passed, " ".join([message, *given[:_REASONS_GIVEN]]), float(passed))


def _fitted(work: str) -> str:
    """Work that is too long to ask about keeps its task and its end, and says what was cut."""
    half = decisions.LONGEST_QUESTION // 2 - 100
    cut = len(work) - 2 * half
    return f"{work[:half]}\n[{cut:,} characters left out]\n{work[-half:]}" if cut > 0 else work
