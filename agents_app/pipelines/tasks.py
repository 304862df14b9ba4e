from agents_app.models import PipelineRun
from agents_app.pipelines import runner
from thrice.core.queue import task


def _pipeline_of(pk: int) -> int | None:
    return PipelineRun.objects.filter(pk=pk).values_list("pipeline", flat=True).first()


# Grouped, because a stage's verifying tool may hang.
@task("pipelines.advance", threads=32, group=_pipeline_of)
def advance(pk: int) -> None:
    runner.advance(pk)
