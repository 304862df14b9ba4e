from celery import shared_task

from agents_app.pipelines import runner


@shared_task(name="pipelines.advance")
def advance(pk: int) -> None:
    runner.advance(pk)
