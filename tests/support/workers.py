"""The workers' part, in this process and without a single message: it finds its work as the sweeper does."""

from django.db.models.functions import Now

from agents_app.executor import leases
from agents_app.executor.loop import execute
from agents_app.models import PanelDecision, StageRun
from agents_app.panels import sweeper
from agents_app.pipelines import runner
from agents_app.pipelines import selectors as pipeline_selectors


def step():
    """Does what is due now, and says whether anything was."""
    if PanelDecision.objects.exists():
        sweeper.sweep()
    runs = list(leases.due().order_by("pk").values_list("pk", flat=True))
    pipelines = list(pipeline_selectors.due().values_list("pipeline_run", flat=True))
    for pk in runs:
        execute(pk)
    for pk in pipelines:
        runner.advance(pk)
    return bool(runs or pipelines)


def drain():
    """Does all the work, even what a pipeline has put off. Says whether there was any."""
    for rounds in range(200):
        if not step() and not StageRun.objects.filter(due_at__gt=Now()).update(due_at=Now()):
            return bool(rounds)
    raise AssertionError("The work never ends.")
