from django.conf import settings

from agents_app.executor import capacity, loop
from thrice.core.queue import task


# `capacity` decides which runs are taken. The one thread more turns the others away.
@task("agents.execute", threads=capacity.THREADS_FACTOR * settings.THRICE_CONCURRENCY + 1)
def execute_run(run_id: int) -> None:
    loop.execute(run_id)
