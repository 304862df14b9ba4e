"""The real model that the environment names."""

import os
from contextlib import contextmanager

import pytest

from tests.support.stack import Stack

BASE_URL = os.environ.get("THRICE_LIVE_BASE_URL", "").rstrip("/")
MODEL = os.environ.get("THRICE_LIVE_MODEL")

needs_a_model = pytest.mark.skipif(
    not (BASE_URL and MODEL), reason="THRICE_LIVE_BASE_URL and THRICE_LIVE_MODEL name no model."
)


@contextmanager
def connected(folder, patience, base_url=BASE_URL):
    """A running Thrice that has the model as the provider `live`."""
    key_name, key = os.environ.get("THRICE_LIVE_API_KEY_ENV"), os.environ.get("THRICE_LIVE_API_KEY", "")
    assert key or not key_name, f"{key_name} is not set."
    with Stack(folder, THRICE_KEY_LIVE=key) as stack:
        stack.up()
        stack.post(
            "/providers",
            name="live",
            kind="openai",
            base_url=base_url,
            model=MODEL,
            api_key_env="THRICE_KEY_LIVE" if key else "",
            max_tokens_field=os.environ.get("THRICE_LIVE_MAX_TOKENS_FIELD", "max_tokens"),
            refuses_temperature=bool(os.environ.get("THRICE_LIVE_REFUSES_TEMPERATURE")),
            timeout_seconds=patience,
        )
        yield stack
