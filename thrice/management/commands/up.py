from argparse import ArgumentParser
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any

from django.db import connection

from thrice.core.accounts import services as accounts
from thrice.core.roles import COMMAND_LINE
from thrice.demo.workspace import create_demo
from thrice.management import base, web_server
from thrice.management.supervisor import Child, supervise


class Command(base.Command):
    help = "Run the web server, a worker and beat, and print a sign-in link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="create a workspace to explore, once")
        web_server.add_arguments(parser)

    def handle(self, *_: Any, demo: bool, host: str, port: int, **options: Any) -> None:
        listener = web_server.bind(host, port)
        with base.alone():
            admin = accounts.first_admin(COMMAND_LINE)
            if demo:
                create_demo(self.say)
        address = web_server.public_address(host, port)
        pending = [address + accounts.issue_link(COMMAND_LINE, admin)]
        connection.close()

        def announce() -> None:
            if pending and _answers(web_server.host_name(host).strip("[]"), port):
                self.say(f"Thrice is running; Ctrl-C stops it. This link signs {admin} in, once:")
                self.stdout.write(pending.pop())
                self.stdout.flush()

        children = [*web_server.children(host, port, listener), Child(["worker"]), Child(["beat"])]
        supervise(children, self.say, announce)


def _answers(host: str, port: int) -> bool:
    with closing(HTTPConnection(host, port, timeout=1)) as web, suppress(OSError, HTTPException):
        web.request("GET", "/healthz")
        return web.getresponse().status == 200
    return False
