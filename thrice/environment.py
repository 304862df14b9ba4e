"""Reads the environment and the data folder for the settings, naming whatever is wrong with them."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

_ORIGIN = re.compile(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?", re.IGNORECASE | re.ASCII)
_BROKERS = ("embedded", "redis", "rediss", "redis+socket", "amqp", "amqps", "pyamqp")


def whole_number(name: str, default: int) -> int:
    raw = os.environ.get(name) or str(default)
    if not raw.isdecimal() or int(raw) < 1:
        raise ImproperlyConfigured(f"{name} must be a whole number above zero, not {raw!r}.")
    return int(raw)


def one_of(name: str, *choices: str) -> str:
    """The first choice is the default."""
    raw = os.environ.get(name) or choices[0]
    if raw.lower() not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {raw!r}.")
    return raw.lower()


def logs() -> dict[str, Any]:
    formatter = "thrice.core.logs." + one_of("THRICE_LOG_FORMAT", "text", "json").title()
    # Only for Thrice's own loggers: httpx would log whole addresses, and a webhook's is a secret.
    own = {"level": one_of("THRICE_LOG_LEVEL", "warning", "info", "error").upper()}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"lines": {"()": formatter}},
        "filters": {"brief": {"()": "thrice.core.logs.Brief"}, "broker": {"()": "thrice.brokers.Advice"}},
        "handlers": {
            "stderr": {"class": "logging.StreamHandler", "formatter": "lines", "filters": ["brief", "broker"]}
        },
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "django": {"handlers": [], "level": "ERROR"},
            "waitress.queue": {"level": "ERROR"},
            **dict.fromkeys(("thrice", "agents_app", "rules_app", "runs_app"), own),
        },
    }


def public_url() -> str:
    url = os.environ.get("THRICE_URL", "").rstrip("/")
    if url and not _ORIGIN.fullmatch(url):
        raise ImproperlyConfigured(f"THRICE_URL must look like https://thrice.example.com, not {url!r}.")
    # Browsers name an origin in lower case and without its default port.
    return url.lower().removesuffix(":443" if url.lower().startswith("https:") else ":80")


def trusted_proxies() -> list[IPv4Network | IPv6Network]:
    try:
        return [
            ip_network(each)
            for each in os.environ.get("THRICE_TRUSTED_PROXIES", "").replace(",", " ").split()
        ]
    except ValueError as error:
        raise ImproperlyConfigured(
            f"THRICE_TRUSTED_PROXIES must be like 10.0.0.5,10.1.0.0/16: {error}."
        ) from error


def proxy_user_header() -> str:
    header = os.environ.get("THRICE_PROXY_USER_HEADER", "")
    if header and not re.fullmatch(r"[A-Za-z0-9-]+", header):
        raise ImproperlyConfigured(f"THRICE_PROXY_USER_HEADER must be like X-Forwarded-User, not {header!r}.")
    proxies = trusted_proxies()
    if header and not (proxies and all(network.prefixlen for network in proxies)):
        raise ImproperlyConfigured(
            "THRICE_PROXY_USER_HEADER needs the proxy's own address in THRICE_TRUSTED_PROXIES, "
            "or anyone could send that header."
        )
    return header


def time_zone() -> str:
    name = os.environ.get("THRICE_TIME_ZONE") or "UTC"
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ImproperlyConfigured(f"THRICE_TIME_ZONE must be like Europe/Berlin, not {name!r}.") from None
    return name


def broker_url() -> str:
    url = os.environ.get("CELERY_BROKER_URL") or "embedded://database"
    if url.partition("://")[0] not in _BROKERS:
        raise ImproperlyConfigured(
            "CELERY_BROKER_URL must start with redis://, rediss://, amqp:// or amqps://."
        )
    return url


def data_folder() -> Path:
    home = Path(os.environ.get("THRICE_HOME") or "~/.thrice").expanduser().resolve()
    try:
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise ImproperlyConfigured(f"THRICE_HOME ({home}) cannot be used: {error.strerror}.") from error
    return home


def secret_key(home: Path) -> str:
    if given := os.environ.get("THRICE_SECRET_KEY"):
        return given
    path = home / "secret_key"
    try:
        if not path.exists():
            # Linking a finished file means that processes starting together all read one whole key.
            with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
        if key := path.read_text().strip():
            return key
    except OSError as error:
        raise ImproperlyConfigured(f"The secret key ({path}) cannot be kept: {error.strerror}.") from error
    raise ImproperlyConfigured(f"The secret key ({path}) is empty. Delete the file to get a new one.")


def database(home: Path) -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL", "")
    if url and url.partition(":")[0] not in ("sqlite", "postgres", "postgresql"):
        raise ImproperlyConfigured("DATABASE_URL must start with postgresql:// or sqlite://.")
    try:
        config: dict[str, Any] = dict(dj_database_url.parse(url)) if url else {}
    except ValueError as error:
        raise ImproperlyConfigured("DATABASE_URL is not a valid URL; percent-encode its password.") from error
    if url.startswith("postgres"):
        # The pool doubles its wait between tries until it gives up, by default after five minutes.
        pool = {"min_size": 1, "max_size": 16, "timeout": 10, "reconnect_timeout": 10}
        options = {"pool": pool, "connect_timeout": 5, **config.get("OPTIONS", {})}
        return config | {"ENGINE": "thrice.core.postgresql", "OPTIONS": options, "CONN_HEALTH_CHECKS": True}
    return {
        "ENGINE": "thrice.core.sqlite",
        "NAME": config.get("NAME") or home / "thrice.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
