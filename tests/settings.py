"""The product's settings, cut off from the developer's own data, broker and keys."""

import atexit
import gc
import os
import shutil
import tempfile

from thrice.llm.presets import KNOWN_KEYS

# As the `thrice` command does.
gc.set_threshold(10_000)

# The one key that tests may use, copied before the providers' own variables are removed.
if live_key := os.environ.get(os.environ.get("THRICE_LIVE_API_KEY_ENV", "")):
    os.environ["THRICE_LIVE_API_KEY"] = live_key

for name in list(os.environ):
    kept = name == "THRICE_SAMPLES" or name.startswith(("THRICE_TEST_", "THRICE_LIVE_"))
    if not kept and (
        name.startswith("THRICE_") or name in {"DATABASE_URL", "CELERY_BROKER_URL", *KNOWN_KEYS}
    ):
        del os.environ[name]

home = tempfile.mkdtemp(prefix="thrice-tests-")
atexit.register(shutil.rmtree, home, ignore_errors=True)
os.environ |= {
    "THRICE_HOME": home,
    "THRICE_EMBEDDING_MODEL": "none",
    "DATABASE_URL": os.environ.get("THRICE_TEST_DATABASE_URL", ""),
    # Playwright keeps an event loop running in the test's thread.
    "DJANGO_ALLOW_ASYNC_UNSAFE": "1",
}

from thrice.settings import *  # noqa: E402, F403
from thrice.settings import DATABASES  # noqa: E402

# A file, since SQLite in memory locks differently.
DATABASES["default"]["TEST"] = {
    "NAME": f"test_{os.getpid()}" if os.environ["DATABASE_URL"] else f"{home}/test.sqlite3"
}
if not os.environ["DATABASE_URL"]:
    # It need not outlive a power cut. The processes of a `Stack` keep the product's setting.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
