import re
from datetime import timedelta

from django.db.models import F

from agents_app.models import Execution
from tests.support.clients import Api
from thrice.core import clock
from thrice.llm.models import Spending

SAMPLE = re.compile(r'(thrice_[a-z_]+(?:\{[a-z]+="(?:[^"\\\n]|\\["\\n])*"\})?) (\S+)')


def scrape():
    response = Api("viewer").client.get("/metrics")
    assert response["Content-Type"].startswith("text/plain; version=0.0.4")
    samples = [SAMPLE.fullmatch(line) for line in response.text.splitlines() if not line.startswith("# ")]
    return {sample[1]: float(sample[2]) for sample in samples}


def test_an_empty_workspace_gives_zeros_to_alert_on(db):
    found = scrape()
    # The audit entry of the scraper's token waits to be indexed.
    assert found.pop('thrice_backlog_items{backlog="words"}') == 1
    assert set(found.values()) == {0}
    assert {'thrice_processes{kind="worker"}', 'thrice_runs{status="errored"}'} <= set(found)


def test_the_figures_follow_the_workspace(api, agent, report):
    report(score=0), report(score=0), api.post("/rules", text="Be brief.", status="draft")
    api.post("/runs", agent="writer", task="Post.")
    Execution.objects.update(due_at=F("due_at") - timedelta(hours=1))
    for purpose in ("act", "reflect"):
        Spending.objects.create(day=clock.today(), provider='a "b"\\', purpose=purpose, calls=2, cost=0.25)
    found = scrape()
    assert (found['thrice_runs{status="failed"}'], found['thrice_runs{status="queued"}']) == (2, 1)
    assert found['thrice_rules{status="draft"}'] == 1
    assert 3600 <= found["thrice_queue_wait_seconds"] < 7200
    assert found[r'thrice_model_calls_total{provider="a \"b\"\\"}'] == 4
    assert found["thrice_spent_today_dollars"] == 0.5
