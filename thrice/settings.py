"""Django and Celery settings. Everything a deployment changes comes from the environment."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from thrice import brokers, environment

THRICE_HOME = environment.data_folder()
THRICE_URL = environment.public_url()
THRICE_CONCURRENCY = environment.whole_number("THRICE_CONCURRENCY", 32)
THRICE_WEB_PROCESSES = environment.whole_number("THRICE_WEB_PROCESSES", 1)
THRICE_LEASE_SECONDS = environment.whole_number("THRICE_LEASE_SECONDS", 30)
THRICE_JUDGEMENTS_AN_HOUR = environment.whole_number("THRICE_JUDGEMENTS_AN_HOUR", 600)
THRICE_EMBEDDING_MODEL = os.environ.get("THRICE_EMBEDDING_MODEL", "")
THRICE_TRUSTED_PROXIES = environment.trusted_proxies()
THRICE_PROXY_USER_HEADER = environment.proxy_user_header()
THRICE_PROXY_ROLE = environment.one_of("THRICE_PROXY_ROLE", "none", "viewer", "reviewer", "operator")

DEBUG = False
SECRET_KEY = environment.secret_key(THRICE_HOME)
DATABASES = {"default": environment.database(THRICE_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = environment.time_zone()
USE_I18N = False

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if THRICE_URL:
    ALLOWED_HOSTS.append(re.sub(r":\d+$", "", urlsplit(THRICE_URL).netloc))
    CSRF_TRUSTED_ORIGINS = [THRICE_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = THRICE_URL.startswith("https:")
if SESSION_COOKIE_SECURE:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    # Less than the year that browsers' preload lists ask for, so nobody can put the domain on one.
    SECURE_HSTS_SECONDS = 30 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# Cookies ignore ports, so the default names would collide with any other Django site on localhost.
SESSION_COOKIE_NAME = "thrice_session"
CSRF_COOKIE_NAME = "thrice_csrf"
CSRF_FAILURE_VIEW = "thrice.core.pages.expired_form"
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    # For its copy of Swagger UI, which it would otherwise load from a CDN.
    "ninja",
    "thrice.core",
    "thrice.llm",
    "runs_app",
    "rules_app",
    "agents_app",
    "thrice",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "thrice.core.middleware.browser_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "thrice.core.middleware.CommonMiddleware",
    "thrice.core.middleware.api_methods",
    "thrice.core.middleware.form_sizes",
    "thrice.core.middleware.LargeForms",
    "thrice.core.middleware.LongForms",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "thrice.urls"

AUTH_USER_MODEL = "core.Person"
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "overview"
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# A new token is shown once through a message, which must therefore never rest in the database.
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["thrice.core.templatetags.ui", "django.contrib.humanize.templatetags.humanize"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "thrice.core.forms.Renderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

LOGGING = environment.logs()

CELERY_BROKER_URL, CELERY_BROKER_USE_SSL = brokers.parse(environment.broker_url())
# Celery prefers the environment's CELERY_BROKER_URL to the setting of that name, and these two to both.
CELERY_BROKER_READ_URL = CELERY_BROKER_WRITE_URL = CELERY_BROKER_URL
# Messages name rows by id, so installations that share a broker each need a queue of their own.
CELERY_TASK_DEFAULT_QUEUE = os.environ.get("THRICE_QUEUE") or "thrice"
if CELERY_BROKER_URL.startswith("embedded:"):
    CELERY_BROKER_TRANSPORT = "thrice.core.queue:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.05}
else:
    # Whoever sends a message tries once; workers reconnect for ever. The time-out is for Redis.
    CELERY_BROKER_TRANSPORT_OPTIONS = {"max_retries": 0, "socket_timeout": 10}
