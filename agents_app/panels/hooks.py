from agents_app import endings
from agents_app.panels import decisions, evaluating, inbox_items, outcomes, turns
from agents_app.panels.models import PanelDecision
from rules_app.inbox import kinds
from runs_app.models import Run
from runs_app.outcomes import recording
from thrice.core.queue import wake
from thrice.core.statements import Prepared

_open_turns = Prepared(lambda run: turns.open_turns().filter(run=run))
kinds.register(inbox_items.Disagreements())
recording.on_change(outcomes.follow_measurement)
decisions.on_settled(evaluating.release)


@decisions.on_settled
def learn_from_an_early_outcome(decision: PanelDecision) -> None:
    if decision.outcome and not decision.ruled_by:
        outcomes.learn(decision)


@endings.on_end
def wake_decision(run: Run) -> None:
    for turn in _open_turns.all(run.pk):
        wake("panels.advance", turn.round.decision_id)
