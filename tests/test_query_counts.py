"""Holds each page to a ceiling of queries, on enough data that one for each row would show."""

import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents_app.heartbeat import backlogs
from rules_app.models import Pattern, Rule
from runs_app.models import Run
from tests.bench.speed import workspace
from tests.bench.speed.pages import PAGES


def test_each_page_stays_under_its_ceiling_of_queries(api, pages, monkeypatch):
    monkeypatch.setattr("rules_app.inbox.selectors._BADGE_SECONDS", 10**6)
    workspace.fill(500, lambda progress: None)
    # Every running process does so, which spares pages from measuring the backlogs.
    backlogs.watch()
    ids = {
        "runs": Run.objects.filter(receipt__isnull=False, status="failed").latest("pk").pk,
        "rules": Rule.objects.earliest("pk").pk,
        "patterns": Pattern.objects.order_by("-data_points", "pk")[0].pk,
    }
    made = {}
    for path in PAGES:
        address = re.sub(r"/(runs|rules|patterns)/\d+", lambda found: f"/{found[1]}/{ids[found[1]]}", path)
        address = address.replace("cursor=500", f"cursor={ids['runs']}")
        client = api.client if path.startswith("/api/") else pages.client
        assert client.get(address).status_code == 200, path
        with CaptureQueriesContext(connection) as queries:
            client.get(address)
        made[path] = len(queries)
    over = {path: count for path, count in made.items() if count > PAGES[path]}
    assert not over, "The ceilings are in tests/bench/speed/pages.txt."
