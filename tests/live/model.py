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


def key():
    """The environment that gives a `Stack` the model's key."""
    name, given = os.environ.get("THRICE_LIVE_API_KEY_ENV"), os.environ.get("THRICE_LIVE_API_KEY", "")
    # pytest has moved the key here, since tests see no model's own variable.
    given = given or os.environ.get(name or "", "")
    assert given or not name, f"{name} is not set."
    return {"THRICE_KEY_LIVE": given}


def connect(stack, patience, base_url=BASE_URL):
    stack.post(
        "/providers",
        name="live",
        kind="openai",
        base_url=base_url,
        model=MODEL or "test-model",
        api_key_env="THRICE_KEY_LIVE" if stack.environment.get("THRICE_KEY_LIVE") else "",
        max_tokens_field=os.environ.get("THRICE_LIVE_MAX_TOKENS_FIELD", "max_tokens"),
        refuses_temperature=bool(os.environ.get("THRICE_LIVE_REFUSES_TEMPERATURE")),
        timeout_seconds=patience,
    )


@contextmanager
def connected(folder, patience, base_url=BASE_URL):
    """A running Thrice that has the model as the provider `live`."""
    with Stack(folder, **key()) as stack:
        stack.up()
        connect(stack, patience, base_url)
        yield stack
