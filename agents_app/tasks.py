from celery import shared_task

from agents_app import announcements
from agents_app.executor import loop
from agents_app.trials import running
from thrice.core.queue import every


@shared_task(name="agents.execute")
def execute_run(run_id: int) -> None:
    # Soon enough the thread goes back to the queue, where other work may be waiting.
    loop.execute(run_id, go_on_for=5)


@shared_task(name="agents.announce")
def announce(pk: int) -> None:
    announcements.deliver(pk)


@every(2, "agents.trials")
def conclude_trials() -> None:
    running.conclude_finished()
