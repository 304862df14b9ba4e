"""Has a broker's certificate and host name verified, unless its address says not to.

Left to itself, kombu verifies nothing for `rediss://`, and no host name for `amqps://`. It also lets any
`ssl` option in an address replace all of the settings, so those options are moved into the settings.
"""

import logging
import ssl
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured

_LEVELS = {"required": ssl.CERT_REQUIRED, "optional": ssl.CERT_REQUIRED, "none": ssl.CERT_NONE}
_AMQP_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_ciphers", "ssl_cert_reqs")
UNTRUSTED = (
    "The broker's certificate must be valid for the host in CELERY_BROKER_URL. "
    "If a private CA signed it, add ?ssl_ca_certs=/path/to/ca.pem to that address."
)


class Broker(NamedTuple):
    url: str
    # In the form that the broker's client takes, or None without TLS.
    tls: dict[str, Any] | None = None


def parse(url: str) -> Broker:
    """`url` may list several addresses between semicolons, which Celery tries in turn."""
    addresses, hosts, secure = [], set(), set()
    given: dict[str, str] = {}
    for address in filter(None, url.split(";")):
        base, _, query = address.partition("?")
        options = dict(parse_qsl(query))
        own = {name: options.pop(name) for name in list(options) if name.startswith("ssl")}
        addresses.append(f"{base}?{urlencode(options)}" if options else base)
        secure.add(bool(own) or base.startswith(("rediss:", "amqps:")))
        given |= own
        try:
            hosts.add(urlsplit(base).hostname or "localhost")
        except ValueError:
            raise _wrong("is not a valid URL; percent-encode its password.") from None
    if secure == {False}:
        return Broker(url)
    if False in secure:
        raise _wrong("must use TLS for all of its addresses, or for none.")
    given.pop("ssl", None)
    tls = _verifying(given)
    return Broker(";".join(addresses), tls if url.startswith("redis") else _for_amqp(tls, hosts))


def verifies(tls: dict[str, Any]) -> bool:
    return bool(tls.get("ssl_check_hostname") or tls.get("server_hostname"))


def is_untrusted(error: object) -> bool:
    """The clients wrap OpenSSL's error in their own, and keep only its words."""
    return "CERTIFICATE_VERIFY_FAILED" in str(error)


class Advice(logging.Filter):
    """Adds what to do to a log line in which a worker, beat or the web server refuses the broker."""

    def filter(self, record: logging.LogRecord) -> bool:
        about_the_broker = record.name.startswith(
            ("celery.worker.consumer", "celery.beat", "thrice.core.queue")
        )
        if about_the_broker and is_untrusted(said := record.getMessage()):
            record.msg, record.args = f"{' '.join(said.split())} {UNTRUSTED}", None
        return True


def _verifying(given: dict[str, str]) -> dict[str, Any]:
    """The options under redis-py's names."""
    level = _LEVELS.get(given.get("ssl_cert_reqs", "required").lower().removeprefix("cert_"))
    if level is None:
        raise _wrong("must have ssl_cert_reqs=required or ssl_cert_reqs=none.")
    if authority := given.get("ssl_ca_certs"):
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(authority)
        except OSError as error:
            raise _wrong(
                f"names {authority}, which holds no readable certificate: {error.strerror}."
            ) from error
    by_name = level == ssl.CERT_REQUIRED and given.get("ssl_check_hostname", "").lower() != "false"
    return {**given, "ssl_cert_reqs": level, "ssl_check_hostname": by_name}


def _for_amqp(options: dict[str, Any], hosts: set[str]) -> dict[str, Any]:
    """py-amqp checks a host name only if it is given one, and takes the same one for every address."""
    by_name = options.pop("ssl_check_hostname")
    if unknown := options.keys() - _AMQP_OPTIONS:
        raise _wrong(f"has {min(unknown)}, which RabbitMQ's client does not take.")
    if by_name and len(hosts) > 1:
        raise _wrong("may name only one amqps:// host, such as a load balancer's.")
    renamed = {name.removeprefix("ssl_"): value for name, value in options.items()}
    return renamed | ({"server_hostname": min(hosts)} if by_name else {})


def _wrong(what: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"CELERY_BROKER_URL {what}")
