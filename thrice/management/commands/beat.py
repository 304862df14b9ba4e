from typing import Any

from agents_app.heartbeat import incidents
from thrice.celery import app
from thrice.core import processes
from thrice.management import base
from thrice.management.supervisor import follow_supervisor


class Command(base.Command):
    help = "Run beat, which starts the periodic work. One is enough."

    def handle(self, *_: Any, **options: Any) -> None:
        follow_supervisor()
        processes.announce("beat")
        incidents.start_watching()
        try:
            app.Beat(quiet=True, redirect_stdouts=False).run()
        finally:
            processes.sign_off()
