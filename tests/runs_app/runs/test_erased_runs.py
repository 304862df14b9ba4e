"""An erased run waits for nobody, and nothing more can be done with it."""

import re

import pytest

from rules_app.trials import task_selection
from runs_app.models import Run
from thrice.core import clock


@pytest.fixture
def erased(run_task):
    run = run_task(expected="Something that it never says.")
    assert run["status"] == "failed"
    Run.objects.update(erased_at=clock.now())
    return run["id"]


def test_it_leaves_the_inbox_and_the_unreviewed(api, pages, erased, report):
    other = report(score=0)["id"]
    assert [item["key"] for item in api.items("/inbox")] == [f"failed-{other}"]
    assert [run["id"] for run in api.items("/runs?unreviewed=true")] == [other]
    assert pages.client.get(f"/runs/{other}/next").url == "/runs"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/runs/{}/verdict", {"good": True}),
        ("/runs/{}/corrections", {"note": "Be brief."}),
        ("/runs/{}/rerun", {}),
        ("/runs/{}/resume", {}),
        ("/runs/{}/follow-up", {"task": "Shorter."}),
        ("/runs/{}/outcomes", {"metric": "clicks", "value": 3}),
        ("/inbox/items/failed-{}/decide", {"action": "approve"}),
        ("/inbox/items/failed-{}/decide", {"action": "correct", "note": "Be brief."}),
    ],
)
def test_the_api_refuses_and_says_why(api, erased, path, body):
    status, why = api.refused("POST", path.format(erased), **body)
    assert (status, f"Run {erased} was erased" in why) == (409, True)


def test_mcp_batches_and_suites_take_nothing_from_it(api, erased):
    assert "was erased" in api.tool("propose_correction", run_id=erased, note="Be brief.")
    assert "No run that matches" in api.refused("POST", "/batches", agent="writer")[1]
    assert "erased run" in api.refused("POST", "/suites", name="all", runs=[erased])[1]


def test_a_trial_leaves_it_out_of_its_evidence(erased):
    assert task_selection.from_the_past("writer", "Be brief.", [], Run.objects.all()) == []


def test_its_pages_offer_no_action(pages, erased):
    offers = re.compile(rf'"/runs/{erased}/(verdict|correct|rerun|resume|follow-up|outcomes)|/decide"')
    paths = (f"/runs/{erased}", f"/inbox?item=failed-{erased}")
    assert [offers.findall(pages.read(path)) for path in paths] == [[], []]
    Run.objects.update(erased_at=None)
    assert all(offers.search(pages.read(path)) for path in paths)
