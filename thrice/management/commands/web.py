import gc
import signal
import socket
import sys
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.urls import reverse
from waitress.server import create_server

from agents_app.heartbeat import incidents
from thrice.core import bodies
from thrice.management import base, web_server, web_threads
from thrice.management.supervisor import follow_supervisor, supervise


class Command(base.Command):
    help = "Run the web server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        web_server.add_arguments(parser)
        # The number of the socket that a supervisor has passed down.
        parser.add_argument("--listener", type=int, help=SUPPRESS)

    def handle(self, *_: Any, host: str, port: int, listener: int | None, **options: Any) -> None:
        if listener is None and settings.THRICE_WEB_PROCESSES > 1:
            connection.close()
            children = web_server.children(host, port, web_server.bind(host, port))
            supervise(children, self.say, grace=web_server.SHUTDOWN_SECONDS + 1)
        else:
            self._serve(host, port, listener)

    def _serve(self, host: str, port: int, listener: int | None) -> None:
        follow_supervisor()
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        # On all interfaces and without THRICE_URL, there is no telling which host name people will use.
        anyone = host in web_server.EVERYWHERE and not settings.THRICE_URL
        settings.ALLOWED_HOSTS.append("*" if anyone else web_server.host_name(host))
        application = get_wsgi_application()
        # Loads every view now, so that the first visitor does not wait for it.
        reverse("overview")
        # Otherwise the garbage collector's scans of the loaded code take a tenth of a large request's time.
        gc.freeze()
        connection.close()
        incidents.start_watching()
        adjustments: dict[str, Any] = {
            "sockets": [web_server.bind(host, port) if listener is None else socket.socket(fileno=listener)],
            "threads": web_threads.WORKING,
            "url_scheme": "https" if settings.SESSION_COOKIE_SECURE else "http",
            # Thrice decides for itself which proxies to believe.
            "clear_untrusted_proxy_headers": False,
            # Only a backstop: `web_server.Channel` holds each body to its limit.
            "max_request_body_size": 2 * bodies.MOST_UPLOADED,
            # A body stays in memory for longer than `web_server.Channel` reads before it checks the sender.
            "inbuf_overflow": 2 * bodies.MOST_UNCHECKED,
            # How much of an answer may be unread before its thread waits.
            "outbuf_high_watermark": 1024**2,
            "recv_bytes": 64 * 1024,
            "connection_limit": 1000,
            "asyncore_use_poll": True,
            "ident": "Thrice",
        }
        server = create_server(application, **adjustments)
        server.print_listen("Serving on http://{}:{}")
        web_server.serve(server)
