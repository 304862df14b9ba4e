import gc
import os
import warnings
from typing import Any

from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from django.conf import settings

from agents_app.executor import sweeper
from agents_app.heartbeat import incidents
from thrice.celery import app
from thrice.core import processes, queue
from thrice.management import base
from thrice.management.supervisor import follow_supervisor


class Command(base.Command):
    help = "Run a worker, which executes runs, imports uploads and groups evidence."

    def handle(self, *_: Any, **options: Any) -> None:
        follow_supervisor()
        # Celery's warning about root is about pickled messages; these are JSON.
        warnings.filterwarnings("ignore", category=SecurityWarning)
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        warnings.filterwarnings("ignore", "Cannot enable progress bars")
        signals.worker_shutting_down.connect(lambda **_: processes.stop(), weak=False)
        worker = app.Worker(
            hostname=f"thrice@{processes.this_process()}",
            # A task only hands its job to a lane, which has the threads.
            pool_cls="solo",
            concurrency=1,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        # On losing the broker Celery offers to cancel tasks. Runs go on, since leases do not need it.
        warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
        processes.limit_idle_transactions(settings.THRICE_LEASE_SECONDS)
        processes.announce("worker")
        incidents.start_watching()
        try:
            with queue.working():
                sweeper.start()
                gc.freeze()
                worker.start()
        finally:
            processes.sign_off()
        raise SystemExit(worker.exitcode)
