import itertools
from datetime import timedelta

import pytest

from tests.support.clients import Api, Pages
from thrice.core import clock

LESSON = "Never use hashtags in a post."


def days_on(days):
    return clock.at(clock.now() + timedelta(days=days))


class ByApi:
    """Each action answers with "" if it was done, and otherwise with why not."""

    def __init__(self, role):
        self.api, self.name = Api(role), role

    def decide(self, key, action, **values):
        return self._post(f"/inbox/items/{key}/decide", action=action, **values)

    def decide_all(self, keys, action):
        return self._post("/inbox/decide", items=keys, action=action)

    def snooze(self, keys, days):
        return self._post("/inbox/snooze", items=keys, days=days)

    def assign(self, keys, assignee):
        return self._post("/inbox/assign", items=keys, assignee=assignee)

    def comment(self, key, text):
        return self._post(f"/inbox/items/{key}/comments", text=text)

    def undo(self, decision):
        return self._post(f"/inbox/decisions/{decision['id']}/undo")

    def remedy(self, correction):
        return self._post(f"/corrections/{correction['id']}/remedy")

    def roll_back(self, day):
        return self._post("/rule-set/roll-back", day=str(day))

    def move(self, pattern, evidence, target=None):
        return self._post(f"/patterns/{pattern}/move", evidence=evidence, target=target)

    def turn(self, pattern, evidence):
        return self._post(f"/patterns/{pattern}/move", evidence=evidence, target=pattern, opposes=False)

    def merge(self, pattern, target):
        return self._post(f"/patterns/{pattern}/merge", target=target)

    def _post(self, path, **body):
        response = self.api.send("POST", path, body or None)
        return "" if response.status_code < 300 else response.json()["detail"]


class ByPage:
    """The same actions, as the pages' forms send them."""

    _numbers = itertools.count()

    def __init__(self, role):
        self.name = f"{role}{next(self._numbers)}"
        self.pages = Pages(role, self.name)

    def decide(self, key, action, **values):
        typed = {
            name: ",".join(map(str, value)) if isinstance(value, list) else value
            for name, value in values.items()
        }
        return self._post(f"/inbox/items/{key}/decide", action=action, **typed)

    def decide_all(self, keys, action):
        return self._post("/inbox/act", items=keys, action=action)

    def snooze(self, keys, days):
        return self._post("/inbox/act", items=keys, action=f"snooze-{days}")

    def assign(self, keys, assignee):
        return self._post("/inbox/act", items=keys, action="assign", assignee=assignee)

    def comment(self, key, text):
        return self._post(f"/inbox/items/{key}/comments", comment=text)

    def undo(self, decision):
        return self._post(f"/inbox/decisions/{decision['id']}/undo")

    def remedy(self, correction):
        return self._post(f"/runs/corrections/{correction['id']}/remedy")

    def roll_back(self, day):
        return self._post("/rules/history/roll-back", day=str(day))

    def move(self, pattern, evidence, target=None):
        action = "move" if target else "split"
        return self._post(
            f"/patterns/{pattern}/regroup", action=action, evidence=evidence, target=target or ""
        )

    def turn(self, pattern, evidence):
        return self._post(f"/patterns/{pattern}/regroup", action="for", evidence=evidence)

    def merge(self, pattern, target):
        return self._post(f"/patterns/{pattern}/regroup", action="merge", target=target)

    def _post(self, path, **fields):
        response = self.pages.submit(path, next="/inbox", **fields)
        if response.status_code >= 400:
            return response.text
        return " ".join(str(said) for said in response.context["messages"] if said.level_tag == "error")


@pytest.fixture(params=[ByApi, ByPage], ids=["api", "page"])
def entry_point(request, db):
    return request.param


@pytest.fixture
def reviewer(entry_point):
    return entry_point("reviewer")


@pytest.fixture
def waiting(api):
    return lambda query="": [item["key"] for item in api.items(f"/inbox?{query}")]


@pytest.fixture
def last_decision(api):
    return lambda: api.items("/inbox/decisions")[0]


@pytest.fixture
def active(api):
    return lambda: sorted(rule["text"] for rule in api.items("/rules?status=active"))


@pytest.fixture
def ready(report, group):
    """Makes a ready pattern, and returns its item's key."""

    def ready(lesson=LESSON, keys="abc", **fields):
        for key in keys:
            report(task_key=key, reflections=[lesson], **fields)
        return f"pattern-{group()[-1]['id']}"

    return ready


@pytest.fixture
def clash(api, group):
    """Makes two rules that conflict, and returns the item's key and the rules' ids."""

    def clash(a="Use the formal greeting", b="Never use the formal greeting", **scope):
        older, newer = (api.post("/rules", text=text, **scope)["id"] for text in (a, b))
        group()
        return f"conflict-{api.items('/conflicts')[0]['id']}", older, newer

    return clash


@pytest.fixture
def expired(api):
    def expired(text="Mention the summer sale."):
        with days_on(-10):
            return f"prune-{api.post('/rules', text=text, expires_on=str(clock.today()))['id']}"

    return expired
