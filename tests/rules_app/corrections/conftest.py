import itertools

import pytest


class Door:
    """Saves a correction of a new failed run through one entry point, in that entry point's own fields."""

    def __init__(self, name, api, pages, report):
        self.name, self.api, self.pages, self.report = name, api, pages, report
        self.numbers = itertools.count()

    def correct(self, note="", *, make_rule=False, text=None, rule=None, pattern=None, **fields):
        """Returns what the reviewer is told, and leaves the correction, if it was saved, in `saved`."""
        run = self.report(f"Task {next(self.numbers)}", output="Your code is S5IK51.", score=0)["id"]
        decide = f"/inbox/items/failed-{run}/decide"
        fields |= {"note": note} | ({"action": "correct"} if "inbox" in self.name else {})
        if "page" in self.name:
            choice = f"rule:{rule}" if rule else pattern if pattern in ("new", None) else f"pattern:{pattern}"
            fields |= {"same_as": choice or "", "text": text or ""} | (
                {"make_rule": "on"} if make_rule else {}
            )
            path = decide if "inbox" in self.name else f"/runs/{run}/correct"
            said = self.pages.submit(path, next="/inbox", **fields).text
        else:
            named = (
                {"text": text, "rule": rule}
                if "inbox" in self.name
                else {"rule_text": text, "strengthens": rule}
            )
            path = decide if "inbox" in self.name else f"/runs/{run}/corrections"
            said = self.api.send(
                "POST", path, fields | named | {"make_rule": make_rule, "pattern": pattern}
            ).text
        self.saved = next(iter(self.api.items(f"/runs/{run}/corrections")), None)
        return said


@pytest.fixture(params=["run page", "inbox page", "run API", "inbox API"])
def entry_point(request, api, pages, report):
    return Door(request.param, api, pages, report)


@pytest.fixture
def active(api):
    return lambda: sorted(rule["text"] for rule in api.items("/rules?status=active"))
