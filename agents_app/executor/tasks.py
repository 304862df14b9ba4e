from celery import shared_task

from agents_app.executor import loop


@shared_task(name="agents.execute")
def execute_run(run_id: int) -> None:
    # Soon enough the thread goes back to the queue, where other work may be waiting.
    loop.execute(run_id, go_on_for=5)
