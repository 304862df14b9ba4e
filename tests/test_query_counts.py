"""Pins how many queries each page makes, on enough data that one for each row would show."""

import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from rules_app.models import Pattern, Rule
from runs_app.models import Run
from tests.bench.speed import workspace
from tests.bench.speed.pages import PAGES


def test_each_page_makes_the_queries_that_are_pinned_for_it(api, pages, monkeypatch):
    monkeypatch.setattr("rules_app.inbox.queue._FRESH_SECONDS", 10**6)
    workspace.fill(500, lambda progress: None)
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
    assert made == PAGES, "The numbers are in tests/bench/speed/pages.txt."
