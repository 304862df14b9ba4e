"""The filters, counts and order of the list of runs."""

import json
import random
import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest

from runs_app.models import Run
from runs_app.runs import listing, selectors
from tests.runs_app.runs.test_search import KEY, conversation
from tests.support.clients import Api

pytestmark = pytest.mark.django_db


def listed(page):
    return [int(pk) for pk in re.findall(r'class="title clip" href="/runs/(\d+)', page)]


@pytest.fixture
def some(api, report, group):
    """Each filter, with the runs that it must find."""
    rule = api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 20}, enforce=True)["id"]
    labels = {"release": "1.4", "beta": True, "build": 7, "url": "/?a=b", "flags": ["é", 1], "gone": None}
    first = report("Hello.", messages=conversation(tool="refund"), metadata=labels, score=1)["id"]
    second = report("Hello.", output="Far too long an answer.", metadata={"release": "1.4"}, session="s1")[
        "id"
    ]
    third = report("Hello.", messages=conversation(), metadata={"release": "1.40"}, user="ann", score=0)["id"]
    api.post("/feedback", run=first, good=False, comment="Slow.")
    api.post("/feedback", run=second, good=False)
    api.post("/feedback", run=second, good=True)
    api.post(f"/runs/{third}/corrections", note="Always ask for the order number first.", make_rule=False)
    [pattern] = [each for each in group() if "order number" in each["text"]]
    return [
        ({"tool": "refund"}, [first]),
        ({"tool": "refun"}, []),
        ({"broke": rule}, [second]),
        ({"pattern": pattern["id"]}, [third]),
        ({"feedback": "bad"}, [first]),
        ({"feedback": "good"}, [second]),
        ({"feedback": "comment"}, [first]),
        ({"feedback": "any"}, [second, first]),
        ({"session": "s1"}, [second]),
        ({"user": "ann", "q": "order", "tool": "look_up"}, [third]),
        ({"metadata": ["release=1.4"]}, [second, first]),
        ({"metadata": ["release=1.4", "beta=true", "build=7", "url=/?a=b", "gone=null"]}, [first]),
        ({"metadata": ['flags=["é", 1]']}, [first]),
        ({"metadata": ["release=1.4"], "status": "failed"}, [second]),
    ]


def test_a_filter_finds_the_same_in_the_page_the_api_the_counts_an_export_and_a_batch(api, pages, some):
    for filters, expected in some:
        query = urlencode(filters, doseq=True)
        found = api.items(f"/runs?{query}")
        assert [run["id"] for run in found] == listed(pages.read(f"/runs?{query}")) == expected, filters
        by_status = Counter(run["status"] for run in found)
        assert api.get(f"/runs/count?{query}") == {"total": len(expected), "by_status": by_status}
        for export in api.send("GET", f"/runs/export?{query}"), pages.client.get(f"/runs/export?{query}"):
            assert [json.loads(line)["id"] for line in export.streaming_content] == expected[::-1]
        assert sum(api.post("/batches/preview", **filters)["skipped"].values()) == len(expected)
        pages.read(f"/runs/batches/new?{query}")


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("broke=99", "There is no rule 99."),
        ("pattern=99", "There is no pattern 99."),
        ("broke=brief", "broke"),
        ("pattern=99999999999999999999", "Give the id of a pattern"),
        ("feedback=up", "Choose from bad, good, comment, any."),
        ("metadata=release", "like release=1.4"),
        (f"metadata=a={'b' * 700}", "600 characters at most"),
        ("status=lost", "Choose from queued"),
    ],
    ids=range(8),
)
def test_a_bad_value_is_refused_with_its_cause(api, pages, query, said):
    for path in "/runs", "/runs/count", "/runs/export":
        status, detail = api.refused("GET", f"{path}?{query}")
        assert (status, said in detail) == (422, True), detail
    page = pages.client.get(f"/runs?{query}")
    assert (page.status_code, said in page.text.lower() or said in page.text) == (422, True)


