"""`thrice`, with a worker that tells the test what it is doing and is started again whenever it is killed.

Each report waits for its answer, so the test can kill the worker at exactly that point. Workers are forked
from a process that has done the imports, which makes a restart quick.
"""

import gc
import importlib
import json
import os
import signal
import sys
import threading
from contextlib import closing, contextmanager
from contextvars import ContextVar
from http.client import HTTPConnection

import django

from thrice import cli

_SLOW_IMPORTS = (
    *("thrice.management.commands.worker", "celery.apps.worker", "celery.worker.consumer"),
    *("celery.worker.components", "celery.worker.autoscale", "celery.worker.strategy", "celery.app.amqp"),
    *("kombu.transport.redis", "kombu.transport.pyamqp", "httpcore"),
)
# The run in hand and its fence.
_claim = ContextVar("claim", default=(None, None))


def report(event, **facts):
    with closing(HTTPConnection("127.0.0.1", int(os.environ["CRASH_PORT"]))) as test:
        test.request("POST", "/", json.dumps({"event": event, "pid": os.getpid(), **facts}))
        test.getresponse().read()


def watch_claims():
    from agents_app.executor import leases
    from runs_app.models import Step

    claim = leases.claim

    @contextmanager
    def reported(run_id):
        _claim.set((run_id, None))
        with claim(run_id) as lease:
            if lease:
                _claim.set((run_id, lease.fence))
                recorded = Step.objects.filter(run=run_id).exclude(kind__in=["system", "user"]).count()
                report("claimed", run=run_id, fence=lease.fence, recorded=recorded)
            try:
                yield lease
            finally:
                _claim.set((None, None))
                if lease:
                    report("left", run=run_id, fence=lease.fence)

    leases.claim = reported


def sign_requests():
    from thrice.core import outbound

    def sign(request):
        request.headers["Claim"] = " ".join(map(str, [os.getpid(), *_claim.get()]))

    outbound._client().event_hooks["request"].append(sign)


def watch_commits():
    from django.db.backends.base.base import BaseDatabaseWrapper

    commit = BaseDatabaseWrapper.commit

    def reported(connection):
        if not (run := _claim.get()[0]):
            return commit(connection)
        report("before commit", run=run)
        commit(connection)
        return report("after commit", run=run)

    BaseDatabaseWrapper.commit = reported


def announce(**_):
    from thrice.core import processes

    threading.Thread(target=lambda: processes.stopping.wait() and report("stopping"), daemon=True).start()
    report("ready")


def keep_a_worker_running():
    os.environ["DJANGO_SETTINGS_MODULE"] = "thrice.settings"
    django.setup()
    from celery import signals

    from thrice.celery import app

    app.loader.import_default_modules()
    for name in _SLOW_IMPORTS:
        importlib.import_module(name)
    watch_claims()
    sign_requests()
    if os.environ.get("CRASH_AT_COMMITS"):
        watch_commits()
    signals.worker_ready.connect(announce, weak=False)
    gc.freeze()
    while pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        report("ended", pid=pid, status=status)
        if status != -signal.SIGKILL:
            sys.exit(status)


if __name__ == "__main__":
    if sys.argv[1:] == ["worker"]:
        keep_a_worker_running()
    cli.main()
