from agents_app import endings
from agents_app.panels import decisions
from agents_app.panels.models import PanelDecision
from agents_app.pipelines.gates import GateItems
from agents_app.pipelines.models import StageRun
from rules_app.inbox import kinds
from runs_app.models import Run
from thrice.core.queue import wake
from thrice.core.statements import Prepared

kinds.register(GateItems())
_waiting_on = Prepared(lambda field, pk: StageRun.objects.filter(**{field: pk}).values_list("pipeline_run"))


def _wake_its_pipeline(work: Run | PanelDecision) -> None:
    # It takes no lock, since cancelling a pipeline run locks the two in the other order.
    for [pk] in _waiting_on.values("run" if isinstance(work, Run) else "decision", work.pk):
        wake("pipelines.advance", pk)


endings.on_end(_wake_its_pipeline)
decisions.on_settled(_wake_its_pipeline)