def test_a_time_may_have_any_offset(api, report):
    report()
    bounds = ("2000-01-01T00:00-23:59", "9999-12-31T23:59:59-23:59")
    assert [len(api.items(f"/runs?until={bound}")) for bound in bounds] == [0, 1]


def test_an_agents_token_cannot_count_runs():
    assert Api("agent", "writer").refused("GET", "/runs/count")[0] == 403


def test_the_page_is_in_order_of_time_and_its_counts_are_those_of_the_rows():
    dice, start = random.Random(2), datetime(2026, 1, 1, tzinfo=UTC)
    Run.objects.bulk_create(
        Run(
            agent=dice.choice("ab"),
            task=dice.choice(["zebra", "okapi"]),
            tags=dice.choice([[], ["x"]]),
            user=dice.choice("uv"),
            status=dice.choice(["failed", "succeeded", "running"]),
            source=dice.choice(["imported", "executed", "trial"]),
            created_at=start + timedelta(days=dice.randrange(9)),
        )
        for _ in range(200)
    )
    every = {"agent": "a", "q": "zebra", "tag": "x", "user": "u", "since": "2026-01-03", "unreviewed": True}
    for _ in range(30):
        filters = dict(dice.sample([*every.items()], dice.randrange(4)))
        runs = sorted(selectors.runs(**filters), key=lambda run: (run.created_at, run.pk), reverse=True)
        assert listing.counts(filters | {"status": "failed"}) == Counter(run.status for run in runs)
        paged = []
        while more := listing.ids(filters, paged[-1] if paged else 0, 40):
            paged += more
        assert paged == [run.pk for run in runs]


def test_an_old_run_takes_its_place_by_its_own_time_and_n_follows(api, pages, report):
    new = report(messages=conversation())["id"]
    old = report(messages=conversation(), started_at="2025-01-01T09:00:00Z")["id"]
    assert listed(pages.read("/runs")) == [new, old]
    assert [run["id"] for run in api.items("/runs")] == [old, new]
    address = urlencode({"list": "/runs?tool=look_up"})
    assert pages.client.get(f"/runs/{new}/next?{address}").url == f"/runs/{old}?step=3&{address}#step-3"


def test_a_row_tells_its_conversation_apart(api, pages, report):
    expected = [{"name": "refund", "arguments": {}}]
    run = report(messages=conversation(), expected_calls=expected, session="s1", task_key="T-7", score=0)
    api.post("/feedback", run=run["id"], good=False)
    page = pages.read("/runs")
    for shown in "Session s1", "Task T-7", "Thumb down", "<code>refund</code> missed", "<code>look_up</code>":
        assert shown in page


def test_a_row_names_a_missed_change_before_missed_look_ups(pages, report):
    report(expected_calls=[{"name": name} for name in ("get_order", "get_user", "refund")], score=0)
    assert re.findall(r"<code>(\w+)</code> missed", pages.read("/runs"))[0] == "refund"


def test_a_chip_removes_only_its_own_filter_and_choices_come_from_what_exists(api, pages, some, run_task):
    run_task(metadata={"key": KEY})
    rule = some[2][0]["broke"]
    page = pages.read(f"/runs?broke={rule}&metadata=a%3D1&metadata=b%3D2")
    assert f'href="/runs?broke={rule}&amp;metadata=b%3D2" aria-label="Remove the filter a 1"' in page
    assert '<b dir="auto">Be brief.</b>' in page
    form = pages.read("/runs/filters?q=zebra&tool=gone")
    for value in "refund", "look_up", "release=1.40", "ann":
        assert f'<option value="{value}">' in form
    assert (f'<option value="{rule}">Be brief.' in form, '"gone" selected' in form) == (True, True)
    assert ('name="q" value="zebra"' in form, "key=" in form) == (True, False)
    assert pages.client.get("/runs?apply=1&q=zebra&tool=&tag=x").url == "/runs?tag=x&q=zebra"
