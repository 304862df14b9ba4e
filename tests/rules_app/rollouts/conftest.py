from itertools import count, islice
from urllib.parse import urlencode

import pytest

from rules_app.rollouts.sides import Split

TEXT = "Never use hashtags."


@pytest.fixture
def rule(api):
    check = {"kind": "forbid_regex", "value": r"#\w+"}
    return api.post("/rules", text=TEXT, agent="writer", check=check, enforce=True, share=50)


@pytest.fixture
def keys(rule):
    """Task keys that the rule is given to at the first share, and not at the second."""

    def keys(how_many=1, *, given_at=100, held_at=0):
        def side(key, share):
            return Split.of(key).side(rule["id"], 1, share)["side"]

        every = (f"ticket-{n}" for n in count())
        fitting = (key for key in every if (side(key, given_at), side(key, held_at)) == ("with", "without"))
        return list(islice(fitting, how_many))

    return keys


@pytest.fixture
def given_key(keys):
    return keys(given_at=50)[0]


@pytest.fixture
def held_key(keys):
    """Its task gets the rule once the share is 90."""
    return keys(given_at=90, held_at=50)[0]


@pytest.fixture
def context(api):
    return lambda **asked: api.get(f"/agents/writer/context?{urlencode(asked)}")


@pytest.fixture
def work(context, report):
    """Does a task as an outside agent should: fetches its context, and reports with the receipt."""

    def work(task_key="", session="", **fields):
        named = {"task_key": task_key, "session": session}
        return report(receipt=context(**named)["receipt"], **named, **fields)

    return work


@pytest.fixture
def compared(api, rule):
    return lambda: api.get(f"/rules/{rule['id']}/rollout")
