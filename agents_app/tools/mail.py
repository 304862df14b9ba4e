"""Sends email over SMTP."""

import smtplib
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from email.utils import formatdate
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from agents_app.models import Tool
from agents_app.tools import addresses
from agents_app.tools.http import secret_of
from agents_app.tools.results import Fault, Result
from thrice.core import outbound

_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465}
_NO_UTF8 = "it takes only ASCII before the @ (it lacks SMTPUTF8)."


def send(tool: Tool, arguments: dict[str, Any], key: str, repeated: bool) -> Result:
    if not (sender := addresses.parse(tool.sender)):
        raise Fault(f"The sender {tool.sender!r} is no email address.", maybe_applied=False, passing=False)
    if not (to := addresses.parse(arguments["to"])):
        return Result("Error: `to` must be one email address.", is_error=True)
    if (allowed := addresses.split(tool.recipients)) and not addresses.is_listed(to, tool.recipients):
        return Result(f"Error: Mail may only go to {', '.join(allowed)}.", is_error=True)
    message = EmailMessage()
    message["From"], message["To"], message["Date"] = sender.header, to.header, formatdate()
    message["Subject"] = " ".join(arguments["subject"].replace(addresses.ENCODED_WORD, "= ?").split())
    message["Message-ID"] = f"<{key[:40]}@{sender.domain}>"
    message.set_content(arguments["body"], cte="quoted-printable")
    server = _server(tool)
    secrets = [server.geturl(), unquote(server.password or "")]
    outbound.release_database()
    handing_over = False
    try:
        with _session(server, tool.timeout_seconds) as smtp:
            smtp.ehlo_or_helo_if_needed()
            if not (to.bare.isascii() or smtp.has_extn("smtputf8")):
                return Result(f"Error: The mail server cannot write to {to.bare}: {_NO_UTF8}", is_error=True)
            handing_over = True
            smtp.send_message(message, sender.bare, [to.bare])
            with suppress(OSError):
                smtp.quit()
    except smtplib.SMTPRecipientsRefused as error:
        code, said = error.recipients[to.bare]
    except smtplib.SMTPResponseException as error:
        code, said = error.smtp_code, error.smtp_error  # type: ignore[assignment]
        handing_over = isinstance(error, smtplib.SMTPDataError)
    except OSError as error:
        unsupported = isinstance(error, smtplib.SMTPNotSupportedError | ssl.SSLCertVerificationError)
        failed = outbound.hide(f"The mail server failed: {error}", secrets)
        raise Fault(failed, maybe_applied=handing_over and not unsupported, passing=not unsupported) from None
    else:
        return Result(f"Sent to {arguments['to'].strip()}.")
    refusal = outbound.hide(f"The mail server refused: {code} {said.decode(errors='replace')}", secrets)
    if handing_over and code >= 500:
        return Result(f"Error: {refusal}", is_error=True)
    raise Fault(refusal, maybe_applied=handing_over and code < 400, passing=code < 500)


def _server(tool: Tool) -> SplitResult:
    with suppress(ValueError):
        server = urlsplit(secret_of(tool.secret_env))
        if server.scheme in _PORTS and server.hostname and server.port != 0:
            return server
    problem = f"{tool.secret_env} must hold an address such as smtp+tls://user:password@mail.example.com."
    raise Fault(problem, maybe_applied=False, passing=False)


@contextmanager
def _session(server: SplitResult, seconds: float) -> Iterator[smtplib.SMTP]:
    host, tls = server.hostname or "", ssl.create_default_context
    secure = server.scheme == "smtps"
    smtp = smtplib.SMTP_SSL(timeout=seconds, context=tls()) if secure else smtplib.SMTP(timeout=seconds)
    # The name that the certificate must have. Given to the constructor, it would connect with no deadline.
    smtp._host = host  # type: ignore[attr-defined]
    with closing(smtp), _deadline(smtp, seconds):
        code, greeting = smtp.connect(host, server.port or _PORTS[server.scheme])
        if code != 220:
            raise smtplib.SMTPConnectError(code, greeting)
        if server.scheme == "smtp+tls":
            smtp.starttls(context=tls())
        if server.username:
            smtp.login(unquote(server.username), unquote(server.password or ""))
        yield smtp


@contextmanager
def _deadline(smtp: smtplib.SMTP, seconds: float) -> Iterator[None]:
    """The socket's own time-out starts again with every byte that arrives."""
    done, until = threading.Event(), time.monotonic() + seconds

    def hang_up() -> None:
        # Again and again, since there is no socket to close while connecting or starting TLS.
        while not done.wait(max(until - time.monotonic(), 0.1)):
            if line := smtp.sock:
                with suppress(OSError):
                    # An SSLSocket's own method would drop the encryption under a thread that is writing.
                    socket.socket.shutdown(line, socket.SHUT_RDWR)

    threading.Thread(target=hang_up, daemon=True).start()
    try:
        yield
    except OSError:
        if time.monotonic() < until:
            raise
        raise TimeoutError(f"no whole answer within {seconds:g} seconds.") from None
    finally:
        done.set()
